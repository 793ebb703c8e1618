"""Executes a confirmed repair: lock, diagnose, admit, record, create."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from memory_doctor import Agent, Diagnosis
from memory_doctor.core.redaction import shown
from memory_doctor.errors import Busy, RepairDenied, StateError, errno_name
from memory_doctor.proposals.repairs import Repair, digest
from memory_doctor.text import iso_time, printable
from repair_executor import documents
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, Actor, Refusal
from repair_executor.creating import admission, outcome, recovery
from repair_executor.records import (
    BackupManifest,
    Identity,
    LockRecord,
    Records,
    RollbackPlan,
    Step,
    new_execution_id,
    workspace_lock,
)
from repair_executor.results import (
    ExecutionResult,
    ExecutionSummary,
    RepairRequest,
    RollbackSummary,
    StepResult,
)
from repair_executor.steps.create import NameTaken, create
from repair_executor.steps.undo import undo


def execute(
    agent: Agent, request: RepairRequest, diagnose: Callable[[], Diagnosis], state_dir: Path, actor: Actor
) -> ExecutionResult:
    """Create what the request selects, and undo it all if a step fails.

    `diagnose` must look at the disk anew. After `RepairDenied` or `Busy`, nothing was created.
    """
    records = _records_for(request, state_dir)
    execution = _Execution(agent, request, records, actor)
    with _locked_and_recovered(execution, agent, state_dir):
        return execution.answer(diagnose)


def execute_all(
    agent: Agent, request: RepairRequest, diagnose: Callable[[], Diagnosis], state_dir: Path, actor: Actor
) -> ExecutionResult | None:
    """Like `execute`, but select every supported proposal, and return None if there is none.

    The selection is made under the lock and after recovery, which may have removed files again.
    """
    admission.require_no_selection(request)
    records = _records_for(request, state_dir)
    with _locked_and_recovered(_Execution(agent, request, records, actor), agent, state_dir):
        diagnosis = diagnose()
        if stored := records.stored():  # a retry means what the first try meant
            ids = tuple(stored.result.selected_proposal_ids)
        else:
            ids = tuple(repair.id for repair in diagnosis.proposals.supported)
        if not ids:
            admission.require_current(request.preview_fingerprint, diagnosis.proposals.fingerprint)
            return None
        return _Execution(agent, replace(request, proposal_ids=ids), records, actor).answer(
            diagnose, diagnosis
        )


def _records_for(request: RepairRequest, state_dir: Path) -> Records:
    return Records(state_dir, new_execution_id() if request.execution_id is None else request.execution_id)


@contextmanager
def _locked_and_recovered(execution: "_Execution", agent: Agent, state_dir: Path) -> Iterator[None]:
    """Hold the workspace's lock, with interrupted work settled. A denial meanwhile is audited."""
    try:
        recovery.recover(state_dir)
        with workspace_lock(state_dir, agent.real_workspace):
            recovery.recover_held(state_dir, agent.real_workspace)
            yield
    except (RepairDenied, Busy) as denial:
        execution.audit_denial(denial.reason)
        raise
    except StateError as error:
        execution.audit_denial("records_unwritable")
        raise RepairDenied(f"Nothing was created. {error}", reason="records_unwritable") from error


class _Execution:
    def __init__(self, agent: Agent, request: RepairRequest, records: Records, actor: Actor) -> None:
        self._agent, self._request, self._records, self._actor = agent, request, records, actor
        fingerprints = request.preview_fingerprint, request.audit_plan_fingerprint
        self._request_hash = digest(
            agent.key, records.execution_id, sorted(set(request.proposal_ids)), fingerprints
        )
        self._creations: dict[int, Identity] = {}

    def answer(self, diagnose: Callable[[], Diagnosis], fresh: Diagnosis | None = None) -> ExecutionResult:
        """Run the request, unless it has run before. `fresh` is a diagnosis made under the same lock."""
        result = self.recorded_answer() or self.run(fresh or diagnose())
        return result.model_copy(update={"validation": diagnose().summary})

    def recorded_answer(self) -> ExecutionResult | None:
        stored = self._records.stored()
        if stored is None:
            return None
        if stored.state != "final" or self._records.lock_record().request_hash != self._request_hash:
            raise self._reused()
        if stored.result.status != "success":
            return stored.result
        return stored.result.model_copy(update={"status": "idempotent", "no_write_performed": True})

    def run(self, diagnosis: Diagnosis) -> ExecutionResult:
        selection = admission.admit(diagnosis, self._request)
        steps, pending = admission.plan(selection), self._pending(diagnosis, selection)
        self._write_records(steps, pending)
        result = outcome.with_writes(pending, *self._create_all(selection, steps))
        if result.status == "success" and (outcomes := [shown(r.outcome) for r in selection if r.outcome]):
            result = result.model_copy(update={"outcomes": outcomes})
        if result.status == "success" and (failure := self._failure_to_store(result)):
            result = outcome.with_writes(pending, len(steps), failure)
        if result.status != "success":
            result = outcome.with_undo(
                result, undo(self._records, steps, self._creations, must_keep_copy=False)
            )
            # While the record says pending, recovery will try the undo again.
            if result.rollback.status == "failed" or self._failure_to_store(result):
                return result
        with suppress(StateError, Busy):  # the marker stays, and recovery adds what is lacking
            outcome.audit(self._records, self._actor, outcome.EXECUTE, result.status, result)
            self._records.close()
        return result

    def audit_denial(self, reason: str) -> None:
        request = self._request
        refusal = Refusal(
            outcome.EXECUTE,
            reason,
            self._agent.id,
            request.execution_id,
            request.preview_fingerprint,
            request.audit_plan_fingerprint,
        )
        with suppress(StateError, Busy):
            AuditLog(self._records.state_dir).append_refusal(self._actor, refusal)

    def _reused(self) -> RepairDenied:
        message = (
            f"{self._records.execution_id} names another request, or one that was rolled back. Use a new id."
        )
        return RepairDenied(message, reason="execution_id_reused")

    def _pending(self, diagnosis: Diagnosis, selection: Sequence[Repair]) -> ExecutionResult:
        count = len(selection)
        return ExecutionResult(
            execution_id=self._records.execution_id,
            agent_id=self._agent.id,
            status="failure",
            no_write_performed=True,
            preview_fingerprint=diagnosis.proposals.fingerprint,
            audit_plan_fingerprint=diagnosis.proposals.plan_fingerprint(selection),
            selected_proposal_ids=[repair.id for repair in selection],
            backup_manifest_path=printable(str(self._records.backup_path)),
            audit_record_path=printable(str(AuditLog(self._records.state_dir).path)),
            summary=ExecutionSummary(
                selected=count, backup_succeeded=count, write_succeeded=0, failed=0, skipped=count
            ),
            steps=[
                StepResult(
                    proposal_id=r.id,
                    action=r.action,
                    stage="write",
                    status="skipped",
                    target_path=r.shown_target,
                )
                for r in selection
            ],
            rollback=RollbackSummary(),
            reasons=[],
            validation=diagnosis.summary,
        )

    def _write_records(self, steps: list[Step], pending: ExecutionResult) -> None:
        records, workspace = self._records, self._agent.real_workspace
        # A request for another workspace holds another lock, and may be using the same id.
        if not records.claim(workspace, "execute"):
            raise self._reused()
        if records.result_path.exists() or records.edit_path.exists():
            records.close()
            raise self._reused()
        lock = LockRecord(
            workspace=workspace,
            request_hash=self._request_hash,
            actor=self._actor.name,
            process=os.getpid(),
            at=iso_time(time.time()),
        )
        try:
            documents.write_record(records.lock_path, lock)
            documents.write_record(
                records.backup_path, BackupManifest(absent=[step.target for step in steps])
            )
            documents.write_record(records.plan_path, RollbackPlan(steps=steps))
            records.start_journal()
            records.store("pending", pending)
            outcome.audit(records, self._actor, outcome.EXECUTE, INTENT, pending)
        except (StateError, Busy):
            with suppress(StateError):
                records.abandon()
            raise

    def _create_all(self, selection: Sequence[Repair], steps: Sequence[Step]) -> tuple[int, str | None]:
        """Run the steps in order. Return how many succeeded, and why the next one did not."""
        for number, (repair, step) in enumerate(zip(selection, steps, strict=True)):
            try:
                create(step, admission.content_of(repair), partial(self._note_creation, number))
            except OSError as error:
                if isinstance(error, NameTaken):
                    self._creations.pop(number, None)
                name = os.path.basename(step.shown_target)
                return number, f"{name} could not be created ({errno_name(error)}: {error.strerror})."
            except (RepairDenied, StateError) as error:
                return number, str(error)
        return len(steps), None

    def _note_creation(self, number: int, identity: Identity) -> None:
        self._records.note_creation(number, identity)
        self._creations[number] = identity

    def _failure_to_store(self, result: ExecutionResult) -> str | None:
        try:
            self._records.store("final", result)
        except StateError as error:
            with suppress(StateError):  # only the flush may have failed, and what is on disk is what counts
                stored = self._records.stored()
                if stored and stored.state == "final":
                    return None
            return str(error)
        return None
