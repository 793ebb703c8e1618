"""Drops the blocks of a note that repeat an earlier one exactly."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.content import DUPLICATE
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.cures.rules import cure_for
from memory_doctor.markdown import parse
from memory_doctor.markdown.lines import fence_of, is_label
from memory_doctor.markdown.outline import LABEL_LEVEL, Heading, Outline, entering
from memory_doctor.notes.facts import SHORTEST_REPEATED_BLOCK, block_spans, repeated_block
from memory_doctor.offsets import without


class _Block(NamedTuple):
    start: int
    end: int
    text: bytes
    # The headings and the label that its first line stands under, and that the next block inherits.
    under: tuple[Heading, ...]
    leaves: tuple[Heading, ...]
    # The level of the heading on its first line, and of its highest. `_BODY` where there is none.
    opens: int
    highest: int
    # False for a part of something larger: of code, a comment, the frontmatter or a list item.
    stands_alone: bool


_BODY = LABEL_LEVEL + 1

for_repeats = cure_for(DUPLICATE, applies=lambda problem: problem.is_curable)


@for_repeats
def drop_repeats(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    source = ctx.source(document.path)
    after = without_repeats(document.data, are_steps=source is not None and source.role == "instructions")
    return repeats_dropped(ctx, FileChange(document.path, document.data, after))


def repeats_dropped(ctx: CureContext, change: FileChange, separator: str = "") -> Cure:
    """The cure that makes this change. A line that is only the `separator` counts as blank."""
    if change.after == change.before:
        raise NoCure(
            f"The repeat in {ctx.name(change.path)} is part of code, a list item or another entry, or "
            "stands under another heading or after another step, so dropping it could change the meaning. "
            "Remove it by hand, or dismiss the finding."
        )
    is_partial = bool(repeated_block(change.after.replace(separator.encode(), b"")))
    return Cure(
        "review",
        "Text that repeats exactly is dropped, and its first copy stays.",
        (change,),
        afterwards="A repeat stays where dropping it could change the meaning." if is_partial else "",
        is_partial=is_partial,
    )


def without_repeats(data: bytes, *, are_steps: bool = False) -> bytes:
    """The note without each long block that has already stood under the same headings.

    Steps may be due again after another one, such as "switch to production", so only a doubled run goes.
    """
    blocks = list(_blocks(data))
    dropped = _droppable(blocks, are_steps)
    kept = without(data, ((blocks[number - 1].end, blocks[number].end) for number in dropped))
    return _without_repeated_headings(kept) if dropped else data


def _without_repeated_headings(data: bytes) -> bytes:
    """The note without each empty section that repeats an earlier one's headings."""
    document = Document.of(Path(), data)
    outline = Outline(document.lines)
    first = {path: at for at, path in reversed(outline.paths.items())}
    return document.encode(outline.without_empty_sections(outline.paths.keys() - first.values()))


def _droppable(blocks: Sequence[_Block], are_steps: bool) -> set[int]:
    first, copies, repeats = dict[object, int](), Counter(block.text for block in blocks), []
    for number, block in enumerate(blocks):
        if are_steps and copies[block.text] == 1:
            first.clear()
        if block.stands_alone and first.setdefault((block.under, block.text), number) != number:
            repeats.append(number)
    dropped: set[int] = set()
    next_kept: _Block | None = None
    for number in reversed(repeats):
        block = blocks[number]
        if number + 1 not in dropped:
            next_kept = blocks[number + 1] if number + 1 < len(blocks) else None
        is_emptied_heading = block.opens < _BODY and number + 1 in dropped
        # What follows must not come to stand under another heading.
        is_needless = (
            next_kept is None or next_kept.opens <= block.highest or blocks[number - 1].leaves == block.leaves
        )
        if is_needless and (len(block.text) >= SHORTEST_REPEATED_BLOCK or is_emptied_heading):
            dropped.add(number)
    return dropped


def _blocks(data: bytes) -> Iterator[_Block]:
    outline, numbers, spans = Outline(data.decode().split("\n")), parse.Lines(data), block_spans(data)
    indented = [data[max(0, span.start - 1) : span.start] in (b" ", b"\t") for span in spans]
    path: tuple[Heading, ...] = ()
    for number, (start, end, _) in enumerate(spans):
        text = data[start:end].replace(b"\r\n", b"\n")
        rows = range(numbers.at(start) - 1, numbers.at(end))
        own = {at: outline.headings[at] for at in rows if at in outline.headings}
        if is_label(text.decode()):
            own.setdefault(rows[-1], Heading(LABEL_LEVEL, text.decode(), rows))
        under = entering(path, own[rows.start]) if rows.start in own else path
        for heading in own.values():
            path = entering(path, heading)
        is_part = (
            rows.start < outline.start or any(indented[number : number + 2]) or _touches_code(outline, rows)
        )
        opens = own[rows.start].level if rows.start in own else _BODY
        highest = min((heading.level for heading in own.values()), default=_BODY)
        yield _Block(start, end, text, under, path, opens, highest, not is_part)


def _touches_code(outline: Outline, rows: range) -> bool:
    """Whether these lines hold a fence, or a part of some code or comment that reaches beyond them."""
    reaches_beyond = outline.continues_literal(rows.start) or outline.continues_literal(rows.stop)
    return reaches_beyond or any(fence_of(outline.lines[at].lstrip("> ")) for at in rows)
