"""Kernle: every stack in one SQLite file is an agent. The `kernle` package is not needed to read it."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.environment import Environment
from memory_doctor.examine.examination import Examination
from memory_doctor.examine.host import Host
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.sqlite import DatabaseUnreadable, column_names, read_database, table_names

KIND = "kernle"
DATABASE = "memories.db"

_TABLES_OF_STACKS = (
    "episodes",
    "beliefs",
    "notes",
    "goals",
    "agent_values",
    "drives",
    "relationships",
    "raw_entries",
    "trust_assessments",
    "stack_settings",
)


def _home(environment: Environment) -> Path:
    return environment.path_in("KERNLE_DATA_DIR") or environment.home / ".kernle"


def _discover(environment: Environment, disk: Disk) -> list[Agent]:
    home = _home(environment)
    stacks = _stacks(home, disk) if disk.look(home / DATABASE).exists else []
    return [Agent(f"{KIND}:{stack}", KIND, home, partition=stack) for stack in stacks]


def _at_path(folder: Path, name: str, environment: Environment, disk: Disk) -> list[Agent]:
    """A name that is a stack's picks that stack, so that the settings can give each its own project."""
    stacks = _stacks(folder, disk) or ["default"]
    if name in stacks or len(stacks) == 1:
        return [Agent(name, KIND, folder, partition=name if name in stacks else stacks[0])]
    return [Agent(f"{name}:{stack}", KIND, folder, partition=stack) for stack in stacks]


def _stacks(home: Path, disk: Disk) -> list[str]:
    with suppress(DatabaseUnreadable):
        if (stacks := read_database(disk, home / DATABASE, _read_stacks)) is not None:
            return stacks
    # Some agent has to report that the file cannot be read. Each stack also has a folder beside it.
    folders = [
        name for name in sorted(disk.names_or_none(home)) if disk.look(home / name / "beliefs.md").exists
    ]
    return folders or ["default"]


def _read_stacks(connection: sqlite3.Connection) -> list[str] | None:
    """None for a schema in which no table has stacks."""
    present = table_names(connection)
    tables = [
        table
        for table in _TABLES_OF_STACKS
        if table in present and "stack_id" in column_names(connection, table)
    ]
    rows = (row for table in tables for row in connection.execute(f"SELECT DISTINCT stack_id FROM {table}"))
    return sorted({stack for (stack,) in rows if isinstance(stack, str)}) if tables else None


def _examine(exam: Examination) -> None:
    from memory_doctor.hosts.kernle.examine import examine

    examine(exam)


HOST = Host(
    KIND,
    recognises=lambda folder, disk: disk.look(folder / DATABASE).exists,
    at_path=_at_path,
    examine=_examine,
    discover=_discover,
    looks_in=lambda environment: [_home(environment)],
)
