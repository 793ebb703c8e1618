"""Reads the builtin search index. The file may hold credentials and conversations; neither is selected."""

import json
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from memory_doctor.files.sqlite import check_pages, column_names, table_names

# The tables of files, chunks and metadata, in each layout.
_LAYOUTS = (("memory_index_sources", "memory_index_chunks", "memory_index_meta"), ("files", "chunks", "meta"))
_SIGNS_OF_A_HOST_DATABASE = {"schema_meta", "auth_profile_store"}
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
