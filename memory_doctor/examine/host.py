"""What a host module provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.environment import Environment
from memory_doctor.examine.facts import Facts
from memory_doctor.examine.visit import Visit
from memory_doctor.scan.disk import Disk


@dataclass(frozen=True)
class Host:
    """Everything the doctor knows about one kind of agent. `hosts/__init__.py` lists them."""

    kind: str
    # Whether a folder's content shows it to be of this kind.
    recognises: Callable[[Path, Disk], bool]
    # The agents in a folder given by path; the second argument is the id to give, or to extend.
    at_path: Callable[[Path, str, Environment, Disk], Iterable[Agent]]
    examine: Callable[[Visit], Facts]
    discover: Callable[[Environment, Disk], Iterable[Agent]] = lambda environment, disk: ()
    # Where `discover` looks, for telling a user who has no agent.
    looks_in: Callable[[Environment], Iterable[Path]] = lambda environment: ()


def examine_of(package: str) -> Callable[[Visit], Facts]:
    """The `examine` function of a host's `examine` module, imported on first use to keep start-up short."""

    def examine(visit: Visit) -> Facts:
        facts: Facts = import_module(f"{package}.examine").examine(visit)
        return facts

    return examine
