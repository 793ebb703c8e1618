"""A loss with its lines worked out, how the losses of one file add up, and how grave they are."""

import struct
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from memory_doctor.changes.lines import Line
from memory_doctor.changes.wording import words_of
from memory_doctor.core.baseline import FileVersion, Loss

# `Loss.lines` is one byte of these flags, and then four bytes for the number of each lost line.
_SAMPLED, _SEPARATE = 1, 2

Kind = Literal["missing", "shrunk", "lines"]

_SMALLEST_SHRINKING_BYTES = 200
_FEWEST_LINES = 3
# A file that has gone or is blank was moved if no more than this share of its text is nowhere.
_LEFT_BEHIND_SHARE = 0.2
# A file that its host has condensed to less than this share of its size was wiped instead.
_CONDENSED_SHARE = 0.15
# So was a full store in which less than this share of the words are old ones.
_REUSED_SHARE = 0.3
_MOST_VERSIONS = 8


class LostText(NamedTuple):
    """The lost lines of one version."""

    loss: Loss
    # All the lines that the version could lose, and those of them that it has.
    held: tuple[Line, ...]
    lost: tuple[Line, ...]
    # True where no copy is kept. The lines are then the samples of the sketch, and have no place or text.
    sampled: bool = False

    @property
    def numbers(self) -> tuple[int, ...]:
        """The lost lines' numbers in the kept copy, counted from 1 at each line feed."""
        return () if self.sampled else tuple(line.number for line in self.lost)

    @property
    def size(self) -> int:
        return size_of(self.lost)

    @property
    def share(self) -> float:
        return self.size / max(1, size_of(self.held))

    def packed(self, *, reported: bool) -> Loss:
        """The loss as the next snapshot is to carry it."""
        flags = _SAMPLED * self.sampled | _SEPARATE * is_separate(self.loss)
        lines = struct.pack(f">B{len(self.lost)}I", flags, *(line.number for line in self.lost))
        return self.loss._replace(lines=lines, reported=reported)

    def as_carried(self) -> "LostText | None":
        """This text with the lines that its loss was carried with. None if they have to be found anew."""
        packed = self.loss.lines
        if not packed or bool(packed[0] & _SAMPLED) != self.sampled:
            return None
        numbers = set(struct.unpack_from(f">{(len(packed) - 1) // 4}I", packed, 1))
        return self._replace(lost=tuple(line for line in self.held if line.number in numbers))


def size_of(lines: Iterable[Line]) -> int:
    return sum(line.size for line in lines)


def is_separate(loss: Loss) -> bool:
    """Whether the loss came from a store of format 1. It has its own finding, so its id and verdict hold."""
    return bool(loss.lines[0] & _SEPARATE) if loss.lines else loss.since is not None


class FileNow(NamedTuple):
    """What has become of a file. `size` is None if it has gone."""

    size: int | None
    blank: bool
    # See `Source.condensed_from`.
    condensed_from: int | None = None
    # The file's text, where the host condenses it only when it is nearly full.
    text: str = ""


def is_meant_to_go(version: FileVersion) -> bool:
    """Whether this is OpenClaw's first-run script, which tells the agent to delete it."""
    return version.name == "BOOTSTRAP.md" and version.role == "instructions"


def add_up(carried: Sequence[LostText], fresh: LostText | None, now: FileNow) -> list[LostText]:
    """One file's losses, oldest first, once the lines that went since the last snapshot are added.

    Those lines count in every carried version that holds them, so that a slow decline ends as one large loss.
    """
    texts = [_eased(text, now) for text in carried if text.lost]
    if fresh is None or not fresh.lost:
        return texts
    fresh = _with_kind(fresh, _kind(fresh, now))
    texts = [text if is_separate(text.loss) else _grown(text, fresh, now) for text in texts]
    own = [text for text in texts if not is_separate(text.loss)]
    is_covered = _keys([fresh]) <= _keys(own) and fresh.loss.kind in {"lines", kind_of(own)} - {"missing"}
    return texts if is_covered else _bounded([*texts, fresh])


def findings_among(texts: Sequence[LostText]) -> list[list[LostText]]:
    """One file's losses, grouped as they are reported."""
    groups = [[text] for text in texts if is_separate(text.loss)]
    groups.append([text for text in texts if not is_separate(text.loss)])
    return [group for group in groups if kind_of(group) != "lines" or count_of(group) >= _FEWEST_LINES]


def kind_of(texts: Sequence[LostText]) -> Kind:
    kinds = {text.loss.kind for text in texts}
    return "missing" if "missing" in kinds else "shrunk" if "shrunk" in kinds else "lines"


def count_of(texts: Sequence[LostText]) -> int:
    """How many different lines are lost. A sampled line may be one of the others, so they are not added."""
    return max(len(_keys([text for text in texts if text.sampled == sampled])) for sampled in (False, True))


def _kind(text: LostText, now: FileNow) -> Kind:
    if (now.size is None or now.blank) and text.share > _LEFT_BEHIND_SHARE:
        return "missing" if now.size is None else "shrunk"
    is_large = text.share >= 0.5 and text.size >= _SMALLEST_SHRINKING_BYTES
    return "shrunk" if is_large and not _was_condensed(text, now) else "lines"


def _was_condensed(text: LostText, now: FileNow) -> bool:
    version = text.loss.note
    if now.condensed_from is None or (version.size < now.condensed_from and not version.over_limit):
        return False
    return (now.size or 0) >= _CONDENSED_SHARE * version.size and (text.sampled or _reuses(text, now.text))


def _reuses(text: LostText, new: str) -> bool:
    """Whether the new text is made of the version's words. Long words, which say more, count for more."""
    old, words = {word for line in text.held for word in words_of(line.text)}, set(words_of(new))
    return sum(map(len, words & old)) >= _REUSED_SHARE * sum(map(len, words))


def _eased(text: LostText, now: FileNow) -> LostText:
    """Lower the kind of a carried loss whose lines are back. New text in their place changes nothing."""
    is_vacant = now.size is None or now.blank
    if text.share <= _LEFT_BEHIND_SHARE or (text.share < 0.5 and not is_vacant):
        return _with_kind(text, "lines")
    # Once another file has had its name, the old text can only be restored beside that.
    return _with_kind(text, "shrunk") if text.loss.kind == "missing" and now.size is not None else text


def _grown(text: LostText, fresh: LostText, now: FileNow) -> LostText:
    """Add the freshly lost lines to a carried loss that holds them, and raise its kind if it is now large."""
    keys = _keys([text, fresh])
    grown = text._replace(lost=tuple(line for line in text.held if line.key in keys))
    if grown.size == text.size:
        return text
    # Half of a small early version is no great part of a file that has grown since.
    is_major = _kind(grown, now) != "lines" and 2 * grown.size >= size_of(fresh.held)
    if is_major and (text.loss.kind == "lines" or fresh.loss.kind != "lines"):
        return grown._replace(loss=text.loss._replace(kind="shrunk", since=None))
    return grown


def _bounded(texts: list[LostText]) -> list[LostText]:
    """Keep the first loss, which names the finding, the last, and the gravest of those between."""
    own = [text for text in texts if not is_separate(text.loss)]
    between = sorted(own[1:-1], key=lambda text: (text.loss.kind != "lines", text.size), reverse=True)
    dropped = {text.loss.note for text in between[_MOST_VERSIONS - 2 :]}
    return [text for text in texts if text.loss.note not in dropped]


def _keys(texts: Sequence[LostText]) -> set[bytes]:
    return {line.key for text in texts for line in text.lost}


def _with_kind(text: LostText, kind: Kind) -> LostText:
    return text._replace(loss=text.loss._replace(kind=kind))
