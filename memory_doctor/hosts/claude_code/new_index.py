"""Writes out a MEMORY.md for topic files that have none, from their frontmatter."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.claude_code.index_load import MOST_LINES, MOST_UNITS
from memory_doctor.hosts.claude_code.topics import topic_files
from memory_doctor.markdown.outline import title_of
from memory_doctor.markdown.references import FrontMatter, link_destination
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.offsets import utf16_length
from memory_doctor.secrets.detect import mask_secrets
from memory_doctor.text import counted, markdown_text

NO_INDEX = declare(
    "load.no_index",
    "warn",
    "There are topic files but no MEMORY.md. Claude Code loads only that index, so the agent starts with "
    "nothing.",
    "Run `memory-doctor fix`, which writes the index from the topic files' frontmatter.",
    curable=True,
)

# The new index leaves the agent room to add to it.
_LINES = int(MOST_LINES * 0.85)
_UNITS = int(MOST_UNITS * 0.85)
_SUMMARY_LENGTHS = (150, 80, 40, 0)
_TITLE_LENGTH = 80


class Caption(NamedTuple):
    """What a row says of its note, as Markdown in which keys are masked."""

    title: str
    summary: str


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


def caption_of(disk: Disk, note: Note, summary_length: int = _SUMMARY_LENGTHS[0]) -> Caption:
    """From the frontmatter. Without a name there, the title is the first heading, or else the file's name."""
    header = (note.facts and note.facts.references.front_matter) or FrontMatter(False)
    title = header.name or _first_heading(disk, note) or Path(note.name).stem
    return Caption(_plain(title, _TITLE_LENGTH), _plain(header.description, summary_length))


def _first_heading(disk: Disk, note: Note) -> str:
    return title_of(readable_text(note_bytes(disk, note))) if note.facts else ""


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


def _plain(text: str, length: int) -> str:
    text = mask_secrets(text)
    if len(text) > length:
        text = re.sub(r" \S{0,20}\Z", "", text[:length])[: length - 1] + "…" if length else ""
    return markdown_text(text, keep="_#!|()&$~")
