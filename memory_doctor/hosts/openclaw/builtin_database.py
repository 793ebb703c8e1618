"""Finds the builtin index's file, and the copies that rebuilds leave beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.files import sqlite
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import text_of
from memory_doctor.hosts.openclaw.detection import agent_database
from memory_doctor.hosts.openclaw.index_file import Index, read_index
from memory_doctor.text import counted

_LEFTOVER = re.compile(r"\.(?:tmp|backup|memory-reindex)-[0-9a-f-]{8,}(?:-wal|-shm|-journal)?")


def database_path(setup: AgentConfig) -> Path:
    if setup.agent.release.index_in_agent_database:
        return agent_database(setup.install, setup.agent.host_id)
    return early_database_path(setup)


def early_database_path(setup: AgentConfig) -> Path:
    """Where the index lay before it moved into the agent's database."""
    host_id = setup.agent.host_id
    if moved := text_of(dig(setup.search, "store", "path")):
        return setup.environment.expand(moved.replace("{agentId}", host_id), setup.install.home)
    return setup.install.state / "memory" / f"{host_id}.sqlite"


def index_held_notes(ctx: CheckContext, setup: AgentConfig) -> bool:
    """Whether the index, or the one from before an upgrade, lists any note of the workspace."""
    indexes = (index_or_none(ctx, path) for path in {database_path(setup), early_database_path(setup)})
    return any(name != "USER.md" and ".." not in name for index in indexes if index for name in index.hashes)


def index_or_none(ctx: CheckContext, path: Path) -> Index | None:
    try:
        return sqlite.read_database(ctx.disk, path, read_index)
    except sqlite.DatabaseUnreadable:
        return None


def check_leftovers(ctx: CheckContext, database: Path) -> Iterator[Problem]:
    names = [
        name
        for name in ctx.disk.names_or_none(database.parent)
        if name.startswith(database.name) and _LEFTOVER.fullmatch(name, len(database.name))
    ]
    stats = [ctx.disk.look(database.parent / name).stat for name in names]
    if names:
        size = sum(each.size for each in stats if each)
        message = (
            f"Interrupted rebuilds left {counted(len(names), 'file')} of {size:,} bytes beside the index."
        )
        yield Problem(codes.INDEX_LEFTOVERS, message, database.parent)
