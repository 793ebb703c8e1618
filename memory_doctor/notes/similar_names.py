"""Finds the one note that a dead link must have meant. A wrong link is worse than a dead one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from memory_doctor.markdown.references import link_key
from memory_doctor.notes.tree import Note

NOTE_TYPES = ("user", "feedback", "project", "reference")
_SHORTEST_MISSPELT_WORD = 5


class SimilarNames:
    """The notes of one agent, by the names that a link might give them."""

    def __init__(self, notes: Sequence[Note]) -> None:
        self._notes = notes

    @cached_property
    def keys(self) -> list[str]:
        """The `link_key` of each note's file name."""
        return [link_key(note.name) for note in self._notes]

    def spelt_like(self, key: str) -> list[Note]:
        """The notes whose file name, or else frontmatter name, differs only in case and separators."""
        return self._by_file_name.get(key) or self._by_title.get(key) or []

    def close_to(self, key: str) -> list[Note]:
        """The notes whose file name differs by a type prefix, or by one typo."""
        prefix, _, rest = key.partition("-")
        keys = [f"{each}-{key}" for each in NOTE_TYPES] + [rest] * (prefix in NOTE_TYPES)
        close = [note for each in keys for note in self._by_file_name.get(each, ())]
        alike = self._by_initials.get(_initials(key), ())
        return close + [note for note in alike if _differ_by_a_typo(key, link_key(note.name))]

    @cached_property
    def _by_file_name(self) -> dict[str, list[Note]]:
        return _grouped(self.keys, self._notes)

    @cached_property
    def _by_title(self) -> dict[str, list[Note]]:
        def title(note: Note) -> str:
            header = note.facts and note.facts.references.front_matter
            return link_key(header.name) if header else ""

        titled = list(filter(title, self._notes))
        return _grouped(map(title, titled), titled)

    @cached_property
    def _by_initials(self) -> dict[str, list[Note]]:
        # All in one call, which is several times faster. No key holds a line feed.
        return _grouped(_initials("\n".join(self.keys)).split("\n"), self._notes)


def _grouped(keys: Iterable[str], notes: Iterable[Note]) -> dict[str, list[Note]]:
    groups = defaultdict(list)
    for key, note in zip(keys, notes, strict=False):
        groups[key].append(note)
    return groups


def _initials(key: str) -> str:
    """What a typo leaves as it is: the first letter of each word, and every digit and sign."""
    return re.sub(r"(?<=[a-z])[a-z]+", "", key)


def _differ_by_a_typo(one: str, other: str) -> bool:
    words = [pair for pair in zip(one.split("-"), other.split("-"), strict=True) if pair[0] != pair[1]]
    return len(words) == 1 and _is_typo(*sorted(words[0], key=len))


def _is_typo(short: str, long: str) -> bool:
    """Whether a word has two letters swapped, one left out of its middle, or a plural's s.

    A changed letter or another ending more often makes another name, as in maria, mario and marian.
    """
    if len(short) < _SHORTEST_MISSPELT_WORD or not (long.isascii() and long.isalpha()):
        return False
    inner = range(1, len(long) - 1)
    if len(short) == len(long):
        return any(short == long[:at] + long[at + 1] + long[at] + long[at + 2 :] for at in inner)
    return long == f"{short}s" or any(short == long[:at] + long[at + 1 :] for at in inner)
