"""What lost notes add to a diagnosis."""

import random
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.commands import Row, _doctor, _side_by_side, ratio
from tools.scratch import Scratch

_NOTES, _LOST = 10_000, 100


def lost_notes(scratch: Scratch) -> Iterator[Row]:
    """Every line of the lost notes is theirs alone, so all the other notes have to be searched."""
    whole = corpus.claude_memory(scratch, _NOTES + 1)
    doomed = [whole / f"note-{number}.md" for number in range(_LOST)]
    for path in doomed:
        _make_unique(path)
    robbed = whole.parent.with_name("-robbed") / "memory"
    shutil.copytree(whole, robbed)
    command = [str(scratch.program), "snapshot", f"--path={whole}", f"--path={robbed}"]
    subprocess.run(command, env=scratch.variables, stdout=subprocess.DEVNULL, check=True)
    for path in doomed:
        (robbed / path.name).unlink()
    ours, theirs = _side_by_side(scratch, _doctor(scratch, robbed), _doctor(scratch, whole))
    work = f"`doctor --json`, {_LOST} notes lost of {_NOTES:,}"
    yield Row(work, "none lost, CPU time", "at most 2×", ratio(ours.cpu, theirs.cpu))


def _make_unique(note: Path) -> None:
    chance = random.Random(note.name)
    note.write_text("".join(f"- {corpus._sentence(chance, 12)}\n" for _ in range(25)))
