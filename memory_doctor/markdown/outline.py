"""The outline of a Markdown text: its frontmatter, blocks, headings and sections, as the parser sees them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, TypeVar

from memory_doctor.markdown import parse
from memory_doctor.markdown.lines import indent_of

# A label stands under every heading.
LABEL_LEVEL = 7
_LEVELS = {f"H{level}": level for level in range(1, LABEL_LEVEL)}
_TITLE_WITHIN_BYTES = 32 * 1024


@dataclass(frozen=True)
class Heading:
    """One line of text, after `#` signs or over an underline. Two are equal if they are written alike."""

    level: int
    text: str
    lines: range = field(compare=False)

    @property
    def is_underlined(self) -> bool:
        """Whether it may also be a fact above a rule, and so must never be dropped or passed over."""
        return len(self.lines) > 1

    @property
    def title(self) -> str:
        """The text without its signs. Closing ones follow a space, unlike the one in "C#"."""
        if self.is_underlined:
            return self.text.partition("\n")[0]
        text = self.text.lstrip("#")
        return (bare if (bare := text.rstrip("#")).endswith((" ", "\t")) else text).strip()


class _Nested(Protocol):
    @property
    def level(self) -> int: ...


N = TypeVar("N", bound=_Nested)


def entering(path: Sequence[N], heading: N) -> tuple[N, ...]:
    """The headings that are open after this one, the outermost first."""
    return (*(outer for outer in path if outer.level < heading.level), heading)


class Outline:
    """The structure of some lines of Markdown. Positions are indexes into them. It may raise `TooDense`."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        # The parser would end a line at a carriage return too.
        data = "\n".join([*lines, ""]).removeprefix("\ufeff").replace("\r", " ").encode()
        # The position after the frontmatter.
        self.start = parse.front_matter_lines(data)
        self._body = parse.body_of(data)
        # The tag and the lines of each outermost block. A list is given as its items.
        self.blocks = list(self._blocks())
        # Several lines over dashes are text above a rule, or frontmatter out of place.
        self.headings = {
            rows.start: Heading(_LEVELS[tag], "\n".join(lines[at].strip("\ufeff \t\r") for at in rows), rows)
            for tag, rows in self.blocks
            if tag in _LEVELS and len(rows) <= 2
        }
        self._starts = list(self.headings)
        # The position of the first heading, if it is of the first level.
        self.title = next((at for at in self._starts[:1] if self.headings[at].level == 1), None)

    @classmethod
    def unless_dense(cls, lines: Sequence[str]) -> "Outline":
        """The outline, or an empty one for a text that is too dense to parse."""
        try:
            return cls(lines)
        except parse.TooDense:
            return cls(())

    @cached_property
    def paths(self) -> dict[int, tuple[Heading, ...]]:
        """For each heading's position, those that it stands under and itself, the outermost first."""
        paths, path = {}, tuple[Heading, ...]()
        for at, heading in self.headings.items():
            path = paths[at] = entering(path, heading)
        return paths

    def heading_over(self, at: int) -> int | None:
        position = bisect_right(self._starts, at)
        return self._starts[position - 1] if position else None

    def continues_literal(self, at: int) -> bool:
        """Whether this line goes on with code or a comment that an earlier line opened."""
        return at in self._continuing

    def is_text(self, at: int) -> bool:
        """Whether this line is neither frontmatter, nor part of code or a comment of several lines."""
        return at >= self.start and self._continuing.isdisjoint((at, at + 1))

    def end_of_section(self, at: int | None = None, deepest: int = 6) -> int:
        """The position after the last text between this line and the next heading, or in the document.

        Headings deeper than `deepest` are passed over.
        """
        heading = None if at is None else self._next_heading(at, deepest)
        end = self._end if heading is None else heading
        while end > self.start and not self.lines[end - 1].strip():
            end -= 1
        return end

    def end_of_item(self, at: int) -> int:
        """The position after a line, what is indented under it, and any literal text that it opens."""
        depth, end = indent_of(self.lines[at]), at + 1
        for below in range(at + 1, len(self.lines)):
            line = self.lines[below]
            if self.continues_literal(below) or (line.strip() and indent_of(line) > depth):
                end = below + 1
            elif line.strip():
                break
        return end

    def without_empty_sections(self, headings: Iterable[int], gone: Set[int] = frozenset()) -> list[str]:
        """The lines without those that are `gone`, and without these sections if only rules stay in them."""
        lines, dropped = self.lines, set(gone)
        rules = {rows.start for tag, rows in self.blocks if tag == "Rule"}
        # The position after the last line that stays.
        last = len(lines)
        for at in sorted(headings, reverse=True):
            heading = self.headings[at]
            end = self._next_heading(at, heading.level) or len(lines)
            stays = (n for n in range(at + 1, end) if n not in dropped and n not in rules)
            if heading.is_underlined or any(lines[n].strip() for n in stays):
                continue
            # One gap stays between the neighbours, and none at the end.
            start = self.end_of_section(at - 1)
            if end >= last:
                dropped.update(range(start, last))
                last = start
            else:
                dropped.update(range(at, self.end_of_section(at, heading.level) if start == at > 0 else end))
        return [line for at, line in enumerate(lines) if at not in dropped]

    def _next_heading(self, at: int, deepest: int) -> int | None:
        later = (self._starts[n] for n in range(bisect_right(self._starts, at), len(self._starts)))
        return next((start for start in later if self.headings[start].level <= deepest), None)

    def _blocks(self) -> Iterator[tuple[str, range]]:
        numbers = parse.Lines(self._body)
        for start, end, tag in parse.top_blocks(self._body):
            text = self._body[start:end]
            first = self.start + numbers.at(end - len(text.lstrip())) - 1
            yield tag, range(first, first + text.strip().count(b"\n") + 1)

    @cached_property
    def _continuing(self) -> set[int]:
        # A probe after the end shows whether the last fence or comment is left open.
        data = self._body + b"\nprobe"
        numbers, spans = parse.Lines(data), parse.literals(data).spans
        runs = (range(numbers.at(span.start), numbers.at(span.end - 1)) for span in spans)
        return {self.start + number for run in runs for number in run}

    @cached_property
    def _end(self) -> int:
        """The last position at which new lines are running text."""
        at = len(self.lines) + 1
        if not self.continues_literal(at):
            return len(self.lines)
        while self.continues_literal(at):
            at -= 1
        return at


def title_of(text: str) -> str:
    """The first heading near the start of a note's body, or an empty string."""
    start = parse.body_of(text.encode())[:_TITLE_WITHIN_BYTES].decode(errors="ignore")
    return next((heading.title for heading in Outline(start.splitlines()).headings.values()), "")
