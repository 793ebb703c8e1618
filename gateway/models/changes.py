"""Versions of files, as `log`, `diff`, `show` and `doctor.memory.changes` ask for them and get them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memory_doctor import Agent
from memory_doctor.models.base import Payload
from memory_doctor.terms import Accident, Author, ChangeKind


class Change(Payload):
    """One version of a file. `kept` says that its text has a copy, and `loss` that it lost earlier text.

    The counts of lines are absent where a text was not there to compare. `by` is `conversation` where the
    end of a turn first saw the change, and `accident` is the sign that it was not meant. Each agent that
    has a file records its changes, and `sameAs` is an earlier version on this page that is the same change.
    `keptBefore` says that the text which it replaced has a copy.
    """

    agent_id: str
    path: str
    version: int
    at: str
    change: ChangeKind
    lines_added: int | None = None
    lines_removed: int | None = None
    kept: bool
    loss: bool
    by: Author | None = None
    conversation_id: str | None = None
    accident: Accident | None = None
    reviewed: bool
    same_as: int | None = None
    kept_before: bool | None = None


class Changes(Payload):
    items: list[Change]
    next_cursor: str | None = None


class Recorded(NamedTuple):
    """A stored version. `name` is relative to the agent's workspace, and a removal has no `sha256`."""

    version: int
    agent_key: str
    name: str
    change: ChangeKind
    sha256: str | None
    at: float
    lines_added: int | None
    lines_removed: int | None
    # Whether its copy was sound when the store last checked.
    has_copy: bool
    by: Author | None = None
    conversation: str | None = None
    accident: Accident | None = None
    is_reviewed: bool = True

    @property
    def label(self) -> str:
        return _label_of(self.name)


@dataclass(frozen=True)
class Files:
    """Some of one agent's files: the one of this `name`, those under `folder`, or else all of them."""

    agent: Agent
    name: str | None = None
    folder: str | None = None

    @property
    def label(self) -> str:
        return _label_of(self.name) if self.name else self.agent.name


class AtVersion(NamedTuple):
    number: int


class AtTime(NamedTuple):
    moment: float


Point = AtVersion | AtTime


class Difference(NamedTuple):
    """A file's recorded text and its text on disk, neither masked. None stands for no file.

    With an `obstacle`, a sentence that says why, the two are known to differ but cannot be compared.
    """

    agent: Agent
    path: str
    start: Recorded | None
    old: bytes | None = None
    new: bytes | None = None
    obstacle: str | None = None


class Comparison(NamedTuple):
    """The files that differ, read one at a time, and why any agent was left out."""

    differences: Iterator[Difference]
    left_out: list[str]


def _label_of(name: str) -> str:
    """Shorten a file's name for a message, by the steps that lead out of the workspace."""
    return name.rpartition("../")[2]
