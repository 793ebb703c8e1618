"""Cures a file that the host cuts, or refuses for its size."""

from collections.abc import Callable, Sequence
from functools import partial

from memory_doctor.checks.load import REFUSED, TRUNCATED, is_cut, is_oversized_index
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, NoCure
from memory_doctor.cures.overflow.moving import move_overflow
from memory_doctor.cures.overflow.room import Room, short_name
from memory_doctor.cures.rules import CureRule, cure_for
from memory_doctor.text import counted

_MOVED_WHOLE = (
    "A line, list item, table or code block was too long to stay, and moves whole. "
    "Copy back any part of it that the agent should always see."
)


# The room of each file that must shrink for this one to load whole.
Rooms = Callable[[CureContext, Source, Load], list[Room]]
# The setting behind a limit and the file that holds it, or None for a fixed limit.
Setting = Callable[[CureContext, Load], tuple[str, str] | None]

_for_overflow = cure_for(
    TRUNCATED,
    REFUSED,
    applies=lambda p: is_cut(p) if p.code.name == TRUNCATED.name else is_oversized_index(p),
)


def overflow_cure(rooms_for: Rooms, setting_for: Setting = lambda ctx, load: None) -> CureRule:
    """Make a host's cure, which moves whole parts of an overlong file to an archive note."""
    return _for_overflow(partial(_move_to_archive, rooms_for, setting_for))


@_for_overflow
def refuse_without_limits(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    raise NoCure("The doctor knows no place where this host would find moved text. Shorten the file by hand.")


def other_way(setting: tuple[str, str] | None) -> str:
    """A sentence that names the host's setting for a limit, and its file."""
    if setting is None:
        return "The host has no setting for this limit."
    return f"The other way is to raise {setting[0]} in {setting[1]}."


def _move_to_archive(
    rooms_for: Rooms, setting_for: Setting, ctx: CureContext, problems: Sequence[Problem]
) -> Cure:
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
    return Cure("review", description, changes, " ".join([*advice, other_way(setting_for(ctx, source.load))]))
