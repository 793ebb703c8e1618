"""Finds Kernle's database and the stacks in it."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Host
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.sqlite import DatabaseUnreadable, column_names, read_database, table_names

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


def data_folder(environment: Environment) -> Path:
    return environment.path_in("KERNLE_DATA_DIR") or environment.home / ".kernle"


def discover(environment: Environment, disk: Disk) -> list[Agent]:
    home = data_folder(environment)
    stacks = _stacks(home, disk) if disk.look(home / DATABASE).exists else []
    return [Agent(f"{KIND}:{stack}", KIND, home, partition=stack) for stack in stacks]


def at_path(folder: Path, name: str, environment: Environment, disk: Disk) -> list[Agent]:
    """An agent for each stack in this folder's database.

    A stack's own name picks that stack alone, so that the settings can give each its own project.
    """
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
    """The names of the stacks, or None for a schema in which no table has stacks."""
    present = table_names(connection)
    tables = [
        table
        for table in _TABLES_OF_STACKS
        if table in present and "stack_id" in column_names(connection, table)
    ]
    rows = (row for table in tables for row in connection.execute(f"SELECT DISTINCT stack_id FROM {table}"))
    return sorted({stack for (stack,) in rows if isinstance(stack, str)}) if tables else None


HOST = Host(
    KIND,
    "Kernle",
    lambda folder, disk: disk.look(folder / DATABASE).exists,
    at_path,
    discover,
    looks_in=lambda environment: [data_folder(environment)],
    variable_prefixes=("KERNLE_",),
)
