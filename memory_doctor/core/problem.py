"""What a check yields: a fault, and what could be created to cure it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from memory_doctor.core.code import Code
from memory_doctor.files.access import Access
from memory_doctor.markdown.parse import is_markdown


@dataclass(frozen=True, slots=True)
class Content:
    """The bytes of a file to create. They are fetched only by the executor, which verifies the hash."""

    sha256: str
    read: Callable[[], bytes] = field(repr=False, compare=False)

    @classmethod
    def of(cls, data: bytes) -> "Content":
        return cls(hashlib.sha256(data).hexdigest(), lambda: data)


@dataclass(frozen=True, slots=True)
class Creation:
    """A file, or without content a directory, whose creation cures a problem.

    The target lies in `area`, by default the workspace. Missing folders between the two are proposed too.
    Scaffolding is an empty file or folder: any other creation of the same target takes its place.
    """

    target: Path
    description: str
    content: Content | None = None
    area: Path | None = None
    scaffolding: bool = False
    blocked: str | None = None
    # True where the problem outlasts the creation, which only gives the user something to work with.
    is_partial: bool = False
    # For a file that is restored, who could open it. Any other is its owner's alone.
    access: Access | None = None
    # For a partial one, a sentence on how far it gets the agent.
    outcome: str | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    """A finding before it is given an id, redacted and escaped.

    The message holds no memory text, no absolute path and no age. `key` tells apart problems of one
    code, path and subject, and must survive unrelated edits. `fix` is an argument list; by default it is
    the repair, or else `explain`. `quote` fetches a subject's text, where there is no line to excerpt.
    """

    code: Code
    message: str
    path: Path | str | None = None
    line: int | None = None
    subject: str | None = None
    key: str = ""
    fix: tuple[str, ...] | None = None
    creations: tuple[Creation, ...] = ()
    quote: Callable[[str], str] | None = field(default=None, repr=False, compare=False)
    # Each path and line, for a fault that is in several places.
    places: tuple[tuple[Path | str, int | None], ...] = ()
    # Where a link or import was evidently meant to lead, or where this file's text belongs.
    meant: Path | None = None
    # For an import that fails, the text after its `@`. It is never shown.
    written: str | None = field(default=None, repr=False)
    # True for a dead link whose line is an index row and nothing more.
    is_spare_row: bool = False
    # For a loss, the recovered notes in which the agent can search for the text.
    recovered_in: tuple[Path, ...] = ()

    @property
    def is_curable(self) -> bool:
        """Whether `fix` has an edit for it."""
        if self.code.area == "content" and self.path and not is_markdown(self.path):
            return False
        return self.code.curable(self) if callable(self.code.curable) else self.code.curable
