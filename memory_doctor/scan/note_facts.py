"""Everything that the checks need to know about one note's bytes, gathered in one pass."""

import codecs
import hashlib
import re
from typing import NamedTuple

from memory_doctor.scan import markdown
from memory_doctor.scan.references import References, gather_references
from memory_doctor.scan.secrets import Certainty, find_credentials, identity

_SHORTEST_REPEATED_BLOCK = 120
_BLOCK_BREAK = re.compile(rb"\n[ \t]*\n")
_CONFLICT_MARKER = re.compile(rb"^(?:\xef\xbb\xbf)?(<{7}(?= |$)|={7}$|>{7}(?= |$))", re.MULTILINE)
# A subdivision flag, which is the one honest use of tags, or else a bidi override or a tag.
_INVISIBLE = re.compile(
    "\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,7}\U000e007f"
    "|([\u202d\u202e\U000e0000-\U000e007f])"
)


class Secret(NamedTuple):
    kind: str
    line: int
    certain: bool
    identity: str


class Flaws(NamedTuple):
    """What is wrong with a note. Each number is the line of the first occurrence, or 0."""

    secrets: tuple[Secret, ...] = ()
    encoding: tuple[str, int] | None = None
    invisible: int = 0
    conflict: int = 0
    repeated: int = 0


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
    if b"\r" in clean:
        clean = clean.replace(b"\r\n", b"\n")
    flaws = _secrets(clean), encoding, _invisible(clean), _conflict(clean), repeated_block(clean)
    blank = not clean.removeprefix(codecs.BOM_UTF8).strip()
    return NoteFacts(
        sha256, as_indexed, blank, gather_references(clean), Flaws(*flaws) if any(flaws) else None
    )


def readable_text(data: bytes) -> str:
    """What the writer meant, as far as that can be told: so that a key is found in a UTF-16 note too."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    return data.replace(b"\0", b"").decode(errors="replace")


def _encoding_fault(data: bytes) -> tuple[str, int] | None:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "is saved as UTF-16", 1
    if (offset := data.find(b"\0")) >= 0:
        return "holds NUL bytes", markdown.Lines(data).at(offset)
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return "is not valid UTF-8", markdown.Lines(data).at(error.start)
    return None


def _secrets(data: bytes) -> tuple[Secret, ...]:
    found = find_credentials(data)
    if not found:
        return ()
    lines = markdown.Lines(data)
    return tuple(
        Secret(each.kind, lines.at(each.start), each.certainty == Certainty.CERTAIN, identity(data, each))
        for each in found
        if each.certainty != Certainty.POSSIBLE
    )


def _invisible(data: bytes) -> int:
    if data.isascii() or not any(sign in data for sign in (b"\xe2\x80\xad", b"\xe2\x80\xae", b"\xf3\xa0")):
        return 0
    text = data.decode()
    first = next((match for match in _INVISIBLE.finditer(text) if match[1]), None)
    return text.count("\n", 0, first.start()) + 1 if first else 0


def _conflict(data: bytes) -> int:
    if b"<" not in data or b"<<<<<<<" not in data:
        return 0
    code = markdown.literals(data)
    awaited, opened = b"<", 0
    for marker in _CONFLICT_MARKER.finditer(data):
        if marker[1].startswith(awaited) and marker.start(1) not in code:
            if awaited == b">":
                return markdown.Lines(data).at(opened)
            awaited, opened = (b"=", marker.start()) if awaited == b"<" else (b">", opened)
    return 0


def repeated_block(data: bytes) -> int:
    """The line of the first long block that repeats an earlier one, or 0. Blank lines separate blocks."""
    blocks = _BLOCK_BREAK.split(data.removeprefix(codecs.BOM_UTF8))
    seen = set()
    for number, text in enumerate(map(bytes.strip, blocks)):
        if len(text) >= _SHORTEST_REPEATED_BLOCK:
            if text in seen:
                before = b"\n\n".join([*blocks[:number], blocks[number].partition(text)[0]])
                return before.count(b"\n") + 1
            seen.add(text)
    return 0
