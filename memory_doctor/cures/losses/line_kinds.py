"""What each line of a Markdown text is, and under which line it stands.

The text may have lost any of its lines, which would mislead the parser, so it is read line by line.
"""

import re
from collections.abc import Iterator, Sequence, Set
from typing import Literal, NamedTuple

from memory_doctor.changes.lines import keys_of
from memory_doctor.markdown.lines import fence_of, heading_level, indent_of, item_marker
from memory_doctor.markdown.parse import front_matter_lines

Kind = Literal["blank", "frontmatter", "heading", "opener", "code", "closer", "row", "item", "text"]

_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+\Z")
_WORD_CHARACTER = re.compile(r"[^\W_]")


class Row(NamedTuple):
    """One line. Other lines are named by their index."""

    text: str
    kind: Kind
    # The key by which losses know the line. It is empty where the line has no word.
    key: bytes
    # The line without which this one would read differently: its heading, list item, fence or table head.
    parent: int | None
    section: int | None
    # A heading's level, or any other line's indentation.
    depth: int

    @property
    def identity(self) -> tuple[str, bytes | frozenset[str]]:
        """What stays the same when a line is only laid out differently."""
        role = {"heading": "heading", "opener": "fence", "closer": "fence"}.get(self.kind, "")
        return role, self.key or frozenset(self.text) - frozenset(" \t:")

    @property
    def is_content(self) -> bool:
        return bool(self.key) and self.kind in ("code", "row", "item", "text")


def rows_beside(old: Sequence[Row], lines: Sequence[str]) -> list[Row]:
    """Describe a later text, in which a code block may have lost one of its fences."""
    rows = rows_of(lines)
    if sum(row.kind in ("opener", "closer") for row in rows) % 2 == 0:
        return rows
    after_blocks = {after for index, after in _followers(old) if old[index].kind == "closer"}
    bare = ((index, after) for index, after in _followers(rows) if not rows[index].key)
    strays = (index for index, after in bare if rows[index].kind == "opener" and after in after_blocks)
    stray = next(strays, None)
    code = {row.text for row in old if row.kind in ("opener", "code", "closer", "blank")}
    # Without its opening fence, a comment in the code would pass for a heading.
    headless = [
        line.replace("#", " ") if index < (stray or 0) and line in code else line
        for index, line in enumerate(lines)
    ]
    return rows_of(headless, stray, {row.text for row in old} - code)


def _followers(rows: Sequence[Row]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with the text of the next such line."""
    filled = [index for index, row in enumerate(rows) if row.kind != "blank"]
    return zip(filled, [*(rows[index].text for index in filled[1:]), ""], strict=False)


def rows_of(
    lines: Sequence[str], stray_closer: int | None = None, prose: Set[str] = frozenset()
) -> list[Row]:
    """Describe each line. The fence at `stray_closer` opens no code block, and a line in `prose` ends one."""
    data = "\n".join(lines).encode()
    header_lines, reader = front_matter_lines(data), _Reader(stray_closer, prose)
    for index, (text, key) in enumerate(zip(lines, keys_of(data), strict=False)):
        reader.add(text, key if _WORD_CHARACTER.search(text) else b"", in_header=index < header_lines)
    return reader.rows


class _Reader:
    def __init__(self, stray_closer: int | None, prose: Set[str]) -> None:
        self._stray_closer, self._prose = stray_closer, prose
        self.rows: list[Row] = []
        self._headings: list[int] = []
        self._items: list[int] = []
        self._fence: tuple[int, str] | None = None
        self._table_rule: int | None = None

    def add(self, text: str, key: bytes, *, in_header: bool) -> None:
        depth = indent_of(text)
        kind: Kind
        if text in self._prose:
            self._fence = None
        if "|" not in text:
            self._table_rule = None
        if in_header or not text.strip():
            kind, parent = "frontmatter" if in_header else "blank", None
        elif self._fence:
            kind, parent = self._in_fence(text, *self._fence)
        elif level := heading_level(text):
            kind, depth = "heading", level
            parent = self._innermost(self._headings, depth)
            self._headings.append(len(self.rows))
            self._items.clear()
        else:
            kind, parent = self._in_body(text, depth)
        self.rows.append(Row(text, kind, key, parent, self._section, depth))

    @property
    def _section(self) -> int | None:
        return self._headings[-1] if self._headings else None

    def _in_fence(self, text: str, opener: int, mark: str) -> tuple[Kind, int]:
        if text.strip().startswith(mark) and not text.strip().strip(mark[0]):
            self._fence = None
            return "closer", opener
        return "code", opener

    def _in_body(self, text: str, depth: int) -> tuple[Kind, int | None]:
        index = len(self.rows)
        if index == self._stray_closer:
            return "closer", None
        if self._table_rule is not None:
            return "row", self._table_rule
        if index and "|" in self.rows[-1].text and _TABLE_RULE.match(text):
            self._table_rule = index
            self.rows[-1] = self.rows[-1]._replace(kind="row")
            return "row", index - 1
        item = self._innermost(self._items, depth)
        parent = self._section if item is None else item
        if fence := fence_of(text):
            self._fence = index, fence
            return "opener", parent
        if item_marker(text):
            self._items.append(index)
            return "item", parent
        return "text", parent

    def _innermost(self, stack: list[int], depth: int) -> int | None:
        """Close the headings or items that a line of this depth ends, and give the last that stays open."""
        while stack and self.rows[stack[-1]].depth >= depth:
            stack.pop()
        return stack[-1] if stack else None
