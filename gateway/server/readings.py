"""The few numbers of a diagnosis that /metrics shows. Small enough to keep for every agent."""

from dataclasses import dataclass

from memory_doctor import Diagnosis
from memory_doctor.models.inventory import Coverage, NoteTotals
from memory_doctor.models.validation import Summary


@dataclass(frozen=True)
class Reading:
    kind: str
    at: float
    summary: Summary
    # By file name: the share of its limit that is still free, and below zero where it is over.
    headroom: dict[str, float]
    coverage: Coverage | None
    notes: NoteTotals | None

    @classmethod
    def of(cls, diagnosis: Diagnosis, at: float) -> "Reading":
        inventory = diagnosis.inventory
        loads = [load for load in diagnosis.loads if not load.refusal]
        return cls(
            diagnosis.agent.kind,
            at,
            diagnosis.summary,
            {load.path.name: 1 - load.size / max(1, load.limit) for load in loads},
            inventory.backend.coverage if inventory.backend else None,
            inventory.notes,
        )
