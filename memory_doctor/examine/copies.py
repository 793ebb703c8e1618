"""A note's present bytes, as the content of a repair."""

from memory_doctor.checks.load import Copier
from memory_doctor.core.problem import Content
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.notes import Note, note_bytes


def copier(disk: Disk) -> Copier:
    """A function that gives the content of a note to copy, or None for a link or an unread note."""

    def content_of(note: Note) -> Content | None:
        if note.linked or note.facts is None:
            return None
        return Content(note.facts.sha256, lambda: note_bytes(Disk(disk.fence), note))

    return content_of
