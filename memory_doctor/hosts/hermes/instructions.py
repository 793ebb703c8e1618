"""What becomes of an instruction file that Hermes has chosen: it is read, scanned, and cut to fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.load import TRUNCATED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.core.steps import Checking, Outcome, Skip
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.hermes.budget import SMALLEST_LIMIT, Budget, window_needed
from memory_doctor.hosts.hermes.reading import Reading
from memory_doctor.hosts.hermes.scanner import Scanner, Stretch
from memory_doctor.hosts.hermes.stores import UNDECODABLE
from memory_doctor.notes.tree import Note, read_note
from memory_doctor.terms import Fate

# Roughly the length of the notice that stands in for a blocked file.
_NOTICE_SIZE = 100
_MAYBE_CUT = TRUNCATED.as_info().advising(
    "Set model.context_length or context_file_max_chars in config.yaml, so that the limit is known."
)


class Passage(NamedTuple):
    """The part of a file that Hermes takes, and the lengths of what it puts before and after it."""

    reading: Reading
    start: int
    text: str
    before: int = 0
    after: int = 0
    has_front_matter: bool = False


@dataclass(frozen=True)
class Loader:
    """Reads, scans and measures the instruction files of one profile."""

    ctx: CheckContext
    budget: Budget
    scanner: Scanner

    def note_at(self, path: Path) -> Note | None:
        """Read a file. A link is followed only to Markdown, and from a project only to a file within it."""
        agent, disk = self.ctx.agent, self.ctx.disk
        entry, real = disk.look(path), disk.real(path)
        if entry.is_link and not real.lower().endswith(".md"):
            return None
        in_profile = path.parent == agent.state_folder
        if in_profile or any(is_within(real, disk.real(root)) for root in agent.roots):
            return read_note(disk, entry, agent.workspace, self.ctx.owner)
        return None

    def read(self, path: Path) -> Checking[Passage | Source]:
        """The text of a file that exists, or its finished record where there is no text to go on with."""
        note = self.note_at(path)
        if note is None or note.facts is None:
            detail = "it could not be read" if note else "it is a link that the doctor does not follow"
            yield Skip(path.name, detail)
            return Source(str(path), "instructions", "never", "not checked", note, detail=detail)
        reading = Reading(self.ctx.disk, note)
        if reading.undecodable_line:
            message = f"{path.name} is not valid UTF-8, so Hermes loads none of it."
            yield Problem(UNDECODABLE, message, path, reading.undecodable_line)
            return Source.of(note, "instructions", "never", "refused", "it is not valid UTF-8")
        text = reading.text.lstrip().removeprefix("\ufeff")
        return Passage(reading, len(reading.text) - len(text), text.rstrip())

    def load(self, passages: Sequence[Passage]) -> Checking[list[Source]]:
        """The records of passages that are joined into one text, and so share one limit."""
        stretches = [Stretch(each.reading, each.start, each.text) for each in passages]
        blocked = yield from self.scanner.scan_files(stretches)
        lengths = [
            _NOTICE_SIZE if out else len(each.text) for each, out in zip(passages, blocked, strict=True)
        ]
        size = sum(lengths) + sum(each.before + each.after for each in passages)
        if passages and not self.budget.known and SMALLEST_LIMIT < size <= self.budget.limit:
            yield from _limit_unknown(passages[0].reading.path, size)
        sources, offset = [], 0
        for passage, length, is_blocked in zip(passages, lengths, blocked, strict=True):
            offset += passage.before
            sources.append(
                _withheld(passage) if is_blocked else self._fitted(passage, offset, size, len(passages) > 1)
            )
            offset += length + passage.after
        return sources

    def _fitted(self, passage: Passage, offset: int, size: int, shared: bool) -> Source:
        """The record of a passage that stands at `offset` in a text of `size` characters."""
        reading, budget = passage.reading, self.budget
        cut = budget.lost(size)
        first, last = max(cut.start - offset, 0), min(cut.stop - offset, len(passage.text))
        name = f"{budget.name}, counting all of Cursor's rules" if shared else budget.name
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


def examine_soul(loader: Loader) -> Checking[list[Source]]:
    """The persona, which leads the prompt."""
    home = loader.ctx.agent.state_folder
    if home is None or not loader.ctx.disk.look(home / "SOUL.md").is_file:
        return []
    soul = yield from loader.read(home / "SOUL.md")
    return [soul] if isinstance(soul, Source) else (yield from loader.load([soul]))


def _withheld(passage: Passage) -> Source:
    reading = passage.reading
    source = Source.of(
        reading.note, "instructions", "never", "blocked", "Hermes's scanner withholds all of it"
    )
    return source._replace(blocked=(reading.lines_of(0, len(reading.text)),))


def _limit_unknown(path: Path, size: int) -> Iterator[Outcome]:
    yield Skip(f"size of {path.name}", "no file gives the model's context window, which sets the limit")
    message = (
        f"{path.name} comes to {size:,} characters, so Hermes cuts out its middle unless the model's "
        f"context window is at least {window_needed(size):,} tokens."
    )
    yield Problem(_MAYBE_CUT, message, path, key="window unknown")
