"""How much of MEMORY.md the host loads: its first 200 lines or 25,000 UTF-16 units, cut at a line's end."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.source import Lines, Load
from memory_doctor.hosts.claude_code.body import FIXED_LIMIT, Body
from memory_doctor.offsets import JS_WHITESPACE, utf16_length

MOST_LINES = 200
MOST_UNITS = 25_000


class Index(NamedTuple):
    load: Load
    stripped: tuple[Lines, ...]
    swallowed_line: int | None
    # The text that counts against the limits, and the part of it that is within them.
    counted: str
    loaded: str


def read_index(path: Path, whole: str, *, verbatim: bool = False) -> Index:
    """Measure an index. Frontmatter and block comments count only if it is `verbatim`, as a subagent's is."""
    body = Body(whole, verbatim=verbatim)
    text = body.text.strip(JS_WHITESPACE)
    load, fitting = _measure(path, text)
    loaded = "\n".join(fitting)
    if load.loaded < load.size:
        start = len(body.text) - len(body.text.lstrip(JS_WHITESPACE))
        first = body.line_of(start + len(loaded) + bool(fitting))
        load = replace(load, lost_lines=(first, body.line_of(start + len(text) - 1)), lost_from=load.loaded)
    return Index(load, body.stripped_lines(), body.swallowed_line(), text, loaded or text[:MOST_UNITS])


def _measure(path: Path, text: str) -> tuple[Load, list[str]]:
    """The load, in the unit of the limit that cuts first or else is nearer, and the lines that fit."""
    size, count = utf16_length(text), text.count("\n") + bool(text)
    lines = text.split("\n", MOST_LINES)[:MOST_LINES] if count else []
    ends = [total - 1 for total in accumulate(utf16_length(line) + 1 for line in lines)]
    fitting = bisect_right(ends, MOST_UNITS)
    if fitting < len(lines):
        loaded = ends[fitting - 1] if fitting else MOST_UNITS
        return Load(path, "utf16", size, MOST_UNITS, loaded, FIXED_LIMIT), lines[:fitting]
    if count <= MOST_LINES and size / MOST_UNITS > count / MOST_LINES:
        load = Load(path, "utf16", size, MOST_UNITS, size, FIXED_LIMIT)
        return replace(load, other_room=("lines", MOST_LINES - count)), lines
    load = Load(path, "lines", count, MOST_LINES, len(lines), FIXED_LIMIT)
    return replace(load, other_room=("utf16", max(MOST_UNITS - size, 0))), lines
