"""What the planner returns: the cures of one agent in their order, and the faults that have none."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.proposals.repairs import Repair, digest
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.report.findings import Identified
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.secrets.known import KnownSecrets


@dataclass(frozen=True, eq=False)
class Planned:
    """A cure that has been checked, together with its follow-ups. It builds on the cures before it."""

    code: str
    finding_ids: tuple[str, ...]
    cure: Cure
    # The repairs that create folders which stay empty, parents first.
    folders: tuple[Repair, ...] = ()

    @property
    def paths(self) -> list[Path]:
        return [*(each.path for each in self.cure.changes), *(each.target for each in self.folders)]

    @cached_property
    def fingerprint(self) -> str:
        """Stands for exactly what is read and written."""
        files = [
            (str(each.path), sha256_of(each.before), sha256_of(each.after)) for each in self.cure.changes
        ]
        return digest(self.cure.safety, files, [each.id for each in self.folders])


@dataclass(frozen=True)
class Refusal:
    code: str
    finding_ids: tuple[str, ...]
    reason: str
    # True where the cure only waits for that of another agent, which shares the file.
    is_waiting: bool = False


@dataclass(frozen=True)
class Plan:
    """The safe cures come first, so they can be applied without the others."""

    diagnosis: Diagnosis
    cures: tuple[Planned, ...]
    refusals: tuple[Refusal, ...] = ()
    # The findings that outlast the cures, and for which no cure was tried.
    untouched: tuple[Identified, ...] = ()

    @cached_property
    def secrets(self) -> KnownSecrets:
        """The secrets to mask in its diffs, also those that it does not cure."""
        cured = {value: kind for each in self.cures for value, kind in each.cure.secret_values.items()}
        return {**cured, **known_secrets(self.diagnosis)}


def merged(changes: Iterable[FileChange]) -> tuple[FileChange, ...]:
    """Turn changes that follow one another into one per file, and drop those that change nothing."""
    by_path: dict[Path, FileChange] = {}
    for change in changes:
        first = by_path.get(change.path, change)
        by_path[change.path] = FileChange(change.path, first.before, change.after, first.access)
    return tuple(change for change in by_path.values() if change.before != change.after)


def sha256_of(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()
