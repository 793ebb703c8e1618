"""Cold processes, and one diagnosis within a process."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import memory_doctor
from benchmarks import corpus
from benchmarks.measuring import RUNS, Row, cost_of, ratio, side_by_side
from tools.scratch import Scratch


def _doctor(scratch: Scratch, folder: Path) -> list[str]:
    return [str(scratch.program), "doctor", "--json", str(folder)]


def _agnix(scratch: Scratch, folder: Path) -> list[str]:
    return [str(scratch.program.with_name("agnix")), "--max-files", "20000", str(folder)]


def cold(scratch: Scratch, folders: dict[str, Path]) -> Iterator[Row]:
    for name, folder in folders.items():
        ours, theirs = side_by_side(scratch, _doctor(scratch, folder), _agnix(scratch, folder), 2 * RUNS)
        yield Row(f"`doctor --json`, {name}", "agnix, CPU time", "at most 1.2×", ratio(ours.cpu, theirs.cpu))


def cached(scratch: Scratch, folders: dict[str, Path]) -> Iterator[Row]:
    state = ["--state-dir", str(scratch.home / "cached")]
    for name, folder in folders.items():
        cost_of(scratch, [str(scratch.program), "snapshot", "--path", str(folder), *state])
        ours, theirs = side_by_side(
            scratch, [*_doctor(scratch, folder), *state], _agnix(scratch, folder), 3 * RUNS
        )
        work = f"`doctor --json` after a snapshot, {name}"
        yield Row(work, "agnix, CPU time", "at most 0.7×", ratio(ours.cpu, theirs.cpu))


def small(scratch: Scratch) -> Iterator[Row]:
    command = _doctor(scratch, corpus.claude_memory(scratch, 100))
    ours, theirs = side_by_side(scratch, command, [sys.executable, "-c", "import fastapi"], 3 * RUNS)
    yield Row(
        "`doctor --json`, 100 notes", "importing FastAPI", "at most 1×", ratio(ours.wall, theirs.wall, "ms")
    )


def growth(scratch: Scratch, large: Path) -> Iterator[Row]:
    state = ["--state-dir", str(scratch.home / "unused")]  # another part may have cached the smaller folder
    commands = ([*_doctor(scratch, each), *state] for each in (corpus.claude_memory(scratch, 100_000), large))
    huge, usual = side_by_side(scratch, next(commands), next(commands), 3)
    result = f"{ratio(huge.wall, usual.wall)}, {huge.mebibytes:.0f} MiB"
    yield Row("`doctor --json`, 100,000 notes", "10,000 notes", "at most 12×, under 500 MiB", result)


def structured(scratch: Scratch) -> Iterator[Row]:
    stacks = [corpus.kernle_stack(scratch, count) for count in (10_000, 1000)]
    many, few = side_by_side(scratch, _doctor(scratch, stacks[0]), _doctor(scratch, stacks[1]))
    yield Row(
        "`doctor --json`, 10,000 Kernle beliefs",
        "1,000 beliefs",
        "under 10×",
        ratio(many.wall, few.wall, "ms"),
    )
    pairs = [[_diagnosis_seconds(scratch, stack) for stack in stacks] for _ in range(RUNS)]
    many_seconds, few_seconds = map(statistics.median, zip(*pairs, strict=True))
    yield Row(
        "the same without start-up", "1,000 beliefs", "under 10×", ratio(many_seconds, few_seconds, "ms")
    )
    journals = [_doctor(scratch, corpus.tyran_journal(scratch, count)) for count in (1_000_000, 1000)]
    long, short = side_by_side(scratch, journals[0], journals[1], 1)
    result = f"{ratio(long.mebibytes, short.mebibytes, 'MiB')}, in {long.wall:.1f} s"
    yield Row("`doctor --json`, 1,000,000 Tyran events", "1,000 events, peak memory", "streamed", result)


def _diagnosis_seconds(scratch: Scratch, folder: Path) -> float:
    environment = memory_doctor.Environment(scratch.home)
    (agent,) = memory_doctor.agents_at([folder], environment=environment)
    began = time.perf_counter()
    memory_doctor.diagnose(agent, environment=environment).report()
    return time.perf_counter() - began
