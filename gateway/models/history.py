"""Snapshots, the timer's passes, and what `forget` erased."""

from memory_doctor.commands import PROGRAM
from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Summary
from memory_doctor.text import sampled


class Snapshot(Payload):
    """`versions` counts the files that had changed, and `notCopied` those whose present text has no copy.

    `firstCopiesIn` names the folder of copies, in the one snapshot that created it.
    """

    agent_id: str
    notes: int
    losses: int
    copied: int
    not_copied: int
    skipped: str | None = None
    versions: int = 0
    not_copied_because: list[str] | None = None
    first_copies_in: str | None = None


class Pass(Payload):
    """`appeared` and `cleared` are the ids of the first few errors and warnings that came or went."""

    agent_id: str
    at: str
    summary: Summary
    notes: int | None = None
    bytes: int | None = None
    records: int | None = None
    appeared: list[str] | None = None
    cleared: list[str] | None = None


class History(Payload):
    items: list[Pass]
    next_cursor: str | None = None


class SecretsForgotten(Payload):
    """What held a secret. `stillIn` has the files that still do, and `unfinished` the edits."""

    copies: int
    undo_records: int
    excerpts: int
    exports: int
    still_in: list[str]
    unfinished: list[str]

    def remarks(self) -> list[str]:
        """A sentence on each kind of place that still holds a secret."""
        files = f"A key is still in {sampled(self.still_in)}, so the next snapshot will copy it again."
        edits = (
            f"The unfinished edit {each} still holds a key. Settle it with `{PROGRAM} undo {each} --yes`, "
            "and erase the key again."
            for each in self.unfinished
        )
        return [*([files] if self.still_in else []), *edits]


class Forgotten(Payload):
    """`shared` copies stay, since another note has the same text. Whose the `unclaimed` are is unknown."""

    copies: int
    excerpts: int
    exports: int
    shared: int
    unclaimed: int
