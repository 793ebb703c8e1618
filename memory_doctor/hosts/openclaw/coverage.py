"""Compares a search index with the notes that it should hold."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from memory_doctor.checks.content import check_reach
from memory_doctor.examine.examination import Examination
from memory_doctor.models.inventory import Coverage
from memory_doctor.scan.globs import glob_matches
from memory_doctor.scan.notes import Note, NoteTree, read_note, walk_notes
from memory_doctor.scan.places import Place
from memory_doctor.text import counted, sampled

GRACE_SECONDS = 600


@dataclass
class Drift:
    """Each difference is a name, with the time at which the disk changed."""

    current: int = 0
    changed: list[tuple[str, float]] = field(default_factory=list)
    missing: list[tuple[str, float]] = field(default_factory=list)
    deleted: list[tuple[str, float]] = field(default_factory=list)

    def add_note(self, exam: Examination, note: Note, *, known: bool) -> None:
        (self.changed if known else self.missing).append((_label(exam, note.path), note.stat.mtime_ns / 1e9))

    def add_deleted(self, exam: Examination, path: Path) -> None:
        """A deletion leaves its time on the nearest folder that is still there."""
        folders = (exam.disk.look(folder).target for folder in path.parents)
        nearest = next(filter(None, folders), None)
        self.deleted.append((_label(exam, str(path)), nearest.mtime_ns / 1e9 if nearest else 0))

    def coverage(self) -> Coverage:
        changed, missing = len(self.changed), len(self.missing)
        notes = self.current + changed + missing
        return Coverage(
            notes=notes, current=self.current, changed=changed, missing=missing, deleted=len(self.deleted)
        )

    def overdue(self, exam: Examination) -> str | None:
        """The differences that the host has had time to follow, in words."""
        parts = []
        for differences, what in (
            (self.missing, "not indexed"),
            (self.changed, "changed"),
            (self.deleted, "deleted"),
        ):
            names = [name for name, at in differences if exam.clock.has_passed(at + GRACE_SECONDS)]
            if names:
                parts.append(f"{counted(len(names), 'note')} {what} ({sampled(names)})")
        return "; ".join(parts) or None


def notes_at(exam: Examination, place: Place, pattern: str | None) -> Iterator[Note]:
    """The notes in a configured file or folder. A link is not followed, by the host or here."""
    workspace = exam.agent.workspace
    if place.entry.is_link or place.denial:
        return
    tree = walk_notes(exam.disk, place.path, workspace) if place.entry.is_directory else NoteTree()
    exam.report(problem for problem in check_reach(tree) if problem not in exam.problems)
    start = len(str(place.path).rstrip("/")) + 1
    for note in tree.notes:
        if note.name.endswith(".md") and (pattern is None or glob_matches(pattern, note.path[start:])):
            yield note
    if place.path.suffix == ".md" and (single := read_note(exam.disk, place.entry, workspace)):
        yield single


def is_gone(exam: Examination, path: Path) -> bool:
    """A row whose file may not be read is not judged."""
    return exam.disk.may_read(path) and exam.disk.look(path).is_missing


def _label(exam: Examination, path: str) -> str:
    return os.path.relpath(path, exam.agent.workspace) if exam.namer.may_name(path) else exam.namer.name(path)
