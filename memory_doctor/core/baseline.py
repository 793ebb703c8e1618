"""An agent's files as they once were. The caller keeps them; diagnosis only compares."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from memory_doctor.core.problem import Content
from memory_doctor.terms import Role


class FileVersion(NamedTuple):
    """One recorded version of a file, which a snapshot first saw at `recorded_at`.

    `name` is relative to the workspace, and starts with `../` for a source outside it.
    """

    name: str
    size: int
    sha256: str
    # Hashes of some of its lines, by which its text is known where no copy is kept.
    sketch: bytes
    over_limit: bool
    recorded_at: float
    # The number that users see. It orders versions; the clock orders nothing.
    version: int = 0
    role: Role = "note"

    @property
    def has_text(self) -> bool:
        """Whether it had a line with text. The sketch of a blank file holds no hash."""
        return len(self.sketch) > 1

    @property
    def is_in_workspace(self) -> bool:
        return not self.name.startswith("../")


def path_named(workspace: Path, name: str) -> Path:
    """The path of the file that snapshots know by this name."""
    return Path(os.path.normpath(workspace / name))


class Loss(NamedTuple):
    """Text of one version that was nowhere when that version was superseded. A file may have several."""

    note: FileVersion
    kind: Literal["missing", "shrunk", "lines"]
    # When a snapshot first recorded the loss, if one has.
    since: float | None = None
    # Which of the version's lines are lost. The store keeps it as it is. Empty where that is not yet known.
    lines: bytes = b""
    # False while the loss is too small for a finding. Only then may pruning drop it.
    reported: bool = True


@dataclass(frozen=True, eq=False)
class Baseline:
    """The newest version of each file that existed at the last snapshot, and the losses carried until then.

    It is compared by identity, so pass the same object for as long as the stored state is unchanged.
    """

    notes: Mapping[str, FileVersion]
    losses: Sequence[Loss] = ()
    # The kept copy of the content with this hash, unless it is absent or damaged.
    copy: Callable[[str], Content | None] = lambda sha256: None
    # Why the caller could not read its store. Nothing is compared then.
    unavailable: str | None = None
    # The newest version of the same file before this one that has a sound copy, and is not empty.
    older_copy: Callable[[FileVersion], FileVersion | None] = lambda than: None
    # By name, why a file's present text has no copy although copies are on.
    unprotected: Mapping[str, str] = field(default_factory=dict)
    # By name, the identities of the vendor keys in a file's kept older versions.
    kept_secrets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Whether the copies that are never pruned, of all agents together, pass the size cap.
    over_cap: bool = False
    # Whether another agent now holds this version's text.
    moved: Callable[[FileVersion], bool] = lambda note: False
    # When a snapshot first found that the agent had gone, if one has.
    gone_since: float | None = None
    # The mount point of the file system that held the workspace, unless that was the root.
    mount: str | None = None
    # Whether a copy of the content with this hash is kept, but no longer has that hash.
    damaged: Callable[[str], bool] = lambda sha256: False
    # The doctor's own changes that no snapshot has recorded yet. They are no loss. Each is a file's name, and
    # its hash before and after, which is None for no file.
    own_edits: frozenset[tuple[str, str | None, str | None]] = frozenset()

    def files(self) -> list[FileVersion]:
        """The newest version of each file that had text, and that existed or is carried as missing."""
        files = {loss.note.name: loss.note for loss in self.losses if loss.kind == "missing"}
        return [note for note in (files | dict(self.notes)).values() if note.size]

    def workspace_files(self) -> list[FileVersion]:
        return [note for note in self.files() if note.is_in_workspace]
