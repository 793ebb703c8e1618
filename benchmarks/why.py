"""`why` in a large memory, against a diagnosis that starts with nothing."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.measuring import Row, ratio, side_by_side
from tools.scratch import Scratch, scratch_home

# No note has the last word, so the search also looks for the nearest partial match.
_WORDS = "deploy term40 zeppelin"


def rows() -> Iterator[Row]:
    """In a home of its own, since a search that finds nothing goes on to every other agent."""
    with scratch_home() as scratch:
        yield from _among_many(scratch, corpus.claude_memory(scratch, 10_000))


def _among_many(scratch: Scratch, folder: Path) -> Iterator[Row]:
    program, state = str(scratch.program), str(scratch.home / "state-for-why")
    scratch.run("snapshot", "--path", str(folder), "--state-dir", state)
    why = [program, "why", _WORDS, str(folder), "--state-dir", state]
    doctor = [program, "doctor", "--json", str(folder), "--state-dir", str(scratch.home / "no-state")]
    ours, theirs = side_by_side(scratch, why, doctor)
    work = "`why`, 10,000 notes, after a snapshot"
    yield Row(work, "a cold `doctor --json`, CPU time", "at most 1×", ratio(ours.cpu, theirs.cpu))
