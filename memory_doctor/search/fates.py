"""Says what becomes of some lines of a source. It reads the source's record, and works nothing out again."""

import os
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from memory_doctor.core.source import Lines, Source
from memory_doctor.models.validation import Finding
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.text import line_range

LineFate = Literal["loaded", "on_demand", "never", "lost"]


class Explanation(NamedTuple):
    """`reason` is a word for programs, and `sentence` says it all to a person."""

    fate: LineFate
    reason: str | None
    sentence: str


_ROUTES = {
    "listed": "the index leads the agent to this note",
    "indexed": "the agent's memory search can find this note",
    "path rule": "this rule loads when a matching file is opened",
    "in the folder": "the agent can open this file",
}
_OBSTACLES = {
    "unlisted": "In a note that the agent is never led to",
    "not indexed": "Not yet indexed",
    "not checked": "In a file that is not known to reach the agent",
}
# For these reasons the finding to cure is about the index, and not about the file that holds the words.
_CODES_OF_THE_INDEX = {
    "unlisted": ("load.truncated", "load.no_index", "load.refused"),
    "not indexed": ("backend.index.dirty", "backend.index.empty"),
}
_CODES_OF_THE_FILE = {
    "cut": ("load.truncated",),
    "blocked": ("load.blocked",),
    "refused": ("load.refused", "load.ignored"),
    "unlisted": ("content.unlisted",),
    "shadowed": ("load.shadowed", "load.ignored"),
    "wrong place": ("load.ignored", "load.skill_ignored"),
}


def explain(source: Source, lines: Lines) -> Explanation:
    """The fate of these lines, which is that of the one that fares worst."""
    if source.fate == "never":
        opening = _OBSTACLES.get(source.reason or "", "In a file that the host does not load")
        return Explanation("never", source.reason, f"{opening}: {source.detail or source.reason}.")
    if _overlaps(lines, source.blocked):
        return Explanation("never", "blocked", "In an entry that the host's scanner keeps out of the prompt.")
    if _overlaps(lines, source.stripped):
        return Explanation("never", "stripped", "In a comment or frontmatter, which the host strips.")
    if (cut := source.load and source.load.lost_lines) and _overlaps(lines, [cut]):
        where = f"On {line_range(*lines)}, past the cut"
        return Explanation("never", "cut", f"{where}: the host cuts {line_range(*cut)} from the prompt.")
    if source.fate == "on_demand" and source.listing and source.reason == "listed":
        what = "skill" if source.is_skill else "subagent"
        return Explanation(
            "on_demand", "listed", f"In a {what} that the prompt lists. It loads when it is used."
        )
    if source.fate == "on_demand":
        route = source.detail or _ROUTES.get(source.reason or "", "the agent can get to it")
        route = f"it loads {route}" if route.startswith("when ") else route
        return Explanation("on_demand", source.reason, f"Not in the prompt, but within reach: {route}.")
    return Explanation("loaded", None, "In the prompt at the start of every conversation.")


def finding_to_cure(diagnosis: Diagnosis, path: str, reason: str | None) -> Finding | None:
    """The finding whose command would bring this file's lines within the agent's reach, if there is one."""
    own = curable_finding(diagnosis, _CODES_OF_THE_FILE.get(reason or "", ()), path)
    index = os.path.join(diagnosis.agent.workspace, "MEMORY.md") if reason == "unlisted" else None
    return own or curable_finding(diagnosis, _CODES_OF_THE_INDEX.get(reason or "", ()), index)


def curable_finding(diagnosis: Diagnosis, codes: Collection[str], path: str | None) -> Finding | None:
    """The first finding with one of these codes that has a cure, at this path if one is given."""
    findings = (
        diagnosis.finding(each)
        for each in diagnosis.identified
        if each.problem.code.name in codes and path in (None, str(each.problem.path))
    )
    return next((finding for finding in findings if finding.cure), None)


def _overlaps(lines: Lines, runs: Iterable[Lines]) -> bool:
    return any(first <= lines[1] and lines[0] <= last for first, last in runs)
