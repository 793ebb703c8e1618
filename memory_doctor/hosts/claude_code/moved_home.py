"""Finds the memories whose keys still spell a home folder that has moved, or was copied, to this one."""

import re
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from memory_doctor.hosts.claude_code.key_folders import KeyFolders
from memory_doctor.hosts.claude_code.keys import key_of

# Up to the first word of a user's name. The name may have further words, since a dot becomes a dash too.
_START_OF_A_HOME = re.compile(r"-root(?![^-])|.*?-(?:home|Users)-[^-]+")
_MOST_FURTHER_WORDS = 2


class FormerHomes:
    """Tells where the projects of former home folders lie in this one."""

    def __init__(self, keys: KeyFolders, home: Path) -> None:
        self._keys, self._home, self._own = keys, home, key_of(home)

    def project_of(self, key: str) -> Path | None:
        """The folder in this home of the project whose notes lie under this key of a former home."""
        start = next((each for each in self._starts if f"{key}-".startswith(f"{each}-")), None)
        return self._in_this_home(key, start) if start and self._is_elsewhere(key) else None

    @cached_property
    def _starts(self) -> list[str]:
        """The keys of the former homes. Each is known by a project that now lies at the same place here."""
        if self._keys.paths or not self._keys.folder.is_relative_to(self._home):
            return []
        return sorted({start for key in self._keys.keys if (start := self._former_home_in(key))})

    def _former_home_in(self, key: str) -> str | None:
        first = _START_OF_A_HOME.match(key)
        if first is None or not self._is_elsewhere(key):
            return None
        words = key[first.end() + 1 :].split("-")[:_MOST_FURTHER_WORDS]
        for start in accumulate([first[0], *words], "{}-{}".format):
            is_here = len(start) < len(key) and self._in_this_home(key, start)
            if old := self._keys.find(start).project:
                return start if is_here and self._was_copied_from(old, key) else None
            if is_here:
                return start
        return None

    def _is_elsewhere(self, key: str) -> bool:
        is_here = self._keys.fold(f"{key}-").startswith(self._keys.fold(f"{self._own}-"))
        return not is_here and self._keys.is_used(key)

    def _in_this_home(self, key: str, start: str) -> Path | None:
        return self._keys.find(self._own + key[len(start) :]).project

    def _was_copied_from(self, old: Path, key: str) -> bool:
        """Whether that home has the same memory, or is closed. Otherwise the user may just work there too."""
        disk, memory = self._keys.disk, self._keys.memory(key)
        names = disk.names_or_none(memory)
        twins = disk.names_or_none(old / memory.relative_to(self._home))
        return not disk.names_or_none(old) or bool(twins & (names - {"MEMORY.md"} or names))
