"""The questions that a diagnosis puts to the file system, each by its kind and a path.

The hook asks them again on every run, so this does without `typing`, `pathlib` and `dataclasses`.
"""

import errno
import os
import stat
from collections import namedtuple
from collections.abc import Callable
from operator import attrgetter

from memory_doctor import limits

_FIELDS = attrgetter(
    "st_mode", "st_ino", "st_dev", "st_nlink", "st_uid", "st_gid", "st_size", "st_mtime_ns", "st_ctime_ns"
)


class Stat(namedtuple("Stat", "mode inode device links uid gid size mtime_ns ctime_ns")):
    """A file's status. Two equal values mean an unchanged file, once its timestamp has settled."""

    __slots__ = ()
    mode: int
    inode: int
    device: int
    links: int
    uid: int
    gid: int
    size: int
    mtime_ns: int
    ctime_ns: int


def ask(kind: str | Callable[[str], object], path: str) -> object:
    """The answer, or the errno of a failure. A kind that is a function is a survey, and gives it itself."""
    try:
        return (_ASKERS[kind] if isinstance(kind, str) else kind)(path)
    except OSError as error:
        return error.errno or errno.EIO
    except ValueError:  # a NUL or a lone surrogate, out of some config file
        return errno.EINVAL


def comparable(answer: object) -> object:
    """An answer as plain values, less what changes with a folder's content, for which its names are asked."""
    if isinstance(answer, Stat):
        return (*answer[:3], answer.uid, answer.gid) if stat.S_ISDIR(answer.mode) else answer[:]
    return {name: comparable(each) for name, each in answer.items()} if isinstance(answer, dict) else answer


def real_path(path: str | os.PathLike[str]) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):
        return os.fspath(path)


def _stat(path: str) -> Stat:
    return Stat._make(_FIELDS(os.stat(path)))


def _listing(folder: str) -> dict[str, Stat]:
    found: dict[str, Stat] = {}
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_CLOEXEC)
    try:
        with os.scandir(descriptor) as entries:
            for entry in entries:
                try:
                    found[entry.name] = tuple.__new__(Stat, _FIELDS(entry.stat(follow_symlinks=False)))
                except FileNotFoundError:
                    continue
                if len(found) > limits.FILES_PER_AGENT:
                    break
    finally:
        os.close(descriptor)
    return found


def _denial(path: str) -> int:
    needed = os.R_OK
    if stat.S_ISDIR(os.stat(path).st_mode):
        # `access` gives no errno, by which to tell the privacy settings of macOS from a mode.
        os.close(os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_CLOEXEC))
        needed |= os.X_OK
    return 0 if os.access(path, needed, effective_ids=True) else errno.EACCES


_ASKERS: dict[str, Callable[[str], object]] = {
    "lstat": lambda path: Stat._make(_FIELDS(os.lstat(path))),
    "stat": _stat,
    # A kind of its own for a conclusion that rests on a folder's times.
    "timed": _stat,
    "names": lambda folder: frozenset(os.listdir(folder)),
    # The names that could be Markdown or folders. A new source file leaves them as they are.
    "outline": lambda folder: frozenset(
        name for name in os.listdir(folder) if name.endswith(".md") or "." not in name[1:]
    ),
    "listing": _listing,
    "denial": _denial,
    "link": os.path.islink,
    "real": real_path,
}
