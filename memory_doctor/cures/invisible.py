"""Removes characters that a person cannot see."""

from collections.abc import Sequence

from memory_doctor.checks.content import INVISIBLE
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.cures.rules import cure_for
from memory_doctor.notes.facts import invisible_spans
from memory_doctor.offsets import without


@cure_for(INVISIBLE)
def remove_hidden_text(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    after = without(document.data, (span[:2] for span in invisible_spans(document.data)))
    return Cure(
        "review",
        "Bidi overrides and tag characters hide text from a person but not from the model, so they go.",
        (FileChange(document.path, document.data, after),),
        afterwards="If you did not write them, find out where that text came from.",
    )
