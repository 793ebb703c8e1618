"""Opens and names things in a host's folders by directory descriptor, so no link can redirect a write."""

import ctypes
import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memory_doctor.scan.disk import os_error

_DIRECTORY = os.O_DIRECTORY | os.O_NOFOLLOW | os.O_CLOEXEC
# An ancestor need only be searchable, not readable.
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | _DIRECTORY
_LIBC = ctypes.CDLL(None, use_errno=True)
_EXCLUSIVE_RENAME = ("renameatx_np", 0x4) if sys.platform == "darwin" else ("renameat2", 0x1)
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


@contextmanager
def parent_of(target: Path) -> Iterator[int]:
    """The folder that holds `target`, reached from the root without following a link."""
    descriptor = os.open("/", _PASS_THROUGH)
    try:
        for name in target.parent.parts[1:]:
            descriptor, above = os.open(name, _PASS_THROUGH, dir_fd=descriptor), descriptor
            os.close(above)
        descriptor, above = open_directory(".", descriptor), descriptor
        os.close(above)
        yield descriptor
    finally:
        os.close(descriptor)


def open_directory(name: str, parent: int) -> int:
    return os.open(name, os.O_RDONLY | _DIRECTORY, dir_fd=parent)


def look(name: str, parent: int) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=parent, follow_symlinks=False)
    except FileNotFoundError:
        return None


def publish(temporary: str, name: str, parent: int) -> None:
    """Give a file or directory its name, or raise `FileExistsError`. Nothing is ever replaced."""
    try:
        _rename_exclusively(temporary, name, parent)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        _publish_without_rename(temporary, name, parent)


def _rename_exclusively(temporary: str, name: str, parent: int) -> None:
    function, flag = _EXCLUSIVE_RENAME
    rename = getattr(_LIBC, function, None)
    if rename is None:
        raise os_error(errno.ENOSYS)
    if rename(parent, os.fsencode(temporary), parent, os.fsencode(name), flag):
        raise os_error(ctypes.get_errno())


def _publish_without_rename(temporary: str, name: str, parent: int) -> None:
    """Do what `publish` does on a file system that has no exclusive rename, such as NFS."""
    if stat.S_ISDIR(os.stat(temporary, dir_fd=parent, follow_symlinks=False).st_mode):
        # mkdir claims the name, and a rename can replace only an empty directory: this one.
        os.mkdir(name, 0o700, dir_fd=parent)
        os.rename(temporary, name, src_dir_fd=parent, dst_dir_fd=parent)
    else:
        os.link(temporary, name, src_dir_fd=parent, dst_dir_fd=parent, follow_symlinks=False)
        os.unlink(temporary, dir_fd=parent)
