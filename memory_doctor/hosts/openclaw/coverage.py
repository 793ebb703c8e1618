"""Compares a search index with the notes that it should hold."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Fields
from memory_doctor.text import counted, sampled

GRACE_SECONDS = 600


@dataclass
class Drift:
    """How an index differs from the notes.

    `current` holds the paths of the notes that it has right. Each difference is a name, with the time at
    which the disk changed.
    """

    current: list[str] = field(default_factory=list)
    changed: list[tuple[str, float]] = field(default_factory=list)
    missing: list[tuple[str, float]] = field(default_factory=list)
    deleted: list[tuple[str, float]] = field(default_factory=list)
    # The paths of the notes that are missing, and that no rebuild would bring in.
    displaced: set[str] = field(default_factory=set)

    def add_note(self, ctx: CheckContext, note: Note, *, known: bool) -> None:
        (self.changed if known else self.missing).append((label_of(ctx, note.path), note.stat.mtime_ns / 1e9))

    def add_deleted(self, ctx: CheckContext, path: Path) -> None:
        """Record a deleted note, at the time of the nearest folder that is still there."""
        folders = (ctx.disk.look(folder).target for folder in path.parents)
        nearest = next(filter(None, folders), None)
        self.deleted.append((label_of(ctx, str(path)), nearest.mtime_ns / 1e9 if nearest else 0))

    def coverage(self) -> Fields:
        current, changed = len(self.current), len(self.changed)
        missing = len(self.missing) + len(self.displaced)
        notes = current + changed + missing
        return {
            "notes": notes,
            "current": current,
            "changed": changed,
            "missing": missing,
            "deleted": len(self.deleted),
        }

    def overdue(self, ctx: CheckContext) -> str | None:
        """The differences that the host has had time to follow, in words."""
        parts = []
        for differences, what in (
            (self.missing, "not indexed"),
            (self.changed, "changed"),
            (self.deleted, "deleted"),
        ):
            names = [name for name, at in differences if ctx.clock.has_passed(at + GRACE_SECONDS)]
            if names:
                parts.append(f"{counted(len(names), 'note')} {what} ({sampled(names)})")
        return "; ".join(parts) or None


def is_gone(ctx: CheckContext, path: Path) -> bool:
    """Whether an indexed file is missing. One that the doctor may not read counts as present."""
    return ctx.disk.may_read(path) and ctx.disk.look(path).is_missing


def label_of(ctx: CheckContext, path: str) -> str:
    return os.path.relpath(path, ctx.agent.workspace) if ctx.namer.may_name(path) else ctx.namer.name(path)
