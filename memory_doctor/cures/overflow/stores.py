"""Cures a Hermes store that has no room for another entry."""

from collections.abc import Sequence

from memory_doctor.checks.load import NO_ROOM, STORE_FULL
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.cures.overflow.archive import find_archive, opening_line
from memory_doctor.cures.overflow.budgets import as_typed, other_way
from memory_doctor.cures.overflow.priority import rank_of_entry
from memory_doctor.cures.overflow.room import CURED_SHARE, short_name
from memory_doctor.cures.registry import cure_for
from memory_doctor.hosts.hermes.public import DELIMITER, join_entries, split_entries
from memory_doctor.text import counted


@cure_for(STORE_FULL, NO_ROOM)
def archive_entries(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    source = ctx.source(problems[0].path or "")
    assert source and source.load
    store = ctx.document(source.path)
    path, archive = find_archive(ctx, store, store.path.parent)
    entries = list(dict.fromkeys(split_entries(store.text.replace("\r", "\n"))))
    if not any(path.name in entry for entry in entries):
        entries.append(
            f"Older entries are in {as_typed(ctx, path)}. Read it when these do not cover a topic."
        )
    # An entry that Hermes withholds must not reach the agent by way of the archive.
    withheld = _withheld(source, store)
    movable = [entry for entry in entries if path.name not in entry and entry not in withheld]
    excess = len(join_entries(entries)) - int(CURED_SHARE * source.load.limit)
    moved = _first_to_go(movable, excess, int(CURED_SHARE * source.load.limit))
    setting = other_way(ctx, source.load)
    if not moved:
        raise NoCure(f"The limit of {short_name(ctx, store.path)} leaves no room for a pointer. {setting}")
    added = [line for entry in entries if entry in moved for line in ("§", *entry.split("\n"))]
    changes = (
        archive.change([*archive.lines, *added])
        if archive
        else store.new_file(path, [opening_line(store.path.name), *added]),
        store.change(join_entries(entry for entry in entries if entry not in moved).split("\n")),
    )
    description = (
        f"Move {counted(len(moved), 'entry', 'entries')} of {short_name(ctx, store.path)} to "
        f"{short_name(ctx, path)}, so that Hermes can save again; what moves is only archived, and is no "
        "longer in the prompt."
    )
    return Cure("review", description, changes, setting)


def _first_to_go(entries: Sequence[str], excess: int, room: int) -> set[str]:
    """Entries that free `excess` characters, or none if all of them do not."""
    going = []
    for entry in sorted(entries, key=lambda entry: (len(entry) <= room, rank_of_entry(entry))):
        if excess > 0:
            going.append(entry)
            excess -= len(entry) + len(DELIMITER)
    # A long entry may have made room for shorter ones that were picked before it.
    for entry in going[::-1]:
        if excess + len(entry) + len(DELIMITER) <= 0:
            going.remove(entry)
            excess += len(entry) + len(DELIMITER)
    return set(going) if excess <= 0 else set()


def _withheld(source: Source, store: Document) -> set[str]:
    return {"\n".join(store.lines[first - 1 : last]).strip() for first, last in source.blocked}
