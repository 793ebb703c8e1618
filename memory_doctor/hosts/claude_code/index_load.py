"""How much of MEMORY.md the host loads: its first 200 lines or 25,000 UTF-16 units, cut at a line's end."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from memory_doctor.core.source import Load
from memory_doctor.scan import markdown
from memory_doctor.scan.units import JS_WHITESPACE, utf16_length

MOST_LINES = 200
MOST_UNITS = 25_000
_REST_OF_LINE = re.compile(rb"[ \t\r]*+(?:\n|\Z)")
_RULE = "Claude Code's fixed limit"


def measure_index(path: Path, text: str) -> Load:
    """In the unit of the limit that cuts first, or else of the one that is nearer."""
    counted = _Counted(text)
    size, count = utf16_length(counted.text), counted.text.count("\n") + bool(counted.text)
    lines = counted.text.split("\n", MOST_LINES)[:MOST_LINES] if count else []
    ends = [total - 1 for total in accumulate(utf16_length(line) + 1 for line in lines)]
    fitting = bisect_right(ends, MOST_UNITS)
    if fitting < len(lines):
        loaded, lost = ends[fitting - 1] if fitting else MOST_UNITS, counted.lines_after(lines[:fitting])
        return Load(path, "utf16", size, MOST_UNITS, loaded, _RULE, lost_lines=lost, lost_from=loaded)
    if count > MOST_LINES:
        lost = counted.lines_after(lines)
        return Load(
            path, "lines", count, MOST_LINES, MOST_LINES, _RULE, lost_lines=lost, lost_from=MOST_LINES
        )
    if size / MOST_UNITS > count / MOST_LINES:
        return Load(path, "utf16", size, MOST_UNITS, size, _RULE)
    return Load(path, "lines", count, MOST_LINES, count, _RULE)


class _Counted:
    """`text` is what is left once frontmatter, block comments and outer whitespace are gone."""

    def __init__(self, whole: str) -> None:
        data = whole.encode()
        body = markdown.body_of(data)
        # Where lines were taken out, as an offset into what remains, and how many.
        self._removed = [(0, data.count(b"\n", 0, len(data) - len(body)))]
        parts, position, length = [], 0, 0
        for start, end in _comments(body):
            parts.append(body[position:start].decode())
            position, length = end, length + len(parts[-1])
            self._removed.append((length, body.count(b"\n", start, end)))
        self._remaining = "".join([*parts, body[position:].decode()])
        self._start = len(self._remaining) - len(self._remaining.lstrip(JS_WHITESPACE))
        self.text = self._remaining.strip(JS_WHITESPACE)

    def lines_after(self, loaded: list[str]) -> tuple[int, int]:
        """The first and last line of the file that come after these."""
        return self._line_at(sum(len(line) + 1 for line in loaded)), self._line_at(len(self.text) - 1)

    def _line_at(self, offset: int) -> int:
        offset += self._start
        return 1 + self._remaining.count("\n", 0, offset) + sum(n for at, n in self._removed if at <= offset)


def _comments(body: bytes) -> Iterator[tuple[int, int]]:
    """A comment that has its lines to itself takes them along."""
    previous = 0
    for start, end, _ in markdown.block_comments(body):
        rest = _REST_OF_LINE.match(body, end)
        line_start = max(previous, body.rfind(b"\n", previous, start) + 1)
        if rest and not body[line_start:start].strip():
            start, end = line_start, rest.end()
        previous = end
        yield start, end
