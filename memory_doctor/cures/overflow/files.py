"""Cures a file that the host cuts, or refuses for its size."""

from collections.abc import Sequence

from memory_doctor.checks.load import REFUSED, TRUNCATED, is_cut, is_oversized_index
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure
from memory_doctor.cures.overflow.budgets import other_way, rooms_for
from memory_doctor.cures.overflow.moving import move_overflow
from memory_doctor.cures.overflow.room import short_name
from memory_doctor.cures.registry import cure_for
from memory_doctor.text import counted

_MOVED_WHOLE = (
    "A line, list item, table or code block was too long to stay, and moves whole. "
    "Copy back any part of it that the agent should always see."
)


@cure_for(TRUNCATED, applies=is_cut)
@cure_for(REFUSED, applies=is_oversized_index)
def move_to_archive(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    source = ctx.source(problems[0].path or "")
    assert source and source.load
    rooms = rooms_for(ctx, source, source.load)
    moves = [move_overflow(ctx, room) for room in rooms]
    changes = tuple(change for move in moves for change in move.changes)
    what = " and ".join(
        f"{counted(move.lines, 'line')} of {short_name(ctx, room.path)} to {short_name(ctx, move.archive)}"
        for room, move in zip(rooms, moves, strict=True)
    )
    description = f"Move {what} and leave a pointer, so that {short_name(ctx, source.load.path)} loads whole"
    advice = [_MOVED_WHOLE] if any(move.has_oversized for move in moves) else []
    if not any(room.holds_instructions for room in rooms):
        # A block that is over the limit by itself may be nearly all that the agent saw.
        return Cure("review" if advice else "safe", f"{description}.", changes, " ".join(advice))
    description += "; what moves stops applying unless the agent follows the pointer."
    return Cure("review", description, changes, " ".join([*advice, other_way(ctx, source.load)]))
