"""An overlong Markdown file: its parts, and what it and its archive would be once some have moved."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import cached_property, partial
from itertools import accumulate, groupby

from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Fill
from memory_doctor.cures.overflow.archive import Pointer, archived, find_archive
from memory_doctor.cures.overflow.choice import Move, Piece
from memory_doctor.cures.overflow.room import Room
from memory_doctor.cures.overflow.suggestion import OPENING_LINES, Rank, Ranker, rank_of_all
from memory_doctor.markdown.blocks import Block, blocks_of, lines_of
from memory_doctor.markdown.lines import DEFINITION
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.secrets.known import KnownSecrets, places_of_any

_SHORT_COMMENT = 200
_LINK_LABEL = re.compile(r"\[([^\[\]]+)\]")
# A section of up to this many lines and characters moves whole, unless it is a list of notes.
_SECTION_LINES, _SECTION_LENGTH = 40, 3000
_SHORT_PART = 1000


class LongFile:
    """An overlong file, and what it would be without some of its blocks."""

    def __init__(self, ctx: CureContext, room: Room) -> None:
        self._ctx, self._room, self._document = ctx, room, ctx.document(room.path)
        self.path, self.data, self.holds_instructions = (
            room.path,
            self._document.data,
            room.holds_instructions,
        )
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
        starts = accumulate((len(block.lines) for block in self._blocks), initial=1)
        self._starts = dict(zip(self._blocks, starts, strict=False))
        self.names_topics = True
        # The headings that stay even with nothing left under them, unless they are moved themselves.
        self.pinned: set[Block] = set()

    def lines_of(self, block: Block) -> range:
        """The numbers of a block's lines, without the blank ones at its end."""
        return range(self._starts[block], self._starts[block] + block.text.count("\n") + 1)

    @property
    def headings(self) -> list[Block]:
        return [block for block in self._blocks if block in self._parents and block not in self._top]

    @cached_property
    def ranks(self) -> dict[Block, Rank | None]:
        """Where each block comes in a suggestion. None for one that is never suggested."""
        ranker = Ranker(self._ctx, are_instructions=self.holds_instructions)
        is_in_sections = any(block.level > 1 for block in self.headings)
        start = len(lines_of(self._top))
        # A title such as "User memory" says nothing of any one part.
        titles = {*self._top, *(each for each in self.headings[:1] if each.level == 1)}
        rank = partial(ranker.of_block, is_in_sections=is_in_sections)
        return {
            block: rank(
                block,
                self._starts[block] - start,
                "\n".join(each.text for each in block.section if each not in titles),
            )
            for block in self.movable
        }

    @cached_property
    def pieces(self) -> list[Piece]:
        pieces = []
        for first, blocks in self._groups:
            lines = range(self._starts[first], self.lines_of(blocks[-1]).stop)
            text = "\n".join(self._document.lines[lines.start - 1 : lines.stop - 1])
            rank = rank_of_all([self.ranks[block] for block in blocks])
            pieces.append(Piece(lines, text, None if self._is_needed(first, text) else rank))
        return pieces

    def fill_without_pieces(self, numbers: Set[int]) -> Fill:
        return self.fill_without(self._blocks_of(numbers)) if numbers else self._room.fill(self.data)

    def move_pieces(self, numbers: Set[int]) -> Move:
        return self.move(self._blocks_of(numbers))

    def fill_without(self, moved: Set[Block]) -> Fill:
        return self._room.fill(self._document.encode(self._remaining(self._leaving(moved))))

    def move(self, moved: Set[Block]) -> Move:
        leaving = self._leaving(moved)
        labels = {label.lower() for block in leaving for label in _LINK_LABEL.findall(block.text)}
        # A link's definition is copied, since text that stays may use it too.
        going = [block for block in self._blocks if block in leaving or _defines(block) in labels]
        archive = archived(self._room, self._document, self._archive, self._existing, going)
        count = sum(bool(line.strip()) for line in lines_of(leaving))
        return Move((archive, self._document.change(self._remaining(leaving))), self._archive, count)

    def _is_needed(self, first: Block, text: str) -> bool:
        """Whether a part is never suggested, whatever its words: a profile, an opening, or a fragment."""
        is_opening = self._starts[first] <= len(lines_of(self._top)) + OPENING_LINES
        # A paragraph means little away from its section, while a row stands by itself.
        is_fragment = first.kind not in ("heading", "row") and self._heading_over(first) is not None
        return self.path.name == "USER.md" or (len(text) < _SHORT_PART and (is_opening or is_fragment))

    def _blocks_of(self, numbers: Set[int]) -> set[Block]:
        return {block for number in numbers for block in self._groups[number][1]}

    @cached_property
    def _groups(self) -> list[tuple[Block, list[Block]]]:
        """The blocks that move together, each group after the block that opens it."""
        whole, own = set(self._short_sections()), set(self._plain_sections())

        def opener(block: Block) -> Block:
            inner = heading if (heading := self._heading_over(block)) and heading in own else block
            short = [
                each for each in block.section if each in whole and (each.kind == "heading" or inner is block)
            ]
            return short[0] if short else inner

        return [(first, list(group)) for first, group in groupby(self.movable, key=opener)]

    def _short_sections(self) -> Iterator[Block]:
        under: dict[Block, list[Block]] = {}
        for block in self.movable:
            for heading in block.section:
                under.setdefault(heading, []).append(block)
        for heading, section in under.items():
            lines = lines_of(section)
            is_short = len(lines) <= _SECTION_LINES and sum(map(len, lines)) <= _SECTION_LENGTH
            is_index = 2 * sum(block.kind == "row" and block.names_a_note for block in section) > len(section)
            if is_short and not is_index and len(section) < len(self.movable) and heading not in self._top:
                yield heading

    def _plain_sections(self) -> Iterator[Block]:
        """Half an explanation is of no use, so a section's own text moves whole, unless it lists memories."""
        for heading, group in groupby(self.movable, key=self._heading_over):
            blocks = list(group)
            is_list = not self.holds_instructions and 2 * sum(each.kind == "row" for each in blocks) > len(
                blocks
            )
            if heading and not is_list and all(self.ranks[block] for block in blocks):
                yield heading

    def _heading_over(self, block: Block) -> Block | None:
        headings = (each for each in reversed(block.section) if each.kind == "heading")
        return next((each for each in headings if each not in self._top), None)

    @cached_property
    def _secrets(self) -> KnownSecrets:
        return known_secrets(self._ctx.diagnosis)

    def _may_move(self, block: Block) -> bool:
        if block is self._old_pointer or block in self._top or block in self._parents:
            return False
        # An archive beside a project's instructions is not examined, so a secret in it would go unreported.
        if self._room.holds_instructions and places_of_any(block.text.encode(), self._secrets):
            return False
        return block.kind not in ("marker", "definition")

    def _leaving(self, moved: Set[Block]) -> set[Block]:
        """These blocks, and the headings and rules that would be left with nothing to set apart."""
        staying = (block for block in self._content if block not in moved and block not in self._parents)
        needed = {*self._top, *(parent for block in staying for parent in block.parents)}
        needed.update(each for heading in self.pinned - moved for each in heading.section)
        leaving = {*moved, *self._parents} - needed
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
