"""`restore`: puts a file, or all of an agent's, back exactly as it was."""

from typing import Annotated

import typer

from gateway.cli import curing
from gateway.cli.output import EXIT_FAULT, confirm, say, say_json, warn
from gateway.cli.past import WHEN_HELP, AnyPath, Version, files_meant, point_from
from gateway.cli.scope import AGENT_FLAGS, AsJson, Scope, command, group
from gateway.cli.settling import settle
from gateway.editing.apply import fingerprint_of
from gateway.editing.restore import plan_restore, plan_restore_before
from memory_doctor.core.redaction import shown
from memory_doctor.cures.plan import Plan
from memory_doctor.errors import InvalidInput
from memory_doctor.text import counted

commands = group()


@command(commands, "restore", AGENT_FLAGS)
def restore(
    scope: Scope,
    target: AnyPath = None,
    version: Version = None,
    at: Annotated[str | None, typer.Option(metavar="WHEN", help=f"The files as of {WHEN_HELP}")] = None,
    before: Annotated[
        int | None, typer.Option(min=1, metavar="V", help="Only this version's file, as it was before it.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Restore without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put a file back exactly as it was in an earlier version.

    Without PATH, it does so for all of one agent's files, and removes no newer one. To put lost lines back
    and keep what was written since, use `fix`.
    """
    point, service = point_from(version, at, "--at"), scope.service()
    if (point is None) == (before is None):
        raise InvalidInput(
            "Give --version V or --at WHEN, or else --before V. `memory-doctor log` lists the versions."
        )
    can_ask = not (yes or as_json) and curing.can_ask()
    if yes or can_ask:
        settle(service)
    choices = files_meant(scope, service, target, everywhere=bool(version or before))
    plan = (
        plan_restore(service, choices, point) if point else plan_restore_before(service, choices, before or 0)
    )
    if not as_json:
        _preview(plan)
    asks = can_ask and bool(plan.cures)
    is_accepted = yes or (asks and confirm(f"Restore {counted(len(plan.cures), 'file')}?"))
    outcomes = curing.apply_all(service, [plan] if is_accepted else [], "restore")
    if as_json:
        say_json(curing.as_document([plan], outcomes, fingerprint_of([plan])))
        curing.warn_of_snapshots(outcomes)
    elif outcomes:
        curing.say_outcomes(outcomes, scope)
    elif plan.cures:
        say("Nothing was changed." + ("" if asks else " To restore, run the same command with --yes."))
    else:
        say("Nothing was changed." if plan.refusals else "Nothing differs from then, so nothing was changed.")
    if any(each.failure for each in outcomes) or (is_accepted and plan.refusals):
        raise typer.Exit(EXIT_FAULT)


def _preview(plan: Plan) -> None:
    curing.show([plan])
    for refusal in plan.refusals:
        warn(f"Left out: {shown(refusal.reason)}")
