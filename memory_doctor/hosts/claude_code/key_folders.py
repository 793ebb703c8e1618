"""The keys in the host's `projects` folder, and cheap questions about them."""

from bisect import bisect_left
from functools import cached_property
from pathlib import Path

from memory_doctor.hosts.claude_code.keys import ProjectFinder, dashed
from memory_doctor.scan.disk import Disk


class KeyFolders:
    """It lists the folder once, and looks at a key only when asked about it."""

    def __init__(self, config: Path, disk: Disk) -> None:
        self.disk, self.folder = disk, config / "projects"
        self.find = (finder := ProjectFinder(disk)).find
        self.keys_below = finder.keys_below

    @cached_property
    def keys(self) -> list[str]:
        return sorted(self.disk.names_or_none(self.folder))

    def exists(self, key: str) -> bool:
        return self.disk.look(self.folder / key).is_directory

    def memory(self, key: str) -> Path:
        return self.folder / key / "memory"

    def is_used(self, key: str) -> bool:
        """Whether the key's memory folder holds anything. The host makes an empty one when it starts."""
        return bool(self.disk.names_or_none(self.memory(key)))

    def starting_with(self, start: str) -> list[str]:
        """The keys that begin so, in today's spelling or an older one."""
        first, end = (bisect_left(self._spellings, (text,)) for text in (start, f"{start}~"))
        return [key for _, key in self._spellings[first:end]]

    def ending_with(self, end: str) -> list[str]:
        first, last = (bisect_left(self._reversed, (text,)) for text in (end[::-1], f"{end[::-1]}~"))
        return [key for _, key in self._reversed[first:last]]

    def older_spellings(self, key: str) -> list[str]:
        """Older releases kept the dots and underscores in a key."""
        first, end = (bisect_left(self._spellings, (text,)) for text in (key, f"{key} "))
        return [other for _, other in self._spellings[first:end] if other != key]

    @cached_property
    def _reversed(self) -> list[tuple[str, str]]:
        return sorted((spelling[::-1], key) for spelling, key in self._spellings)

    @cached_property
    def _spellings(self) -> list[tuple[str, str]]:
        return sorted((dashed(key), key) for key in self.keys if key.startswith("-"))
