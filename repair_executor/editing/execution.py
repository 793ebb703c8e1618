"""Writes an edit: lock, recover, plan, record, create, exchange."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from memory_doctor import Agent
from memory_doctor.cures.cure import FileChange
from memory_doctor.errors import Busy, DoctorError, RepairDenied, StateError
from repair_executor import documents, durable
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, Actor
from repair_executor.edit_records import EditRecord, original_path, read_edit
from repair_executor.editing import recovery
from repair_executor.editing.admission import Admitted, Removal, admit, real_target
from repair_executor.editing.refusals import refusing
from repair_executor.editing.transaction import Transaction
from repair_executor.editing.writers import host_locked
from repair_executor.records import Records, RollbackPlan, new_execution_id, workspace_lock
from repair_executor.steps.create import create


@dataclass(frozen=True)
class EditResult:
    """An edit that stands. `notes` are sentences for the operator."""

    execution_id: str
    notes: tuple[str, ...] = ()


def edit(
    agent: Agent,
    plan: Callable[[], Sequence[FileChange]],
    state_dir: Path,
    actor: Actor,
    *,
    action: str = "fix",
    erases_secrets: bool = False,
) -> EditResult | None:
    """Make the changes that `plan` returns, all or none. Return None if there are none.

    `plan` is called under the locks, and must look at the disk anew. `action` goes to the audit log.
    With `erases_secrets` it leaves a marker in `erasing/`, which the caller removes once they are erased.
    After `RepairDenied` or `Busy` nothing is changed; any other `DoctorError` says what is.
    """
    locks = [str(real_target(agent, path)) for path in agent.write_locks]
    try:
        with workspace_lock(state_dir, agent.real_workspace):
            recovery.recover_held(state_dir, agent.real_workspace)
            with host_locked(locks):
                changes = [each for each in plan() if each.before != each.after or isinstance(each, Removal)]
                if not changes:
                    return None
                admitted = admit(agent, changes)
                record = EditRecord(
                    state="pending",
                    action=action,
                    agent_id=agent.id,
                    workspace=agent.real_workspace,
                    host_locks=locks,
                    replacements=[replacement for replacement, _ in admitted.replacements],
                )
                transaction = Transaction(Records(state_dir, new_execution_id()), record)
                _write_records(transaction, admitted, actor, erases_secrets)
                failure = _write(transaction, admitted, actor)
    except (RepairDenied, Busy, StateError) as denial:
        reason = "records_unwritable" if isinstance(denial, StateError) else denial.reason
        with suppress(StateError, Busy):
            AuditLog(state_dir).append(actor, action, "denied", agent_id=agent.id, reason=reason)
        if isinstance(denial, StateError):
            raise RepairDenied(f"Nothing was changed. {denial}", reason=reason) from denial
        raise
    if failure:
        raise failure
    return EditResult(transaction.records.execution_id, tuple(transaction.notes()))


def _write_records(transaction: Transaction, admitted: Admitted, actor: Actor, erases_secrets: bool) -> None:
    """Flush all that a recovery needs. The edit's record precedes the originals, so `forget` finds them."""
    records = transaction.records
    try:
        records.claim(transaction.record.workspace, "edit")
        if erases_secrets:
            durable.write_file(records.erasing_path, b"")
        documents.write_record(
            records.plan_path, RollbackPlan(steps=[step for step, _ in admitted.creations])
        )
        records.start_journal()
        transaction.store("pending")
        for replacement, change in admitted.replacements:
            durable.write_file(original_path(records, replacement), change.before or b"")
        transaction.audit(actor, transaction.record.action, INTENT)
    except (StateError, Busy):
        with suppress(StateError):
            records.abandon()
        raise


def _write(transaction: Transaction, admitted: Admitted, actor: Actor) -> DoctorError | None:
    """Change the files, or take the work back and return the error to raise."""
    records = transaction.records
    with ExitStack() as stack:
        try:
            stack.enter_context(transaction.holding_folders())
            transaction.stage({each.number: change.after for each, change in admitted.replacements})
            for number, (step, data) in enumerate(admitted.creations):
                with refusing(step.shown_target):
                    create(step, data, partial(records.note_creation, number))
            transaction.advance()
            transaction.store("applied")
        except (RepairDenied, StateError) as cause:
            return _take_back(transaction, actor, cause)
        with suppress(DoctorError):  # the edit stands; the marker stays, and recovery adds what is lacking
            recovery.conclude(transaction, actor)
    return None


def _take_back(transaction: Transaction, actor: Actor, cause: DoctorError) -> DoctorError | None:
    reason = "records_unwritable" if isinstance(cause, StateError) else cause.reason
    records = transaction.records
    try:
        if read_edit(records) != transaction.record:  # a record reached the disk, and only its flush failed
            transaction.store("pending")
        recovery.conclude(transaction, actor, reason)
    except DoctorError as error:
        message = f"{cause} The edit is unfinished. {error} To settle it, run: {records.undo_command}"
        return DoctorError(message, reason="edit_unfinished")
    if transaction.record.state == "applied":
        return None
    if transaction.record.state == "partial":
        return DoctorError(" ".join([str(cause), recovery.partial_note(records)]), reason="partial_write")
    notes = transaction.notes()
    ending = ["The edit was taken back.", *notes] if notes else ["Nothing was changed."]
    return RepairDenied(" ".join([str(cause), *ending]), reason=reason)
