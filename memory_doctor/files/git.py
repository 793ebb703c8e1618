"""Finds the git checkout that a folder belongs to, from git's files and without running it."""

import os
from collections.abc import Sequence
from pathlib import Path

from memory_doctor.files.disk import Disk

_LONGEST_POINTER_BYTES = 8192


def checkout_of(disk: Disk, folder: Path, markers: Sequence[str] = (".git",)) -> Path | None:
    """The nearest folder, from this one upwards, that holds a `.git` or another of these markers."""
    upwards = (folder, *folder.parents)
    return next((each for each in upwards if any(disk.look(each / name).target for name in markers)), None)


def chain_to(disk: Disk, folder: Path, markers: Sequence[str] = (".git",)) -> tuple[Path, ...]:
    """The folders from the checkout's root down to this one. Outside a checkout, this one alone."""
    root = checkout_of(disk, folder, markers) or folder
    return (*reversed(folder.parents), folder)[len(root.parents) :]


def project_of(disk: Disk, folder: Path) -> Path:
    """The main checkout that a folder belongs to, also from a worktree, or else the folder itself."""
    tree = checkout_of(disk, folder)
    return _main_checkout(disk, tree) or tree if tree else folder


def worktree_record(disk: Disk, tree: Path) -> Path | None:
    """The folder in which a repository keeps this linked worktree's state. A submodule has none."""
    record = _follow(disk, tree / ".git", "gitdir:")
    return record if record and record.parent.name == "worktrees" else None


def git_folders(disk: Disk, tree: Path) -> tuple[Path, Path]:
    """The folders that hold a checkout's index and its objects. They differ for a linked worktree."""
    dot_git = tree / ".git"
    own = _follow(disk, dot_git, "gitdir:") or (dot_git if disk.look(dot_git).exists else tree)
    return own, _follow(disk, own / "commondir") or own


def worktrees_of(disk: Disk, project: Path) -> list[Path]:
    """The linked worktrees that a checkout or a bare repository has on record. They may have gone."""
    records = (project / ".git" if disk.look(project / ".git").exists else project) / "worktrees"
    pointers = (_follow(disk, records / name / "gitdir") for name in sorted(disk.names_or_none(records)))
    return [pointer.parent for pointer in pointers if pointer]


def _main_checkout(disk: Disk, tree: Path) -> Path | None:
    """The main checkout of a linked worktree whose repository points back to it."""
    record = worktree_record(disk, tree)
    if not record or _follow(disk, record / "commondir") != (common := record.parent.parent):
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
