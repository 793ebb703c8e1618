"""The order in which a Kernle stack is examined."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from memory_doctor.checks.paths import PathRule
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.examine.examination import Examination, Skipped
from memory_doctor.hosts.kernle import DATABASE, boot
from memory_doctor.hosts.kernle.contradictions import MOST_PAIRS
from memory_doctor.hosts.kernle.stack import SCHEMA, TABLES, ReadStack, ReadText, Record, Stack
from memory_doctor.hosts.kernle.structure import check_structure
from memory_doctor.models.inventory import MemoryRoot
from memory_doctor.scan import sqlite
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.fence import Fence
from memory_doctor.scan.places import locate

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


def examine(exam: Examination) -> None:
    exam.operator_trust = 0.0  # until the stack has said otherwise
    path = exam.agent.workspace / DATABASE
    with exam.step("structure"):
        stack = _read(exam, path)
        exam.records, exam.operator_trust = stack.counts, stack.owner_trust
        for code, record, what, key in check_structure(stack, exam.clock):
            quote = partial(_text_of, exam.disk.fence, path, record)
            exam.report([Problem(code, f"{record} {what}.", path, subject=str(record), key=key, quote=quote)])
        if len(stack.contradictions) >= MOST_PAIRS:
            exam.skip(
                "further contradictions",
                f"past {MOST_PAIRS:,} pairs, only those that name a new belief count",
            )
        if not stack.is_seeded:
            exam.report([Problem(SEED_BELIEFS, "The stack has no seed beliefs.", path)])
    with exam.step("instructions"):
        exam.report(boot.examine_instructions(exam))
    with exam.step("hooks"):
        exam.report(boot.examine_hooks(exam))


def _read(exam: Examination, path: Path) -> Stack:
    place = locate(exam, path)
    exam.memory_roots = [MemoryRoot(id="database", **place.fields())]
    exam.report(DATABASE_FILE.check(place))
    if not place.is_readable_file and not place.entry.is_missing:
        raise Skipped("the database cannot be opened")
    try:
        stack = sqlite.read_database(exam.disk, path, ReadStack(exam.agent.partition))
    except (sqlite.DatabaseBusy, sqlite.DatabaseTooNew) as error:
        raise Skipped(f"the database cannot be read now: {error}") from None
    except sqlite.DatabaseUnreadable as error:
        cause = "does not exist" if place.entry.is_missing else f"cannot be read ({error})"
        exam.report([Problem(DATABASE_UNUSABLE, f"Kernle's database {cause}.", path)])
        raise Skipped("the database cannot be read") from None
    if isinstance(stack, str):
        exam.report(
            [Problem(SCHEMA_UNKNOWN, f"The database's schema version is {stack}, not {SCHEMA}.", path)]
        )
        raise Skipped("the schema is not known")
    return stack


def _text_of(fence: Fence, path: Path, record: Record) -> str:
    with suppress(sqlite.DatabaseUnreadable):
        return sqlite.read_database(Disk(fence), path, ReadText(record)) if record.type in TABLES else ""
    return ""
