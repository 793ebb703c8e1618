"""Lists versions, without their text."""

from collections.abc import Sequence
from functools import cache

from gateway.history.files import path_of, recorded_names
from gateway.installation import Installation
from gateway.models.changes import Change, Changes, Files
from gateway.models.pages import Window
from gateway.store import timeline
from gateway.store.database import Transaction
from memory_doctor.core.redaction import PathNamer
from memory_doctor.text import iso_time


def list_changes(
    installation: Installation, choices: Sequence[Files], window: Window | None, since: float | None
) -> Changes:
    agents = {files.agent.key: files.agent for files in choices}
    with installation.database.reading() as connection:
        wanted = {files.agent.key: _names(connection, files) for files in choices}
        versions, cursor = timeline.page(connection, wanted, window or Window(), since)
        losing = timeline.losing_versions(connection, {each.agent_key for each in versions})

    @cache
    def shown_path(key: str, name: str) -> str:
        return PathNamer(agents[key].roots).name(path_of(agents[key], name))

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
        )
        for each in versions
    ]
    return Changes(items=items, next_cursor=cursor)


def _names(connection: Transaction, files: Files) -> list[str] | None:
    if files.name is not None:
        return [files.name]
    return None if files.folder is None else recorded_names(connection, files)
