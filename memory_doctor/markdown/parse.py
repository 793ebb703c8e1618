"""Finds structure in a note's UTF-8 bytes. Every function takes time linear in the size of the note.

Those that need the parser raise `TooDense` for a text that `is_dense`. The parser, and every check
built on it, pays for each mark and not for each byte, and counting the marks first is cheap.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

import pyromark

from memory_doctor import limits
from memory_doctor.patterns import lazy_pattern

_SINGLE_MARKS = b"\n\r[]`<>*_|&\\!~"
# Once translated, a mark is `*`, and a list's bullet or number is `- ` or `1. `.
_ALIKE = bytes.maketrans(_SINGLE_MARKS + b"+\t023456789)MD", b"*" * len(_SINGLE_MARKS) + b"- 111111111.md")
_MARKS = (b"*", b"- ", b"1. ", b".md")

TOO_DENSE = f"has over {limits.MARKS_PER_NOTE:,} line breaks and Markdown marks"

PARSER_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES
# Without one of these there is no code and no comment, and the parser need not run.
# Single bytes are numbers, which `in` finds fastest.
_LITERAL_SIGNS = (*b"`~<\t", b"    ")
_WIKILINK = lazy_pattern(rb"\[\[([^\[\]\n]{1,300})\]\](?!\()")
_PLAIN_DESTINATION = lazy_pattern(rb"\]\(([\w./-]++)\)")
_FRONT_MATTER_START = lazy_pattern(rb"(?:\xef\xbb\xbf)?---[ \t]*\r?\n")
_FRONT_MATTER_END = lazy_pattern(rb"\n(?:---|\.\.\.)[ \t]*\r?(?:\n|\Z)")
SUFFIXES = (".md", ".markdown", ".mdc", ".mdx")


class TooDense(Exception):
    """The structure of a text was asked for, and `is_dense` holds for it."""


def is_dense(data: bytes) -> bool:
    most = max(limits.MARKS_PER_NOTE, len(data) // limits.BYTES_PER_MARK)
    return len(data) > most and sum(map(data.translate(_ALIKE).count, _MARKS)) - data.count(b"\r\n") > most


class Span(NamedTuple):
    """A stretch of a note as byte offsets, and for a link its destination as written."""

    start: int
    end: int
    target: str = ""


class Literals:
    """The code spans, code blocks and HTML comments of a note."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = list(spans)
        self._starts = [span.start for span in self.spans]

    def __contains__(self, offset: int) -> bool:
        position = bisect_right(self._starts, offset)
        return position > 0 and offset < self.spans[position - 1].end


_NO_LITERALS = Literals(())


class Lines:
    """Turns offsets into line numbers, counting on from the last answer."""

    def __init__(self, data: bytes) -> None:
        self._data, self._offset, self._line = data, 0, 1

    def at(self, offset: int) -> int:
        if offset < self._offset:
            self._offset, self._line = 0, 1
        self._line += self._data.count(b"\n", self._offset, offset)
        self._offset = offset
        return self._line


def is_markdown(path: PurePath | str) -> bool:
    """Whether a file's name says that it is Markdown."""
    return str(path).lower().endswith(SUFFIXES)


def literals(data: bytes) -> Literals:
    return parsed_literals(data) if _may_open_a_literal(data) else _NO_LITERALS


def _may_open_a_literal(data: bytes) -> bool:
    return any(map(data.__contains__, _LITERAL_SIGNS))


def parsed_literals(data: bytes) -> Literals:
    spans: list[Span] = []
    for event, span in _events(data):
        opened = event.get("Start")
        if "Code" in event or (isinstance(opened, dict) and "CodeBlock" in opened):
            spans.append(span)
        elif opened == "HtmlBlock" or "InlineHtml" in event:
            spans += _comments(data, span)
    return Literals(spans)


def links(data: bytes) -> Iterator[Span]:
    """Markdown links and images. `[[note]](a remark)` is a wiki-link with a remark, and is left out."""
    if b"](" not in data and b"]:" not in data:
        return
    for event, span in _events(data):
        opened = event.get("Start")
        link = opened.get("Link") or opened.get("Image") if isinstance(opened, dict) else None
        remark = data.startswith(b"[[", span.start) and b"]](" in data[span.start : span.end]
        if link and not remark and link["link_type"] not in ("Autolink", "Email"):
            yield span._replace(target=link["dest_url"])


def plain_destinations(data: bytes) -> set[str] | None:
    """Without parsing, everything that could be a link's destination. None if it takes the parser to tell."""
    found = _PLAIN_DESTINATION.findall(data)
    is_all = len(found) == data.count(b"](") and b"]:" not in data
    return set(map(bytes.decode, found)) if is_all else None


def wikilinks(data: bytes) -> list[Span]:
    """`[[target#heading|alias]]` outside code and comments, with the bare target."""
    first, found = data.find(b"["), []
    for match in _WIKILINK.finditer(data, first, data.rfind(b"]") + 2) if first >= 0 else ():
        inner = match[1].decode("utf-8", "replace")
        is_shell_test = inner[0] == " " == inner[-1]
        target = inner.partition("|")[0].partition("#")[0].rstrip("\\").strip()
        if target and not is_shell_test:
            found.append(Span(*match.span(), target))
    if not (found and _may_open_a_literal(data[: found[-1].start])):
        return found
    skipped = parsed_literals(data)
    return [link for link in found if link.start not in skipped]


def front_matter_span(data: bytes) -> Span | None:
    """Find the frontmatter, from the end of the opening `---` line to the end of the closing one.

    `end` is -1 if no line closes it.
    """
    opening = _FRONT_MATTER_START.match(data)
    if opening is None:
        return None
    closing = _FRONT_MATTER_END.search(data, opening.end() - 1)
    return Span(opening.end(), closing.end() if closing else -1)


def body_of(data: bytes) -> bytes:
    header = front_matter_span(data)
    return data[header.end :] if header and header.end > 0 else data


def front_matter_lines(data: bytes) -> int:
    """How many lines the frontmatter takes up."""
    header = front_matter_span(data)
    return data.count(b"\n", 0, header.end - 1) + 1 if header and header.end > 0 else 0


def top_blocks(data: bytes) -> Iterator[Span]:
    """Each outermost block, and each item of a list, with its tag as `target`. A heading's is H1 to H6."""
    open_tags: list[str] = []
    for event, where in _parse(data):
        kind, tag = next(iter(event.items())) if isinstance(event, dict) else (event, event)
        if kind == "End":
            open_tags.pop()
        elif kind in ("Start", "Rule"):
            name = tag if isinstance(tag, str) else next(iter(tag))
            if name != "List" and open_tags in ([], ["List"]):
                yield Span(where["start"], where["end"], tag[name]["level"] if name == "Heading" else name)
            open_tags += [name] if kind == "Start" else []


def _parse(data: bytes) -> Iterable[tuple[Any, Any]]:
    if is_dense(data):
        raise TooDense
    # Three line breaks stand in for a BOM, so that the first line parses and the offsets hold.
    text = (b"\n\n\n" + data[3:] if data.startswith(b"\xef\xbb\xbf") else data).decode()
    return pyromark.events_with_range(text, options=PARSER_OPTIONS)


def _events(data: bytes) -> Iterator[tuple[dict[str, Any], Span]]:
    for event, where in _parse(data):
        if isinstance(event, dict) and "Text" not in event and "End" not in event:
            yield event, Span(where["start"], where["end"])


def _comments(data: bytes, within: Span) -> Iterator[Span]:
    position = within.start
    while (start := data.find(b"<!--", position, within.end)) >= 0:
        close = data.find(b"-->", start + 2, within.end)
        position = close + 3 if close >= 0 else within.end
        yield Span(start, position)
