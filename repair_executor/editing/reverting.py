"""Rolls an edit back: first every original, and only then the removal of what it created."""

import os
from contextlib import suppress
from pathlib import Path

from memory_doctor.errors import RepairDenied, StateError
from memory_doctor.text import printable
from repair_executor import durable, places
from repair_executor.audit.records import Actor
from repair_executor.creating.outcome import ROLLBACK
from repair_executor.edit_records import ERASED, Content, original_path
from repair_executor.editing.transaction import Transaction
from repair_executor.results import RollbackResult, RollbackStatus, StepResult
from repair_executor.steps.undo import stayed, summarise


def revert(transaction: Transaction, actor: Actor) -> RollbackResult:
    """Undo the whole edit, or none of it if one of its files has changed. It resumes after a crash."""
    with transaction.holding_folders():
        _settle(transaction)
    status: RollbackStatus = "completed"
    reasons: list[str] = []
    restored: list[str] = []
    steps: list[StepResult] = []
    if transaction.record.state in ("applied", "partial"):
        originals, reasons = _originals(transaction)
        if reasons := reasons + _changed_creations(transaction):
            status, reasons = "manual-required", [*reasons, "Nothing was undone."]
        elif failure := _put_back(transaction, originals):
            folder = printable(str(transaction.records.replaced_folder))
            status, reasons = "failed", [f"{failure} The originals are in {folder}."]
        else:
            restored = [r.shown_target for r in transaction.record.replacements if r.number in originals]
    if transaction.record.state == "reverted" and (differing := _not_back(transaction)):
        status, reasons, restored = "manual-required", differing, []
        transaction.store("partial", {})
    if transaction.record.state == "reverted":
        steps = transaction.remove_creations(must_keep_copy=True)
        summary = summarise(steps)
        if summary.reasons:
            status = summary.status
        else:
            transaction.store("undone")
        reasons += [
            f"{each.shown_target}: {ERASED}" for each in transaction.record.replacements if each.is_erased
        ]
    transaction.audit(actor, ROLLBACK, status, stayed=stayed(steps) + _still_edited(transaction, status))
    transaction.records.close()
    return RollbackResult(
        execution_id=transaction.records.execution_id,
        agent_id=transaction.record.agent_id,
        status=status,
        steps=steps,
        reasons=reasons + transaction.notes(),
        restored=restored,
    )


def _still_edited(transaction: Transaction, status: RollbackStatus) -> list[str]:
    """The files of an edit whose rollback did not get as far as removing what it created."""
    if status == "completed" or transaction.record.state in ("reverted", "undone"):
        return []
    replaced = (each for each in transaction.record.replacements if not each.is_void)
    created = (step for step in transaction.records.steps() if os.path.lexists(step.target))
    return [each.shown_target for each in replaced if not each.before.matches(_read(each.target))] + [
        step.shown_target for step in created
    ]


def _put_back(transaction: Transaction, originals: dict[int, bytes]) -> str | None:
    """Exchange the files for their originals, or return why that failed."""
    failure = None
    transaction.store("reverting", {})
    with transaction.holding_folders():
        try:
            transaction.stage(originals)
            transaction.advance()
        except (RepairDenied, StateError) as error:
            failure = str(error)
        else:
            transaction.store("reverted")
        _settle(transaction)
    return None if transaction.record.state == "reverted" else failure


def _settle(transaction: Transaction) -> None:
    """Take back a half-made rollback, or finish it if that cannot be done, and clear its temporary names."""
    if transaction.record.state == "reverting" and not transaction.retreat():
        transaction.store("reverted" if transaction.finish() else "partial")
    transaction.clear()
    if transaction.record.state == "reverting":
        transaction.store("applied", {})


def _originals(transaction: Transaction) -> tuple[dict[int, bytes], list[str]]:
    """Read the originals that must go back, by number, and say which files stand in the way."""
    originals, obstacles = {}, []
    for replacement in transaction.record.replacements:
        shown, present = replacement.shown_target, _read(replacement.target)
        if replacement.before.matches(present) or replacement.is_void:
            continue
        path = original_path(transaction.records, replacement)
        original = durable.read_file(path)
        is_removed = replacement.removed is not None and not os.path.lexists(replacement.target)
        if original is None:
            obstacles.append(f"The original of {shown} is no longer kept: `forget` has erased it.")
        elif not replacement.before.matches(original):
            obstacles.append(f"The original of {shown}, {printable(str(path))}, is damaged.")
        elif not (is_removed or replacement.after.matches(present)):
            obstacles.append(f"{shown} has changed since the edit. Its original is {printable(str(path))}.")
        else:
            originals[replacement.number] = original
    return originals, obstacles


def _not_back(transaction: Transaction) -> list[str]:
    """Name the files that do not read back as their originals. The agent may have added to one already."""
    reasons = []
    for each in (each for each in transaction.record.replacements if not each.is_void):
        now = _read(each.target)
        if not each.before.begins(now) or (each.after.matches(now) and not each.before.matches(now)):
            original = printable(str(original_path(transaction.records, each)))
            reasons.append(f"{each.shown_target} does not have its original bytes. They are in {original}.")
    return reasons


def _changed_creations(transaction: Transaction) -> list[str]:
    """Name the new files that have been written to. Undoing the rest could orphan them."""
    return [
        f"{step.shown_target} has changed since the edit created it."
        for step in transaction.records.steps()
        if (data := _read(step.target)) is not None and Content.of(data).sha256 != step.sha256
    ]


def _read(target: str) -> bytes | None:
    with suppress(OSError), places.parent_of(Path(target)) as parent:
        return places.read(Path(target).name, parent)
    return None
