"""`session start`, `session list` and `report`."""

from functools import partial
from typing import Annotated

import typer

from gateway.cli.output import EXIT_FAULT, say, say_json, say_table, styled
from gateway.cli.scope import AGENT_FLAGS, REMOTE_FLAGS, AsJson, Limit, Scope, command, group
from gateway.cli.sources import first_items, source_of
from gateway.cli.text_report import finding_lines
from gateway.models.sessions import SessionReport, Sessions, SessionType
from memory_doctor import Finding
from memory_doctor.terms import Access

commands = group()
_session = group("session", "Run a diagnosis whose report is saved, or list those.")
commands.add_typer(_session)


@command(_session, "start", AGENT_FLAGS)
def start(
    scope: Scope,
    session_type: Annotated[
        SessionType, typer.Option("--type", help="Who or what asked for it.")
    ] = "self_requested",
    access: Annotated[Access, typer.Option(help="How much memory text the report holds.")] = "structural",
    consent: Annotated[bool, typer.Option("--consent", help="Agree to memory text being saved.")] = False,
    as_json: AsJson = False,
) -> None:
    """Diagnose one agent, and save the report."""
    service = scope.service()
    saved = service.start_session(service.agent(scope.agent), session_type, access, consent=consent)
    _say_report(saved, scope, as_json)
    if saved.counts.errors or saved.counts.warnings:
        raise typer.Exit(EXIT_FAULT)


@command(_session, "list", REMOTE_FLAGS)
def list_all(scope: Scope, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List the sessions, newest first."""
    with source_of(scope) as source:
        items, cursor = first_items(partial(source.sessions, scope.agent), limit)
    found = Sessions(items=items, next_cursor=cursor)
    if as_json:
        say_json(found)
        return
    rows = [
        [
            s.id,
            s.started_at,
            s.agent_id,
            s.session_type,
            s.access_level,
            s.status,
            s.counts.in_words() if s.counts else "",
        ]
        for s in found.items
    ]
    say_table(["SESSION", "STARTED", "AGENT", "TYPE", "ACCESS", "STATUS", "FINDINGS"], rows)
    say(*(["There are older sessions. Raise --limit to see them."] if found.next_cursor else []))


@command(commands, "report", REMOTE_FLAGS)
def report(
    scope: Scope,
    session_id: Annotated[str, typer.Argument(help="`latest`, or a session's id or the start of it.")],
    as_json: AsJson = False,
) -> None:
    """Show the saved report of a session."""
    with source_of(scope) as source:
        _say_report(source.session_report(session_id, scope.agent), scope, as_json)


def _say_report(saved: SessionReport, scope: Scope, as_json: bool) -> None:
    findings = [scope.with_flags_in_fix(finding) for finding in saved.findings]
    if as_json:
        say_json(saved.model_copy(update={"findings": findings}))
        return
    advised: list[Finding] = [f.model_copy(update={"advice": f.advice or f.recommendation}) for f in findings]
    say(
        f"{styled(saved.agent_id, bold=True)}  session {saved.session_id}, {saved.created_at}",
        "",
    )
    say(*finding_lines(advised, there=scope.there), f"Found {saved.summary}.")
