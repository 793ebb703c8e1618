"""Carries an edit's files forwards or back as a whole, and records how far they have come.

Every method can be run again after a crash at any point of it.
"""

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from memory_doctor.errors import RepairDenied
from memory_doctor.text import printable
from repair_executor import documents, places
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import Actor
from repair_executor.edit_records import EditRecord, State
from repair_executor.editing.refusals import refusing, stale
from repair_executor.editing.swap import Swap
from repair_executor.records import Identity, Records, Step
from repair_executor.results import StepResult
from repair_executor.steps.undo import summarise, undo

_OUT_OF_REACH = (errno.ENOENT, errno.ELOOP, errno.ENOTDIR)


class Transaction:
    """One edit. The caller holds the workspace's lock and the host's."""

    def __init__(self, records: Records, record: EditRecord) -> None:
        self.records, self.record = records, record
        self._swaps: list[Swap] = []
        self._out_of_reach: list[str] = []
        self._left_behind: list[str] = []

    def store(self, state: State, staged: Mapping[str, int] | None = None) -> None:
        staged = self.record.staged if staged is None else staged
        record = self.record.model_copy(update={"state": state, "staged": dict(staged)})
        documents.write_record(self.records.edit_path, record)
        self.record = record

    def audit(
        self, actor: Actor, action: str, outcome: str, reason: str | None = None, stayed: Sequence[str] = ()
    ) -> None:
        AuditLog(self.records.state_dir).append(
            actor,
            action,
            outcome,
            agent_id=self.record.agent_id,
            reason=reason,
            execution_id=self.records.execution_id,
            targets=[each.shown_target for each in self.record.replacements]
            + [each.shown_target for each in self.records.steps()],
            stayed=stayed,
        )

    @contextmanager
    def holding_folders(self) -> Iterator[None]:
        """Hold the files' folders open, so that the work can be taken back even if one is moved meanwhile."""
        backwards = self.record.state in ("reverting", "reverted")
        self._swaps, self._out_of_reach = [], []
        parents: dict[Path, int] = {}
        with ExitStack() as stack:
            for replacement in self.record.replacements[:: -1 if backwards else 1]:
                target = Path(replacement.target)
                with refusing(replacement.shown_target):
                    try:
                        if target.parent not in parents:
                            parents[target.parent] = stack.enter_context(places.parent_of(target))
                    except OSError as error:
                        if error.errno not in _OUT_OF_REACH:
                            raise
                        self._out_of_reach.append(replacement.shown_target)
                        continue
                    swap = Swap(self.records, replacement, parents[target.parent], backwards=backwards)
                    swap.resume(self.record.staged.get(replacement.temporary_name))
                self._swaps.append(swap)
            yield

    def stage(self, texts: Mapping[int, bytes]) -> None:
        """Write these texts, by replacement number, beside their files. A full disk is met here."""
        if self._out_of_reach:
            raise stale(self._out_of_reach[0])
        swaps = [swap for swap in self._swaps if swap.replacement.number in texts]
        for swap in {Path(each.replacement.target).parent: each for each in swaps}.values():
            swap.try_exchange()
        staged = {
            each.replacement.temporary_name: each.stage(texts[each.replacement.number]) for each in swaps
        }
        self.store(self.record.state, staged)

    def advance(self) -> None:
        for swap in self._swaps:
            if self._is_staged(swap) and not swap.exchanged:
                swap.advance()

    @property
    def is_under_way(self) -> bool:
        """Whether an exchange has been made, and the edit does not stand yet."""
        return self.record.state == "pending" and any(swap.exchanged for swap in self._swaps)

    def retreat(self) -> bool:
        """Take every exchange back. If the agent has rewritten one of those files, take none, and say so."""
        exchanged = [swap for swap in self._swaps if swap.exchanged]
        if (self._out_of_reach and self.record.staged) or not all(swap.can_retreat() for swap in exchanged):
            return False
        for swap in reversed(exchanged):
            swap.retreat()
        return True

    def finish(self) -> bool:
        """Make the remaining exchanges, and return whether all could be made."""
        with suppress(RepairDenied):
            if not self._out_of_reach:
                self.advance()
                return True
        return False

    def clear(self) -> None:
        for swap in self._swaps:
            swap.clear(staged=self._is_staged(swap))

    def remove_emptied(self) -> None:
        """Take away the files that the edit removes. Call it only when the edit stands."""
        for swap in self._swaps:
            if swap.replacement.removed is not None:
                swap.remove()

    def remove_creations(self, *, must_keep_copy: bool) -> list[StepResult]:
        """Remove what the edit created. Call it only when every replaced file has its original again."""
        steps = self.records.steps()
        creations = {n: _present_identity(steps[n]) or each for n, each in self.records.creations().items()}
        undone = undo(self.records, steps, creations, must_keep_copy=must_keep_copy)
        self._left_behind = summarise(undone).reasons
        return undone

    def notes(self) -> list[str]:
        """Say which creations could not be removed, and where a write during an exchange is kept."""
        folder = printable(str(self.records.replaced_folder))
        return self._left_behind + [
            f"The agent wrote to {swap.replacement.shown_target} at the same moment. "
            f"Each version is kept in {folder}, as {swap.replacement.number}-*."
            for swap in self._swaps
            if swap.kept_text
        ]

    def _is_staged(self, swap: Swap) -> bool:
        return swap.replacement.temporary_name in self.record.staged


def _present_identity(step: Step) -> Identity | None:
    """Identify a created file as it is now, so that only its content decides whether it has changed.

    A later edit and its rollback leave the same bytes in another inode.
    """
    target = Path(step.target)
    if step.action == "create_file":
        with suppress(OSError), places.parent_of(target) as parent:
            if found := places.look(step.temporary_name, parent) or places.look(target.name, parent):
                return Identity.of(found)
    return None
