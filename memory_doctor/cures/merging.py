"""Merges the text of one Markdown file into another, without repeating what is there already."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from memory_doctor.cures.outline import Outline
from memory_doctor.cures.plan import FileChange, Patient
from memory_doctor.scan.index_rows import parse_row

_BULLETS = ("- ", "* ", "+ ")


def merge_into(
    patient: Patient, path: Path, source: Sequence[str], is_known: Callable[[str], bool] = lambda line: False
) -> FileChange:
    """Add the lines that a file lacks, each under its own heading. `is_known` tells of others to leave out.

    A fence, a table, and a list item with what is under it, move whole or not at all.
    """
    document = patient.document(path)
    if not document.text.strip():
        return document.change(source)
    target, other = Outline(document.lines), Outline(source)
    present = {line.strip() for line in document.lines}
    places = {text: at for at, text in reversed(target.headings.items())}
    added: dict[int, list[str]] = defaultdict(list)
    new_sections: list[str] = []
    for heading, blocks in groupby(_blocks(other), lambda block: other.heading_over(block.start)):
        fresh = [
            block
            for block in blocks
            if any(
                line and line not in present and not is_known(line)
                for line in map(str.strip, source[block.start : block.stop])
            )
        ]
        lines = _lines_of(source, fresh)
        if heading is not None and other.headings[heading] in places:
            added[target.end_of_section(places[other.headings[heading]])] += lines
        elif heading is None:
            added[_end_of_opening(target)] += lines
        elif lines:
            new_sections += ["", *lines]
    added[target.end_of_section()] += new_sections
    return document.change(with_added(document.lines, added))


def with_added(lines: Sequence[str], added: dict[int, list[str]]) -> list[str]:
    """Put lines in at these positions, with a blank line wherever they would run into other text."""
    result: list[str] = []
    for at in range(len(lines) + 1):
        for run, is_seam in ((added.get(at, []), True), (lines[at : at + 1], bool(added.get(at)))):
            if is_seam and run and result and _need_a_gap(result[-1], run[0]):
                result.append("")
            result += run
    return result


def _need_a_gap(above: str, below: str) -> bool:
    if not (above.strip() and below.strip()):
        return False
    is_table = above.startswith("|") and below.startswith("|")
    return not (is_table or (_is_item(below) and (_is_item(above) or above[0] in " \t")))


def _is_item(line: str) -> bool:
    return line.lstrip().startswith(_BULLETS) or (parse_row(line) is not None and not line.startswith("|"))


def _end_of_opening(outline: Outline) -> int:
    """Where text goes that has no heading: before the first section, so that it does not join another."""
    first = outline.headings.get(min(outline.headings, default=0), "")
    return outline.end_of_section(min(outline.headings) if first.startswith("# ") else -1)


def _blocks(outline: Outline) -> Iterator[range]:
    lines, at = outline.lines, outline.start
    while at < len(lines):
        end = at + 1
        if lines[at].strip():
            end = end if at in outline.headings else outline.end_of_item(at)
            while lines[at].startswith("|") and end < len(lines) and lines[end].startswith("|"):
                end += 1
            yield range(at, end)
        at = end


def _lines_of(source: Sequence[str], blocks: Sequence[range]) -> list[str]:
    """The blocks' lines, with a blank one where the source has one before a block."""
    lines: list[str] = []
    for block in blocks:
        if lines and not source[block.start - 1].strip():
            lines.append("")
        lines += source[block.start : block.stop]
    # Joined and split, they become plain strings, which take the line ends of their new file.
    return "\n".join(lines).split("\n") if lines else []
