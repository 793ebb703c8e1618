"""Notes that have gone, or lost most of their text, since a snapshot."""

import os
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.baseline import EarlierNote, Loss
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.core.source import Load

NOTE_MISSING = declare(
    "history.note_missing",
    "warn",
    "A note that a snapshot recorded has gone, and its text is in no other note.",
    "Restore it with the proposed repair, which needs `keep_copies`. If it was meant to go, dismiss this.",
)
SHRUNK = declare(
    "history.shrunk",
    "warn",
    "A note has lost over half of its bytes, and at least 1 KiB, and the text is in no other note.",
    "The proposed repair, which needs `keep_copies`, puts the earlier text beside the note for you to merge. "
    "If the cut was meant, dismiss this.",
)
UNAVAILABLE = declare(
    "history.unavailable",
    "warn",
    "The doctor's history store cannot be read, so lost notes go unnoticed and verdicts do not apply.",
    "Restore history.sqlite in the state folder from a backup, or move it away to start a new history.",
)

LOSS_SECONDS = 30 * 24 * 3600
_SMALLEST_LOSS_BYTES = 1024
_MOVED_SHARE = 0.8
# A file that was over its limit and now fills less of it than this was wiped, not trimmed.
_TRIMMED_SHARE = 0.15
_LONGEST_STEM_BYTES = 200


class Survival(NamedTuple):
    """The shares of an earlier note's lines that are now in its namesake, and only in other notes."""

    here: float
    elsewhere: float


def has_shrunk(earlier: EarlierNote, size: int) -> bool:
    return 2 * size < earlier.size and earlier.size - size >= _SMALLEST_LOSS_BYTES


def is_tidying(loss: Loss, size: int, survival: Survival, load: Load | None) -> bool:
    if loss.kind == "missing":
        return survival.elsewhere >= _MOVED_SHARE
    trimmed = loss.note.over_limit and load and not load.is_over and load.size >= _TRIMMED_SHARE * load.limit
    if trimmed and loss.since is None:
        return True
    # New text that has made the note large again is not the old text come back.
    kept = size / loss.note.size if has_shrunk(loss.note, size) else survival.here
    return kept + survival.elsewhere >= 0.5


def recovered_name(earlier: EarlierNote) -> str:
    """Beside the note, under a name that no host loads or indexes."""
    folder, name = os.path.split(earlier.name)
    stem = os.fsencode(name)[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    return os.path.join(folder, f"{stem}.{earlier.sha256[:8]}.recovered")


def loss_problem(workspace: Path, loss: Loss, size: int, copy: Content | None) -> Problem:
    earlier = loss.note
    path = workspace / earlier.name
    if loss.kind == "missing":
        code, message = NOTE_MISSING, f"This note of {earlier.size:,} bytes has gone."
        creation = Creation(path, f"Create {path.name} again from the kept copy.", copy)
    else:
        code, message = (
            SHRUNK,
            f"This note has lost most of the {earlier.size:,} bytes that it held. It now has {size:,}.",
        )
        target = workspace / recovered_name(earlier)
        creation = Creation(target, f"Create {target.name} with the earlier text of {path.name}.", copy)
    if copy is None:
        return Problem(code, f"{message} No copy of it is kept.", path, key=earlier.sha256)
    return Problem(code, message, path, key=earlier.sha256, creations=(creation,))
