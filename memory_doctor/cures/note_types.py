"""Tells what kind of memory a note holds, such as `user` or `feedback`."""

import re

from memory_doctor.files.disk import Disk
from memory_doctor.markdown import parse
from memory_doctor.markdown.references import link_key
from memory_doctor.notes.similar_names import NOTE_TYPES
from memory_doctor.notes.tree import Note, note_bytes

_TYPE_FIELD = re.compile(rb"""\n[ \t]*type:[ \t]*["']?(\w+)""")


def type_of(disk: Disk, note: Note) -> str:
    """The type in the note's frontmatter, or else at the start of its name. It may have none."""
    data = note_bytes(disk, note) if note.facts else b""
    header = parse.front_matter_span(data)
    if header and (field := _TYPE_FIELD.search(data, 0, max(0, header.end))):
        return field[1].decode().lower()
    prefix = link_key(note.name).partition("-")[0]
    return prefix if prefix in NOTE_TYPES else ""
