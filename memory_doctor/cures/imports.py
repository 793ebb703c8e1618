"""Corrects an `@path` import that can mean only one file."""

from collections.abc import Sequence
from pathlib import Path

from memory_doctor.checks.links import LINK_DEAD
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure
from memory_doctor.cures.links import corrected
from memory_doctor.cures.rules import cure_for
from memory_doctor.instructions.imports import with_import_mended


def _is_an_import(problem: Problem) -> bool:
    return problem.meant is not None and problem.written is not None


@cure_for(LINK_DEAD, IGNORED, applies=_is_an_import)
def mend_imports(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    mended, base = dict[int, list[str]](), Path(ctx.disk.real(document.path)).parent
    for problem in problems:
        assert problem.line and problem.meant and problem.written
        (line,) = mended.get(problem.line) or document.lines[problem.line - 1 : problem.line]
        mended[problem.line] = [with_import_mended(line, problem.written, problem.meant, base)]
    return corrected(ctx, "import", problems, document.replace(mended))
