"""The order in which a Kernle stack is examined."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from memory_doctor.checks.paths import PathRule
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Blocked, Checking, Skip, Steps, Unread
from memory_doctor.files import sqlite
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import Fence
from memory_doctor.files.places import Place
from memory_doctor.hosts.kernle import boot
from memory_doctor.hosts.kernle.contradictions import MOST_PAIRS
from memory_doctor.hosts.kernle.discovery import DATABASE
from memory_doctor.hosts.kernle.stack import SCHEMA, TABLES, ReadStack, ReadText, Stack
from memory_doctor.hosts.kernle.structure import check_structure

DATABASE_FILE = PathRule("kernle.database", "Kernle's database", "file")
DATABASE_UNUSABLE = declare(
    "kernle.database.unusable",
    "error",
    "Kernle's database is missing, damaged, or cannot be read for another reason. It holds every stack.",
    "Keep the file. Restore a backup, or salvage a copy with sqlite3's `.recover`.",
)
SCHEMA_UNKNOWN = declare(
    "kernle.schema_unknown",
    "warn",
    f"The database's schema is not version {SCHEMA}, the one that the doctor knows, so it was not checked.",
    "Upgrade whichever of Kernle and Memory Doctor is the older.",
)
SEED_BELIEFS = declare(
    "kernle.seed_beliefs",
    "info",
    "The stack lacks the seed beliefs that Kernle recommends.",
    "Nothing, or add them with `kernle migrate seed-beliefs`.",
)


def examine(ctx: CheckContext) -> Facts:
    steps, database = Steps(ctx.disk), ctx.locate(ctx.agent.workspace / DATABASE)
    stack = steps.run("structure", _examine_stack, ctx, database)
    steps.run("instructions", boot.examine_instructions, ctx)
    steps.run("hooks", boot.examine_hooks, ctx)
    return Facts(
        steps.done(),
        roots=[{"id": "database", **database.fields()}],
        sections={"records": stack.counts} if stack else {},
        # A stack that cannot be read vouches for nobody.
        operator_trust=stack.owner_trust if stack else 0.0,
    )


def _examine_stack(ctx: CheckContext, database: Place) -> Checking[Stack]:
    path = database.path
    try:
        stack = yield from _read(ctx, database)
    except Blocked:
        yield Unread(path)
        raise
    quote = partial(_text_of, ctx.disk.fence, path)
    for code, record, what, key in check_structure(stack, ctx.clock):
        name = str(record)
        yield Problem(code, f"{name} {what}.", path, subject=name, key=key, quote=quote)
    if len(stack.contradictions) >= MOST_PAIRS:
        yield Skip(
            "further contradictions", f"past {MOST_PAIRS:,} pairs, only those that name a new belief count"
        )
    if not stack.is_seeded:
        yield Problem(SEED_BELIEFS, "The stack has no seed beliefs.", path)
    return stack


def _read(ctx: CheckContext, database: Place) -> Checking[Stack]:
    """Read the agent's stack, or report why it cannot be read and raise `Blocked`."""
    path = database.path
    yield from DATABASE_FILE.check(database)
    if not database.is_readable_file and not database.entry.is_missing:
        raise Blocked("the database cannot be opened")
    try:
        stack = sqlite.read_database(ctx.disk, path, ReadStack(ctx.agent.partition))
    except (sqlite.DatabaseBusy, sqlite.DatabaseTooNew) as error:
        raise Blocked(f"the database cannot be read now: {error}") from None
    except sqlite.DatabaseUnreadable as error:
        cause = "does not exist" if database.entry.is_missing else f"cannot be read ({error})"
        yield Problem(DATABASE_UNUSABLE, f"Kernle's database {cause}.", path)
        raise Blocked("the database cannot be read") from None
    if isinstance(stack, str):
        yield Problem(SCHEMA_UNKNOWN, f"The database's schema version is {stack}, not {SCHEMA}.", path)
        raise Blocked("the schema is not known")
    return stack


def _text_of(fence: Fence, path: Path, name: str) -> str:
    kind, _, short_id = name.partition(":")
    with suppress(sqlite.DatabaseUnreadable):
        return sqlite.read_database(Disk(fence), path, ReadText(kind, short_id)) if kind in TABLES else ""
    return ""
