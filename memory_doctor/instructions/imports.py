"""Works out where an `@path` import leads, why one fails, and how to write it so that it loads."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from memory_doctor.checks.links import dead_links
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.files.disk import Disk
from memory_doctor.instructions.rules import ImportRules, Mention, Miss, Origin
from memory_doctor.markdown import parse
from memory_doctor.markdown.references import link_key
from memory_doctor.notes.kinds import is_instruction_text
from memory_doctor.notes.links import Link, leads_somewhere
from memory_doctor.notes.tree import Note, note_text
from memory_doctor.patterns import lazy_pattern

PROSE_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".txt")
# `@handle`, `@example.com`, `@scope/package` and `@/alias` are no imports.
_PATH = lazy_pattern(r"(?:\.{1,2}|~)/.*|[^@]*\.(?:md|mdc|mdx|txt|json|ya?ml|toml|rst)", re.IGNORECASE)
_IN_A_FOLDER = lazy_pattern(r"([\w.-]+)/.*\.\w{1,5}")
_PROSE_AFTER = lazy_pattern(r"#.*|[，。；：、）].*|(?<![.,;:!?)\]*\"'])[.,;:!?)\]*\"']+\Z")
_LEADING_PATH = lazy_pattern(r"[\w ./~-]*\.[A-Za-z0-9]+")
_UP_TO_AN_ENDING = lazy_pattern(r" [^@\n]{0,200}?\w\.[A-Za-z]{1,8}\b")
_AT_PATH = lazy_pattern(rb"(?<![^\s(])@([\w./~-]{1,500}\.\w+)")
_MOST_AT_PATHS = 200
_CYCLE = IGNORED.as_info().advising("Remove the import. No text is lost by it.")

# A file to load, a file that was meant and does not load, another fault, or nothing.
Resolved = Path | tuple[Path, Miss] | Problem | None


@dataclass(frozen=True)
class Import:
    """One mention in one file. `origin` is that of the file which it leads to."""

    ctx: CheckContext
    rules: ImportRules
    importer: Path
    mention: Mention
    origin: Origin

    def resolve(self) -> Resolved:
        form, importers = self.mention.form, self.origin.importers
        path = self._first_file(*self.rules.spellings(self.mention.target)) if form != "lookalike" else None
        if path is None:
            return None if form == "code" else self._failure()
        open_files = importers[1:] if self.rules.repeats else importers
        if (real := as_importer(self.ctx.disk, self.rules, path, self.origin)) in open_files:
            message = f"The import on this line leads back to {path.name}, which is loaded only once."
            cycle = Problem(_CYCLE, message, self.importer, self.mention.line, key="cycle")
            return None if real == importers[-1] else cycle
        miss = self._refusal(path)
        return (path, miss) if miss else path

    @property
    def _base(self) -> Path:
        return Path(self.origin.importers[-1]).parent

    def _refusal(self, path: Path) -> Miss | None:
        if not self.rules.is_importable(path):
            advice = "Give the file the suffix .md or .txt, and correct the import."
            is_common = path.suffix not in PROSE_SUFFIXES
            return Miss("refused", "the host imports no file with that suffix", advice, is_common)
        if len(self.origin.importers) > self.rules.levels:
            advice = f"Import the file from one that is nearer to {Path(self.origin.importers[0]).name}."
            return Miss("refused", f"imports go only {self.rules.levels} levels deep", advice)
        return self.rules.refuses(path, self.origin)

    def _failure(self) -> Resolved:
        """Explain an import that was meant for a file which exists, or that leads nowhere."""
        target = _PROSE_AFTER.sub("", self.mention.target)
        leading = _LEADING_PATH.match(target)
        if meant := self._first_file(target, leading[0] if leading else ""):
            return meant, self.rules.cannot_spell(target) or self._misspelt(meant)
        if spaced := self._path_with_spaces():
            advice = "Put a backslash before each space in the path, or rename the file."
            meant = self.ctx.environment.expand(spaced, self._base)
            return meant, self.rules.cannot_spell(spaced) or Miss(
                "refused", "an import's path ends at a space", advice, meant=meant, written=spaced
            )
        if self.mention.form != "prose" or not self._is_path(target):
            return None
        if meant := self._first_file(target, base=self.importer.parent):
            detail = "the importing file is a link, and its imports start from the folder of its target"
            advice = "Write the import's path from the folder that the link leads to."
            return meant, Miss("wrong place", detail, advice)
        disk, environment = self.ctx.disk, self.ctx.environment
        if meant := self._first_file(target, base=Path(disk.real(self.importer)).parent):
            detail = "the importing file is a link, and its imports start from the link's own folder"
            return meant, Miss("wrong place", detail, "Put an import of its target in the link's place.")
        if self.origin.borrowed or leads_somewhere(disk, environment, target, [self._base]):
            return None
        (dead,) = dead_links(str(self.importer), [Link(target, self.mention.line)], "An import")
        project = self.ctx.agent.project_folder
        if project and (meant := self._first_file(target, base=Path(disk.real(project)))):
            why = "It starts from the importing file's folder, and not from the project's."
            return replace(dead, message=f"{dead.message} {why}", meant=meant, written=target)
        meant = _file_spelt_otherwise(disk, environment.expand(target, self._base))
        return replace(dead, meant=meant, written=target)

    def _path_with_spaces(self) -> str | None:
        """The mention with the words after it, up to the first with an ending, if that is a file's path."""
        rest = _UP_TO_AN_ENDING.match(self.mention.rest)
        return path if rest and self._first_file(path := self.mention.target + rest[0]) else None

    def _misspelt(self, meant: Path) -> Miss:
        is_lookalike = self.mention.form == "lookalike"
        if is_lookalike:
            detail = "an import needs a space before its @, and ./ or an ASCII letter after it"
        else:
            detail = "the characters after the file's name become part of the path"
        advice = "Write the import as @./path, with a space or a line break on each side."
        if not self.rules.is_importable(meant) or (is_lookalike and meant.suffix != ".md"):
            return Miss("refused", detail, advice, is_common=True)
        return Miss("refused", detail, advice, meant=meant, written=self.mention.target)

    def _first_file(self, *targets: str, base: Path | None = None) -> Path | None:
        paths = (self.ctx.environment.expand(target, base or self._base) for target in targets if target)
        return next((path for path in paths if self.ctx.disk.look(path).is_file), None)

    def _is_path(self, target: str) -> bool:
        """`@src/types.ts` could be a package's, unless there is a folder `src`."""
        in_folder = _IN_A_FOLDER.fullmatch(target)
        has_folder = in_folder and self.ctx.disk.look(self._base / in_folder[1]).is_directory
        return bool(_PATH.fullmatch(target) or has_folder) and not any(sign in target for sign in "<{*$")


def as_importer(disk: Disk, rules: ImportRules | Miss, path: Path, origin: Origin) -> str:
    """The path under which the host knows a file whose imports it follows."""
    if isinstance(rules, ImportRules):
        resolves = rules.resolves_links and bool(origin.importers or rules.resolves_first_link)
        return disk.real(path) if resolves else str(path)
    return disk.real(path)


def unfollowed_imports(ctx: CheckContext, note: Note, miss: Miss) -> Iterator[tuple[Path, Miss, int]]:
    """Each file that an `@path` outside code names, for a host that has no imports, with that line.

    Only a path with a line to itself is plainly meant as an import. In a sentence it may just point.
    """
    disk = ctx.disk
    for target, line, is_alone in disk.derive(
        (_at_paths, note.path), [note.path], lambda: _at_paths(disk, note)
    ):
        paths = (
            ctx.environment.expand(target, Path(each).parent) for each in (note.path, disk.real(note.path))
        )
        if path := next((each for each in paths if disk.look(each).is_file), None):
            is_meant = is_alone and is_instruction_text(path.name)
            yield path, miss if is_meant else replace(miss, is_common=True), line


def _at_paths(disk: Disk, note: Note) -> list[tuple[str, int, bool]]:
    data = note_text(disk, note).removeprefix("\ufeff").encode()
    found = (
        list(islice(_AT_PATH.finditer(data), _MOST_AT_PATHS)) if b"@" in data and not note.is_dense else []
    )
    if not found:
        return []
    code, lines, rows = parse.literals(data), parse.Lines(data), data.split(b"\n")
    places = ((each, lines.at(each.start())) for each in found if each.start() not in code)
    return [(each[1].decode(), line, rows[line - 1].strip(b" \t\r-*") == each[0]) for each, line in places]


def _file_spelt_otherwise(disk: Disk, path: Path) -> Path | None:
    """The one file beside a missing one whose name differs only in case, separators or a missing `.md`."""
    key = link_key(path.name)
    names = [name for name in disk.names_or_none(path.parent) if link_key(name) == key]
    return (
        path.with_name(names[0]) if len(names) == 1 and disk.look(path.with_name(names[0])).is_file else None
    )


def with_import_mended(line: str, written: str, meant: Path, base: Path) -> str:
    """The line with `@written` made an import of the file from `base`, and set apart from other text."""
    if meant.name in written:
        path = written[: written.rindex(meant.name) + len(meant.name)]
        spelt = path
    else:
        path, spelt = written, os.path.join(os.path.dirname(written), meant.name)
    if not spelt.startswith(("/", "~")) and os.path.normpath(base / spelt) != os.path.normpath(meant):
        spelt = os.path.relpath(meant, base)
    start = "" if re.match(r"[A-Za-z.~/]", spelt) else "./"

    def mended(match: re.Match[str]) -> str:
        before = " " * bool(line[: match.start()][-1:].strip())
        after = " " * bool(line[match.end() :][:1].strip("# \t"))
        return f"{before}@{start}{_escaped(spelt)}{after}"

    either = f"(?:{re.escape(_escaped(path))}|{re.escape(path)})"
    return re.sub(rf"(?<![A-Za-z0-9\\@`])@{either}(?![A-Za-z0-9])", mended, line, count=1)


def _escaped(path: str) -> str:
    return path.replace(" ", "\\ ")
