"""Takes back an execution's creations, and nothing that anyone has touched since.

Every step can be run again after a crash at any point of it.
"""

import errno
import hashlib
import os
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from memory_doctor.errors import StateError, errno_name
from repair_executor import durable, places
from repair_executor.records import Identity, Records, Step
from repair_executor.results import RollbackStatus, RollbackSummary, StepResult
from repair_executor.steps.create import discard

Outcome = tuple[Literal["removed", "kept", "skipped", "failed"], str | None]

_REMOVED: Outcome = ("removed", None)
_ABSENT: Outcome = ("skipped", "it is not there")
_CHANGED: Outcome = ("kept", "it has changed since it was created")


def undo(
    records: Records, steps: Sequence[Step], creations: Mapping[int, Identity], *, must_keep_copy: bool
) -> list[StepResult]:
    """Remove what the steps created, children before parents.

    Without `must_keep_copy`, an untouched file is removed even if no copy of it can be kept.
    """
    results = []
    for number, step in reversed(list(enumerate(steps))):
        status, message = _Undo(records, number, step, creations.get(number), must_keep_copy).run()
        if number in creations or status == "failed":
            results.append(
                StepResult(
                    proposal_id=step.proposal_id,
                    action=step.action,
                    stage="rollback",
                    status=status,
                    target_path=step.shown_target,
                    message=message,
                )
            )
    return results


def summarise(results: Sequence[StepResult]) -> RollbackSummary:
    statuses = {result.status for result in results}
    worst_first: dict[str, RollbackStatus] = {
        "failed": "failed",
        "kept": "manual-required",
        "removed": "completed",
    }
    left = [result for result in results if result.status in ("failed", "kept")]
    return RollbackSummary(
        attempted=bool(results),
        status=next((overall for status, overall in worst_first.items() if status in statuses), "not-needed"),
        reasons=[f"{os.path.basename(result.target_path or '')} stays: {result.message}." for result in left],
    )


def stayed(results: Sequence[StepResult]) -> list[str]:
    """The paths that a rollback left in place."""
    left = (each for each in results if each.stage == "rollback" and each.status in ("failed", "kept"))
    return [each.target_path or "" for each in left]


class _Undo:
    def __init__(
        self, records: Records, number: int, step: Step, identity: Identity | None, must_keep_copy: bool
    ):
        self._records, self._number, self._step = records, number, step
        self._identity, self._must_keep_copy = identity, must_keep_copy
        self._name, self._aside = os.path.basename(step.target), step.temporary_name

    def run(self) -> Outcome:
        try:
            with places.parent_of(Path(self._step.target)) as parent:
                outcome = self._take_back(parent)
                if outcome == _REMOVED:
                    durable.flush_folder(".", parent)
                return outcome
        except FileNotFoundError:
            return _ABSENT
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENOTDIR):
                return "kept", "a folder on the way to it has been replaced"
            return "failed", f"it could not be removed ({errno_name(error)})"
        except StateError:
            return "failed", "no copy of it could be kept in the state folder"

    def _take_back(self, parent: int) -> Outcome:
        aside, named = places.look(self._aside, parent), places.look(self._name, parent)
        is_second_link = aside and named and aside.st_ino == named.st_ino
        if aside and (self._identity is None or is_second_link or self._step.action == "create_directory"):
            discard(self._step, parent)
        elif aside:
            return self._settle_aside(parent)
        if self._identity is None or named is None:
            return _ABSENT
        if self._step.action == "create_directory":
            return self._remove_directory(parent, named) if aside is None else _ABSENT
        if not self._is_untouched(self._name, parent):
            return _CHANGED
        os.rename(self._name, self._aside, src_dir_fd=parent, dst_dir_fd=parent)
        return self._settle_aside(parent)

    def _remove_directory(self, parent: int, found: os.stat_result) -> Outcome:
        if self._identity is None or (found.st_ino, found.st_mode) != self._identity[:2]:
            return _CHANGED
        try:
            os.rmdir(self._name, dir_fd=parent)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            return "kept", "it is not empty"
        return _REMOVED

    def _settle_aside(self, parent: int) -> Outcome:
        """Remove the file that was moved aside, or put it back if it has changed.

        Only once it has left its name can it be known that no write came in between.
        """
        try:
            if self._is_untouched(self._aside, parent):
                self._retire(parent, must_keep=self._must_keep_copy)
                return _REMOVED
        except (OSError, StateError):
            with suppress(OSError):
                places.publish(self._aside, self._name, parent)
            raise
        try:
            places.publish(self._aside, self._name, parent)
        except FileExistsError:
            self._retire(parent, must_keep=True)
            return "kept", "it was written to and then replaced; that version is in the execution's backup"
        return _CHANGED

    def _is_untouched(self, name: str, parent: int) -> bool:
        found = places.look(name, parent)
        if found is None or Identity.of(found) != self._identity or found.st_nlink != 1:
            return False
        return hashlib.sha256(places.read(name, parent)).hexdigest() == self._step.sha256

    def _retire(self, parent: int, *, must_keep: bool) -> None:
        """Put the file in the state folder: by a move if possible, so that a late write is kept too."""
        kept = self._records.removed_folder / f"{self._number}-{secrets.token_hex(4)}"
        try:
            durable.make_folder(kept.parent)
            try:
                os.rename(self._aside, kept, src_dir_fd=parent)
            except OSError:
                durable.write_file(kept, places.read(self._aside, parent))
            else:
                with suppress(OSError):
                    durable.flush_folder(kept.parent)
        except StateError:
            if must_keep:
                raise
        discard(self._step, parent)
