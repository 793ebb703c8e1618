"""A memory file that is full: its entries, and what it and its archive would be once some have moved."""

from collections.abc import Set

from memory_doctor.core.source import Load, Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Fill
from memory_doctor.cures.overflow.archive import find_archive, opening_line
from memory_doctor.cures.overflow.choice import Move, Piece
from memory_doctor.cures.overflow.room import as_typed
from memory_doctor.cures.overflow.suggestion import Ranker
from memory_doctor.hosts.hermes.entries import join_entries, locate_entries


class FullMemory:
    holds_instructions = False

    def __init__(self, ctx: CureContext, source: Source, load: Load) -> None:
        self._document, self._limit = ctx.document(source.path), load.limit
        self.path, self.data = self._document.path, self._document.data
        self._archive, self._existing = find_archive(ctx, self._document, self.path.parent)
        where = as_typed(ctx, self._archive)
        self._pointer = f"Older entries are in {where}. Read it when these do not cover a topic."
        text, ranker = self._document.text, Ranker(ctx)
        self._entries: dict[str, range] = {}
        line, counted = 1, 0
        for offset, entry in locate_entries(text.replace("\r", "\n")):
            line, counted = line + text.count("\n", counted, offset), offset
            self._entries.setdefault(entry, range(line, line + entry.count("\n") + 1))
        # An entry that Hermes withholds must not reach the agent by way of the archive.
        withheld = {first for first, _ in source.blocked}
        self.pieces = [
            Piece(lines, entry, ranker.of_text(entry) if number else None)
            for number, (entry, lines) in enumerate(self._entries.items())
            if self._archive.name not in entry and lines.start not in withheld
        ]

    def fill_without_pieces(self, numbers: Set[int]) -> Fill:
        return Fill(len(self._without(numbers)), self._limit, "codepoints")

    def move_pieces(self, numbers: Set[int]) -> Move:
        added = [line for each in sorted(numbers) for line in ("§", *self.pieces[each].text.split("\n"))]
        archive = (
            self._existing.change([*self._existing.lines, *added])
            if self._existing
            else self._document.new_file(self._archive, [opening_line(self.path.name), *added])
        )
        change = self._document.change(self._without(numbers).split("\n"))
        return Move((archive, change), self._archive, len(added) - len(numbers))

    def _without(self, numbers: Set[int]) -> str:
        moved = {self.pieces[each].text for each in numbers}
        needs_pointer = moved and not any(self._archive.name in entry for entry in self._entries)
        staying = (entry for entry in self._entries if entry not in moved)
        return join_entries([*staying, *([self._pointer] if needs_pointer else [])])
