"""Drops the blocks of a note that repeat an earlier one exactly."""

import re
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
from memory_doctor.markdown.outline import Outline
from memory_doctor.notes.facts import SHORTEST_REPEATED_BLOCK, block_spans, repeated_block
from memory_doctor.offsets import without

# A block that says what the next ones are about, though it is no # heading: "For staging:", or bold words.
_LABEL = re.compile(rb"(?:(?::|\xef\xbc\x9a)[*_]*|\A\*\*[^\n]+\*\*|\n(?:=+|-+))\Z")


class _Heading(NamedTuple):
    level: int
    text: str | bytes


class _Block(NamedTuple):
    start: int
    end: int
    text: bytes
    # The headings and the label that its first line stands under, and that the next block inherits.
    under: tuple[_Heading, ...]
    leaves: tuple[_Heading, ...]
    # The level of the heading on its first line, and of its highest. `_BODY` where there is none.
    opens: int
    highest: int
    # False for a part of something larger: of code, a comment, the frontmatter or a list item.
    stands_alone: bool


_LABEL_LEVEL, _BODY = 7, 8


for_repeats = cure_for(DUPLICATE, applies=lambda problem: problem.key != "file")


@for_repeats
def drop_repeats(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    return repeats_dropped(ctx, FileChange(document.path, document.data, without_repeats(document.data)))


def repeats_dropped(ctx: CureContext, change: FileChange, separator: str = "") -> Cure:
    """The cure that makes this change. A line that is only the `separator` counts as blank."""
    if change.after == change.before:
        raise NoCure(
            f"The repeat in {ctx.name(change.path)} is part of code, a list item or another entry, or "
            "stands under another heading, so dropping it could change the meaning. Remove it by hand, or "
            "dismiss the finding."
        )
    is_partial = bool(repeated_block(change.after.replace(separator.encode(), b"")))
    return Cure(
        "review",
        "Text that repeats exactly is dropped, and its first copy stays.",
        (change,),
        afterwards="A repeat stays where dropping it could change the meaning." if is_partial else "",
        is_partial=is_partial,
    )


def without_repeats(data: bytes) -> bytes:
    """The note without each long block that has already stood under the same headings."""
    blocks = list(_blocks(data))
    dropped = _droppable(blocks)
    kept = without(data, ((blocks[number - 1].end, blocks[number].end) for number in dropped))
    return _without_empty_sections(kept) if dropped else data


def _without_empty_sections(data: bytes) -> bytes:
    """The note without each section that repeats an earlier one's headings, and holds rules at most."""
    document = Document.of(Path(), data)
    lines, outline = document.lines, Outline(document.lines)
    first = {outline.texts_of(path): at for at, path in reversed(outline.paths.items())}
    gone: set[int] = set()
    for at, path in reversed(outline.paths.items()):
        level = outline.level(at)
        is_repeat = first[outline.texts_of(path)] != at and lines[at].startswith("#")
        body = range(at + 1, outline.next_heading(at, level) or len(lines))
        if is_repeat and all(line in gone or not lines[line].strip(" \t-*_") for line in body):
            gone.update(range(outline.end_of_section(at - 1), outline.end_of_section(at, level)))
    return document.encode(line for at, line in enumerate(lines) if at not in gone)


def _droppable(blocks: Sequence[_Block]) -> set[int]:
    first: dict[object, int] = {}
    repeats = [
        number
        for number, block in enumerate(blocks)
        if block.stands_alone and first.setdefault((block.under, block.text), number) != number
    ]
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
    header = parse.front_matter_span(data)
    body_start = header.end if header else 0
    code, lines, spans = parse.literals(data), parse.Lines(data), block_spans(data)
    headings = {
        line: _Heading(len(text) - len(text.lstrip("#")), text) for line, text in parse.headings(data)
    }
    indented = [data[max(0, span.start - 1) : span.start] in (b" ", b"\t") for span in spans]
    path: tuple[_Heading, ...] = ()
    for number, (start, end, _) in enumerate(spans):
        text = data[start:end].replace(b"\r\n", b"\n")
        line = lines.at(start)
        own = {n: headings[n] for n in range(line, lines.at(end) + 1) if n in headings}
        if _LABEL.search(text):
            own.setdefault(lines.at(end), _Heading(_LABEL_LEVEL, text))
        under = _entering(path, own[line]) if line in own else path
        for heading in own.values():
            path = _entering(path, heading)
        is_part = (
            start < body_start or any(indented[number : number + 2]) or _touches_code(data, code, start, end)
        )
        opens = own[line].level if line in own else _BODY
        highest = min((heading.level for heading in own.values()), default=_BODY)
        yield _Block(start, end, text, under, path, opens, highest, not is_part)


def _entering(path: tuple[_Heading, ...], heading: _Heading) -> tuple[_Heading, ...]:
    return (*(outer for outer in path if outer.level < heading.level), heading)


def _touches_code(data: bytes, code: parse.Literals, start: int, end: int) -> bool:
    """Whether the block holds a fence, or a part of some code or comment that reaches beyond it."""
    return start - 1 in code or end in code or b"```" in data[start:end] or b"~~~" in data[start:end]
