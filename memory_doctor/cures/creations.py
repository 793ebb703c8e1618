"""Offers what a repair would create as a cure."""

from collections.abc import Sequence

from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure, Safety
from memory_doctor.errors import errno_name
from memory_doctor.proposals.repairs import Repair
from memory_doctor.text import counted


def is_worth_creating(problem: Problem) -> bool:
    """Whether the problem asks for a creation, other than empty scaffolding for mere information."""
    whole = (each for each in problem.creations if not each.is_partial)
    return any(problem.code.severity != "info" or not each.scaffolding for each in whole)


def create(ctx: CureContext, problems: Sequence[Problem]) -> tuple[Cure, list[Repair]]:
    """Return the cure that creates the files, and the repairs that create the folders which stay empty."""
    repairs = ctx.diagnosis.repairs
    wanted = [repairs[target] for target in sorted({c.target for p in problems for c in p.creations})]
    if blocked := next((each.blocked for each in wanted if each.blocked), None):
        raise NoCure(blocked)
    try:
        changes = tuple(FileChange(each.target, None, each.content.read()) for each in wanted if each.content)
    except OSError as error:
        raise NoCure(f"The text to copy cannot be read ({errno_name(error)}).") from error
    filled = {folder for change in changes for folder in change.path.parents}
    empty = [each.target for each in wanted if not each.content and each.target not in filled]
    needed = {folder for target in empty for folder in (target, *target.parents)}
    first = next((each for each in wanted if each.content), wanted[0])
    more = f" Create {counted(len(changes) - 1, 'more file')} too." if len(changes) > 1 else ""
    safety: Safety = "review" if problems[0].code.area == "history" else "safe"
    return Cure(safety, first.description + more, changes), [r for t, r in repairs.items() if t in needed]
