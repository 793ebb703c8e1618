"""What a snapshot costs beyond the diagnosis that it starts with."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import RUNS, Row, cost_of, ratio
from tools.scratch import Scratch


def one_changed(scratch: Scratch, folder: Path) -> Iterator[Row]:
    where = ["--path", str(folder), "--state-dir", str(scratch.home / "snapshots")]
    doctor, snapshot = ([str(scratch.program), name, *where] for name in ("doctor", "snapshot"))
    first, note = cost_of(scratch, snapshot), max(folder.rglob("*.md"))
    pairs = []
    for number in range(RUNS):
        with note.open("a") as file:
            file.write(f"One more fact, number {number}.\n")
        pairs.append((cost_of(scratch, doctor).cpu, cost_of(scratch, snapshot).cpu))
    looking, keeping = map(statistics.median, zip(*pairs, strict=True))
    work = "`snapshot`, one of 10,000 notes changed"
    yield Row(work, "`doctor`, CPU time", "at most 1.3×", ratio(keeping, looking))
    yield Row("the first `snapshot` of those notes", "the same", "at most 4×", ratio(first.cpu, looking))
