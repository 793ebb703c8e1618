"""Rolls back and recovers executions of both kinds: edits here, and repairs through `creating`."""

import logging
from pathlib import Path

from memory_doctor.errors import Busy, DoctorError, RepairDenied, StateError
from memory_doctor.text import printable
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, Actor
from repair_executor.creating import recovery as repairs
from repair_executor.creating.outcome import ROLLBACK
from repair_executor.edit_records import read_edit
from repair_executor.editing.reverting import revert
from repair_executor.editing.transaction import Transaction
from repair_executor.editing.writers import host_locked
from repair_executor.records import Records, executions_in, workspace_lock
from repair_executor.results import RollbackResult, StepResult
from repair_executor.steps.undo import summarise

logger = logging.getLogger(__name__)

_OUTCOMES = {"applied": "success", "partial": "partial-write", "undone": "failure"}


def rollback(state_dir: Path, execution_id: str, actor: Actor) -> RollbackResult:
    """Undo a repair or an edit, as far as its files are still exactly as it left them."""
    records = Records(state_dir, execution_id)
    if not records.is_edit():
        _recover_edits(state_dir)
        return repairs.rollback(state_dir, execution_id, actor)
    earlier = read_edit(records)
    known = earlier or records.marker()
    workspace = known.workspace if known else ""
    with workspace_lock(state_dir, workspace):
        recover_held(state_dir, workspace)
        record = read_edit(records)
        if record is None or record.state == "undone":
            return RollbackResult(
                execution_id=execution_id,
                agent_id=record.agent_id if record else "",
                status="completed" if earlier and earlier.state != "undone" else "not-needed",
                steps=[],
                reasons=[],
            )
        transaction = Transaction(records, record)
        with host_locked(record.host_locks):
            records.claim(workspace, "edit")
            try:
                transaction.audit(actor, ROLLBACK, INTENT)
            except (StateError, Busy):
                records.close()
                raise
            return revert(transaction, actor)


def recover(state_dir: Path) -> list[str]:
    """Finish every interrupted execution, and return their ids. One that is still running is left alone."""
    return _recover_edits(state_dir) + repairs.recover(state_dir)


def recover_held(state_dir: Path, workspace: str) -> None:
    """Finish this workspace's interrupted executions. The caller must hold its lock."""
    for records in executions_in(state_dir, "unfinished"):
        if _workspace_of_edit(records) == workspace:
            _finish(records)
    repairs.recover_held(state_dir, workspace)


def conclude(transaction: Transaction, actor: Actor, reason: str | None = None) -> None:
    """End an edit and audit how. One that is still pending is undone, or finished if it cannot be."""
    if transaction.record.state == "pending" and not transaction.retreat():
        transaction.store("applied" if transaction.finish() else "partial")
    transaction.clear()
    if transaction.record.state == "applied":
        transaction.remove_emptied()
    elif transaction.record.state == "pending":
        _require_removed(transaction.remove_creations(must_keep_copy=False))
        transaction.store("undone")
    transaction.audit(actor, transaction.record.action, _OUTCOMES[transaction.record.state], reason)
    transaction.records.close()


def partial_note(records: Records) -> str:
    return (
        f"The edit {records.execution_id} is only partly written, because its files were changed meanwhile. "
        f"Some text may be in two places. The originals are in {printable(str(records.replaced_folder))}."
    )


def _require_removed(undone: list[StepResult]) -> None:
    summary = summarise(undone)
    if summary.status == "failed":
        raise RepairDenied(" ".join(summary.reasons), reason="write_failed")


def _recover_edits(state_dir: Path) -> list[str]:
    recovered = []
    for records in executions_in(state_dir, "unfinished"):
        try:
            if workspace := _workspace_of_edit(records):
                with workspace_lock(state_dir, workspace, seconds=0):
                    if _workspace_of_edit(records):
                        _finish(records)
                        recovered.append(records.execution_id)
        except Busy:
            continue
        except DoctorError as error:  # it must not stand in the way of other workspaces
            logger.warning("Edit %s could not be recovered. %s", records.execution_id, error)
    return recovered


def _workspace_of_edit(records: Records) -> str | None:
    """Return the workspace if this is an unfinished edit. `creating` reports a damaged marker."""
    try:
        marker = records.marker()
    except StateError:
        return None
    return marker.workspace if marker and marker.operation == "edit" else None


def _finish(records: Records) -> None:
    record, actor = read_edit(records), Actor.local("recovery")
    if record is None:
        records.abandon()
        return
    transaction = Transaction(records, record)
    last = AuditLog(records.state_dir).last_of(records.execution_id)
    with host_locked(record.host_locks):
        if last and last.outcome != INTENT:
            records.close()
        elif record.state in ("reverting", "reverted") or (last and last.action == ROLLBACK):
            revert(transaction, actor)
        else:
            with transaction.holding_folders():
                # To take it back would put a secret into a file again.
                if records.erasing_path.exists() and transaction.is_under_way and transaction.finish():
                    transaction.store("applied")
                conclude(transaction, actor, "interrupted")
    for note in [partial_note(records)] * (transaction.record.state == "partial") + transaction.notes():
        logger.warning("%s", note)
