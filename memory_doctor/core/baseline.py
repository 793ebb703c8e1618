"""An agent's notes as they once were. The caller keeps them; diagnosis only compares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memory_doctor.core.problem import Content


class EarlierNote(NamedTuple):
    """A note as a snapshot saw it, first at `recorded_at`. `name` is relative to the workspace."""

    name: str
    size: int
    sha256: str
    # Hashes of some of its lines, by which its text is known in another note.
    sketch: bytes
    over_limit: bool
    recorded_at: float


class Loss(NamedTuple):
    """A note that has gone or shrunk. `since` is when a snapshot first recorded that, if one has."""

    note: EarlierNote
    kind: Literal["missing", "shrunk"]
    since: float | None = None


@dataclass(frozen=True, eq=False)
class Earlier:
    """The notes and losses at the last snapshot.

    It is compared by identity, so pass the same object for as long as the stored state is unchanged.
    """

    notes: Mapping[str, EarlierNote]
    losses: Sequence[Loss] = ()
    # The kept copy of the content with this hash, if there is one.
    copy: Callable[[str], Content | None] = lambda sha256: None
    # Why the caller could not read its store. Nothing is compared then.
    unavailable: str | None = None
