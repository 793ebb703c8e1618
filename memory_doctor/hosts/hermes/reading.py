"""A file's text as Hermes reads it, and the lines that its offsets lie on."""

import codecs
import re
from bisect import bisect_left
from functools import cached_property
from pathlib import Path

from memory_doctor.core.source import Lines
from memory_doctor.files.disk import Disk
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.offsets import lines_between, utf16_length


class Reading:
    """A file as Hermes reads it: strict UTF-8, in which each line end is one character."""

    def __init__(self, disk: Disk, note: Note, *, keeps_bom: bool = True) -> None:
        data = note_bytes(disk, note)
        self.has_bom = data.startswith(codecs.BOM_UTF8)
        self.note, self.path = note, Path(note.path)
        # The line of the first byte that is not UTF-8, which makes the read fail.
        self.undecodable_line = _undecodable_line(data)
        # A lone carriage return ends a line for Hermes, but not in a report's line numbers.
        self._numbered = data.decode("utf-8" if keeps_bom else "utf-8-sig", "replace").replace("\r\n", "\n")
        self.text = self._numbered.replace("\r", "\n")

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_feeds, offset) + 1

    def lines_of(self, start: int, end: int) -> Lines:
        return self.line_at(start), self.line_at(end - 1)

    def lines_losing(self, start: int, end: int) -> Lines:
        """The lines that are no longer whole once this stretch is cut out."""
        return lines_between(self._numbered, utf16_length(self.text[:start]), utf16_length(self.text[:end]))

    @cached_property
    def _line_feeds(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._numbered)]


def _undecodable_line(data: bytes) -> int | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1
    return None
