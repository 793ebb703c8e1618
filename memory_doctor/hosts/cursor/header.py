"""Reads a rule's frontmatter as Cursor does: line by line, and not as YAML."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory_doctor.offsets import JS_WHITESPACE

DASHES = "---"
_ITEM = re.compile(r"\s+-\s+(.*)")
_QUOTED_BEFORE_A_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s+#""")
_COMMENT = re.compile(r"\s#")


class Field(NamedTuple):
    value: str | bool | list[str]
    line: int
    # The text after the colon, and the lines below that YAML would count as part of the value.
    written: str
    below: list[str]


class Header(NamedTuple):
    fields: dict[str, Field]
    # The line of the dashes that end it, and whether those stand within other text.
    end: int
    ends_within_a_line: bool
    has_body: bool

    def value(self, key: str) -> str | bool | list[str] | None:
        return self.fields[key].value if key in self.fields else None

    @property
    def globs(self) -> list[str]:
        value = self.value("globs")
        if isinstance(value, list):
            return [each.strip() for each in value if each.strip()]
        return split_globs(value) if isinstance(value, str) else []

    @property
    def description(self) -> str:
        return value.strip() if isinstance(value := self.value("description"), str) else ""


def header_of(text: str) -> Header | None:
    """What lies between the first two `---`, wherever the second stands, or None without both."""
    trimmed = text.lstrip(JS_WHITESPACE)
    opening = re.match(f"(?:{DASHES})+", trimmed)
    if opening is None:
        return None
    start = len(text) - len(trimmed) + opening.end()
    inner, closing, body = text[start:].partition(DASHES)
    if not closing:
        return None
    first, lines = text.count("\n", 0, start) + 1, inner.split("\n")
    return Header(_fields(lines, first), first + len(lines) - 1, bool(lines[-1].strip()), bool(body.strip()))


def _fields(lines: Sequence[str], first: int) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    # The list that takes the next items, and the field that the next indented lines were meant for.
    items: list[str] | None = None
    last: Field | None = None
    in_metadata = False
    for number, line in enumerate((each.removesuffix("\r") for each in lines), first):
        if last and number == last.line + len(last.below) + 1 and line.startswith((" ", "\t", "- ", "]")):
            last.below.append(line)
        if line.lstrip().startswith("#") or (in_metadata and line.startswith(("  ", "\t"))):
            continue
        if items is not None and (item := _ITEM.fullmatch(line)):
            items.append(unquoted(without_comment(item[1])))
            continue
        key, colon, written = (part.strip() for part in line.partition(":"))
        written = written if key == "description" else without_comment(written)
        in_metadata = bool(colon) and key == "metadata" and not written
        items = [] if colon and key == "globs" and not written else None
        if colon:
            value = {"true": True, "false": False}.get(written, unquoted(written))
            fields[key] = Field(value if items is None else items, number, written, [])
            last = last if last and last.below and number == last.line + len(last.below) else fields[key]
    return fields


def without_comment(text: str) -> str:
    text = text.strip()
    if quoted := _QUOTED_BEFORE_A_COMMENT.match(text):
        return quoted[1]
    return text if text.startswith(('"', "'")) else _COMMENT.split(f" {text}", 1)[0].strip()


def unquoted(text: str) -> str:
    return text[1:-1] if text.startswith(('"', "'")) and text.endswith(text[0]) else text


def split_globs(text: str) -> list[str]:
    """Split at each comma outside braces. Brackets and quotes stay part of the patterns."""
    return [pattern for each in _parts(text) if (pattern := each.strip())]


def _parts(text: str) -> Iterator[str]:
    start = depth = 0
    for mark in re.finditer("[{},]", text):
        if mark[0] != ",":
            depth = max(0, depth + (1 if mark[0] == "{" else -1))
        elif not depth:
            yield text[start : mark.start()]
            start = mark.end()
    yield from text[start:].split(",") if depth else [text[start:]]
