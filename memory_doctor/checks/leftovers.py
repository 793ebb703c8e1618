"""Finds the notes and lines that were left in a folder or a file which no longer loads."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from memory_doctor.checks.load import LEFT_BEHIND, SPLIT, STRANDED, STRANDED_NEARBY, stranded
from memory_doctor.core.agent import NAMED_HOME
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, NoScaffolding, Outcome, Skip
from memory_doctor.files.disk import Disk
from memory_doctor.markdown.lines import parse_row
from memory_doctor.markdown.outline import Outline
from memory_doctor.markdown.parse import body_of
from memory_doctor.markdown.references import folded_stem, gather_references
from memory_doctor.notes.kinds import holds_only_templates
from memory_doctor.notes.tree import Note, bytes_without_secrets, note_bytes, note_text
from memory_doctor.secrets.detect import masked, reported_credentials
from memory_doctor.text import counted, sampled

_ELSEWHERE = STRANDED.advising("Start the host in the folder that has the notes, or copy them over.")


def examine_former_homes(
    ctx: CheckContext,
    own_notes: Sequence[Note],
    notes_in: Callable[[Path], list[Note]],
) -> Checking[bool]:
    """Report notes that are stranded or left behind in a former home. Returns whether any are stranded."""
    disk, workspace = ctx.disk, ctx.agent.workspace
    named = next((folder for folder, where in ctx.agent.former_homes if where == NAMED_HOME), None)
    if named and named not in dict(_unowned_homes(ctx)):
        yield Skip("former home", "`former` names no folder of notes that has gone out of use")
    if not ctx.agent.former_homes:
        return False
    is_blank = holds_only_templates(disk, own_notes)
    if not is_blank and not _has_blank_index(ctx, own_notes):
        return False
    for folder, where in _unowned_homes(ctx):
        notes = notes_in(folder)
        if is_blank and not holds_only_templates(disk, notes):
            problem = stranded(disk, workspace, folder, where, notes)
            yield replace(problem, code=_ELSEWHERE) if folder in ctx.agent.homes_in_use else problem
            yield NoScaffolding(STRANDED_NEARBY)
            return True
        if not holds_only_templates(disk, [note for note in notes if note.name == "MEMORY.md"]):
            yield Problem(LEFT_BEHIND, f"MEMORY.md is blank, while the one in {where} is filled.", folder)
    return False


def check_split(
    ctx: CheckContext, own_notes: Sequence[Note], notes_in: Callable[[Path], list[Note]], name: str
) -> Iterator[Outcome]:
    """Report each former home that holds notes which the workspace lacks. `name` describes the workspace."""
    for folder, where in _unowned_homes(ctx):
        if folder in ctx.agent.homes_in_use:  # two memories in use are meant to differ
            continue
        left = only_in_old(ctx.disk, notes_in(folder), own_notes)
        # `examine_former_homes` has reported an index that is left behind.
        if left and not ([note.name for note in left] == ["MEMORY.md"] and _has_blank_index(ctx, own_notes)):
            lacking = f"{counted(len(left), 'note')} from {where}: {sampled(note.name for note in left)}"
            yield Problem(SPLIT, f"The host loads only {name}, which lacks {lacking}.", folder)
            yield NoScaffolding(STRANDED_NEARBY)


def _has_blank_index(ctx: CheckContext, notes: Sequence[Note]) -> bool:
    index = [note for note in notes if note.name == "MEMORY.md"]
    return bool(index) and holds_only_templates(ctx.disk, index)


def _unowned_homes(ctx: CheckContext) -> Iterator[tuple[Path, str]]:
    agent = ctx.agent
    for folder, where in agent.former_homes:
        real = ctx.disk.real(folder)
        if (
            real != agent.real_workspace
            and (real not in agent.live_workspaces or folder in agent.homes_in_use)
            and ctx.disk.look(folder).kind == "directory"
        ):
            yield folder, where


def only_in_old(disk: Disk, old: Sequence[Note], new: Sequence[Note]) -> list[Note]:
    """The old notes that say something which the new folder does not.

    A note counts as carried over once all its lines are there, in whichever notes. Half of them are enough
    if the new folder has a later note of the same name, or numbered as a cure's copy is: it has been edited.
    """
    digests = {note.facts.sha256 for note in new if note.facts}
    by_name = {note.name: note for note in new}
    old_stems = {folded_stem(note.name) for note in old}
    new_lines = cache(lambda: {line for note in new for line in _bare(_body_lines(disk, note))})

    def is_carried_over(note: Note) -> bool:
        if note.facts is None:
            return note.name in by_name
        if note.facts.sha256 in digests or holds_only_templates(disk, [note]):
            return True
        if (clean := bytes_without_secrets(disk, note)) and hashlib.sha256(clean).hexdigest() in digests:
            return True
        lines = _bare(_without_headings(_body_lines(disk, note)))
        if note.name == "MEMORY.md":
            # A row that points to a note is judged with that note, since a merge may well reword it.
            lines = {line for line in lines if not _points_to_a_note(line, old_stems)}
        copies = filter(None, map(by_name.get, (note.name, f"{note.name[:-3]}-2.md")))
        was_edited = any(copy.stat.mtime_ns >= note.stat.mtime_ns for copy in copies)
        missing = [line for line in lines - new_lines() if _with_markers(line) not in new_lines()]
        return len(missing) <= (len(lines) // 2 if was_edited else 0)

    return [note for note in old if note.is_filled and not is_carried_over(note)]


def lines_in(disk: Disk, notes: Iterable[Note]) -> set[str]:
    """The distinct lines below these notes' frontmatter, without outer blanks, and with keys as markers."""
    clean = (bytes_without_secrets(disk, note) or note_bytes(disk, note) for note in notes if note.facts)
    texts = (body_of(data).decode(errors="replace") for data in clean)
    return {line.strip() for text in texts for line in text.removeprefix("\ufeff").split("\n")} - {""}


def is_held_by(disk: Disk, note: Note, holders: Iterable[Note]) -> bool:
    """Whether each line of a note is in one of these others."""
    left = lines_in(disk, [note])
    for holder in holders:
        if holder.path != note.path and note.facts and not (left := left - lines_in(disk, [holder])):
            return True
    return False


def _with_markers(line: str) -> str:
    """The line as it is once its secrets have been cured."""
    data = line.encode()
    return masked(data, reported_credentials(data), by_kind=True).decode(errors="replace")


def _points_to_a_note(line: str, stems: set[str]) -> bool:
    """Whether a line mentions one of these notes, or is a row for one that is in neither folder."""
    row = parse_row(f"- {line}")
    if row and row.is_only_a_pointer and row.name.endswith(".md") and "/" not in row.name:
        return True
    return not stems.isdisjoint(gather_references(line.encode()).mentions)


def _body_lines(disk: Disk, note: Note) -> list[str]:
    text = body_of(note_text(disk, note).encode()).decode().removeprefix("\ufeff") if note.facts else ""
    return unicodedata.normalize("NFKC", text).splitlines()


def _without_headings(lines: Sequence[str]) -> list[str]:
    """The lines without `#` headings and underlines."""
    marked = {heading.lines[-1] for heading in Outline.unless_dense(lines).headings.values()}
    return [line for at, line in enumerate(lines) if at not in marked]


def _bare(lines: Iterable[str]) -> set[str]:
    """The distinct lines without bullets and outer blanks."""
    return {line.strip("-*+ \t") for line in lines} - {""}
