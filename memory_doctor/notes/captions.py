"""What a row of an index says of a note."""

import re
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files.disk import Disk
from memory_doctor.markdown.outline import title_of
from memory_doctor.markdown.references import FrontMatter
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.secrets.detect import mask_secrets
from memory_doctor.text import markdown_text

SUMMARY_LENGTH = 150
_TITLE_LENGTH = 80


class Caption(NamedTuple):
    """What a row says of its note, as Markdown in which keys are masked."""

    title: str
    summary: str


def caption_of(disk: Disk, note: Note, summary_length: int = SUMMARY_LENGTH) -> Caption:
    """From the frontmatter. Without a name there, the title is the first heading, or else the file's name."""
    header = (note.facts and note.facts.references.front_matter) or FrontMatter(False)
    title = header.name or _first_heading(disk, note) or Path(note.name).stem
    return Caption(_plain(title, _TITLE_LENGTH), _plain(header.description, summary_length))


def _first_heading(disk: Disk, note: Note) -> str:
    return title_of(readable_text(note_bytes(disk, note))) if note.facts else ""


def _plain(text: str, length: int) -> str:
    text = mask_secrets(text)
    if len(text) > length:
        text = re.sub(r" \S{0,20}\Z", "", text[:length])[: length - 1] + "…" if length else ""
    return markdown_text(text, keep="_#!|()&$~")
