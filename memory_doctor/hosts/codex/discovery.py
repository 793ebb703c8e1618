"""Finds Codex's agents: one for the user, and one for each project."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memory_doctor.core.agent import PROJECT, Agent
from memory_doctor.core.host import Host, Start
from memory_doctor.core.project import has_nested
from memory_doctor.discovery.coding_hosts import project_ids
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.codex.config import MEMORY_FOLDERS, Config, config_or_defaults
from memory_doctor.hosts.codex.project import Project, project_around

KIND = "codex"
# Files that are meant for Codex, but whose names it does not ask for, and those of other tools.
MISNAMED = frozenset({"agents.md", "agents.override.md", "agents.md.txt", "agents.md.md"})
FOR_OTHER_TOOLS = frozenset({"claude.md", "agent.md", "agents.local.md", "codex.md"})

_SHARED_SKILLS = ".agents/skills"
_USER_ID = f"{KIND}:user"
_NEVER_OPENED = ("sessions", "archived_sessions", "history.jsonl", "auth.json", ".credentials.json")
_OWN_DATABASE = re.compile(r"memories(?:_v2)?_\d+\.sqlite")


@dataclass(frozen=True, kw_only=True)
class CodexAgent(Agent):
    """The user's agent, whose workspace is the memory folder, or a project's, which has a `layout`."""

    state_folder: Path
    layout: Project | None = None
    # The user's skills that several hosts read.
    shared_skills: Path | None = None

    @property
    def start_folder(self) -> Path | None:
        return self.layout.chain[-1] if self.layout else None

    @property
    def roots(self) -> tuple[Path, ...]:
        memories = (self.state_folder / name for name in MEMORY_FOLDERS.values())
        others = [*filter(None, [self.shared_skills]), *(self.layout.chain[:1] if self.layout else ())]
        return (*super().roots, *memories, *others)

    def is_user_instructions(self, path: Path) -> bool:
        return self.layout is None and path.parent == self.state_folder


def configured_folder(environment: Environment) -> Path:
    return environment.path_in("CODEX_HOME") or environment.home / ".codex"


def state_folder(environment: Environment, disk: Disk) -> Path:
    """The state folder as Codex spells it in a hook's key: it resolves links in CODEX_HOME only."""
    folder = configured_folder(environment)
    return Path(disk.real(folder)) if environment.path_in("CODEX_HOME") else folder


def discover(environment: Environment, disk: Disk) -> list[Agent]:
    state = state_folder(environment, disk)
    if not disk.look(state).is_directory:
        return []
    config = config_or_defaults(disk, state)
    ids = project_ids(KIND, _existing(config.projects, disk))
    projects = [
        _project_agent(ids[f], state, project_around(f, config, disk), environment.home) for f in sorted(ids)
    ]
    return [_user_agent(_USER_ID, state, disk, environment.home), *projects]


def starting_in(folder: Path, environment: Environment, disk: Disk) -> Start:
    state = state_folder(environment, disk)
    if not disk.look(state).is_directory:
        return Start()
    config = config_or_defaults(disk, state)
    project = _without_idle_folders(project_around(Path(disk.real(folder)), config, disk), config, disk)
    has_run = project.listed_as(config) is not None or str(project.chain[0]) in config.projects
    if not has_run and not _has_something_to_load(project, config, environment, disk):
        return Start()
    start = project.chain[-1]
    similar_names = _existing((key for key in config.projects if key.endswith(f"/{start.name}")), disk)
    own = _project_agent(project_ids(KIND, {*similar_names, start})[start], state, project, environment.home)
    return Start([own, _user_agent(_USER_ID, state, disk, environment.home)], has_run)


def _has_something_to_load(project: Project, config: Config, environment: Environment, disk: Disk) -> bool:
    chain, names = project.chain, config.instruction_names
    files = (disk.look(each / name) for each in chain for name in names)
    skills = (
        disk.look(each / name)
        for each in chain
        if each != environment.home
        for name in (_SHARED_SKILLS, ".codex/skills")
    )
    is_on_the_chain = any(each.is_file for each in files) or any(each.is_directory for each in skills)
    return is_on_the_chain or has_nested(disk, chain[-1], environment.home, names)


def hooked_in(folder: Path, environment: Environment, disk: Disk) -> Sequence[Agent]:
    state = state_folder(environment, disk)
    if not disk.look(state).is_directory:
        return []
    return starting_in(folder, environment, disk).agents or [
        _user_agent(_USER_ID, state, disk, environment.home)
    ]


def in_repository(folder: Path, environment: Environment, disk: Disk) -> list[Agent]:
    """The project as it is for someone who trusts it."""
    state = configured_folder(environment)
    project = replace(project_around(folder, config_or_defaults(disk, state), disk), is_taken_as_trusted=True)
    return [_project_agent(KIND, state, project, environment.home)]


def is_state_folder(folder: Path, disk: Disk) -> bool:
    """Whether this is a user's state folder, as opposed to a project's `.codex` or another host's folder."""
    names = disk.names_or_none(folder)
    if any(map(_OWN_DATABASE.fullmatch, names)):
        return True
    if folder.name == ".codex" and names & {*_NEVER_OPENED, *MEMORY_FOLDERS.values()}:
        return True
    return "config.toml" in names and disk.look(folder / "memories" / "memory_summary.md").exists


def at_path(folder: Path, agent_id: str, environment: Environment, disk: Disk) -> list[Agent]:
    state = state_folder(environment, disk)
    given = folder.parent if folder.name in MEMORY_FOLDERS.values() else folder
    if disk.real(given) == disk.real(state):
        return [_user_agent(agent_id, state, disk, environment.home)]
    if is_state_folder(given, disk):
        return [_user_agent(agent_id, given, disk, None)]
    project = project_around(Path(disk.real(folder)), config_or_defaults(disk, state), disk)
    return [_project_agent(agent_id, state, project, environment.home)]


def _user_agent(agent_id: str, state: Path, disk: Disk, home: Path | None) -> Agent:
    memories = config_or_defaults(disk, state).memory_folder(disk)
    return CodexAgent(
        agent_id,
        KIND,
        memories,
        state_folder=state,
        transcripts=_private(state),
        secondary=True,
        shared_skills=home and home / _SHARED_SKILLS,
    )


def _project_agent(agent_id: str, state: Path, project: Project, home: Path) -> Agent:
    """A project's agent. It is not `live`, since a source tree is no memory that others must keep out of."""
    return CodexAgent(
        agent_id,
        KIND,
        project.chain[-1],
        state_folder=state,
        transcripts=_private(state),
        partition=PROJECT,
        live=False,
        name=project.chain[-1].name,
        secondary=True,
        layout=project,
        shared_skills=home / _SHARED_SKILLS,
    )


def _private(state: Path) -> tuple[Path, ...]:
    return tuple(state / name for name in _NEVER_OPENED)


def _existing(keys: Iterable[str], disk: Disk) -> set[Path]:
    """The listed folders that still exist. An entry counts only under the folder's real path."""
    return {Path(key) for key in keys if disk.look(key).may_be_directory and disk.real(key) == key}


def _without_idle_folders(project: Project, config: Config, disk: Disk) -> Project:
    """Leave off the last folders while they change nothing, so that a subfolder gets its project's agent."""
    telling = {".codex", *MISNAMED, *FOR_OTHER_TOOLS, *map(str.lower, config.instruction_names)}
    shortest = project
    for depth in range(len(project.chain) - 1, 0, -1):
        folder = project.chain[depth]
        if str(folder) in config.projects or telling & set(map(str.lower, disk.names_or_none(folder))):
            break
        above = project_around(folder.parent, config, disk)
        if above.is_untrusted(config) != project.is_untrusted(config):
            break
        shortest = above
    return shortest


HOST = Host(
    KIND,
    "Codex",
    is_state_folder,
    at_path,
    discover,
    looks_in=lambda environment: [configured_folder(environment)],
    starting_in=starting_in,
    hooked_in=hooked_in,
    in_repository=in_repository,
    own_names=("AGENTS.md", "AGENTS.override.md", ".codex", ".agents"),
    project_settings=(".codex/config.toml",),
    variable_prefixes=("CODEX_",),
)
