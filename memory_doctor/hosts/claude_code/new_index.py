"""Writes out a MEMORY.md for topic files that have none, from their frontmatter."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.hosts.claude_code.index_load import MOST_LINES, MOST_UNITS
from memory_doctor.scan.notes import Note
from memory_doctor.scan.references import FrontMatter
from memory_doctor.scan.secrets import mask_secrets
from memory_doctor.scan.units import utf16_length
from memory_doctor.text import counted, markdown_text

NO_INDEX = declare(
    "load.no_index",
    "warn",
    "There are topic files but no MEMORY.md. Claude Code loads only that index, so the agent starts with "
    "nothing.",
    "Create the index with the proposed repair. Where an empty MEMORY.md exists, fill it in.",
)

# The new index leaves the agent room to add to it.
_LINES = int(MOST_LINES * 0.85)
_UNITS = int(MOST_UNITS * 0.85)
_SUMMARY_LENGTHS = (150, 80, 40, 0)
_TITLE_LENGTH = 80


def no_index(path: Path, topics: Sequence[Note], *, exists: bool) -> Problem:
    state = "MEMORY.md is empty" if exists else "There is no MEMORY.md"
    message = f"{state}, so the agent is not told of its {counted(len(topics), 'topic file')}."
    if exists:
        return Problem(NO_INDEX, message, path)
    content = Content.of(_index_text(topics).encode())
    return Problem(
        NO_INDEX, message, path, creations=(Creation(path, "Create MEMORY.md as an index.", content),)
    )


def _index_text(topics: Sequence[Note]) -> str:
    for length in _SUMMARY_LENGTHS if len(topics) <= _LINES else ():
        text = "".join(f"- {_row(note, length)}\n" for note in topics)
        if utf16_length(text) <= _UNITS:
            return text
    return _packed(topics)


def _row(note: Note, summary_length: int) -> str:
    header = (note.facts and note.facts.references.front_matter) or FrontMatter(False)
    title = _plain(header.name or Path(note.name).stem, _TITLE_LENGTH)
    summary = _plain(header.description, summary_length)
    return f"[{title}]({_destination(note.name)})" + (f" — {summary}" if summary else "")


def _packed(topics: Sequence[Note]) -> str:
    """Several names to a line, and where even that is too long, the newest files."""
    names, room = [], _UNITS - 2 * _LINES - 100
    for note in sorted(topics, key=lambda note: (-note.stat.mtime_ns, note.name)):
        name = _destination(note.name)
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
    return markdown_text(mask_secrets(text)[:length], keep="_#!|()&$~")


def _destination(name: str) -> str:
    return re.sub(r"[^\w./-]", lambda match: quote(os.fsencode(match[0])), name)
