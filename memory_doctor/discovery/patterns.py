"""Finds the folders that a pattern in the settings matches."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files.disk import Disk

_WILDCARD = re.compile(r"[*?]|\[.+\]")


class Match(NamedTuple):
    folder: Path
    # The names that the pattern's parts with a wildcard stand for.
    names: tuple[str, ...] = ()

    def filled_in(self, path: Path) -> Path:
        """Another path, with these names in the place of its parts that have a wildcard."""
        names = iter(self.names)
        return Path(*(next(names, part) if _WILDCARD.search(part) else part for part in path.parts))


def is_pattern(path: Path, disk: Disk) -> bool:
    """Whether a path has a wildcard, and is not the very name of a folder."""
    return bool(_WILDCARD.search(str(path))) and not disk.look(path).exists


def fixed_start(pattern: Path) -> Path:
    return next(each for each in pattern.parents if not _WILDCARD.search(str(each)))


def matches_of(pattern: Path, disk: Disk) -> list[Match]:
    """The matching folders, by name. So is one that cannot be entered, lest its agents be left out unsaid."""
    return list(_below(Match(Path(pattern.root)), pattern.parts[1:], disk))


def _below(match: Match, parts: Sequence[str], disk: Disk) -> Iterator[Match]:
    entry = disk.look(match.folder)
    if entry.is_missing or (entry.target and not entry.is_directory):
        return
    if not parts or entry.target is None:
        yield match
    elif not _WILDCARD.search(parts[0]):
        yield from _below(Match(match.folder / parts[0], match.names), parts[1:], disk)
    elif disk.denial(match.folder):
        yield match
    else:
        for name in sorted(disk.names_or_none(match.folder)):
            if _fits(name, parts[0]):
                yield from _below(Match(match.folder / name, (*match.names, name)), parts[1:], disk)


def _fits(name: str, part: str) -> bool:
    """As in a shell, a wildcard passes over hidden names. It also passes over a file system's own folder."""
    is_hidden = name == "lost+found" or (name.startswith(".") and not part.startswith("."))
    return name == part or (not is_hidden and fnmatchcase(name, part))
