"""Picks what there is to tell a model or a user, and makes of each thing an item that is safe in a prompt.

A finding's message and advice can hold names and settings that someone else wrote, so neither is passed on.
Everything here is made of fixed words, numbers, and short names in quotes.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memory_doctor.changes.findings import LOSS_CODES, PROTECTED_CHANGED
from memory_doctor.changes.gone import AGENT_MISSING
from memory_doctor.checks.load import IMPORT_IGNORED
from memory_doctor.checks.workspace import WORKSPACE_MISSING
from memory_doctor.core.baseline import Baseline, path_named
from memory_doctor.core.problem import Problem
from memory_doctor.files.fence import is_within
from memory_doctor.files.questions import real_path
from memory_doctor.report.quoting import quoted_folder, quoted_name
from memory_doctor.report.wording import CUT, LOST, Item, brief_text
from memory_doctor.terms import SEVERITIES
from memory_doctor.text import counted, line_range

if TYPE_CHECKING:
    from memory_doctor.models.report import Brief
    from memory_doctor.report.diagnosis import Diagnosis

# What happened to a file, by the sign of an accident, or else by the kind of loss.
CHANGES = {
    "wiped": "{was} wiped",
    "garbled": "{was} garbled",
    "rolled_back": "went back to an older version",
    "log_overwritten": "{was} overwritten",
    "gutted": "lost nearly all text",
    "missing": "{was} deleted",
    "shrunk": "lost half or more of the text",
}
_CHANGED = "{was} changed"
_UNSEEN = "Not checked, as Memory Doctor cannot see the memory's folder"
_LOSS_CODES = frozenset(code.name for code in LOSS_CODES.values())
_FOLDER_CODES = frozenset({AGENT_MISSING.name, WORKSPACE_MISSING.name})

# Among findings of one severity, those that stand earlier here are told first.
_BY_CODE = {
    "load.truncated": CUT,
    "history.note_missing": LOST,
    "history.shrunk": LOST,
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
    "workspace.unmapped": _UNSEEN,
    "workspace.no_match": _UNSEEN,
    "workspace.edit_unfinished": "Half changed by an interrupted command, which the user must settle",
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
    "load.skill_ignored": "A skill that the host never lists",
    "load.skills_crowded": "Too many skills, so that some lose their description or their place",
    "load.heavy": "Much text that loads at every start",
    "content.stale": "Names a file or a script that does not exist",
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
    # Whether it is another agent's than the first. Its files go by their folder too, as all have a MEMORY.md.
    is_anothers: bool
    stored_names: dict[str, str]


def brief_of(diagnoses: Sequence["Diagnosis"]) -> "Brief":
    """One brief of all open errors and warnings of these agents, under the id of the first."""
    from memory_doctor.models.report import Brief  # the hook does without pydantic

    items = [item for item in items_of(diagnoses) if item.heading]
    return Brief(
        agent_id=diagnoses[0].agent.id if diagnoses else "",
        ok=not any(diagnosis.summary.errors for diagnosis in diagnoses),
        text=brief_text(items),
        finding_ids=list(dict.fromkeys(item.finding_id for item in items)),
    )


def items_of(diagnoses: Sequence["Diagnosis"]) -> list[Item]:
    """The open errors and warnings, the worst first, and then the large losses that are only information."""
    faults = {
        each.id: _Fault(each.id, each.problem, diagnosis, diagnosis is not diagnoses[0], names)
        for diagnosis, names in zip(diagnoses, map(_stored_names, diagnoses), strict=True)
        for each in diagnosis.identified
        if not each.dismissed
        and (each.problem.code.severity != "info" or each.problem.code.name in _LOSS_CODES)
    }
    return [item for fault in sorted(faults.values(), key=_urgency) for item in _items(fault)]


def _items(fault: _Fault) -> Iterator[Item]:
    problem, baseline = fault.problem, fault.diagnosis.options.baseline
    path, name = str(problem.path or ""), _name(fault, problem.path)
    item = Item(fault.id, 0, fault.id, path, name, _heading(problem), _detail(fault, name), "")
    if problem.code.name in _LOSS_CODES:
        for file, _ in problem.places or [(path, None)]:
            yield from _losses(fault, item._replace(path=str(file), name=_name(fault, file)))
    elif baseline and problem.code.name == PROTECTED_CHANGED.name:
        yield _protected_change(fault, item, baseline)
    elif baseline and problem.code.name in _FOLDER_CODES and baseline.workspace_files():
        yield item._replace(
            heading=LOST, detail=_lost(problem, "all", name), change="went missing, with all notes in it"
        )
    else:
        yield item


def _losses(fault: _Fault, item: Item) -> Iterator[Item]:
    """An item for each of a file's accidents, and then for each other loss of more than some lines."""
    losses = fault.diagnosis.losses[fault.stored_names[item.path]]
    is_serious = fault.problem.code.severity != "info"
    is_whole = any(each.accident == "wiped" or each.kind == "missing" for each in losses)
    lost = frozenset[int]().union(*(each.lines for each in losses))
    is_counted = all(each.loss.kept for each in losses)
    share = "all" if is_whole else counted(len(lost), "line") if is_counted else "lines"
    for each in sorted(losses, key=lambda each: (each.accident is None, -each.loss.note.version)):
        if each.accident or each.kind != "lines":
            yield item._replace(
                key=_key(item.path, "lost", each.loss.note.sha256),
                version=each.loss.note.version,
                heading=LOST if each.accident and is_serious else "",
                detail=_lost(fault.problem, share, item.name) + _recovered(fault),
                change=CHANGES["missing" if each.kind == "missing" else each.accident or each.kind],
            )


def _protected_change(fault: _Fault, item: Item, baseline: Baseline) -> Item:
    """The item for the file's latest change."""
    name, files = fault.stored_names[item.path], fault.diagnosis.facts.versioned
    now = next((note.facts.sha256 for note in files if note.name == name and note.facts), "")
    return item._replace(
        key=_key(item.path, "became", now),
        version=max((each.version for each in baseline.versions_of(name) if each.sha256 != now), default=0),
        change=_CHANGED if now else CHANGES["missing"],
    )


def _key(path: str, *text: str) -> str:
    """Names a change by its file and text, so that it is one change to all agents that keep the file."""
    named = os.fsencode("\0".join([real_path(path), *text]))
    return hashlib.sha256(named).hexdigest()[:16]


def _stored_names(diagnosis: "Diagnosis") -> dict[str, str]:
    """By path, the name that snapshots give to each file that has changed."""
    names = (*diagnosis.losses, *diagnosis.history.unreviewed) if diagnosis.history else ()
    return {str(path_named(diagnosis.agent.workspace, name)): name for name in names}


def _detail(fault: _Fault, name: str) -> str:
    problem = fault.problem
    if _heading(problem) == CUT:
        return f"{_cut_lines(fault)} of {name}{_folder(fault)}"
    return f"{name} at line {problem.line}" if name and problem.line else name


def _cut_lines(fault: _Fault) -> str:
    path = str(fault.problem.path)
    ranges = (load.lost_lines for load in fault.diagnosis.loads if str(load.path) == path)
    lost = next(filter(None, ranges), None)
    return line_range(*lost) if lost else f"line {fault.problem.line} and the rest"


def _lost(problem: Problem, share: str, name: str) -> str:
    has_copy = problem.is_curable or any(each.content and not each.blocked for each in problem.creations)
    return f"{share} of {name} ({'the user can bring it back' if has_copy else 'no copy is kept'})"


def _recovered(fault: _Fault) -> str:
    notes = [_name(fault, each) for each in fault.problem.recovered_in]
    more = f" and {len(notes) - 1:,} more" if notes[1:] else ""
    return f", which you can search for or read in the recovered note {notes[0]}{more}" if notes else ""


def _name(fault: _Fault, file: Path | str | None) -> str:
    """The file's quoted name, from the agent's folder that holds it. Empty for a fault without a file."""
    if not file:
        return ""
    path, root = os.path.normpath(file), _root(fault, file)
    return quoted_name(os.path.relpath(path, root) if root and root != path else os.path.basename(path))


def _folder(fault: _Fault) -> str:
    """Says which folder the name is counted from, if its path is plain enough for a prompt."""
    folder = quoted_folder(_root(fault, fault.problem.path or "") or "")
    return f" in {folder}" if folder else ""


def _root(fault: _Fault, file: Path | str) -> str | None:
    path, agent = os.path.normpath(file), fault.diagnosis.agent
    root = max((str(root) for root in agent.roots if is_within(path, str(root))), key=len, default=None)
    return str(agent.workspace.parent) if fault.is_anothers and root == str(agent.workspace) else root


def _heading(problem: Problem) -> str:
    """A phrase for the fault. Where only a general one is known, the code follows it."""
    code = problem.code
    if code.name == "load.truncated" and problem.line is None:
        return "Cut from the prompt of some models"
    if code.name == "load.ignored" and problem.message.startswith(IMPORT_IGNORED):
        return "Has an import that does not load"
    return _BY_CODE.get(code.name) or f"{_BY_AREA.get(code.area, 'Another fault')} ({code.name})"


def _urgency(fault: _Fault) -> tuple[int, int]:
    """Sorts by severity, and within each what keeps text from the agent before the rest."""
    code = fault.problem.code
    return SEVERITIES.index(code.severity), _ORDER.get(code.name, len(_ORDER))
