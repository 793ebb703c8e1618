"""Follows a link's destination to the disk, without opening it."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.markdown import parse as markdown
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.patterns import lazy_pattern

_ELSEWHERE = lazy_pattern(
    r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+\Z)|//|www\.|#|[\w.-]+\.(?:com|org|net|io|dev|ai)(?:/|\Z)"
)
_LINE_SUFFIX = lazy_pattern(r":\d+(?:[:-]\d+)?\Z")


class Link(NamedTuple):
    target: str
    line: int


def links_beyond(disk: Disk, note: Note, names: Set[str]) -> list[Link]:
    """The Markdown links that name a file, as opposed to a URL or an anchor, other than one of these."""

    def read() -> bytes:
        return readable_text(note_bytes(disk, note)).encode()

    def parse() -> list[Link]:
        lines = markdown.Lines(data := read())
        local = (span for span in markdown.links(data) if is_local(span.target))
        return [Link(span.target, lines.at(span.start)) for span in local if not _is_a_call(data, span)]

    plain = disk.derive(
        (markdown.plain_destinations, note.path), [note.path], lambda: markdown.plain_destinations(read())
    )
    if plain is not None and plain <= names:
        return []
    return [
        link
        for link in disk.derive((links_beyond, note.path), [note.path], parse)
        if link.target not in names
    ]


def _is_a_call(data: bytes, link: markdown.Span) -> bool:
    """Code in prose, such as handlers[name](args), which Markdown takes for a link."""
    return data[max(0, link.start - 1) : link.start].isalnum() and not {".", "/"} & set(link.target)


def is_local(target: str) -> bool:
    return bool(target) and not _ELSEWHERE.match(target)


def spellings(target: str) -> Iterator[str]:
    """The paths that a destination can stand for, the likeliest first."""
    yield target
    bare = _LINE_SUFFIX.sub("", unquote(target.partition("#")[0].partition("?")[0]))
    yield bare
    if not bare.isascii():
        yield unicodedata.normalize("NFC", bare)
        yield unicodedata.normalize("NFD", bare)
    yield f"{bare}.md"


def leads_somewhere(disk: Disk, environment: Environment, target: str, bases: Iterable[Path]) -> bool:
    """Whether a destination exists under one of the bases. One that may not be looked up counts."""
    for base in bases:
        if not disk.can_see(environment.expand(target, base)):
            return True
        for spelling in spellings(target):
            for path in (environment.expand(spelling, base), os.path.join(base, spelling.lstrip("/"))):
                entry = disk.look(path)
                if entry.target or not (entry.is_missing or entry.is_link):
                    return True
    return False
