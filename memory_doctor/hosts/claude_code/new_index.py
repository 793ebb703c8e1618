"""Writes out a MEMORY.md for topic files that have none, from their frontmatter."""

import math
from collections.abc import Sequence
from pathlib import Path

from memory_doctor.checks.topics import topic_files
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.claude_code.index_load import MOST_LINES, MOST_UNITS
from memory_doctor.markdown.references import link_destination
from memory_doctor.notes.captions import SUMMARY_LENGTH, Caption, caption_of
from memory_doctor.notes.tree import Note
from memory_doctor.offsets import utf16_length
from memory_doctor.secrets.detect import mask_secrets
from memory_doctor.text import counted

NO_INDEX = declare(
    "load.no_index",
    "warn",
    "There are topic files but no MEMORY.md. Claude Code loads only that index, so the agent starts with "
    "nothing.",
    "Write the index from the topic files' frontmatter.",
    curable=True,
)

# The new index leaves the agent room to add to it.
_LINES = int(MOST_LINES * 0.85)
_UNITS = int(MOST_UNITS * 0.85)
_SUMMARY_LENGTHS = (SUMMARY_LENGTH, 80, 40, 0)


def no_index(disk: Disk, path: Path, topics: Sequence[Note], *, exists: bool) -> Problem:
    state = "MEMORY.md is empty" if exists else "There is no MEMORY.md"
    message = f"{state}, so the agent is not told of its {counted(len(topics), 'topic file')}."
    if exists:
        return Problem(NO_INDEX, message, path)
    content = Content.of(index_text(disk, topics).encode())
    return Problem(
        NO_INDEX, message, path, creations=(Creation(path, "Create MEMORY.md as an index.", content),)
    )


def index_text(disk: Disk, notes: Sequence[Note]) -> str:
    """An index of the topic files among these notes, bar any whose name holds a key."""
    topics = [note for note in topic_files(notes) if mask_secrets(note.name) == note.name]
    for length in _SUMMARY_LENGTHS if len(topics) <= _LINES else ():
        text = "".join(f"- {_row(note, caption_of(disk, note, length))}\n" for note in topics)
        if utf16_length(text) <= _UNITS:
            return text
    return _packed(topics)


def _row(note: Note, caption: Caption) -> str:
    return f"[{caption.title}]({link_destination(note.name)})" + (
        f" — {caption.summary}" if caption.summary else ""
    )


def _packed(topics: Sequence[Note]) -> str:
    """Several names to a line, and where even that is too long, the newest files."""
    names, room = [], _UNITS - 2 * _LINES - 100
    for note in sorted(topics, key=lambda note: (-note.stat.mtime_ns, note.name)):
        name = link_destination(note.name)
        if (room := room - utf16_length(name) - 2) < 0:
            break
        names.append(name)
    names.sort()
    per_line = max(1, math.ceil(len(names) / (_LINES - 1)))
    lines = [", ".join(names[at : at + per_line]) for at in range(0, len(names), per_line)]
    if len(names) < len(topics):
        lines.append(f"and {counted(len(topics) - len(names), 'older file')} in this folder")
    return "".join(f"- {line}\n" for line in lines)
