"""`live run`, and `finding measure`, `verdict` and `task`."""

from typing import Annotated, Literal

import typer

from gateway.cli.fix_task import fix_task
from gateway.cli.output import EXIT_FAULT, say, say_json, styled
from gateway.cli.scope import AGENT_FLAGS, AsJson, Scope, command, group
from gateway.cli.text_report import finding_lines
from gateway.models.live import MAP_NAME
from memory_doctor.text import counted, printable

commands = group()
_live = group("live", "Run the live checks of feature-map.json.")
_finding = group("finding", "Measure a finding, judge it, or write a task to fix it.")
commands.add_typer(_live)
commands.add_typer(_finding)

FindingId = Annotated[str, typer.Argument(metavar="ID")]


@command(_live, "run", ("path", "kind"))
def run(scope: Scope, as_json: AsJson = False) -> None:
    """Run every live check now. Exit 1 on a regression."""
    service = scope.service()
    status = service.run_live_checks()
    findings = [scope.with_flags_in_fix(finding) for finding in status.findings]
    if as_json:
        say_json(status.model_copy(update={"findings": findings}))
    elif not status.configured:
        say(
            printable(
                f"There is no feature map at {service.config_path.with_name(MAP_NAME)}, so nothing ran."
            )
        )
    else:
        for check in status.checks:
            state = styled("ok    ", "green") if check.ok else styled("FAILED", "red")
            say(f"{state}  {check.id}  {check.behaviour}")
        passed = sum(check.ok for check in status.checks)
        say(
            "", *finding_lines(findings), f"{passed:,} of {counted(len(status.checks), 'live check')} passed."
        )
    if not status.ok:
        raise typer.Exit(EXIT_FAULT)


@command(_finding, "measure", AGENT_FLAGS)
def measure(scope: Scope, name: Annotated[str, typer.Argument(metavar="ID", help="Or a code.")]) -> None:
    """Check again now, and print the id and its count."""
    service = scope.service()
    say(f"{printable(name)} {service.measure(scope.agents(service), name)}")


@command(_finding, "verdict", AGENT_FLAGS)
def verdict(
    scope: Scope,
    finding_id: FindingId,
    given: Annotated[Literal["established", "dismissed"], typer.Argument(metavar="established|dismissed")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "",
) -> None:
    """Record a verdict. A dismissed finding stays visible, and stops counting."""
    from repair_executor import Actor

    service = scope.service()
    service.give_verdict(scope.agents(service), finding_id, given, note, Actor.local())
    say(f"{printable(finding_id)} {given}")


@command(_finding, "task", AGENT_FLAGS)
def task(scope: Scope, finding_id: FindingId) -> None:
    """Print a fix task in Markdown, with the evidence."""
    service = scope.service()
    sighting = service.look_up(scope.agents(service), finding_id)
    finding = scope.with_flags_in_fix(sighting.finding)
    say(fix_task(sighting.model_copy(update={"finding": finding}), scope.flags()).rstrip())
