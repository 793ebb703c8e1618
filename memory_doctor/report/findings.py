"""Turns problems into findings: ordered, identified, redacted, and each with a command to paste."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memory_doctor.changes.findings import LOSS_CODES, PROTECTED_CHANGED
from memory_doctor.changes.gone import AGENT_MISSING
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.agent import Agent
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import PathNamer, shown
from memory_doctor.proposals.repairs import Repair
from memory_doctor.terms import SEVERITIES, CureKind, Fields

# The findings that an answer in `review` ends.
REVIEWED_CODES = frozenset(code.name for code in (*LOSS_CODES.values(), AGENT_MISSING, PROTECTED_CHANGED))
_MOST_IDS_IN_A_FIX = 4


class Identified(NamedTuple):
    id: str
    problem: Problem
    dismissed: bool


def identify(agent: Agent, problems: Iterable[Problem], dismissed: frozenset[str]) -> list[Identified]:
    """Sort the problems and give each an id in which no line number and no count has a part."""
    agent_key, workspace = agent.key, str(agent.workspace)
    seen: dict[str, int] = {}
    identified = []
    for problem in sorted(problems, key=_report_order):
        identity = f"{agent_key}\0{problem.code.name}\0{problem.path}\0{problem.subject}\0{problem.key}"
        identity = identity.replace(workspace, "", 1)  # the same through a link to the workspace
        seen[identity] = seen.get(identity, 0) + 1
        short = hashlib.sha256(f"{identity}\0{seen[identity]}".encode(errors="backslashreplace")).hexdigest()
        finding_id = f"{problem.code.name}/{short[:10]}"
        identified.append(Identified(finding_id, problem, finding_id in dismissed))
    return identified


def present(each: Identified, agent: Agent, namer: PathNamer, repairs: Mapping[Path, Repair]) -> Fields:
    """The fields of a `Finding`."""
    problem = each.problem
    cure, fix = _cure(each, agent, repairs)
    if agent.found_in and fix[0] == PROGRAM and any(word.startswith("--agent") for word in fix):
        fix = [*fix, "--path", str(agent.found_in)]
    return {
        "id": each.id,
        "severity": problem.code.severity,
        "code": problem.code.name,
        "area": problem.code.area,
        "message": shown(problem.message),
        "path": namer.name(problem.path) if problem.path else None,
        "line": problem.line,
        "subject": shown(problem.subject) if problem.subject else None,
        "fix": str(Command.of(*fix)),
        "dismissed": each.dismissed or None,
        "advice": problem.code.advice,
        "places": [{"path": namer.name(path), "line": line} for path, line in problem.places] or None,
        "cure": cure,
    }


def _report_order(problem: Problem) -> tuple[int, str, str, int, str]:
    code = problem.code
    return (
        SEVERITIES.index(code.severity),
        code.name,
        str(problem.path or ""),
        problem.line or 0,
        problem.message,
    )


def _cure(
    each: Identified, agent: Agent, repairs: Mapping[Path, Repair]
) -> tuple[CureKind | None, Sequence[str]]:
    """The kind of cure and its command. Without a cure, the command tells more about the finding."""
    problem, which = each.problem, agent_option(agent.id)
    ids = _repair_ids(problem, repairs)
    is_editable = not each.dismissed and problem.is_curable
    if is_editable and (not ids or any(creation.is_partial for creation in problem.creations)):
        return "edit", [PROGRAM, "fix", each.id, *which]
    if len(ids) > _MOST_IDS_IN_A_FIX:
        return "create", [PROGRAM, "repair", "preview", *which]
    if ids:
        selection = (word for proposal in ids for word in ("--proposal-id", proposal))
        return "create", [PROGRAM, "repair", "execute", *which, *selection, "--yes"]
    if problem.code.name in REVIEWED_CODES and not (problem.fix or each.dismissed):
        return None, [PROGRAM, "review", each.id, *which]
    if problem.fix:
        return None if problem.fix[:2] == (PROGRAM, "diff") else "command", problem.fix
    return None, [PROGRAM, "explain", problem.code.name]


def _repair_ids(problem: Problem, repairs: Mapping[Path, Repair]) -> list[str]:
    """The supported repairs of this problem, each after the parents that it needs."""
    ids: dict[str, None] = {}
    for creation in problem.creations:
        repair = repairs.get(creation.target)
        if repair and not repair.blocked:
            needed = [repairs[folder] for folder in reversed(creation.target.parents) if folder in repairs]
            ids |= dict.fromkeys(each.id for each in [*needed, repair])
    return list(ids)
