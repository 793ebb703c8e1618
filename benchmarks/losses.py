"""What lost notes add to a diagnosis."""

import random
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.measuring import Row, cost_of, ratio
from tools.scratch import Scratch

_NOTES, _LOST, _RUNS = 10_000, 100, 3


def lost_notes(scratch: Scratch) -> Iterator[Row]:
    """Every line of the lost notes is theirs alone, so all the other notes have to be searched."""
    folder = corpus.claude_memory(scratch, _NOTES + 1)
    texts = {folder / f"note-{number}.md": _unique_text(number) for number in range(_LOST)}
    _write(texts)
    cost_of(scratch, [str(scratch.program), "snapshot", f"--path={folder}"])
    doctor = [str(scratch.program), "doctor", "--json", str(folder)]
    whole, robbed = [], []
    for _ in range(_RUNS):
        _write(texts)
        whole.append(cost_of(scratch, doctor).cpu)
        for path in texts:
            path.unlink()
        robbed.append(cost_of(scratch, doctor).cpu)
    report = subprocess.run(doctor, env=scratch.variables, capture_output=True, check=False).stdout
    if b"history.note_missing" not in report:
        raise SystemExit("The lost notes were not reported, so the time says nothing.")
    result = ratio(statistics.median(robbed), statistics.median(whole))
    yield Row(
        f"`doctor --json`, {_LOST} notes lost of {_NOTES:,}", "none lost, CPU time", "at most 2×", result
    )


def _unique_text(seed: int) -> str:
    chance = random.Random(seed)
    return "".join(f"- {corpus._sentence(chance, 12)}\n" for _ in range(25))


def _write(texts: dict[Path, str]) -> None:
    for path, text in texts.items():
        path.write_text(text)
