"""Where a document's headings are, and which of its lines are not its running text."""

from bisect import bisect_right
from collections.abc import Sequence

from memory_doctor.scan import markdown


class Outline:
    """The structure of some lines of Markdown. Positions are indexes into them."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        # A probe after the end shows whether the last fence or comment is left open.
        data = "\n".join([*lines, "", "probe"]).encode()
        header = markdown.front_matter_span(data)
        self.start = data.count(b"\n", 0, header.end) if header and header.end > 0 else 0
        data = b"\n" * self.start + markdown.body_of(data)
        numbers = markdown.Lines(data)
        spans = markdown.literals(data).spans
        runs = [range(numbers.at(span.start) - 1, numbers.at(span.end - 1)) for span in spans]
        # Each fence, comment or other literal text that runs over several lines.
        self.literals = [run for run in runs if len(run) > 1]
        self._hidden = {at for run in self.literals for at in run}
        self.headings = {number - 1: text for number, text in markdown.headings(data)}
        self._starts = list(self.headings)
        # The last position at which new lines are running text.
        self.end = next((run.start for run in self.literals if run.stop > len(lines) + 1), len(lines))

    def is_text(self, at: int) -> bool:
        return self.start <= at < self.end and at not in self._hidden

    def heading_over(self, at: int) -> int | None:
        position = bisect_right(self._starts, at)
        return self._starts[position - 1] if position else None

    def end_of_section(self, at: int | None = None) -> int:
        """The position after the last text between this line and the next heading, or in the document."""
        later = [] if at is None else self._starts[bisect_right(self._starts, at) :]
        end = later[0] if later else self.end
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
