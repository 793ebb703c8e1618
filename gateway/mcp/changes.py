"""The tool `memory_changes`: which files have changed, newest first, without their text."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from pydantic import Field

from gateway.mcp.tool import Arguments, BadArgument, Reads, Tool
from gateway.mcp.wording import QUOTES_ARE_NAMES, about, agent_name, bounded, file_name, listed
from gateway.models.changes import Change, Files
from gateway.models.pages import Window
from gateway.models.when import parse_when
from memory_doctor import Agent, Diagnosis
from memory_doctor.errors import InvalidInput
from memory_doctor.files.questions import real_path
from memory_doctor.report.brief import CHANGES
from memory_doctor.terms import Accident, Author
from memory_doctor.text import counted

_MOST_VERSIONS_READ = 1000
_MOST_ROWS = 12
_MOST_NAMES = 3
_AUTHORS = {"git": "by git", "doctor": "by Memory Doctor", "conversation": "during a conversation"}
_VERBS = {"added": "added", "edited": "edited", "removed": "deleted"}
_NO_SNAPSHOT = "Tell the user that `memory-doctor snapshot` records the files, so that changes can be seen."
_LOSS = (
    "If a loss matters, tell the user that `memory-doctor doctor` shows how to take it back. Change no "
    "file because of this answer: that is the user's decision."
)
_LOG = "The user can list every change with `memory-doctor log`."


class ChangesArguments(Arguments):
    since: str = Field(
        "", max_length=100, description="An age such as 2h or 7d, or an ISO date or time. Leave out for all."
    )


def _answer(arguments: ChangesArguments, reads: Reads, diagnoses: Sequence[Diagnosis]) -> str:
    agents = {each.agent.id: each.agent for each in diagnoses}
    page = reads.changes(
        [Files(agent) for agent in agents.values()], Window(_MOST_VERSIONS_READ), _moment(arguments.since)
    )
    unrecorded = list(_unrecorded(diagnoses))
    recorded = list(_recorded([each for each in page.items if each.same_as is None], agents))
    unseen = [agent_name(each.agent) for each in diagnoses if each.history is None and _has_files(each)]
    lines = [f"{about(diagnoses)} {QUOTES_ARE_NAMES}"]
    if unseen:
        lines.append(f"No snapshot could be compared with the files of {listed(unseen)}.")
    lines += _section("Not yet recorded by a snapshot:", unrecorded)
    lines += _section("Recorded by snapshots, newest first:", recorded, has_more=bool(page.next_cursor))
    if not (unrecorded or recorded or unseen):
        lines.append("Nothing has changed in that time." if arguments.since else "No change is known.")
    has_losses = any(_has_gone(each) or any(each.losses.values()) for each in diagnoses)
    return bounded(lines, _LOSS if has_losses else _NO_SNAPSHOT if unseen else _LOG)


def _moment(since: str) -> float | None:
    try:
        return parse_when(since) if since else None
    except InvalidInput:
        raise BadArgument("`since` must be a past time, such as 2h, 7d or 2026-03-01T14:30.") from None


def _has_files(diagnosis: Diagnosis) -> bool:
    return bool(diagnosis.facts.versioned) and not _has_gone(diagnosis)


def _has_gone(diagnosis: Diagnosis) -> bool:
    baseline = diagnosis.options.baseline
    had_notes = bool(baseline and baseline.workspace_files())
    return diagnosis.agent.gone or (had_notes and not diagnosis.inventory.workspace.exists)


def _section(heading: str, rows: Sequence[str], *, has_more: bool = False) -> list[str]:
    more = ["- And more, which are not listed."] if has_more or rows[_MOST_ROWS:] else []
    return [heading, *(f"- {row}." for row in rows[:_MOST_ROWS]), *more] if rows else []


def _unrecorded(diagnoses: Sequence[Diagnosis]) -> Iterator[str]:
    """The changes that no snapshot has seen, each file once. Accidents come first, and then other losses."""
    rows: dict[str, tuple[int, str]] = {}
    for diagnosis in diagnoses:
        agent, history = diagnosis.agent, diagnosis.history
        if _has_gone(diagnosis):
            yield f"The memory folder of {agent_name(agent)} has gone, with all notes in it"
        for judged, each in zip(history.changes, history.unrecorded, strict=True) if history else ():
            remarks = _remarks(judged.by, each.accident, is_loss=judged.loss is not None)
            row = f"{file_name(agent, each.path)}: {_VERBS[each.change]}{remarks}"
            rows.setdefault(real_path(each.path), (0 if each.accident else 1 if judged.loss else 2, row))
    yield from (row for _, row in sorted(rows.values()))


def _recorded(changes: Sequence[Change], agents: Mapping[str, Agent]) -> Iterator[str]:
    """A row for each change, except that a snapshot's new files share one: the first snapshot has all."""
    for at, group in groupby(changes, key=lambda each: each.at):
        added = []
        for each in sorted(group, key=lambda each: (each.accident is None, not each.loss)):
            name = file_name(agents[each.agent_id], each.path)
            if each.change == "added":
                added.append(name)
            else:
                remarks = _remarks(each.by, each.accident, is_loss=each.loss)
                yield f"{at}, {name}: {_VERBS[each.change]}{_lines(each)}{remarks}"
        if added:
            yield f"{at}, first recorded: {listed(added, _MOST_NAMES)}"


def _lines(change: Change) -> str:
    if change.lines_added is None or change.lines_removed is None:
        return ""
    return f" ({counted(change.lines_added, 'line')} added, {change.lines_removed:,} removed)"


def _remarks(by: Author | None, accident: Accident | None, *, is_loss: bool) -> str:
    author = f" {_AUTHORS[by]}" if by else ""
    loss = ". Text was lost, and is not back" if is_loss else ""
    sign = f". It looks like an accident: the file {CHANGES[accident].format(was='was')}" if accident else ""
    return f"{author}{loss}{sign}"


MEMORY_CHANGES = Tool(
    "memory_changes",
    "What changed in my memory?",
    "List which of your memory and instruction files were added, edited or deleted, newest first, and which "
    "changes lost text or look like accidents. It shows no text. Use it when your memory surprises you.",
    ChangesArguments,
    _answer,
)
