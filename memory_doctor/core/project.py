"""The files of an agent's project that look meant for an agent, wherever in it they lie."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memory_doctor.core.redaction import PathNamer
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import is_apple_double
from memory_doctor.files.git import checkout_of, git_folders
from memory_doctor.files.walk import HOST_FOLDER, Walk, walk_project


@dataclass(frozen=True)
class ProjectFiles:
    """`root` is the checkout around the `start` folder, or else that folder."""

    root: Path
    start: Path
    walk: Walk

    @classmethod
    def around(cls, start: Path, disk: Disk, namer: PathNamer, home: Path) -> "ProjectFiles":
        """A home folder is not walked: what lies below it is other projects'."""
        roots = (each for each in (checkout_of(disk, start), start) if each and namer.may_name(each))
        root = next(
            (each for each in roots if not Path(disk.real(home)).is_relative_to(disk.real(each))), None
        )
        if root is None or not disk.look(root).is_directory or not disk.may_read(root):
            return cls(start, start, Walk())
        walk = disk.survey(walk_project, root)
        # By these the hook, which does not walk again, learns of most new files.
        disk.look(git_folders(disk, root)[0] / "logs/HEAD")
        for folder in walk.near_the_top:
            disk.watch(os.path.join(root, folder))
        return cls(root, start, walk)

    def folders_with(self, names: Collection[str]) -> list[Path]:
        """The folders that have a file or a host's folder of such a name, each before those below it.

        A name can be a path, such as `.github/instructions`. The start folder and those above it are left
        out, as is all within a skill or a host's own folder.
        """
        found = (path.rpartition("/") for path in (*self.files, *self.walk.host_folders))
        folders = {tuple(folder.split("/")) for folder, _, name in found if name in names and folder}
        for inner in (f"/{name}/" for name in names if "/" in name):
            around = (f"{path}/".partition(inner) for path in self.files)
            folders |= {tuple(folder.split("/")) for folder, is_there, _ in around if is_there}
        plain = (parts for parts in sorted(folders) if not any(map(HOST_FOLDER.fullmatch, parts)))
        return [path for parts in plain if not self.start.is_relative_to(path := self.root.joinpath(*parts))]

    @cached_property
    def files(self) -> list[str]:
        """The walk's files, less those that are only part of a skill."""
        skills = {os.path.dirname(each) for each in self.walk.files if each.endswith("/SKILL.md")}
        skills = {each for each in skills if "skills" in each.split("/")}
        return [
            each
            for each in self.walk.files
            if skills.isdisjoint(_folders_of(os.path.dirname(each) if each.endswith("/SKILL.md") else each))
        ]

    def other_than(self, disk: Disk, paths: Iterable[str]) -> list[Path]:
        """The files with text that are none of these under any name, and the folders that were left out."""
        known = set(paths)
        others = [disk.look(path) for name in self.files if (path := f"{self.root}/{name}") not in known]
        others = [each for each in others if not is_apple_double(each.path.name)]
        targets = {disk.look(path).target for path in known} if others else set()
        files = [
            each.path for each in others if each.target and each.target.size and each.target not in targets
        ]
        return [*files, *(self.root / folder for folder in self.walk.left_out)]

    def name_of(self, folder: Path) -> str:
        return os.path.relpath(folder, self.root)


def has_nested(disk: Disk, start: Path, home: Path, names: Collection[str]) -> bool:
    """Whether the checkout around a folder has such a file or host's folder elsewhere than on its chain."""
    root = checkout_of(disk, start)
    files = ProjectFiles.around(start, disk, PathNamer([root]), home) if root else None
    return bool(files and files.folders_with(names))


def _folders_of(path: str) -> Iterator[str]:
    while path := os.path.dirname(path):
        yield path
