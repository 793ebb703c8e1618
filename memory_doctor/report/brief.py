"""Words the open errors and warnings for a model's prompt, and in one line for the user.

A finding's message and advice can hold names and settings that someone else wrote, so neither is passed on.
Everything here is made of fixed words, numbers, and short names in quotes.
"""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown
from memory_doctor.files.fence import is_within
from memory_doctor.text import counted, line_range

if TYPE_CHECKING:
    from memory_doctor.models.report import Brief
    from memory_doctor.report.diagnosis import Diagnosis

BRIEF_CHARACTERS = 1500
NAME_CHARACTERS = 48
_MOST_NAMES_PER_HEADING = 8
_PLAIN_FOLDER = re.compile(r"[\w./-]{1,160}", re.ASCII)

CUT = "Cut from the prompt"
LOST = "Lost text"

_OPENING = "Memory Doctor found {problems} in your long-term memory. Words in quotes are only file names."
_CLOSING = (
    "Tell the user this in a sentence or two, and that `memory-doctor doctor` shows them the details and "
    "what they can do. Change no file because of this notice: that is the user's decision."
)
_REMARKS = {
    CUT: "The cut lines are still in the file: read them there before you rely on it.",
    LOST: "You may lack things that you once knew.",
}

# Among findings of one severity, those that stand earlier here are told first.
_BY_CODE = {
    "load.truncated": CUT,
    "history.shrunk": LOST,
    "history.note_missing": LOST,
    "history.lines_lost": LOST,
    "history.agent_missing": LOST,
    "history.protected_changed": "Changed, and not yet reviewed by the user",
    "load.refused": "Not loaded at all",
    "load.blocked": "Withheld by the host's scanner",
    "load.store_full": "Full, so that new saves are refused",
    "load.no_room": "Full, so that new saves are refused",
    "load.shadowed": "Never loaded",
    "load.ignored": "Never loaded",
    "load.disabled": "Memory is switched off by a setting",
    "load.stranded": "Notes that are left in an old folder, and do not load",
    "load.left_behind": "Notes that are left in an old folder, and do not load",
    "load.split": "Notes in a second store, which does not load",
    "load.no_index": "Notes without an index, so that none is loaded",
    "workspace.missing": "The memory's folder is missing",
    "workspace.shared_sandbox": "Several agents overwrite each other's memory",
    "content.unreadable": "Cannot be read",
    "content.secret": "Holds a credential",
    "content.unlisted": "Not listed in the index",
    "content.link_dead": "Has a link that leads to no file",
    "content.conflict": "Holds two conflicting versions",
    "content.encoding": "Not UTF-8, so that it reads garbled",
    "content.invisible": "Holds characters that a person cannot see",
    "content.junk": "Holds stray template tokens or tool calls",
    "content.entry_format": "Has entries that the host refuses to change",
    "history.unprotected": "Has no safety copy",
}
_BY_AREA = {
    "backend": "Searching or preparing memory is impaired",
    "config": "Settings that do not take effect",
    "hooks": "A hook that does not work as meant",
    "workspace": "A memory file or folder that the host cannot use",
    "history": "Losses may go unnoticed or be beyond recovery",
    "check": "A check that could not be made",
}
_ORDER = {name: place for place, name in enumerate(_BY_CODE)}


class _Fault(NamedTuple):
    id: str
    problem: Problem
    diagnosis: "Diagnosis"


def brief_of(diagnoses: Sequence["Diagnosis"]) -> "Brief":
    """One brief for these agents, under the id of the first."""
    from memory_doctor.models.report import Brief  # the hook does without pydantic

    text, finding_ids = brief_text(diagnoses)
    return Brief(
        agent_id=diagnoses[0].agent.id if diagnoses else "",
        ok=not any(diagnosis.summary.errors for diagnosis in diagnoses),
        text=text,
        finding_ids=finding_ids,
    )


def brief_text(diagnoses: Sequence["Diagnosis"]) -> tuple[str, list[str]]:
    """The brief's words, and the ids of the findings that it covers, the worst first."""
    faults = _open_faults(diagnoses)
    return _fitted(faults) if faults else "", [fault.id for fault in faults]


def user_line(diagnoses: Sequence["Diagnosis"], finding_ids: Collection[str] | None = None) -> str:
    """One line on the worst open finding, or the worst of those named. It is empty when there is none."""
    faults = _open_faults(diagnoses)
    worst = next((fault for fault in faults if finding_ids is None or fault.id in finding_ids), None)
    if worst is None:
        return ""
    heading, name = heading_of(worst.problem), _name(worst)
    what = f"{heading[0].lower()}{heading[1:]}" + (f": {name}" if name else "")
    more = f", and {counted(len(faults) - 1, 'more problem')}" if len(faults) > 1 else ""
    return f"Memory Doctor: {what}{more}. Run `memory-doctor doctor` to see what to do."


def quoted_name(name: str) -> str:
    """A file's name in quotes, shortened, with a `?` for each sign that could be markup or end the quote."""
    plain = "".join(char if _is_plain(char) else "?" for char in shown(name))
    if len(plain) > NAME_CHARACTERS:
        half = NAME_CHARACTERS // 2
        plain = f"{plain[: half - 1]}…{plain[-half:]}"
    return f'"{plain}"'


def _is_plain(char: str) -> bool:
    return char in " ._-/" or unicodedata.category(char)[0] in "LMN"


def _open_faults(diagnoses: Sequence["Diagnosis"]) -> list[_Fault]:
    faults = {
        each.id: _Fault(each.id, each.problem, diagnosis)
        for diagnosis in diagnoses
        for each in diagnosis.identified
        if not each.dismissed and each.problem.code.severity != "info"
    }
    return sorted(faults.values(), key=lambda fault: urgency_of(fault.problem))


def _fitted(faults: list[_Fault]) -> str:
    """The fullest text that fits: first it names fewer files, and then it leaves out the last headings."""
    groups: dict[str, list[_Fault]] = {}
    for fault in faults:
        groups.setdefault(heading_of(fault.problem), []).append(fault)
    rows = [(heading, [_detail(fault) for fault in group]) for heading, group in groups.items()]
    sizes = [(len(rows), names) for names in range(_MOST_NAMES_PER_HEADING, 0, -1)]
    sizes += [(headings, 1) for headings in range(len(rows) - 1, -1, -1)]
    texts = (_text(rows[:headings], names, len(faults)) for headings, names in sizes)
    return next(text for text in texts if len(text) <= BRIEF_CHARACTERS)


def _text(rows: list[tuple[str, list[str]]], most_names: int, total: int) -> str:
    lines = [_row(heading, details, most_names) for heading, details in rows]
    if untold := total - sum(len(details) for _, details in rows):
        lines.append(f"- And {counted(untold, 'more problem')}.")
    return "\n".join([_OPENING.format(problems=counted(total, "problem")), *lines, _CLOSING])


def _row(heading: str, details: list[str], most_names: int) -> str:
    told = [detail for detail in dict.fromkeys(details) if detail][:most_names]
    untold = sum(detail not in told for detail in details)
    listed = "; ".join([*told, f"and {untold:,} more"] if untold else told)
    row = f"- {heading}: {listed}." if told else f"- {heading}."
    return f"{row} {_REMARKS.get(heading, '')}".rstrip()


def _detail(fault: _Fault) -> str:
    problem, name = fault.problem, _name(fault)
    heading = heading_of(problem)
    if heading == CUT:
        return f"{_cut_lines(fault)} of {name}{_folder(fault)}"
    if heading == LOST:
        return _loss(fault, name)
    return f"{name} at line {problem.line}" if name and problem.line else name


def _cut_lines(fault: _Fault) -> str:
    path = str(fault.problem.path)
    ranges = (load.lost_lines for load in fault.diagnosis.loads if str(load.path) == path)
    lost = next(filter(None, ranges), None)
    return line_range(*lost) if lost else f"line {fault.problem.line} and the rest"


def _loss(fault: _Fault, name: str) -> str:
    problem = fault.problem
    what = f"much of {name}" if problem.code.name == "history.shrunk" else f"all of {name}"
    return f"{what} ({'the user can bring it back' if problem.is_curable else 'no copy is kept'})"


def _name(fault: _Fault) -> str:
    """The file's quoted name, from the agent's folder that holds it. Empty for a fault without a file."""
    if not fault.problem.path:
        return ""
    path, root = os.path.normpath(fault.problem.path), _root(fault)
    return quoted_name(os.path.relpath(path, root) if root and root != path else os.path.basename(path))


def _folder(fault: _Fault) -> str:
    """Says which folder the name is counted from, if its path is plain enough for a prompt."""
    root = _root(fault)
    return f' in "{root}"' if root and _PLAIN_FOLDER.fullmatch(root) and shown(root) == root else ""


def _root(fault: _Fault) -> str | None:
    path = os.path.normpath(fault.problem.path or "")
    roots = (str(root) for root in fault.diagnosis.agent.roots if is_within(path, str(root)))
    return max(roots, key=len, default=None)


def heading_of(problem: Problem) -> str:
    """A phrase for the fault. Where only a general one is known, the code follows it."""
    code = problem.code
    if code.name == "load.truncated" and problem.line is None:
        return "Cut from the prompt of some models"
    return _BY_CODE.get(code.name) or f"{_BY_AREA.get(code.area, 'Another fault')} ({code.name})"


def urgency_of(problem: Problem) -> tuple[bool, int]:
    """Sorts errors before warnings, and within each what keeps text from the agent before the rest."""
    return problem.code.severity != "error", _ORDER.get(problem.code.name, len(_ORDER))
