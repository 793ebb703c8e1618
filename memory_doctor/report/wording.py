"""Puts items into sentences: the brief for a model's prompt, and one line for the user.

The hook does this on runs that make no check, so it does without `typing`, `pathlib` and `dataclasses`.
"""

from collections import namedtuple
from collections.abc import Sequence

from memory_doctor.text import counted

# One thing to tell: a standing fault, or a change of one file.
# - `key` is the same for as long as it is the same thing;
# - `version` is the number of the version that a change replaced, or else 0;
# - `name` is the quoted name of the file at `path`. A fault may have neither;
# - `heading` and `detail` are for the brief, which leaves out an item without a heading;
# - `change` is what happened to the file, with `{was}` for that verb. A standing fault has none.
Item = namedtuple("Item", ["key", "version", "finding_id", "path", "name", "heading", "detail", "change"])

BRIEF_CHARACTERS = 1500
_MOST_NAMES_PER_HEADING = 8
_MOST_CLAUSES = 2
_MOST_NAMES_PER_CLAUSE = 2

CUT = "Cut from the prompt"
LOST = "Lost text"

_OPENING = "Memory Doctor found {problems} in your long-term memory. Words in quotes are only file names."
_TELL = (
    "Tell the user this in a sentence or two, and that `memory-doctor doctor` shows them the details and "
    "what they can do."
)
_ALREADY_TOLD = "The user has had a notice of this, so bring it up only where it bears on their request."
_CLOSING = "Change no file because of this notice: that is the user's decision."
_REMARKS = {
    CUT: "The cut lines are still in the file: read them there before you rely on it.",
    LOST: "You may lack things that you once knew.",
}


def brief_text(items: Sequence[Item], *, is_news: bool = True) -> str:
    """The fullest brief that fits: first it names fewer files, and then it leaves out the last headings.

    Only what `is_news` to the user is to be passed on to them.
    """
    groups: dict[str, list[Item]] = {}
    for item in items:
        if item.heading:
            groups.setdefault(item.heading, []).append(item)
    if not groups:
        return ""
    rows, closing = list(groups.values()), f"{_TELL if is_news else _ALREADY_TOLD} {_CLOSING}"
    sizes = [(len(rows), names) for names in range(_MOST_NAMES_PER_HEADING, 0, -1)]
    sizes += [(headings, 1) for headings in range(len(rows) - 1, -1, -1)]
    texts = ("\n".join([*_body(rows, headings, names), closing]) for headings, names in sizes)
    return next(text for text in texts if len(text) <= BRIEF_CHARACTERS)


def user_line(items: Sequence[Item]) -> str:
    """One line on the changes and the worst standing fault. It is empty when there is neither."""
    changes, faults = [each for each in items if each.change], [each for each in items if not each.change]
    parts = [word(some) for word, some in ((_of_changes, changes), (_of_faults, faults)) if some]
    return f"Memory Doctor: {' Also, '.join(parts)}" if parts else ""


def _body(rows: list[list[Item]], most_headings: int, most_names: int) -> list[str]:
    lines = [_OPENING.format(problems=counted(_findings_in(rows), "problem"))]
    lines += [_row(row, most_names) for row in rows[:most_headings]]
    if untold := _findings_in(rows[most_headings:]):
        lines.append(f"- And {counted(untold, 'more problem')}.")
    return lines


def _findings_in(rows: list[list[Item]]) -> int:
    return len({item.finding_id for row in rows for item in row})


def _row(items: list[Item], most_names: int) -> str:
    heading = items[0].heading
    details = list({(each.finding_id, each.path): each.detail for each in items}.values())
    told = [detail for detail in dict.fromkeys(details) if detail][:most_names]
    untold = sum(detail not in told for detail in details)
    listed = "; ".join([*told, f"and {untold:,} more"] if untold else told)
    row = f"- {heading}: {listed}." if told else f"- {heading}."
    return f"{row} {_REMARKS.get(heading, '')}".rstrip()


def _of_changes(items: list[Item]) -> str:
    """Each file counts once, under the first of its changes."""
    by_file: dict[str, Item] = {}
    for item in items:
        by_file.setdefault(item.path, item)
    names: dict[str, list[str]] = {}
    for item in by_file.values():
        names.setdefault(item.change, []).append(item.name)
    groups = list(names.items())
    clauses = [_clause(*group) for group in groups[:_MOST_CLAUSES]]
    if untold := sum(len(each) for _, each in groups[_MOST_CLAUSES:]):
        clauses.append(f"{counted(untold, 'more file')} changed")
    return f"{'; '.join(clauses)}. Run `memory-doctor review` to keep that or take it back."


def _clause(change: str, names: list[str]) -> str:
    if len(names) > _MOST_NAMES_PER_CLAUSE:
        names = [names[0], counted(len(names) - 1, "more file")]
    return f"{' and '.join(names)} {change.format(was='were' if names[1:] else 'was')}"


def _of_faults(items: list[Item]) -> str:
    heading, name = items[0].heading, items[0].name
    what = f"{heading[0].lower()}{heading[1:]}" + (f": {name}" if name else "")
    more = f", and {counted(len(items) - 1, 'more problem')}" if items[1:] else ""
    return f"{what}{more}. Run `memory-doctor doctor` to see what to do."
