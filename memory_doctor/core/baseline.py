"""An agent's files as they once were. The caller keeps them; diagnosis only compares."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.problem import Content
from memory_doctor.files.access import PRIVATE, Access
from memory_doctor.secrets.known import KnownSecrets
from memory_doctor.terms import Accident, Author, LossKind, Role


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
    by: Author | None = None
    # Who could open the file when a snapshot last saw this version. Stores of format 2 did not record it.
    access: Access | None = None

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
    """The lines of one version that went nowhere when it was replaced, as that change was judged."""

    note: FileVersion
    kind: LossKind
    # A hash for each line. Where no copy was kept, they are the sketch's samples.
    lines: frozenset[int]
    accident: Accident | None = None
    # When a snapshot recorded the change, if one has.
    since: float | None = None
    # What stands for the loss in its finding's id, where that is not the file's oldest open loss.
    finding_key: str | None = None
    # By the number of a later version of any file, those of the lines that it brought back.
    returns: Mapping[int, frozenset[int]] = {}
    # Whether the version has a copy, and whether one was given up to stay within the size cap.
    kept: bool = True
    pruned: bool = False


@dataclass(frozen=True)
class KeptSecrets:
    """The secrets that some of a file's kept versions have, or one of its undo records."""

    # As a version has it, or else an absolute path.
    name: str
    identities: frozenset[str] = field(repr=False)
    values: KnownSecrets = field(repr=False)
    versions: int = 0
    execution_id: str | None = None


@dataclass(frozen=True, eq=False)
class Baseline:
    """The newest version of each file that existed at the last snapshot, and the changes that await review.

    It is compared by identity, so pass the same object for as long as the stored state is unchanged.
    """

    notes: Mapping[str, FileVersion]
    # The losses of the changes that are not reviewed, oldest first. Their lines may be back.
    losses: Sequence[Loss] = ()
    # The kept copy of the content with this hash, unless it is absent or damaged.
    copy: Callable[[str], Content | None] = lambda sha256: None
    # Why the caller could not read its store. Nothing is compared then.
    unavailable: str | None = None
    # The newest version of the same file before this one that has a sound copy, and is not empty.
    older_copy: Callable[[FileVersion], FileVersion | None] = lambda than: None
    # By name, why a file's present text has no copy although copies are on.
    unprotected: Mapping[str, str] = field(default_factory=dict)
    kept_secrets: Sequence[KeptSecrets] = ()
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
    # For each file that has unreviewed changes, the number of its reviewed version, or 0 if it is new.
    reviewed: Mapping[str, int] = field(default_factory=dict)
    # A file's recorded versions, oldest first. A removal has no `sha256`.
    versions_of: Callable[[str], Sequence[FileVersion]] = lambda name: ()
    # The main checkout, where the workspace lay in a linked worktree of a git repository.
    repository: str | None = None

    @cached_property
    def secrets(self) -> KnownSecrets:
        return {value: kind for each in self.kept_secrets for value, kind in each.values.items()}

    def reviewed_version(self, name: str) -> FileVersion | None:
        """The file as it was when it was last reviewed. None if there was no such file."""
        if name not in self.reviewed:
            return self.notes.get(name)
        found = (each for each in self.versions_of(name) if each.version == self.reviewed[name])
        return next((each for each in found if each.sha256), None)

    def last_access(self, name: str) -> Access:
        """Who could open the file when it was last seen. It comes back with that, whichever text it gets."""
        seen = [self.notes[name]] if name in self.notes else self.versions_of(name)
        return next((each.access for each in reversed(seen) if each.sha256), None) or PRIVATE

    def files(self) -> list[FileVersion]:
        """The newest version of each file that had text, and that existed or whose going is not reviewed."""
        files = {loss.note.name: loss.note for loss in self.losses if loss.kind == "missing"}
        return [note for note in (files | dict(self.notes)).values() if note.size]

    def workspace_files(self) -> list[FileVersion]:
        return [note for note in self.files() if note.is_in_workspace]
