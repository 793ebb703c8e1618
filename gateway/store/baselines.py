"""What the store tells a diagnosis: the notes at the last snapshot, and which findings are dismissed."""

import os
import sqlite3
from typing import Any

from gateway.store.copies import Copies
from gateway.store.database import Database, StoreUnusable
from gateway.store.ledger import dismissed_ids
from memory_doctor import Agent
from memory_doctor.core.baseline import Earlier, EarlierNote, Loss

NOTE_COLUMNS = "name, size, sha256, sketch, over_limit, recorded_at"
_MOST_KEPT_NOTES = 250_000


class Baselines:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[str, tuple[str, Earlier]] = {}

    def of(self, agent: Agent) -> tuple[Earlier | None, frozenset[str]]:
        """Return the agent's last snapshot, if any, and the ids of the dismissed findings.

        A store that cannot be read gives a snapshot marked `unavailable`, so that the other checks still run.
        """
        if not self._database.exists:
            return None, frozenset()
        try:
            with self._database.reading() as connection:
                return self._earlier(connection, agent.key), dismissed_ids(connection)
        except StoreUnusable as error:
            return Earlier({}, unavailable=error.cause), frozenset()

    def _earlier(self, connection: sqlite3.Connection, key: str) -> Earlier | None:
        row = connection.execute("SELECT revision FROM agents WHERE agent_key = ?", (key,)).fetchone()
        if row is None:
            return None
        kept = self._kept.get(key)
        if kept is None or kept[0] != row[0]:
            kept = row[0], self._read(connection, key)
            if sum(1 + len(earlier.notes) for _, earlier in list(self._kept.values())) > _MOST_KEPT_NOTES:
                self._kept.clear()
            self._kept[key] = kept
        return kept[1]

    def _read(self, connection: sqlite3.Connection, key: str) -> Earlier:
        notes = map(
            _note, connection.execute(f"SELECT {NOTE_COLUMNS} FROM notes WHERE agent_key = ?", (key,))
        )
        by_name = {note.name: note for note in notes}
        rows = connection.execute(
            f"SELECT {NOTE_COLUMNS}, kind, since FROM losses WHERE agent_key = ?", (key,)
        )
        losses = [Loss(_note(row[:-2]), *row[-2:]) for row in rows]
        return Earlier(by_name, losses, Copies(self._database.state_dir).content)


def _note(row: tuple[Any, ...]) -> EarlierNote:
    name, size, sha256, sketch, over_limit, recorded_at = row
    return EarlierNote(os.fsdecode(name), size, sha256, sketch, bool(over_limit), recorded_at)
