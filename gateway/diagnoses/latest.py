"""Keeps the figures of each agent's latest diagnosis, for `status`, the overview and the metrics."""

import hashlib
import weakref
from collections import Counter
from dataclasses import dataclass, replace

from gateway.diagnoses.scans import Scans, StartTime
from memory_doctor import Agent, Diagnosis, Finding
from memory_doctor.models.inventory import Coverage, NoteTotals, PendingChanges
from memory_doctor.models.report import Status
from memory_doctor.terms import Severity


@dataclass(frozen=True)
class LatestSummary:
    """The figures of one diagnosis. Unlike the diagnosis, they are small enough to keep for every agent."""

    status: Status
    began: StartTime
    # As `validate` lists them, and how many there are of each severity and code that are not dismissed.
    findings: list[Finding]
    counts: Counter[tuple[Severity, str]]
    notes: NoteTotals | None
    watched: bool | None
    tokens: int | None
    changes: PendingChanges | None
    coverage: Coverage | None
    # By file name: the share of its limit that is still free, and below zero where it is over.
    headroom: dict[str, float]
    # The steps that a diagnosis without git left to the timer.
    deferred: frozenset[str]
    digest: str
    diagnosis: weakref.ref[Diagnosis]


class LatestSummaries:
    """Summarises every diagnosis that `scans` finishes from now on, whoever asked for it.

    A pass runs git and a request does not, so their findings can differ. The latest of each is kept.
    """

    def __init__(self, scans: Scans) -> None:
        self._summaries: dict[tuple[str, str, bool], LatestSummary] = {}
        scans.observers.append(self._record)

    def of(self, agent: Agent, *, run_git: bool = False) -> LatestSummary | None:
        return self._summaries.get((agent.id, agent.real_workspace, run_git))

    def _record(self, diagnosis: Diagnosis, began: StartTime) -> None:
        agent, run_git = diagnosis.agent, diagnosis.options.run_git
        last = self.of(agent, run_git=run_git)
        if last and last.diagnosis() is diagnosis:  # nothing has changed on the disk
            summary = replace(last, status=diagnosis.status(began.wall), began=began)
        else:
            summary = _summary_of(diagnosis, began)
        self._summaries[agent.id, agent.real_workspace, run_git] = summary


def _summary_of(diagnosis: Diagnosis, began: StartTime) -> LatestSummary:
    inventory, loads = diagnosis.inventory, (load for load in diagnosis.loads if not load.refusal)
    return LatestSummary(
        status=diagnosis.status(began.wall),
        began=began,
        findings=diagnosis.validation.findings,
        counts=Counter((each.code.severity, each.code.name) for each in diagnosis.standing),
        notes=inventory.notes,
        watched=inventory.watched,
        tokens=inventory.tokens,
        changes=inventory.changes,
        coverage=inventory.backend.coverage if inventory.backend else None,
        headroom={load.path.name: 1 - load.size / max(1, load.limit) for load in loads},
        deferred=frozenset(() if diagnosis.options.run_git else diagnosis.deferred),
        digest=_digest(diagnosis),
        diagnosis=weakref.ref(diagnosis),
    )


def _digest(diagnosis: Diagnosis) -> str:
    """A hash of the findings, the inventory and the status of every note and source."""
    findings = [(f.id, f.dismissed, f.problem.line, f.problem.message) for f in diagnosis.identified]
    notes = diagnosis.memory.tree.notes if diagnosis.memory else []
    sources = [source.note for source in diagnosis.facts.sources if source.note and source.role != "note"]
    files = [(note.name, note.stat.size, note.stat.ctime_ns) for note in (*notes, *sources)]
    return hashlib.sha256(ascii((findings, files, diagnosis.inventory.to_json())).encode()).hexdigest()
