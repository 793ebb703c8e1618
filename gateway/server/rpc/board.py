"""Keeps the figures of every agent's last scan, whoever asked for that scan."""

import hashlib
import time
import weakref
from dataclasses import dataclass, replace

from memory_doctor import Agent, Diagnosis
from memory_doctor.models.inventory import NoteTotals
from memory_doctor.models.validation import Summary

# A pass runs git and a request does not, so their findings can differ. While requests keep scanning, a
# pass's figures are passed over, or the overview would flip between the two.
_REQUESTS_LEAD_SECONDS = 60.0


@dataclass(frozen=True)
class Figures:
    summary: Summary
    notes: NoteTotals | None
    watched: bool | None
    digest: str
    checked_at: float
    # Weak, so that the board keeps no diagnosis in memory.
    origin: weakref.ref[Diagnosis]
    ran_git: bool
    # The steps that a request's scan left to the timer.
    left_out: frozenset[str]


class Board:
    def __init__(self) -> None:
        self._figures: dict[str, Figures] = {}

    def of(self, agent: Agent) -> Figures | None:
        return self._figures.get(agent.key)

    def diagnosis_of(self, agent: Agent) -> Diagnosis | None:
        """The diagnosis behind the agent's figures, if something else still keeps it."""
        figures = self.of(agent)
        return figures.origin() if figures else None

    def record(self, diagnosis: Diagnosis, checked_at: float) -> None:
        before, ran_git = self.of(diagnosis.agent), diagnosis.options.run_git
        if before and before.origin() is diagnosis:
            self._figures[diagnosis.agent.key] = replace(before, checked_at=checked_at)
        elif not (ran_git and before and _is_a_recent_requests(before)):
            inventory = diagnosis.inventory
            self._figures[diagnosis.agent.key] = Figures(
                diagnosis.summary,
                inventory.notes,
                inventory.watched,
                _digest(diagnosis),
                checked_at,
                weakref.ref(diagnosis),
                ran_git,
                frozenset(() if ran_git else diagnosis.deferred),
            )


def _is_a_recent_requests(figures: Figures) -> bool:
    return not figures.ran_git and 0 <= time.time() - figures.checked_at < _REQUESTS_LEAD_SECONDS


def _digest(diagnosis: Diagnosis) -> str:
    """A hash of the findings, the inventory and the status of every note and source."""
    findings = [(f.id, f.dismissed, f.problem.line, f.problem.message) for f in diagnosis.identified]
    notes = diagnosis.memory.tree.notes if diagnosis.memory else []
    sources = [source.note for source in diagnosis.facts.sources if source.note and source.role != "note"]
    files = [(note.name, note.stat.size, note.stat.ctime_ns) for note in (*notes, *sources)]
    return hashlib.sha256(ascii((findings, files, diagnosis.inventory.to_json())).encode()).hexdigest()
