"""What a cure returns or raises."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Safety = Literal["safe", "review"]


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file's new bytes. Where `before` is None the file is created, and so are its missing parents."""

    path: Path
    before: bytes | None = field(repr=False)
    after: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Cure:
    """The changes that end a fault."""

    safety: Safety
    # One sentence of why. It holds no memory text.
    description: str
    changes: tuple[FileChange, ...]
    # What the user should know or do next.
    afterwards: str = ""
    # Whether to erase the secrets that go from the state folder too.
    erases_secrets: bool = False
    # Whether it knowingly leaves a part of the fault, and so the finding. `afterwards` says which part.
    is_partial: bool = False
    # True where text is copied in from elsewhere. The faults of content that it already had may stay.
    inherits_faults: bool = False
    # The text and kind of each secret that goes, so that it is also known where it stands bare.
    secret_values: Mapping[bytes, str] = field(default_factory=dict, repr=False, compare=False)


class NoCure(Exception):
    """This fault cannot be cured here. The message names the cause and what the user can do instead."""
