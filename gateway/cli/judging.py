"""The flags and the exit code that `doctor` and `check` share."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar

import typer

from gateway.cli.output import EXIT_FAULT
from memory_doctor import Options, Report
from memory_doctor.core.clock import epoch_of
from memory_doctor.errors import InvalidInput
from memory_doctor.text import printable

FailOn = Literal["error", "warn", "never"]
F = TypeVar("F", bound=str)
Now = Annotated[str | None, typer.Option(metavar="ISO", help="The moment to judge ages by.")]
StaleHours = Annotated[float, typer.Option(metavar="N", help="How many hours a Tyran spawn may stay open.")]
Excerpts = Annotated[
    Literal["structural", "content"], typer.Option(help="`content` adds excerpts, credentials masked.")
]
Verbose = Annotated[bool, typer.Option("--verbose", help="List info findings among several agents too.")]


def format_of(form: F | None, *, as_json: bool) -> F | Literal["text", "json"]:
    if as_json and form not in (None, "json"):
        raise InvalidInput("Give --json or --format, not both.")
    return "json" if as_json else form or "text"


def options_of(now: str | None, stale_hours: float) -> Options:
    if not 0 <= stale_hours < math.inf:
        raise InvalidInput("--stale-hours must be a number that is not negative.")
    return Options(now=_moment(now), stale_hours=stale_hours)


def exit_by_verdict(reports: Sequence[Report], fail_on: FailOn) -> None:
    counts = [report.validation.summary for report in reports]
    if fail_on != "never" and any(each.errors or (fail_on == "warn" and each.warnings) for each in counts):
        raise typer.Exit(EXIT_FAULT)


def _moment(text: str | None) -> datetime | None:
    if text is None:
        return None
    seconds = epoch_of(text)
    if seconds is None:
        raise InvalidInput(f"--now: '{printable(text)}' is not a time like 2026-03-01T12:00:00Z.")
    return datetime.fromtimestamp(seconds, UTC)
