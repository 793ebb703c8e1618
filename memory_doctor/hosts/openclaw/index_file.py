"""Finds and reads the builtin search index.

The file may hold credentials and conversations; neither is selected.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.files import sqlite
from memory_doctor.files.parsers import dig
from memory_doctor.files.sqlite import check_pages, column_names, table_names
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import text_of
from memory_doctor.hosts.openclaw.detection import agent_database
from memory_doctor.text import counted

# The tables of files, chunks and metadata, in each layout.
_LAYOUTS = (("memory_index_sources", "memory_index_chunks", "memory_index_meta"), ("files", "chunks", "meta"))
_SIGNS_OF_A_HOST_DATABASE = {"schema_meta", "auth_profile_store"}
_LEFTOVER = re.compile(r"\.(?:tmp|backup|memory-reindex)-[0-9a-f-]{8,}(?:-wal|-shm|-journal)?")
# The metadata that says how text was split, each with its keys in the search settings.
SPLITTING = {
    "chunkTokens": ("chunking", "tokens"),
    "chunkOverlap": ("chunking", "overlap"),
    "ftsTokenizer": ("store", "fts", "tokenizer"),
}


class Index(NamedTuple):
    hashes: dict[str, str]
    chunks: int
    # False until the host has finished a first build.
    built: bool = False
    provider: str | None = None
    model: str | None = None
    # How the text was split, under the names that the metadata uses.
    splitting: tuple[tuple[str, object], ...] = ()


def read_index(connection: sqlite3.Connection) -> Index | None:
    """Read the hashes and metadata. Returns None for a layout that is not known."""
    tables = table_names(connection)
    for files, chunks, meta in _LAYOUTS:
        if {files, chunks, meta} <= tables and {"path", "hash", "source"} <= column_names(connection, files):
            check_pages(connection, essential=[files, meta])
            rows = connection.execute(f"SELECT path, hash FROM {files} WHERE source = 'memory'")
            hashes = {str(path): str(digest) for path, digest in rows}
            (count,) = connection.execute(f"SELECT count(*) FROM {chunks}").fetchone()
            return _with_metadata(Index(hashes, count), connection, meta)
    never_indexed = tables & _SIGNS_OF_A_HOST_DATABASE and not any("memory" in name for name in tables)
    return Index({}, 0) if not tables or never_indexed else None


def _with_metadata(index: Index, connection: sqlite3.Connection, table: str) -> Index:
    row = connection.execute(f"SELECT value FROM {table} WHERE key = 'memory_index_meta_v1'").fetchone()
    with suppress(TypeError, ValueError, KeyError, RecursionError):
        recorded = json.loads(row[0])
        provider, model = str(recorded["provider"]), str(recorded["model"])
        splitting = tuple((key, recorded[key]) for key in SPLITTING if key in recorded)
        return index._replace(built=True, provider=provider, model=model, splitting=splitting)
    return index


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
