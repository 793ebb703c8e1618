"""Erases what the state folder holds of a file, a folder or an agent, or only the keys in that."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gateway.audit import actor_or_caller
from gateway.history import review
from gateway.history.erasing import ACTION, changing_versions, erase_secrets
from gateway.installation import Installation
from gateway.models.history import Forgotten, SecretsForgotten
from gateway.store import erasure, own_edits
from gateway.store.copies import Copies, is_named
from gateway.store.database import Transaction
from gateway.store.erasure import File
from gateway.store.manifests import Manifests
from gateway.store.secrets import kept_by, list_backups, standing_bare
from memory_doctor import Agent, limits
from memory_doctor.changes.lines import utf8_of
from memory_doctor.changes.recovery import origins_of
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import lies_in
from memory_doctor.secrets.known import KnownSecrets, distinctive, secrets_in
from memory_doctor.text import printable
from repair_executor import durable
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import Actor
from repair_executor.edit_records import backups_of, erase_originals, origin_of, read_edit
from repair_executor.records import Records, executions_in
from repair_executor.wiki import erase_exports


class _Selection(NamedTuple):
    """What is to be forgotten."""

    files: set[File]
    # The files and folders whose backups, exports and excerpts go, in each of their spellings.
    places: set[str]
    # The keys of the agents whose exports go, whatever they hold.
    exporters: set[str]


def forget(installation: Installation, path: Path, actor: Actor | None) -> Forgotten:
    """Erase every version, copy, excerpt, export and undo record of the file, or of all in the folder."""
    selection = _select(installation, path)
    secrets, _ = _secrets_of(installation, selection)
    with changing_versions(installation, _keepers(selection.files)) as connection:
        forgotten = _erase(installation, connection, selection, _present_hash(_spellings(path)[1]))
    _erase_what_stands_bare(installation, _keepers(selection.files), secrets)
    _audit(installation, actor, "forget", _spellings(path)[0])
    return forgotten


def forget_agent(installation: Installation, agent: Agent, actor: Actor | None) -> Forgotten:
    """Erase all that is stored of an agent. What another agent keeps of the same files stays."""
    state_dir, key = installation.state_dir, agent.key
    selection, workspaces = _select_agent(installation, agent)
    # The agent's record goes last, so that after a kill the same command still finds it.
    with changing_versions(installation, {key}) as connection:
        forgotten = _erase(installation, connection, selection, set())
        for records in executions_in(state_dir, "repairs"):
            if _is_finished_for(records, agent, workspaces):
                records.abandon()
                durable.remove_file(state_dir / "ended-losses" / f"{records.execution_id}.json")
        list_backups(connection, state_dir)
        _forget_answers(installation, key)
        durable.remove_file(own_edits.path_of(state_dir, key))
        Manifests(state_dir).erase(key)
        erasure.erase_agent(connection, key)
    log = AuditLog(state_dir)
    log.append(actor_or_caller(actor), "forget", "success", agent_id=agent.id, targets=[str(agent.workspace)])
    return forgotten


def _erase(
    installation: Installation, connection: Transaction, selection: _Selection, more_hashes: set[str]
) -> Forgotten:
    state_dir, copies = installation.state_dir, Copies(installation.state_dir)
    exports = erase_exports(state_dir, selection.places, selection.exporters)
    hashes = erasure.hashes_of(connection, selection.files) | more_hashes
    erasure.erase_versions(connection, selection.files)
    shared = {sha256 for sha256 in hashes if is_named(connection, sha256)}
    erased = copies.erase_unused(connection, hashes)
    erased += _erase_removed(state_dir, selection.places, hashes - shared)
    erased += erase_originals(state_dir, selection.places, hashes - shared)
    list_backups(connection, state_dir)
    copies.erase_released(connection)
    unclaimed = copies.unclaimed(connection)
    half_written = [path for path in unclaimed if path.name.startswith(".")]  # as format 1 left them
    for path in half_written:
        durable.remove_file(path)
    return Forgotten(
        copies=erased,
        excerpts=erasure.erase_excerpts(connection, selection.places),
        exports=exports,
        shared=sum(copies.read(sha256) is not None for sha256 in shared),
        unclaimed=len(unclaimed) - len(half_written),
    )


def forget_keys(installation: Installation, path: Path, actor: Actor | None) -> SecretsForgotten:
    """Erase, from all of the state folder, the secrets that it holds of the file or of all in the folder."""
    done = erase_secrets(installation, *_secrets_of(installation, _select(installation, path)))
    _audit(installation, actor, ACTION, _spellings(path)[0])
    return done


def forget_agent_keys(installation: Installation, agent: Agent, actor: Actor | None) -> SecretsForgotten:
    """Like `forget_keys`, for all of an agent's files."""
    selection, workspaces = _select_agent(installation, agent)
    executions = executions_in(installation.state_dir, "repairs")
    backups = [
        path for each in executions if _is_finished_for(each, agent, workspaces) for path in backups_of(each)
    ]
    done = erase_secrets(installation, *_secrets_of(installation, selection, backups))
    log = AuditLog(installation.state_dir)
    log.append(actor_or_caller(actor), ACTION, "success", agent_id=agent.id, targets=[str(agent.workspace)])
    return done


def _secrets_of(
    installation: Installation, selection: _Selection, more_backups: Iterable[Path] = ()
) -> tuple[KnownSecrets, set[Path]]:
    """The secrets in these files' copies and undo records, and the paths of those records' texts."""
    state_dir, backups = installation.state_dir, set(more_backups)
    for records in executions_in(state_dir, "repairs"):
        origin = origin_of(records)
        backups.update(
            each for each in backups_of(records) if _is_at(origin.target_of(each), selection.places)
        )
    with installation.database.reading() as connection:
        copies = [Copies(state_dir).folder / each for each in erasure.hashes_of(connection, selection.files)]
        kept = [each for key in _keepers(selection.files) for each in kept_by(connection, state_dir, key)]
    # Another file may be what shows that a value in these is a secret.
    known = distinctive({value: kind for each in kept for value, kind in each.values.items()})
    secrets: dict[bytes, str] = {}
    for path in sorted([*copies, *backups]):
        text = utf8_of(durable.read_file(path) or b"")
        secrets |= {value: kind for value, kind in known.items() if value in text} | secrets_in(text)
    return secrets, backups


def _erase_what_stands_bare(installation: Installation, keys: set[str], secrets: KnownSecrets) -> None:
    """Erase those of a forgotten file's secrets that others have bare, as nothing would mask them now."""
    state_dir = installation.state_dir
    with installation.database.reading() as connection:
        bare = set[bytes]()
        for key in keys if secrets else ():
            known = {value for each in kept_by(connection, state_dir, key) for value in each.values}
            unknown = {value: kind for value, kind in secrets.items() if value not in known}
            bare.update(standing_bare(connection, state_dir, key, unknown))
    if bare:
        erase_secrets(installation, {value: secrets[value] for value in bare})


def _select(installation: Installation, path: Path) -> _Selection:
    """Select the file, or all in the folder. It may have gone, so only the records tell which it was."""
    given, real_folder = set(_spellings(path)), cache(os.path.realpath)
    given |= {os.path.realpath(path)} if path.is_dir() else set()
    with installation.database.writing() as connection:
        Manifests(installation.state_dir).catch_up_all(connection, time.time())
        recorded = list(erasure.recorded_files(connection))
        workspaces = erasure.workspaces(connection)
    files, places = set[File](), set(given)
    for file, spelled in recorded:
        real = os.path.join(real_folder(os.path.dirname(spelled)), os.path.basename(spelled))
        # The text of a file that a link leads to is kept under the link's name.
        spellings = {spelled, real, os.path.realpath(real) if os.path.islink(real) else real}
        if any(_is_at(each, given) for each in spellings):
            files.add(file)
            places |= {spelled, real}
    with installation.database.reading() as connection:
        files = erasure.with_former_names(connection, files)
    # An export can hold a note that no snapshot has seen, and names its notes only by their hashes.
    if path.is_dir():
        places |= {str(note) for note in path.resolve().rglob("*.md")}
    exporters = {key for key, folders in workspaces.items() if any(lies_in(each, given) for each in folders)}
    return _Selection(files, places, exporters)


def _select_agent(installation: Installation, agent: Agent) -> tuple[_Selection, set[str]]:
    """Select an agent's files, and return with them the spellings of its workspace, if that is its alone."""
    with installation.database.writing() as connection:
        Manifests(installation.state_dir).catch_up_all(connection, time.time())
        recorded = list(erasure.recorded_files(connection))
        workspaces = erasure.workspaces(connection)
    own = workspaces.pop(agent.key, set()) | {agent.real_workspace, str(agent.workspace)}
    theirs = {path for file, path in recorded if file.agent_key not in (agent.key, "")}
    files, places = set[File](), set[str]()
    for file, path in recorded:
        if file.agent_key == agent.key or (agent.live and not file.agent_key and lies_in(path, own)):
            files.add(file)
            places.update(() if path in theirs else _spellings(Path(path)))
    is_shared = any(own & folders for folders in workspaces.values())
    return _Selection(files, places, {agent.key}), set() if is_shared else own


def _is_finished_for(records: Records, agent: Agent, workspaces: set[str]) -> bool:
    """Whether this is an execution for the agent that needs no recovery. An id can pass to another agent."""
    if records.marker():
        return False
    if edit := read_edit(records):
        workspace, agent_id = edit.workspace, edit.agent_id
    elif stored := records.stored():
        workspace, agent_id = records.lock_record().workspace, stored.result.agent_id
    else:
        return False
    return workspace in workspaces or (workspace, agent_id) == (agent.real_workspace, agent.id)


def _forget_answers(installation: Installation, key: str) -> None:
    """Take the agent out of the records of what was kept in `review`, which may cover others too."""
    for path in (installation.state_dir / "undo").glob("[!.]*.review"):
        record = review.record_of(installation, path.stem)
        if record and key in {*record.marks, *record.kept}:
            marks = {each: names for each, names in record.marks.items() if each != key}
            kept = {each: files for each, files in record.kept.items() if each != key}
            if marks or kept:
                review.save_record(
                    installation, path.stem, record.model_copy(update={"marks": marks, "kept": kept})
                )
            else:
                durable.remove_file(path)


def _keepers(files: set[File]) -> set[str]:
    return {file.agent_key for file in files} - {""}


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


def _is_at(target: str, places: set[str]) -> bool:
    """Whether a path is at or below one of these, or holds text that was recovered from one."""
    return lies_in(target, places) or not places.isdisjoint(origins_of(target))


def _erase_removed(state_dir: Path, places: set[str], hashes: set[str]) -> int:
    """Erase what rollbacks kept of these texts, of these files or of their recovered text. Count it."""
    erased = 0
    for records in executions_in(state_dir, "repairs"):
        for kept in records.removed_folder.glob("[0-9]*-*"):
            target = records.steps()[int(kept.name.partition("-")[0])].target
            is_selected = _is_at(target, places)
            if is_selected or hashlib.sha256(durable.read_file(kept) or b"").hexdigest() in hashes:
                durable.remove_file(kept)
                erased += 1
    return erased
