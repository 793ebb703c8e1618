"""Follows a host's rules from the paths that it looks for, and records the fate of each file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.checks.leftovers import lines_in
from memory_doctor.checks.load import IMPORT_IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Outcome, Skip, Unread
from memory_doctor.files.entry import Entry
from memory_doctor.instructions.imports import Import, as_importer, unfollowed_imports
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rules import (
    Contents,
    ImportRules,
    Lookup,
    Mention,
    Miss,
    Origin,
    Rules,
    Taken,
)
from memory_doctor.notes.kinds import is_instruction_text
from memory_doctor.notes.tree import Note

MOST_FILES = 2000
# In all of an agent's files together, since each costs several look-ups on the disk.
_MOST_IMPORTS = 3000
TOO_MANY = SCAN_LIMIT.advising("Use fewer instruction files and imports.")
# The host was never going to pick such a file, so its text is missed only if no picked file has it too.
_NOT_PICKED = ("shadowed", "wrong place")


class _Missed(NamedTuple):
    path: Path
    miss: Miss
    origin: Origin
    # The file and line of the import that fails.
    at: tuple[Path, int] | None


def load_instructions(ctx: CheckContext, rules: Rules, lookups: Iterable[Lookup]) -> Checking[list[Source]]:
    """The files that a host picks, in its order, and then those that it passes over."""
    loader = Loader(ctx, rules)
    return (yield from loader.finish([taken for lookup in lookups for taken in loader.look_up(lookup)]))


class Loader:
    """Collects the instruction files of one agent, and what is wrong with them."""

    def __init__(self, ctx: CheckContext, rules: Rules) -> None:
        self._ctx, self._disk, self._rules = ctx, ctx.disk, rules
        # These three go by `_identity`. A file that could not be read is taken to have text.
        self._taken: dict[str, Taken] = {}
        self._with_text: set[str] = set()
        self._seen: set[str] = set()
        self._imports_left = _MOST_IMPORTS
        # By `_name_of`, since a link can be a mistake where the file that it leads to is none.
        self._missed: dict[tuple[str, object], _Missed] = {}
        self._outcomes: dict[Outcome, None] = {}

    def look_up(self, lookup: Lookup) -> list[Taken]:
        """Load the rival that wins, and record the others and the near misses."""
        taken: list[Taken] = []
        winner = None
        for rival in lookup.rivals:
            files = [path for path in rival if self._disk.look(path).is_file]
            if winner:
                for path in files:
                    self.miss(path, lookup.hidden(path, winner), lookup.origin)
            else:
                taken += [each for path in rival for each in self.load(path, lookup.origin)]
                winner = next((path for path in files if not lookup.skips_blank or self.has_text(path)), None)
        for path, miss in lookup.near_misses(winner):
            self.miss(path, miss, lookup.origin)
        return taken

    def load(self, path: Path, origin: Origin) -> list[Taken]:
        """The file, and then what it imports, depth first."""
        entry = self._disk.look(path)
        if not entry.exists or (identity := self._identity(path)) in self._seen:
            return []
        if miss := self._rules.refuses(entry, origin):
            self.miss(path, miss, origin)
            return []
        if len(self._taken) >= MOST_FILES:
            self._give_up("instruction files", MOST_FILES)
            return []
        if (contents := self._read(entry, origin)) is None:
            return []
        imports = self._rules.imports
        if not (isinstance(imports, ImportRules) and imports.repeats):
            self._seen.add(identity)
        self._with_text.update([identity] if contents.has_text else ())
        self.report(*contents.faults, origin=origin)
        taken, before = [], self._taken.get(identity)
        if before is None or (before.source.fate, contents.source.fate) == ("on_demand", "loaded"):
            is_projects = not origin.is_by_name and not is_instruction_text(path.name)
            source = contents.source._replace(
                borrowed=origin.borrowed, is_projects=is_projects, folder=origin.folder
            )
            self._taken[identity] = Taken(source, origin)
            taken.append(self._taken[identity])
        inner = replace(origin, importers=(*origin.importers, as_importer(self._disk, imports, path, origin)))
        if isinstance(imports, ImportRules):
            return [*taken, *self._follow(imports, path, contents.mentions, inner)]
        if (note := contents.source.note) and note.facts and origin.role == "instructions":
            for named, miss, line in unfollowed_imports(self._ctx, note, imports):
                self.miss(named, miss, inner, (path, line))
        return taken

    def start_over(self) -> None:
        """Follow the imports of files that were seen before once more. No file is added twice."""
        self._seen.clear()

    def has_text(self, path: Path | str, *, at_start: bool = False) -> bool:
        """Whether the host took this file and found text in it. With `at_start`, none that is put off."""
        taken = self._taken.get(identity := self._identity(path))
        is_put_off = taken is not None and taken.source.fate == "on_demand"
        return not at_start if is_put_off else identity in self._with_text

    def miss(self, path: Path, miss: Miss, origin: Origin, at: tuple[Path, int] | None = None) -> None:
        """Record a file that this route does not load. `at` is the import that fails."""
        self._missed.setdefault((self._name_of(path), at), _Missed(path, miss, origin, at))
        if miss.reason == "not checked":
            self.report(Skip(f"whether {path.name} loads", miss.detail, blocked=True))

    def report(self, *outcomes: Outcome, origin: Origin | None = None) -> None:
        """Record outcomes, each once. Those that come from a borrowed `origin` are another agent's."""
        if not (origin and origin.borrowed):
            self._outcomes.update(dict.fromkeys(outcomes))

    def finish(self, order: Sequence[Taken]) -> Checking[list[Source]]:
        """Apply the budget to the files in this order. Return them, and then those that no route loads."""
        # A file that was put off, and then loaded after all, is there twice.
        final = [each for each in order if self._taken[self._identity(each.source.path)] is each]
        yield from self._outcomes
        missed = yield from self._report_misses([each.source for each in final])
        fitted = list(self._fitted(final))
        yield from dict.fromkeys(each for each in fitted if not isinstance(each, Source))
        return [*(self._put_off(each) for each in fitted if isinstance(each, Source)), *missed]

    def _fitted(self, files: Sequence[Taken]) -> Iterator[Source | Outcome]:
        """Apply the budget at the start, and then in each subfolder."""
        if self._rules.budget is None:
            yield from (each.source for each in files)
            return
        by_folder: dict[Path | None, list[Taken]] = {None: []}
        for each in files:
            by_folder.setdefault(each.origin.folder, []).append(each)
        yield from self._rules.budget(at_start := by_folder.pop(None))
        for folder, own in by_folder.items():
            assert folder
            above = [each for each in at_start if _applies_in(each, folder)]
            above += [each for parent in reversed(folder.parents) for each in by_folder.get(parent, ())]
            paths = {each.source.path for each in own}
            for fitted in self._rules.budget([*above, *own]):
                if not isinstance(fitted, Source):
                    yield fitted
                elif fitted.path in paths:
                    yield fitted._replace(folder=folder)

    def _put_off(self, source: Source) -> Source:
        """Say when a subfolder's file loads."""
        project = self._ctx.project
        if source.folder is None or project is None or source.fate == "never":
            return source
        name = project.name_of(source.folder)
        if not (self._rules.reaches_past_start or source.folder.is_relative_to(project.start)):
            detail = f"it is for {name}, which lies outside the start folder"
            return source._replace(fate="never", reason="wrong place", detail=detail)
        if source.fate == "on_demand":
            return source._replace(detail=f"{source.detail}, within {name}")
        return source._replace(
            fate="on_demand", reason="subfolder", detail=self._rules.in_subfolder.format(name)
        )

    def _identity(self, path: Path | str) -> str:
        return self._disk.real(path) if self._rules.takes_each_once else str(path)

    def _name_of(self, path: Path) -> str:
        """The path with the links among its folders resolved, but not a link of its own name."""
        return f"{self._disk.real(path.parent)}/{path.name}"

    def _give_up(self, what: str, most: int) -> None:
        self.report(
            Skip(f"further {what}", f"there are over {most:,}", blocked=True),
            Problem(TOO_MANY, f"There are over {most:,} {what}. The rest were not read.", key=what),
        )

    def _read(self, entry: Entry, origin: Origin) -> Contents | None:
        """What the host makes of a name that exists, or None if it overlooks what is no regular file."""
        path, rejected = entry.path, self._rules.rejects(entry)
        note = None
        if entry.is_file and not (rejected and entry.is_link):
            note = read_instructions(self._ctx, path, loads=True, by_name=origin.is_by_name)
        if rejected:
            return Contents(Source.measured(rejected, origin.role, note), has_text=False)
        if not entry.is_file:
            return None
        if note and note.facts:
            return self._rules.parse(note, origin)
        if note:
            self.report(Unread(path), origin=origin)
            return Contents(Source.of(note, origin.role, "never", "not checked", "it cannot be read"), True)
        why = "it may hold keys, or is not this agent's to read"
        self.report(Skip(f"the text of {path.name}", why), origin=origin)
        if self._rules.budget is None:
            return Contents(Source(str(path), origin.role, "loaded"), True)
        self.report(Unread(path), origin=origin)
        detail = f"the host picks it, but the doctor did not measure it: {why}"
        return Contents(Source(str(path), origin.role, "never", "not checked", detail=detail), True)

    def _follow(
        self, rules: ImportRules, importer: Path, mentions: Sequence[Mention], origin: Origin
    ) -> Iterator[Taken]:
        followed = mentions[: self._imports_left]
        self._imports_left -= len(followed)
        if len(followed) < len(mentions):
            self._give_up("imports", _MOST_IMPORTS)
        for mention in followed:
            match Import(self._ctx, rules, importer, mention, origin).resolve():
                case Path() as path:
                    yield from self.load(path, origin)
                case Problem() as problem:
                    self.report(problem, origin=origin)
                case (path, miss):
                    self.miss(path, miss, origin, (importer, mention.line))

    def _report_misses(self, taken: Sequence[Source]) -> Checking[list[Source]]:
        """Report the files whose text is missing from the prompt, and return a record of each missed file."""
        disk = self._disk
        # By the file itself: it may load through a link, or under another name on a disk that ignores case.
        loaded = {disk.look(source.path).target for source in taken} - {None}
        missed = [each for each in self._missed.values() if disk.look(each.path).target not in loaded]
        sources: dict[str, Source] = {}
        for each in missed:
            if len(sources) < MOST_FILES and self._name_of(each.path) not in sources:
                sources[self._name_of(each.path)] = self._source_of(each)
        picked = [*taken, *(source for source in sources.values() if source.reason not in _NOT_PICKED)]
        held = cache(lambda: lines_in(disk, filter(None, (source.note for source in picked))))

        def says_something(each: _Missed, note: Note | None) -> bool:
            if note is None or note.facts is None:
                return (target := disk.look(each.path).target) is None or target.size > 0
            return note.is_filled and not (
                each.miss.reason in _NOT_PICKED and lines_in(disk, [note]) <= held()
            )

        for each in missed:
            source = sources.get(self._name_of(each.path))
            if each.miss.advice and not each.origin.borrowed and says_something(each, source and source.note):
                yield _problem_of(each, each.miss.advice)
        return list(sources.values())

    def _source_of(self, missed: _Missed) -> Source:
        path, miss, origin, _ = missed
        note = read_instructions(self._ctx, path, loads=False)
        source = Source(str(path), origin.role, "never", miss.reason, note, detail=miss.detail)
        is_projects = not origin.is_by_name and not is_instruction_text(path.name)
        return source._replace(borrowed=origin.borrowed, is_projects=is_projects)


def _applies_in(taken: Taken, folder: Path) -> bool:
    """Whether a file that loads at the start would also do so in another folder of the project."""
    return taken.origin.scope != "project" or Path(taken.source.path).parent in folder.parents


def _problem_of(missed: _Missed, advice: str) -> Problem:
    path, miss, _, at = missed
    code = (miss.code.as_info() if miss.is_common else miss.code).advising(advice)
    if at is None:
        return Problem(code, f"{path.name} never loads: {miss.detail}.", path, key=miss.key, meant=miss.meant)
    message = f"{IMPORT_IGNORED} {path.name}: {miss.detail}."
    return Problem(code, message, *at, key=path.name, meant=miss.meant, written=miss.written)
