"""Keeps the history store and the kept copies within the limits of the settings."""

import time

from gateway.installation import Installation
from gateway.operations.snapshots import MEGABYTE
from gateway.store.copies import Copies
from gateway.store.retention import DAY_SECONDS, prune_rows


def prune(installation: Installation, now: float | None = None) -> None:
    now = time.time() if now is None else now
    settings = installation.settings.monitor
    with installation.database.writing() as connection:
        prune_rows(connection, now - settings.retention_days * DAY_SECONDS, now)
        Copies(installation.state_dir).prune(
            connection, now - settings.copy_max_age_days * DAY_SECONDS, settings.copy_max_megabytes * MEGABYTE
        )
