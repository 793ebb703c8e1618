"""Lists versions, without their text."""

from collections.abc import Container, Mapping, Sequence
from functools import cache

from gateway.history.files import path_of, real_paths, recorded_names
from gateway.installation import Installation
from gateway.models.changes import Change, Changes, Files, Recorded
from gateway.models.pages import Window
from gateway.store import losses, timeline
from gateway.store.database import Transaction
from memory_doctor import Agent
from memory_doctor.changes.judge import missing_lines
from memory_doctor.core.baseline import Baseline
from memory_doctor.core.redaction import PathNamer
from memory_doctor.text import iso_time


def list_changes(
    installation: Installation, choices: Sequence[Files], window: Window | None, since: float | None
) -> Changes:
    agents = {files.agent.key: files.agent for files in choices}
    with installation.database.reading() as connection:
        wanted = {files.agent.key: _names(connection, files) for files in choices}
        versions, cursor = timeline.page(connection, wanted, window or Window(), since)
        losing = {
            number for key in {each.agent_key for each in versions} for number in _losing(connection, key)
        }
        replaced = {each.version: timeline.replaced_by(connection, each) for each in versions}

    @cache
    def shown_path(key: str, name: str) -> str:
        return PathNamer(agents[key].roots).name(path_of(agents[key], name))

    same = _same_changes(versions, agents, losing)
    items = [
        Change(
            agent_id=agents[each.agent_key].id,
            path=shown_path(each.agent_key, each.name),
            version=each.version,
            at=iso_time(each.at),
            change=each.change,
            lines_added=each.lines_added,
            lines_removed=each.lines_removed,
            kept=bool(each.has_copy),
            loss=each.version in losing,
            by=each.by,
            conversation_id=each.conversation,
            accident=each.accident,
            reviewed=bool(each.is_reviewed),
            same_as=same.get(each.version),
            kept_before=bool((before := replaced[each.version]) and before.has_copy) or None,
        )
        for each in versions
    ]
    return Changes(items=items, next_cursor=cursor)


def _same_changes(
    newest_first: Sequence[Recorded], agents: Mapping[str, Agent], losing: Container[int | None]
) -> dict[int, int]:
    """For each version that repeats another agent's of the same file, the number of the first."""
    real, same = real_paths(), {}
    latest: dict[object, tuple[int, set[str]]] = {}
    for each in reversed(newest_first):
        path = real(path_of(agents[each.agent_key], each.name))
        change = path, each.change, each.sha256, each.lines_added, each.lines_removed
        key = change, each.has_copy, each.accident, each.version in losing
        if key in latest and each.agent_key not in latest[key][1]:
            same[each.version] = latest[key][0]
            latest[key][1].add(each.agent_key)
        else:
            latest[key] = each.version, {each.agent_key}
    return same


def _losing(connection: Transaction, key: str) -> list[int | None]:
    """Number the unreviewed changes that lost lines which are not back."""
    found = losses.unreviewed(connection, key)
    missing = missing_lines(Baseline({}, found))
    return [timeline.next_after(connection, key, each.note) for each in found if missing[each.note.version]]


def _names(connection: Transaction, files: Files) -> list[str] | None:
    if files.name is not None:
        return [files.name]
    return None if files.folder is None else recorded_names(connection, files)
