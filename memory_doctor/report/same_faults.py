"""Tells which findings of several agents are one fault, as when their hosts read the same file."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from memory_doctor.changes.findings import LOSS_CODES
from memory_doctor.changes.gone import AGENT_MISSING
from memory_doctor.checks.content import SECRET, SECRET_SUSPECTED
from memory_doctor.models.validation import Finding
from memory_doctor.terms import SEVERITIES

# Their messages count places or lines, and give dates, as each agent has seen them.
_WORDED_BY_AGENT = frozenset(code.name for code in (SECRET, SECRET_SUSPECTED, *LOSS_CODES.values()))


class Seen(NamedTuple):
    """A finding, and the position of its agent among the others."""

    agent: int
    finding: Finding


def same_faults(findings: Sequence[Seen]) -> list[list[Seen]]:
    """Group the findings by fault. The first of a group is its gravest, and the earliest with all places."""
    real = cache(os.path.realpath)
    groups: list[list[Seen]] = []
    at_place: dict[object, list[tuple[set[object], list[Seen]]]] = defaultdict(list)
    for each in sorted(findings, key=_precedence):
        places = _places(each.finding, real)
        covering = (own for at, own in at_place[next(iter(places), None)] if places <= at)
        group = next((own for own in covering if not any(_differ(each, one, real) for one in own)), None)
        if group is None:
            groups.append(group := [])
            for place in places:
                at_place[place].append((places, group))
        group.append(each)
    return groups


def _precedence(seen: Seen) -> tuple[int, int]:
    """A host that merely reads another's file gives the same fault as information."""
    # A newer gateway may have more severities.
    return (*SEVERITIES, seen.finding.severity).index(seen.finding.severity), -len(
        seen.finding.places or [None]
    )


def _differ(one: Seen, other: Seen, real: Callable[[str], str]) -> bool:
    """One agent's findings differ, as two keys on a line do, unless it reads a file under two names."""
    first, second = one.finding.path or "", other.finding.path or ""
    return one.agent == other.agent and (first == second or real(first) != real(second))


def _places(finding: Finding, real: Callable[[str], str]) -> set[object]:
    """What is wrong at each real path and line. It is empty for a finding that no other agent can share."""
    places = [(each.path, each.line) for each in finding.places or ()] or [(finding.path or "", finding.line)]
    if finding.dismissed or finding.code == AGENT_MISSING.name or not all(p[:1] == "/" for p, _ in places):
        return set()
    what = finding.code, finding.code in _WORDED_BY_AGENT or finding.message
    return {(what, real(path), line) for path, line in places}
