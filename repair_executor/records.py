"""What one execution keeps in the state folder.

unfinished/<id>              exists from before the first record until the outcome is audited
repairs/<id>/lock.json       who held the workspace's lock, and for which request
repairs/<id>/backup.json     the state of every target beforehand
repairs/<id>/rollback.json   the steps, each with the temporary name that it may use
repairs/<id>/created.jsonl   each creation's inode, on disk before it has its name
repairs/<id>/result.json     pending, then final
repairs/<id>/removed/        what an undo took away

An edit has no lock.json, backup.json or result.json. It has these instead:

repairs/<id>/edit.json       the files to replace, and how far the work has come
repairs/<id>/replaced/       the original of each, and whatever came out of its place
erasing/<id>                 for an edit that removes secrets, until the state folder has none of them

The caller adds these, and a keep has nothing else:

undo/<id>.review             which changes awaited review beforehand
undo/<id>.follows            the id of the execution that the same command made before this one
"""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from memory_doctor.commands import PROGRAM
from memory_doctor.errors import InvalidInput, StateError
from memory_doctor.files import posix
from memory_doctor.files.access import Access
from memory_doctor.models.base import Payload
from memory_doctor.terms import CreateAction
from repair_executor import documents, durable
from repair_executor.results import EXECUTION_ID, ExecutionResult

# "edit" also stands for the rollback of an edit.
Operation = Literal["execute", "rollback", "edit"]


class Step(Payload):
    proposal_id: str
    action: CreateAction
    # With no link in it.
    target: str
    shown_target: str
    temporary_name: str
    sha256: str | None = None
    # Without either, only the owner has access. `mode` is a directory's, and `access` a file's.
    mode: int | None = None
    access: Access | None = None


class Unfinished(documents.Record):
    workspace: str
    operation: Operation


class LockRecord(documents.Record):
    workspace: str
    request_hash: str
    actor: str
    process: int
    at: str


class BackupManifest(documents.Record):
    """The targets' state before a repair. A repair only creates, so all it says is that they were absent."""

    absent: list[str]


class RollbackPlan(documents.Record):
    steps: list[Step]


class StoredResult(documents.Record):
    state: Literal["pending", "final", "rolled-back"]
    result: ExecutionResult


class Identity(NamedTuple):
    """Recognises what a repair created. Inode numbers are reused, so it also holds what a write changes."""

    inode: int
    mode: int
    size: int
    mtime_ns: int

    @classmethod
    def of(cls, stat: os.stat_result) -> "Identity":
        return cls(stat.st_ino, stat.st_mode, stat.st_size, stat.st_mtime_ns)


class Records:
    def __init__(self, state_dir: Path, execution_id: str) -> None:
        if not re.fullmatch(EXECUTION_ID, execution_id):
            raise InvalidInput("An execution id is 8 to 128 letters, digits, dots, dashes or underscores.")
        self.state_dir = state_dir
        self.execution_id = execution_id
        self.folder = state_dir / "repairs" / execution_id
        self.marker_path = state_dir / "unfinished" / execution_id
        self.lock_path = self.folder / "lock.json"
        self.backup_path = self.folder / "backup.json"
        self.plan_path = self.folder / "rollback.json"
        self.result_path = self.folder / "result.json"
        self.removed_folder = self.folder / "removed"
        self.edit_path = self.folder / "edit.json"
        self.replaced_folder = self.folder / "replaced"
        self.erasing_path = state_dir / "erasing" / execution_id
        self.review_path = state_dir / "undo" / f"{execution_id}.review"
        self.follows_path = state_dir / "undo" / f"{execution_id}.follows"
        self.undo_command = f"{PROGRAM} undo {execution_id} --yes"
        self._journal = self.folder / "created.jsonl"

    def claim(self, workspace: str, operation: Operation) -> bool:
        marker = Unfinished(workspace=workspace, operation=operation)
        return durable.create_file(self.marker_path, documents.encode_record(marker))

    def marker(self) -> Unfinished | None:
        return documents.read_record(self.marker_path, Unfinished)

    def is_edit(self) -> bool:
        if self.edit_path.exists() or self.lock_path.exists():
            return self.edit_path.exists()
        marker = self.marker()
        return marker is not None and marker.operation == "edit"

    def close(self) -> None:
        durable.remove_file(self.marker_path)

    def abandon(self) -> None:
        """Remove all of these records. Use it only for an execution that has created nothing."""
        # In this order, a kill leaves no text without its record, and no record without those that it needs.
        for folder in (self.replaced_folder, self.removed_folder):
            shutil.rmtree(folder, ignore_errors=True)
        for path in (self.result_path, self.edit_path):
            with suppress(OSError):
                path.unlink()
        shutil.rmtree(self.folder, ignore_errors=True)
        self.close()

    def lock_record(self) -> LockRecord:
        return self._required(self.lock_path, LockRecord)

    def steps(self) -> list[Step]:
        return self._required(self.plan_path, RollbackPlan).steps

    def stored(self) -> StoredResult | None:
        return documents.read_record(self.result_path, StoredResult)

    def store(self, state: Literal["pending", "final", "rolled-back"], result: ExecutionResult) -> None:
        documents.write_record(self.result_path, StoredResult(state=state, result=result))

    def note_creation(self, number: int, identity: Identity) -> None:
        line = f"[{','.join(map(str, (number, *identity)))}]\n".encode()
        with durable.state_errors(self._journal):
            descriptor = os.open(self._journal, os.O_WRONLY | os.O_APPEND)
            try:
                durable.write_all(descriptor, line)
                posix.flush(descriptor)
            finally:
                os.close(descriptor)

    def start_journal(self) -> None:
        durable.write_file(self._journal, b"")

    def creations(self) -> dict[int, Identity]:
        """Read what each step created, by step number. A torn line is skipped: its file was never named."""
        lines = re.findall(
            rb"^\[(-?\d+(?:,-?\d+){4})\]$", durable.read_file(self._journal) or b"", re.MULTILINE
        )
        rows = ([int(value) for value in line.split(b",")] for line in lines)
        return {row[0]: Identity(*row[1:]) for row in rows}

    def _required(self, path: Path, model: type[documents.R]) -> documents.R:
        record = documents.read_record(path, model)
        if record is None:
            raise StateError(f"{path} is missing. Restore it from a backup.", reason="state_damaged")
        return record


def new_execution_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + secrets.token_hex(4)


def workspace_lock(
    state_dir: Path, workspace: str, seconds: float = durable.LOCK_SECONDS
) -> AbstractContextManager[None]:
    return durable.locked(_lock_path(state_dir, workspace), "Another repair", seconds)


def is_locked(state_dir: Path, workspace: str) -> bool:
    """Whether a process holds the workspace's lock. It neither waits nor writes."""
    with suppress(OSError), _lock_path(state_dir, workspace).open("rb") as lock:
        return not posix.try_lock(lock.fileno(), shared=True)
    return False


def _lock_path(state_dir: Path, workspace: str) -> Path:
    return state_dir / "locks" / f"{hashlib.sha256(os.fsencode(workspace)).hexdigest()[:32]}.lock"


def executions_in(state_dir: Path, folder: Literal["unfinished", "repairs", "erasing"]) -> Iterator[Records]:
    with durable.state_errors(state_dir / folder, "read"), suppress(FileNotFoundError, NotADirectoryError):
        names = sorted(os.listdir(state_dir / folder))
        yield from (Records(state_dir, name) for name in names if re.fullmatch(EXECUTION_ID, name))
