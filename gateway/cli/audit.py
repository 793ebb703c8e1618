"""`audit list` and `audit verify`."""

from functools import partial
from typing import TYPE_CHECKING

import typer

from gateway.cli.output import EXIT_FAULT, say, say_json, say_table
from gateway.cli.scope import REMOTE_FLAGS, AsJson, Limit, Scope, command, group
from gateway.cli.sources import Local, first_items, source_of
from memory_doctor.text import counted, printable

if TYPE_CHECKING:
    from repair_executor.audit.records import AuditRecord

commands = group("audit", "Read and verify the log of who changed what.")


@command(commands, "list", REMOTE_FLAGS)
def list_audit(scope: Scope, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List who changed what, newest first."""
    with source_of(scope) as source:
        records, more = first_items(partial(source.audit, scope.agent), limit)
    if as_json:
        say_json({"items": [record.to_json() for record in records]} | ({"more": True} if more else {}))
        return
    rows = [
        [r.at, f"{r.actor} ({r.surface})", r.action, r.agent_id or "", r.execution_id or "", _outcome(r)]
        for r in records
    ]
    say_table(
        ["TIME", "WHO", "ACTION", "AGENT", "EXECUTION", "OUTCOME"],
        [list(map(printable, row)) for row in rows],
    )
    say(*(["There are older records. Raise --limit to see them."] if more else []))


def _outcome(record: "AuditRecord") -> str:
    if record.unfinished:
        return "unfinished"
    repeats = f", {counted(record.count, 'time')} since {record.since}" if record.count else ""
    return record.outcome + (f" ({record.reason})" if record.reason else "") + repeats


@command(commands, "verify", ("url",))
def verify(scope: Scope, as_json: AsJson = False) -> None:
    """Check that no record has been edited, removed or reordered."""
    with source_of(scope) as source:
        result = source.verify_audit()
        folder = source.service.state_dir if isinstance(source, Local) else "the gateway's state folder"
    if as_json:
        say_json(result)
    elif result.ok and not result.records and not result.torn:
        say(printable(f"There is no audit log in {folder}, so there is nothing to verify."))
    else:
        say(*(f"Line {number} is torn: a write was interrupted." for number in result.torn), *result.faults)
        last = f" The last hash is {printable(result.last_hash)}." if result.last_hash else ""
        verdict = f"holds.{last}" if result.ok else "is broken."
        say(f"The chain of {counted(result.records, 'record')} {verdict}")
    if not result.ok:
        raise typer.Exit(EXIT_FAULT)
