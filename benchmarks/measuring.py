"""Measures a command, and words a row of the table."""

import statistics
import subprocess
import sys
from typing import NamedTuple

from tools.scratch import Scratch

RUNS = 7
# A child's peak memory starts at its parent's, so the parent has to be a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status not in (0, 1))
"""


class Row(NamedTuple):
    work: str
    against: str
    target: str
    result: str


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float


def ratio(ours: float, theirs: float, unit: str = "s") -> str:
    scale = 1000 if unit == "ms" else 1
    return f"{ours / theirs:.2f}× ({ours * scale:,.4g} against {theirs * scale:,.4g} {unit})"


def cost_of(scratch: Scratch, command: list[str], given: str = "") -> Cost:
    words = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    done = subprocess.run(
        words,
        input=given.encode(),
        env=scratch.variables,
        cwd=scratch.home,
        stdout=subprocess.PIPE,
        check=True,
    )
    wall, cpu, peak = map(float, done.stdout.split())
    return Cost(wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10))


def side_by_side(scratch: Scratch, one: list[str], other: list[str], runs: int = RUNS) -> list[Cost]:
    """The medians of alternating runs, after one of each to warm the page cache."""
    pairs = [(cost_of(scratch, one), cost_of(scratch, other)) for _ in range(runs + 1)][1:]
    return [Cost(*map(statistics.median, zip(*side, strict=True))) for side in zip(*pairs, strict=True)]
