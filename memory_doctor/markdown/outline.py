"""Where a document's headings are, and which of its lines are not its running text."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from memory_doctor.markdown import parse


class Outline:
    """The structure of some lines of Markdown. Positions are indexes into them."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        # A probe after the end shows whether the last fence or comment is left open.
        data = "\n".join([*lines, "", "probe"]).encode()
        header = parse.front_matter_span(data)
        self.start = data.count(b"\n", 0, header.end) if header and header.end > 0 else 0
        data = b"\n" * self.start + parse.body_of(data)
        numbers = parse.Lines(data)
        spans = parse.literals(data).spans
        runs = [range(numbers.at(span.start) - 1, numbers.at(span.end - 1)) for span in spans]
        # Each fence, comment or other literal text that runs over several lines.
        self.literals = [run for run in runs if len(run) > 1]
        self._hidden = {at for run in self.literals for at in run}
        self.headings = {number - 1: text for number, text in parse.headings(data)}
        self._starts = list(self.headings)
        # The first heading, if it is of the first level.
        self.title = next((at for at in self._starts[:1] if self.level(at) == 1), None)
        # The last position at which new lines are running text.
        self.end = next((run.start for run in self.literals if run.stop > len(lines) + 1), len(lines))

    @cached_property
    def paths(self) -> dict[int, tuple[int, ...]]:
        """For each heading, those that it stands under and itself, the outermost first."""
        paths, path = {}, tuple[int, ...]()
        for at in self.headings:
            path = paths[at] = (*(outer for outer in path if self.level(outer) < self.level(at)), at)
        return paths

    def level(self, heading: int) -> int:
        return len(self.headings[heading].split()[0])

    def texts_of(self, path: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.headings[heading] for heading in path)

    def next_heading(self, at: int, deepest: int = 6) -> int | None:
        """The first heading after this line whose level is `deepest` or less."""
        later = (self._starts[n] for n in range(bisect_right(self._starts, at), len(self._starts)))
        return next((heading for heading in later if self.level(heading) <= deepest), None)

    def is_text(self, at: int) -> bool:
        return self.start <= at < self.end and at not in self._hidden

    def heading_over(self, at: int) -> int | None:
        position = bisect_right(self._starts, at)
        return self._starts[position - 1] if position else None

    def end_of_section(self, at: int | None = None, deepest: int = 6) -> int:
        """The position after the last text between this line and its `next_heading`, or in the document."""
        heading = None if at is None else self.next_heading(at, deepest)
        end = self.end if heading is None else heading
        while end > self.start and not self.lines[end - 1].strip():
            end -= 1
        return end

    def end_of_item(self, at: int) -> int:
        """The position after a line, what is indented under it, and any literal text that it opens."""
        depth, end = _indent(self.lines[at]), at + 1
        for below in range(at + 1, len(self.lines)):
            line = self.lines[below]
            is_inside = any(run.start < below < run.stop for run in self.literals)
            if is_inside or (line.strip() and _indent(line) > depth):
                end = below + 1
            elif line.strip():
                break
        return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
