"""What an overlong file must fit into, and where its host can reach what is moved."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from memory_doctor.cures.context import CureContext
from memory_doctor.text import printable

# A cured file ends at this share of its limit or less, so that the agent has room to add to it.
CURED_SHARE = 0.85


@dataclass(frozen=True)
class Room:
    path: Path
    # Whether the file is small enough with these bytes.
    fits: Callable[[bytes], bool]
    # The folder for its archive note.
    folder: Path
    holds_instructions: bool = False
    # Where the host does not count comments, they stay.
    counts_comments: bool = True
    archive_needs_front_matter: bool = False
    # How the pointer names that folder, where a path relative to the file would mean nothing to the agent.
    folder_as_written: str | None = None


def short_name(ctx: CureContext, path: Path) -> str:
    """A file's name for a sentence: its path within the agent's workspace or project, if it lies there."""
    agent = ctx.diagnosis.agent
    roots = (root for root in (agent.workspace, agent.project) if root and path.is_relative_to(root))
    return printable(str(path.relative_to(root))) if (root := next(roots, None)) else ctx.name(path)
