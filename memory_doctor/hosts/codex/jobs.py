"""Whether Codex's background jobs still turn conversations into memories.

Only the jobs' states and times are read. Their errors can hold memory text or keys.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Deferred, Skipped
from memory_doctor.files.sqlite import DatabaseDamaged, DatabaseUnreadable, column_names, read_database
from memory_doctor.hosts.codex.config import Config
from memory_doctor.hosts.codex.memories import SUMMARY
from memory_doctor.text import counted

STUCK = declare(
    "backend.consolidation.stuck",
    "warn",
    "Codex's background work on its memories has failed or was never finished, so the summary lacks what "
    "recent conversations taught. It is info where the cause is likely to pass.",
    "Start Codex and leave it open for some minutes, since it tries again only at a start. If the finding "
    "stays, the cause is in the column last_error of the table jobs, in the database that the finding names.",
    review="review_backend",
)
DAMAGED = declare(
    "backend.consolidation.damaged",
    "error",
    "The database in which Codex prepares its memories is damaged, so no new memory is made.",
    "Stop Codex, copy the file somewhere safe, and run `codex doctor`.",
    review="review_backend",
)

_DAY_SECONDS = 24 * 60 * 60


class _Jobs(NamedTuple):
    consolidation: str | None
    lease_until: int
    extracted: int
    given_up: int
    # The earliest time that any job has on record, or 0.
    waiting_since: int = 0


def check_jobs(ctx: CheckContext, config: Config) -> Iterator[Problem]:
    folder = config.memory_folder(ctx.disk)
    path = folder.with_name(f"{folder.name}_1.sqlite")
    if not config.has_memories:
        raise Skipped("memories are switched off")
    if ctx.disk.look(path).is_missing:
        raise Skipped("Codex has not made its memory database yet")
    try:
        jobs = read_database(ctx.disk, path, _read_jobs)
    except DatabaseDamaged:
        yield Problem(DAMAGED, f"{path.name} is damaged.", path)
        return
    except DatabaseUnreadable as error:
        raise Deferred(f"{path.name} cannot be read ({error})") from None
    if jobs is None:
        raise Skipped(f"{path.name} has a layout that the doctor does not know")
    yield from _check_states(ctx, jobs, folder, path)


def _check_states(ctx: CheckContext, jobs: _Jobs, folder: Path, path: Path) -> Iterator[Problem]:
    if jobs.consolidation == "error":
        yield Problem(STUCK, "The last consolidation of the memories failed.", path)
    elif jobs.consolidation == "running" and ctx.clock.has_passed(jobs.lease_until):
        code = STUCK if ctx.clock.has_passed(jobs.lease_until + _DAY_SECONDS) else STUCK.as_info()
        yield Problem(code, "A consolidation of the memories was started and never finished.", path)
    elif _has_never_begun(ctx, jobs, folder):
        yield Problem(STUCK, "The first consolidation has waited for over a day, so no memory loads.", path)
    if jobs.given_up:
        message = f"Codex has given up on taking memories from {counted(jobs.given_up, 'conversation')}."
        yield Problem(STUCK.as_info() if jobs.extracted else STUCK, message, path, key="extraction")


def _has_never_begun(ctx: CheckContext, jobs: _Jobs, folder: Path) -> bool:
    is_waiting = jobs.consolidation == "pending" and not ctx.disk.look(folder / SUMMARY).exists
    return is_waiting and jobs.waiting_since > 0 and ctx.clock.has_passed(jobs.waiting_since + _DAY_SECONDS)


def _read_jobs(connection: sqlite3.Connection) -> _Jobs | None:
    if not {"kind", "status", "lease_until", "retry_remaining"} <= column_names(connection, "jobs"):
        return None
    consolidation = connection.execute(
        "SELECT status, CAST(ifnull(lease_until, 0) AS INTEGER) FROM jobs"
        " WHERE kind = 'memory_consolidate_global'"
    ).fetchone()
    extractions = connection.execute(
        "SELECT count(*) FILTER (WHERE status = 'done'),"
        " count(*) FILTER (WHERE status = 'error' AND retry_remaining <= 0)"
        " FROM jobs WHERE kind = 'memory_stage1'"
    ).fetchone()
    times = sorted({"input_watermark", "finished_at", "started_at"} & column_names(connection, "jobs"))
    oldest = (
        connection.execute(f"SELECT min(CAST({each} AS INTEGER)) FROM jobs WHERE {each} > 1e9").fetchone()[0]
        for each in times
    )
    return _Jobs._make([*(consolidation or (None, 0)), *extractions, min(filter(None, oldest), default=0)])
