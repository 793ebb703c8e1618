"""Records which copies and undo records hold secrets, and reads those secrets from them.

The store has no hash of a secret, since a password's could be cracked. Copies that hold the same secrets
share a random label instead, so that reading one of them tells what all hold.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from secrets import token_hex

from gateway.store import snapshots
from gateway.store.copies import UNSEARCHED, Copies
from memory_doctor.changes.lines import utf8_of
from memory_doctor.core.baseline import KeptSecrets
from memory_doctor.patterns import lazy_pattern
from memory_doctor.secrets.detect import identity, reported_credentials
from memory_doctor.secrets.known import KnownSecrets, distinctive, secrets_in, values_of

# An execution's id, and the name of a text in its folder. A hidden one was left half written by a kill.
_BACKUP = lazy_pattern(r"[A-Za-z0-9][A-Za-z0-9._-]{7,127}/[A-Za-z0-9._-]+")
_LABELLED = """copies INDEXED BY copies_with_keys CROSS JOIN versions INDEXED BY versions_by_hash
    USING (sha256) WHERE keys != ''"""


def secrets_of(data: bytes | None) -> dict[bytes, str]:
    """The secrets that would be reported in a file with these bytes."""
    return secrets_in(utf8_of(data or b""))


def kept_by(connection: sqlite3.Connection, state_dir: Path, key: str) -> list[KeptSecrets]:
    """The secrets in the agent's kept versions, and in the undo records of its files."""
    copies, search, kept = Copies(state_dir), cache(_search), []
    alike: dict[tuple[bytes, str], list[str]] = defaultdict(list)
    query = f"SELECT name, keys, sha256 FROM {_LABELLED} AND agent_key = ?"
    for name, label, sha256 in connection.execute(query, (key,)):
        alike[name, sha256 if label == UNSEARCHED else label].append(sha256)
    for (name, _), hashes in alike.items():
        data = next(filter(None, map(copies.read, hashes)), b"")
        kept.append(KeptSecrets(os.fsdecode(name), *_search(data), versions=len(hashes)))
    for file, name in _backups_with_secrets(connection, key):
        kept.append(KeptSecrets(name, *search(_read(state_dir / file)), execution_id=file.parts[1]))
    return [each for each in kept if each.identities]


def label_copies(connection: sqlite3.Connection, copies: Copies, key: str) -> None:
    """Search those of the agent's copies that have not been searched, and label them."""
    query = f"SELECT DISTINCT keys, sha256 FROM {_LABELLED} AND agent_key = ?"
    rows = connection.execute(query, (key,)).fetchall()
    if not (unsearched := [sha256 for label, sha256 in rows if label == UNSEARCHED]):
        return
    samples = {label: sha256 for label, sha256 in rows if label != UNSEARCHED}
    labels = {frozenset(secrets_of(copies.read(sha256))): label for label, sha256 in samples.items()}
    labels[frozenset()] = ""
    for sha256 in unsearched:
        if (data := copies.read(sha256)) is not None:
            label = labels.setdefault(frozenset(secrets_of(data)), token_hex(8))
            connection.execute("UPDATE copies SET keys = ? WHERE sha256 = ?", (label, sha256))


def agents_with_unsearched_copies(connection: sqlite3.Connection) -> list[str]:
    query = f"SELECT DISTINCT agent_key FROM {_LABELLED} AND keys = ?"
    return [key for (key,) in connection.execute(query, (UNSEARCHED,))]


def list_backups(connection: sqlite3.Connection, state_dir: Path, execution_id: str = "*") -> None:
    """Bring the list of the texts that executions keep up to date, and note which of them hold secrets."""
    query = "SELECT file, target NOT NULL FROM backups WHERE file GLOB ?"
    listed = dict(connection.execute(query, (f"repairs/{execution_id}/*",)))
    found = (state_dir.glob(f"repairs/{execution_id}/{folder}/*") for folder in ("replaced", "removed"))
    files = {
        str(path.relative_to(state_dir))
        for path in chain(*found)
        if _BACKUP.fullmatch(f"{path.parts[-3]}/{path.name}")
    }
    stale = listed.keys() - files
    connection.executemany("DELETE FROM backups WHERE file = ?", [(file,) for file in stale])
    has_changed, origins = any(listed[file] for file in stale), cache(partial(_origins, state_dir))
    # A text can lose its secrets, and never gains one.
    for file in (each for each in sorted(files) if listed.get(each, True)):
        has_secrets = bool(secrets_of(_read(state_dir / file)))
        if has_secrets != listed.get(file):
            origin = (has_secrets and origins(Path(file).parts[1]).get(file)) or (None, None, None)
            connection.execute("REPLACE INTO backups VALUES (?, ?, ?, ?)", (file, *origin))
            has_changed |= has_secrets or file in listed
    if has_changed:
        snapshots.revise_all(connection)


def is_last_to_show_a_secret(connection: sqlite3.Connection, state_dir: Path, seq: int) -> bool:
    """Whether only this version shows that a value is a secret, which other kept texts have bare.

    Without it, that value would no longer be masked, reported or erased.
    """
    query = "SELECT agent_key, keys, sha256 FROM versions CROSS JOIN copies USING (sha256) WHERE seq = ?"
    key, label, sha256 = connection.execute(query, (seq,)).fetchone() or ("", "", "")
    twins = f"SELECT 1 FROM {_LABELLED} AND (agent_key, keys) = (?, ?) AND sha256 != ?"
    if not label or (label != UNSEARCHED and connection.execute(twins, (key, label, sha256)).fetchone()):
        return False
    return any(standing_bare(connection, state_dir, key, secrets_of(Copies(state_dir).read(sha256))))


def standing_bare(
    connection: sqlite3.Connection, state_dir: Path, key: str, secrets: KnownSecrets
) -> Iterator[bytes]:
    """Yield these secrets, each time that a copy of the agent's or an undo record has one and hides that."""
    if not (sought := distinctive(secrets)):
        return
    query = "SELECT sha256 FROM versions WHERE agent_key = ? AND sha256 NOT NULL ORDER BY seq DESC"
    hashes = dict.fromkeys(sha256 for (sha256,) in connection.execute(query, (key,)))
    backups = [state_dir / file for (file,) in connection.execute("SELECT file FROM backups")]
    for path in [*(Copies(state_dir).folder / sha256 for sha256 in hashes), *backups]:
        text = utf8_of(_read(path))
        if held := {value for value in sought if value in text}:
            yield from held - secrets_in(text).keys()


def _search(data: bytes) -> tuple[frozenset[str], KnownSecrets]:
    text = utf8_of(data)
    found = reported_credentials(text)
    return frozenset(identity(text, each) for each in found), values_of(text, found)


def _read(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""


def _origins(state_dir: Path, execution_id: str) -> dict[str, tuple[str, bytes, bytes]]:
    """The agent's id, the workspace and the target for each of an execution's texts."""
    # Only now, since it loads pydantic, which the hook's check does without.
    from repair_executor.edit_records import backups_of, origin_of
    from repair_executor.records import Records

    records = Records(state_dir, execution_id)
    origin = origin_of(records)
    return {
        str(each.relative_to(state_dir)): (
            origin.agent_id,
            os.fsencode(origin.workspace),
            os.fsencode(origin.target_of(each)),
        )
        for each in backups_of(records)
    }


def _backups_with_secrets(connection: sqlite3.Connection, key: str) -> Iterator[tuple[Path, str]]:
    """Yield each with the name of the file that it is of. Two hosts' agents can share a workspace."""
    rows = connection.execute(
        """SELECT file, target, workspace, agent_id = id FROM backups INDEXED BY backups_by_workspace
           JOIN agents USING (workspace) WHERE agent_key = ? AND target NOT NULL""",
        (key,),
    )
    for file, target, workspace, is_its_own in rows.fetchall():
        name = os.path.relpath(target, workspace)
        query = "SELECT 1 FROM versions WHERE agent_key = ? AND name = ?"
        is_recorded = connection.execute(query, (key, name)).fetchone()
        if is_recorded or is_its_own:
            yield Path(file), os.fsdecode(name if is_recorded or not name.startswith(b"../") else target)
