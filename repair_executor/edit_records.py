"""What an edit keeps in the state folder. It lies outside `editing`, since `forget` must read it."""

import hashlib
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from memory_doctor import limits
from memory_doctor.errors import StateError
from memory_doctor.files.access import Access
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import lies_in
from memory_doctor.models.base import Payload
from repair_executor import documents, durable
from repair_executor.records import Records, RollbackPlan, executions_in

# pending: being written. applied: it stands. partial: it could be neither finished nor undone.
# reverting: the originals are being put back. reverted: they are back, but what was created is still there.
State = Literal["pending", "applied", "partial", "reverting", "reverted", "undone"]
ERASED = "An erased key cannot be brought back, so a marker stays in its place."


class Content(Payload):
    """Recognises a file's bytes without holding them."""

    sha256: str
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Content":
        return cls(sha256=hashlib.sha256(data).hexdigest(), size=len(data))

    def matches(self, data: bytes | None) -> bool:
        return data is not None and self == Content.of(data)

    def begins(self, data: bytes | None) -> bool:
        return data is not None and self.matches(data[: self.size])


class Removed(Payload):
    """What a rollback needs, besides the text, to create a file again."""

    owner: int
    access: Access


class Replacement(Payload):
    number: int
    # With no link in it.
    target: str
    shown_target: str
    temporary_name: str
    before: Content
    after: Content
    # Whether a marker has replaced a secret in the original. `before` is of that text then.
    is_erased: bool = False
    # Only for a file that is emptied and then removed.
    removed: Removed | None = None

    @property
    def is_void(self) -> bool:
        """Whether all that it did was to remove secrets which have been erased, so nothing can be undone."""
        return self.is_erased and self.before == self.after


class EditRecord(documents.Record):
    state: State
    action: str
    agent_id: str
    workspace: str
    host_locks: list[str]
    # In the order of writing.
    replacements: list[Replacement]
    # The inode that was written under each temporary name. Another inode there has come out of an exchange.
    staged: dict[str, int] = Field(default_factory=dict)


class Origin(NamedTuple):
    """Whose an execution's texts are. Where its records are damaged, that is not known."""

    agent_id: str = ""
    workspace: str = ""
    # By the folder of a text and the number that its name begins with.
    targets: Mapping[tuple[Path, str], str] = {}

    def target_of(self, backup: Path) -> str:
        """The real path of the file that had this text, or else the workspace."""
        return self.targets.get((backup.parent, backup.name.partition("-")[0]), self.workspace)


def read_edit(records: Records) -> EditRecord | None:
    return documents.read_record(records.edit_path, EditRecord)


def original_path(records: Records, replacement: Replacement) -> Path:
    return records.replaced_folder / f"{replacement.number}-original"


def backups_of(records: Records) -> list[Path]:
    """The texts that an execution keeps: originals, and what an exchange or a rollback took away."""
    return sorted([*records.replaced_folder.glob("*"), *records.removed_folder.glob("*")])


def origin_of(records: Records) -> Origin:
    with suppress(StateError):
        targets = {(records.removed_folder, str(n)): step.target for n, step in enumerate(records.steps())}
        if edit := read_edit(records):
            targets |= {
                (records.replaced_folder, str(each.number)): each.target for each in edit.replacements
            }
            return Origin(edit.agent_id, edit.workspace, targets)
        if stored := records.stored():
            return Origin(stored.result.agent_id, records.lock_record().workspace, targets)
    return Origin()


def note_erasure(records: Records, erased: Callable[[bytes], bytes], contents: Mapping[str, Content]) -> None:
    """Have the records describe their texts as they are without some secrets, so that a rollback still works.

    `contents` has what the texts that held them become, by their hashes. Call it under the workspace's lock,
    before the originals are changed.
    """

    def as_left(target: str, sha256: str | None) -> Content | None:
        # A file that still has the secret is still as this execution left it.
        new = contents.get(sha256 or "")
        return new if new and Content.of(present_text(target)).sha256 != sha256 else None

    def replaced(each: Replacement) -> Replacement:
        update: dict[str, object] = {"after": as_left(each.target, each.after.sha256) or each.after}
        original = durable.read_file(original_path(records, each))
        # After a kill, the record is ahead of the original.
        if (
            original
            and (each.is_erased or each.before.matches(original))
            and (new := erased(original)) != original
        ):
            update |= {"before": Content.of(new), "is_erased": True}
        return each.model_copy(update=update)

    edit = read_edit(records)
    if edit and (replacements := list(map(replaced, edit.replacements))) != edit.replacements:
        documents.write_record(records.edit_path, edit.model_copy(update={"replacements": replacements}))
    old = records.steps() if edit else []
    steps = [
        each.model_copy(update={"sha256": new.sha256}) if (new := as_left(each.target, each.sha256)) else each
        for each in old
    ]
    if steps != old:
        documents.write_record(records.plan_path, RollbackPlan(steps=steps))


def present_text(target: str) -> bytes:
    """The bytes of the file at this real path, or none if it cannot be read."""
    with suppress(OSError):
        return Disk().read(target, limit=limits.NOTE_BYTES)
    return b""


def erase_originals(state_dir: Path, places: Container[str], hashes: Container[str]) -> int:
    """Erase and count what edits have kept of the files at or below these real paths, or with these texts."""
    erased = 0
    for records in executions_in(state_dir, "repairs"):
        edit = read_edit(records)
        for replacement in edit.replacements if edit else ():
            if lies_in(replacement.target, places) or replacement.before.sha256 in hashes:
                # A hidden name is a copy that a crash left half written.
                for pattern in (f"{replacement.number}-*", ".*.tmp"):
                    for kept in records.replaced_folder.glob(pattern):
                        durable.remove_file(kept)
                        erased += 1
    return erased
