"""The findings about lost text and unreviewed changes, and about the copies that guard against that."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory_doctor import limits
from memory_doctor.changes.lines import Line, hash_of, losable_lines
from memory_doctor.changes.offers import Offers
from memory_doctor.changes.signs import LEFT_BEHIND_SHARE
from memory_doctor.commands import PROGRAM, agent_option
from memory_doctor.core.agent import Agent
from memory_doctor.core.baseline import Baseline, Loss, path_named
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import PathNamer
from memory_doctor.terms import SEVERITIES, Accident, LossKind, Severity
from memory_doctor.text import counted, day_of, sampled

_REVIEW = "Put the text back, or keep the change if it was meant."
_SEARCHABLE = "The agent can search for the text in {notes}, but it is not in the prompt."
_WHEN_GRAVE = "It is information, unless the change shows a sign of an accident."


def _has_copy(problem: Problem) -> bool:
    return bool(problem.fix) or any(not creation.blocked for creation in problem.creations)


NOTE_MISSING = declare(
    "history.note_missing",
    "warn",
    "A file that a snapshot recorded has gone, and its text is in no other memory file. It is information, "
    "but an error for the main memory file, or for every note at once.",
    _REVIEW,
    curable=_has_copy,
)
SHRUNK = declare(
    "history.shrunk",
    "warn",
    f"A file was emptied, or half of its text (at least 200 bytes) is now in no memory file. {_WHEN_GRAVE}",
    _REVIEW,
    curable=_has_copy,
)
LINES_LOST = declare(
    "history.lines_lost",
    "info",
    f"Some lines of a file are now in no memory file, neither as they were nor reworded. {_WHEN_GRAVE}",
    _REVIEW,
    curable=_has_copy,
)
PROTECTED_CHANGED = declare(
    "history.protected_changed",
    "warn",
    "A file that the `protect` setting covers has a change that nobody has reviewed.",
    "Look at the change, and keep or revert it.",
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
    "A key or password that is no longer in any of the agent's files is still in the doctor's copies of "
    "older versions, or in its undo records.",
    "Revoke it if it is live, and erase it from the doctor's state folder.",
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

# More files than this, which lost text in one snapshot and in one way, share a finding.
MOST_FILES_APART = 5
_SIGNS: dict[Accident | None, str] = {
    "wiped": "This file was wiped",
    "garbled": "This file's text was garbled",
    "rolled_back": "This file went back to an older version of itself",
    "log_overwritten": "This log was overwritten",
    "gutted": "This file was cut to a small part of its size",
    None: "This file was changed",
}


class OpenLoss(NamedTuple):
    """A loss, and the hashes of those of its lines that are not back."""

    loss: Loss
    lines: frozenset[int]

    @property
    def is_mostly_back(self) -> bool:
        return len(self.lines) <= LEFT_BEHIND_SHARE * len(self.loss.lines)

    @property
    def kind(self) -> LossKind:
        return "lines" if self.is_mostly_back else self.loss.kind

    @property
    def accident(self) -> Accident | None:
        return None if self.is_mostly_back else self.loss.accident

    @property
    def severity(self) -> Severity:
        is_main = self.loss.note.role == "index" or self.loss.kind == "missing"
        return (
            "info" if self.accident is None else "error" if self.accident == "wiped" and is_main else "warn"
        )

    def lines_in(self, copy: bytes) -> list[Line]:
        """The lost lines, from the copy of the version that held them."""
        return [line for line in losable_lines(copy) if hash_of(line.key) in self.lines]


def gravest(losses: Sequence[OpenLoss], exists: bool) -> Sequence[OpenLoss]:
    """The losses to cure. After an accident, meant cuts stay cut, but a file that has gone comes back."""
    if not any(each.accident for each in losses):
        return losses
    deletions = [] if exists else [each for each in losses if each.kind == "missing"]
    return [each for each in losses if each.accident or each in deletions[-1:]]


@dataclass(frozen=True)
class Reporter:
    """Words one agent's findings about its history."""

    agent: Agent
    baseline: Baseline
    namer: PathNamer

    def losses(self, by_name: Mapping[str, Sequence[OpenLoss]], offers: Offers) -> Iterator[Problem]:
        """A finding for each file, or one for many that a single snapshot found alike."""
        alike: dict[object, list[Problem]] = defaultdict(list)
        for name, all_losses in by_name.items():
            exists = name in offers.present.files
            losses = gravest(all_losses, exists)
            for key in dict.fromkeys(each.loss.finding_key for each in losses):
                own = [each for each in losses if each.loss.finding_key == key]
                problem = self._of_one_file(own, exists, offers)
                # Each accident is a warning of its own, and a finding with a key of its own keeps its id.
                is_apart = key or problem.code.severity == "warn"
                alike[(name, key) if is_apart else (problem.code, own[-1].loss.since)].append(problem)
        for problems in alike.values():
            yield from [self._of_many(problems)] if len(problems) > MOST_FILES_APART else problems

    def protected(self, name: str) -> Problem:
        path = self._path(name)
        message = "This file is protected, and has changed since it was last reviewed."
        return Problem(
            PROTECTED_CHANGED, message, path, fix=self._command("review", path, *self._agent_option)
        )

    def _of_one_file(self, losses: Sequence[OpenLoss], exists: bool, offers: Offers) -> Problem:
        main = max(
            reversed(losses),
            key=lambda each: (-SEVERITIES.index(each.severity), each.kind != "lines", len(each.lines)),
        )
        gone = [each for each in losses if each.kind == "missing" and not exists]
        # Once another file has had its name, the old text can only be restored beside that.
        kind: LossKind = (
            "missing" if gone else "lines" if all(each.kind == "lines" for each in losses) else "shrunk"
        )
        restored, path = (gone[-1] if gone else main).loss, self._path(main.loss.note.name)
        severity = main.severity
        grave = (each for each in losses if not gone and (each.accident or each.kind != "lines"))
        notes, creations = offers.recovered_notes([each.loss._replace(lines=each.lines) for each in grave])
        if notes or creations:
            remark = _SEARCHABLE.format(notes=sampled(notes)) if notes else ""
            severity = "warn" if severity == "error" and not creations else severity
        else:
            remark, creations = ("", ()) if kind == "lines" else offers.restoration(restored.note, bool(gone))
        if any(each.loss.pruned and not each.loss.kept for each in losses):
            remark = f"{remark} A copy of lost text was pruned, to stay within `copy_max_megabytes`."
        diff = ("--version", str(restored.note.version), *self._agent_option)
        return Problem(
            LOSS_CODES[kind].as_severe(severity),
            f"{_what_went(losses, main, bool(gone))} {remark.strip()}".strip(),
            path,
            key=losses[0].loss.finding_key or losses[0].loss.note.sha256,
            fix=self._command("diff", path, *diff) if any(each.loss.kept for each in losses) else None,
            creations=creations,
            recovered_in=tuple(map(self._path, notes)),
        )

    def _of_many(self, problems: Sequence[Problem]) -> Problem:
        first, files = problems[0], counted(len(problems), "file")
        what = "have gone" if first.code.name == NOTE_MISSING.name else "have lost lines"
        names = sampled(os.path.basename(self.namer.name(each.path or "")) for each in problems)
        return Problem(
            first.code,
            f"{files} {what} at once, and their text is in no other memory file: {names}.",
            self.agent.workspace,
            key=first.key,
            fix=(PROGRAM, "diff", *self._agent_option) if any(each.fix for each in problems) else None,
            creations=tuple(creation for each in problems for creation in each.creations),
            places=tuple((each.path or "", None) for each in problems),
        )

    @property
    def _agent_option(self) -> Sequence[str]:
        return agent_option(self.agent.id)

    def unprotected(self, name: str, cause: str) -> Problem:
        message = f"No copy of this file's present text is kept: {cause.rstrip('.')}."
        return Problem(_UNPROTECTED_BY_CAUSE.get(cause, UNPROTECTED), message, self._path(name))

    def kept_secrets(self, live: Set[str]) -> Iterator[Problem]:
        """A finding for each file whose versions or undo records hold a secret that is not `live`."""
        by_path = defaultdict(list)
        for each in self.baseline.kept_secrets:
            if each.identities - live:
                by_path[self._path(each.name)].append(each)
        for path, kept in by_path.items():
            keys = counted(len({identity for each in kept for identity in each.identities} - live), "key")
            counts = (
                (sum(each.versions for each in kept), "kept version"),
                (len({each.execution_id for each in kept} - {None}), "undo record"),
            )
            where = " and ".join(counted(number, noun) for number, noun in counts if number)
            message = f"The doctor holds {keys} that the agent no longer has, in {where} of this file."
            fix = self._command("forget", path, "--keys", "--yes")
            of_all = (PROGRAM, "forget", *self._agent_option, "--keys", "--yes")
            yield Problem(KEY_KEPT, message, path, fix=fix or of_all)

    def _path(self, name: str) -> Path:
        return path_named(self.agent.workspace, name)

    def _command(self, verb: str, path: Path, *options: str) -> tuple[str, ...] | None:
        """A command about this file, unless it would show a path that the report redacts or masks."""
        return (PROGRAM, verb, str(path), *options) if self.namer.is_public(path) else None


def _what_went(losses: Sequence[OpenLoss], main: OpenLoss, has_gone: bool) -> str:
    hashes = frozenset().union(*(each.lines for each in losses))
    lines = ("" if all(each.loss.kept or each.loss.pruned for each in losses) else "at least ") + counted(
        len(hashes), "line"
    )
    since = main.loss.since
    when = f"on {day_of(since)}" if since else "since the last snapshot"
    if has_gone:
        return f"This file was deleted {when}, and with it {lines}."
    if len(losses) > 1 and not main.accident:
        return f"In {len(losses):,} changes, this file has lost {lines} that no other memory file has."
    nowhere = "" if main.accident else " that no other memory file has"
    return f"{_SIGNS[main.accident]} {when}, and has lost {lines}{nowhere}."
