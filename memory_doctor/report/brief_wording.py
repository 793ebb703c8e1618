"""What the brief calls each kind of fault. These are the only words of a finding that reach a model."""

from memory_doctor.core.problem import Problem

CUT = "Cut from the prompt"
LOST = "Lost text"

# Among findings of one severity, those that stand earlier here are told first.
_BY_CODE = {
    "load.truncated": CUT,
    "history.shrunk": LOST,
    "history.note_missing": LOST,
    "history.agent_missing": LOST,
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


def heading_of(problem: Problem) -> str:
    """A phrase for the fault. Where only a general one is known, the code follows it."""
    code = problem.code
    if code.name == "load.truncated" and problem.line is None:
        return "Cut from the prompt of some models"
    return _BY_CODE.get(code.name) or f"{_BY_AREA.get(code.area, 'Another fault')} ({code.name})"


def urgency_of(problem: Problem) -> tuple[bool, int]:
    """Sorts errors before warnings, and within each what keeps text from the agent before the rest."""
    return problem.code.severity != "error", _ORDER.get(problem.code.name, len(_ORDER))
