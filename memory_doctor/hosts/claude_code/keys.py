"""A project's key is its path with every other character made a dash. This finds the way back."""

import errno
import re
import struct
import unicodedata
from collections import deque
from collections.abc import Callable, Collection
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files.disk import Disk
from memory_doctor.path_map import PathMap

LONGEST_PLAIN_KEY = 200
_MOST_FOLDERS_TRIED = 2000
_NOT_KEPT = re.compile("[^A-Za-z0-9-]")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class Search(NamedTuple):
    """The folder that a key leads to, if exactly one was found.

    `gone` is proven: every folder on the way could be listed, and none leads to the key.
    """

    project: Path | None
    gone: bool = False
    # For one that has gone: each folder on the way that still exists, with the rest of the key after it.
    remains: tuple[tuple[str, str], ...] = ()
    # For one that was not found: the folder on the way that the system's privacy settings have closed.
    denied: Path | None = None


def dashed(text: str) -> str:
    """Spell text as in a key. That takes one dash per UTF-16 unit, so two beyond the first plane."""
    return _NOT_KEPT.sub("-", text if text.isascii() else _TWO_UNITS.sub("--", text))


def project_key(path: str) -> str:
    key = dashed(path)
    return (
        key
        if len(key) <= LONGEST_PLAIN_KEY
        else f"{key[:LONGEST_PLAIN_KEY]}-{_base36(abs(_java_hash(path)))}"
    )


def key_of(folder: Path) -> str:
    """The key that the host gives a folder. It composes the accents that a Mac stores decomposed."""
    return project_key(unicodedata.normalize("NFC", str(folder)))


class ProjectFinder:
    """Traces keys to folders. It lists each folder once, so a key costs the same however many there are.

    With `is_wanted`, it sees only the names whose whole path, dashed, passes that test. With `paths`,
    the keys spell a container's folders, and only its mounts are searched. A key and a name are compared as
    `fold` spells them.
    """

    def __init__(
        self,
        disk: Disk,
        paths: PathMap,
        is_wanted: Callable[[str], bool] | None = None,
        fold: Callable[[str], str] = str,
    ) -> None:
        self._disk, self._paths, self._is_wanted, self._fold = disk, paths, is_wanted, fold
        self._children: dict[str, dict[str, list[str]] | None] = {}
        self._is_folder: dict[str, bool] = {}
        self._found: dict[str, Search] = {}

    def find(self, key: str) -> Search:
        if key not in self._found:
            # Any other key is a name that the user chose, or a Windows path.
            self._found[key] = self._trace(self._fold(dashed(key))) if key.startswith("-") else Search(None)
        return self._found[key]

    def keys_below(self, folder: Path) -> set[str]:
        """The keys that the names in a folder would have, short of the cut that a long key gets."""
        start = dashed(str(self._paths.inside(folder)).rstrip("/"))
        return {f"{start}-{spelling}" for spelling in self._children_of(str(folder)) or ()}

    def _trace(self, key: str) -> Search:
        is_cut = len(key) > LONGEST_PLAIN_KEY
        matches, pending = self._starts(key)
        complete = bool(pending)
        tried: list[tuple[str, str]] = []
        while pending and len(tried) < _MOST_FOLDERS_TRIED:
            folder, rest = pending.popleft()
            tried.append((folder or "/", rest))
            children = self._children_of(folder or "/")
            complete &= children is not None
            for spelling in _next_steps(children or {}, rest, is_cut):
                for name in children[spelling] if children else ():
                    if not self._is_real_folder(path := f"{folder}/{name}"):
                        continue
                    if self._has_key(path, key) if is_cut else spelling == rest:
                        matches.append(path)
                    else:
                        pending.append((path, rest[len(spelling) + 1 :]))
        matches = list(dict.fromkeys(matches))
        if not matches and complete and not pending:
            return Search(None, True, tuple(tried))
        if not matches:
            unlisted = (folder for folder, _ in tried if self._children_of(folder) is None)
            denied = (Path(each) for each in unlisted if self._disk.denial(each) == errno.EPERM)
            return Search(None, denied=next(denied, None))
        return Search(Path(matches[0]) if len(matches) == 1 else None)

    def _starts(self, key: str) -> tuple[list[str], deque[tuple[str, str]]]:
        """The mounts that have this very key, and those that it leads into, each with the rest of it."""
        mounts = self._paths.mounts or [("/", "/")]
        matches = [outside for inside, outside in mounts if self._fold(dashed(inside)) == key]
        starts = ((f"{dashed(inside.rstrip('/'))}-", outside.rstrip("/")) for inside, outside in mounts)
        rests = (
            (folder, key[len(start) : LONGEST_PLAIN_KEY])
            for start, folder in starts
            if key.startswith(self._fold(start))
        )
        return matches, deque(rests)

    def _has_key(self, path: str, key: str) -> bool:
        inside = self._paths.inside(path)
        return key in map(self._fold, (dashed(str(inside)), key_of(inside)))

    def _is_real_folder(self, path: str) -> bool:
        if path not in self._is_folder:
            entry = self._disk.look(path)
            self._is_folder[path] = entry.is_directory and not entry.is_link
        return self._is_folder[path]

    def _children_of(self, folder: str) -> dict[str, list[str]] | None:
        """The names in a folder, by their spelling in a key. None if it cannot be listed."""
        if folder not in self._children:
            self._children[folder] = self._disk.separately(partial(self._list, folder))
        return self._children[folder]

    def _list(self, folder: str, disk: Disk) -> dict[str, list[str]] | None:
        try:
            names = sorted(disk.names(folder))
        except OSError:
            return None
        children: dict[str, list[str]] = {}
        for name in names:
            for spelling in map(self._fold, _spellings(name)):
                children.setdefault(spelling, []).append(name)
        if self._is_wanted is None:
            return children
        starts = _spellings(str(self._paths.inside(folder)).rstrip("/"))
        return {
            s: each for start in starts for s, each in children.items() if self._is_wanted(f"{start}-{s}")
        }


def _spellings(name: str) -> Collection[str]:
    return (dashed(name),) if name.isascii() else {dashed(name), dashed(unicodedata.normalize("NFC", name))}


def _next_steps(children: Collection[str], rest: str, is_cut: bool) -> list[str]:
    """The spellings that the rest of a key can begin with. The last name of a cut key may go on."""
    whole = [step for step in accumulate(rest.split("-"), "{}-{}".format) if step in children]
    return whole + [each for each in children if each.startswith(rest) and each != rest] if is_cut else whole


def _java_hash(text: str) -> int:
    value = 0
    for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le", "surrogatepass")):
        value = (value * 31 + unit) & 0xFFFFFFFF
    return value - 2**32 if value >= 2**31 else value


def _base36(number: int) -> str:
    return (_base36(number // 36) if number >= 36 else "") + _DIGITS[number % 36]
