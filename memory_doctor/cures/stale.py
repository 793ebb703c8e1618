"""Writes the new path of a file that git shows was renamed."""

from collections.abc import Sequence

from memory_doctor.checks.stale.paths import StalePath
from memory_doctor.checks.stale.repository import STALE
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.cures.rules import cure_for
from memory_doctor.markdown.mentions import Mentions
from memory_doctor.offsets import spliced
from memory_doctor.text import counted


@cure_for(STALE, applies=lambda problem: problem.meant is not None)
def follow_renames(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    text = document.data.decode()
    renamed = (each.spellings for each in problems if isinstance(each, StalePath))
    spellings = {place: new for each in renamed for place, new in each.items()}
    edits = []
    for written, start, line in Mentions(text).paths():
        if new := spellings.get((line, written)):
            at = len(text[:start].encode())
            edits.append((at, at + len(written.encode()), new.encode()))
    return Cure(
        "review",
        f"{ctx.name(document.path)} gets the new path of {counted(len(problems), 'renamed file')}.",
        (FileChange(document.path, document.data, spliced(document.data, edits)),),
        "Check that the text around each path still holds.",
    )
