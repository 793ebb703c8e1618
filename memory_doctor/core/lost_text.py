"""A loss with its lines worked out, and the form in which a store carries those lines."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from memory_doctor.core.baseline import Loss
from memory_doctor.scan.lines import Line

# `Loss.lines` is one byte of these flags, and then four bytes for the number of each lost line.
_SAMPLED, _SEPARATE = 1, 2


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
