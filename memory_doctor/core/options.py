"""What a caller may vary about a diagnosis."""

from dataclasses import dataclass
from datetime import datetime

from memory_doctor.core.baseline import Earlier


@dataclass(frozen=True)
class Options:
    # The moment to judge ages by; the real clock when left out.
    now: datetime | None = None
    # Codes to leave out, and ids of findings to mark and stop counting.
    ignore: frozenset[str] = frozenset()
    dismissed: frozenset[str] = frozenset()
    # Call the embedding provider. Keys from the environment go only to the vendor or these origins.
    probe: bool = False
    probe_origins: tuple[str, ...] = ()
    # Whether git may be run. Never on behalf of a remote request.
    run_git: bool = False
    # With no `now`, judge ages by the real clock, and not by the last event that the host recorded.
    wall_clock: bool = False
    # How long work that a host has left open may stay so before it is reported.
    stale_hours: float = 4.0
    # The state at the last snapshot, for loss detection.
    earlier: Earlier | None = None
