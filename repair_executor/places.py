"""Opens and names things in a host's folders by directory descriptor, so no link can redirect a write."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memory_doctor.files import posix
from memory_doctor.files.disk import os_error

_DIRECTORY = os.O_DIRECTORY | os.O_NOFOLLOW | os.O_CLOEXEC
# An ancestor need only be searchable, not readable.
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | _DIRECTORY
UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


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


def temporary_name() -> str:
    return f".memory-doctor-{secrets.token_hex(8)}.tmp"


def open_new(name: str, parent: int) -> int:
    """Create a file that only its owner may open, and open it for writing."""
    return os.open(
        name, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW | os.O_CLOEXEC, 0o600, dir_fd=parent
    )


@contextmanager
def opened(name: str, parent: int, flags: int = os.O_RDONLY) -> Iterator[int]:
    """Open a regular file. A link, a pipe or a folder raises `OSError`."""
    descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_CLOEXEC, dir_fd=parent)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        yield descriptor
    finally:
        os.close(descriptor)


def read(name: str, parent: int) -> bytes:
    with opened(name, parent) as descriptor, os.fdopen(descriptor, "rb", closefd=False) as stream:
        return stream.read()


def look(name: str, parent: int) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=parent, follow_symlinks=False)
    except FileNotFoundError:
        return None


def publish(temporary: str, name: str, parent: int) -> None:
    """Give a file or directory its name, or raise `FileExistsError`. Nothing is ever replaced."""
    if look(name, parent):  # some mounts ignore the flag that forbids replacing
        raise os_error(errno.EEXIST)
    try:
        posix.rename(temporary, name, parent, exchange=False)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
        _publish_without_rename(temporary, name, parent)


def exchange(one: str, other: str, parent: int) -> None:
    """Swap what two names stand for, atomically. Where that cannot be done, the errno is in `UNSUPPORTED`."""
    posix.rename(one, other, parent, exchange=True)


def _publish_without_rename(temporary: str, name: str, parent: int) -> None:
    """Do what `publish` does on a file system that has no exclusive rename, such as NFS."""
    if stat.S_ISDIR(os.stat(temporary, dir_fd=parent, follow_symlinks=False).st_mode):
        # mkdir claims the name, and a rename can replace only an empty directory: this one.
        os.mkdir(name, 0o700, dir_fd=parent)
        os.rename(temporary, name, src_dir_fd=parent, dst_dir_fd=parent)
    else:
        os.link(temporary, name, src_dir_fd=parent, dst_dir_fd=parent, follow_symlinks=False)
        os.unlink(temporary, dir_fd=parent)
