"""Everything that the checks need to know about one note's bytes, gathered in one pass."""

import codecs
import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memory_doctor.markdown import parse
from memory_doctor.markdown.parse import Span, is_dense
from memory_doctor.markdown.references import References, gather_references
from memory_doctor.notes.junk import Junk, junk_lines
from memory_doctor.offsets import utf16_length
from memory_doctor.patterns import lazy_pattern
from memory_doctor.secrets.detect import Certainty, find_credentials, identity
from memory_doctor.text import utf_16_codec

SHORTEST_REPEATED_BLOCK = 120
_BLOCK_BREAK = lazy_pattern(rb"\n[ \t\r]*\n")
_CONFLICT_MARKER = lazy_pattern(rb"^(?:\xef\xbb\xbf)?(<{7}(?= |$)|={7}$|>{7}(?= |$))", re.MULTILINE)
# In UTF-8: a subdivision flag, which is the one honest use of tags, or else a run of bidi overrides
# (U+202D, U+202E) and tags (U+E0000 to U+E007F).
_INVISIBLE = lazy_pattern(
    rb"\xf0\x9f\x8f\xb4(?:\xf3\xa0\x80[\xb0-\xb9]|\xf3\xa0\x81[\xa1-\xba]){3,7}\xf3\xa0\x81\xbf"
    rb"|((?:\xe2\x80[\xad\xae]|\xf3\xa0[\x80\x81][\x80-\xbf])++)"
)
_INVISIBLE_SIGNS = (b"\xe2\x80\xad", b"\xe2\x80\xae", b"\xf3\xa0")


class Secret(NamedTuple):
    kind: str
    line: int
    certain: bool
    identity: str


class Flaws(NamedTuple):
    """What is wrong with a note. `invisible`, `conflict` and `repeated` are the first such line, or 0."""

    secrets: tuple[Secret, ...] = ()
    encoding: tuple[str, int] | None = None
    invisible: int = 0
    conflict: int = 0
    repeated: int = 0
    junk: tuple[Junk, ...] = ()
    # The UTF-16 units that the `unrecalled` junk takes up.
    unrecalled_size: int = 0
    # If it `is_dense`, nothing is known of its conflicts, repeats, junk and links.
    dense: bool = False


class NoteFacts(NamedTuple):
    sha256: str
    # Of the text decoded with replacement: the hash that search indexes store.
    text_sha256: str
    blank: bool
    references: References
    # None for a note that has none, which is nearly all of them.
    flaws: Flaws | None


def gather_facts(data: bytes) -> NoteFacts:
    sha256 = hashlib.sha256(data).hexdigest()
    encoding = _encoding_fault(data)
    as_indexed = hashlib.sha256(data.decode(errors="replace").encode()).hexdigest() if encoding else sha256
    clean = readable_text(data).encode() if encoding else data
    if ord("\r") in clean:
        clean = clean.replace(b"\r\n", b"\n")
    dense = is_dense(clean)
    junk = () if dense else tuple(junk_lines(clean))
    flaws = (
        _secrets(clean),
        encoding,
        _first_line(clean, invisible_spans(clean)),
        0 if dense else _conflict(clean),
        0 if dense else repeated_block(clean),
        junk,
        _unrecalled_size(clean, junk) if junk else 0,
        dense,
    )
    blank = not clean.removeprefix(codecs.BOM_UTF8).strip()
    return NoteFacts(
        sha256, as_indexed, blank, gather_references(clean), Flaws(*flaws) if any(flaws) else None
    )


def readable_text(data: bytes) -> str:
    """Decode a note as its writer meant it, as far as can be told, so that UTF-16 hides no secret."""
    if utf_16_codec(data):
        return data.decode("utf-16", errors="replace")
    return data.replace(b"\0", b"").decode(errors="replace")


def _encoding_fault(data: bytes) -> tuple[str, int] | None:
    if utf_16_codec(data):
        return "is saved as UTF-16", 1
    if (offset := data.find(b"\0")) >= 0:
        return "holds NUL bytes", parse.Lines(data).at(offset)
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return "is not valid UTF-8", parse.Lines(data).at(error.start)
    return None


def _secrets(data: bytes) -> tuple[Secret, ...]:
    found = find_credentials(data)
    if not found:
        return ()
    lines = parse.Lines(data)
    return tuple(
        Secret(each.kind, lines.at(each.start), each.certainty == Certainty.CERTAIN, identity(data, each))
        for each in found
        if each.is_reported
    )


def invisible_spans(data: bytes) -> Iterable[Span]:
    """Each run of bidi overrides and tag characters in a note's bytes. A flag's own tags are left out."""
    if data.isascii() or not any(map(data.__contains__, _INVISIBLE_SIGNS)):
        return ()
    return (Span(*match.span()) for match in _INVISIBLE.finditer(data) if match[1])


def _first_line(data: bytes, spans: Iterable[Span]) -> int:
    for span in spans:
        return parse.Lines(data).at(span.start)
    return 0


def _unrecalled_size(data: bytes, junk: tuple[Junk, ...]) -> int:
    lines = data.split(b"\n")
    entries = (lines[each.first - 1 : each.last] for each in junk if each.kind == "unrecalled")
    return sum(utf16_length(line.decode()) + 1 for entry in entries for line in entry)


def _conflict(data: bytes) -> int:
    if ord("<") not in data or b"<<<<<<<" not in data:
        return 0
    code = parse.literals(data)
    awaited, opened = b"<", 0
    for marker in _CONFLICT_MARKER.finditer(data):
        if marker[1].startswith(awaited) and marker.start(1) not in code:
            if awaited == b">":
                return parse.Lines(data).at(opened)
            awaited, opened = (b"=", marker.start()) if awaited == b"<" else (b">", opened)
    return 0


def repeated_block(data: bytes) -> int:
    """The line of the first long block that repeats an earlier one, or 0."""
    return _first_line(data, repeated_spans(data))


def repeated_spans(data: bytes) -> list[Span]:
    """Each long block that repeats an earlier one, without the white space around it.

    Blank lines separate blocks. Line ends do not count in the comparison.
    """
    body = data.removeprefix(codecs.BOM_UTF8)
    blocks = _BLOCK_BREAK.split(body)
    # Nearly every note ends here: blocks that differ in a few of their last bytes are no repeats.
    endings = [block.rstrip()[-32:] for block in blocks if len(block) >= SHORTEST_REPEATED_BLOCK]
    if ord("\r") not in data and len(set(endings)) == len(endings):
        return []
    return list(_repeats(data))


def block_spans(data: bytes) -> list[Span]:
    """Each run of lines between blank ones, without the white space around it."""
    body = data.removeprefix(codecs.BOM_UTF8)
    spans, position = [], len(data) - len(body)
    for block in filter(None, map(bytes.strip, _BLOCK_BREAK.split(body))):
        start = data.index(block, position)
        position = start + len(block)
        spans.append(Span(start, position))
    return spans


def _repeats(data: bytes) -> Iterator[Span]:
    seen = set()
    for span in block_spans(data):
        text = data[span.start : span.end].replace(b"\r\n", b"\n")
        if text in seen:
            yield span
        elif len(text) >= SHORTEST_REPEATED_BLOCK:
            seen.add(text)
