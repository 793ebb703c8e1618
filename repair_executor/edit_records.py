"""What an edit keeps in the state folder. It lies outside `editing`, since `forget` must read it."""

import hashlib
from collections.abc import Container
from pathlib import Path
from typing import Literal

from pydantic import Field

from memory_doctor.files.access import Access
from memory_doctor.files.fence import lies_in
from memory_doctor.models.base import Payload
from repair_executor import documents, durable
from repair_executor.records import Records, executions_in

# pending: being written. applied: it stands. partial: it could be neither finished nor undone.
# reverting: the originals are being put back. reverted: they are back, but what was created is still there.
State = Literal["pending", "applied", "partial", "reverting", "reverted", "undone"]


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
    # Only for a file that is emptied and then removed.
    removed: Removed | None = None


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


def read_edit(records: Records) -> EditRecord | None:
    return documents.read_record(records.edit_path, EditRecord)


def original_path(records: Records, replacement: Replacement) -> Path:
    return records.replaced_folder / f"{replacement.number}-original"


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
