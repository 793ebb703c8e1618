"""Finds what the doctor did last, and what undoing that would do. `apply.rollback` then undoes it."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from gateway.history import review
from gateway.installation import Installation
from memory_doctor import limits
from memory_doctor.cures.plan import sha256_of
from memory_doctor.errors import NotFound
from memory_doctor.files.disk import Disk
from memory_doctor.text import iso_time
from repair_executor import durable
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, AuditRecord
from repair_executor.creating.outcome import ROLLBACK
from repair_executor.edit_records import ERASED, original_path, read_edit
from repair_executor.records import Records


class Undoing(NamedTuple):
    """What an undo would make of one file or folder. None stands for no file, and no text is masked."""

    path: str
    now: bytes | None = None
    then: bytes | None = None
    # Stands before the two texts, or in their place.
    remark: str | None = None


class Execution(NamedTuple):
    """Something that the doctor did, as the audit log names it, and what its undoing would do."""

    id: str
    action: str
    agent_id: str
    at: str
    files: list[Undoing]
    # The files whose changes, and the agents whose going, would await review again.
    kept: list[str]


def join(installation: Installation, execution_ids: Sequence[str]) -> None:
    """Record that one command made these executions, in this order, so that one `undo` takes back all."""
    for earlier, later in pairwise(execution_ids):
        durable.write_file(Records(installation.state_dir, later).follows_path, earlier.encode())


def latest(installation: Installation) -> Iterator[list[Execution]]:
    """For each command, newest first, those of its executions that have not been undone, newest first."""
    seen = set[str]()
    for record in _audited(installation):
        standing, execution_id = [], record.execution_id
        while execution_id and execution_id not in seen:
            seen.add(execution_id)
            standing += [describe(installation, execution_id)] if stands(installation, execution_id) else []
            earlier = durable.read_file(Records(installation.state_dir, execution_id).follows_path)
            execution_id = earlier.decode(errors="replace") if earlier else None
        if standing:
            yield standing


def stands(installation: Installation, execution_id: str) -> bool:
    """Whether there is anything of this execution to take back."""
    records, kept = (
        Records(installation.state_dir, execution_id),
        review.record_of(installation, execution_id),
    )
    if kept and not kept.is_undone:
        return True
    if edit := read_edit(records):
        return edit.state != "undone"
    stored = records.stored()
    return stored is not None and stored.state == "final" and stored.result.status != "failure"


def describe(installation: Installation, execution_id: str) -> Execution:
    records, kept = (
        Records(installation.state_dir, execution_id),
        review.record_of(installation, execution_id),
    )
    record = next((each for each in _audited(installation) if each.execution_id == execution_id), None)
    if record is None and not (records.marker_path.exists() or records.folder.exists()):
        message = f"There is no execution {execution_id}. `memory-doctor audit list` shows them."
        raise NotFound(message, reason="unknown_execution")
    # A kill can come before the first audit record.
    what = (
        (record.action, record.agent_id or "", record.at) if record else ("edit", "", iso_time(time.time()))
    )
    paths = [path for each in kept.kept.values() for path in each.paths] if kept else []
    files = list(_undoings(records)) if records.plan_path.exists() else []
    return Execution(execution_id, *what, files, list(dict.fromkeys(paths)))


def _audited(installation: Installation) -> Iterator[AuditRecord]:
    """The audit log's records of executions, newest first, without their denials and rollbacks."""
    for _, record in AuditLog(installation.state_dir).records_backwards():
        if record.execution_id and record.action != ROLLBACK and record.outcome in (INTENT, "success"):
            yield record


def _undoings(records: Records) -> Iterator[Undoing]:
    edit = read_edit(records)
    for each in edit.replacements if edit else ():
        now, original = _read(each.target), durable.read_file(original_path(records, each))
        if each.is_void:
            yield Undoing(each.target, remark=ERASED)
        elif not (each.after.matches(now) or each.before.matches(now) or (now is None and each.removed)):
            yield Undoing(each.target, remark="It has changed since, so it cannot be put back.")
        elif not each.before.matches(original):
            yield Undoing(each.target, remark="Its original is no longer kept, so it cannot be put back.")
        else:
            yield Undoing(each.target, now, original, ERASED if each.is_erased else None)
    for step in (step for step in records.steps() if os.path.lexists(step.target)):
        if step.action == "create_directory":
            yield Undoing(step.target, remark="This folder is removed, if it is empty.")
        elif sha256_of(now := _read(step.target)) == step.sha256:
            yield Undoing(step.target, now, None)
        else:
            yield Undoing(step.target, remark="It has changed since, so it cannot be removed.")


def _read(path: str) -> bytes | None:
    with suppress(OSError):
        return Disk().read(path, limit=limits.NOTE_BYTES)
    return None
