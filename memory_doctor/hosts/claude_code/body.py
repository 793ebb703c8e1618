"""What is left of a file once the host has taken out its frontmatter and block comments."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyromark

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Lines, Load
from memory_doctor.markdown import parse
from memory_doctor.markdown.parse import is_dense
from memory_doctor.offsets import JS_WHITESPACE

MOST_BYTES = 4 * 1024 * 1024
FIXED_LIMIT = "Claude Code's fixed limit"
_BOM = "\ufeff".encode()
_OPENING = re.compile(r"\ufeff?---[^\S\n]*+\n")
_COMMENT_START = re.compile(rb" {0,3}<!--")
_LINE_BREAKS = re.compile(rb"\n*")
_FIELD = re.compile(r"[\w\"'$.-][\w\"' .-]{0,60}:(?:\s|$)")
_INDEX_ROW = re.compile(r"[-*+] \[[^\n]{0,300}\]\(")


class Body:
    """A file's text as the host reads it. With `verbatim`, as for a subagent's index, nothing is taken out.

    Offsets are into `data`, the UTF-8 text after the frontmatter. `text` is that without the comments.
    """

    def __init__(self, whole: str, *, verbatim: bool = False) -> None:
        self.header, rest = ("", whole) if verbatim else split_front_matter(whole)
        self._lines_before = whole.count("\n", 0, len(whole) - len(rest))
        # The host parses a file only if it has a comment, and its parser makes every line end an LF.
        is_parsed = not verbatim and "<!--" in rest
        self._numbered = (rest.replace("\r\n", "\n") if is_parsed else rest).encode()
        self.data = self._numbered.replace(b"\r", b"\n") if is_parsed else self._numbered
        self._lines = parse.Lines(self._numbered)
        edges = [0, *(edge for span in (_removed(self.data) if is_parsed else ()) for edge in span)]
        self._kept = list(zip(edges[::2], [*edges[1::2], len(self.data)], strict=True))
        self._parts = [self.data[start:end].decode() for start, end in self._kept]
        self.text = "".join(self._parts)

    def line_at(self, offset: int) -> int:
        """The file's line that holds this offset into `data`."""
        return self._lines_before + self._lines.at(offset)

    def line_of(self, position: int) -> int:
        """The file's line that holds this character of `text`."""
        starts = [0, *accumulate(map(len, self._parts[:-1]))]
        part = bisect_right(starts, position) - 1
        return self.line_at(self._kept[part][0] + len(self._parts[part][: position - starts[part]].encode()))

    def stripped_lines(self) -> tuple[Lines, ...]:
        """The lines of which nothing is left."""
        gaps, next_line = [], 1
        for start, end in self._kept:
            if start < end:
                first = self.line_at(start)
                gaps += [(next_line, first - 1)] if first > next_line else []
                next_line = self.line_at(end - 1) + 1
        last = self.line_at(max(0, len(self.data) - 1))
        return (*gaps, (next_line, last)) if next_line <= last and (self.data or self.header) else tuple(gaps)

    def swallowed_line(self) -> int | None:
        """The first line of ordinary text that the host takes for frontmatter, if there is one."""
        rows = enumerate(self.header.split("\n"), start=2)
        filled = [(number, row) for number, row in rows if row.strip() and not row.startswith("#")]
        if filled and not any(_FIELD.match(row.lstrip()) for _, row in filled):
            return filled[0][0]
        return next((number for number, row in filled if _INDEX_ROW.match(row)), None)


def swallowed(path: Path | str, line: int) -> Problem:
    message = (
        "The file starts with `---`, so the host drops the text up to the next three dashes as frontmatter."
    )
    code = IGNORED.advising("Remove the `---` on the first line, or put a heading above it.")
    return Problem(code, message, path, line, key="frontmatter")


def too_large(path: Path, size: int) -> Load | None:
    """The refusal of a file that is larger than the host reads."""
    if size <= MOST_BYTES:
        return None
    return Load(path, "bytes", size, MOST_BYTES, 0, FIXED_LIMIT, refusal="it is over 4 MiB")


def events(data: bytes) -> Iterator[tuple[str, str, int, int]]:
    """Plain CommonMark events, each as its kind, the tag that it starts or ends, and its offsets.

    There are none for a text that `is_dense`, which the content checks report.
    """
    if is_dense(data):
        return
    # To the host a BOM is a space that starts a paragraph, and these three bytes parse alike.
    text = (b"x  " + data[3:] if data.startswith(_BOM) else data).decode()
    found: Any = pyromark.events_with_range(text)
    for event, where in found:
        kind, tag = (event, "") if isinstance(event, str) else next(iter(event.items()))
        yield kind, next(iter(tag)) if isinstance(tag, dict) else tag, where["start"], where["end"]


def comments(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The closed HTML comments between two offsets."""
    while (opening := data.find(b"<!--", start, end)) >= 0 <= (close := data.find(b"-->", opening + 4, end)):
        yield opening, (start := close + 3)


def split_front_matter(whole: str) -> tuple[str, str]:
    """Split a file into frontmatter and the rest. The next three dashes end it, even within a line."""
    opening = _OPENING.match(whole)
    close = whole.find("---", opening.end()) if opening else -1
    if opening is None or close < 0:
        return "", whole
    return whole[opening.end() : close], whole[close + 3 :].lstrip(JS_WHITESPACE)


def _removed(data: bytes) -> Iterator[tuple[int, int]]:
    """The stretches that the host takes out as comments.

    A block that holds only comments goes whole, with the empty lines after it.
    """
    for start, end in _comment_blocks(data):
        inside = list(comments(data, start, end))
        edges = [start, *(edge for span in inside for edge in span), end]
        rest = b"".join(data[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        if rest.decode().strip(JS_WHITESPACE):
            yield from inside
        elif breaks := _LINE_BREAKS.match(data, end):
            yield start, breaks.end()


def _comment_blocks(data: bytes) -> Iterator[tuple[int, int]]:
    """Top-level blocks that start with a comment. To the host an indented one continues a paragraph."""
    depth, paragraph_end = 0, -1
    for kind, tag, start, end in events(data):
        if kind == "Start" and depth == 0 and tag in ("Paragraph", "BlockQuote"):
            paragraph_end = end
        elif kind == "Start" and depth == 0 and tag == "HtmlBlock":
            start = data.rfind(b"\n", 0, start) + 1
            if start == paragraph_end and data.startswith(b" ", start):
                paragraph_end = end
            elif _COMMENT_START.match(data, start):
                yield start, end
        depth += (kind == "Start") - (kind == "End")
