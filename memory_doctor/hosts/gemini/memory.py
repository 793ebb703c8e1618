"""The private memory: a MEMORY.md that loads whole, and the notes that it points to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from memory_doctor.changes.project_gone import check_project_gone
from memory_doctor.checks import layouts, topics
from memory_doctor.checks.leftovers import check_split, examine_former_homes
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.source import Source, other_notes
from memory_doctor.core.steps import Checking, NoScaffolding
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.gemini.settings import USUAL
from memory_doctor.notes.tree import Note, note_text, walk_notes

INDEX = "MEMORY.md"
# Skills that `experimental.autoMemory` has drafted wait here until the user accepts them.
_DRAFTS = "skills/"


def notes_in(disk: Disk, folder: Path) -> list[Note]:
    return walk_notes(disk, folder, folder).notes


def examine_folder(ctx: CheckContext) -> Checking[layouts.FlatLayout]:
    """Read the memory, and look for its notes in the folders where they may be stranded."""
    layout = yield from layouts.examine_flat_layout(ctx)
    notes, notes_of = layout.memory.tree.notes if layout.memory else [], cache(partial(notes_in, ctx.disk))
    if not (yield from examine_former_homes(ctx, notes, notes_of)):
        yield from check_split(ctx, notes, notes_of, "the memory of this folder")
    if any(note.name == USUAL for note in notes):
        yield NoScaffolding(f"An empty {INDEX} would hide the text in {USUAL}.", layout.index.place.path)
    if layout.memory is None:
        return layout
    if layout.memory.has_notes:
        yield from check_project_gone(ctx.agent)
    bases = (ctx.agent.project,) if ctx.agent.project else ()
    return replace(layout, memory=replace(layout.memory, index=layout.index.note, link_bases=bases))


def examine_notes(ctx: CheckContext, memory: Memory, files: Sequence[Source]) -> Checking[list[Source]]:
    """Add the fate of each note to the `files` that the loader has met."""
    notes = {note.path: note for note in memory.tree.notes}
    sources = [_as_note(each, notes.get(each.path)) for each in files]
    loaded = [each.note for each in sources if each.path in notes and each.note and each.fate == "loaded"]
    text = "\n".join(note_text(ctx.disk, note) for note in loaded if note.facts)
    reached = topics.reachable(memory, text)
    rest = [each.note for each in other_notes(notes.values(), sources, "never", "unlisted") if each.note]
    sources += other_notes(
        (each for each in rest if each.name.startswith(_DRAFTS)), sources, "never", "not approved"
    )
    sources += other_notes((each for each in rest if each.name in reached), sources, "on_demand", "listed")
    unlisted = other_notes(rest, sources, "never", "unlisted")
    if memory.index and memory.index.facts and not memory.index.is_dense:
        yield from topics.check_listed(
            topics.topic_files([each.note for each in unlisted if each.note]), reached
        )
    detail = f"neither {INDEX} nor a note that it leads to mentions it" if loaded else f"no {INDEX} is loaded"
    return [*sources, *(each._replace(detail=detail) for each in unlisted)]


def _as_note(source: Source, note: Note | None) -> Source:
    if note is None:
        return source._replace(role="instructions")
    return source._replace(
        note=note, role="index" if note.name in (INDEX, USUAL) else "note", is_projects=False
    )
