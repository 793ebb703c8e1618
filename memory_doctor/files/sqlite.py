"""Reads a host's live SQLite file without leaving a trace.

`mode=ro` would create `-wal` and `-shm` files beside a closed database and write to the `-shm` of an
open one, while `immutable=1` would miss rows that are still in the WAL. So the way in depends on which
sidecar files exist.
"""

import os
import shutil
import sqlite3
import stat
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from memory_doctor.errors import errno_name
from memory_doctor.files import posix
from memory_doctor.files.disk import Disk, OffLimits
from memory_doctor.files.entry import PLACEHOLDER_ERRNO, require_downloaded

T = TypeVar("T")
Reader = Callable[[sqlite3.Connection], T]

_LARGEST_FULLY_CHECKED_BYTES = 128 * 1024 * 1024
_ATTEMPTS = 12
_PAUSE_SECONDS = 0.02
# The bytes that SQLite locks to mark a reader of the main file.
_SHARED_FIRST, _SHARED_SIZE = 0x40000002, 510
# Closing any handle on a file drops all of the process's locks on it, so one thread reads it at a time.
_READING = [threading.Lock() for _ in range(64)]


class DatabaseUnreadable(Exception):
    """A database could not be read. The message is an errno or an SQLite error name, never its own words."""


class DatabaseDamaged(DatabaseUnreadable):
    pass


class DatabaseBusy(DatabaseUnreadable):
    pass


class DatabaseTooNew(DatabaseUnreadable):
    """Its schema uses something that this Python's SQLite does not know."""


class _Changed(Exception):
    pass


def read_database(disk: Disk, path: Path, read: Reader[T]) -> T:
    """`read(connection)` on one consistent state of the file; it may be called more than once.

    The result is reused while the file is unchanged, for a `read` that compares equal.
    """
    if not disk.may_read(path):
        raise DatabaseUnreadable(errno_name(OffLimits()))
    if not disk.look(path).is_file:
        raise DatabaseUnreadable("not a regular file")
    real = disk.real(path)
    try:
        return disk.derive((read, real), [real, real + "-wal"], lambda: _read_patiently(real, read))
    except (DatabaseDamaged, DatabaseTooNew):
        raise
    except DatabaseUnreadable:
        disk.mark_uncacheable()
        raise


def table_names(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def column_names(connection: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def check_pages(connection: sqlite3.Connection, essential: list[str]) -> None:
    """Check the tables for damage, and raise `DatabaseDamaged` if there is any.

    In a large file only the `essential` ones are checked, to stay quick. It goes table by table, since one
    constraint that needs a newer SQLite would fail the check of the whole file.
    """
    (size,) = connection.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    stored = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
    for table in essential if size > _LARGEST_FULLY_CHECKED_BYTES else [name for (name,) in stored]:
        try:
            (verdict,) = connection.execute("SELECT * FROM pragma_quick_check(?)", (table,)).fetchone()
        except sqlite3.OperationalError as error:
            if not _needs_newer_sqlite(error):
                raise
        else:
            if verdict != "ok":
                raise DatabaseDamaged("SQLITE_CORRUPT")


def _read_patiently(path: str, read: Reader[T]) -> T:
    with _READING[hash(path) % len(_READING)]:
        for attempt in range(_ATTEMPTS):
            try:
                return _read_once(path, read, impatient=attempt >= 2)
            except (_Changed, BlockingIOError, FileNotFoundError, DatabaseBusy):
                time.sleep(_PAUSE_SECONDS)
            except OSError as error:
                cause = "a cloud placeholder" if error.errno == PLACEHOLDER_ERRNO else errno_name(error)
                raise DatabaseUnreadable(cause) from None
    raise DatabaseBusy("another process kept it busy")


def _read_once(path: str, read: Reader[T], impatient: bool) -> T:
    sidecars = _sidecars(path)
    for suffix in ("", *sidecars):
        require_downloaded(path + suffix)
    if {"-wal", "-shm"} <= sidecars:
        with _reader_lock(path):
            if _sidecars(path) != sidecars:
                raise _Changed
            return _query(path, "mode=ro&readonly_shm=1", read)
    # A copy is over sooner than a query, so it also fits between the writes of a busy host.
    if sidecars - {"-shm"} or impatient:
        return _read_private_copy(path, read)
    with _unchanged(path):
        return _query(path, "mode=ro&immutable=1", read)


def _read_private_copy(path: str, read: Reader[T]) -> T:
    with tempfile.TemporaryDirectory(prefix="memory-doctor-") as folder:
        copy = os.path.join(folder, "copy")
        with _unchanged(path):
            for suffix in ("", *(_sidecars(path) - {"-shm"})):
                shutil.copyfile(path + suffix, copy + suffix)
        return _query(copy, "mode=rw", read)


def _sidecars(path: str) -> set[str]:
    present = {suffix for suffix in ("-wal", "-shm", "-journal") if os.path.lexists(path + suffix)}
    if any(_is_irregular(path + suffix) for suffix in present):
        raise DatabaseUnreadable("a sidecar is not a regular file")
    return present


def _is_irregular(path: str) -> bool:
    """Whether something other than a regular file has this name. One that has just gone is no fault."""
    try:
        return not stat.S_ISREG(os.lstat(path).st_mode)
    except FileNotFoundError:
        return False


@contextmanager
def _reader_lock(path: str) -> Iterator[None]:
    """Keep a closing writer from deleting the WAL, which SQLite would then create again for us."""
    with open(path, "rb") as handle:
        posix.lock_for_reading(handle.fileno(), _SHARED_FIRST, _SHARED_SIZE)
        yield


@contextmanager
def _unchanged(path: str) -> Iterator[None]:
    """Discard whatever was read, or failed to be read, while the file was being written."""

    def state() -> list[tuple[str, int, int, int]]:
        stats = {suffix: os.stat(path + suffix) for suffix in ["", *sorted(_sidecars(path))]}
        return [(suffix, each.st_ino, each.st_size, each.st_ctime_ns) for suffix, each in stats.items()]

    before = state()
    try:
        yield
    finally:
        if state() != before:
            raise _Changed


def _query(path: str, parameters: str, read: Reader[T]) -> T:
    uri = f"file:{quote(os.fsencode(path))}?{parameters}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=0.2, isolation_level=None)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            connection.execute("PRAGMA query_only = ON")
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("BEGIN")
            return read(connection)
    except sqlite3.Error as error:
        raise _translated(error) from None


def _translated(error: sqlite3.Error) -> DatabaseUnreadable:
    name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL", "SQLITE_READONLY")):
        return DatabaseBusy(name)
    if _needs_newer_sqlite(error):
        return DatabaseTooNew(f"written by a newer SQLite than {sqlite3.sqlite_version}")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return DatabaseDamaged(name)
    return DatabaseUnreadable(name)


def _needs_newer_sqlite(error: sqlite3.Error) -> bool:
    signs = ("unknown function", "no such function", "no such module", "syntax error", "unknown table option")
    return any(sign in str(error) for sign in signs)
