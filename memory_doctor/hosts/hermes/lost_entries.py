"""Puts lost lines back into a Hermes store, entry by entry, so that its layout holds."""

from collections.abc import Sequence, Set
from pathlib import Path

from memory_doctor.changes.lines import keys_of
from memory_doctor.core.agent import Agent
from memory_doctor.cures.losses.alignment import align
from memory_doctor.cures.losses.line_kinds import outline
from memory_doctor.cures.losses.lines import Reinsert
from memory_doctor.cures.losses.reinsertion import reinsert
from memory_doctor.hosts.hermes.entries import STORES, join_entries, split_entries


def reinsert_for(agent: Agent, path: Path) -> Reinsert:
    return reinsert_entries if any(path == agent.workspace / each.name for each in STORES) else reinsert


def reinsert_entries(earlier: Sequence[str], present: Sequence[str], lost: Set[bytes]) -> list[str]:
    """Like `reinsert`. A line returns to its entry, and a whole entry to its place among the others."""
    old, new = (split_entries("\n".join(lines)) for lines in (earlier, present))
    places = _places(old, new, lost)
    # The first group is for what goes before all present entries.
    groups: list[list[str]] = [[], *([entry] for entry in new)]
    group = groups[0]
    for index, entry in enumerate(old):
        has_lost = not lost.isdisjoint(keys_of(entry.encode()))
        if index in places:
            group = groups[places[index] + 1]
            if has_lost:
                group[0] = "\n".join(reinsert(entry.split("\n"), group[0].split("\n"), lost)).strip()
        elif has_lost:
            group.append("\n".join(reinsert(entry.split("\n"), [], lost)).strip())
    return join_entries(entry for group in groups for entry in group).split("\n")


def _places(old: Sequence[str], new: Sequence[str], lost: Set[bytes]) -> dict[int, int]:
    """By an old entry's index, that of the present entry which holds a line of it."""
    was, now = (
        [(n, line) for n, entry in enumerate(each) for line in entry.split("\n")] for each in (old, new)
    )
    rows = outline([line for _, line in was])
    pairs = align(rows, outline([line for _, line in now]), lost)
    return {was[index][0]: now[place][0] for index, place in sorted(pairs.items()) if rows[index].is_content}
