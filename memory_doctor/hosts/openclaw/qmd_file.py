"""Reads QMD's index. The table that holds the documents' text is never selected from."""

import sqlite3
from typing import NamedTuple

from memory_doctor.files.sqlite import check_pages, column_names, table_names


class QmdIndex(NamedTuple):
    # By collection: each active document's path and hash.
    documents: dict[str, dict[str, str]]
    # By collection: the folder that it is rooted in.
    roots: dict[str, str]
    # By model: the hashes that are wholly embedded.
    embedded: dict[str, set[str]]


def read_qmd_index(connection: sqlite3.Connection) -> QmdIndex | None:
    """Read the hashes and roots. Returns None for a layout that is not known."""
    tables = table_names(connection)
    if "documents" not in tables or not {"collection", "path", "hash", "active"} <= column_names(
        connection, "documents"
    ):
        return None if tables else QmdIndex({}, {}, {})
    check_pages(connection, essential=["documents"])
    documents: dict[str, dict[str, str]] = {}
    for collection, path, digest in connection.execute(
        "SELECT collection, path, hash FROM documents WHERE active"
    ):
        documents.setdefault(str(collection), {})[str(path)] = str(digest)
    roots = (
        connection.execute("SELECT name, path FROM store_collections")
        if "store_collections" in tables
        else ()
    )
    embedded = _embedded(connection) if "content_vectors" in tables else {}
    return QmdIndex(documents, {str(name): str(path) for name, path in roots}, embedded)


def _embedded(connection: sqlite3.Connection) -> dict[str, set[str]]:
    columns = column_names(connection, "content_vectors")
    fingerprint = ", embed_fingerprint" if "embed_fingerprint" in columns else ""
    whole = " HAVING count(*) >= max(total_chunks)" if "total_chunks" in columns else ""
    embedded: dict[str, set[str]] = {}
    query = f"SELECT model, hash FROM content_vectors GROUP BY model, hash{fingerprint}{whole}"
    for model, digest in connection.execute(query):
        embedded.setdefault(str(model), set()).add(str(digest))
    return embedded
