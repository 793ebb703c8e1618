"""Finds the git checkout that a folder belongs to, as the host does: from files, without running git."""

import os
from pathlib import Path

from memory_doctor.files.disk import Disk

_LONGEST_POINTER_BYTES = 8192


def working_tree(disk: Disk, folder: Path) -> Path | None:
    """The nearest folder, from this one upwards, that holds a `.git`. The host does not look inside it."""
    return next((each for each in (folder, *folder.parents) if disk.look(each / ".git").target), None)


def project_of(disk: Disk, folder: Path) -> Path:
    """The folder whose memory the host loads in this one: its main checkout, or else the folder itself."""
    tree = working_tree(disk, folder)
    return _main_checkout(disk, tree) or tree if tree else folder


def worktrees_of(disk: Disk, project: Path) -> list[Path]:
    """The linked worktrees that a checkout or a bare repository has on record. They may have gone."""
    records = (project / ".git" if disk.look(project / ".git").exists else project) / "worktrees"
    pointers = (_follow(disk, records / name / "gitdir") for name in sorted(disk.names_or_none(records)))
    return [pointer.parent for pointer in pointers if pointer]


def _main_checkout(disk: Disk, tree: Path) -> Path | None:
    """The main checkout of a linked worktree whose repository points back to it.

    It is None for any other folder, and so for a submodule.
    """
    record = _follow(disk, tree / ".git", "gitdir:")
    common = record and _follow(disk, record / "commondir")
    if not record or not common or record.parent != common / "worktrees":
        return None
    if _follow(disk, record / "gitdir") != Path(disk.real(tree / ".git")):
        return None
    return common.parent if common.name == ".git" else common


def _follow(disk: Disk, file: Path, label: str = "") -> Path | None:
    """The real path that one of git's pointer files names after `label`."""
    try:
        text = os.fsdecode(disk.read(file, limit=_LONGEST_POINTER_BYTES)).strip()
    except OSError:
        return None
    target = text.removeprefix(label).strip() if text.startswith(label) else ""
    return Path(disk.real(file.parent / target)) if target else None
