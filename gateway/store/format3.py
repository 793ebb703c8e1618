"""The migration from format 2, which carried losses from one snapshot to the next, to format 3.

Manifests and the records of edits hold carried losses too, which `adopt` takes over in the same way.
"""

import os
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gateway.store import losses, secrets, versions
from gateway.store.copies import UNSEARCHED, Copies
from memory_doctor.changes.lines import Line, hash_of, keys_of
from memory_doctor.changes.lost_lines import Rewrite
from memory_doctor.changes.signs import Removal, signs_of
from memory_doctor.changes.sketch import line_hashes, sketched
from memory_doctor.core.baseline import FileVersion, Loss
from memory_doctor.terms import Accident

_SCHEMA = (
    *(
        f"ALTER TABLE versions ADD COLUMN {column} TEXT"
        for column in ("author", "conversation", "accident", "access")
    ),
    "CREATE INDEX instruction_files ON versions (agent_key, name) WHERE role = 'instructions'",
    "ALTER TABLE presence ADD COLUMN repository BLOB",
    "DROP TABLE losses",
    # `seq` is the version that lost the lines, and `lines` has a hash of four bytes for each.
    """CREATE TABLE losses (seq INTEGER PRIMARY KEY, agent_key TEXT NOT NULL, kind TEXT NOT NULL,
        accident TEXT, since REAL NOT NULL, finding_key TEXT, lines BLOB NOT NULL,
        pruned INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX losses_by_agent ON losses (agent_key)",
    """CREATE TABLE returns (seq INTEGER NOT NULL, by_seq INTEGER NOT NULL, lines BLOB NOT NULL,
        PRIMARY KEY (seq, by_seq)) WITHOUT ROWID""",
    "CREATE INDEX returns_by_version ON returns (by_seq)",
    "CREATE TRIGGER loss_gone AFTER DELETE ON losses BEGIN DELETE FROM returns WHERE seq = old.seq; END",
    # A file has a row here only while it has newer versions than its reviewed one.
    """CREATE TABLE reviewed (agent_key TEXT NOT NULL, name BLOB NOT NULL, seq INTEGER NOT NULL,
        PRIMARY KEY (agent_key, name)) WITHOUT ROWID""",
    """CREATE VIEW unreviewed_losses AS SELECT losses.* FROM losses CROSS JOIN versions v USING (seq)
        CROSS JOIN reviewed r ON (r.agent_key, r.name) = (v.agent_key, v.name) WHERE losses.seq >= r.seq""",
    # The texts in `repairs/`. Where one holds a secret, `target` is the real path of the file that it is of.
    "CREATE TABLE backups (file TEXT PRIMARY KEY, agent_id TEXT, workspace BLOB, target BLOB) WITHOUT ROWID",
    "CREATE INDEX backups_by_workspace ON backups (workspace) WHERE target NOT NULL",
    # Format 2 had the hashes of vendors' keys here, and did not look for passwords.
    f"UPDATE copies SET keys = '{UNSEARCHED}'",
    # So that each manifest is written anew before anything is added to it.
    "UPDATE agents SET manifest_size = NULL",
)
# The first byte of a carried loss's lines had these flags. Four bytes followed for each line's number.
_SAMPLED, _FROM_FORMAT_1 = 1, 2


def migrate(connection: sqlite3.Connection, state_dir: Path) -> None:
    """Make each open loss an unreviewed one. No file is touched, so a kill undoes all of it."""
    carried = defaultdict(list)
    for key, *row in connection.execute("SELECT * FROM losses ORDER BY rowid").fetchall():
        carried[key].append(row)
    for statement in _SCHEMA:
        connection.execute(statement)
    for key, rows in carried.items():
        adopt(connection, Copies(state_dir), key, rows)
    secrets.list_backups(connection, state_dir)


def adopt(connection: sqlite3.Connection, copies: Copies, key: str, rows: Iterable[Sequence[Any]]) -> None:
    """Record carried losses. A row has a version's number, kind, time, lines and whether it was reported."""
    present, finding_keys = versions.present(connection, key), dict[str, str]()
    texts = cache(lambda: [copies.read(each.sha256) or b"" for each in present.values()])
    for seq, kind, since, packed, _ in (row for row in rows if row[4]):
        named = connection.execute(
            "SELECT name FROM versions WHERE (seq, agent_key) = (?, ?)", (seq, key)
        ).fetchone()
        history = versions.of_file(connection, key, os.fsdecode(named[0])) if named else []
        earlier, later = [v for v in history if v.version <= seq], [v for v in history if v.version > seq]
        if not (earlier and later):
            continue
        before, old = earlier[-1], copies.read(earlier[-1].sha256) or b""
        new = (copies.read(later[0].sha256) or b"") if later[0].sha256 else None
        rewrite, is_known = Rewrite(old, new or b""), packed and bool(packed[0] & _SAMPLED) != bool(old)
        numbers = set(struct.unpack_from(f">{len(packed) // 4}I", packed, 1)) if is_known else None
        lost = _lost_lines(rewrite, numbers, texts)
        hashes = {hash_of(line.key) for line in lost} if old else _lost_samples(before, numbers, texts)
        removal = Removal(before, old, new, rewrite.held, lost, lost)
        has_copies = old and (new or not later[0].size)
        signs = signs_of(removal, later[0].sha256, earlier)
        sign = next(signs, None) if has_copies else _sign_by_size(before, later[0])
        # A finding was named after its file's first loss, but each loss of format 1 had its own.
        is_apart = not packed or packed[0] & _FROM_FORMAT_1
        name = before.sha256 if is_apart else finding_keys.setdefault(before.name, before.sha256)
        connection.execute("DELETE FROM losses WHERE seq = ?", (seq,))
        losses.add(connection, key, Loss(before, kind, frozenset(hashes), sign, since, name), since)
        losses.await_review(connection, key, before.name, seq)


def _lost_lines(rewrite: Rewrite, numbers: set[int] | None, texts: Callable[[], list[bytes]]) -> list[Line]:
    if numbers is not None:
        return [line for line in rewrite.held if line.number in numbers]
    there = {key for text in texts() for key in keys_of(text)} if rewrite.lost else set()
    return [line for line in rewrite.lost if line.key not in there]


def _lost_samples(
    version: FileVersion, numbers: set[int] | None, texts: Callable[[], list[bytes]]
) -> set[int]:
    samples = sorted(sketched(version.sketch))
    if numbers is not None:
        return {each for number, each in enumerate(samples, 1) if number in numbers}
    return set(samples).difference(*map(line_hashes, texts()))


def _sign_by_size(before: FileVersion, after: FileVersion) -> Accident | None:
    """What can be told without the copies."""
    return "wiped" if not after.size and (after.sha256 or before.role == "index") else None
