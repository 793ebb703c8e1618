"""Prints every measured figure, of which docs/performance.md keeps some. Arguments pick parts by name."""

import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator

from benchmarks import (
    agents,
    commands,
    corpus,
    cures,
    hook,
    inputs,
    losses,
    past,
    repository,
    serving,
    snapshots,
    why,
)
from benchmarks.measuring import Row
from tools.scratch import scratch_home

if not shutil.which("wrk"):
    raise SystemExit("The benchmark needs wrk on PATH.")

with scratch_home() as scratch:
    large = corpus.claude_memory(scratch, 10_000)
    folders = {
        "10,000 Claude Code notes": large,
        "10,000 OpenClaw notes": corpus.openclaw_workspace(scratch, 10_000),
    }
    parts: dict[str, Callable[[], Iterator[Row]]] = {
        "cold": lambda: commands.cold(scratch, folders),
        "cached": lambda: commands.cached(scratch, folders),
        "small": lambda: commands.small(scratch),
        "why": why.rows,
        "hook": hook.rows,
        "repository": repository.rows,
        "fix": cures.rows,
        "past": past.rows,
        "losses": lambda: losses.lost_notes(scratch),
        "validate": lambda: serving.validate(scratch, folders),
        "snapshot": lambda: snapshots.one_changed(scratch, large),
        "status": lambda: serving.status(scratch, large),
        "growth": lambda: commands.growth(scratch, large),
        "inputs": inputs.rows,
        "structured": lambda: commands.structured(scratch),
        "agents": agents.rows,
        "openclaw": agents.openclaw_rows,
    }
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Against | Target | Measured |\n|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        for row in parts[name]():
            print(f"| {' | '.join(row)} |", flush=True)
