"""Recognises a row of an index: a list item or a table's row that begins by naming a note."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from memory_doctor.patterns import lazy_pattern

_ROW = lazy_pattern(
    r"""(?P<lead>[ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++|\|[ \t]*+))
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


class Row(NamedTuple):
    """The parts of a row. `form` is `link`, `wiki`, `code` or `bare`, and only a link has a label."""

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
