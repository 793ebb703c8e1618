"""What a host module provides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.agent import Agent
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk


class Start(NamedTuple):
    """The agents that feed a conversation which starts in some folder, the project's own first.

    `has_run` says that the host has been used in this project, as opposed to merely being installed.
    """

    agents: Sequence[Agent] = ()
    has_run: bool = False


@dataclass(frozen=True)
class Host:
    """Everything the doctor knows about one kind of agent. `hosts/__init__.py` lists them."""

    kind: str
    # Whether a folder's content shows it to be of this kind.
    recognises: Callable[[Path, Disk], bool]
    # The agents in a folder given by path; the second argument is the id to give, or to extend.
    at_path: Callable[[Path, str, Environment, Disk], Iterable[Agent]]
    examine: Callable[[CheckContext], Facts]
    discover: Callable[[Environment, Disk], Iterable[Agent]] = lambda environment, disk: ()
    # Where `discover` looks, for telling a user who has no agent.
    looks_in: Callable[[Environment], Iterable[Path]] = lambda environment: ()
    # For a host that is started in a project's folder. It must not cost more as other projects are added.
    starting_in: Callable[[Path, Environment, Disk], Start] = lambda folder, environment, disk: Start()
    # The user's own agents, which such a host loads even in a folder where `starting_in` finds nothing.
    everywhere: Callable[[Environment, Disk], Iterable[Agent]] = lambda environment, disk: ()
    # For a host whose conversations run in the agent's own folder: the agents that work in this one.
    working_in: Callable[[Path, Environment, Disk], Iterable[Agent]] = lambda folder, environment, disk: ()
    # The folder of notes that an agent's `former` setting means, given as written and then as a path.
    former_home: Callable[[Agent, str, Path, Environment, Disk], Path] = lambda agent, word, path, *_: path


def examine_of(package: str) -> Callable[[CheckContext], Facts]:
    """The `examine` function of a host's `examine` module, imported on first use to keep start-up short."""

    def examine(ctx: CheckContext) -> Facts:
        facts: Facts = import_module(f"{package}.examine").examine(ctx)
        return facts

    return examine
