"""Hermes's own cures: for its limits, the layout of its entries, and the characters that it blocks."""

from collections.abc import Iterable, Sequence, Set
from pathlib import Path

from memory_doctor.changes.lines import keys_of
from memory_doctor.checks.load import BLOCKED, INVISIBLE_KEY
from memory_doctor.core.agent import Agent
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.cures.losses.alignment import align
from memory_doctor.cures.losses.files import loss_cure
from memory_doctor.cures.losses.line_kinds import rows_of
from memory_doctor.cures.losses.lines import Reinsert
from memory_doctor.cures.losses.reinsertion import reinsert
from memory_doctor.cures.overflow.choice import Shrinkable
from memory_doctor.cures.overflow.cure import overflow_cure
from memory_doctor.cures.overflow.file import LongFile
from memory_doctor.cures.overflow.room import (
    Room,
    as_typed,
    filling,
)
from memory_doctor.cures.repeats import for_repeats, repeats_dropped, without_repeats
from memory_doctor.cures.rules import cure_for
from memory_doctor.hosts.hermes.entries import MEMORY_FILES, join_entries, split_entries
from memory_doctor.hosts.hermes.full_memory import FullMemory
from memory_doctor.hosts.hermes.threat_rules import INVISIBLE
from memory_doctor.text import JOINERS, sampled


@cure_for("content.entry_format")
def write_own_layout(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    entries, source = _entries_of(document), ctx.source(document.path)
    if source and source.load and (longest := max(map(len, entries), default=0)) > source.load.limit:
        raise NoCure(
            f"One entry of {document.path.name} holds {longest:,} characters, and the whole file may hold "
            f"{source.load.limit:,}. Shorten that entry, "
            f"or raise memory.{source.load.limit_name} in config.yaml."
        )
    return Cure(
        "safe",
        "Hermes edits only a file that has its own layout, so the spacing between the entries is made that.",
        (_holding(document, entries),),
    )


def _entries_of(document: Document) -> list[str]:
    """The entries as Hermes sees them: a lone carriage return ends a line, and a BOM is text."""
    return split_entries(document.data.decode().replace("\r\n", "\n").replace("\r", "\n"))


def _holding(document: Document, entries: Iterable[str]) -> FileChange:
    """The change that leaves a file with these entries. It keeps its kind of line end, and a last one."""
    text = join_entries(entries)
    # Trimming an entry can bare a § at its edge, which then separates too.
    while (settled := join_entries(split_entries(text))) != text:
        text = settled
    if text and document.data.endswith(b"\n") and not text.endswith("\n§"):
        text += "\n"
    return FileChange(document.path, document.data, text.replace("\n", document.newline).encode())


@cure_for(BLOCKED, applies=lambda problem: problem.key.startswith(INVISIBLE_KEY))
def remove_blocking_characters(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    source = ctx.source(document.path)
    # An install may block more characters than the release that is modelled.
    named = {chr(int(problem.key.rpartition("U+")[2], 16)) for problem in problems}
    # Hermes passes over the BOM of an instruction file, but not that of a memory file.
    bom = document.bom if source and source.role == "instructions" else ""
    text = document.data.decode().removeprefix(bom)
    found = (INVISIBLE | named).intersection(text)
    after = bom + text.translate(dict.fromkeys(map(ord, found)))
    points = sampled(f"U+{ord(character):04X}" for character in found)
    description = f"Hermes withholds text that holds an invisible character, so each is removed ({points})"
    if found.intersection(JOINERS):
        description += ", though without its joiner an emoji falls apart and a Persian or Indic word changes"
    return Cure("review", f"{description}.", (FileChange(document.path, document.data, after.encode()),))


@for_repeats
def drop_repeated_entries(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    if "§" not in document.lines:
        return repeats_dropped(ctx, FileChange(document.path, document.data, without_repeats(document.data)))
    entries = _entries_of(document)
    first = {entry.removeprefix("\ufeff"): entry for entry in reversed(entries)}
    distinct = [first[text] for text in dict.fromkeys(entry.removeprefix("\ufeff") for entry in entries)]
    kept = [without_repeats(entry.encode()).decode() for entry in distinct]
    change = _holding(document, kept) if kept != entries else document.change(document.lines)
    return repeats_dropped(ctx, change, "§")


def _files(ctx: CureContext, source: Source, load: Load) -> list[Shrinkable]:
    if source.role == "index":
        return [FullMemory(ctx, source, load)]
    # The load also counts what Hermes adds to the file, and leaves out what it strips.
    added = load.size - _prompt_length(ctx.read(load.path))
    fill = filling(load.limit, "codepoints", lambda data: _prompt_length(data) + added)
    folder = ctx.agent.workspace if load.path.parent == ctx.agent.state_folder else load.path.parent
    as_written = None if folder == ctx.agent.project else as_typed(ctx, folder)
    return [
        LongFile(ctx, Room(load.path, fill, folder, holds_instructions=True, folder_as_written=as_written))
    ]


def _prompt_length(data: bytes) -> int:
    return len(data.decode("utf-8-sig").replace("\r\n", "\n").strip())


def _setting(ctx: CureContext, load: Load) -> tuple[str, str]:
    is_of_entries = any(each.limit_key == load.limit_name for each in MEMORY_FILES)
    key = f"memory.{load.limit_name}" if is_of_entries else "context_file_max_chars"
    folder = ctx.agent.state_folder
    return key, ctx.name(folder / "config.yaml") if folder else "Hermes's config.yaml"


shorten = overflow_cure(_files, _setting)


def _reinsert_for(agent: Agent, path: Path) -> Reinsert:
    return reinsert_entries if any(path == agent.workspace / each.name for each in MEMORY_FILES) else reinsert


def reinsert_entries(earlier: Sequence[str], present: Sequence[str], lost: Set[bytes]) -> list[str]:
    """Like `reinsert`. A line returns to its entry, and a whole entry to its place among the others."""
    old, new = (split_entries("\n".join(lines)) for lines in (earlier, present))
    places = _places(old, new, lost)
    # The first group is for what goes before all present entries.
    groups: list[list[str]] = [[], *([entry] for entry in new)]
    group = groups[0]
    for index, entry in enumerate(old):
        has_lost = not lost.isdisjoint(keys_of(entry.encode()))
        if index in places:
            group = groups[places[index] + 1]
            if has_lost:
                group[0] = "\n".join(reinsert(entry.split("\n"), group[0].split("\n"), lost)).strip()
        elif has_lost:
            group.append("\n".join(reinsert(entry.split("\n"), [], lost)).strip())
    return join_entries(entry for group in groups for entry in group).split("\n")


def _places(old: Sequence[str], new: Sequence[str], lost: Set[bytes]) -> dict[int, int]:
    """By an old entry's index, that of the present entry which holds a line of it."""
    was, now = (
        [(n, line) for n, entry in enumerate(each) for line in entry.split("\n")] for each in (old, new)
    )
    rows = rows_of([line for _, line in was])
    pairs = align(rows, rows_of([line for _, line in now]), lost)
    return {was[index][0]: now[place][0] for index, place in sorted(pairs.items()) if rows[index].is_content}


put_entries_back = loss_cure(_reinsert_for)
