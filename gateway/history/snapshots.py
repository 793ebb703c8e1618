"""Takes a snapshot, and says what it did."""

from gateway.history.recording import Recorded, record_snapshot
from gateway.installation import Installation
from gateway.models.history import Snapshot
from gateway.store.copies import Copies
from memory_doctor import Agent, Diagnosis
from memory_doctor.text import printable


def take_snapshot(
    installation: Installation,
    agent: Agent,
    now: float | None = None,
    *,
    run_git: bool = True,
) -> tuple[Diagnosis, Snapshot]:
    """Do what `record_snapshot` does, and give its outcome as a payload."""
    diagnosis, recorded = record_snapshot(installation, agent, now, run_git=run_git)
    return diagnosis, _summary(installation, diagnosis, recorded)


def _summary(installation: Installation, diagnosis: Diagnosis, recorded: Recorded) -> Snapshot:
    copied, unprotected = recorded.copying or (0, {})
    memory, folder = diagnosis.memory, Copies(installation.state_dir).folder
    notes = sum(bool(note.facts) and note.is_filled for note in memory.tree.notes) if memory else 0
    return Snapshot(
        agent_id=diagnosis.agent.id,
        notes=0 if recorded.skipped else notes,
        losses=len(diagnosis.losses),
        copied=copied,
        not_copied=len(unprotected),
        skipped=recorded.skipped,
        versions=recorded.versions,
        not_copied_because=sorted(set(unprotected.values())) or None,
        first_copies_in=printable(str(folder)) if recorded.is_first and copied else None,
    )
