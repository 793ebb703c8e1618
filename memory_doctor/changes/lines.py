"""The lines of a text as losses count them, and the keys by which a line is known wherever it stands."""

import string
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from memory_doctor.markdown.lines import fence_of, heading_level
from memory_doctor.markdown.parse import Lines, front_matter_lines
from memory_doctor.notes.facts import readable_text
from memory_doctor.offsets import spliced
from memory_doctor.patterns import lazy_pattern
from memory_doctor.secrets.detect import Credential, marker_for, reported_credentials
from memory_doctor.text import utf_16_codec

_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_LAYOUT = (string.punctuation + " \t\r\v\f").encode()
# The number of a list item, or its checkbox.
_ITEM_MARK = lazy_pattern(rb"\n[ \t>*+-]*+(?:\d{1,3}[.)] +(?:\[[xX]\])?|\[[xX]\])")
# An entry of a log may stand between two rules as well, but frontmatter opens with a field.
_OPENS_WITH_A_FIELD = lazy_pattern(rb"---\s+[a-z][\w-]* *:")
_WORD_CHARACTER = lazy_pattern(r"[^\W_]")


class Line(NamedTuple):
    """One line. `number` counts from 1 at each line feed, and `size` is in bytes of UTF-8."""

    number: int
    size: int
    # The line without its case, spacing, punctuation and list marks.
    key: bytes
    text: str = ""


def utf8_of(data: bytes) -> bytes:
    """The text in UTF-8, without a BOM."""
    if data.isascii() and 0 not in data:
        return data
    return readable_text(data).removeprefix("\ufeff").encode()


def is_unicode(data: bytes) -> bool:
    """Whether `utf8_of` keeps every character, as it cannot for a legacy encoding."""
    return bool(utf_16_codec(data)) or data.decode(errors="ignore").encode() == data


def keys_of(data: bytes) -> list[bytes]:
    """The key of every line, in order. It is quick enough to ask of every note."""
    return keys_without(data, b"").split(b"\n")


def keys_without(data: bytes, dropped: bytes) -> bytes:
    """The keys of all lines, with line feeds between them, less these bytes."""
    return _unmarked(utf8_of(data)).translate(_LOWER_CASE, _LAYOUT + dropped)


def all_lines(data: bytes) -> list[Line]:
    """Every line that has a letter or a digit."""
    clean = utf8_of(data)
    rows = zip(clean.split(b"\n"), keys_of(clean), _unmarked(clean).decode().split("\n"), strict=True)
    return [
        Line(number, len(raw.rstrip()) + 1, key, text)
        for number, (raw, key, text) in enumerate(rows, 1)
        if _WORD_CHARACTER.search(text)
    ]


def hash_of(key: bytes) -> int:
    """What a loss keeps of a line: enough to know it again, and not its text."""
    return zlib.crc32(key)


def losable_lines(data: bytes) -> list[Line]:
    """The lines whose going would be a loss, each where it first stands.

    A line that holds a credential is never among them. Frontmatter, headings and code fences, which tidying
    often drops, are among them only in a text that has nothing else.
    """
    clean = utf8_of(data)
    secret, lines = credential_lines(clean), all_lines(clean)
    first: dict[bytes, Line] = {}
    for line in _body(clean, lines) or lines:
        if line.number not in secret:
            first.setdefault(line.key, line)
    return list(first.values())


def says_something(data: bytes) -> bool:
    """Whether a text has more than frontmatter, headings and comments."""
    first, *commented = utf8_of(data).split(b"<!--")
    clean = first + b"".join(part.partition(b"-->")[2] if b"-->" in part else part for part in commented)
    return bool(_body(clean, all_lines(clean)))


def size_of(lines: Iterable[Line]) -> int:
    return sum(line.size for line in lines)


def credential_lines(clean: bytes) -> set[int]:
    """The numbers of the lines of UTF-8 text that hold a credential, or part of one."""
    lines = Lines(clean)
    found = reported_credentials(clean)
    return {number for each in found for number in range(lines.at(each.start), lines.at(each.end - 1) + 1)}


def marked_lines(data: bytes, places_in: Callable[[bytes], Sequence[Credential]]) -> dict[int, int]:
    """For the hash of each line in which markers take these places, the hash of the line that it becomes."""
    clean = utf8_of(data)
    if not (places := places_in(clean)):
        return {}
    marked = spliced(clean, ((each.start, each.end, marker_for(each.kind)) for each in places))
    old, new, lines = keys_of(clean), keys_of(marked), Lines(clean)
    hashes, dropped = dict[int, int](), 0
    for each in places:
        first, last = lines.at(each.start), lines.at(each.end - 1)
        hashes |= dict.fromkeys(map(hash_of, old[first - 1 : last]), hash_of(new[first - 1 - dropped]))
        dropped += last - first
    return hashes


def _body(clean: bytes, lines: list[Line]) -> list[Line]:
    """The lines that are no frontmatter, heading or fence. In a fenced block, `#` starts a comment."""
    header = front_matter_lines(clean) if _OPENS_WITH_A_FIELD.match(clean) else 0
    structure, opening = set(range(header + 1)), ""
    for number, line in enumerate(clean.decode().split("\n"), 1):
        fence = fence_of(line) if "```" in line or "~~~" in line else ""
        if fence and fence.startswith(opening):
            structure.add(number)
            opening = "" if opening else fence
        elif not opening and "#" in line and heading_level(line):
            structure.add(number)
    return [line for line in lines if line.number not in structure]


def _unmarked(clean: bytes) -> bytes:
    return _ITEM_MARK.sub(b"\n", b"\n" + clean)[1:]
