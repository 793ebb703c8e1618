"""What a cure returns or raises."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from memory_doctor.files.access import Access
from memory_doctor.terms import Unit

Safety = Literal["safe", "review"]


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file's new bytes. Where `before` is None the file is created, and so are its missing parents."""

    path: Path
    before: bytes | None = field(repr=False)
    after: bytes = field(repr=False)
    # For a file that is restored or copied, who could open it. Any other new file is like those around it.
    access: Access | None = None


class Fill(NamedTuple):
    """A file's size against its limit, as its host counts them."""

    size: int
    limit: int
    unit: Unit


class Part(NamedTuple):
    """Some lines of an overlong file that can move together. Its id rests on its text, and not its place."""

    id: str
    path: Path
    first_line: int
    last_line: int
    size: int
    suggested: bool


@dataclass(frozen=True, slots=True)
class Choice:
    """The parts among which the owner chooses, and the ids of those that the cure moves."""

    parts: tuple[Part, ...]
    moved: frozenset[str]
    # The text that the parts' lines are counted in, and each file's fill without some parts.
    texts: Mapping[Path, bytes] = field(repr=False)
    fills: Callable[[Set[str]], Mapping[Path, Fill]] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Cure:
    """The changes that end a fault."""

    # A cure says `review` where it rests on taste. Whether one is `safe`, the planner checks.
    safety: Safety
    # One sentence of why. It holds no memory text.
    description: str
    changes: tuple[FileChange, ...]
    # What the user should know or do next.
    afterwards: str = ""
    # Whether to erase the secrets that go from the state folder too.
    erases_secrets: bool = False
    # Whether it knowingly leaves a part of the fault, and so the finding. `afterwards` says which part.
    is_partial: bool = False
    # True where text is copied in from elsewhere. The faults of content that it already had may stay.
    inherits_faults: bool = False
    # The text and kind of each secret that goes, so that it is also known where it stands bare.
    secret_values: Mapping[bytes, str] = field(default_factory=dict, repr=False, compare=False)
    # For a cure that makes room. Where it moves nothing, it has no changes.
    choice: Choice | None = field(default=None, compare=False)


class NoCure(Exception):
    """This fault cannot be cured here. The message names the cause and what the user can do instead."""
