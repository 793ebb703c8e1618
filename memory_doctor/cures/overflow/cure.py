"""The two cures of a file that is too long: rescuing what its host cuts off, and making room in it."""

from collections.abc import Callable, Sequence, Set
from functools import partial

from memory_doctor.checks.load import NEAR_LIMIT, NO_ROOM, REFUSED, STORE_FULL, TRUNCATED, is_too_long
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, NoCure
from memory_doctor.cures.overflow.choice import Shrinkable, fewest, make_room
from memory_doctor.cures.overflow.file import LongFile
from memory_doctor.cures.overflow.room import short_name
from memory_doctor.cures.rules import CureRule, cure_for
from memory_doctor.markdown.blocks import Block

# Each file that must shrink for this one to have room.
FilesFor = Callable[[CureContext, Source, Load], Sequence[Shrinkable]]
# The setting behind a limit and the file that holds it, or None for a fixed limit.
Setting = Callable[[CureContext, Load], tuple[str, str] | None]

ROOM_CODES = tuple(code.name for code in (TRUNCATED, REFUSED, STORE_FULL, NO_ROOM, NEAR_LIMIT))
_for_overflow = cure_for(*ROOM_CODES, applies=is_too_long)


def overflow_cure(files_for: FilesFor, setting_for: Setting = lambda ctx, load: None) -> CureRule:
    """Make a host's cure, which moves whole parts of an overlong file to an archive note."""
    return _for_overflow(partial(_shorten, files_for, setting_for))


@_for_overflow
def refuse_without_limits(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    raise NoCure("The doctor knows no place where this host would find moved text. Shorten the file by hand.")


def _shorten(
    files_for: FilesFor, setting_for: Setting, ctx: CureContext, problems: Sequence[Problem]
) -> Cure:
    source = ctx.source(problems[0].path or "")
    assert source and source.load
    load, files = source.load, files_for(ctx, source, source.load)
    alone = files[0] if [each.path for each in files] == [load.path] else None
    if isinstance(alone, LongFile) and not alone.holds_instructions and (load.lost_lines or load.refusal):
        return _rescue(ctx, alone, load)
    return make_room(ctx, files, setting_for(ctx, load))


def _rescue(ctx: CureContext, file: LongFile, load: Load) -> Cure:
    """Move what is cut, and besides it only what must make way for the pointer."""
    first, last = load.lost_lines or (0, 0)

    def is_cut(block: Block) -> bool:
        lines = file.lines_of(block)
        return lines[0] <= last and first <= lines[-1]

    def fits(moved: Set[Block]) -> bool:
        fill = file.fill_without(moved)
        return fill.size <= fill.limit

    cut = set(filter(is_cut, file.movable))
    loaded = [block for block in file.movable if block not in cut]
    file.pinned = {block for block in file.headings if not is_cut(block)} if cut else set()
    needed = {parent for block in loaded for parent in block.parents}
    emptied = [block for block in reversed(file.headings) if block in file.pinned and block not in needed]
    # What stands next to the cut would be the next to go in any case.
    nearest = sorted(loaded, key=lambda block: min(abs(file.lines_of(block)[0] - at) for at in (first, last)))
    spare = [
        each for each in nearest if each.kind == "row" and file.ranks[each] and len(file.lines_of(each)) == 1
    ]
    order = list(dict.fromkeys([*emptied, *spare, *nearest])) if cut else loaded[::-1]
    moved = fewest(order, cut, fits)
    if moved is None:
        file.names_topics = False
        moved = fewest(order, cut, fits)
    if not moved:
        raise NoCure(
            f"{short_name(ctx, file.path)} would be too long even with only its title, frontmatter, "
            "comments and a pointer left in it. Shorten those by hand, or raise the limit."
        )
    move = file.move(moved)
    takes_a_needed_line = bool(cut) and not all(file.ranks[block] for block in moved.intersection(loaded))
    return Cure(
        "review" if takes_a_needed_line else "safe",
        f"Move {move.in_words(ctx)} and leave a pointer, so that the agent can reach what the host cuts off.",
        move.changes,
    )
