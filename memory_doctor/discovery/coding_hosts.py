"""Finds the agents of a host that is started in a project: one for the user, and one for each project."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memory_doctor.core.agent import PROJECT, Agent
from memory_doctor.core.host import Host, Start
from memory_doctor.core.project import has_nested
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import chain_to

# What belongs to one host or another, wherever it lies. AGENTS.md and .agents are for whichever is in use.
_OTHERS_NAMES = frozenset(
    {
        "CLAUDE.md",
        "CLAUDE.local.md",
        "GEMINI.md",
        ".claude",
        ".codex",
        ".cursor",
        ".gemini",
        ".grok",
        ".opencode",
    }
)


@dataclass(frozen=True, kw_only=True)
class CodingAgent(Agent):
    """The user's agent, or a project's, which has a `chain`. Neither is `live` unless it has a memory."""

    state_folder: Path
    # From the checkout's root down to the folder in which the host starts.
    chain: tuple[Path, ...] = ()
    # The user's files and folders outside the state folder that the host reads.
    elsewhere: tuple[Path, ...] = ()
    own_names: tuple[str, ...] = ()

    @property
    def roots(self) -> tuple[Path, ...]:
        return (*super().roots, *self.chain[:1], *self.elsewhere)

    @property
    def start_folder(self) -> Path | None:
        return self.chain[-1] if self.chain else None

    def also_reading(self, folders: Iterable[Path], names: Sequence[str]) -> "CodingAgent":
        """The agent of a host that looks for these names in folders above its project too."""
        above = (folder / name for folder in folders for name in names)
        return replace(self, elsewhere=(*self.elsewhere, *above))

    def is_user_instructions(self, path: Path) -> bool:
        return not self.chain and path.is_relative_to(self.state_folder)

    def is_written_for(self, path: Path) -> bool:
        if path.is_relative_to(self.state_folder) or (self.live and path.is_relative_to(self.workspace)):
            return True
        is_inside = bool(self.chain) and path.is_relative_to(self.chain[0])
        parts = set(path.relative_to(self.chain[0]).parts if is_inside else path.parts)
        if parts & {name.partition("/")[0] for name in self.own_names}:
            return True
        return is_inside and self.is_used and not parts & _OTHERS_NAMES


@dataclass(frozen=True)
class CodingHost:
    """What such a host declares in order to be found. `host` makes its `HOST` of that."""

    kind: str
    title: str
    # The user's folder. Where that exists, the host counts as installed.
    state_folder: Callable[[Environment], Path]
    # In a project's folder: what shows that a team uses this host, and what it reads besides.
    own_names: tuple[str, ...]
    other_names: tuple[str, ...] = ()
    project_settings: tuple[str, ...] = ()
    # The names in the state folder that hold conversations or credentials, and are never opened.
    private_names: tuple[str, ...] = ()
    elsewhere: Callable[[Environment], Iterable[Path]] = lambda environment: ()
    # The real folders in which the host has been started, as far as its state folder tells.
    known_projects: Callable[[Path, Disk], Iterable[Path]] = lambda state, disk: ()
    # Completes a project's agent, as with a memory that the host keeps for it.
    complete: Callable[[CodingAgent, Environment, Disk], CodingAgent] = lambda agent, environment, disk: agent
    variable_prefixes: tuple[str, ...] = ()

    def host(self) -> Host:
        return Host(
            self.kind,
            self.title,
            recognises=lambda folder, disk: False,
            at_path=self._at_path,
            discover=self._discover,
            looks_in=lambda environment: [self.state_folder(environment)],
            starting_in=self._starting_in,
            hooked_in=self._hooked_in,
            in_repository=lambda folder, *rest: [self._project(self.kind, folder, *rest, has_run=True)],
            own_names=self.own_names,
            project_settings=self.project_settings,
            variable_prefixes=self.variable_prefixes,
        )

    def _discover(self, environment: Environment, disk: Disk) -> list[Agent]:
        if not disk.look(self.state_folder(environment)).is_directory:
            return []
        ids = project_ids(self.kind, self._known(environment, disk))
        projects = (self._project(ids[each], each, environment, disk, has_run=True) for each in sorted(ids))
        return [self._user(f"{self.kind}:user", environment), *projects]

    def _starting_in(self, folder: Path, environment: Environment, disk: Disk) -> Start:
        if not disk.look(self.state_folder(environment)).is_directory:
            return Start()
        folder, known = Path(disk.real(folder)), self._known(environment, disk)
        has_run = folder in known
        if not (has_run or _has_any(folder, (*self.own_names, *self.other_names), environment, disk)):
            return Start()
        agent_id = project_ids(self.kind, {folder, *(each for each in known if each.name == folder.name)})[
            folder
        ]
        own = self._project(agent_id, folder, environment, disk, has_run=has_run)
        return Start([own, self._user(f"{self.kind}:user", environment)], has_run)

    def _hooked_in(self, folder: Path, environment: Environment, disk: Disk) -> Sequence[Agent]:
        is_installed = disk.look(self.state_folder(environment)).is_directory
        user = [self._user(f"{self.kind}:user", environment)] if is_installed else []
        return self._starting_in(folder, environment, disk).agents or user

    def _at_path(self, folder: Path, agent_id: str, environment: Environment, disk: Disk) -> list[Agent]:
        if disk.real(folder) == disk.real(self.state_folder(environment)):
            return [self._user(agent_id, environment)]
        return [self._project(agent_id, Path(disk.real(folder)), environment, disk, has_run=True)]

    def _known(self, environment: Environment, disk: Disk) -> set[Path]:
        listed = self.known_projects(self.state_folder(environment), disk)
        return {each for each in listed if disk.look(each).may_be_directory}

    def _user(self, agent_id: str, environment: Environment) -> CodingAgent:
        state = self.state_folder(environment)
        return CodingAgent(
            agent_id,
            self.kind,
            state,
            state_folder=state,
            transcripts=tuple(state / name for name in self.private_names),
            live=False,
            secondary=True,
            elsewhere=tuple(self.elsewhere(environment)),
            own_names=self.own_names,
        )

    def _project(
        self, agent_id: str, folder: Path, environment: Environment, disk: Disk, *, has_run: bool
    ) -> CodingAgent:
        agent = replace(
            self._user(agent_id, environment),
            workspace=folder,
            partition=PROJECT,
            name=folder.name,
            chain=chain_to(disk, folder),
            is_used=has_run or _has_any(folder, self.own_names, environment, disk),
        )
        return self.complete(agent, environment, disk)


def project_ids(kind: str, folders: Iterable[Path]) -> dict[Path, str]:
    """An id for each folder: its name, with as many parents as tell it from its namesakes."""
    ids: dict[Path, str] = {}
    pending, length = list(folders), 1
    while pending:
        sharing = defaultdict(list)
        for folder in pending:
            sharing[f"{kind}:{Path(*folder.parts[-length:])}"].append(folder)
        ids |= {same[0]: name for name, same in sharing.items() if len(same) == 1 and name != f"{kind}:user"}
        pending, length = [folder for folder in pending if folder not in ids], length + 1
    return ids


def _has_any(folder: Path, names: Sequence[str], environment: Environment, disk: Disk) -> bool:
    """Whether a project has such a file. What lies in the home folder is the user's."""
    chain = (each for each in chain_to(disk, folder) if each != environment.home)
    is_on_the_chain = any(disk.look(each / name).exists for each in chain for name in names)
    return is_on_the_chain or has_nested(disk, folder, environment.home, names)
