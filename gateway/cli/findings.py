"""`live run`, and `finding list`, `measure`, `verdict` and `task`."""

import os
from typing import Annotated, Literal

import typer

from gateway.cli.meters import short_path
from gateway.cli.output import EXIT_FAULT, say, say_json, say_table, styled, warn
from gateway.cli.scope import AGENT_FLAGS, REMOTE_FLAGS, AsJson, Scope, command, group
from gateway.cli.sources import Local, source_of
from gateway.cli.text_report import finding_lines, runs_anywhere
from gateway.models.findings import MAP_NAME, FindingRecord, OpenFindings
from memory_doctor.catalog import code_named
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.errors import DoctorError, NotFound
from memory_doctor.text import counted, markdown_text, printable
from memory_doctor.wiki.body import fenced

commands = group()
_live = group("live", "Run your own checks of the running system.")
_finding = group("finding", "List the open findings, or dismiss, measure or hand on one.")
commands.add_typer(_live)
commands.add_typer(_finding)

FindingId = Annotated[str, typer.Argument(metavar="ID", help="A finding's id, from the report.")]
IdOrCode = Annotated[
    str, typer.Argument(metavar="ID|CODE", help="A finding's id, or a code for all of its findings.")
]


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


@command(_finding, "list", REMOTE_FLAGS)
def list_open(scope: Scope, as_json: AsJson = False) -> None:
    """Check again now, and list the open findings with when each was first seen."""
    with source_of(scope) as source:
        found = source.open_findings(scope.agent)
    if as_json:
        items = [_with_flags(each, scope) for each in found.items]
        say_json(found.model_copy(update={"items": items}))
    elif found.items:
        say_table(["ID", "SEVERITY", "FIRST SEEN", "AGENT", "PATH"], map(_row, found.items))
        say(*(f"And {count:,} more of {code}." for code, count in (found.omitted or {}).items()))
    else:
        say("No finding is open.")


@command(_finding, "measure", REMOTE_FLAGS)
def measure(scope: Scope, name: IdOrCode) -> None:
    """Check again now, and print the id and its count."""
    with source_of(scope) as source:
        if isinstance(source, Local):
            count = source.service.measure(scope.agents(source.service), name)
        else:
            count = _count_among(source.open_findings(scope.agent), name)
    say(f"{printable(name)} {count}")


def _count_among(found: OpenFindings, name: str) -> int:
    """Count from a gateway's list, in which a finding that could not be looked for again is still open."""
    code = code_named(name.partition("/")[0]).name
    omitted = found.omitted or {}
    matching = [each.finding for each in found.items if name in (each.finding.id, each.finding.code)]
    count = sum(not each.dismissed for each in matching) + omitted.get(name, 0)
    if not (count or matching) and (code in omitted or (found.unread and code.startswith("content."))):
        message = f"{printable(name)} could not be looked for from here. Measure it on the gateway's machine."
        raise DoctorError(message, reason="not_checked")
    return count


@command(_finding, "verdict", AGENT_FLAGS)
def verdict(
    scope: Scope,
    finding_id: IdOrCode,
    given: Annotated[
        Literal["established", "dismissed"],
        typer.Argument(metavar="established|dismissed", help="`established` takes a dismissal back."),
    ],
    note: Annotated[
        str, typer.Option(metavar="TEXT", help="Your reason, which is kept with the verdict.")
    ] = "",
) -> None:
    """Record a verdict. A dismissed finding stops counting, and dismissing a loss keeps its change."""
    from repair_executor import Actor

    service = scope.service()
    judged = service.give_verdict(scope.agents(service), finding_id, given, note, Actor.local())
    say(*(f"{printable(each)} {given}" for each in judged.finding_ids))
    if judged.accepted:
        warn("The change is accepted: later losses are judged from here. The earlier versions stay kept.")
    if judged.execution_id:
        warn(f"To undo it: {scope.undo_command(judged.execution_id)}")


@command(_finding, "task", REMOTE_FLAGS)
def task(scope: Scope, finding_id: FindingId) -> None:
    """Print a fix task in Markdown, with the evidence."""
    with source_of(scope) as source:
        if isinstance(source, Local):
            records = [source.service.look_up(scope.agents(source.service), finding_id)]
        else:
            records = [
                each for each in source.open_findings(scope.agent).items if each.finding.id == finding_id
            ]
    if not records:
        raise NotFound(
            f"The gateway lists no open finding {printable(finding_id)}.", reason="unknown_finding"
        )
    say(_fix_task(_with_flags(records[0], scope), scope).rstrip())


def _with_flags(record: FindingRecord, scope: Scope) -> FindingRecord:
    return record.model_copy(update={"finding": scope.with_flags_in_fix(record.finding)})


def _row(record: FindingRecord) -> list[str]:
    finding = record.finding
    severity = f"{finding.severity} (dismissed)" if record.verdict == "dismissed" else finding.severity
    path = short_path(finding.path, os.getcwd()) if finding.path else ""
    place = f"{path}:{finding.line}" if finding.line else path
    return [finding.id, severity, record.first_seen, record.agent_id or "", place]


def _fix_task(record: FindingRecord, scope: Scope) -> str:
    """Write the task in Markdown."""
    finding, code = record.finding, code_named(record.finding.code)
    place = f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path
    facts = {
        "Agent": record.agent_id,
        "Severity": finding.severity,
        "Place": place,
        "First seen": record.first_seen,
        "Resolved": record.resolved_at,
        "Verdict": record.verdict,
        "Note": record.note,
    }
    sections = [
        f"# Fix {markdown_text(finding.id, keep='_')}\n",
        "".join(f"- {label}: {markdown_text(value, keep='_')}\n" for label, value in facts.items() if value),
        "## Evidence\n\n" + fenced("\n".join([finding.message, *(finding.evidence or ())])),
        f"## Why it matters\n\n{code.explanation}\n",
        f"## What to do{'' if runs_anywhere(finding.fix) else scope.there}\n\n{code.advice}\n"
        + ("" if code.area == "live" else f"\n{fenced(finding.fix)}"),
        "## Done when\n\nThis prints a count of 0:\n",
        fenced(str(Command.of(PROGRAM, "finding", "measure", finding.id, *scope.flags()))),
    ]
    return "\n".join(sections)
