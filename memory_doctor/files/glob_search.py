"""Lists the paths that a glob pattern matches, as Node's `glob` does, within a bound on the work.

It goes past `Disk`, like the walks. Call it through `Disk.survey`, and look at each result with that disk.
"""

import os
from collections import deque
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from memory_doctor import limits
from memory_doctor.files.globs import LARGEST_GLOB, glob_size


class Matches(NamedTuple):
    # Sorted. Folders are among them.
    paths: tuple[str, ...]
    # The number of names that were looked at.
    work: int
    is_cut_short: bool


@dataclass(frozen=True)
class GlobSearch:
    """`**` spans folders, `{a,b}` is a choice, and hidden and ignored names match too."""

    pattern: str

    def __call__(self, root: str) -> Matches:
        import bracex

        if glob_size(self.pattern) > LARGEST_GLOB:
            return Matches((), 0, True)
        pending = deque((root, tuple(each.split("/")), 0) for each in bracex.iexpand(self.pattern))
        found, work = set(), 0
        while pending and work < limits.FILES_PER_AGENT:
            path, parts, at = pending.popleft()
            if at == len(parts):
                found.add(path)
                continue
            entries = _entries(path) if is_pattern(parts[at]) else []
            work += 1 + len(entries)
            pending += [(each, parts, then) for each, then in _steps(path, entries, parts, at)]
        found.update(path for path, parts, at in pending if at == len(parts))
        return Matches(tuple(sorted(found)), work, bool(pending))


def is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[{")


def _steps(
    folder: str, entries: list[os.DirEntry[str]], parts: tuple[str, ...], at: int
) -> list[tuple[str, int]]:
    """Where one part of a pattern leads from a folder, each with the position of the part to go on with."""
    part, is_last = parts[at], at + 1 == len(parts)
    if not is_pattern(part):
        path = os.path.normpath(os.path.join(folder, part))
        return [(path, at + 1)] if os.path.isdir(path) or (part and is_last and os.path.exists(path)) else []
    if part != "**":
        return [(each.path, at + 1) for each in entries if fnmatchcase(each.name, part.replace("[^", "[!"))]
    below = [(each.path, at) for each in entries if each.is_dir(follow_symlinks=False)]
    # A `**` may end at a link, unless it opens the pattern. It never goes on through one.
    ends = [each.path for each in entries if is_last or (at and each.is_symlink())]
    return [*((each, at + 1) for each in (folder, *ends)), *below]


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=lambda each: each.name)
    except OSError:
        return []
