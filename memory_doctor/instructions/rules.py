"""What a host declares about its instruction files: where they lie, which win, and how much of them loads."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.code import Code
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.source import Load, Obstacle, Source
from memory_doctor.core.steps import Outcome
from memory_doctor.files.entry import Entry
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Role
from memory_doctor.text import sampled


@dataclass(frozen=True)
class Origin:
    """How the host comes to a file."""

    # Whose file it is: the organisation's, the user's or the project's. An import is its importer's.
    scope: Literal["managed", "user", "project"] = "project"
    role: Role = "instructions"
    # Whether another agent checks it. It is then listed, and no fault of it is reported.
    borrowed: bool = False
    # Whether it is in a folder of rules, or imported from there.
    is_rule: bool = False
    # Whether a setting gives its name, which can then be that of any file.
    is_configured: bool = False
    # The paths of the files that import this one, outermost first. They are real if the host resolves links.
    importers: tuple[str, ...] = ()
    # The subfolder of the project that the work must reach before it loads.
    folder: Path | None = None

    @property
    def is_by_name(self) -> bool:
        """Whether the host asks for the file by a name of its own, which shows it to be instructions."""
        return not (self.importers or self.is_configured)


@dataclass(frozen=True)
class Miss:
    """Why one route does not load a file. It counts only if no other route does."""

    reason: Obstacle
    # A clause, such as "CLAUDE.md takes its place".
    detail: str
    # None where it is plainly meant so, and no finding is due.
    advice: str | None = None
    # Whether it is a common choice, and so only information.
    is_common: bool = False
    # These go into the finding, as the fields of `Problem`.
    code: Code = IGNORED
    key: str = ""
    meant: Path | None = None
    written: str | None = None


DANGLING = Miss("refused", "it is a link that leads nowhere", "Correct the link, or put the file back.")
NO_IMPORTS = Miss(
    "refused",
    "the host has no imports, so the model sees only the path",
    "Put the file's text in the place of the import, or tell the agent in words to read that file.",
    is_common=True,
)


class Mention(NamedTuple):
    """The text after an `@`.

    `prose` and `code` are imports to the host, though the second is not meant as one. `lookalike` is none.
    """

    target: str
    line: int
    form: Literal["prose", "code", "lookalike"]
    # The rest of its line, which is part of the path if that has a space.
    rest: str = ""


class Contents(NamedTuple):
    """What the host makes of a file's text, before any budget."""

    source: Source
    has_text: bool
    mentions: Sequence[Mention] = ()
    faults: Sequence[Problem] = ()


class Taken(NamedTuple):
    """A file that the host has picked."""

    source: Source
    origin: Origin


def whole(note: Note, origin: Origin) -> Contents:
    """The contents for a host that takes a file as it is."""
    return Contents(Source.of(note, origin.role, "loaded"), note.is_filled)


@dataclass(frozen=True)
class ImportRules:
    """How a host follows `@path`. The path starts at the importing file's folder."""

    levels: int
    # The paths that the host tries for the text after an `@`, in order.
    spellings: Callable[[str], Sequence[str]] = lambda target: [target]
    is_importable: Callable[[Path], bool] = lambda path: True
    refuses: Callable[[Path, Origin], Miss | None] = lambda path, origin: None
    # Why the host has no way to write a path that was meant, such as one with a space.
    cannot_spell: Callable[[str], Miss | None] = lambda written: None
    # Whether a link's imports start where its target lies.
    resolves_links: bool = True
    # False where that holds only for a link that is itself imported.
    resolves_first_link: bool = True
    # Whether a file's imports are followed each time that it is reached, and not only the first. Such a
    # host sees a cycle only among imported files, so the outermost file can be imported once more.
    repeats: bool = False


@dataclass(frozen=True)
class Rules:
    """What a host does with a file that it looks for, in the order of these fields."""

    # What keeps the host from picking a file that exists, such as a setting.
    refuses: Callable[[Entry, Origin], Miss | None] = lambda entry, origin: None
    # The measurement of one that it picks and then will not read, such as one that is too large.
    rejects: Callable[[Entry], Load | None] = lambda entry: None
    parse: Callable[[Note, Origin], Contents] = whole
    # A host that has no imports gives instead why a file that an `@path` names does not load.
    imports: ImportRules | Miss = NO_IMPORTS
    # Cuts the picked files to the host's limits. It yields their final records, in order, and any faults.
    # It is called again for each subfolder, with the files from the top down to that folder's own.
    budget: Callable[[Sequence[Taken]], Iterable[Source | Outcome]] | None = None
    # Whether a file that is reached again, under any name, is left out.
    takes_each_once: bool = False
    # When a subfolder's files load, as a clause with a `{}` for the folder.
    in_subfolder: str = "when a file in {} is opened"
    # Whether that holds for the project's folders outside the start folder too.
    reaches_past_start: bool = False


def _shadowed(path: Path, winner: Path) -> Miss:
    advice = f"If this text is meant to load, move it into {winner.name}."
    return Miss("shadowed", f"{winner.name} takes its place", advice)


@dataclass(frozen=True)
class Lookup:
    """Paths that a host looks for. The first of the `rivals` that has a file loads, and hides the rest."""

    rivals: Sequence[Sequence[Path]]
    origin: Origin = Origin()
    # Whether the host goes on to the next rival where the files have no text.
    skips_blank: bool = False
    # Why a file does not load, given the one that hides it.
    hidden: Callable[[Path, Path], Miss] = _shadowed
    # The files nearby that look meant for the host, given the one that wins.
    near_misses: Callable[[Path | None], Iterable[tuple[Path, Miss]]] = lambda winner: ()


def when_matching(patterns: Sequence[str]) -> str:
    """The clause that says when a rule for certain paths loads."""
    return f"when a file that matches {sampled(map(shown_setting, patterns))} is opened"
