"""Tells which notes of an old store have not been carried over to the one that loads."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from memory_doctor.files.disk import Disk
from memory_doctor.markdown.lines import parse_row
from memory_doctor.markdown.outline import Outline
from memory_doctor.markdown.parse import body_of
from memory_doctor.markdown.references import folded_stem, gather_references
from memory_doctor.notes.templates import holds_only_templates
from memory_doctor.notes.tree import Note, note_bytes, note_text
from memory_doctor.secrets.detect import Certainty, find_credentials, masked


def only_in_old(disk: Disk, old: Sequence[Note], new: Sequence[Note]) -> list[Note]:
    """The old notes that say something which the new store does not.

    A note counts as carried over once all its lines are there, in whichever notes. Half of them are enough
    if the new store has a later note of the same name, or numbered as a cure's copy is: it has been edited.
    """
    digests = {note.facts.sha256 for note in new if note.facts}
    similar_names = {note.name: note for note in new}
    old_stems = {folded_stem(note.name) for note in old}
    new_lines = cache(lambda: {line for note in new for line in _bare(_body_lines(disk, note))})

    def is_carried_over(note: Note) -> bool:
        if note.facts is None:
            return note.name in similar_names
        if note.facts.sha256 in digests or holds_only_templates(disk, [note]):
            return True
        lines = _bare(_without_headings(_body_lines(disk, note)))
        if note.name == "MEMORY.md":
            # A row that points to a note is judged with that note, since a merge may well reword it.
            lines = {line for line in lines if not _points_to_a_note(line, old_stems)}
        copies = filter(None, map(similar_names.get, (note.name, f"{note.name[:-3]}-2.md")))
        was_edited = any(copy.stat.mtime_ns >= note.stat.mtime_ns for copy in copies)
        missing = [line for line in lines - new_lines() if _with_markers(line) not in new_lines()]
        return len(missing) <= (len(lines) // 2 if was_edited else 0)

    return [note for note in old if note.is_filled and not is_carried_over(note)]


def lines_in(disk: Disk, notes: Iterable[Note]) -> set[str]:
    """The distinct lines below these notes' frontmatter, without outer blanks."""
    texts = (body_of(note_bytes(disk, note)).decode(errors="replace") for note in notes if note.facts)
    return {line.strip() for text in texts for line in text.removeprefix("\ufeff").split("\n")} - {""}


def is_held_by(disk: Disk, note: Note, holders: Iterable[Note]) -> bool:
    """Whether each line of a note is in one of these others."""
    left = lines_in(disk, [note])
    for holder in holders:
        if holder.path != note.path and note.facts and not (left := left - lines_in(disk, [holder])):
            return True
    return False


def _with_markers(line: str) -> str:
    """The line as it is once its keys have been cured."""
    data = line.encode()
    keys = [each for each in find_credentials(data) if each.certainty > Certainty.POSSIBLE]
    return masked(data, keys, by_kind=True).decode(errors="replace")


def _points_to_a_note(line: str, stems: set[str]) -> bool:
    """Whether a line mentions one of these notes, or is a row for one that is in neither store."""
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
