"""Runs the later part of a step, so that what its earlier part found is kept."""

from typing import TypeVar

from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking, Steps

T = TypeVar("T")


def attempt(ctx: CheckContext, step_name: str, part: Checking[T]) -> Checking[T | None]:
    """Run `part` and return its result. If it ends early, the step counts as skipped and None is returned."""
    steps = Steps(ctx.disk)
    result = steps.run(step_name, lambda: part)
    yield from steps.done()[0].outcomes
    return result
