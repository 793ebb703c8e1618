"""What a host module provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.environment import Environment
from memory_doctor.examine.examination import Examination
from memory_doctor.scan.disk import Disk


@dataclass(frozen=True)
class Host:
    """Everything the doctor knows about one kind of agent. `hosts/__init__.py` lists them."""

    kind: str
    # Whether a folder's content shows it to be of this kind.
    recognises: Callable[[Path, Disk], bool]
    # The agents in a folder given by path; the second argument is the id to give, or to extend.
    at_path: Callable[[Path, str, Environment, Disk], Iterable[Agent]]
    examine: Callable[[Examination], None]
    discover: Callable[[Environment, Disk], Iterable[Agent]] = lambda environment, disk: ()
    # Where `discover` looks, for telling a user who has no agent.
    looks_in: Callable[[Environment], Iterable[Path]] = lambda environment: ()
