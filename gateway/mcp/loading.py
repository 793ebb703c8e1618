"""The tool `memory_load`: what reaches the prompt, what does not, and how much room is left."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gateway.mcp.tool import Arguments, Reads, Tool
from gateway.mcp.wording import (
    QUOTES_ARE_NAMES,
    about,
    agent_name,
    bounded,
    file_name,
    folder_lines,
    is_unseen,
    listed,
    obstacle,
)
from memory_doctor import Agent, Diagnosis
from memory_doctor.checks.load import UNIT_NAMES
from memory_doctor.core.source import Load, Source
from memory_doctor.report.payloads import is_only_a_skill
from memory_doctor.terms import Unit
from memory_doctor.text import counted, line_range

_MOST_FILES = 12
_MOST_OUT_OF_REACH = 3
_SKILL_FATES = {"loaded": "listed", "cut": "listed without the whole description", "never": "not listed"}
_SHARED_BUDGET = "Where a host has one budget for several files, what one gains is taken from the later ones."
_HAS_ROOM = "Keep what you save within the room that is left."
_IS_FULL = (
    "Add nothing to a file that has no room. Tell the user, and that `memory-doctor doctor` shows them how "
    "to make room. Remove no text because of this answer: that is the user's decision."
)


def _answer(arguments: Arguments, reads: Reads, diagnoses: Sequence[Diagnosis]) -> str:
    shown = list(_with_own_files(diagnoses))
    lines = [line for each in shown if not is_unseen(each.agent) for line in _agent_lines(each)]
    loads = [source.load for each in shown for source in _in_prompt(each) if source.load]
    is_full = any(load.is_over or load.size >= load.limit for load in loads)
    closing = _IS_FULL if is_full else _HAS_ROOM if loads else "No limit is known for these files."
    folders = folder_lines((each.agent for each in shown), "\n".join(lines))
    return bounded([f"{about(shown)} {QUOTES_ARE_NAMES}", *folders, *lines], closing)


def _with_own_files(diagnoses: Sequence[Diagnosis]) -> Iterator[Diagnosis]:
    """Leave out an agent whose files an earlier one of its host has listed, as a project has the user's."""
    seen: set[tuple[str, str]] = set()
    for each in diagnoses:
        files = {(each.agent.kind, source.path) for source in each.facts.sources}
        if each is diagnoses[0] or is_unseen(each.agent) or not files <= seen:
            yield each
        seen |= files


def _in_prompt(diagnosis: Diagnosis) -> list[Source]:
    return [each for each in _files(diagnosis) if each.fate in ("loaded", "cut")]


def _files(diagnosis: Diagnosis) -> list[Source]:
    return [each for each in diagnosis.facts.sources if not is_only_a_skill(each)]


def _agent_lines(diagnosis: Diagnosis) -> Iterator[str]:
    agent, loaded, inventory = diagnosis.agent, _in_prompt(diagnosis), diagnosis.inventory
    files, tokens = counted(len(loaded), "file"), counted(inventory.tokens or 0, "token")
    yield f"{agent_name(agent)} loads {files} at the start, and about {tokens} in all."
    # Where not all can be listed, those that lose text come first, and then those that have a limit.
    ranked = sorted(loaded, key=lambda each: (not (each.load and each.load.is_over), each.load is None))
    yield from (_file_line(agent, each) for each in sorted(ranked[:_MOST_FILES], key=loaded.index))
    if ranked[_MOST_FILES:]:
        yield f"- And {counted(len(ranked) - _MOST_FILES, 'more file')}."
    if sum(each.load is not None and each.role == "instructions" for each in loaded) > 1:
        yield _SHARED_BUDGET
    if on_demand := sum(each.fate == "on_demand" for each in _files(diagnosis)):
        yield f"Not in the prompt, but within reach: {counted(on_demand, 'file')}."
    yield from _out_of_reach(diagnosis)
    if skills := Counter(skill.fate for skill in inventory.skills or ()):
        yield f"Skills: {', '.join(f'{count:,} {_SKILL_FATES[fate]}' for fate, count in skills.items())}."


def _file_line(agent: Agent, source: Source) -> str:
    size = _measure(source.load) if source.load else "loads whole"
    blocked = [line_range(*lines) for lines in source.blocked]
    withheld = f" The host's scanner withholds {listed(blocked)}." if blocked else ""
    return f"- {file_name(agent, source.path)}: {size}.{withheld}"


def _measure(load: Load) -> str:
    assumed = " (the host's default limit)" if load.assumed else ""
    size = f"{load.size:,} of {_amount(load.unit, load.limit)}{assumed}"
    if load.lost_lines:
        return f"{size}. No room: the host cuts {line_range(*load.lost_lines)} from the prompt"
    if load.size >= load.limit:
        return f"{size}. No room"
    rooms = filter(None, [(load.unit, load.limit - load.size), load.other_room])
    return f"{size}. Room left: {', and at most '.join(_amount(*room) for room in rooms)}"


def _amount(unit: Unit, number: int) -> str:
    return counted(number, UNIT_NAMES[unit].removesuffix("s"))


def _out_of_reach(diagnosis: Diagnosis) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for each in _files(diagnosis):
        if each.fate == "never":
            by_reason.setdefault(obstacle(each.reason), []).append(file_name(diagnosis.agent, each.path))
    for reason, names in by_reason.items():
        yield f"Out of reach, {reason}: {listed(names, _MOST_OUT_OF_REACH)}."


MEMORY_LOAD = Tool(
    "memory_load",
    "What loads, and how much room is left?",
    "List the memory and instruction files that reach your prompt at the start of a conversation, with the "
    "room left under each limit, and those that never load. Use it before you save to memory: what goes past "
    "a limit is cut from the prompt, or refused.",
    Arguments,
    _answer,
)
