"""Keeps the history store and the kept copies within the limits of the settings."""

import time

from gateway.history.copying import MEGABYTE
from gateway.installation import Installation
from gateway.store.copies import Copies
from gateway.store.manifests import Manifests
from gateway.store.pruning import DAY_SECONDS, prune_rows, prune_versions


def prune(installation: Installation, now: float | None = None) -> None:
    now = time.time() if now is None else now
    settings, copies = installation.settings.monitor, Copies(installation.state_dir)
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
