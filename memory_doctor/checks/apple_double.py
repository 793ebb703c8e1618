"""Sets aside the `._a.md` files that a Mac writes beside others, unless the host takes one for text."""

from dataclasses import replace

from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Step
from memory_doctor.files.entry import is_apple_double


def without_apple_doubles(facts: Facts) -> Facts:
    """Keep such a file as a source only if it reaches the agent, and drop what the host's rules say of it."""
    doubles = {each.path for each in facts.sources if is_apple_double(each.path)}
    if not doubles:
        return facts
    sources = [each for each in facts.sources if each.path not in doubles or each.fate != "never"]
    return replace(facts, sources=sources, steps=tuple(_silent_on(doubles, step) for step in facts.steps))


def _silent_on(paths: set[str], step: Step) -> Step:
    kept = (each for each in step.outcomes if not (isinstance(each, Problem) and str(each.path) in paths))
    return replace(step, outcomes=tuple(kept))
