"""Keeps "Healthy" true: what the doctor did not look at, and memory of which nothing can reach the agent."""

from collections.abc import Iterator, Sequence

from memory_doctor import limits
from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.checks.leftovers import is_held_by
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Skip, Step
from memory_doctor.notes.kinds import holds_only_templates
from memory_doctor.text import counted

# The subject of the finding for a memory that is wholly out of reach.
ALL_MEMORY = "all memory"
# A host may take this long to index or to summarise a new memory.
_SECONDS_OF_GRACE = 24 * 60 * 60
_TOO_LARGE = SCAN_LIMIT.as_info().advising("Have git ignore the folders that hold no files for agents.")
_OUT_OF_REACH = IGNORED.advising(
    "`memory-doctor context` gives the cause for each file. If the host has yet to index or summarise them, "
    "start it and let that finish."
)


def find_unchecked(ctx: CheckContext, facts: Facts) -> Checking[list[str]]:
    """The project's files that look meant for an agent and are no source, and the folders left out."""
    if ctx.project is None:
        return []
    if ctx.project.walk.is_cut_short:
        why = f"the project has over {limits.FILES_PER_AGENT:,} files that git does not ignore"
        yield Skip("the deepest folders", why)
        yield Problem(
            _TOO_LARGE, f"The deepest folders were not searched: {why}.", ctx.project.root, key="project"
        )
    return list(
        map(
            str,
            ctx.project.other_than(
                ctx.disk, (each.path for each in facts.sources if each.reason != "not checked")
            ),
        )
    )


def check_reach(ctx: CheckContext, facts: Facts, steps: Sequence[Step]) -> Iterator[Problem]:
    """Report a memory that is wholly out of reach, unless another finding gives the cause."""
    if not ctx.agent.live or any(
        each.fate != "never" or each.reason == "not checked" for each in _memory(facts)
    ):
        return
    problems = (problem for step in steps for problem in step.of_type(Problem))
    notes = [each.note for each in _memory(facts) if each.note]
    if any(
        each.code.severity != "info" and each.code.area != "content" for each in problems
    ) or holds_only_templates(ctx.disk, notes):
        return
    loaded = [each.note for each in facts.sources if each.note and each.fate == "loaded"]
    if all(is_held_by(ctx.disk, note, loaded) for note in notes):
        return
    oldest = min(_memory(facts), key=lambda each: each.note.stat.mtime_ns if each.note else 0)
    is_late = ctx.clock.has_passed(min(note.stat.mtime_ns for note in notes) / 1e9 + _SECONDS_OF_GRACE)
    why = oldest.detail or oldest.reason
    message = f"None of this memory, {counted(len(notes), 'file')}, can reach the agent: {why}."
    yield Problem(
        _OUT_OF_REACH if is_late else _OUT_OF_REACH.as_info(),
        message,
        ctx.agent.workspace,
        subject=ALL_MEMORY,
    )


def _memory(facts: Facts) -> Iterator[Source]:
    own = (each for each in facts.sources if each.role != "instructions" and not each.borrowed)
    return (each for each in own if each.note is None or each.note.is_filled)
