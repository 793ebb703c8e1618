"""The folders in which Gemini CLI has been started, and the private memory of each."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document

_SLUG = re.compile(r"[a-z0-9-]+")
_LONGEST_PATH = 4096


class Projects:
    """Each start folder's name under `tmp`, in the order in which the folders were first used."""

    def __init__(self, slugs: Mapping[str, str]) -> None:
        self.slugs = {Path(path): slug for path, slug in slugs.items() if _is_a_folders_path(path)}
        self._named: dict[str, list[Path]] = defaultdict(list)
        self._below: dict[Path, list[Path]] = defaultdict(list)
        for folder in self.slugs:
            self._named[folder.name].append(folder)
            for parent in folder.parents:
                self._below[parent].append(folder)

    def memory(self, state: Path, folder: Path) -> Path:
        return state / "tmp" / self.slugs[folder] / "memory"

    def moved_to(self, disk: Disk, folder: Path) -> Iterator[Path]:
        """The folders of this name that were first used just before this one, and have gone."""
        namesakes = self._named[folder.name]
        for each in reversed(namesakes[: namesakes.index(folder)]):
            if not disk.look(each).is_missing:
                return
            yield each

    def in_same_checkout(self, disk: Disk, folder: Path, home: Path) -> list[Path]:
        """The start folders above and below this one, nearest first. A home folder is no project."""
        root = checkout_of(disk, folder)
        if root is None or Path(disk.real(home)).is_relative_to(root):
            return []
        related = (*filter(self.slugs.__contains__, folder.parents), *sorted(self._below.get(folder, ())))
        return [each for each in related if disk.look(each).is_directory and checkout_of(disk, each) == root]


def read_projects(state: Path, disk: Disk) -> Projects:
    """What projects.json lists. Where that is unusable, Gemini CLI goes by a marker beside each memory."""
    with suppress(Malformed, OSError):
        projects: Projects = read_document(disk, state / "projects.json", _parse)
        return projects
    slugs = sorted(filter(_SLUG.fullmatch, disk.names_or_none(state / "tmp")))
    markers = (disk.start_of(state / "tmp" / slug / ".project_root", _LONGEST_PATH) for slug in slugs)
    return Projects({os.fsdecode(marker.strip()): slug for marker, slug in zip(markers, slugs, strict=True)})


def _parse(text: str) -> Projects:
    slugs = dig(parse_json(text), "projects")
    if not isinstance(slugs, dict) or not all(
        isinstance(each, str) and _SLUG.fullmatch(each) for each in slugs.values()
    ):
        raise Malformed("of the wrong shape")
    return Projects(slugs)


def _is_a_folders_path(path: str) -> bool:
    return os.path.isabs(path) and path.isprintable() and len(path) <= _LONGEST_PATH
