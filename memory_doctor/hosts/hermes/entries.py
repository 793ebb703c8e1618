"""The two memory files, and the layout of the entries in them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

DELIMITER = "\n§\n"


class MemoryFileSpec(NamedTuple):
    name: str
    # Keys under `memory` in config.yaml.
    switch: str
    limit_key: str
    default_limit: int


USER = MemoryFileSpec("USER.md", "user_profile_enabled", "user_char_limit", 1375)
MEMORY_FILES = (MemoryFileSpec("MEMORY.md", "memory_enabled", "memory_char_limit", 2200), USER)


def split_entries(text: str) -> list[str]:
    """The entries of a memory file whose lines end in a line feed, repeats included."""
    return [entry for _, entry in locate_entries(text)]


def join_entries(entries: Iterable[str]) -> str:
    """A memory file's text as Hermes writes it."""
    return DELIMITER.join(entries)


def locate_entries(text: str) -> Iterator[tuple[int, str]]:
    """Each entry, after the offset at which it starts."""
    offset = 0
    for part in text.split(DELIMITER):
        if entry := part.strip():
            yield offset + len(part) - len(part.lstrip()), entry
        offset += len(part) + len(DELIMITER)
