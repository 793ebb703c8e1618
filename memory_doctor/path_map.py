"""Translates between a container's paths and this machine's."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# Stands before a container's path that no mount covers. Nothing can exist or be created below /dev/null, so
# a container's config cannot lead the doctor to the file that has the same path on this machine.
_UNMAPPED = "/dev/null/container"
# A user's usual folder, or else the one that holds a hidden folder.
_HOMES = (r"(?:/root|/(?:home|Users)/[^/]+)(?![^/])", r"/.+?(?=/\.)")
_UNKNOWN_HOME = "/~"


class Mount(NamedTuple):
    """One folder, by its path in the container and on this machine."""

    inside: str
    outside: str


@dataclass(frozen=True)
class PathMap:
    """The folders that a container shares with this machine. It is false for a host that is in none."""

    # The longest match counts, and among equals the first.
    mounts: tuple[Mount, ...] = ()
    # What `~` means in the container.
    home: str = _UNKNOWN_HOME

    @classmethod
    def of(cls, folders: Mapping[str, Path]) -> "PathMap":
        """A map whose keys are absolute or start with `~`. The first that shows a home folder gives `~`."""
        homes = (re.match(pattern, each) for pattern in _HOMES for each in folders)
        home = next((found[0] for found in homes if found), _UNKNOWN_HOME)
        inside = (os.path.normpath(re.sub(r"\A~", lambda _: home, each)) for each in folders)
        return cls(tuple(map(Mount, inside, map(str, folders.values()))), home)

    def __bool__(self) -> bool:
        return bool(self.mounts)

    def with_mount(self, inside: str, outside: Path) -> "PathMap":
        folders = {
            re.sub(rf"\A{_UNKNOWN_HOME}", "~", each.inside): Path(each.outside) for each in self.mounts
        }
        return PathMap.of(folders | {inside: outside})

    def including(self, folders: Iterable[Path]) -> "PathMap":
        """This map, with each of these folders that it lacks taken to have the same path on both sides."""
        lacking = (str(each) for each in folders if not (self.shows(each) or is_unmapped(each)))
        return PathMap((*self.mounts, *(Mount(each, each) for each in dict.fromkeys(lacking))), self.home)

    def shows(self, path: Path | str) -> bool:
        """Whether the container has this path of this machine."""
        return any(_rest(str(path), each.outside) is not None for each in self.mounts)

    def real_folders(self) -> tuple[str, ...]:
        """The mounted folders on this machine, with links resolved."""
        return tuple(os.path.realpath(each.outside) for each in self.mounts)

    def outside(self, path: Path | str) -> Path:
        """Where a container's absolute path lies on this machine. One that is translated stays as it is."""
        if not self:
            return Path(path)
        text = os.path.normpath(self.inside(path))
        return Path(_translated(text, self.mounts) or f"{_UNMAPPED}{text}")

    def inside(self, path: Path | str) -> Path:
        """The container's path for one of this machine. One that is the container's stays as it is."""
        text = str(path)
        if (rest := _rest(text, _UNMAPPED)) is not None:
            return Path(rest or "/")
        if not self:
            return path if isinstance(path, Path) else Path(path)
        backwards = [(each.outside, each.inside) for each in self.mounts]
        kept = [(each.inside, each.inside) for each in self.mounts]
        return Path(_translated(text, [*kept, *backwards]) or text)


def is_unmapped(path: Path | str) -> bool:
    """Whether this stands for a container's path that the doctor cannot see."""
    return _rest(str(path), _UNMAPPED) is not None


def with_containers_paths(text: str) -> str:
    """The text, with each path that no mount covers as the container has it."""
    return text.replace(f"{_UNMAPPED}/", "/")


def _translated(path: str, pairs: Iterable[tuple[str, str]]) -> str | None:
    matches = [(rest, new) for old, new in pairs if (rest := _rest(path, old)) is not None]
    if not matches:
        return None
    rest, new = min(matches, key=lambda each: len(each[0]))
    return f"{new.rstrip('/')}{rest}" or "/"


def _rest(path: str, folder: str) -> str | None:
    """What follows the folder in a path, from its slash on. None if the path lies elsewhere."""
    folder = folder.rstrip("/")
    return path[len(folder) :] if path == folder or path.startswith(f"{folder}/") else None
