"""Looks for an agent's notes where its memory used to be."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memory_doctor.checks.leftovers import only_in_old
from memory_doctor.checks.load import LEFT_BEHIND, SPLIT, STRANDED_NEARBY, copier, stranded
from memory_doctor.core.agent import NAMED_HOME
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, NoScaffolding, Outcome, Skip
from memory_doctor.notes.templates import holds_only_templates
from memory_doctor.notes.tree import Note
from memory_doctor.text import counted, sampled


def examine_former_homes(
    ctx: CheckContext,
    own_notes: Sequence[Note],
    notes_in: Callable[[Path], list[Note]],
) -> Checking[bool]:
    """Report notes that are stranded or left behind in a former home. Returns whether any are stranded."""
    disk, workspace = ctx.disk, ctx.agent.workspace
    named = next((folder for folder, where in ctx.agent.former_homes if where == NAMED_HOME), None)
    if named and named not in dict(_unowned_homes(ctx)):
        yield Skip("former home", "`former` names no folder of notes that has gone out of use")
    if not ctx.agent.former_homes:
        return False
    is_blank = holds_only_templates(disk, own_notes)
    if not is_blank and not _has_blank_index(ctx, own_notes):
        return False

    def taken(name: str) -> bool:
        return not disk.look(workspace / name).is_missing

    for folder, where in _unowned_homes(ctx):
        notes = notes_in(folder)
        if is_blank and not holds_only_templates(disk, notes):
            yield stranded(workspace, folder, where, notes, taken, copier(disk))
            yield NoScaffolding(STRANDED_NEARBY)
            return True
        if not holds_only_templates(disk, [note for note in notes if note.name == "MEMORY.md"]):
            yield Problem(LEFT_BEHIND, f"MEMORY.md is blank, while the one in {where} is filled.", folder)
    return False


def check_split(
    ctx: CheckContext, own_notes: Sequence[Note], notes_in: Callable[[Path], list[Note]], store: str
) -> Iterator[Outcome]:
    """Report each former home that holds notes which the workspace lacks. `store` describes the workspace."""
    for folder, where in _unowned_homes(ctx):
        left = only_in_old(ctx.disk, notes_in(folder), own_notes)
        # `examine_former_homes` has reported an index that is left behind.
        if left and not ([note.name for note in left] == ["MEMORY.md"] and _has_blank_index(ctx, own_notes)):
            lacking = f"{counted(len(left), 'note')} from {where}: {sampled(note.name for note in left)}"
            yield Problem(SPLIT, f"The host loads only {store}, which lacks {lacking}.", folder)
            yield NoScaffolding(STRANDED_NEARBY)


def _has_blank_index(ctx: CheckContext, notes: Sequence[Note]) -> bool:
    index = [note for note in notes if note.name == "MEMORY.md"]
    return bool(index) and holds_only_templates(ctx.disk, index)


def _unowned_homes(ctx: CheckContext) -> Iterator[tuple[Path, str]]:
    agent = ctx.agent
    for folder, where in agent.former_homes:
        real = ctx.disk.real(folder)
        if (
            real != agent.real_workspace
            and real not in agent.live_workspaces
            and ctx.disk.look(folder).kind == "directory"
        ):
            yield folder, where
