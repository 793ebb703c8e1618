"""What a repair would do. No key here, at any depth, is executable."""

from typing import Literal

from pydantic import Field

from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Summary
from memory_doctor.terms import CreateAction, CreationKind, ReviewAction, Severity


class Proposal(Payload):
    id: str
    area: str
    source_code: str
    severity: Severity
    action: Literal[CreateAction, ReviewAction]
    description: str
    target_path: str | None = None
    dry_run: Literal[True] = True
    would_mutate: bool
    requires_operator_write: bool
    supported: bool
    block_reason: str | None = None
    creates: CreationKind | None = Field(default=None, description="What sort of thing would be created.")
    parent_id: str | None = Field(default=None, description="The proposal that creates the target's folder.")
    finding_ids: list[str] | None = Field(default=None, description="The findings that ask for the target.")
    outcome: str | None = Field(default=None, description="For recovered text, how far it gets the agent.")


class PreviewSummary(Payload):
    proposals: int
    supported: int
    blocked: int


class RepairPreview(Payload):
    agent_id: str
    dry_run: Literal[True] = True
    ok: bool
    validation: Summary
    summary: PreviewSummary
    proposals: list[Proposal]
    preview_fingerprint: str
    audit_plan_fingerprint: str
