"""The hook, in one project of 100 notes among 200 projects."""

import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import gateway.hook
from benchmarks import corpus
from benchmarks.measuring import RUNS, Cost, Row, cost_of, ratio
from tools.scratch import Scratch, scratch_home

_PROJECTS = 200
# A run this long has left its check to the background, where its CPU time is not counted.
_LATE_SECONDS = 1.4


def rows() -> Iterator[Row]:
    with scratch_home() as scratch:
        project, memory = _among_projects(scratch)
        given = json.dumps({"hook_event_name": "SessionStart", "cwd": str(project)})
        registered = list(gateway.hook.command("claude-code").words)
        scratch.run("snapshot")

        def change_one() -> None:
            with (memory / "note-7.md").open("a") as note:
                note.write(f"One more fact, from {time.time()}.\n")
            time.sleep(0.05)

        for name, command in (("`hook`", registered), ("the same as `memory-doctor hook`", None)):
            words = command or [str(scratch.program), "hook"]
            result = cpu_ratio(scratch, words, given, "pass", lambda: None)
            work = f"{name}, 100 notes, nothing changed, among 200 projects" if command else name
            yield Row(work, "`python -c pass`, CPU time", "at most 3×", result)
        result = cpu_ratio(scratch, registered, given, "import fastapi", change_one)
        yield Row("`hook`, one note changed", "importing FastAPI, CPU time", "at most 0.7×", result)


def _among_projects(scratch: Scratch) -> tuple[Path, Path]:
    for number in range(_PROJECTS):
        project = scratch.write(f"code/project-{number}/README.md", "A project.\n").parent
        key = re.sub("[^A-Za-z0-9]", "-", str(project))
        memory = scratch.write(f".claude/projects/{key}/memory/MEMORY.md", f"Fact {number}.\n").parent
    notes = corpus.claude_memory(scratch, 100)
    for note in notes.iterdir():
        os.replace(note, memory / note.name)
    os.removedirs(notes)
    return project, memory


def cpu_ratio(scratch: Scratch, hook: list[str], given: str, code: str, prepare: Callable[[], None]) -> str:
    pairs: list[tuple[Cost, Cost]] = []
    for _ in range(2 * RUNS + 2):
        prepare()
        pairs.append((cost_of(scratch, hook, given), cost_of(scratch, [sys.executable, "-c", code])))
    timely = [(ours.cpu, theirs.cpu) for ours, theirs in pairs[2:] if ours.wall < _LATE_SECONDS]
    if not timely:
        return "not measured: every run was late"
    ours, theirs = map(statistics.median, zip(*timely, strict=True))
    return ratio(ours, theirs, "ms")
