"""The keys in the host's `projects` folder, and cheap questions about them."""

from bisect import bisect_left
from functools import cached_property, partial
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.hosts.claude_code.keys import LONGEST_PLAIN_KEY, ProjectFinder, Search, dashed, key_of
from memory_doctor.path_map import PathMap


class KeyFolders:
    """The keys of one config folder. It lists them once, and looks at a key only when asked about it."""

    def __init__(self, config: Path, disk: Disk, paths: PathMap) -> None:
        self.disk, self.folder, self.paths = disk, config / "projects", paths
        self._finder = self._finder_of_unlisted = ProjectFinder(disk, paths)
        self._used: dict[str, bool] = {}

    def overlook_other_names(self) -> None:
        """Pass over the names that lead to no key, so that a new file beside a project changes no result.

        That costs a search among the keys for each name, which pays only where every key is traced.
        """
        self._finder = ProjectFinder(self.disk, self.paths, partial(_begins_one_of, self._spellings))

    def keys_below(self, folder: Path) -> set[str]:
        return self._finder.keys_below(folder)

    def find(self, key: str) -> Search:
        is_listed = key in self._names
        search = (self._finder if is_listed else self._finder_of_unlisted).find(key)
        if search.gone and is_listed and self._ignores_case:
            renamed = self._finder_in_any_case.find(key)
            return search if renamed.gone else renamed
        return search

    def key_of(self, folder: Path) -> str:
        """A folder's key, in the letter case of the key folder that the host opens with it."""
        key = key_of(self.paths.inside(folder) if self.paths else folder)
        if key in self._names or not self._ignores_case:
            return key
        return self._by_lower_case.get(key.lower(), key)

    def fold(self, key: str) -> str:
        """A spelling that is the same for all keys which open the same folder."""
        return key.lower() if self._ignores_case else key

    @cached_property
    def _ignores_case(self) -> bool:
        """As a Mac's disk does. The host then keeps the memory of a project renamed from Shop to shop."""
        own, other = (self.disk.look(self.folder.with_name(name)).target for name in ("projects", "PROJECTS"))
        return bool(own and other and own.inode == other.inode)

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {key.lower(): key for key in self.keys}

    @cached_property
    def _finder_in_any_case(self) -> ProjectFinder:
        spellings = sorted((spelling.lower(), key) for spelling, key in self._spellings)
        return ProjectFinder(self.disk, self.paths, partial(_begins_one_of, spellings), str.lower)

    @cached_property
    def _names(self) -> frozenset[str]:
        return self.disk.names_or_none(self.folder)

    @cached_property
    def keys(self) -> list[str]:
        return sorted(self._names)

    def exists(self, key: str) -> bool:
        return self.disk.look(self.folder / key).is_directory

    def memory(self, key: str) -> Path:
        return self.folder / key / "memory"

    def is_used(self, key: str) -> bool:
        """Whether the key's memory folder holds anything. The host makes an empty one when it starts."""
        if key not in self._used:
            self._used[key] = self.disk.separately(lambda disk: bool(disk.names_or_none(self.memory(key))))
        return self._used[key]

    def starting_with(self, start: str) -> list[str]:
        """The keys that begin so, in today's spelling or an older one."""
        first, end = (bisect_left(self._spellings, (text,)) for text in (start, f"{start}~"))
        return [key for _, key in self._spellings[first:end]]

    def ending_with(self, end: str) -> list[str]:
        first, last = (bisect_left(self._reversed, (text,)) for text in (end[::-1], f"{end[::-1]}~"))
        return [key for _, key in self._reversed[first:last]]

    def older_spellings(self, key: str) -> list[str]:
        """The folders that have this key as older releases spelt it, with its dots and underscores."""
        first, end = (bisect_left(self._spellings, (text,)) for text in (key, f"{key} "))
        return [other for _, other in self._spellings[first:end] if other != key]

    @cached_property
    def _reversed(self) -> list[tuple[str, str]]:
        return sorted((spelling[::-1], key) for spelling, key in self._spellings)

    @cached_property
    def _spellings(self) -> list[tuple[str, str]]:
        return sorted((dashed(key), key) for key in self.keys if key.startswith("-"))


def _begins_one_of(spellings: list[tuple[str, str]], start: str) -> bool:
    start = start[:LONGEST_PLAIN_KEY]
    at = bisect_left(spellings, (start,))
    return at < len(spellings) and spellings[at][0].startswith(start)
