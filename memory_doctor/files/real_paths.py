"""Resolves the links in many paths at once, with one look at each folder on the way."""

import os
import time
from functools import lru_cache
from pathlib import Path

from memory_doctor.files.disk import real_path

# Each of many agents asks about the folders of them all, so a look at many serves the next few diagnoses too.
# It lasts for a time in step with its cost, which keeps a pass from growing with the square of the agents.
_MANY_STEPS = 200
_SECONDS_PER_STEP = 0.0001
_LONGEST_SECONDS = 1.0
# The last look at many: the paths, what they led to, and until when that serves on the monotonic clock.
_recent: tuple[tuple[Path, ...], frozenset[str], float] = ((), frozenset(), 0.0)


def real_paths(paths: tuple[Path, ...]) -> frozenset[str]:
    """The real paths as they are now, or if they are hundreds as they were at most a second ago.

    While no link on the way changes, it is the same set.
    """
    global _recent
    (asked, resolved, until), now = _recent, time.monotonic()
    if asked is paths and now < until:
        return resolved
    steps = _steps(paths)
    resolved = _resolved(paths, tuple((step, real_path(step)) for step in steps if _may_lead_elsewhere(step)))
    if len(steps) > _MANY_STEPS:
        _recent = paths, resolved, now + min(len(steps) * _SECONDS_PER_STEP, _LONGEST_SECONDS)
    return resolved


def _may_lead_elsewhere(step: str) -> bool:
    return ".." in step or not step.startswith("/") or os.path.islink(step)


@lru_cache(maxsize=4)
def _steps(paths: tuple[Path, ...]) -> tuple[str, ...]:
    """The paths and all their parents."""
    steps: set[str] = set()
    for step in map(os.fspath, paths):
        while step not in steps:
            steps.add(step)
            step = os.path.dirname(step)
    return tuple(steps)


@lru_cache(maxsize=4)
def _resolved(paths: tuple[Path, ...], detours: tuple[tuple[str, str], ...]) -> frozenset[str]:
    return frozenset(map(real_path if detours else os.fspath, paths))
