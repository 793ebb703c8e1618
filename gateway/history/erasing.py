"""Erases secrets from all of the state folder, whichever agent or file they came from.

A marker takes their place in copies and undo records, so all other text can still be restored. The texts
from which the secrets were learnt change last, so that after a kill the same command learns them again.
"""

import logging
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

from gateway.audit import actor_or_caller
from gateway.history.recording import record_snapshot, snapshot_lock
from gateway.installation import Installation
from gateway.models.history import SecretsForgotten
from gateway.store import erasure, losses, own_edits, snapshots
from gateway.store.copies import Copies, is_named, register, release
from gateway.store.database import Transaction
from gateway.store.erasure import Holder
from gateway.store.manifests import Manifests
from gateway.store.secrets import list_backups, secrets_of
from memory_doctor import DoctorError
from memory_doctor.changes.lines import marked_lines, utf8_of
from memory_doctor.changes.sketch import sketch_of
from memory_doctor.core.redaction import shown
from memory_doctor.errors import StateError
from memory_doctor.secrets.known import KnownSecrets, distinctive, mask_everywhere, places_of
from memory_doctor.secrets.replace import without_secrets
from repair_executor import durable
from repair_executor.audit.log import AuditLog
from repair_executor.edit_records import (
    Content,
    EditRecord,
    backups_of,
    note_erasure,
    origin_of,
    original_path,
    present_text,
    read_edit,
)
from repair_executor.records import Records, executions_in, workspace_lock
from repair_executor.wiki import erase_exports

logger = logging.getLogger(__name__)

# An erasure's action in the audit log.
ACTION = "forget.keys"


def erase_secrets(
    installation: Installation, secrets: KnownSecrets, learnt_from: Collection[Path] = ()
) -> SecretsForgotten:
    """Erase these secrets. `learnt_from` has the undo records' texts among those that they were read from."""
    with durable.locked(installation.state_dir / "locks" / "erasure.lock", "Another erasure"):
        return _Eraser(installation, secrets).run(learnt_from)


def erase_cured(installation: Installation, records: Records, known: KnownSecrets) -> SecretsForgotten:
    """Erase the secrets that an edit took out of its files, and the `known` ones."""
    edit = read_edit(records)
    edit = None if edit is None or edit.state == "undone" else edit
    originals = [original_path(records, each) for each in edit.replacements] if edit else []
    removed = _removed_secrets(records, edit) if edit else {}
    done = erase_secrets(installation, {**removed, **known}, originals)
    if edit:
        targets, log = [each.shown_target for each in edit.replacements], AuditLog(installation.state_dir)
        log.append(actor_or_caller(None), ACTION, "success", agent_id=edit.agent_id, targets=targets)
    if records.execution_id not in done.unfinished:
        durable.remove_file(records.erasing_path)
    return done


def _removed_secrets(records: Records, edit: EditRecord) -> KnownSecrets:
    written = [*(each.target for each in edit.replacements), *(each.target for each in records.steps())]
    left = {value for target in written for value in secrets_of(present_text(target))}
    held = (secrets_of(durable.read_file(original_path(records, each))) for each in edit.replacements)
    return {value: kind for secrets in held for value, kind in secrets.items() if value not in left}


def finish_erasures(installation: Installation) -> None:
    """Erase the secrets of the cures that were cut short, once their edits are settled."""
    for records in executions_in(installation.state_dir, "erasing"):
        try:
            if not records.marker_path.exists():
                erase_cured(installation, records, {})
        except DoctorError as error:
            logger.warning("The keys that %s removed are not erased yet. %s", records.execution_id, error)


@contextmanager
def changing_versions(installation: Installation, keys: set[str]) -> Iterator[Transaction]:
    """Open a transaction that no snapshot of these agents overlaps."""
    with ExitStack() as stack:
        for key in sorted(keys):
            stack.enter_context(snapshot_lock(installation, key))
        connection = stack.enter_context(installation.database.writing())
        installation.note_cache.erase_all()  # also a cache of an agent that has no version of the file
        yield connection
        snapshots.revise_all(connection)
        for key in keys:
            Manifests(installation.state_dir).rewrite(connection, key)


class _Eraser:
    def __init__(self, installation: Installation, secrets: KnownSecrets) -> None:
        self._installation, self._secrets = installation, secrets
        self._state_dir, self._copies = installation.state_dir, Copies(installation.state_dir)
        self._bare = distinctive(secrets)
        # By its hash, what each text that holds a secret becomes.
        self._contents: dict[str, Content] = {}
        # The hashes of the texts in which a secret is masked only if it is known.
        self._unmasked: set[str] = set()

    def run(self, learnt_from: Collection[Path]) -> SecretsForgotten:
        self._tidy()
        copies, holders = self._find_copies()
        if self._record_changed_files(holders):
            copies, holders = self._find_copies()
        executions = list(executions_in(self._state_dir, "repairs")) if self._secrets else []
        backups = {each: held for each in executions if (held := self._find(backups_of(each)))}
        excerpts, exports = self._erase_derived(holders)
        concerned = (each for each in executions if each in backups or self._has_written_one(each))
        settled = [each for each in concerned if self._note_erasure(each) and each in backups]
        for records in settled:
            self._erase_backups(records, backups[records], sparing=learnt_from)
        self._erase_copies(copies, holders)
        for records in settled:
            self._erase_backups(records, backups[records], sparing=())
        self._tidy()
        return SecretsForgotten(
            copies=len(copies),
            undo_records=len(settled),
            excerpts=excerpts,
            exports=exports,
            still_in=sorted(map(shown, self._files_that_hold_one(holders))),
            unfinished=[each.execution_id for each in backups if each not in settled],
        )

    def _erased(self, data: bytes) -> bytes:
        return without_secrets(data, self._secrets)

    def _tidy(self) -> None:
        """Remove the copies that were released, as before a kill, and update the list of undo records."""
        with self._installation.database.writing() as connection:
            Manifests(self._state_dir).catch_up_all(connection, time.time())
            self._copies.erase_released(connection)
            list_backups(connection, self._state_dir)
            snapshots.revise_all(connection)

    def _find(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Those of these files that hold a secret, with the hashes of their bytes."""
        found = {}
        for path in paths if self._secrets else ():
            data = durable.read_file(path) or b""
            if (erased := self._erased(data)) != data:
                sha256 = found[path] = Content.of(data).sha256
                self._contents[sha256] = Content.of(erased)
                if any(map(mask_everywhere(utf8_of(data)).__contains__, self._bare)):
                    self._unmasked.add(sha256)
        return found

    def _find_copies(self) -> tuple[dict[Path, str], list[Holder]]:
        found = self._find(self._copies.folder.glob("*"))
        with self._installation.database.reading() as connection:
            return found, erasure.holders_of(connection, {path.name for path in found})

    def _record_changed_files(self, holders: Sequence[Holder]) -> bool:
        """Take a snapshot where a file has changed since its last one, or its marker would count as lost."""
        keys = {
            each.file.agent_key
            for each in holders
            if each.is_present and Content.of(_text_at(each.path)).sha256 != each.sha256
        }
        agents = (
            {each.key: each for each in self._installation.every_agent() if each.key in keys} if keys else {}
        )
        for agent in agents.values():
            record_snapshot(self._installation, agent, run_git=False)
        return bool(agents)

    def _erase_derived(self, holders: Sequence[Holder]) -> tuple[int, int]:
        """Erase the excerpts and exports that may have a secret, also one that is cut short or escaped."""
        if not self._bare:
            return 0, 0
        paths = {each.path for each in holders if each.sha256 in self._unmasked}
        paths |= set(map(os.path.realpath, paths))
        wiki = self._state_dir / "wiki"
        pages = (page for page in wiki.rglob("*") if page.is_file())
        exporters = {page.relative_to(wiki).parts[0] for page in pages if self._is_in(page)}
        exports = erase_exports(self._state_dir, paths, exporters)
        with self._installation.database.writing() as connection:
            excerpts = erasure.erase_excerpts(connection, paths) if paths else 0
            excerpts += erasure.mask_in_reports(connection, self._bare)
        self._installation.database.compact()
        return excerpts, exports

    def _is_in(self, page: Path) -> bool:
        return any(map((durable.read_file(page) or b"").replace(b"\\", b"").__contains__, self._unescaped))

    @cached_property
    def _unescaped(self) -> list[bytes]:
        return [value.replace(b"\\", b"") for value in self._bare]

    def _has_written_one(self, records: Records) -> bool:
        """Whether an edit left a file with a text that holds a secret."""
        with suppress(StateError):
            if edit := read_edit(records):
                left = {
                    *(each.after.sha256 for each in edit.replacements),
                    *(s.sha256 for s in records.steps()),
                }
                return not left.isdisjoint(self._contents)
        return False

    def _note_erasure(self, records: Records) -> bool:
        """Update an execution's records, unless it is unfinished: a recovery needs them as they are."""
        with _locked(records):
            if records.marker_path.exists():
                return False
            try:
                note_erasure(records, self._erased, self._contents)
            except StateError as error:
                if error.reason != "state_damaged":  # no rollback can use that, but its texts are erased
                    raise
            return True

    def _erase_backups(self, records: Records, paths: Iterable[Path], sparing: Collection[Path]) -> None:
        """Erase the secrets from these texts, but for those that can be learnt from the spared ones."""
        with _locked(records):
            for path in paths:
                data = durable.read_file(path) or b""
                spared = secrets_of(data) if path in sparing else {}
                secrets = {value: kind for value, kind in self._secrets.items() if value not in spared}
                if (erased := without_secrets(data, secrets)) != data:
                    durable.write_file(path, erased)

    def _erase_copies(self, found: Mapping[Path, str], holders: Sequence[Holder]) -> None:
        keys = {each.file.agent_key for each in holders} - {""}
        with changing_versions(self._installation, keys) as connection:
            sound = {
                sha256
                for path, sha256 in found.items()
                if path.name == sha256 and is_named(connection, sha256)
            }
            # A copy that is damaged, or that no version names, is only of use to someone who reads it.
            for path in (each for each in found if each.name not in sound):
                if data := durable.read_file(path):
                    durable.write_file(path, self._erased(data))
            for sha256 in sound:
                self._replace_copy(connection, sha256)
            for key in keys:
                self._excuse_present_files(key, [each for each in holders if each.file.agent_key == key])
        # The old copies go only now, so that a kill cannot leave a version without its text.
        with self._installation.database.writing() as connection:
            self._copies.erase_released(connection)

    def _replace_copy(self, connection: Transaction, sha256: str) -> None:
        if (data := self._copies.read(sha256)) is None:
            return
        erased, new = self._erased(data), self._contents[sha256]
        self._copies.write(new.sha256, erased)
        self._copies.flush([new.sha256])
        register(connection, new.sha256, new.size, may_have_secrets=bool(secrets_of(erased)))
        losses.rehash(connection, sha256, marked_lines(data, partial(places_of, secrets=self._secrets)))
        erasure.replace_text(connection, sha256, (new.sha256, new.size, sketch_of(erased)))
        release(connection, sha256)

    def _excuse_present_files(self, key: str, holders: Sequence[Holder]) -> None:
        """Tell the next snapshot that a file which still has the secret has not changed by itself."""
        earlier = own_edits.read(self._state_dir, key)
        edits = set(earlier)
        for each in (each for each in holders if each.is_present and each.sha256 in self._contents):
            name, new = os.fsdecode(each.file.name), self._contents[each.sha256].sha256
            edits |= {(name, new, after) for *before, after in earlier if before == [name, each.sha256]}
            if Content.of(_text_at(each.path)).sha256 == each.sha256:
                edits.add((name, new, each.sha256))
        if edits != earlier:
            durable.write_file(own_edits.path_of(self._state_dir, key), own_edits.encode(edits))

    def _files_that_hold_one(self, holders: Sequence[Holder]) -> Iterator[str]:
        for path in {os.path.realpath(each.path) for each in holders}:
            data = present_text(path)
            if self._erased(data) != data:
                yield path


def _text_at(path: str) -> bytes:
    return present_text(os.path.realpath(path))


def _locked(records: Records) -> AbstractContextManager[None]:
    return workspace_lock(records.state_dir, origin_of(records).workspace)
