"""The signs that a folder is a project which has gone from another place. No transcript is opened."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.files.questions import Stat
from memory_doctor.hosts.claude_code.key_folders import KeyFolders
from memory_doctor.hosts.claude_code.keys import dashed

# A conversation that was open during the move may still write to the old memory.
SLACK_NS = 60 * 10**9
_SAMPLED_NOTES = 20
_SAMPLED_BYTES = 16_384
_SAMPLED_PATHS = 12
_RELATIVE_PATH = re.compile(
    r"(?<![\w/.:~@-])(?:\./)?((?:[\w-]++/){1,8}([\w-]++)(?:\.[a-z]{1,5}+){1,2})(?![\w/])"
)
# Unrelated projects share these names for files and folders, so they prove nothing.
_COMMON_NAMES = frozenset(
    [
        "__init__",
        "api",
        "app",
        "backend",
        "client",
        "config",
        "conftest",
        "demo",
        "docs",
        "frontend",
        "index",
        "layout",
        "lib",
        "main",
        "mod",
        "page",
        "project",
        "readme",
        "repo",
        "server",
        "settings",
        "site",
        "src",
        "temp",
        "test",
        "tests",
        "tmp",
        "types",
        "utils",
        "web",
    ]
)


@dataclass(frozen=True)
class MemoryFolder:
    """What the listings of a key's folders show, as seen through one disk."""

    keys: KeyFolders
    key: str
    disk: Disk

    @cached_property
    def notes(self) -> dict[str, Stat]:
        found = _listing(self.disk, self.keys.memory(self.key))
        return {name: stat for name, stat in found.items() if name.endswith(".md") and stat.size}

    @cached_property
    def first_used(self) -> float:
        """The time of the oldest transcript, else of the memory folder. Infinite if the host never ran."""
        entries = _listing(self.disk, self.keys.folder / self.key)
        transcripts = [stat for name, stat in entries.items() if name != "memory"]
        return min((stat.mtime_ns for stat in transcripts or entries.values()), default=math.inf)

    @cached_property
    def last_saved(self) -> int:
        return max(stat.mtime_ns for stat in self.notes.values())

    @cached_property
    def paths_named(self) -> list[str]:
        """A sample of the project's files that the notes name."""
        disk, folder = self.disk, self.keys.memory(self.key)
        found: dict[str, None] = {}
        for name in sorted(self.notes)[:_SAMPLED_NOTES]:
            matches = _RELATIVE_PATH.findall(
                disk.start_of(folder / name, _SAMPLED_BYTES).decode(errors="replace")
            )
            found |= {path: None for path, stem in matches if stem.lower() not in _COMMON_NAMES}
        return [path for path in list(found)[:_SAMPLED_PATHS] if not disk.look(folder / path).exists]


def weight_of_signs(old: MemoryFolder, new: MemoryFolder, project: Path) -> int | None:
    """How many signs say that the old memory's project is now in this folder. None if it cannot be.

    The folder is looked at through the new memory's disk, as both change while the project is in use.
    """
    if _was_copied(old, new):
        return 4
    disk = new.disk
    own_notes = (stat.mtime_ns for name, stat in new.notes.items() if name not in old.notes)
    if min([new.first_used, *own_notes]) + SLACK_NS < old.last_saved:
        return None  # both were in use at once
    present = sum(disk.look(project / path).exists for path in old.paths_named)
    if len(old.paths_named) > 1 and not present:
        return 0
    has_its_files = bool(present) and 2 * present >= len(old.paths_named)
    return has_its_files + _was_moved(old, project, disk) + _has_its_name(old, project, disk)


def _was_copied(old: MemoryFolder, new: MemoryFolder) -> bool:
    """Whether most of the old notes have namesakes in the new memory, one of them of the same size."""
    names = old.notes.keys() - {"MEMORY.md"} or old.notes.keys()
    shared = names & new.notes.keys()
    return 2 * len(shared) > len(names) and any(old.notes[n].size == new.notes[n].size for n in shared)


def _has_its_name(old: MemoryFolder, project: Path, disk: Disk) -> bool:
    name = dashed(project.name)
    is_named_so = any(rest == name for _, rest in old.keys.find(old.key).remains)
    return is_named_so and name.lower() not in _COMMON_NAMES and _is_old_enough(old, project, disk)


def _was_moved(old: MemoryFolder, project: Path, disk: Disk) -> bool:
    """Whether the folder's times show a rename since the old memory's last note.

    A rename sets a folder's change time, and unlike a new file in it leaves its modification time.
    """
    keeps_name = dashed(old.key).endswith(f"-{dashed(project.name)}")
    for folder in (project, project.parent) if keeps_name else (project,):
        stat = disk.timed(folder)
        if stat and stat.ctime_ns > max(stat.mtime_ns, old.last_saved - SLACK_NS):
            return _is_old_enough(old, project, disk)
    return False


def _is_old_enough(old: MemoryFolder, project: Path, disk: Disk) -> bool:
    """Whether something in the folder was on this disk when the last old note was saved.

    A copy or an archive can bring old modification times along, but no old change times.
    """
    stored = max(stat.ctime_ns for stat in old.notes.values())
    saved, own = old.last_saved + SLACK_NS, disk.timed(project)
    if entries := _listing(disk, project).values():
        return any(stat.mtime_ns <= saved and stat.ctime_ns <= stored + SLACK_NS for stat in entries)
    return own is not None and own.mtime_ns <= saved


def _listing(disk: Disk, folder: Path) -> dict[str, Stat]:
    try:
        return disk.listing(folder)
    except OSError:
        return {}
