"""The results of a diagnosis's checks: the host's facts, and the record of every step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from memory_doctor.changes.compare import History
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts, Probe
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown
from memory_doctor.core.steps import NoScaffolding, Skip, Step, Unparsed, Unread
from memory_doctor.files.fence import is_within
from memory_doctor.text import printable

T = TypeVar("T")


class StepStatus(NamedTuple):
    name: str
    status: Literal["ran", "skipped"]
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Results:
    ctx: CheckContext
    facts: Facts
    # The host's steps, and then the shared ones.
    steps: tuple[Step, ...]
    # None where the notes could not be compared with a snapshot.
    history: History | None = None
    # The paths in the project that look meant for an agent, and that this host's rules say nothing of.
    unchecked: Sequence[str] = ()

    @property
    def embedding(self) -> Probe:
        return self.facts.embedding

    @cached_property
    def problems(self) -> list[Problem]:
        return self._all(Problem)

    @cached_property
    def checked(self) -> list[StepStatus]:
        """Which checks ran and which were skipped, as a report lists them."""
        rows = []
        for step in self.steps:
            rows += [
                StepStatus(name=shown(skip.name), status="skipped", reason=shown(skip.reason))
                for skip in step.of_type(Skip)
            ]
            rows += [StepStatus(name=shown(step.name), status="ran")] if step.listed and step.ran else []
        return rows

    @cached_property
    def unread(self) -> list[str]:
        """The files and folders that some step could not read, named as in a report."""
        return sorted({self.ctx.namer.name(each.path) for each in self._all(Unread)})

    def step_of(self, problem: Problem) -> str:
        """The name of the step that raised one of `problems`. Several steps may raise one code."""
        return self._step_by_problem[id(problem)]

    def was_checked(self, step: str, path: str | None) -> bool:
        """Whether a fault that this step once found at this path would have been found again.

        A step that a setting turns off counts as checked: its findings no longer apply. A step that was
        never reached counts only if no fault cut the examination short.
        """
        if path is not None and any(is_within(path, unread) for unread in self.unread):
            return False
        if step in self.deferred or step in self._blinded or path in self._unjudged:
            return False
        reached, blocked = self._reached_and_blocked
        return step not in blocked if step in reached else not blocked

    def objection_to_scaffolding(self, target: Path) -> str | None:
        """Why an empty file or folder would do harm here, if it would."""
        objections = self._all(NoScaffolding)
        anywhere = [each.reason for each in objections if each.path is None]
        here = (each.reason for each in objections if each.path == target)
        return anywhere[-1] if anywhere else next(here, None)

    @cached_property
    def _step_by_problem(self) -> dict[int, str]:
        return {id(problem): step.name for step in self.steps for problem in step.of_type(Problem)}

    @cached_property
    def _reached_and_blocked(self) -> tuple[set[str], set[str]]:
        skips = self._all(Skip)
        reached = {step.name for step in self.steps if step.listed} | {printable(s.name) for s in skips}
        return reached, {printable(skip.name) for skip in skips if skip.blocked}

    @cached_property
    def deferred(self) -> set[str]:
        """The steps that were left to a later run."""
        return {printable(skip.name) for skip in self._all(Skip) if skip.deferred}

    @cached_property
    def _blinded(self) -> set[str]:
        return {step.name for step in self.steps if any(each.blinds_step for each in step.of_type(Unread))}

    @cached_property
    def _unjudged(self) -> set[str]:
        name = self.ctx.namer.name
        depending = {name(path) for each in self._all(Unread) for path in each.bears_on}
        return depending | {name(each.path) for each in self._all(Unparsed)}

    def _all(self, kind: type[T]) -> list[T]:
        return [outcome for step in self.steps for outcome in step.of_type(kind)]
