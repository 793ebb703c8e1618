"""Runs the steps of an examination one by one, and records what each found and could not read.

A step is a generator. It yields problems and the notices below, and may return what later steps need.
"""

import logging
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar, overload

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.errors import errno_name
from memory_doctor.files.disk import Disk
from memory_doctor.text import printable

logger = logging.getLogger(__name__)

CHECK_FAILED = declare(
    "check.failed",
    "error",
    "One check raised an unexpected error, so what it covers is unknown. The other checks still ran.",
    "Run the doctor again. If the finding stays, report it as a bug in Memory Doctor.",
)


@dataclass(frozen=True, slots=True)
class Skip:
    """A check that did not run. `blocked` says that a fault was the cause, and not a setting.

    A step that yields one under its own name counts as skipped, and can still return a result.
    """

    name: str
    reason: str
    blocked: bool = False
    # See `Deferred`.
    deferred: bool = False


@dataclass(frozen=True, slots=True)
class Unread:
    """A file or folder that could not be read, so that nothing is known of the faults in it."""

    path: Path | str
    # Other paths whose faults cannot be judged without it. What lies below them is not meant.
    bears_on: tuple[Path, ...] = ()
    # Whether the step that yields it can judge no path at all without it. Other steps still can.
    blinds_step: bool = False


@dataclass(frozen=True, slots=True)
class Unparsed:
    """A file that was read, but whose Markdown is past a limit. What was found in it before stays open."""

    path: str


@dataclass(frozen=True, slots=True)
class NoScaffolding:
    """An empty file or folder would do harm at this path, or without a path anywhere."""

    reason: str
    path: Path | None = None


class Skipped(Exception):
    """Ends a step that has nothing to check. The message is the reason."""


class Blocked(Skipped):
    """Ends a step that a fault keeps from running. What it found on earlier runs stays open."""


class Deferred(Skipped):
    """Ends a step that cannot run this time. Its findings stay open, but no other step depends on it."""


T = TypeVar("T")
P = ParamSpec("P")
Outcome = Problem | Skip | Unread | Unparsed | NoScaffolding
Checking = Generator[Outcome, None, T]


@dataclass(frozen=True)
class Step:
    """The record of one step. One that is not `listed` shows in a report only if it was skipped."""

    name: str
    outcomes: tuple[Outcome, ...]
    listed: bool = True

    def of_type(self, kind: type[T]) -> list[T]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, kind)]

    @property
    def ran(self) -> bool:
        return all(printable(skip.name) != self.name for skip in self.of_type(Skip))


class Steps:
    """Runs steps and keeps their records. A step that fails becomes a finding, and the others still run."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._records: list[Step] = []

    @overload
    def run(  # type: ignore[overload-overlap]  # a generator is an iterable too
        self, name: str, step: Callable[P, Checking[T]], *args: P.args, **kwargs: P.kwargs
    ) -> T | None: ...

    @overload
    def run(
        self, name: str, step: Callable[P, Iterable[Outcome]], *args: P.args, **kwargs: P.kwargs
    ) -> None: ...

    def run(
        self, name: str, step: Callable[P, Iterable[Outcome]], *args: P.args, **kwargs: P.kwargs
    ) -> object:
        """Run `step(*args)` and return its result, or None if it ended early."""
        return self._record(name, lambda: step(*args, **kwargs), listed=True)

    def _record(self, name: str, step: Callable[[], Iterable[Outcome]], *, listed: bool) -> object:
        outcomes: list[Outcome] = []
        result = None
        try:
            pending = iter(step())
            while True:
                outcomes.append(next(pending))
        except StopIteration as finished:
            result = finished.value
        except Skipped as skipped:
            outcomes.append(
                Skip(name, str(skipped), isinstance(skipped, Blocked), isinstance(skipped, Deferred))
            )
        except Exception as error:
            outcomes += failure(name, cause_of(error))
            self._disk.mark_uncacheable()
        self._records.append(Step(printable(name), tuple(outcomes), listed))
        return result

    @overload
    def add(self, name: str, outcomes: Checking[T]) -> T | None: ...  # type: ignore[overload-overlap]

    @overload
    def add(self, name: str, outcomes: Iterable[Outcome]) -> None: ...

    def add(self, name: str, outcomes: Iterable[Outcome]) -> object:
        """Record what was found between the steps. A generator's result or failure is as in `run`."""
        return self._record(name, lambda: outcomes, listed=False)

    def skip(self, name: str, reason: str, *, blocked: bool = False) -> None:
        self.add(name, [Skip(name, reason, blocked)])

    def done(self) -> tuple[Step, ...]:
        return tuple(self._records)


def cause_of(error: Exception) -> str:
    """Name an unexpected error by its type alone, since its message can hold a path or memory text."""
    logger.debug("unexpected error", exc_info=error)
    return errno_name(error) if isinstance(error, OSError) else type(error).__name__


def failure(name: str, cause: str) -> list[Outcome]:
    """What is recorded of a step that raised an unexpected error."""
    return [
        Problem(CHECK_FAILED, f"The {name} check failed ({cause}).", subject=name),
        Skip(name, f"it failed ({cause})", blocked=True),
    ]
