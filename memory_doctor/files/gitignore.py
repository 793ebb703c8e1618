"""Says which paths of a checkout git ignores, from its ignore files and without running it."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memory_doctor.files.disk import Disk
from memory_doctor.files.git import git_folders
from memory_doctor.files.globs import LARGEST_GLOB

_GITIGNORE = ".gitignore"
_MOST_PATTERNS = 2000
_WILDCARD = re.compile(r"\[.*\]|[*?\[\\]")


class _Rule(NamedTuple):
    # How much of a path is the folder of the file that has this rule.
    start: int
    glob: str
    # Text that every match holds. It spares compiling nearly all globs, which costs more than a walk.
    literal: str
    is_negated: bool
    is_for_folders: bool


class Ignores:
    """The rules of each .gitignore below a root, and of .git/info/exclude. Paths are relative to the root.

    A user's global rules are left out, so that every machine gives the same answer.
    With another `name`, they are the rules of a host's own files in that format.
    """

    def __init__(self, root: Path, name: str = _GITIGNORE, disk: Disk | None = None) -> None:
        self._root, self._name, self._disk = root, name, disk or Disk()
        self._rules: dict[str, list[_Rule]] = {}
        self._matcher = cache(_matcher)

    def covers(self, path: str, is_folder: bool = False) -> bool:
        """Whether git ignores this path, or a folder above it. That it may track it anyway plays no part."""
        parent = os.path.dirname(path)
        return bool(parent and self.covers(parent, True)) or self.matches(path, is_folder)

    def matches(self, path: str, is_folder: bool) -> bool:
        """Like `covers`, for a path whose folder is not ignored."""
        for start, glob, literal, is_negated, is_for_folders in self._rules_in(os.path.dirname(path)):
            if literal in path and (is_folder or not is_for_folders) and self._matcher(glob)(path[start:]):
                return not is_negated
        return False

    def _rules_in(self, folder: str) -> list[_Rule]:
        """The rules that apply in a folder. The first that matches decides."""
        if folder not in self._rules:
            own = self._read(os.path.join(self._root, folder, self._name), len(folder) + bool(folder))
            if folder:
                above = self._rules_in(os.path.dirname(folder))
            elif self._name != _GITIGNORE:
                above = []
            else:
                above = self._read(str(git_folders(self._disk, self._root)[1] / "info/exclude"), 0)
            self._rules[folder] = (own + above)[:_MOST_PATTERNS] if own else above
        return self._rules[folder]

    def _read(self, path: str, start: int) -> list[_Rule]:
        lines: list[str] = []
        with suppress(OSError):
            if self._disk.look(path).exists:
                lines = os.fsdecode(self._disk.read(path)).removeprefix("\ufeff").splitlines()
        patterns = (each.rstrip(" ") for each in reversed(lines) if len(each) < LARGEST_GLOB)
        return [_rule(each, start) for each in patterns if each.strip("!/") and each[0] != "#"]


def _rule(pattern: str, start: int) -> _Rule:
    glob = pattern.removeprefix("!").removesuffix("/")
    literal = max(_WILDCARD.split(glob), key=len).strip("/")
    glob = glob.removeprefix("/") if "/" in glob else f"**/{glob}"
    return _Rule(start, glob, literal, pattern[0] == "!", pattern[-1] == "/")


def _matcher(pattern: str) -> Callable[[str], bool]:
    if not _WILDCARD.search(name := pattern.removeprefix("**/")):
        return lambda path: path == name or (name != pattern and path.endswith(f"/{name}"))
    from wcmatch import glob  # slow to import

    return glob.compile(pattern, flags=glob.GLOBSTAR | glob.DOTGLOB).match
