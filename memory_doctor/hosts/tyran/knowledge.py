"""Faults of the knowledge store as a whole, and of entries that its schema lets pass."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path

from memory_doctor.core.problem import Problem
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.schemas import Entry, Knowledge

_BRIEF_CHARACTERS = 4000
# The signs around an entry's fields in a brief, and around its `applies_to`.
_ROW_SIGNS, _SCOPE_SIGNS = 15, 15


def check_knowledge(folder: Path, files: Mapping[Path, Knowledge]) -> Iterator[Problem]:
    usable: dict[str, Entry] = {}
    for path, knowledge in files.items():
        refusals = list(_refusals(path, knowledge))
        yield from refusals
        if refusals:
            continue
        numbered = {f"entries[{number}]": entry for number, entry in enumerate(knowledge.entries)}
        for where, entry in numbered.items():
            if len(entry.text) > _BRIEF_CHARACTERS:
                detail = (
                    f"{where} holds {len(entry.text):,} characters, and a whole brief {_BRIEF_CHARACTERS:,}."
                )
                yield problem("knowledge-entry-oversized", path, detail, key=entry.id)
            if entry.id in usable:
                yield problem(
                    "knowledge-duplicate-id", path, f"{where} has an id of an earlier file.", key=entry.id
                )
        if not any(entry.id in usable for entry in knowledge.entries):
            usable |= {entry.id: entry for entry in knowledge.entries}
    yield from _reach(folder, list(usable.values()))


def _refusals(path: Path, knowledge: Knowledge) -> Iterator[Problem]:
    seen = set()
    for number, entry in enumerate(knowledge.entries):
        where = f"entries[{number}]"
        if entry.id in seen:
            yield problem("knowledge-invalid", path, f"{where}.id is used twice in this file.", subject=where)
        if entry.id in entry.superseded:
            yield problem(
                "knowledge-invalid", path, f"{where}.supersedes names the entry itself.", subject=where
            )
        seen.add(entry.id)


def _reach(folder: Path, entries: list[Entry]) -> Iterator[Problem]:
    retired = {old for entry in entries for old in entry.superseded}
    live = sorted(
        (entry for entry in entries if entry.id not in retired), key=lambda entry: -entry.confidence
    )
    fitting = max(1, sum(total <= _BRIEF_CHARACTERS for total in accumulate(map(_cost, live))))
    if fitting < len(live):
        detail = f"Only {fitting:,} of {len(live):,} live entries fit in one brief."
        yield problem("knowledge-store-unreachable", folder, detail)


def _cost(entry: Entry) -> int:
    fields = (entry.id, entry.kind, f"{entry.confidence:g}", " ".join(entry.text.split()))
    scope = _SCOPE_SIGNS + sum(len(str(glob)) + 2 for glob in entry.applies_to) if entry.applies_to else 0
    return _ROW_SIGNS + sum(map(len, fields)) + scope
