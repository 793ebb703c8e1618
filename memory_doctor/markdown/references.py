"""What a note calls itself, and which other notes it points to."""

import os
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from memory_doctor import limits
from memory_doctor.files.parsers import Malformed, parse_yaml
from memory_doctor.markdown import parse
from memory_doctor.markdown.parse import is_dense

_MOST_FIELD_BYTES = 2000
_MOST_NAME_BYTES = 255
_MOST_MENTIONS = limits.NOTE_BYTES // limits.BYTES_PER_MARK
# A value goes on over indented lines.
_FIELD = re.compile(rb"\n(?i:(name)|description)[ \t]*:(.*(?:\n[ \t].*)*)")
_FILE_SUFFIX = re.compile(rb"\.[mM][dD](?![A-Za-z0-9])")


class FrontMatter(NamedTuple):
    closed: bool
    name: str = ""
    description: str = ""


class References(NamedTuple):
    front_matter: FrontMatter | None
    # Each target's `link_key`, with the first line that it is on.
    wikilinks: tuple[tuple[str, int], ...]
    # The text that leads up to each ".md", back to a slash or the line's start: a file name ends it.
    mentions: tuple[str, ...]
    # Each of `wikilinks` as it is written on that line.
    spellings: tuple[str, ...] = ()


def gather_references(data: bytes) -> References:
    """Find a note's frontmatter, wiki-links and mentions of files.

    `data` is valid UTF-8 with LF line ends. If it `is_dense`, its wiki-links are not read.
    """
    lines = parse.Lines(data)
    wikilinks: dict[str, int] = {}
    spellings = []
    for link in () if is_dense(data) else parse.wikilinks(data):
        if (key := link_key(link.target)) not in wikilinks:
            wikilinks[key] = lines.at(link.start)
            spellings.append(link.target)
    return References(_front_matter(data), tuple(wikilinks.items()), _mentions(data), tuple(spellings))


def fold(name: str) -> str:
    """One spelling for names that differ only in case, or in how their accents are composed."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


def folded_stem(name: str) -> str:
    """A note's folded file name without its folder and `.md`, as `References.mentions` would end in it."""
    return fold(name.rpartition("/")[2][:-3])


def link_key(name: str) -> str:
    """What a wiki-link and the note that it means have in common."""
    stem = fold(name).rpartition("/")[2].removesuffix(".md")
    return "-".join(stem.replace("_", " ").replace("-", " ").split())


def _front_matter(data: bytes) -> FrontMatter | None:
    span = parse.front_matter_span(data)
    if span is None:
        return None
    if span.end < 0:
        return FrontMatter(closed=False)
    fields = ["", ""]
    for name, value in _FIELD.findall(data, span.start - 1, span.end):
        fields[0 if name else 1] = _scalar(value)
    return FrontMatter(True, *fields)


def _scalar(raw: bytes) -> str:
    """Read the value of one frontmatter field.

    Each is parsed alone, since agents write unquoted colons that no YAML parser accepts.
    """
    text = raw[:_MOST_FIELD_BYTES].decode("utf-8", "ignore").strip()
    if not text.startswith(("'", '"', "|", ">")):
        return " ".join(text.split())
    if text[0] in "'\"" and text.count(text[0]) == 2 and text[-1] == text[0] and "\\" not in text:
        text = text[1:-1]
    else:
        with suppress(Malformed):
            text = str(parse_yaml(f"value: {text}")["value"])
    return " ".join(text.split())


def _mentions(data: bytes) -> tuple[str, ...]:
    found: dict[str, None] = {}
    # Only a note that `is_dense` comes near this many.
    for before in dict.fromkeys(_FILE_SUFFIX.split(data, _MOST_MENTIONS)[:-1]):
        lead = before[-3 * _MOST_NAME_BYTES :].rpartition(b"](")[2].rpartition(b"\n")[2].rpartition(b"/")[2]
        found[fold(unquote(lead.decode(errors="ignore")))[-_MOST_NAME_BYTES:]] = None
    return tuple(found)


def link_destination(name: str) -> str:
    """A file's name as the destination of a link."""
    return re.sub(r"[^\w./-]", lambda match: quote(os.fsencode(match[0])), name)
