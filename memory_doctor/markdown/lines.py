"""Reads one line of Markdown without its neighbours: a heading, a fence, a list item or an index's row.

Ask an `Outline` where the text is whole. This is for a line that is out of its place, in a damaged text, or
in one too dense to parse. A test holds it to what the parser makes of the same line.
"""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from memory_doctor.patterns import lazy_pattern

_MARKER = r"(?:[-*+]|\d{1,9}[.)])"
_ITEM = lazy_pattern(rf"\s*+({_MARKER})(?![^ \t\r\n])")
_HEADING = lazy_pattern(r"\ufeff? {0,3}(#{1,6})(?![^ \t\r\n])")
_FENCE = lazy_pattern(r"\s*+(`{3,}+(?=[^`]*+\Z)|~{3,})")
_LABEL = lazy_pattern(r"(?:[:\uff1a][*_]*+|\A\*\*.+\*\*)\Z")
# A link's definition, with its label and its destination.
DEFINITION = lazy_pattern(r" {0,3}\[([^\]]++)\]:\s*+<?(\S*)")
_ROW = lazy_pattern(
    rf"(?P<lead>[ \t]*+(?:{_MARKER}[ \t]++|\|[ \t]*+))"
    r"""
    (?P<emphasis>\*\*|)
    (?:\[\[(?P<wiki>[^\[\]|\#]++)[^\[\]]*+\]\]
      |\[(?P<label>(?:\\.|\[[^\[\]]*+\]|[^\[\]\\])*+)\]\((?P<link><[^<>]*+>|[^()]*+)\)
      |`(?P<code>[^`]{1,300}\.md)`
      |(?P<bare>[\w./-]{1,300}\.md)\b)
    (?P=emphasis)
    (?P<separator>[ \t]*+[—–:;：|-]++[ \t]*+|)
    (?P<summary>.*)""",
    re.VERBOSE,
)
# Another link, the edge of a comment, or text after a lone carriage return.
_MORE_THAN_A_CAPTION = lazy_pattern(r"\]\(|\[\[|<!--|-->|\r.")


def heading_level(line: str) -> int:
    """The level of a `#` heading, or 0 for any other line."""
    return len(found[1]) if (found := _HEADING.match(line)) else 0


def fence_of(line: str) -> str:
    """The backticks or tildes of a code fence, or nothing for any other line."""
    return found[1] if (found := _FENCE.match(line)) else ""


def item_marker(line: str) -> str:
    """The bullet or number that starts a list item, or nothing for any other line."""
    return found[1] if (found := _ITEM.match(line)) else ""


def indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def is_label(paragraph: str) -> bool:
    """Whether a paragraph says what follows it, as a heading would: "For staging:", or a bold line."""
    return _LABEL.search(paragraph.strip()) is not None


class Row(NamedTuple):
    """A row of an index: a list item or a table's row that begins by naming a note.

    `form` is `link`, `wiki`, `code` or `bare`, and only a link has a label.
    """

    lead: str
    emphasis: str
    form: str
    label: str
    target: str
    separator: str
    summary: str

    @property
    def name(self) -> str:
        """The file that it names, relative to the index."""
        return os.path.normpath(unquote(self.target.strip("<>").partition("#")[0]))

    @property
    def is_in_table(self) -> bool:
        return "|" in self.lead

    @property
    def is_only_a_pointer(self) -> bool:
        """Whether the line is a link and its caption, and neither a sentence nor several links."""
        is_caption = bool(self.separator) or self.summary.strip()[:1] in ("", "(")
        return self.form == "link" and is_caption and not _MORE_THAN_A_CAPTION.search(self.summary)


def parse_row(line: str) -> Row | None:
    if (match := _ROW.match(line)) is None:
        return None
    form = next(form for form in ("link", "wiki", "code", "bare") if match[form] is not None)
    lead, emphasis, separator, summary = match.group("lead", "emphasis", "separator", "summary")
    return Row(lead, emphasis, form, match["label"] or "", match[form], separator, summary)
