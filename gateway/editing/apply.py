"""Plans cures and writes them. It lies outside `Service`, and only the command line calls it."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from gateway import repairs
from gateway.history import review
from gateway.history.erasing import erase_cured, finish_erasures
from gateway.history.own_edits import Recording, Transition, recorded
from gateway.history.recording import snapshot_lock
from gateway.installation import Installation
from gateway.models.history import SecretsForgotten
from gateway.store import erasure, format3, snapshots, timeline
from gateway.store.copies import Copies
from gateway.store.manifests import Manifests
from gateway.store.secrets import list_backups
from memory_doctor import Agent, Diagnosis, DoctorError
from memory_doctor.core.agent import GoneAgent
from memory_doctor.cures.context import Choices
from memory_doctor.cures.cure import FileChange
from memory_doctor.cures.plan import Plan, Planned, merged, sha256_of
from memory_doctor.cures.planner import plan_cures
from memory_doctor.errors import RepairDenied
from memory_doctor.proposals.repairs import digest
from memory_doctor.secrets.known import KnownSecrets
from memory_doctor.secrets.replace import without_secrets
from repair_executor import Actor, RepairRequest, RollbackResult, durable
from repair_executor.audit.records import INTENT
from repair_executor.edit_records import present_text, read_edit
from repair_executor.editing import Removal, edit, recovery
from repair_executor.records import Records, executions_in


@dataclass
class Outcome:
    """What became of one agent's cures. Empty folders are created by a repair, with an id of its own."""

    agent: Agent
    cures: Sequence[Planned]
    edit_id: str | None = None
    repair_id: str | None = None
    failure: str | None = None
    notes: Sequence[str] = ()
    recording: Recording = field(default_factory=Recording)
    erasure: SecretsForgotten | None = None

    @property
    def execution_ids(self) -> list[str]:
        """In the order in which they were made."""
        return [each for each in (self.repair_id, self.edit_id) if each]

    @property
    def erases_secrets(self) -> bool:
        return any(each.cure.erases_secrets for each in self.cures)

    @property
    def secrets(self) -> KnownSecrets:
        return {value: kind for each in self.cures for value, kind in each.cure.secret_values.items()}

    def erasure_remarks(self) -> list[str]:
        """Where an erased key is by now: another agent's cure may have taken it out of a file since."""
        if self.erasure is None:
            return []
        texts = {path: present_text(path) for path in self.erasure.still_in}
        left = [
            path for path, data in texts.items() if not data or without_secrets(data, self.secrets) != data
        ]
        return self.erasure.model_copy(update={"still_in": left}).remarks()

    def id_of(self, planned: Planned) -> str | None:
        """The execution that applied this cure, if one did."""
        if planned not in self.cures:
            return None
        return self.edit_id if planned.cure.changes else self.repair_id


def plan_all(
    diagnoses: Iterable[Diagnosis],
    choices: Choices,
    named: Collection[str] = (),
    declined: Collection[str] = (),
    *,
    offers_room: bool = False,
) -> list[Plan]:
    """Plan each agent's cures. A file that several agents share is changed for the first of them only."""
    plans, claimed = list[Plan](), dict[str, str]()
    for diagnosis in diagnoses:
        plans.append(
            plan_cures(
                diagnosis, choices, named=named, declined=declined, claimed=claimed, offers_room=offers_room
            )
        )
        claimed |= claims_of(plans[-1:])
    return plans


def claims_of(plans: Iterable[Plan]) -> dict[str, str]:
    """By real path, the label of the agent whose plan changes that file."""
    return {
        plan.diagnosis.disk.real(path): plan.diagnosis.agent.label
        for plan in plans
        for each in plan.cures
        for path in each.paths
    }


def fingerprint_of(plans: Iterable[Plan]) -> str:
    cures = [(plan.diagnosis.agent.key, each.fingerprint) for plan in plans for each in plan.cures]
    return digest(cures)[:16]


def apply(installation: Installation, agent: Agent, cures: Sequence[Planned], action: str = "fix") -> Outcome:
    """Write these cures as one execution. A failure is returned, so that other agents can go on."""
    outcome = Outcome(agent, cures)
    try:
        _create_folders(installation, outcome)
        if changes := merged(change for each in cures for change in each.cure.changes):
            write(installation, outcome, changes, action)
        if outcome.edit_id and outcome.erases_secrets:
            _erase_cured_secrets(installation, outcome, outcome.edit_id)
    except (DoctorError, OSError) as error:
        outcome.failure = str(error)
    return outcome


def write(installation: Installation, outcome: Outcome, changes: Sequence[FileChange], action: str) -> None:
    """Write these changes as one edit, between two snapshots, and note it in the `outcome`."""
    transitions = [
        Transition(
            str(each.path),
            sha256_of(each.before),
            None if isinstance(each, Removal) else sha256_of(each.after),
        )
        for each in changes
    ]
    with recorded(installation, outcome.agent, transitions) as outcome.recording:
        # A file counts as reviewed once it is as git has it, and an undo must reopen its losses all the same.
        marks = {}
        with suppress(DoctorError):
            marks = review.marks_at(installation, (each.path for each in transitions))
        # The executor compares each file with the bytes that were shown, under its locks.
        result = edit(
            outcome.agent,
            lambda: changes,
            installation.state_dir,
            Actor.local(),
            action=action,
            erases_secrets=outcome.erases_secrets,
        )
        if result:
            outcome.edit_id, outcome.notes = result.execution_id, result.notes
            _list_backups(installation, result.execution_id)
        record = review.ReviewRecord(marks=marks, kept=_ended_absence(outcome.agent))
        if result and (record.marks or record.kept):
            review.save_record(installation, result.execution_id, record)


def _ended_absence(agent: Agent) -> dict[str, review.KeptFiles]:
    """An agent that an edit brings back awaits review again after an undo, unless its going was accepted."""
    if not isinstance(agent, GoneAgent) or agent.accepted:
        return {}
    return {agent.key: review.KeptFiles(agent_id=agent.id, paths=[str(agent.workspace)], has_gone=True)}


def rollback(installation: Installation, execution_id: str) -> RollbackResult:
    """Undo an execution. What that takes away is no new loss, and the losses that it ended are open again."""
    if any(executions_in(installation.state_dir, "erasing")):
        recover(installation)  # or the rollback could bring back a secret that is about to be erased
    kept, actor = review.record_of(installation, execution_id), Actor.local()
    if kept is None or Records(installation.state_dir, execution_id).is_edit():
        result = _roll_back_files(installation, execution_id, actor)
        _list_backups(installation, execution_id)
        if kept and not kept.is_undone and result.status in ("completed", "not-needed"):
            reasons = review.take_back(installation, execution_id, kept)
            return result.model_copy(update={"reasons": [*result.reasons, *reasons]})
        return result
    agent_id = next((each.agent_id for each in kept.kept.values()), "")
    result = RollbackResult(
        execution_id=execution_id, agent_id=agent_id, status="not-needed", steps=[], reasons=[]
    )
    if kept.is_undone:
        return result
    review.audit_undoing(installation, execution_id, kept, actor, INTENT)
    reasons = review.take_back(installation, execution_id, kept)
    review.audit_undoing(installation, execution_id, kept, actor, "completed")
    return result.model_copy(update={"status": "completed", "reasons": reasons, "restored": []})


def recover(installation: Installation) -> list[str]:
    """Settle interrupted edits and repairs, and return their ids."""
    settled = recovery.recover(installation.state_dir)
    for execution_id in settled:
        _list_backups(installation, execution_id)
    finish_erasures(installation)
    return settled


def _roll_back_files(installation: Installation, execution_id: str, actor: Actor) -> RollbackResult:
    records = Records(installation.state_dir, execution_id)
    transitions = list(_transitions(installation, records))
    if not transitions:
        return recovery.rollback(installation.state_dir, execution_id, actor)
    with recorded(installation, None, transitions):
        result = recovery.rollback(installation.state_dir, execution_id, actor)
        if result.status == "completed":
            _reopen_carried(installation, execution_id)
        return result


def _transitions(installation: Installation, records: Records) -> Iterator[Transition]:
    """The changes of a rollback that are the doctor's own. A note that a repair restored is lost again."""
    edit = read_edit(records)
    if edit.state == "undone" if edit else records.stored() is None:
        return
    for each in edit.replacements if edit else ():
        yield Transition(each.target, each.after.sha256, each.before.sha256)
        yield from [Transition(each.target, None, each.before.sha256)] if each.removed else []
    for step in records.steps():
        if step.sha256 and (edit or _began_as_the_doctors(installation, step.target)):
            yield Transition(step.target, step.sha256, None)


def _began_as_the_doctors(installation: Installation, path: str) -> bool:
    with suppress(DoctorError), installation.database.reading() as connection:
        files = erasure.files_at(connection, {path})
        firsts = (timeline.oldest(connection, key, os.fsdecode(name)) for key, name in files)
        return any(each and each.by == "doctor" for each in firsts)
    return False


def _reopen_carried(installation: Installation, execution_id: str) -> None:
    """Put back on record the losses that an edit ended in a store of format 2, which listed them apart."""
    path = installation.state_dir / "ended-losses" / f"{execution_id}.json"
    with suppress(OSError, ValueError, DoctorError):
        key, rows = json.loads(path.read_bytes())
        carried = [(seq, kind, since, bytes.fromhex(lines), on) for seq, kind, since, lines, on in rows]
        with snapshot_lock(installation, key), installation.database.writing() as connection:
            format3.adopt(connection, Copies(installation.state_dir), key, carried)
            snapshots.revise(connection, key)
            Manifests(installation.state_dir).rewrite(connection, key)
        durable.remove_file(path)


def _create_folders(installation: Installation, outcome: Outcome) -> None:
    if ids := tuple(dict.fromkeys(folder.id for each in outcome.cures for folder in each.folders)):
        result = repairs.repair(installation, outcome.agent, RepairRequest(ids), Actor.local(), run_git=True)
        if result.status != "success":
            raise RepairDenied(" ".join(result.reasons))
        outcome.repair_id = result.execution_id


def _list_backups(installation: Installation, execution_id: str) -> None:
    """Note which of an execution's texts hold secrets. Where that fails, the next pruning does it."""
    with suppress(DoctorError):
        if installation.database.exists:
            with installation.database.writing() as connection:
                list_backups(connection, installation.state_dir, execution_id)


def _erase_cured_secrets(installation: Installation, outcome: Outcome, edit_id: str) -> None:
    try:
        outcome.erasure = erase_cured(installation, Records(installation.state_dir, edit_id), outcome.secrets)
    except DoctorError as error:
        outcome.failure = f"The key was replaced, but the state folder still holds it. {error}"
