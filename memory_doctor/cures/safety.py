"""Checks whether a cure is safe. Each function gives the reason why it is not, as a sentence, or None."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memory_doctor.changes.lines import utf8_of
from memory_doctor.core.source import Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import FileChange
from memory_doctor.cures.overflow.archive import is_pointer
from memory_doctor.cures.plan import Planned
from memory_doctor.markdown.parse import is_markdown
from memory_doctor.notes.tree import note_bytes
from memory_doctor.report.findings import Identified
from memory_doctor.text import counted

# Mending a link changes its line, and so does moving the line to another folder.
_LINK = re.compile(r"\[\[[^\[\]]*\]\]|(?:\[[^\[\]]*)?\]\([^()]*\)|(?<=\]:)\s*\S+")
_TEXT = re.compile(r"[^\s\ufeff§*_=|:-]")


def fault_of_its_own(ctx: CureContext, group: Sequence[Identified], planned: Planned) -> str | None:
    """Check what the changes themselves show."""
    if all(each.problem.code.severity == "info" for each in group):
        return "It ends no error or warning."
    if planned.cure.is_partial:
        return "A part of the fault may stay."
    if other := next((path for path in planned.paths if not _is_own_memory(ctx, path, planned)), None):
        return f"It changes {ctx.name(other)}, which is not the agent's own memory."
    if gone := _gone_from_memory(planned.cure.changes):
        return f"It removes or changes {counted(gone, 'line')}."
    return None


def fault_in_the_prompt(before: CureContext, now: CureContext) -> str | None:
    """Check that every line which reached the prompt still does, but for the fewest that make way."""
    was, later = (
        {each.path: each for each in ctx.diagnosis.facts.sources if each.fate in ("loaded", "cut")}
        for ctx in (before, now)
    )
    if added := [path for path, each in later.items() if each.role == "instructions" and path not in was]:
        return f"It has {before.name(added[0])} load as instructions."
    for path, source in was.items():
        after = later.get(path)
        if after is None or _state(after) != _state(source):
            kept = list(_prompt_lines(now, after)) if after else []
            left = _not_among(_prompt_lines(before, source), kept)
            if left and not (after and _made_way(left, kept, _lines(before, source), after)):
                return f"It takes {counted(len(left), 'line')} of {before.name(path)} out of the prompt."
    return None


def _is_own_memory(ctx: CureContext, path: Path, planned: Planned) -> bool:
    agent, source = ctx.agent, ctx.source(path)
    project = agent.project_folder
    is_the_hosts = agent.state_folder is not None and path.is_relative_to(agent.state_folder)
    if project and path.is_relative_to(project) and not is_the_hosts:
        return False
    if any(path == each.target for each in planned.folders):
        return True
    is_memory = source.role != "instructions" if source else path.is_relative_to(agent.workspace)
    return is_memory and is_markdown(path)


def _gone_from_memory(changes: Sequence[FileChange]) -> int:
    before = (line for each in changes for line in _split(each.before or b""))
    return len(_not_among(before, [line for each in changes for line in _split(each.after)]))


def _made_way(left: Sequence[str], kept: Sequence[str], had: Sequence[str], after: Source) -> bool:
    """Whether only a pointer is new in the prompt, and the file is too full for one more line to stay."""
    if after.load is None or not any(map(is_pointer, kept)) or _not_among(kept, had):
        return False
    spare = after.load.limit - after.load.size
    # A paragraph takes a blank line with it.
    return spare < (2 if after.load.unit == "lines" else max(map(len, left)) + 4)


def _not_among(lines: Iterable[str], others: Sequence[str]) -> list[str]:
    """The lines with text that the others have neither as they are, nor with a link mended."""
    own, known = dict.fromkeys(lines), set(others)
    mended = {_LINK.sub("", line) for line in known.difference(own)}
    missing = (line for line in own if line not in known and _TEXT.search(line) and not is_pointer(line))
    return [line for line in missing if _LINK.sub("", line) not in mended]


def _state(source: Source) -> object:
    facts = source.note and source.note.facts
    return facts and facts.sha256, source.load and source.load.lost_lines, source.stripped, source.blocked


def _prompt_lines(ctx: CureContext, source: Source) -> Iterator[str]:
    absent = source.absent_lines()
    return (line for number, line in enumerate(_lines(ctx, source), 1) if number not in absent)


def _lines(ctx: CureContext, source: Source) -> list[str]:
    return _split(note_bytes(ctx.disk, source.note)) if source.note and source.note.facts else []


def _split(data: bytes) -> list[str]:
    return [line.strip() for line in utf8_of(data).decode().split("\n")]
