"""Plans cures and writes them. It lies outside `Service`, and only the command line calls it."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gateway import repairs
from gateway.history.forget import forget_keys
from gateway.history.own_edits import Recording, Transition, recorded
from gateway.history.recording import snapshot_lock
from gateway.installation import Installation
from gateway.store import erasure, format3, snapshots
from gateway.store.copies import Copies
from gateway.store.manifests import Manifests
from memory_doctor import Agent, Diagnosis, DoctorError
from memory_doctor.changes.lines import utf8_of
from memory_doctor.core.baseline import path_named
from memory_doctor.cures.context import Choices
from memory_doctor.cures.cure import Cure
from memory_doctor.cures.plan import Plan, Planned, merged, sha256_of
from memory_doctor.cures.planner import plan_cures
from memory_doctor.errors import RepairDenied
from memory_doctor.proposals.repairs import digest
from memory_doctor.secrets.detect import mask_bytes
from repair_executor import Actor, RepairRequest, RollbackResult, durable
from repair_executor.edit_records import read_edit
from repair_executor.editing import edit, recovery
from repair_executor.records import Records
from repair_executor.wiki import erase_exports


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

    def id_of(self, planned: Planned) -> str | None:
        """The execution that applied this cure, if one did."""
        if planned not in self.cures:
            return None
        return self.edit_id if planned.cure.changes else self.repair_id


def plan_all(diagnoses: Iterable[Diagnosis], choices: Choices, named: Collection[str] = ()) -> list[Plan]:
    """Plan each agent's cures. A file that several agents share is changed for the first of them only."""
    plans: list[Plan] = []
    for diagnosis in diagnoses:
        plans.append(plan_cures(diagnosis, choices, named=named, claimed=claims_of(plans)))
    return plans


def claims_of(plans: Iterable[Plan]) -> dict[str, str]:
    """By real path, the name of the agent whose plan changes that file."""
    return {
        plan.diagnosis.disk.real(path): plan.diagnosis.agent.name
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
        _edit_files(installation, outcome, action)
        for cure in (each.cure for each in cures if each.cure.erases_secrets):
            _erase_cured_secrets(installation, agent, cure)
    except (DoctorError, OSError) as error:
        outcome.failure = str(error)
    return outcome


def rollback(installation: Installation, execution_id: str) -> RollbackResult:
    """Undo a repair or an edit. What that takes away is no new loss, but one that the edit ended returns."""
    records = Records(installation.state_dir, execution_id)
    undo = partial(recovery.rollback, installation.state_dir, execution_id, Actor.local())
    record = read_edit(records)
    if record is None or record.state == "undone":
        return undo()
    transitions = [
        Transition(each.target, each.after.sha256, each.before.sha256) for each in record.replacements
    ]
    transitions += [Transition(step.target, step.sha256, None) for step in records.steps() if step.sha256]
    with recorded(installation, None, transitions):
        result = undo()
        if result.status == "completed":
            _reopen_carried(installation, execution_id)
        return result


def recover(installation: Installation) -> None:
    """Settle interrupted edits and repairs, so that cures are planned on files that stay as they are."""
    recovery.recover(installation.state_dir)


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


def _edit_files(installation: Installation, outcome: Outcome, action: str) -> None:
    changes = merged(change for each in outcome.cures for change in each.cure.changes)
    if not changes:
        return
    transitions = [Transition(str(c.path), sha256_of(c.before), sha256_of(c.after)) for c in changes]
    with recorded(installation, outcome.agent, transitions) as outcome.recording:
        # The executor compares each file with the bytes that were shown, under its locks.
        result = edit(outcome.agent, lambda: changes, installation.state_dir, Actor.local(), action=action)
        if result:
            outcome.edit_id, outcome.notes = result.execution_id, result.notes


def _erase_cured_secrets(installation: Installation, agent: Agent, cure: Cure) -> None:
    """Erase the secrets that a cure removed from the versions of every file of the agent that held them.

    The undo record stays. Exports and excerpts are masked already, so only those go in which a secret stood
    bare, and was not known.
    """
    holders, unmasked = {change.path for change in cure.changes}, set()
    for path, data in _texts(installation, agent, cure):
        text = utf8_of(data)
        if held := [value for value in cure.secret_values if value in text]:
            holders.add(path)
            if any(map(mask_bytes(text).__contains__, held)):
                unmasked |= {str(path), os.path.realpath(path)}
    for path in sorted(holders):
        forget_keys(installation, path, Actor.local(), cure.secret_values)
    if unmasked:
        for name in unmasked:
            erase_exports(installation.state_dir, name)
        with installation.database.writing() as connection:
            erasure.erase_excerpts(connection, unmasked)


def _texts(installation: Installation, agent: Agent, cure: Cure) -> Iterator[tuple[Path, bytes]]:
    """What the changed files held, and every kept version of the agent's files."""
    yield from ((change.path, change.before or b"") for change in cure.changes)
    with installation.database.writing() as connection:
        versions = erasure.versions_of_agent(connection, agent.key)
    copies = Copies(installation.state_dir)
    for name, sha256 in versions:
        yield path_named(agent.workspace, name), copies.read(sha256) or b""
