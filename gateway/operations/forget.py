"""Erases what the state folder holds of one note. The note itself is not touched."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from gateway.installation import Installation
from gateway.models.history import Forgotten
from gateway.operations.audit import actor_or_caller
from gateway.store import erasure
from gateway.store.copies import Copies
from memory_doctor import limits
from memory_doctor.scan.disk import Disk
from memory_doctor.text import printable
from repair_executor import Actor, durable
from repair_executor.audit.log import AuditLog
from repair_executor.records import executions_in
from repair_executor.wiki import erase_exports


def forget(installation: Installation, note: Path, actor: Actor | None) -> Forgotten:
    spelled = os.path.abspath(note)
    real = os.path.join(os.path.realpath(os.path.dirname(spelled)), os.path.basename(spelled))
    copies = Copies(installation.state_dir)
    exports = erase_exports(installation.state_dir, real)
    with installation.database.writing() as connection:
        hashes = erasure.erase_records(connection, real) | _present_hash(real)
        needed = copies.needed(connection)
        hashes |= erasure.release_versions(connection, real, needed)
        erased = copies.erase(connection, hashes - needed) + _erase_removed(
            installation.state_dir, real, hashes - needed
        )
        excerpts = erasure.erase_excerpts(connection, {spelled, real})
        for partial in [path for path in copies.unclaimed(connection) if path.name.startswith(".")]:
            durable.remove_file(partial)
        shared, unclaimed = len(hashes & copies.held().keys()), len(copies.unclaimed(connection))
        erasure.revise_all(connection)
    AuditLog(installation.state_dir).append(
        actor_or_caller(actor), "forget", "success", targets=[printable(spelled)]
    )
    return Forgotten(copies=erased, excerpts=excerpts, exports=exports, shared=shared, unclaimed=unclaimed)


def _present_hash(real: str) -> set[str]:
    with suppress(OSError):
        return {hashlib.sha256(Disk().read(real, limit=limits.NOTE_BYTES)).hexdigest()}
    return set()


def _erase_removed(state_dir: Path, real: str, hashes: set[str]) -> int:
    """Erase what rollbacks kept of the note, under its own name or as a recovered sibling, and count it."""
    erased = 0
    for records in executions_in(state_dir, "repairs"):
        for kept in records.removed_folder.glob("[0-9]*-*"):
            target = records.steps()[int(kept.name.partition("-")[0])].target
            is_sibling = target.startswith(f"{real}.") and target.endswith(".recovered")
            if (
                target == real
                or is_sibling
                or hashlib.sha256(durable.read_file(kept) or b"").hexdigest() in hashes
            ):
                durable.remove_file(kept)
                erased += 1
    return erased
