"""The command that a host runs at the start of a conversation and after each turn.

Most runs only find that nothing has changed, so only `check` may import the rest of the product. The
other modules do without `typing`, `pathlib` and `dataclasses`, which cost more than such a run's work.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from memory_doctor.commands import Command

__all__ = ["command"]


def command(kind: str, state_dir: Path | None = None, config: Path | None = None) -> Command:
    """The command line for a host to register. It does what `memory-doctor hook` does, and starts sooner."""
    from memory_doctor.commands import Command

    places = (("--state-dir", state_dir), ("--config", config))
    flags = [word for flag, path in places if path for word in (flag, os.path.abspath(path))]
    # Hosts run it in a project's folder. -E and -P keep that project's own modules from being imported.
    program = (sys.executable, "-EP", "-c", "from gateway.hook.main import main; main()")
    return Command.of(*program, "--host", kind, *flags)
