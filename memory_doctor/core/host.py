"""What a host declares of itself, and the way from a kind to that declaration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.agent import Agent
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.environment import Environment
from memory_doctor.errors import InvalidInput
from memory_doctor.files.disk import Disk
from memory_doctor.registry import HOSTS, part_of
from memory_doctor.text import printable


class Start(NamedTuple):
    """The agents that feed a conversation which starts in some folder, the project's own first.

    `has_run` says that the host has been used in this project, as opposed to merely being installed.
    """

    agents: Sequence[Agent] = ()
    has_run: bool = False


@dataclass(frozen=True)
class Host:
    """How the agents of one kind are found. `memory_doctor.registry` names a host's other parts."""

    kind: str
    # Its name in a sentence.
    title: str
    # Whether a folder's content shows it to be of this kind.
    recognises: Callable[[Path, Disk], bool]
    # The agents in a folder given by path; the second argument is the id to give, or to extend.
    at_path: Callable[[Path, str, Environment, Disk], Iterable[Agent]]
    discover: Callable[[Environment, Disk], Iterable[Agent]] = lambda environment, disk: ()
    # Whether the user's config gives it a folder that it may not recognise.
    claims: Callable[[Path, Environment, Disk], bool] = lambda folder, environment, disk: False
    # Where `discover` looks, for telling a user who has no agent.
    looks_in: Callable[[Environment], Iterable[Path]] = lambda environment: ()
    # For a host that is started in a project's folder. It must not cost more as other projects are added.
    starting_in: Callable[[Path, Environment, Disk], Start] = lambda folder, environment, disk: Start()
    # The agents that the hook keeps for a conversation in this folder, be it a project or not. Each agent
    # that is shown as watched must be among them for some folder.
    hooked_in: Callable[[Path, Environment, Disk], Iterable[Agent]] = lambda folder, environment, disk: ()
    # The agents that a repository's own files make, for a start in this folder with no user's settings.
    in_repository: Callable[[Path, Environment, Disk], Iterable[Agent]] = lambda folder, environment, disk: ()
    # The files and folders which show that a team uses this host. Others it may merely read too.
    own_names: tuple[str, ...] = ()
    # Its settings in a project's folder, which count only for a start in that very folder.
    project_settings: tuple[str, ...] = ()
    # The folders that hold agents which all projects share, so that any conversation notices one's deletion.
    shared_folders: Callable[[Environment], Iterable[Path]] = lambda environment: ()
    # The folder of notes that an agent's `former` setting means, given as written and then as a path.
    former_home: Callable[[Agent, str, Path, Environment, Disk], Path] = lambda agent, word, path, *_: path

    # Whether one process runs all the agents of a state folder, so that they are in one container.
    runs_agents_together: bool = False
    # How the names of the environment variables that it reads begin.
    variable_prefixes: tuple[str, ...] = ()
    # The kind of the host that it descends from, where it has that one's checks and cures.
    fork_of: str = ""

    def examine(self, ctx: CheckContext) -> Facts:
        """Find out what one of its agents loads, and what is wrong with that."""
        module = part_of(self.fork_of or self.kind, "examine")
        assert module, f"the host {self.kind} has no `examine` module"
        facts: Facts = module.examine(ctx)
        return facts


def host_of(kind: str) -> Host:
    if (module := part_of(kind, "discovery")) is None:
        raise InvalidInput(f"There is no kind '{printable(kind)}'. Choose from: {', '.join(sorted(HOSTS))}.")
    host: Host = module.HOST
    return host


def all_hosts() -> list[Host]:
    return list(map(host_of, HOSTS))
