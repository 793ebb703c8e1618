"""Divides a Markdown file into the blocks that can be moved without being broken."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from memory_doctor.markdown.lines import DEFINITION, is_label, item_marker
from memory_doctor.markdown.outline import LABEL_LEVEL, Heading, Outline, entering

# A `label` is a paragraph, or the head of a long table, that introduces the rows below it.
# A `marker` is a comment or a tag that opens or closes a stretch of the file.
Kind = Literal["header", "heading", "label", "row", "text", "comment", "marker", "rule", "definition"]

_KINDS: dict[str, Kind] = {"Item": "row", "Rule": "rule", "FootnoteDefinition": "definition"}
# Up to this many lines are one paragraph or table, and up to this many numbered items are one procedure.
_LONGEST_RUN = 20
_NAMES_A_NOTE = re.compile(r"\.md\b|\[\[")
_MARKER = re.compile(r"\s*<!--[^>\n]{0,80}\b(?:begin|start|end)\b[^>\n]{0,80}-->\s*\Z", re.IGNORECASE)
# OpenClaw's dreaming writes these above the entry that they describe.
_PROVENANCE = re.compile(r"\s*<!-- ?[a-z]+-memory-(?:promotion|lineage):")
_ELEMENT = re.compile(r"\s*</?(?!br|hr|img)([\w-]+)")


@dataclass(eq=False)
class Block:
    """Lines that stay together, with the blank lines after them."""

    kind: Kind
    lines: list[str]
    heading: Heading | None = None
    # The headings and the label that it stands under, the outermost first.
    parents: tuple["Block", ...] = field(default=(), repr=False)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).rstrip()

    @property
    def opens_section(self) -> bool:
        return self.kind in ("heading", "label")

    @property
    def is_of_a_table(self) -> bool:
        """Whether it is the head or a row of a table that may be split."""
        return self.kind in ("label", "row") and self.lines[0].startswith("|")

    @property
    def is_spaced(self) -> bool:
        return not self.lines[-1].strip()

    @property
    def names_a_note(self) -> bool:
        return bool(_NAMES_A_NOTE.search(self.lines[0]))

    @property
    def level(self) -> int:
        """How deep a heading or a label is."""
        return self.heading.level if self.heading else LABEL_LEVEL

    @property
    def section(self) -> tuple["Block", ...]:
        """The headings of the section that it is in, or that it opens."""
        return (*self.parents, self) if self.opens_section else self.parents

    def continues_list(self, above: "Block") -> bool:
        """Whether it may follow that block without a blank line."""
        return self.kind == "row" and (above.kind == "row" or above.opens_section)


def blocks_of(lines: Sequence[str], whole_rows: int = _LONGEST_RUN) -> list[Block]:
    """The file's blocks in order. Every line is in exactly one, and so is a table of up to `whole_rows`."""
    outline = Outline(lines)
    starts = _starts(outline, whole_rows)
    edges = pairwise([*starts, len(lines)])
    blocks = [Block(starts[at], list(lines[at:end]), outline.headings.get(at)) for at, end in edges]
    blocks = _joined(blocks)
    _nest(blocks)
    return blocks


def lines_of(blocks: Iterable[Block]) -> list[str]:
    return [line for block in blocks for line in block.lines]


def _starts(outline: Outline, whole_rows: int) -> dict[int, Kind]:
    """The kind of block that starts on each line that starts one, in order."""
    lines, covered = outline.lines, set(range(outline.start))
    starts: dict[int, Kind] = dict.fromkeys(outline.headings, "heading")
    for tag, rows in outline.blocks:
        first, own = rows.start, lines[rows.start : rows.stop]
        covered.update(rows)
        if tag == "Paragraph" and _is_a_listing(own):
            starts |= dict.fromkeys(rows, "row")
        elif tag == "Table" and len(rows[2:]) > whole_rows and all(line.startswith("|") for line in own):
            starts[first] = "label"
            starts |= dict.fromkeys(rows[2:], "row")
        else:
            starts.setdefault(first, _kind(tag, "\n".join(own)))
    for number, line in enumerate(lines):
        if number not in covered and DEFINITION.match(line):
            starts[number] = "definition"
    if lines:
        starts.setdefault(0, "header")
    return dict(sorted(starts.items()))


def _is_a_listing(lines: Sequence[str]) -> bool:
    """Whether a paragraph is really rows without bullets."""
    return len(lines) > _LONGEST_RUN or (len(lines) > 1 and all(map(_NAMES_A_NOTE.search, lines)))


def _kind(tag: str, text: str) -> Kind:
    if tag == "HtmlBlock" and text.lstrip().startswith("<!--") and text.rstrip().endswith("-->"):
        return "marker" if _MARKER.match(text) and not _PROVENANCE.match(text) else "comment"
    if tag == "HtmlBlock" and _is_one_side_of_an_element(text):
        return "marker"
    if tag == "Paragraph" and is_label(text):
        return "label"
    return _KINDS.get(tag, "text")


def _is_one_side_of_an_element(text: str) -> bool:
    found = _ELEMENT.match(text)
    is_short = text.strip().count("\n") <= 1
    return bool(found and is_short and text.count(f"<{found[1]}") != text.count(f"</{found[1]}"))


def _joined(blocks: list[Block]) -> list[Block]:
    """Join each block to the one before it, where one makes no sense without the other."""
    joined: list[Block] = []
    steps = set(_later_steps(blocks))
    # The block that came last, as it was before any joining.
    last = None
    for block in blocks:
        if last and _leads_into(last, block):
            joined[-1].kind = "text" if last.kind == "label" and block.kind != "label" else block.kind
            joined[-1].lines += block.lines
        elif last and (block in steps or _is_indented_under(last, block)):
            joined[-1].lines += block.lines
        else:
            joined.append(Block(block.kind, list(block.lines), block.heading))
        last = block
    for block, following in pairwise([*joined, Block("text", [""])]):
        if block.kind == "label" and following.kind != "row":
            block.kind = "text"
    return joined


def _leads_into(first: Block, second: Block) -> bool:
    if first.kind == "label":
        return second.kind == "text"
    if first.kind != "comment" or second.kind not in ("row", "text", "comment"):
        return False
    return bool(_PROVENANCE.match(first.lines[0])) or not (first.is_spaced or second.kind == "comment")


def _is_indented_under(first: Block, second: Block) -> bool:
    is_indented = second.lines[0].startswith((" ", "\t"))
    return is_indented and first.kind in ("row", "text") and second.kind not in ("row", "heading")


def _later_steps(blocks: Sequence[Block]) -> Iterator[Block]:
    """All items but the first of each short numbered list."""
    run: list[Block] = []
    for block in (*blocks, None):
        if block and block.kind == "row" and item_marker(block.lines[0])[:1].isdigit():
            run.append(block)
        else:
            yield from run[1:] if len(run) <= _LONGEST_RUN else ()
            run = []


def _nest(blocks: Sequence[Block]) -> None:
    above: tuple[Block, ...] = ()
    for block in blocks:
        if block.kind == "heading":
            above = entering(above, block)[:-1]
        elif block.kind != "row" or (above and above[-1].is_of_a_table and not block.is_of_a_table):
            above = tuple(each for each in above if each.kind == "heading")
        block.parents, above = above, (*above, block) if block.opens_section else above
