"""A disk that shows a repository's own files and nothing else, so that every machine gives one verdict."""

import copy
import errno
import os
import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from memory_doctor.files.disk import AnyPath, Disk, Kind, T
from memory_doctor.files.fence import Fence, is_within
from memory_doctor.files.git import git_folders
from memory_doctor.files.git_index import Checkout, GitUnreadable
from memory_doctor.files.gitignore import Ignores

_SUBMODULE = re.compile(rb"(?m)^\s*path\s*=\s*(.+?)\s*$")


class OwnFiles:
    """Tells a repository's own paths from those that are private, generated or another repository's."""

    def __init__(self, root: Path) -> None:
        self._root, self._disk, self._ignores = root, Disk(), Ignores(root)
        self.include = cache(self._include)

    def _include(self, path: str) -> bool:
        if not is_within(path, self._root):
            return False
        name = path[len(str(self._root)) :].strip("/")
        if not name:
            return True
        if not self.include(os.path.dirname(path)) or os.path.dirname(name) in self._submodules:
            return False
        # A user's global rules, which are not read, usually ignore the `local` files.
        is_local = ".local." in os.path.basename(name)
        if not (is_local or self._ignores.covers(name, os.path.isdir(path))):
            return True
        return os.path.lexists(path) and name in self._tracked

    @cached_property
    def _tracked(self) -> set[str]:
        """The files in git's index, and the folders above them."""
        paths = set[str]()
        with suppress(GitUnreadable):
            for path in Checkout(self._disk, self._root).entries():
                while path and path not in paths:
                    paths.add(path)
                    path = os.path.dirname(path)
        return paths

    @cached_property
    def _submodules(self) -> set[str]:
        listed = self._disk.start_of(self._root / ".gitmodules", 1 << 20)
        return set(map(os.fsdecode, _SUBMODULE.findall(listed)))


class RepositoryDisk(Disk):
    """Shows what lies below a real `root` and is the repository's own, with git's files."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root, self._own = root, OwnFiles(root)
        self._git = [str(each) for each in git_folders(Disk(), root) if each != root]

    def behind(self, fence: Fence) -> "RepositoryDisk":
        """The same disk for another agent, so that each file is read once."""
        disk = copy.copy(self)
        disk.fence = fence
        return disk

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        return self.reuse(key, None, make)

    def can_see(self, path: AnyPath) -> bool:
        spellings = {os.path.normpath(path), self.real(path)}
        return all(
            self._own.include(each) or any(is_within(each, git) for git in self._git) for each in spellings
        )

    def _ask(self, kind: Kind, path: AnyPath) -> Any:
        question = (kind, os.fspath(path))
        if question in self._answers:
            return self._answers[question]
        if kind not in ("link", "real"):
            is_on_the_way = kind in ("lstat", "stat") and is_within(self._root, path)
            is_inside = is_within(path, self._root) or any(is_within(path, git) for git in self._git)
            # Most names are missing, which is quicker to learn than whether git ignores them.
            if not is_on_the_way and not (
                is_inside and (isinstance(super()._ask(kind, path), int) or self.can_see(path))
            ):
                self._answers[question] = errno.ENOENT
        return super()._ask(kind, path)
