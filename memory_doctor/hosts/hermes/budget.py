"""How much of an instruction file Hermes keeps: it scans the text, and cuts it to suit the model's window."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.load import BLOCKED, TRUNCATED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.core.steps import Checking, Outcome, Skip
from memory_doctor.files.parsers import Malformed, dig, parse_yaml, read_document
from memory_doctor.hosts.hermes.config import Config, config_path, whole_number
from memory_doctor.hosts.hermes.discovery import OWN_PROJECT_FILES
from memory_doctor.hosts.hermes.reading import Reading
from memory_doctor.hosts.hermes.releases import Release, doubting
from memory_doctor.hosts.hermes.scanner import Scanner, Stretch
from memory_doctor.instructions.rules import Taken
from memory_doctor.terms import Fate

_SMALLEST_LIMIT, _LARGEST_LIMIT = 20_000, 500_000
_CHARACTERS_PER_TOKEN, _SHARE_OF_WINDOW = 4, 0.06
_HEAD, _TAIL = 0.7, 0.2
# Far past the window that earns the largest limit.
_LARGEST_WINDOW = 10**9
# Roughly the length of the notice that stands in for a blocked file.
_NOTICE_SIZE = 100
# And that of the notice that marks a cut.
_CUT_NOTICE_SIZE = 220
_MAYBE_CUT = TRUNCATED.as_info().advising(
    "Set model.context_length or context_file_max_chars in config.yaml, so that the limit is known."
)


class Budget(NamedTuple):
    limit: int
    name: str
    # False where no file gives the window. The limit is then the largest that any model gets.
    known: bool = True

    def lost(self, size: int) -> range:
        """The offsets that are cut out of the middle of a text of this size."""
        return (
            range(int(self.limit * _HEAD), size - int(self.limit * _TAIL)) if size > self.limit else range(0)
        )

    def size_after_cut(self, size: int) -> int:
        return size - len(self.lost(size)) + _CUT_NOTICE_SIZE if size > self.limit else size


def budget_of(ctx: CheckContext, config: Config | None) -> Budget:
    fixed = dig(config, "context_file_max_chars")
    if isinstance(fixed, int | float) and 0 < fixed < math.inf:
        return Budget(int(fixed), "context_file_max_chars")
    window = whole_number(dig(config, "model", "context_length")) or _remembered_window(ctx, config)
    if not window or not 0 < window < _LARGEST_WINDOW:
        return Budget(_LARGEST_LIMIT, "the most that any model gets", known=False)
    limit = max(_SMALLEST_LIMIT, min(int(window * _CHARACTERS_PER_TOKEN * _SHARE_OF_WINDOW), _LARGEST_LIMIT))
    return Budget(limit, f"for a context window of {window:,} tokens")


def _window_needed(size: int) -> int:
    """The smallest context window, in tokens, with which a text of this size loads whole."""
    return math.ceil(size / (_CHARACTERS_PER_TOKEN * _SHARE_OF_WINDOW))


def _remembered_window(ctx: CheckContext, config: Config | None) -> int | None:
    """The window that Hermes has noted for the configured model at its address."""
    model, address = dig(config, "model", "default"), dig(config, "model", "base_url")
    if isinstance(model, str) and isinstance(address, str):
        with suppress(Malformed, OSError):
            path = config_path(ctx).with_name("context_length_cache.yaml")
            noted = read_document(ctx.disk, path, parse_yaml)
            return whole_number(dig(noted, "context_lengths", f"{model}@{address.rstrip('/')}"))
    return None


class Passage(NamedTuple):
    """The part of a file that Hermes takes, and the lengths of what it puts before and after it."""

    reading: Reading
    start: int
    text: str
    before: int = 0
    after: int = 0
    has_front_matter: bool = False


@dataclass(frozen=True)
class Fitter:
    """Scans and measures the instruction files of one profile."""

    ctx: CheckContext
    budget: Budget
    scanner: Scanner
    release: Release
    # Whether the persona loads whatever the scanner finds in it. See `Release` for None.
    trusts_persona: bool | None

    def fit(self, files: Sequence[Taken]) -> Iterator[Source | Outcome]:
        """The files' final records. Cursor's rules are joined into one text, as is the AGENTS.md chain."""
        sources = {source.path: source for source, _ in files}
        fitted, rules, chain = [], [], []
        for source, origin in files:
            if source.fate != "loaded" or source.note is None:
                continue
            reading = Reading(self.ctx.disk, source.note)
            passage = Passage(*Stretch.of(reading))
            if origin.scope == "user":
                fitted += yield from self._persona(passage)
            elif reading.text.strip() and reading.path.name.endswith((".cursorrules", ".mdc")):
                rules.append(self._under_heading(passage)._replace(after=2))
            elif reading.text.strip():
                chain.append(self._under_heading(passage))
        fitted += yield from self._chain(chain)
        fitted += yield from self._joined(rules, (yield from self._scan(rules)), "all of Cursor's rules")
        yield from (sources | {source.path: source for source in fitted}).values()

    def _scan(self, passages: Sequence[Passage]) -> Checking[list[bool]]:
        return self.scanner.scan_files([Stretch(each.reading, each.start, each.text) for each in passages])

    def _persona(self, passage: Passage) -> Checking[list[Source]]:
        blocked = [False]
        if self.trusts_persona is None:
            yield from doubting(self._scan([passage]), lambda problem: problem.code.name == BLOCKED.name)
        elif not self.trusts_persona:
            blocked = yield from self._scan([passage])
        return (yield from self._joined([passage], blocked))

    def _chain(self, passages: Sequence[Passage]) -> Checking[list[Source]]:
        """Each file is cut by itself, and then the whole. A cut of the whole takes in those of its files."""
        blocked = yield from self._scan(passages)
        sizes = [each.before + _length(each, out) for each, out in zip(passages, blocked, strict=True)]
        apart = [each._replace(before=each.before + 2 * bool(at)) for at, each in enumerate(passages)]
        whole = sum(map(self.budget.size_after_cut, sizes)) + 2 * (len(sizes) - 1)
        if len(passages) > 1 and (whole > self.budget.limit or not self.budget.known):
            sources = yield from self._joined(apart, blocked, "each AGENTS.md from the git root down")
            if self.release.has_chain:
                return sources
            return [
                each if size > self.budget.limit else with_cut_in_doubt(each)
                for each, size in zip(sources, sizes, strict=True)
            ]
        sources = []
        for passage, is_blocked in zip(passages, blocked, strict=True):
            sources += yield from self._joined([passage], [is_blocked])
        return sources

    def _under_heading(self, passage: Passage) -> Passage:
        """A project's file, with the heading that names it. Hermes's own loses its frontmatter."""
        path, text = passage.reading.path, passage.text
        name = f".cursor/rules/{path.name}" if path.suffix == ".mdc" else path.name
        if path.name in self.release.agents_files:
            name = os.path.relpath(path, self.ctx.agent.start_folder)
        passage = passage._replace(before=len(f"## {name}\n\n"))
        has_header = path.name in OWN_PROJECT_FILES and text.startswith("---")
        if has_header and (body := text.partition("\n---")[2].lstrip("\n")):
            start = passage.start + len(text) - len(body)
            return passage._replace(start=start, text=body, has_front_matter=True)
        return passage

    def _joined(
        self, passages: Sequence[Passage], blocked: Sequence[bool], together: str = ""
    ) -> Checking[list[Source]]:
        """The records of passages that are joined into one text, and so share one limit."""
        lengths = [_length(each, out) for each, out in zip(passages, blocked, strict=True)]
        size = sum(lengths) + sum(each.before + each.after for each in passages)
        if passages and not self.budget.known and _SMALLEST_LIMIT < size <= self.budget.limit:
            yield from _limit_unknown(passages[0].reading.path, size)
        sources, offset = [], 0
        for passage, length, is_blocked in zip(passages, lengths, blocked, strict=True):
            offset += passage.before
            sources.append(
                withheld(passage.reading)
                if is_blocked
                else self._fitted(passage, offset, size, together if len(passages) > 1 else "")
            )
            offset += length + passage.after
        return sources

    def _fitted(self, passage: Passage, offset: int, size: int, shared: str) -> Source:
        """The record of a passage that stands at `offset` in a text of `size` characters."""
        reading, budget = passage.reading, self.budget
        cut = budget.lost(size)
        first, last = max(cut.start - offset, 0), min(cut.stop - offset, len(passage.text))
        name = f"{budget.name}, counting {shared}" if shared else budget.name
        load = None
        if first < last:
            lines = reading.lines_losing(passage.start + first, passage.start + last)
            kept = len(passage.text) - (last - first)
            load = Load(reading.path, "codepoints", size, budget.limit, kept, name, False, lines, first)
        elif budget.known and not shared and not cut:
            load = Load(reading.path, "codepoints", size, budget.limit, size, name)
        fate: Fate = "cut" if first < last else "loaded"
        header = reading.line_at(passage.start) - 1 if passage.has_front_matter else 0
        stripped = ((1, header),) if header else ()
        return Source(reading.note.path, "instructions", fate, None, reading.note, load, stripped=stripped)


def _length(passage: Passage, is_blocked: bool) -> int:
    return _NOTICE_SIZE if is_blocked else len(passage.text)


def with_cut_in_doubt(source: Source) -> Source:
    return source._replace(load=source.load and replace(source.load, is_incidental=True))


def withheld(reading: Reading) -> Source:
    source = Source.of(
        reading.note, "instructions", "never", "blocked", "Hermes's scanner withholds all of it"
    )
    return source._replace(blocked=(reading.lines_of(0, len(reading.text)),))


def _limit_unknown(path: Path, size: int) -> Iterator[Outcome]:
    yield Skip(f"size of {path.name}", "no file gives the model's context window, which sets the limit")
    message = (
        f"{path.name} comes to {size:,} characters, so Hermes cuts out its middle unless the model's "
        f"context window is at least {_window_needed(size):,} tokens."
    )
    yield Problem(_MAYBE_CUT, message, path, key="window unknown")
