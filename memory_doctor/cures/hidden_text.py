"""Copies the text of a file that never loads into the file that does. The first one stays as it is."""

from collections.abc import Sequence

from memory_doctor.changes.lines import credential_lines
from memory_doctor.checks.leftovers import lines_in
from memory_doctor.checks.load import IGNORED, SHADOWED
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.cures.merging import merge_into
from memory_doctor.cures.rules import cure_for


@cure_for(SHADOWED)
def merge_lowercase_file(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    (problem,) = problems
    memory = ctx.diagnosis.memory
    others = [note for note in memory.tree.notes if note.path != problem.path] if memory else []
    change = _carry_over(ctx, problem, lines_in(ctx.disk, others))
    adds_secret = len(credential_lines(change.after)) > len(credential_lines(change.before or b""))
    return Cure(
        "review" if adds_secret else "safe",
        "The host loads only MEMORY.md, so the text that it lacks is copied there from memory.md.",
        (change,),
        "This puts a key in every prompt, unless `content.secret` is cured too. " * adds_secret
        + "memory.md is no longer needed, and you can delete it.",
        inherits_faults=True,
    )


@cure_for(IGNORED, applies=lambda problem: problem.meant is not None and problem.line is None, per="finding")
def merge_misplaced_file(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    (problem,) = problems
    change, name = _carry_over(ctx, problem, set()), ctx.name(str(problem.path))
    return Cure(
        "review",
        f"The host never reads {name}, so its text is copied to {ctx.name(change.path)}.",
        (change,),
        f"{name} is no longer needed, and you can delete it.",
    )


def _carry_over(ctx: CureContext, problem: Problem, known: set[str]) -> FileChange:
    assert problem.path and problem.meant
    hidden = ctx.document(problem.path)
    if not ctx.exists(problem.meant):
        return FileChange(problem.meant, None, hidden.data)
    return merge_into(ctx, problem.meant, hidden.lines, known.__contains__)
