"""Removes characters that a person cannot see."""

from collections.abc import Sequence

from memory_doctor.checks.content import INVISIBLE
from memory_doctor.checks.load import BLOCKED, INVISIBLE_KEY
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.cures.registry import cure_for
from memory_doctor.hosts.hermes import public as hermes
from memory_doctor.notes.facts import invisible_spans
from memory_doctor.offsets import without
from memory_doctor.text import JOINERS, sampled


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


@cure_for(BLOCKED, applies=lambda problem: problem.key.startswith(INVISIBLE_KEY))
def remove_blocking_characters(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    source = ctx.source(document.path)
    # An install may block more characters than the release that is modelled.
    named = {chr(int(problem.key.rpartition("U+")[2], 16)) for problem in problems}
    # Hermes passes over the BOM of an instruction file, but not that of a store.
    bom = document.bom if source and source.role == "instructions" else ""
    text = document.data.decode().removeprefix(bom)
    found = (hermes.INVISIBLE | named).intersection(text)
    after = bom + text.translate(dict.fromkeys(map(ord, found)))
    points = sampled(f"U+{ord(character):04X}" for character in found)
    description = f"Hermes withholds text that holds an invisible character, so each is removed ({points})"
    if found.intersection(JOINERS):
        description += ", though without its joiner an emoji falls apart and a Persian or Indic word changes"
    return Cure("review", f"{description}.", (FileChange(document.path, document.data, after.encode()),))
