"""Remembers the losses that an edit has ended, so that its rollback reports them again."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gateway.history.recording import snapshot_lock
from gateway.installation import Installation
from gateway.store import snapshots, versions
from gateway.store.versions import CarriedLoss
from memory_doctor import DoctorError
from repair_executor import durable


def carried(installation: Installation, key: str) -> list[CarriedLoss]:
    """The agent's losses. A store that cannot be read has none."""
    with suppress(DoctorError), installation.database.reading() as connection:
        return versions.losses_of(connection, key)
    return []


def remember(installation: Installation, key: str, execution_id: str, before: Sequence[CarriedLoss]) -> None:
    """Note which of the losses from before the edit it has changed. The note holds no text and no name."""
    after = carried(installation, key)
    ended = (loss for loss in before if loss not in after)
    if rows := [(loss.seq, loss.kind, loss.since, loss.lines.hex(), loss.reported) for loss in ended]:
        durable.write_file(_path_of(installation, execution_id), json.dumps([key, rows]).encode())


def carry_again(installation: Installation, execution_id: str) -> None:
    """Put those losses back on record."""
    path = _path_of(installation, execution_id)
    with suppress(OSError, ValueError, DoctorError):
        key, rows = json.loads(path.read_bytes())
        ended = [
            CarriedLoss(seq, kind, since, bytes.fromhex(lines), on) for seq, kind, since, lines, on in rows
        ]
        with snapshot_lock(installation, key), installation.database.writing() as connection:
            by_version = {loss.seq: loss for loss in (*versions.losses_of(connection, key), *ended)}
            versions.replace_losses(connection, key, sorted(by_version.values()))
            snapshots.revise(connection, key)
        durable.remove_file(path)


def _path_of(installation: Installation, execution_id: str) -> Path:
    return installation.state_dir / "ended-losses" / f"{execution_id}.json"
