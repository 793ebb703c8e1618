"""The findings about text that was lost since a snapshot, and about the copies that guard against that."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memory_doctor import limits
from memory_doctor.changes.losses import LostText, count_of, kind_of
from memory_doctor.commands import PROGRAM, agent_option
from memory_doctor.core.agent import Agent
from memory_doctor.core.baseline import Baseline, FileVersion, path_named
from memory_doctor.core.clock import Clock
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.core.redaction import PathNamer
from memory_doctor.files.disk import Disk
from memory_doctor.text import counted, iso_time

_ACCEPT = "accept it with `memory-doctor finding verdict ID dismissed`."
_PUT_BACK = "`memory-doctor diff` shows the lost lines, and `memory-doctor fix ID` puts them back in place"


def _has_copy(problem: Problem) -> bool:
    return bool(problem.fix) or any(not creation.blocked for creation in problem.creations)


NOTE_MISSING = declare(
    "history.note_missing",
    "warn",
    "A file that a snapshot recorded has gone, and its text is in no other memory file.",
    "`memory-doctor diff` shows what it held, and `memory-doctor fix ID` creates it again. "
    f"If the change was meant, {_ACCEPT}",
    curable=_has_copy,
)
SHRUNK = declare(
    "history.shrunk",
    "warn",
    "A file was emptied, or half of its text (at least 200 bytes) is now in no memory file.",
    f"{_PUT_BACK}, keeping what was written since. If the change was meant, {_ACCEPT}",
    curable=_has_copy,
)
LINES_LOST = declare(
    "history.lines_lost",
    "info",
    "At least three lines of a file are now in no memory file, neither as they were nor reworded.",
    f"{_PUT_BACK}. If the change was meant, {_ACCEPT}",
    curable=_has_copy,
)
UNPROTECTED = declare(
    "history.unprotected",
    "warn",
    "Copies are on, but a file's present text has none, so it could not be restored if it were lost.",
    "Raise `copy_max_megabytes` or make room on the state folder's disk, then run `memory-doctor snapshot`.",
)
OVER_CAP = declare(
    "history.over_cap",
    "warn",
    "The copies that are never pruned pass `copy_max_megabytes` by themselves, so no new text is copied.",
    "Raise `copy_max_megabytes`, or `forget` large files that have gone. Then run `memory-doctor snapshot`.",
)
KEY_KEPT = declare(
    "history.key_kept",
    "info",
    "A key that is no longer in any of the agent's files is still in the doctor's copies of older versions.",
    "Take it out of the copies with `memory-doctor forget PATH --keys --yes`, and revoke it if it is live.",
)
UNAVAILABLE = declare(
    "history.unavailable",
    "warn",
    "The doctor's history store cannot be read or has been replaced, so lost notes go unnoticed and "
    "verdicts may not apply.",
    "If it is damaged, move history.sqlite out of the state folder or restore it from a backup. "
    "`memory-doctor snapshot` then finds the kept versions and losses again.",
)
LOSS_CODES = {"missing": NOTE_MISSING, "shrunk": SHRUNK, "lines": LINES_LOST}

# Two causes of `history.unprotected` that more room would not cure. The store keeps them in these words.
LIES_OUTSIDE = "it lies or leads outside the agent's own folders"
TOO_LARGE = f"it is over {limits.NOTE_BYTES >> 20} MiB"
_UNPROTECTED_BY_CAUSE = {
    LIES_OUTSIDE: UNPROTECTED.as_info().advising(
        "Keep the file under version control, or put its text in the agent's own folders."
    ),
    TOO_LARGE: UNPROTECTED.advising("Split the file, then run `memory-doctor snapshot`."),
}

# For how long a loss is a warning. After that it is information.
LOSS_SECONDS = 30 * 24 * 3600
_LONGEST_STEM_BYTES = 200
_DAMAGED = "The kept copy of it is damaged."


def recovered_name(baseline: FileVersion) -> str:
    """Beside the note, under a name that no host loads or indexes."""
    folder, name = os.path.split(baseline.name)
    stem = os.fsencode(name)[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    return os.path.join(folder, f"{stem}.{baseline.sha256[:8]}.recovered")


@dataclass(frozen=True)
class Reporter:
    """Words one agent's findings about its history."""

    agent: Agent
    baseline: Baseline
    disk: Disk
    clock: Clock
    namer: PathNamer

    def loss(self, texts: Sequence[LostText]) -> Problem:
        """The one finding for these losses of a file, which come oldest first."""
        kind = kind_of(texts)
        grave = [text for text in texts if text.loss.kind == kind]
        main = grave[-1] if kind == "missing" else max(reversed(grave), key=lambda text: text.size)
        version, code = main.loss.note, LOSS_CODES[kind]
        if all(text.loss.since and self.clock.has_passed(text.loss.since + LOSS_SECONDS) for text in grave):
            code = code.as_info()
        remark, creations = ("", ()) if kind == "lines" else self._restoration(version, kind == "missing")
        path, shown = self._path(version.name), (texts[0] if kind == "lines" else main)
        diff = ("--version", str(shown.loss.note.version), *agent_option(self.agent.id))
        return Problem(
            code,
            f"{_what_went(texts, main)} {_when(grave)} {remark}".strip(),
            path,
            key=texts[0].loss.note.sha256,
            fix=None if shown.sampled else self._command("diff", path, *diff),
            creations=creations,
        )

    def unprotected(self, name: str, cause: str) -> Problem:
        message = f"No copy of this file's present text is kept: {cause.rstrip('.')}."
        return Problem(_UNPROTECTED_BY_CAUSE.get(cause, UNPROTECTED), message, self._path(name))

    def kept_secrets(self, name: str, count: int) -> Problem:
        path = self._path(name)
        message = f"The kept copies of this file hold {counted(count, 'key')} that the agent no longer has."
        return Problem(KEY_KEPT, message, path, fix=self._command("forget", path, "--keys", "--yes"))

    def _restoration(self, version: FileVersion, in_place: bool) -> tuple[str, tuple[Creation, ...]]:
        """What there is to say about restoring this version, and the file that would do it."""
        copy, remark, blocked = self.baseline.copy(version.sha256), "", None
        if copy is None and self.baseline.damaged(version.sha256):
            copy, remark, blocked = Content(version.sha256, bytes), _DAMAGED, _DAMAGED
        elif copy is None and (older := self.baseline.older_copy(version)):
            version, copy = older, self.baseline.copy(older.sha256)
            remark = f"No copy of its last text is kept, only an older one of {_day(older.recorded_at)}."
        if copy is None:
            return "No copy of it is kept.", ()
        path = self._path(version.name)
        target = path if in_place else self._path(recovered_name(version))
        if not in_place and self.disk.look(target).exists:
            return f"{remark} The earlier text is in {target.name}, which no host loads.".strip(), ()
        description = (
            f"Create {path.name} again from the kept copy."
            if in_place
            else f"Create {target.name} with the earlier text of {path.name}."
        )
        area = next((root for root in self.agent.roots if target.is_relative_to(root)), None)
        return remark, (Creation(target, description, copy, area, blocked=blocked, is_partial=not in_place),)

    def _path(self, name: str) -> Path:
        return path_named(self.agent.workspace, name)

    def _command(self, verb: str, path: Path, *options: str) -> tuple[str, ...] | None:
        """A command about this file, unless it would show a path that the report redacts or masks."""
        return (PROGRAM, verb, str(path), *options) if self.namer.is_public(path) else None


def _what_went(texts: Sequence[LostText], main: LostText) -> str:
    lines = ("at least " if any(text.sampled for text in texts) else "") + counted(count_of(texts), "line")
    size = f"{main.loss.note.size:,} bytes"
    if main.loss.kind == "missing":
        return f"This file of {size} has gone, and with it {lines} that no other memory file has."
    if main.loss.kind == "shrunk":
        return f"This file has lost {lines}, {main.share:.0%} of the text that it had at {size}."
    return f"This file has lost {lines} that no other memory file has."


def _when(texts: Sequence[LostText]) -> str:
    if noticed := [text.loss.since for text in texts if text.loss.since]:
        return f"A snapshot first saw a loss on {_day(noticed[0])}."
    return f"The text was still there on {_day(texts[0].loss.note.recorded_at)}."


def _day(epoch_seconds: float) -> str:
    return iso_time(epoch_seconds).partition("T")[0]
