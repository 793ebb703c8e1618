"""The tool `check_memory`: the brief, with what the diagnosis could not see."""

from collections.abc import Iterator, Sequence

from gateway.mcp.tool import Arguments, Reads, Tool
from gateway.mcp.wording import about, bounded
from memory_doctor import Diagnosis
from memory_doctor.report.brief import items_of
from memory_doctor.report.merging import unchecked_among
from memory_doctor.report.wording import brief_text
from memory_doctor.text import counted

_NO_FAULT = "Memory Doctor found no error or warning in what it checked."


def _answer(arguments: Arguments, reads: Reads, diagnoses: Sequence[Diagnosis]) -> str:
    items = items_of(diagnoses)
    lines = [about(diagnoses), *_blind_spots(diagnoses)]
    if shrunk := {item.path for item in items if item.change and not item.heading}:
        files = counted(len(shrunk), "file")
        lines.append(f"{files} lost much text, with no sign of an accident. `memory_changes` lists that.")
    return bounded(lines, brief_text(items) or _NO_FAULT)


def _blind_spots(diagnoses: Sequence[Diagnosis]) -> Iterator[str]:
    if any(each.options.baseline is None and each.facts.versioned for each in diagnoses):
        yield "Lost text could not be looked for in files that have no snapshot yet."
    if unread := {name for each in diagnoses for name in each.unread}:
        yield f"{counted(len(unread), 'file or folder', 'files or folders')} could not be read."
    if unchecked := {path for own in unchecked_among([each.inventory for each in diagnoses]) for path in own}:
        yield f"Not checked: {counted(len(unchecked), 'file')} in the project that may be for another host."


CHECK_MEMORY = Tool(
    "check_memory",
    "What is wrong with my memory?",
    "Check your long-term memory and instruction files for faults, such as text that is cut from the prompt, "
    "notes that were wiped or never load, dead links and stored credentials. Use it when you seem to have "
    "forgotten something, or the user asks whether your memory works.",
    Arguments,
    _answer,
)
