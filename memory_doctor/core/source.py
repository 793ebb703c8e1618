"""A file that could feed an agent, and what becomes of it."""

from dataclasses import dataclass
from pathlib import Path

from memory_doctor.models.inventory import Unit


@dataclass(frozen=True, slots=True)
class Load:
    """How much of one file the host puts in the prompt, in the host's own unit.

    A file over its limit of which nothing is lost belongs to a host that refuses further saves instead.
    """

    path: Path
    unit: Unit
    size: int
    limit: int
    loaded: int
    # The setting or rule behind the limit, for the message; `assumed` when no config was there to ask.
    limit_name: str
    assumed: bool = False
    # The first and last line that are not wholly loaded, and how many units come before the loss.
    lost_lines: tuple[int, int] | None = None
    lost_from: int | None = None
    # Why the host will not load the file at all, such as "it is a hard link".
    refusal: str | None = None

    @property
    def is_over(self) -> bool:
        return self.lost_lines is not None or self.size > self.limit
