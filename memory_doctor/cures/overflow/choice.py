"""Makes room in files by moving the parts that their owner chooses, or else those that are suggested."""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Choice, Cure, FileChange, Fill, NoCure, Part
from memory_doctor.cures.overflow.room import has_room, short_name
from memory_doctor.cures.overflow.suggestion import Rank
from memory_doctor.offsets import utf16_length
from memory_doctor.terms import Unit
from memory_doctor.text import counted

T = TypeVar("T")

_TOO_LITTLE = (
    "The doctor suggests nothing that is recent, urgent, worded as a rule or at the file's opening, so its "
    "suggestion frees too little. Choose more parts yourself."
)
_SIZES: dict[Unit, Callable[[str], int]] = {
    "lines": lambda text: text.count("\n") + 1,
    "bytes": lambda text: len(text.encode()),
    "utf16": utf16_length,
    "codepoints": len,
}


class Piece(NamedTuple):
    """A part as its file knows it. Without a `rank` it is never suggested."""

    lines: range
    text: str
    rank: Rank | None


class Move(NamedTuple):
    """The archive's change comes first, so that the text is never in neither file."""

    changes: tuple[FileChange, FileChange]
    archive: Path
    # How many lines with text were moved.
    lines: int

    def in_words(self, ctx: CureContext) -> str:
        source, archive = (short_name(ctx, each) for each in (self.changes[1].path, self.archive))
        return f"{counted(self.lines, 'line')} of {source} to {archive}"


class Shrinkable(Protocol):
    """A file from which pieces can move. They are named by their places in `pieces`."""

    path: Path
    data: bytes
    holds_instructions: bool

    @property
    def pieces(self) -> Sequence[Piece]: ...

    def fill_without_pieces(self, numbers: Set[int]) -> Fill: ...

    def move_pieces(self, numbers: Set[int]) -> Move: ...


def make_room(ctx: CureContext, files: Sequence[Shrinkable], setting: tuple[str, str] | None) -> Cure:
    """The cure for these files. `setting` is the one behind their limit, with the file that holds it."""
    other_way = (
        f"The other way is to raise {setting[0]} in {setting[1]}."
        if setting
        else "The host has no setting for this limit."
    )
    parts = [list(_parts_of(file)) for file in files]
    every = tuple(part for own in parts for part in own)
    if not every:
        raise NoCure(f"Nothing in this file can move. Shorten it by hand. {other_way}")

    def numbers(ids: Set[str]) -> Iterator[tuple[Shrinkable, set[int]]]:
        for file, own in zip(files, parts, strict=True):
            yield file, {number for number, part in enumerate(own) if part.id in ids}

    def fills(ids: Set[str]) -> dict[Path, Fill]:
        return {file.path: file.fill_without_pieces(own) for file, own in numbers(ids)}

    chosen = ctx.choices.parts.intersection(part.id for part in every)
    moved = chosen or frozenset(part.id for part in every if part.suggested)
    moves = [file.move_pieces(own) for file, own in numbers(moved) if own]
    is_enough = all(map(has_room, fills(moved).values()))
    what = " and ".join(move.in_words(ctx) for move in moves)
    effect = "stops applying" if any(file.holds_instructions for file in files) else "is out of the prompt"
    return Cure(
        "review",
        f"Move {what} and leave a pointer. What moves {effect}, unless the agent follows the pointer."
        if moves
        else f"Choose the parts of {short_name(ctx, files[0].path)} that move to an archive note.",
        tuple(change for move in moves for change in move.changes),
        other_way if is_enough or chosen else f"{_TOO_LITTLE} {other_way}",
        is_partial=not is_enough,
        choice=Choice(every, moved, {file.path: file.data for file in files}, fills),
    )


def fewest(order: Sequence[T], forced: Set[T], is_enough: Callable[[Set[T]], bool]) -> set[T] | None:
    """The first few of `order` that are enough with the `forced` ones, or None if all of them are not."""

    def needed(most: int, besides: Set[T]) -> int:
        return bisect_left(range(most), True, key=lambda number: is_enough({*besides, *order[:number]}))

    if not is_enough({*forced, *order}):
        return None
    if number := needed(len(order), forced):
        # The last one may be so large that some of those before it can stay after all.
        forced = {*forced, order[number - 1]}
        number = needed(number - 1, forced)
    return {*forced, *order[:number]}


def _parts_of(file: Shrinkable) -> Iterator[Part]:
    suggested, seen = _suggestion(file), Counter[str]()
    size_of = _SIZES[file.fill_without_pieces(set()).unit]
    for number, (lines, text, _) in enumerate(file.pieces):
        seen[text] += 1
        identity = f"{file.path}\0{seen[text]}\0{text}".encode(errors="backslashreplace")
        part_id = hashlib.sha256(identity).hexdigest()[:8]
        yield Part(part_id, file.path, lines[0], lines[-1], size_of(text), number in suggested)


def _suggestion(file: Shrinkable) -> set[int]:
    """Among equals, memory goes from the top, since it grows at the end. Of instructions, the longest go."""
    ranked = [
        (piece.rank, -len(piece.text) if file.holds_instructions else 0, number)
        for number, piece in enumerate(file.pieces)
        if piece.rank
    ]
    order = [number for *_, number in sorted(ranked)]
    enough = fewest(order, set(), lambda numbers: has_room(file.fill_without_pieces(numbers)))
    if enough is not None:
        return enough
    before, after = (file.fill_without_pieces(each) for each in (set(), set(order)))
    return set(order) if after.size * before.limit < before.size * after.limit else set()
