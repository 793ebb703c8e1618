"""Reads one stack, every row of it. What is kept holds ids, scores and times, and no statement."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memory_doctor.core.clock import epoch_of
from memory_doctor.files.parsers import dig, is_strings
from memory_doctor.files.sqlite import check_pages, table_names
from memory_doctor.hosts.kernle.contradictions import find_contradictions

SCHEMA = 27
LOW_CONFIDENCE = 0.3
# By the type's name in a reference: its table, and the column with its text.
TABLES = {
    "episode": ("episodes", "objective"),
    "belief": ("beliefs", "statement"),
    "note": ("notes", "content"),
    "goal": ("goals", "title"),
    "value": ("agent_values", "statement"),
    "drive": ("drives", "drive_type"),
    "relationship": ("relationships", "entity_name"),
    "raw": ("raw_entries", "blob"),
}

# References of these types say how a record came about, and point to nothing.
_ANNOTATIONS = ("context", "kernle")
# The start of the SHA-256 of the one statement that both of Kernle's sets of seed beliefs begin with.
_FIRST_SEED = "082cb47feaf1e1e9"
_SHOWN_ID = 64


class Record(NamedTuple):
    type: str
    id: str

    def __str__(self) -> str:
        return f"{self.type}:{self.id[:_SHOWN_ID]}"


@dataclass
class Stack:
    counts: dict[str, int] = field(default_factory=dict)
    # Each with the column, and for an orphan the reference.
    orphans: list[tuple[Record, str, str]] = field(default_factory=list)
    bad_columns: list[tuple[Record, str]] = field(default_factory=list)
    low_confidence: list[tuple[Record, float]] = field(default_factory=list)
    # Two beliefs' ids and their overlap. There can be as many as there are beliefs, so these are plain.
    contradictions: list[tuple[str, str, float]] = field(default_factory=list)
    unused_relationships: list[Record] = field(default_factory=list)
    # Each with the time of its last interaction, or of its creation.
    relationships: list[tuple[Record, float]] = field(default_factory=list)
    active_goals: list[tuple[Record, float]] = field(default_factory=list)
    is_seeded: bool = False
    owner_trust: float = 0.0


@dataclass(frozen=True)
class ReadStack:
    """Reads one stack. Two for the same stack are equal, so the result for an unchanged file is reused."""

    name: str

    def __call__(self, connection: sqlite3.Connection) -> Stack | str:
        """The stack, or else the schema version that kept it from being read."""
        known = "schema_version" in table_names(connection)
        version = (
            connection.execute("SELECT max(version) FROM schema_version").fetchone()[0] if known else None
        )
        if version != SCHEMA:
            return str(version) if isinstance(version, int) else "unknown"
        check_pages(connection, essential=["beliefs"])
        return _Reader(connection, self.name).read()


@dataclass(frozen=True)
class ReadText:
    """Reads a record's text, by as much of its id as its name shows."""

    type: str
    short_id: str

    def __call__(self, connection: sqlite3.Connection) -> str:
        table, column = TABLES[self.type]
        key = "id" if len(self.short_id) < _SHOWN_ID else f"substr(id, 1, {_SHOWN_ID})"
        row = connection.execute(f"SELECT {column} FROM {table} WHERE {key} = ?", (self.short_id,)).fetchone()
        return str(row[0]) if row else ""


class _Reader:
    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._connection, self._name = connection, name
        self._stack = Stack()

    def read(self) -> Stack:
        ids = {kind: self._ids(kind) for kind in TABLES}
        self._stack.counts = {f"{kind}s": len(each) for kind, each in ids.items() if each}
        for kind in ("episode", "belief", "note"):
            self._read_references(kind, ids)
        self._read_beliefs()
        self._read_times()
        self._read_trust()
        return self._stack

    def _ids(self, kind: str) -> set[str]:
        query = f"SELECT id FROM {TABLES[kind][0]} WHERE stack_id = ? AND deleted = 0"
        return {str(record_id) for (record_id,) in self._connection.execute(query, (self._name,))}

    def _rows(self, kind: str, columns: str, more: str = "") -> Iterator[tuple[Record, list[Any]]]:
        query = f"SELECT id, {columns} FROM {TABLES[kind][0]} WHERE stack_id = ? AND deleted = 0 {more}"
        for record_id, *values in self._connection.execute(query, (self._name,)):
            yield Record(kind, str(record_id)), values

    def _read_references(self, kind: str, ids: dict[str, set[str]]) -> None:
        columns = ("derived_from", "source_episodes")
        for record, values in self._rows(
            kind, ", ".join(columns), f"AND coalesce({', '.join(columns)}) NOT NULL"
        ):
            for column, value in zip(columns, values, strict=True):
                references = _decoded(value) if value else None
                if value and references is not None and not is_strings(references):
                    self._stack.bad_columns.append((record, column))
                    continue
                for reference in dict.fromkeys(references or ()):
                    target, colon, target_id = reference.partition(":")
                    if colon and target not in _ANNOTATIONS and target_id not in ids.get(target, ()):
                        self._stack.orphans.append((record, column, reference))

    def _read_beliefs(self) -> None:
        stack, ids, statements = self._stack, [], []
        query = """SELECT id, statement, confidence FROM beliefs
            WHERE stack_id = ? AND deleted = 0 AND coalesce(is_active, 1) = 1 ORDER BY created_at DESC, id"""
        for record_id, statement, confidence in self._connection.execute(query, (self._name,)):
            ids.append(str(record_id))
            statements.append(str(statement))
            if not isinstance(confidence, int | float):
                stack.bad_columns.append((Record("belief", ids[-1]), "confidence"))
            elif confidence < LOW_CONFIDENCE:
                stack.low_confidence.append((Record("belief", ids[-1]), confidence))
        stack.is_seeded = any(
            hashlib.sha256(s.encode()).hexdigest().startswith(_FIRST_SEED) for s in statements
        )
        stack.contradictions = [
            (ids[a], ids[b], overlap) for a, b, overlap in find_contradictions(statements)
        ]

    def _read_times(self) -> None:
        stack = self._stack
        for record, (count, last) in self._rows("relationship", "interaction_count, last_interaction"):
            if count == 0:
                stack.unused_relationships.append(record)
            else:
                self._add_timed(stack.relationships, record, "last_interaction", last)
        for record, (created,) in self._rows("goal", "created_at", "AND status = 'active'"):
            self._add_timed(stack.active_goals, record, "created_at", created)

    def _add_timed(self, timed: list[tuple[Record, float]], record: Record, column: str, value: Any) -> None:
        if (moment := epoch_of(value)) is not None:
            timed.append((record, moment))
        elif value:
            self._stack.bad_columns.append((record, column))

    def _read_trust(self) -> None:
        query = (
            "SELECT id, dimensions FROM trust_assessments WHERE stack_id = ? AND entity = ? AND deleted = 0"
        )
        for record_id, dimensions in self._connection.execute(query, (self._name, "stack-owner")):
            decoded = _decoded(dimensions)
            score = dig(decoded, "general", "score")
            if not isinstance(decoded, dict):
                self._stack.bad_columns.append((Record("trust", str(record_id)), "dimensions"))
            elif isinstance(score, int | float) and 0 <= score <= 1:
                self._stack.owner_trust = score


def _decoded(value: Any) -> Any:
    """Parse a column as JSON. What is not JSON gives False."""
    try:
        return json.loads(value)
    except (ValueError, TypeError, RecursionError):
        return False
