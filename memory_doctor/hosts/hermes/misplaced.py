"""Files in a profile that are named like a store or the persona, but lie where Hermes does not look."""

from memory_doctor.checks.leftovers import is_held_by
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.notes.tree import read_note

_RIGHT_PLACES = {"memory.md": "memories/MEMORY.md", "user.md": "memories/USER.md", "soul.md": "SOUL.md"}


def examine_misplaced(ctx: CheckContext) -> Checking[list[Source]]:
    home, disk = ctx.agent.state_folder, ctx.disk
    if home is None:
        return []
    sources = []
    for folder in (home, home / "memories", home / "memory"):
        for name in sorted(name for name in disk.names_or_none(folder) if name.lower() in _RIGHT_PLACES):
            entry, right = disk.look(folder / name), _RIGHT_PLACES[name.lower()]
            # The right file itself, also through a link or on a disk that ignores case.
            if entry.target == disk.look(home / right).target:
                continue
            if note := read_note(disk, entry, ctx.agent.workspace):
                detail = f"Hermes reads only {right}"
                sources.append(Source.of(note, "note", "never", "wrong place", detail))
                meant = home / right if right == "SOUL.md" else None
                loaded = read_note(disk, disk.look(meant), ctx.agent.workspace) if meant else None
                if note.is_filled and not (loaded and is_held_by(disk, note, [loaded])):
                    code = IGNORED.advising(f"Move its text into {right} in the profile's folder.")
                    message = f"{entry.path.relative_to(home)} never loads: {detail}."
                    yield Problem(code, message, note.path, meant=meant)
    return sources
