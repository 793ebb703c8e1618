"""Cures a file that the host cuts or refuses for its size, by moving as little as must go to an archive."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence, Set
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memory_doctor.changes.lines import credential_lines
from memory_doctor.checks.load import REFUSED, TRUNCATED, is_cut, is_oversized_index
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.overflow.archive import Pointer, archived, find_archive
from memory_doctor.cures.overflow.priority import moving_order
from memory_doctor.cures.overflow.room import Room, short_name
from memory_doctor.cures.rules import CureRule, cure_for
from memory_doctor.markdown.blocks import Block, blocks_of, lines_of
from memory_doctor.markdown.lines import DEFINITION
from memory_doctor.text import counted

_SHORT_COMMENT = 200
_LINK_LABEL = re.compile(r"\[([^\[\]]+)\]")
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
    moves = [_move_overflow(ctx, room) for room in rooms]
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


class Move(NamedTuple):
    """The archive's change comes first, so that the text is never in neither file."""

    changes: tuple[FileChange, FileChange]
    archive: Path
    # How many lines with text were moved.
    lines: int
    # Whether they include a block that is over the limit by itself.
    has_oversized: bool = False


def _move_overflow(ctx: CureContext, room: Room) -> Move:
    file = _File(ctx, room)
    order = moving_order(ctx, file.movable, are_instructions=room.holds_instructions)
    # What cannot fit even by itself goes in any case, and must not take the rest along.
    oversized = {block for block in file.movable if not room.fits(block.text.encode())}
    moved = _fewest(order, oversized, file.fits_without)
    if moved is None:
        file.names_topics = False
        moved = _fewest(order, oversized, file.fits_without)
    if not moved:
        raise NoCure(
            f"{short_name(ctx, room.path)} would be too long even with only its title, frontmatter, "
            "comments and a pointer left in it. Shorten those by hand, or raise the limit."
        )
    return file.move(moved)._replace(has_oversized=bool(oversized))


def _fewest(
    order: Sequence[list[Block]], forced: Set[Block], is_enough: Callable[[Set[Block]], bool]
) -> set[Block] | None:
    """The blocks to move, or None if all of them are not enough."""

    def first(number: int, besides: Set[Block]) -> set[Block]:
        return {*besides, *(block for group in order[:number] for block in group)}

    def needed(most: int, besides: Set[Block]) -> int:
        # Little can stay, so a search from that end takes as few steps in a long file as in a short one.
        step = 1
        while step <= most and is_enough(first(most - step, besides)):
            step *= 2
        low, high = max(0, most - step + 1), most - step // 2
        return low + bisect_left(range(low, high), True, key=lambda n: is_enough(first(n, besides)))

    if not is_enough(first(len(order), forced)):
        return None
    if number := needed(len(order), forced):
        # The last group may be so large that some of those before it can stay after all.
        forced = {*forced, *order[number - 1]}
        number = needed(number - 1, forced)
    return first(number, forced)


class _File:
    """An overlong file, and what it would be without some of its blocks."""

    def __init__(self, ctx: CureContext, room: Room) -> None:
        self._room, self._document = room, ctx.document(room.path)
        self._archive, self._existing = find_archive(ctx, self._document, room.folder)
        self._archived = blocks_of(self._existing.lines) if self._existing else []
        self._pointer = Pointer(room, self._archive)
        self._blocks = blocks_of(self._document.lines)
        self._old_pointer = next(filter(self._pointer.is_in, self._blocks), None)
        self._top = _top(self._blocks, room)
        # These are not worth moving by themselves, and go along with their section.
        self._minor_kinds = ("rule",) if room.counts_comments else ("rule", "comment")
        self._content = [block for block in self._blocks if block.kind not in self._minor_kinds]
        self._parents = {parent for block in self._content for parent in block.parents}
        self.movable = list(filter(self._may_move, self._content))
        self.names_topics = True

    def fits_without(self, moved: Set[Block]) -> bool:
        return self._room.fits(self._document.encode(self._remaining(self._leaving(moved))))

    def move(self, moved: Set[Block]) -> Move:
        leaving = self._leaving(moved)
        labels = {label.lower() for block in leaving for label in _LINK_LABEL.findall(block.text)}
        # A link's definition is copied, since text that stays may use it too.
        going = [block for block in self._blocks if block in leaving or _defines(block) in labels]
        archive = archived(self._room, self._document, self._archive, self._existing, going)
        count = sum(bool(line.strip()) for line in lines_of(leaving))
        return Move((archive, self._document.change(self._remaining(leaving))), self._archive, count)

    def _may_move(self, block: Block) -> bool:
        if block is self._old_pointer or block in self._top or block in self._parents:
            return False
        # An archive beside a project's instructions is not examined, so a secret in it would go unreported.
        if self._room.holds_instructions and credential_lines(block.text.encode()):
            return False
        return block.kind not in ("marker", "definition")

    def _leaving(self, moved: Set[Block]) -> set[Block]:
        """These blocks, and the headings and rules that would be left with nothing to set apart."""
        staying = (block for block in self._content if block not in moved and block not in self._parents)
        needed = {*self._top, *(parent for block in staying for parent in block.parents)}
        leaving = {*moved, *(self._parents - needed)}
        # Since the last rule or heading that stays: whether everything has gone, or None if nothing came.
        is_emptied = None
        for block in self._blocks:
            if block.kind not in self._minor_kinds:
                is_reset = block.kind == "heading" and block not in leaving
                is_emptied = None if is_reset else block in leaving and is_emptied is not False
            elif (block.kind == "rule" and is_emptied) or not leaving.isdisjoint(block.parents):
                leaving.add(block)
            elif block.kind == "rule":
                is_emptied = None
        return leaving

    def _remaining(self, leaving: Set[Block]) -> list[str]:
        blocks = self._with_pointer(leaving)
        lines: list[str] = []
        previous, is_gap, was_spaced = None, False, False
        for block in blocks:
            if block in leaving:
                is_gap, was_spaced = True, block.is_spaced
                continue
            if is_gap and previous and not previous.is_spaced:
                lines += [""] if was_spaced or not block.continues_list(previous) else []
            lines += block.lines
            previous, is_gap = block, False
        while is_gap and lines and not lines[-1].strip():
            lines.pop()
        return lines

    def _with_pointer(self, leaving: Set[Block]) -> list[Block]:
        """All the blocks, with the pointer at the top, which no host cuts, or else where it already is."""
        old, blocks = self._old_pointer, self._blocks
        if old and not self._pointer.is_as_written(old):
            return blocks
        going = [block for block in blocks if block in leaving]
        line = self._pointer.line([*self._archived, *going], with_topics=self.names_topics)
        if old:
            new = Block(old.kind, [f"- {line}" if old.kind == "row" else line, *old.lines[1:]])
            return [new if block is old else block for block in blocks]
        rest = blocks[len(self._top) :]
        following = next((block for block in rest if block not in leaving), None)
        if following and following.kind == "row" and following.lines[0].startswith("- "):
            at = rest.index(following)
            return [*self._top, *rest[:at], Block("row", [f"- {line}"]), *rest[at:]]
        space = [""] if self._top and not self._top[-1].is_spaced else []
        return [*self._top, Block("text", [*space, line, ""]), *rest]


def _top(blocks: Sequence[Block], room: Room) -> list[Block]:
    """The frontmatter, an opening comment that costs little, and the title. They stay above the pointer."""
    top = [block for block in blocks[:1] if block.kind == "header"]
    comments = [block for block in blocks[len(top) : len(top) + 1] if block.kind == "comment"]
    top += [each for each in comments if not room.counts_comments or len(each.text) <= _SHORT_COMMENT]
    titles = [block for block in blocks if block.kind == "heading" and block.level == 1]
    return top + titles if titles == list(blocks[len(top) : len(top) + 1]) else top


def _defines(block: Block) -> str | None:
    found = DEFINITION.match(block.lines[0]) if block.kind == "definition" else None
    return found[1].lower() if found else None
