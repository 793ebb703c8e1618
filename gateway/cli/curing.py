"""Shows, asks about, applies and reports planned cures, for `fix` and `restore`."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import typer

from gateway.cli import parts, progress
from gateway.cli.cure_text import agent_heading, choice_lines, cure_lines
from gateway.cli.history import first_copies_notice
from gateway.cli.output import confirm, say, styled, warn
from gateway.cli.scope import Scope
from gateway.editing import apply
from gateway.editing.apply import Outcome
from gateway.models.changes import Files
from gateway.models.review import Unreviewed
from gateway.service import Service
from memory_doctor import Diagnosis
from memory_doctor.changes.findings import PROTECTED_CHANGED
from memory_doctor.changes.gone import AGENT_MISSING
from memory_doctor.changes.sketch import hashes_in
from memory_doctor.core.redaction import shown
from memory_doctor.cures.cure import Choice, Part
from memory_doctor.cures.plan import Plan, Planned
from memory_doctor.cures.trial import LOSSES
from memory_doctor.errors import Denied
from memory_doctor.text import counted


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def stale_preview() -> Denied:
    message = "Nothing was changed: the files or the cures differ from that preview. Preview them again."
    return Denied(message, reason="stale_plan")


def show(plans: Sequence[Plan], *, with_parts: bool = False) -> None:
    for plan in plans:
        if plan.cures:
            say(agent_heading(plan.diagnosis.agent), "")
        for each in plan.cures:
            say(*cure_lines(plan, each))
            if with_parts and each.cure.choice:
                say("The parts, each with its id and size:", *parts.part_lines(plan, each.cure.choice), "")


@dataclass
class Answers:
    """What the user has said of one agent's cures."""

    declined: set[str]
    # The parts that are to leave overlong files.
    parts: frozenset[str]


def ask(
    service: Service,
    plan: Plan,
    plan_for: Callable[[Answers], Plan],
    answers: Answers,
    kept: list[Unreviewed],
) -> Plan:
    """Show each cure and ask about it. Return the plan of the accepted ones.

    Cures build on one another, so after a no or a choice of parts the rest are planned again. The changes
    that the user keeps instead are added to `kept`.
    """
    accepted = set[str]()
    answers.declined |= _ended_by(kept)
    plan = plan_for(answers) if plan.refusals or answers.declined else plan
    if plan.cures:
        say(agent_heading(plan.diagnosis.agent), "")
    while planned := next((each for each in plan.cures if each.fingerprint not in accepted), None):
        choice = planned.cure.choice
        if choice and not (choice.moved and choice.moved <= answers.parts):
            say(*choice_lines(planned))
            ticked = parts.choose(plan, choice)
            answers.parts |= ticked
            answers.declined.update(() if ticked else planned.finding_ids)
            plan = plan_for(answers)
            continue
        say(*cure_lines(plan, planned))
        changes = _changes_behind(service, plan.diagnosis, planned)
        answer = _answer(can_keep=bool(changes))
        if answer == "y":
            accepted.add(planned.fingerprint)
        else:
            kept += changes if answer == "k" else []
            answers.declined |= {*planned.finding_ids, *_ended_by(kept)}
            plan = plan_for(answers)
        say("")
    return plan


def _answer(*, can_keep: bool) -> str:
    if not can_keep:
        return "y" if confirm("Apply this cure?") else "n"
    while True:
        with progress.hidden():
            given = typer.prompt("Apply this cure? Or k, to keep the change [y/N/k]", "n", show_default=False)
        if (word := given.strip().lower()) in ("y", "yes", "n", "no", "k", "keep"):
            return str(word[0])


def _changes_behind(service: Service, diagnosis: Diagnosis, planned: Planned) -> list[Unreviewed]:
    """The changes whose losses this cure would end, if they can be kept by one who has seen only the cure."""
    if planned.code not in (*LOSSES, AGENT_MISSING.name):
        return []
    cured = {diagnosis.disk.real(each.path): hashes_in(each.after) for each in planned.cure.changes}
    items = [
        item
        for item in service.unreviewed([Files(diagnosis.agent)], {*cured, diagnosis.agent.real_workspace})
        if any(each.id in planned.finding_ids for each in item.findings)
        or (item.lost and item.lost_hashes <= cured[item.real_path])
    ]
    seen = {None, *(note.facts.sha256 for note in diagnosis.facts.versioned if note.facts)}
    is_protected = any(
        each.problem.code.name == PROTECTED_CHANGED.name for item in items for each in item.findings
    )
    return [] if is_protected or any(item.sharers[0].sha256 not in seen for item in items) else items


def _ended_by(kept: Sequence[Unreviewed]) -> set[str]:
    """The ids of the findings of which every file is kept."""
    files = Counter(each.id for item in kept for each in item.findings)
    return {each.id for item in kept for each in item.findings if files[each.id] >= len(each.problem.places)}


def apply_all(service: Service, plans: Sequence[Plan], action: str = "fix") -> list[Outcome]:
    writing = ((plan.diagnosis.agent, [each for each in plan.cures if each.paths]) for plan in plans)
    return [apply.apply(service, agent, cures, action) for agent, cures in writing if cures]


def say_outcomes(
    outcomes: Sequence[Outcome], scope: Scope, verb: str = "applied", noun: str = "cure"
) -> None:
    """Say for each agent what was applied and how to undo it, or why it failed."""
    for outcome in outcomes:
        name = styled(shown(outcome.agent.name), bold=True)
        if applied := [each for each in outcome.cures if outcome.id_of(each)]:
            say(f"{name}: {verb} {counted(len(applied), noun)}. To undo:")
        say(*(f"  $ {scope.undo_command(each)}" for each in reversed(outcome.execution_ids)))
        if outcome.failure:
            say(f"{name}: {styled('failed', 'red', bold=True)}. {shown(outcome.failure)}")
    warn_of_snapshots(outcomes)


def warn_of_snapshots(outcomes: Sequence[Outcome]) -> None:
    """Pass on what the executor and the snapshots had to say."""
    for outcome in outcomes:
        for note in (*outcome.notes, *outcome.erasure_remarks(), *outcome.recording.failures):
            warn(shown(note))
        if folder := outcome.recording.first_copies_in:
            warn(first_copies_notice(folder))


def as_document(plans: Sequence[Plan], outcomes: Sequence[Outcome], fingerprint: str) -> dict[str, Any]:
    """The answer to `--json`. It holds no memory text."""
    by_agent = {each.agent.id: each for each in outcomes}
    return {
        "fingerprint": fingerprint,
        "cures": [_row(p, each, by_agent.get(p.diagnosis.agent.id)) for p in plans for each in p.cures],
        "refusals": [
            {
                "agentId": plan.diagnosis.agent.id,
                "findingIds": list(each.finding_ids),
                "code": each.code,
                "reason": shown(each.reason),
            }
            for plan in plans
            for each in plan.refusals
        ],
    }


def _row(plan: Plan, planned: Planned, outcome: Outcome | None) -> dict[str, Any]:
    execution_id = outcome.id_of(planned) if outcome else None
    failure = outcome.failure if outcome and planned in outcome.cures else None
    row = {
        "agentId": plan.diagnosis.agent.id,
        "findingIds": list(planned.finding_ids),
        "code": planned.code,
        "safety": planned.cure.safety,
        "description": shown(planned.cure.description),
        "afterwards": shown(planned.cure.afterwards) or None,
        "paths": [shown(str(path)) for path in planned.paths],
        "parts": planned.cure.choice and [_part_row(each) for each in planned.cure.choice.parts],
        "fills": planned.cure.choice and _fill_rows(planned.cure.choice),
        "applied": execution_id is not None,
        "executionId": execution_id,
        "failure": shown(failure) if failure else None,
    }
    return {key: value for key, value in row.items() if value is not None}


def _part_row(part: Part) -> dict[str, Any]:
    return {
        "id": part.id,
        "path": shown(str(part.path)),
        "firstLine": part.first_line,
        "lastLine": part.last_line,
        "size": part.size,
        "suggested": part.suggested,
    }


def _fill_rows(choice: Choice) -> list[dict[str, Any]]:
    after = choice.fills(choice.moved)
    return [
        {"path": shown(str(path)), **fill._asdict(), "after": after[path]._asdict()}
        for path, fill in choice.fills(frozenset()).items()
    ]
