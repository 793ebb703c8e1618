"""Tells a diagnosis which edits and repairs of its workspace have not ended."""

import os
from contextlib import suppress
from pathlib import Path

from memory_doctor.errors import StateError


def unfinished_in(state_dir: Path, workspace: str) -> tuple[tuple[Path, bool], ...]:
    """Make `Options.unfinished`. A marker that cannot be read is left to the next recovery to report."""
    try:
        if all(name.startswith(".") for name in os.listdir(state_dir / "unfinished")):
            return ()
    except OSError:
        return ()
    # Only now, since it loads pydantic, which the hook's check does without.
    from repair_executor.records import executions_in, is_locked

    markers = []
    for records in executions_in(state_dir, "unfinished"):
        with suppress(StateError):
            if (marker := records.marker()) and marker.workspace == workspace:
                markers.append((records.marker_path, is_locked(state_dir, workspace)))
    return tuple(markers)
