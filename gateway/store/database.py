"""Opens history.sqlite and keeps its schema current."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from gateway.store import format2, format3
from memory_doctor.errors import StateError
from memory_doctor.text import printable
from repair_executor import durable

# What `reading` and `writing` yield. Outside the store it is only passed on, and never queried.
Transaction = sqlite3.Connection

_NOTE_COLUMNS = """agent_key TEXT NOT NULL, name BLOB NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL,
    sketch BLOB NOT NULL, over_limit INTEGER NOT NULL, recorded_at REAL NOT NULL"""

# Entry n takes a store from format n to n + 1. A released entry never changes: add one instead.
MIGRATIONS: Sequence[Sequence[str | Callable[[sqlite3.Connection, Path], None]]] = (
    (
        """CREATE TABLE agents (agent_key TEXT PRIMARY KEY, workspace BLOB NOT NULL, revision TEXT NOT NULL,
            seen_at REAL NOT NULL)""",
        f"CREATE TABLE notes ({_NOTE_COLUMNS}, PRIMARY KEY (agent_key, name)) WITHOUT ROWID",
        f"CREATE TABLE losses ({_NOTE_COLUMNS}, kind TEXT NOT NULL, since REAL NOT NULL)",
        """CREATE TABLE copies (path BLOB NOT NULL, sha256 TEXT NOT NULL, size INTEGER NOT NULL,
            seen_at REAL NOT NULL, PRIMARY KEY (path, sha256)) WITHOUT ROWID""",
        """CREATE TABLE passes (seq INTEGER PRIMARY KEY AUTOINCREMENT, agent_key TEXT NOT NULL,
            at REAL NOT NULL, entry TEXT NOT NULL)""",
        "CREATE INDEX passes_by_agent ON passes (agent_key, seq)",
        "CREATE INDEX passes_by_time ON passes (at)",
        """CREATE TABLE findings (id TEXT PRIMARY KEY, agent_key TEXT NOT NULL, agent_id TEXT,
            step TEXT NOT NULL, severity TEXT NOT NULL, finding TEXT NOT NULL, first_seen REAL NOT NULL,
            resolved_at REAL, announced INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX findings_by_agent ON findings (agent_key)",
        """CREATE TABLE verdicts (id TEXT PRIMARY KEY, verdict TEXT NOT NULL, note TEXT NOT NULL,
            actor TEXT NOT NULL, at REAL NOT NULL)""",
        """CREATE TABLE sessions (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
            agent_key TEXT NOT NULL, agent_id TEXT NOT NULL, type TEXT NOT NULL, access TEXT NOT NULL,
            consent INTEGER NOT NULL, status TEXT NOT NULL, process INTEGER NOT NULL,
            started_at REAL NOT NULL, completed_at REAL, counts TEXT, report TEXT)""",
        "CREATE INDEX sessions_by_agent ON sessions (agent_key, seq)",
        "CREATE TABLE live (only_row INTEGER PRIMARY KEY CHECK (only_row = 1), results TEXT NOT NULL)",
        """CREATE TABLE outbox (seq INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB NOT NULL,
            attempts INTEGER NOT NULL DEFAULT 0)""",
    ),
    (lambda connection, state_dir: format2.migrate(connection),),
    (format3.migrate,),
)

_IF_DAMAGED = ". Move it away and run `memory-doctor snapshot`, which finds the kept versions again."


class StoreUnusable(StateError):
    """The store cannot be read or written. `cause` completes "The history store …", and holds no path."""

    def __init__(self, path: Path, cause: str, reason: str) -> None:
        advice = _IF_DAMAGED if reason == "state_damaged" else ""
        super().__init__(printable(f"The history store {cause}: {path}{advice}"), reason=reason)
        self.cause = cause


class Database:
    """Opens one connection per transaction. With a rollback journal, reading leaves no file behind."""

    def __init__(self, state_dir: Path) -> None:
        self.state_dir = state_dir
        self.path = state_dir / "history.sqlite"
        self._previewing = threading.RLock()
        self._preview: tuple[object, sqlite3.Connection] | None = None

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    @property
    def is_being_written(self) -> bool:
        """Whether a write has begun and not committed. It cannot commit while the caller is `reading`."""
        return self.exists and os.path.lexists(f"{self.path}-journal")

    @contextmanager
    def reading(self, seconds: float | None = None) -> Iterator[sqlite3.Connection]:
        """Open a transaction that only reads. An absent or older store is brought up to date in memory.

        `seconds` shortens the wait for a locked store.
        """
        with self._errors(), closing(self._connect(seconds) if self.exists else _in_memory()) as connection:
            connection.execute("BEGIN")
            if self._version(connection) == len(MIGRATIONS):
                self._preview = None
                yield connection
                return
            with self._previewing:
                yield self._migrated_in_memory(connection)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction that commits at its end. The store is created or migrated first."""
        if not self.exists:
            durable.create_file(self.path, b"")
        with self._errors(), closing(self._connect()) as connection:
            connection.execute("PRAGMA secure_delete = ON")  # so that what is forgotten leaves the file
            connection.execute("BEGIN IMMEDIATE")
            self._migrate(connection)
            yield connection
            connection.execute("COMMIT")

    def compact(self) -> None:
        """Write the file anew. `secure_delete` misses what SQLite leaves in a page when it moves rows."""
        with self._errors(), closing(self._connect()) as connection:
            connection.execute("VACUUM")

    def _migrated_in_memory(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        """Copy the store and migrate the copy, once for as long as the file stays the same."""
        found = self.path.stat() if self.path.exists() else None
        stamp = found and (found.st_ino, found.st_size, found.st_ctime_ns)
        preview = self._preview
        if preview is None or preview[0] != stamp:
            copy = _in_memory()
            connection.backup(copy)
            copy.execute("BEGIN")
            self._migrate(copy)
            preview = self._preview = stamp, copy
        return preview[1]

    def _connect(self, seconds: float | None = None) -> sqlite3.Connection:
        uri = f"file:{quote(os.fsencode(self.path))}?mode=rw"
        return sqlite3.connect(uri, uri=True, timeout=seconds or durable.LOCK_SECONDS, isolation_level=None)

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            cause = f"has format {version}, and this Memory Doctor reads up to {len(MIGRATIONS)}"
            raise StoreUnusable(self.path, cause, "newer_format")
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        for version in range(self._version(connection), len(MIGRATIONS)):
            for step in MIGRATIONS[version]:
                if isinstance(step, str):
                    connection.execute(step)
                else:
                    step(connection, self.state_dir)
            connection.execute(f"PRAGMA user_version = {version + 1}")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                raise StoreUnusable(self.path, f"is damaged ({name})", "state_damaged") from error
            cause = (
                "cannot grow, as the disk is full" if name == "SQLITE_FULL" else f"cannot be used ({name})"
            )
            raise StoreUnusable(self.path, cause, "state_unusable") from error


class _SelfClosing(sqlite3.Connection):
    """Closes when its last reader lets go of it."""

    def __del__(self) -> None:
        self.close()


def _in_memory() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, factory=_SelfClosing)
