"""Files in the doctor's own state folder: private, whole or absent, and on disk before a call returns.

Root creates each for the owner of its folder, so that it locks no user out. Every failure is a `StateError`.
"""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memory_doctor.errors import Busy, StateError, errno_name
from memory_doctor.files import posix
from memory_doctor.text import printable

FILE_MODE = 0o600
FOLDER_MODE = 0o700
LOCK_SECONDS = 10.0

_ADVICE = {
    errno.ENOSPC: "The disk is full; free some space.",
    errno.EDQUOT: "The disk quota is used up; free some space.",
}


@contextmanager
def state_errors(path: Path | str, verb: str = "write") -> Iterator[None]:
    """Turn an `OSError` into a `StateError` that names `path` and the cause."""
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, "Check the state folder, or choose another with --state-dir.")
        cause = f"{errno_name(error)}: {error.strerror}"
        raise StateError(printable(f"Cannot {verb} {path} ({cause}). {advice}")) from error


def make_folder(folder: Path) -> Path:
    """Create it and its missing parents as 0700, whatever the umask. One that exists is left as it is."""
    if not os.path.isdir(folder):
        make_folder(folder.parent)
        with state_errors(folder, "create"):
            try:
                posix.make_private_folder(folder)
            except FileExistsError:
                if not os.path.isdir(folder):
                    raise
            flush_folder(folder.parent)
    return folder


def write_file(path: Path, data: bytes) -> None:
    """Create or replace a 0600 file, and any folder that it needs."""
    with _staged(path, data) as staged:
        os.replace(staged, path)


def create_file(path: Path, data: bytes) -> bool:
    """Like `write_file`, but a file that exists stays as it is, and the answer is then False."""
    with _staged(path, data) as staged:
        try:
            os.link(staged, path)
        except FileExistsError:
            return False
    return True


def read_file(path: Path) -> bytes | None:
    """Read a file, or return None if there is none."""
    with state_errors(path, "read"):
        try:
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None


def remove_file(path: Path) -> None:
    with state_errors(path, "remove"), suppress(FileNotFoundError):
        os.unlink(path)
        flush_folder(path.parent)


def refuse_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        message = f"{path} has format {version}, and this Memory Doctor reads up to {known}. Upgrade it."
        raise StateError(printable(message), reason="newer_format")


@contextmanager
def locked(path: Path, holder: str, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """Exclude other threads and processes. `holder` says who else takes the lock, as in "Another repair".

    The lock file is never to be deleted: that would admit a second holder.
    """
    from filelock import FileLock, Timeout

    make_folder(path.parent)
    lock = FileLock(path, mode=FILE_MODE, fallback_to_soft=False)
    with state_errors(path, "lock"):
        os.close(posix.open_private(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
        try:
            lock.acquire(timeout=seconds, poll_interval=0.01)
        except Timeout:
            raise Busy(f"{holder} held the lock for {seconds:g} seconds. Try again.") from None
    try:
        yield
    finally:
        lock.release()


def write_all(descriptor: int, data: bytes) -> None:
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]


def flush_folder(folder: Path | str, parent: int | None = None) -> None:
    """Make a folder's names durable. `parent` is the descriptor that a relative `folder` starts at."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY, dir_fd=parent)
    try:
        posix.flush(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems cannot flush a directory
            raise
    finally:
        os.close(descriptor)


@contextmanager
def _staged(path: Path, data: bytes) -> Iterator[Path]:
    staged = make_folder(path.parent) / f".{secrets.token_hex(8)}.tmp"
    with state_errors(path):
        descriptor = posix.open_private(staged, os.O_WRONLY | os.O_EXCL)
        try:
            write_all(descriptor, data)
            posix.flush(descriptor)
            yield staged
        finally:
            os.close(descriptor)
            with suppress(FileNotFoundError):
                os.unlink(staged)
        flush_folder(path.parent)
