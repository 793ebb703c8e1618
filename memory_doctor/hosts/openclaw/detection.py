"""Tells which generation of the host wrote an install: by config keys, then by tables and its own word."""

import re
import sqlite3
from contextlib import suppress
from pathlib import Path

from memory_doctor.files.disk import Disk
from memory_doctor.files.sqlite import DatabaseUnreadable, read_database, table_names
from memory_doctor.hosts.openclaw import releases
from memory_doctor.hosts.openclaw.config import Config, as_written, text_of
from memory_doctor.hosts.openclaw.installs import Install
from memory_doctor.hosts.openclaw.releases import Release

_CURRENT_KEYS = (("agents", "entries"), ("agents", "ownership"), ("memory", "search"))
_FORMER_KEYS = (
    ("agents", "list"),
    ("agents", "defaults", "memorySearch"),
    ("memory", "qmd"),
    ("memory", "backend"),
)


def agent_database(install: Install, host_id: str) -> Path:
    return install.agent_folder(host_id) / "agent" / "openclaw-agent.sqlite"


def detect_release(install: Install, config: Config, disk: Disk) -> Release:
    if install.product is releases.FASED:
        return releases.FASED_RELEASE
    version = last_version(config)
    if is_plainly_current(config):
        return releases.CURRENT
    databases = (
        agent_database(install, name) for name in sorted(disk.names_or_none(install.state / "agents"))
    )
    database = next((path for path in databases if disk.look(path).exists), None)
    if database:
        with suppress(DatabaseUnreadable):
            if read_database(disk, database, _holds_transcripts):
                return releases.CURRENT
        # The file is older than the index in it: releases before the move kept credentials there.
        if not version or version >= releases.FIRST_MIDDLE or not _has_early_index(install, config, disk):
            return releases.MIDDLE
    if version:
        return releases.MIDDLE if version >= releases.FIRST_MIDDLE else releases.EARLY
    if _has_early_index(install, config, disk):
        return releases.EARLY
    return (
        releases.MIDDLE if any(config.get(*keys) is not None for keys in _FORMER_KEYS) else releases.CURRENT
    )


def is_plainly_current(config: Config) -> bool:
    """Whether the config itself shows the current generation, which is also assumed where nothing tells."""
    has_its_keys = any(config.get(*keys) is not None for keys in _CURRENT_KEYS)
    return has_its_keys or last_version(config) >= releases.FIRST_CURRENT


def written_version(config: Config) -> str | None:
    """The version of the host that last wrote the config, if it looks like one."""
    written = as_written(text_of(config.get("meta", "lastTouchedVersion")))
    return written if written and re.fullmatch(r"v?\d[\w.+-]{0,39}", written, re.ASCII) else None


def last_version(config: Config) -> tuple[int, ...]:
    match = re.match(r"v?(\d{4})\.(\d{1,2})\.(\d{1,3})", str(config.get("meta", "lastTouchedVersion")))
    return tuple(map(int, match.groups())) if match else ()


def _has_early_index(install: Install, config: Config, disk: Disk) -> bool:
    moved = config.get("agents", "defaults", "memorySearch", "store", "path")
    return bool(moved) or any(".sqlite" in name for name in disk.names_or_none(install.state / "memory"))


def _holds_transcripts(connection: sqlite3.Connection) -> bool:
    return "transcript_events" in table_names(connection)
