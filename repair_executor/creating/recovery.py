"""Rolls an execution back on request, and completes the records of one that was interrupted.

Only creations are handled here. The gateway runs this code, so it leaves an edit alone, and says so.
"""

import logging
from pathlib import Path

from memory_doctor.errors import Busy, NotFound, RepairDenied, StateError
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, Actor
from repair_executor.creating import outcome
from repair_executor.records import Records, executions_in, workspace_lock
from repair_executor.results import ExecutionResult, RollbackResult
from repair_executor.steps import undo

logger = logging.getLogger(__name__)

_INTERRUPTED = "The execution was interrupted, and has been undone."


def rollback(state_dir: Path, execution_id: str, actor: Actor) -> RollbackResult:
    """Remove what the execution created, as far as it is still exactly as it was created."""
    records = Records(state_dir, execution_id)
    if records.is_edit():
        message = f"{execution_id} is an edit, which only the command line undoes: {records.undo_command}"
        raise RepairDenied(message, reason="edit_is_local")
    begun = records.lock_record() if records.lock_path.exists() else records.marker()
    if begun is None:
        raise _unknown(execution_id)
    workspace = begun.workspace
    recover(state_dir)
    with workspace_lock(state_dir, workspace):
        recover_held(state_dir, workspace)
        stored = records.stored()
        if stored is None:  # it was interrupted before it had created anything
            return RollbackResult(
                execution_id=execution_id, agent_id="", status="not-needed", steps=[], reasons=[]
            )
        records.steps()  # a damaged plan is refused before anything is recorded
        records.claim(workspace, "rollback")
        try:
            outcome.audit(records, actor, outcome.ROLLBACK, INTENT, stored.result)
        except (StateError, Busy):
            records.close()
            raise
        return _roll_back(records, stored.result, actor)


def recover(state_dir: Path) -> list[str]:
    """Finish every interrupted execution, and return their ids. One that is still running is left alone."""
    recovered = []
    for records in executions_in(state_dir, "unfinished"):
        try:
            if marker := records.marker():
                with workspace_lock(state_dir, marker.workspace, seconds=0):
                    recovered += [records.execution_id] if _finish(records, marker.workspace) else []
        except Busy:
            continue
        except (StateError, RepairDenied) as error:  # it must not stand in the way of other workspaces
            logger.warning("Execution %s could not be recovered. %s", records.execution_id, error)
    return recovered


def recover_held(state_dir: Path, workspace: str) -> None:
    """Finish this workspace's interrupted executions. The caller must hold its lock."""
    for records in executions_in(state_dir, "unfinished"):
        try:
            records.marker()
        except StateError:
            continue  # whose it is cannot be told, and `recover` has said so
        _finish(records, workspace)


def _unknown(execution_id: str) -> NotFound:
    message = f"There is no execution {execution_id}. `memory-doctor audit list` shows them."
    return NotFound(message, reason="unknown_execution")


def _finish(records: Records, workspace: str) -> bool:
    marker = records.marker()
    if marker is None or marker.workspace != workspace:
        return False
    if marker.operation == "edit":
        message = (
            f"The edit {records.execution_id} of this workspace was interrupted. "
            f"To settle it, run this on the gateway's machine: {records.undo_command}"
        )
        raise RepairDenied(message, reason="edit_unfinished")
    stored, actor = records.stored(), Actor.local("recovery")
    if stored is None:
        records.abandon()
    elif stored.state == "pending":
        result = _undo_interrupted(records, stored.result)
        outcome.audit(records, actor, outcome.EXECUTE, result.status, result, "interrupted")
        records.close()
    elif (last := AuditLog(records.state_dir).last_of(records.execution_id)) and last.outcome != INTENT:
        records.close()
    elif marker.operation == "rollback":
        _roll_back(records, stored.result, actor)
    else:
        outcome.audit(records, actor, outcome.EXECUTE, stored.result.status, stored.result, "interrupted")
        records.close()
    return True


def _undo_interrupted(records: Records, pending: ExecutionResult) -> ExecutionResult:
    undone = undo.undo(records, records.steps(), records.creations(), must_keep_copy=False)
    result = outcome.with_undo(pending.model_copy(update={"reasons": [_INTERRUPTED]}), undone)
    records.store("final", result)
    return result


def _roll_back(records: Records, result: ExecutionResult, actor: Actor) -> RollbackResult:
    # What was removed once is not looked for again: its inode may belong to something else by now.
    gone = {step.proposal_id: step for step in result.steps if step.status == "removed"}
    steps = records.steps()
    creations = {n: each for n, each in records.creations().items() if steps[n].proposal_id not in gone}
    undone = undo.undo(records, steps, creations, must_keep_copy=True)
    result = outcome.with_undo(result, [*gone.values(), *undone])
    records.store("rolled-back", result)
    outcome.audit(records, actor, outcome.ROLLBACK, result.rollback.status, result)
    records.close()
    return RollbackResult(
        execution_id=result.execution_id,
        agent_id=result.agent_id,
        status=result.rollback.status,
        steps=undone,
        reasons=result.rollback.reasons,
    )
