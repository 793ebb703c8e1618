"""What a model or a host left in a note by accident."""

import os
from collections.abc import Iterable, Iterator, Sequence

from memory_doctor.checks.content import listed_places
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.scan.junk import Junk
from memory_doctor.scan.note_facts import Flaws
from memory_doctor.text import counted

JUNK = declare(
    "content.junk",
    "warn",
    "A loaded or searched note holds chat-template tokens or raw tool calls outside code. A model that reads "
    "them tends to write more of them. Info for entries that were promoted to MEMORY.md and never recalled.",
    "Remove the tokens and tool calls with `memory-doctor fix`, or put them in backticks if the note is "
    "about them.",
    curable=True,
)
_UNRECALLED = JUNK.as_info().advising(
    "Remove the entries tagged recalls=0 that are not worth their room, each with the marker line above it. "
    "`memory-doctor fix` removes them all."
)
# A note that is not in the search index yet will be, so it counts as searched.
_PASSING_OBSTACLES = ("not indexed", "not checked")


def check_junk(sources: Iterable[Source]) -> Iterator[Problem]:
    for source in sources:
        flaws = source.note and source.note.facts and source.note.facts.flaws
        if flaws and flaws.junk and _is_read(source):
            if leaked := [each for each in flaws.junk if each.kind != "unrecalled"]:
                yield _leaked(source.path, leaked)
            if flaws.unrecalled_size and os.path.basename(source.path).lower() == "memory.md":
                yield _unrecalled(source, flaws)


def _is_read(source: Source) -> bool:
    return not source.borrowed and (source.fate != "never" or source.reason in _PASSING_OBSTACLES)


def _leaked(path: str, junk: Sequence[Junk]) -> Problem:
    names = {"template token": "chat-template tokens", "tool call": "raw tool calls"}
    kinds = " and ".join(sorted({names[each.kind] for each in junk}))
    lines = sorted({each.first for each in junk})
    places, remark = listed_places([(path, line) for line in lines])
    message = f"This note holds {kinds} in {counted(len(lines), 'place')}.{remark}"
    return Problem(JUNK, message, path, lines[0], places=places)


def _unrecalled(source: Source, flaws: Flaws) -> Problem:
    entries = [each for each in flaws.junk if each.kind == "unrecalled"]
    size, load = flaws.unrecalled_size, source.load
    message = (
        f"This note holds {counted(len(entries), 'promoted entry', 'promoted entries')} "
        f"that no search had recalled, in {counted(size, 'character')}"
    )
    if load and load.unit == "utf16" and load.limit > 0:
        message += f": {size / load.limit:.0%} of its limit of {load.limit:,}"
    return Problem(_UNRECALLED, f"{message}.", source.path, entries[0].last, key="unrecalled")
