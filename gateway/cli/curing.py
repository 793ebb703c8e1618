"""Shows, asks about, applies and reports planned cures, for `fix` and `restore`."""

import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any

import typer

from gateway.cli.cure_text import agent_heading, cure_lines
from gateway.cli.history import first_copies_notice
from gateway.cli.output import say, styled, warn
from gateway.cli.scope import Scope
from gateway.editing import apply
from gateway.editing.apply import Outcome
from gateway.service import Service
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.core.redaction import shown
from memory_doctor.cures.plan import Plan, Planned
from memory_doctor.errors import Denied, InvalidInput
from memory_doctor.text import counted


def refuse_url(scope: Scope, verb: str) -> None:
    if scope.url:
        raise InvalidInput(f"`{verb}` edits files, which no gateway does. Run it on the agent's own machine.")


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def stale_preview() -> Denied:
    message = "Nothing was changed: the files or the cures differ from that preview. Preview them again."
    return Denied(message, reason="stale_plan")


def show(plans: Sequence[Plan]) -> None:
    for plan in plans:
        agent = plan.diagnosis.agent
        if plan.cures:
            say(agent_heading(agent), "", *(line for each in plan.cures for line in cure_lines(plan, each)))


def ask(plan: Plan, plan_without: Callable[[Collection[str]], Plan]) -> tuple[Plan, set[str]]:
    """Show each cure and ask about it. Return the plan of the accepted ones, and the declined findings' ids.

    Cures build on one another, so after a no the rest are planned again, without the declined findings.
    """
    accepted, declined = set[str](), set[str]()
    if plan.cures:
        say(agent_heading(plan.diagnosis.agent), "")
    while planned := next((each for each in plan.cures if each.fingerprint not in accepted), None):
        say(*cure_lines(plan, planned))
        if typer.confirm("Apply this cure?", default=False):
            accepted.add(planned.fingerprint)
        else:
            declined.update(planned.finding_ids)
            plan = plan_without(declined)
        say("")
    return plan, declined


def apply_all(service: Service, plans: Sequence[Plan], action: str = "fix") -> list[Outcome]:
    return [apply.apply(service, plan.diagnosis.agent, plan.cures, action) for plan in plans if plan.cures]


def say_outcomes(outcomes: Sequence[Outcome], scope: Scope) -> None:
    """Say for each agent what was applied and how to undo it, or why it failed."""
    flags = scope.whole().flags()
    for outcome in outcomes:
        name = styled(shown(outcome.agent.name), bold=True)
        if applied := [each for each in outcome.cures if outcome.id_of(each)]:
            say(f"{name}: applied {counted(len(applied), 'cure')}. To undo:")
        for execution_id in filter(None, (outcome.edit_id, outcome.repair_id)):
            say(f"  $ {Command.of(PROGRAM, 'repair', 'rollback', execution_id, '--yes', *flags)}")
        if outcome.failure:
            say(f"{name}: {styled('failed', 'red', bold=True)}. {shown(outcome.failure)}")
    warn_of_snapshots(outcomes)


def warn_of_snapshots(outcomes: Sequence[Outcome]) -> None:
    """Pass on what the executor and the snapshots had to say."""
    for outcome in outcomes:
        for note in (*outcome.notes, *outcome.recording.failures):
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
        "paths": [plan.diagnosis.namer.name(path) for path in planned.paths],
        "applied": execution_id is not None,
        "executionId": execution_id,
        "failure": shown(failure) if failure else None,
    }
    return {key: value for key, value in row.items() if value is not None}
