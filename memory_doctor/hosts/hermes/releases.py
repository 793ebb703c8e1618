"""The rules that differ between releases of Hermes, and which of them an install follows."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking
from memory_doctor.terms import Fields

T = TypeVar("T")
Version = tuple[int, ...]

# The last release in the package index, and so the only one that the tests can run.
RUN = "0.19.0"
_READ = "0.21"
_LAST_EARLY, _FIRST_READ, _LAST_READ = (0, 19, 0), (0, 21, 0), (0, 21, 5)
_NUMBERS = re.compile(r"(\d+)\.(\d+)\.(\d+)")


class Release(NamedTuple):
    """Whether an install has each change since 0.19.0.

    None stands for "not known". The change is then taken as made, and what rests on it is information.
    """

    found: str | None
    # AGENTS.md loads from each folder between the git root and the start, and AGENTS.override.md hides it.
    has_chain: bool | None
    # A byte order mark in a memory file is dropped, and a file that is not UTF-8 leaves the other alone.
    has_lenient_reading: bool | None
    # The user's own SOUL.md loads even if the scanner finds something in it.
    trusts_persona: bool | None
    # Blank lines and spaces between the entries do not stop edits.
    accepts_any_layout: bool | None

    @property
    def is_early(self) -> bool:
        return self.has_chain is False

    @property
    def agents_files(self) -> tuple[str, ...]:
        """The names of which the first with text is a folder's AGENTS.md."""
        usual = ("AGENTS.md", "agents.md")
        return usual if self.is_early else ("AGENTS.override.md", *usual)

    def fields(self) -> Fields:
        basis: Fields = {"modelled": RUN} if self.is_early else {"modelled": _READ, "source_only": True}
        return {**basis, "found": self.found}


def release_of(found: str | None) -> Release:
    """The rules for an install that gives this version, or for one that gives none or was not found."""
    numbers = _NUMBERS.match(found or "")
    version = tuple(map(int, numbers.groups())) if numbers else None

    def has_change(last_without: Version, first_with: Version | None) -> bool | None:
        if version is None:
            return None
        if version <= last_without:
            return False
        return True if first_with and first_with <= version <= _LAST_READ else None

    return Release(
        found,
        has_chain=has_change(_LAST_EARLY, _FIRST_READ),
        has_lenient_reading=has_change(_LAST_EARLY, _FIRST_READ),
        # A checkout of the main branch can have this change while it still calls itself 0.21.3.
        trusts_persona=has_change((0, 21, 2), (0, 21, 4)),
        accepts_any_layout=has_change((0, 21, 1), None),
    )


def in_doubt(problem: Problem) -> Problem:
    """A problem that only some releases have, for an install that is not known to be one of them."""
    message = f"{problem.message} That holds only in some releases, and may not in yours."
    return replace(problem, code=problem.code.as_info(), message=message)


def doubting(checking: Checking[T], is_in_doubt: Callable[[Problem], bool]) -> Checking[T]:
    """The same check, with `in_doubt` applied to these of its problems."""
    while True:
        try:
            outcome = next(checking)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        yield in_doubt(outcome) if isinstance(outcome, Problem) and is_in_doubt(outcome) else outcome
