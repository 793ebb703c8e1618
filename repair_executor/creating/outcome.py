"""Builds an execution's final result, and writes its audit records."""

from collections.abc import Sequence

from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, Actor
from repair_executor.records import Records
from repair_executor.results import ExecutionResult, StepResult
from repair_executor.steps import undo

EXECUTE = "repair.execute"
ROLLBACK = "repair.rollback"


def audit(
    records: Records,
    actor: Actor,
    action: str,
    outcome: str,
    result: ExecutionResult,
    reason: str | None = None,
) -> None:
    AuditLog(records.state_dir).append(
        actor,
        action,
        outcome,
        agent_id=result.agent_id,
        reason=reason,
        execution_id=result.execution_id,
        preview_fingerprint=result.preview_fingerprint,
        audit_plan_fingerprint=result.audit_plan_fingerprint,
        targets=[step.target_path or "" for step in result.steps if step.stage == "write"],
        stayed=() if outcome == INTENT else undo.stayed(result.steps),
    )


def with_writes(pending: ExecutionResult, done: int, failure: str | None = None) -> ExecutionResult:
    """Mark the first `done` steps as succeeded. `failure` says why the next one did not."""
    steps = [step.model_copy(update={"status": "succeeded"}) for step in pending.steps[:done]]
    rest = pending.steps[done:]
    if failure and rest:
        rest[0] = rest[0].model_copy(update={"status": "failed", "message": failure})
    failed = int(bool(failure and rest))
    counts = {"write_succeeded": done, "failed": failed, "skipped": len(rest) - failed}
    return pending.model_copy(
        update={
            "status": "failure" if failure else "success",
            "no_write_performed": done == 0,
            "steps": steps + rest,
            "summary": pending.summary.model_copy(update=counts),
            "reasons": [failure] if failure else [],
        }
    )


def with_undo(result: ExecutionResult, undone: Sequence[StepResult]) -> ExecutionResult:
    rollback = undo.summarise(undone)
    failure = "partial-write" if rollback.status in ("failed", "manual-required") else "failure"
    touched = any(step.status != "skipped" for step in undone)
    return result.model_copy(
        update={
            "status": "success" if result.status == "success" else failure,
            "no_write_performed": result.no_write_performed and not touched,
            "steps": [*(step for step in result.steps if step.stage == "write"), *undone],
            "rollback": rollback,
        }
    )
