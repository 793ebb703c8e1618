"""`doctor` and `explain`."""

import os
import textwrap
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli import completion
from gateway.cli.judging import (
    Excerpts,
    FailOn,
    Now,
    StaleHours,
    Verbose,
    exit_by_verdict,
    format_of,
    options_of,
)
from gateway.cli.output import say, say_json, say_table, styled, warn
from gateway.cli.sarif import sarif_log
from gateway.cli.scope import REMOTE_FLAGS, AsJson, Scope, command, group
from gateway.cli.sources import Local, source_of
from gateway.cli.text_report import report_lines
from memory_doctor import Options, Report
from memory_doctor.catalog import all_codes, code_named
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.code import Code
from memory_doctor.errors import DoctorError
from memory_doctor.report.findings import REVIEWED_CODES
from memory_doctor.report.merging import checked_by_none, reported_once

if TYPE_CHECKING:
    from gateway.client import Client

commands = group()

Format = Literal["text", "json", "sarif"]
_TEXT_WIDTH = 100
_TIMER_SILENCE = timedelta(hours=1)


@command(commands, "doctor", REMOTE_FLAGS)
def doctor(
    scope: Scope,
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="The same as --path.")
    ] = None,
    as_json: AsJson = False,
    form: Annotated[Format | None, typer.Option("--format", help="The report's format.")] = None,
    fail_on: Annotated[FailOn, typer.Option(help="What makes it exit 1.")] = "warn",
    now: Now = None,
    probe: Annotated[bool, typer.Option("--probe", help="Call the embedding provider.")] = False,
    access: Excerpts = "structural",
    stale_hours: StaleHours = Options.stale_hours,
    verbose: Verbose = False,
) -> None:
    """Check every agent, and say what is wrong.

    It changes nothing. In a project, that project's agents come first.
    """
    chosen, options = format_of(form, as_json=as_json), replace(options_of(now, stale_hours), probe=probe)
    scope = replace(scope, path=[*(scope.path or ()), *(folders or ())])
    with source_of(scope, options, access) as source:
        reports = checked_by_none([_with_flags(report, scope) for report in source.reports(scope.agent)])
        absence = source.service.absence() if isinstance(source, Local) else "The gateway shows no agent."
        suggests_setup = chosen == "text" and _needs_watching(reports, source)
    if chosen != "text":
        _print_document(reports, chosen, absence)
    elif not reports:
        say(absence)
    else:
        setup = scope.setup_command() if suggests_setup else None
        say(*report_lines(reports, verbose=verbose, setup=setup, there=scope.there))
        _point_to_review(reports, scope)
        _point_to_fix(reports, scope)
    exit_by_verdict(reports, fail_on)


@command(commands, "explain", ("url",))
def explain(
    scope: Scope,
    code: Annotated[
        str | None,
        typer.Argument(
            help="A code, or a finding's id. Leave it out for a list.", autocompletion=completion.codes
        ),
    ] = None,
) -> None:
    """Say what a finding's code means, and what to do about it."""
    theirs = _codes_at(scope.url) if scope.url else {}
    if code is None:
        codes = theirs.values() or all_codes()
        say_table(["CODE", "SEVERITY", "AREA"], [[c.name, c.severity, c.area] for c in codes])
        return
    name = code.partition("/")[0]
    found = theirs.get(name) or code_named(name)
    say(f"{styled(found.name, bold=True)}  {found.severity}, {found.area}", "")
    say(*textwrap.wrap(found.explanation, _TEXT_WIDTH), "")
    advice, _, sample = found.advice.partition("\n")
    say(*textwrap.wrap(f"What to do: {advice}", _TEXT_WIDTH), *sample.splitlines())
    if found.curable:
        say(
            "",
            f"To see the cure, where there is one: {Command.of(PROGRAM, 'fix', found.name, *scope.flags())}",
        )


def _codes_at(url: str) -> dict[str, Code]:
    from gateway.cli.remote import connect

    with connect(url) as client:
        entries = client.codes()
    return {
        c.code: Code(c.code, c.severity, c.area, c.explanation, c.advice, "manual_review") for c in entries
    }


def _with_flags(report: Report, scope: Scope) -> Report:
    findings = [scope.with_flags_in_fix(f) for f in report.validation.findings]
    return report.model_copy(
        update={"validation": report.validation.model_copy(update={"findings": findings})}
    )


def _point_to_review(reports: list[Report], scope: Scope) -> None:
    findings = (finding for report in reports for finding in report.validation.findings)
    if any(each.code in REVIEWED_CODES and not each.dismissed for each in findings):
        say(f"To go through the changes{scope.there}: {scope.review_command()}")


def _point_to_fix(reports: list[Report], scope: Scope) -> None:
    findings = (finding for report in reports for finding in report.validation.findings)
    if any(f.cure in ("create", "edit") and f.severity != "info" and not f.dismissed for f in findings):
        # In a project, a plain `fix` would cover fewer agents than this report does.
        is_narrower = scope.here() is not scope
        agent = agent_option(scope.agent) if scope.agent else ["--all"] if is_narrower else []
        fix = Command.of(PROGRAM, "fix", *agent, *scope.on_its_machine().flags())
        say(f"To see the cures{scope.there}: {fix}")
        if scope.url and any(report.repair_preview.summary.supported for report in reports):
            preview = Command.of(PROGRAM, "repair", "preview", *agent, *scope.flags())
            say(f"To see what can be repaired from here: {preview}")


def _needs_watching(reports: list[Report], source: "Local | Client") -> bool:
    """Whether to suggest the hook: not in CI, and not where a gateway's timer takes the snapshots."""
    if os.environ.get("CI") or all(report.inventory.watched is not False for report in reports):
        return False
    with suppress(DoctorError):  # a store that cannot be read is among the findings
        passes = (datetime.fromisoformat(each.at) for each in source.history(None, 1).items)
        return not any(datetime.now(UTC) - at < _TIMER_SILENCE for at in passes)
    return True


def _print_document(reports: list[Report], form: Format, absence: str) -> None:
    if not reports:
        warn(absence)
    say_json(sarif_log(reported_once(reports)) if form == "sarif" else {"reports": reports})
