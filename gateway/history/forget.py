"""Erases what the state folder holds of one file, or only the keys in that. The file is not touched."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gateway.audit import actor_or_caller
from gateway.history.recording import snapshot_lock
from gateway.installation import Installation
from gateway.models.history import Forgotten, SecretsForgotten
from gateway.store import erasure, snapshots
from gateway.store.copies import Copies, is_named, register, release
from gateway.store.database import Transaction
from gateway.store.erasure import File
from gateway.store.manifests import Manifests
from gateway.store.secrets import secret_identities, without_secrets
from memory_doctor import limits
from memory_doctor.changes.sketch import sketch_of
from memory_doctor.files.disk import Disk
from memory_doctor.text import printable
from repair_executor import durable
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import Actor
from repair_executor.edit_records import erase_originals
from repair_executor.records import executions_in
from repair_executor.wiki import erase_exports


def forget(installation: Installation, note: Path, actor: Actor | None) -> Forgotten:
    """Erase every version, copy, excerpt, export and undo record of the file."""
    spelled, real = _spellings(note)
    copies = Copies(installation.state_dir)
    exports = erase_exports(installation.state_dir, real)
    with _changing_versions(installation, note) as (connection, files):
        hashes = erasure.hashes_of(connection, files) | _present_hash(real)
        erasure.erase_versions(connection, files)
        shared = {sha256 for sha256 in hashes if is_named(connection, sha256)}
        erased = copies.erase_unused(connection, hashes)
        erased += _erase_removed(installation.state_dir, real, hashes - shared)
        erased += erase_originals(installation.state_dir, real)
        copies.erase_released(connection)
        excerpts = erasure.erase_excerpts(connection, {spelled, real})
        unclaimed = copies.unclaimed(connection)
        half_written = [path for path in unclaimed if path.name.startswith(".")]  # as format 1 left them
        for path in half_written:
            durable.remove_file(path)
    _audit(installation, actor, "forget", spelled)
    return Forgotten(
        copies=erased,
        excerpts=excerpts,
        exports=exports,
        shared=sum(copies.read(sha256) is not None for sha256 in shared),
        unclaimed=len(unclaimed) - len(half_written),
    )


def forget_keys(
    installation: Installation, note: Path, actor: Actor | None, known: Mapping[bytes, str] | None = None
) -> SecretsForgotten:
    """Replace each certain credential in the file's kept versions by a marker, and keep all other text."""
    copies = Copies(installation.state_dir)
    with _changing_versions(installation, note) as (connection, files):
        hashes = erasure.hashes_of(connection, files)
        replaced = {sha256 for sha256 in hashes if _mask_copy(connection, copies, files, sha256, known or {})}
    # The originals go only now, so that a kill cannot leave a version without its text.
    with installation.database.writing() as connection:
        shared = sum(is_named(connection, sha256) for sha256 in replaced)
        copies.erase_released(connection)
    _erase_removed(installation.state_dir, None, replaced)
    _audit(installation, actor, "forget.keys", _spellings(note)[0])
    return SecretsForgotten(copies=len(replaced), shared=shared)


def _mask_copy(
    connection: Transaction, copies: Copies, files: set[File], sha256: str, known: Mapping[bytes, str]
) -> bool:
    """Point these files' versions at a copy without credentials. Returns whether there were any."""
    data = copies.read(sha256) or b""
    if (clean := without_secrets(data, known)) == data:
        return False
    new = hashlib.sha256(clean).hexdigest()
    copies.write(new, clean)
    copies.flush([new])
    register(connection, new, len(clean), secret_identities(clean))
    erasure.replace_text(connection, files, sha256, (new, len(clean), sketch_of(clean)))
    release(connection, sha256)
    return True


@contextmanager
def _changing_versions(installation: Installation, note: Path) -> Iterator[tuple[Transaction, set[File]]]:
    """Find the file's records, and open a transaction on them that no snapshot of its agents overlaps."""
    manifests, paths = Manifests(installation.state_dir), set(_spellings(note))
    with installation.database.writing() as connection:
        manifests.catch_up_all(connection, time.time())
        files = erasure.files_at(connection, paths | _links_to(connection, paths))
    keys = sorted({file.agent_key for file in files} - {""})
    with ExitStack() as stack:
        for key in keys:
            stack.enter_context(snapshot_lock(installation, key))
        connection = stack.enter_context(installation.database.writing())
        installation.note_cache.erase_all()  # also a cache of an agent that has no version of the file
        yield connection, files
        snapshots.revise_all(connection)
        for key in keys:
            manifests.rewrite(connection, key)


def _links_to(connection: Transaction, paths: set[str]) -> set[str]:
    """Find the recorded links to this file. Its text is kept under their names."""
    links = filter(os.path.islink, erasure.present_paths(connection))
    return {link for link in links if os.path.realpath(link) in paths}


def _spellings(note: Path) -> tuple[str, str]:
    """The absolute path as it was given, and with the links among its folders resolved."""
    spelled = os.path.abspath(note)
    return spelled, os.path.join(os.path.realpath(os.path.dirname(spelled)), os.path.basename(spelled))


def _audit(installation: Installation, actor: Actor | None, action: str, path: str) -> None:
    log = AuditLog(installation.state_dir)
    log.append(actor_or_caller(actor), action, "success", targets=[printable(path)])


def _present_hash(real: str) -> set[str]:
    with suppress(OSError):
        return {hashlib.sha256(Disk().read(real, limit=limits.NOTE_BYTES)).hexdigest()}
    return set()


def _erase_removed(state_dir: Path, real: str | None, hashes: set[str]) -> int:
    """Erase what rollbacks kept of these texts, of the file or of a recovered sibling, and count it."""
    erased = 0
    for records in executions_in(state_dir, "repairs"):
        for kept in records.removed_folder.glob("[0-9]*-*"):
            target = records.steps()[int(kept.name.partition("-")[0])].target
            is_sibling = real and target.startswith(f"{real}.") and target.endswith(".recovered")
            if (
                target == real
                or is_sibling
                or hashlib.sha256(durable.read_file(kept) or b"").hexdigest() in hashes
            ):
                durable.remove_file(kept)
                erased += 1
    return erased
