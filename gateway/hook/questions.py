"""Asks a `Disk`'s questions again, without importing what a `Disk` needs. Answers are plain values."""

import errno
import os
import stat
from collections.abc import Callable

from memory_doctor import limits


def ask(kind: str, path: str) -> object:
    """The answer as `comparable` gives it. A failure is its errno."""
    try:
        return _ASKERS[kind](path)
    except OSError as error:
        return error.errno or errno.EIO
    except ValueError:
        return errno.EINVAL


def comparable(answer: object) -> object:
    """A `Disk`'s answer, with each `Stat` made plain."""
    if isinstance(answer, dict):
        return {name: comparable(each) for name, each in answer.items()}
    return _without_folder_times(tuple(answer)) if isinstance(answer, tuple) else answer


def _without_folder_times(fields: tuple[int, ...]) -> tuple[int, ...]:
    """Drop what changes with a folder's content. Where that content matters, its names were asked for."""
    mode, inode, device, _, uid, gid = fields[:6]
    return (mode, inode, device, uid, gid) if stat.S_ISDIR(mode) else fields


def _fields(found: os.stat_result) -> tuple[int, ...]:
    # The first seven of a stat result are those of a `Stat`.
    return _without_folder_times((*found[:7], found.st_mtime_ns, found.st_ctime_ns))


def _listing(folder: str) -> object:
    with os.scandir(folder) as entries:
        listed = zip(entries, range(limits.FILES_PER_AGENT + 1), strict=False)
        return {entry.name: _fields(entry.stat(follow_symlinks=False)) for entry, _ in listed}


def _denial(path: str) -> object:
    needed = os.R_OK | os.X_OK if stat.S_ISDIR(os.stat(path).st_mode) else os.R_OK
    return 0 if os.access(path, needed, effective_ids=True) else errno.EACCES


_ASKERS: dict[str, Callable[[str], object]] = {
    "lstat": lambda path: _fields(os.lstat(path)),
    "stat": lambda path: _fields(os.stat(path)),
    "names": lambda path: frozenset(os.listdir(path)),
    "listing": _listing,
    "denial": _denial,
    "real": lambda path: os.path.realpath(path),
}
