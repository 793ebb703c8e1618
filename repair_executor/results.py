"""What is asked of the executor, and what it answers."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Summary
from memory_doctor.terms import CreateAction

EXECUTION_ID = r"[A-Za-z0-9][A-Za-z0-9._-]{7,127}"

RollbackStatus = Literal["not-needed", "completed", "failed", "manual-required"]


@dataclass(frozen=True)
class RepairRequest:
    """Which proposals to execute. A fingerprint that is left out accepts the current one.

    The caller never gives a path or content.
    """

    proposal_ids: tuple[str, ...]
    preview_fingerprint: str | None = None
    audit_plan_fingerprint: str | None = None
    execution_id: str | None = None


class StepResult(Payload):
    proposal_id: str
    action: CreateAction
    stage: Literal["write", "rollback"]
    status: Literal["succeeded", "failed", "skipped", "removed", "kept"]
    target_path: str | None = None
    message: str | None = None


class ExecutionSummary(Payload):
    selected: int
    backup_succeeded: int
    write_succeeded: int
    failed: int
    skipped: int


class RollbackSummary(Payload):
    attempted: bool = False
    status: RollbackStatus = "not-needed"
    reasons: list[str] = Field(default_factory=list)


class ExecutionResult(Payload):
    """`validation` is of the agent after the repair."""

    execution_id: str
    agent_id: str
    status: Literal["success", "failure", "partial-write", "idempotent"]
    no_write_performed: bool
    preview_fingerprint: str
    audit_plan_fingerprint: str
    selected_proposal_ids: list[str]
    backup_manifest_path: str
    audit_record_path: str
    summary: ExecutionSummary
    steps: list[StepResult]
    rollback: RollbackSummary
    reasons: list[str]
    validation: Summary
    outcomes: list[str] | None = Field(
        default=None, description="For recovered text, how far the repair gets the agent."
    )


class RollbackResult(Payload):
    execution_id: str
    agent_id: str
    status: RollbackStatus
    steps: list[StepResult]
    reasons: list[str]
    restored: list[str] | None = Field(default=None, description="For an edit, the files that were put back.")
