"""Keeps the history store and the kept copies within the limits of the settings."""

import time

from gateway.history.copying import MEGABYTE
from gateway.installation import Installation
from gateway.store import secrets
from gateway.store.copies import Copies, total_bytes
from gateway.store.manifests import Manifests
from gateway.store.pruning import DAY_SECONDS, prune_rows, prune_versions


def prune(installation: Installation, now: float | None = None) -> None:
    now = time.time() if now is None else now
    settings, copies = installation.settings.monitor, Copies(installation.state_dir)
    _search_for_secrets(installation)
    with installation.database.writing() as connection:
        # An agent that has gone takes no snapshot, so only here does a replaced store learn of it.
        Manifests(installation.state_dir).catch_up_all(connection, now)
        prune_rows(connection, now - settings.retention_days * DAY_SECONDS, now)
        older_than = now - settings.copy_max_age_days * DAY_SECONDS
        prune_versions(connection, copies, older_than, settings.copy_max_megabytes * MEGABYTE)
    with installation.database.writing() as connection:
        copies.erase_released(connection)
    # An agent that takes no more snapshots would otherwise leave text in its cache for good.
    installation.note_cache.erase_all(older_than if settings.keep_copies else now)


def keep_within_cap(installation: Installation) -> None:
    """Prune for size alone, if the copies have passed the cap."""
    cap, copies = installation.settings.monitor.copy_max_megabytes * MEGABYTE, Copies(installation.state_dir)
    with installation.database.reading() as connection:
        if total_bytes(connection) <= cap:
            return
    with installation.database.writing() as connection:
        Manifests(installation.state_dir).catch_up_all(connection, time.time())
        prune_versions(connection, copies, float("-inf"), cap)
    with installation.database.writing() as connection:
        copies.erase_released(connection)


def _search_for_secrets(installation: Installation) -> None:
    """Search what no snapshot comes to: the copies of agents that have gone, and older undo records."""
    with installation.database.writing() as connection:
        secrets.list_backups(connection, installation.state_dir)
        keys = secrets.agents_with_unsearched_copies(connection)
    for key in keys:
        with installation.database.writing() as connection:
            secrets.label_copies(connection, Copies(installation.state_dir), key)
