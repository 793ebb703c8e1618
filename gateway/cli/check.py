"""`check`: judges a repository by its own files, for a team and its CI."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Annotated, Literal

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
from gateway.cli.output import say, say_json, styled
from gateway.cli.sarif import sarif_log
from gateway.cli.scope import AsJson, Scope, command, group
from gateway.cli.text_report import report_lines
from memory_doctor import Finding, Options, Report
from memory_doctor.errors import NotFound
from memory_doctor.files.fence import is_within
from memory_doctor.report.merging import checked_by_none, reported_once
from memory_doctor.repository.reports import ONLY_READS, Repository, by_repository
from memory_doctor.text import printable

commands = group()

_LEVELS = {"error": "error", "warn": "warning", "info": "notice"}
_STRICTEST_FIRST: tuple[FailOn, ...] = ("warn", "error", "never")


@command(commands, "check", ("agent", "path"))
def check(
    scope: Scope,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR|FILE]...", help="What to report on. By default the whole repository."),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind",
            help="A host to judge by, in place of those in use. Repeatable.",
            autocompletion=completion.kinds,
        ),
    ] = None,
    as_json: AsJson = False,
    form: Annotated[
        Literal["text", "json", "sarif", "github"] | None,
        typer.Option("--format", help="The report's format."),
    ] = None,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(help="What makes it exit 1. By default `warn`, or the repository's setting."),
    ] = None,
    now: Now = None,
    access: Excerpts = "structural",
    stale_hours: StaleHours = Options.stale_hours,
    verbose: Verbose = False,
) -> None:
    """Check a repository by its own files, alike on every machine.

    It changes nothing, and reads no home folder.
    """
    chosen, options = format_of(form, as_json=as_json), replace(options_of(now, stale_hours), run_git=True)
    if scope.config:
        options = scope.whole().service(options, in_any_folder=True).options
    given = [*(scope.path or ()), *(paths or ())]
    groups = by_repository(given) if given else {root: [root] for root in by_repository([Path()])}
    repositories = [Repository(root) for root in groups]
    reports = [
        report
        for each in repositories
        for report in each.reports(groups[each.root], kinds or (), options, access)
    ]
    reports = _of_agent(reports, scope.agent)
    # That such a host would read a file says nothing of the tool that the file is written for.
    readers = [each for each in reports if ONLY_READS in each.validation.checked]
    reports = [
        *checked_by_none([each for each in reports if ONLY_READS not in each.validation.checked]),
        *map(_without_unchecked, readers),
    ]
    whole, reports = reports, reported_once(reports)
    base = str(repositories[0].root) if len(repositories) == 1 else os.getcwd()
    if chosen in ("json", "sarif"):
        say_json(sarif_log(reports, base) if chosen == "sarif" else {"reports": reports})
    elif not reports:
        say("No file here is meant for an agent.")
    else:
        say(*(_annotations(reports, base) if chosen == "github" else ()))
        say(*_report(whole, verbose=verbose))
    wanted = {each.settings.values.fail_on or "warn" for each in repositories}
    exit_by_verdict(reports, fail_on or next(each for each in _STRICTEST_FIRST if each in wanted))


def _of_agent(reports: list[Report], name: str | None) -> list[Report]:
    named = [each for each in reports if name in (None, each.agent_id, each.agent_id.rpartition(":")[2])]
    if name and not named:
        raise NotFound(f"There is no agent '{printable(name)}' in these files.", reason="unknown_agent")
    return named


def _without_unchecked(report: Report) -> Report:
    return report.model_copy(update={"inventory": report.inventory.model_copy(update={"not_checked": None})})


def _report(reports: Sequence[Report], *, verbose: bool) -> Iterator[str]:
    """The report of `doctor`, in which a host that only reads gets a line, unless it has found something."""
    listed = (each.validation for each in reported_once(reports))
    is_idle = [ONLY_READS in each.checked and not each.findings for each in listed]
    if names := [each.inventory.name for each in compress(reports, is_idle)]:
        yield styled(
            f"Nothing here is made for {', '.join(names)}, so only --kind applies their limits.",
            dim=True,
        )
    yield from report_lines(
        [each for each, idle in zip(reports, is_idle, strict=True) if not idle], verbose=verbose
    )


def _annotations(reports: Sequence[Report], base: str) -> Iterator[str]:
    """A workflow command for each finding, which GitHub shows beside its line."""
    for report in reports:
        for finding in report.validation.findings:
            hosts = ", ".join(finding.hosts or [report.inventory.kind])
            properties = {**_place(finding, base), "title": f"{finding.code} ({hosts})"}
            listed = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in properties.items())
            yield f"::{_LEVELS[finding.severity]} {listed}::{_escaped(f'{finding.message} {finding.advice}')}"


def _place(finding: Finding, base: str) -> dict[str, str]:
    if not (finding.path and is_within(finding.path, base)):
        return {}
    return {"file": os.path.relpath(finding.path, base)} | (
        {"line": str(finding.line)} if finding.line else {}
    )


def _escaped(text: str, also: str = "") -> str:
    return text.translate({ord(each): f"%{ord(each):02X}" for each in f"%\r\n{also}"})
