"""What an overlong file must fit into, and where its host can reach what is moved."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from memory_doctor.checks.load import NEAR_LIMIT_SHARE
from memory_doctor.core.source import Load, loaded_together
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Fill
from memory_doctor.terms import Unit
from memory_doctor.text import printable

# Making room ends at this share of its limit or less, so that the agent has room to add to it.
CURED_SHARE = 0.85


@dataclass(frozen=True)
class Room:
    path: Path
    # How full the file would be with these bytes.
    fill: Callable[[bytes], Fill]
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
    agent = ctx.agent
    roots = (root for root in (agent.workspace, agent.project) if root and path.is_relative_to(root))
    return printable(str(path.relative_to(root))) if (root := next(roots, None)) else ctx.name(path)


def as_typed(ctx: CureContext, path: Path) -> str:
    """A path that means the same from any folder, without the user's name where that can be."""
    home = ctx.diagnosis.results.ctx.environment.home
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)


def shares_of_budget(ctx: CureContext, cut: Load) -> dict[Path, int]:
    """The limit of each file that must shrink in a shared budget. The largest give way first."""
    source = ctx.source(cut.path)
    assert source
    chain = loaded_together(ctx.diagnosis.facts.sources, source.folder)
    loads = [each.load for each in chain if each.load and not each.load.refusal]
    own = [load for load in loads if load in ctx.diagnosis.loads]
    total = cut.limit + sum(load.loaded for load in loads[: loads.index(cut)])
    room = int(CURED_SHARE * total) - sum(load.size for load in loads if load not in own)
    wanted = [_within_own_limit(load) for load in own]
    most = _level(wanted, room)
    sizes = ((load, min(size, most)) for load, size in zip(own, wanted, strict=True))
    return {load.path: int(size / CURED_SHARE) for load, size in sizes if size < load.size}


def _within_own_limit(load: Load) -> int:
    limit = load.own_limit or load.limit
    return load.size if load.size < NEAR_LIMIT_SHARE * limit else int(CURED_SHARE * limit)


def _level(sizes: Sequence[int], room: int) -> int:
    """The largest size such that the files fit the room when none is larger."""
    return bisect_right(range(max(sizes) + 1), room, key=lambda most: sum(min(s, most) for s in sizes)) - 1


def filling(limit: int, unit: Unit, measure: Callable[[bytes], int]) -> Callable[[bytes], Fill]:
    """A `Room.fill` for a file with one limit."""
    return lambda data: Fill(measure(data), limit, unit)


def has_room(fill: Fill) -> bool:
    return fill.size <= CURED_SHARE * fill.limit
