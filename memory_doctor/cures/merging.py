"""Copies the text of a file that never loads into the one that does, without repeating what is there."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from memory_doctor.changes.lines import credential_lines
from memory_doctor.checks.leftovers import lines_in
from memory_doctor.checks.load import IGNORED, SHADOWED
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.cures.rules import cure_for
from memory_doctor.instructions.skills.rules import SKILL_IGNORED
from memory_doctor.markdown.lines import item_marker
from memory_doctor.markdown.outline import Heading, Outline


@cure_for(SHADOWED)
def merge_lowercase_file(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    (problem,) = problems
    memory = ctx.diagnosis.memory
    others = [note for note in memory.tree.notes if note.path != problem.path] if memory else []
    change = _merged_into_meant(ctx, problem, lines_in(ctx.disk, others))
    adds_secret = len(credential_lines(change.after)) > len(credential_lines(change.before or b""))
    return Cure(
        "review" if adds_secret else "safe",
        "The host loads only MEMORY.md, so the text that it lacks is copied there from memory.md.",
        (change,),
        "This puts a key in every prompt, unless `content.secret` is cured too. " * adds_secret
        + "memory.md is no longer needed, and you can delete it.",
        inherits_faults=True,
    )


@cure_for(
    IGNORED,
    SKILL_IGNORED,
    applies=lambda problem: problem.meant is not None and problem.line is None,
    per="finding",
)
def merge_misplaced_file(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    (problem,) = problems
    change, name = _merged_into_meant(ctx, problem, set()), ctx.name(str(problem.path))
    return Cure(
        "review",
        f"The host never reads {name}, so its text is copied to {ctx.name(change.path)}.",
        (change,),
        f"{name} is no longer needed, and you can delete it.",
    )


def _merged_into_meant(ctx: CureContext, problem: Problem, known: set[str]) -> FileChange:
    assert problem.path and problem.meant
    unloaded = ctx.document(problem.path)
    if not ctx.exists(problem.meant):
        return ctx.copy(problem.path, problem.meant, unloaded.data)
    return merge_into(ctx, problem.meant, unloaded.lines, known.__contains__)


def merge_into(
    ctx: CureContext, path: Path, source: Sequence[str], is_known: Callable[[str], bool] = lambda line: False
) -> FileChange:
    """Add the lines that a file lacks, each under its own heading. `is_known` tells of others to leave out.

    A fence, a table, and a list item with what is under it, move whole or not at all.
    """
    document = ctx.document(path)
    if not document.text.strip():
        return document.change(source)
    present = {line.strip() for line in document.lines}
    other = Outline(source)
    merger = _Merger(Outline(document.lines), other)

    def is_new(block: range) -> bool:
        lines = map(str.strip, source[block.start : block.stop])
        return any(line and line not in present and not is_known(line) for line in lines)

    for heading, blocks in groupby(
        filter(is_new, _blocks(other)), lambda each: other.heading_over(each.start)
    ):
        merger.add(heading, [block for block in blocks if block.start != heading])
    return document.change(with_added(document.lines, merger.additions()))


class _Merger:
    """Places the source's text in the target, so that it stands under the same headings as before."""

    def __init__(self, target: Outline, source: Outline) -> None:
        self._target, self._source = target, source
        # Two files' titles may differ, and their sections still be the same.
        self._skips_titles = all(
            sum(heading.level == 1 for heading in each.headings.values()) < 2 for each in (target, source)
        )
        self._places = {self._key(path): at for at, path in reversed(target.paths.items())}
        self._added: dict[int, list[str]] = defaultdict(list)
        # The sections that the target lacks, by its heading that they go under and by their level.
        self._sections: dict[tuple[int, int], list[str]] = defaultdict(list)
        self._copied: set[int] = set()

    def add(self, heading: int | None, blocks: Sequence[range]) -> None:
        """Add these blocks of one section, and whichever of its headings the target lacks."""
        source, target = self._source, self._target
        path = () if heading is None else source.paths[heading]
        parent, missing = self._deepest_shared(path)
        if not missing:
            self._added[target.end_of_section(parent)] += _lines_of(source.lines, blocks)
            return
        lines = self._sections[parent, missing[0].level]
        for own in (each.lines for each in missing if each.lines.start not in self._copied):
            lines += ["", *_lines_of(source.lines, [own, *(blocks if own.start == heading else ())])]
            self._copied.add(own.start)

    def additions(self) -> dict[int, list[str]]:
        """The new lines, by their position in the target."""
        added = defaultdict(list, {at: list(lines) for at, lines in self._added.items()})
        # The deepest go first, or they would come to stand under the others.
        for parent, level in sorted(self._sections, key=lambda place: -place[1]):
            lines = added[self._target.end_of_section(parent, deepest=level - 1)]
            lines += self._sections[parent, level][0 if lines else 1 :]
        return added

    def _deepest_shared(self, path: tuple[Heading, ...]) -> tuple[int, Sequence[Heading]]:
        """The innermost of these headings as the target has it, or else its opening, and those within it."""
        for depth in range(len(path), 0, -1):
            if (place := self._places.get(self._key(path[:depth]))) is not None:
                return place, path[depth:]
        return -1 if self._target.title is None else self._target.title, path

    def _key(self, path: tuple[Heading, ...]) -> tuple[Heading, ...]:
        return path[1:] if self._skips_titles and len(path) > 1 and path[0].level == 1 else path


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
    if not (marker := item_marker(below)):
        return not (above.startswith("|") and below.startswith("|"))
    is_same_list = item_marker(above) and above[0].isdigit() == marker[0].isdigit()
    return not (is_same_list or above[0] in " \t")


def _blocks(outline: Outline) -> Iterator[range]:
    lines, at = outline.lines, outline.start
    while at < len(lines):
        end = at + 1
        if lines[at].strip():
            end = outline.headings[at].lines.stop if at in outline.headings else outline.end_of_item(at)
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
