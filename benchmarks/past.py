"""`log` and `diff` of one file, in a small store and a large one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import corpus
from benchmarks.measuring import Row, ratio, side_by_side
from tools.scratch import Scratch, scratch_home

_NOTES = 100
_COLUMNS = "agent_key, name, role, change, sha256, size, sketch, over_limit, recorded_at"
_REPEAT = f"INSERT INTO versions ({_COLUMNS}) SELECT {_COLUMNS} FROM versions WHERE name != ? LIMIT ?"


def rows() -> Iterator[Row]:
    with scratch_home() as scratch:
        yield from _one_file(scratch)


def _one_file(scratch: Scratch) -> Iterator[Row]:
    note = corpus.claude_memory(scratch, _NOTES) / "MEMORY.md"
    stores = [_store_of(scratch, note, count) for count in (100_000, 1000)]
    note.write_text(note.read_text() + "- One more line.\n")
    for name in ("log", "diff"):
        words = [str(scratch.program), name, str(note), "--path", str(note.parent), "--state-dir"]
        many, few = side_by_side(scratch, [*words, stores[0]], [*words, stores[1]])
        work = f"`{name}` of one file, 100,000 versions"
        yield Row(work, "1,000 versions, CPU time", "the same", ratio(many.cpu, few.cpu, "ms"))


def _store_of(scratch: Scratch, note: Path, count: int) -> str:
    """Take a real snapshot, and repeat its rows for the agent's other notes until there are enough."""
    state = scratch.home / f"state-of-{count}-versions"
    scratch.run("snapshot", "--path", str(note.parent), "--state-dir", str(state))
    with closing(sqlite3.connect(state / "history.sqlite")) as store, store:
        while missing := count - store.execute("SELECT count(*) FROM versions").fetchone()[0]:
            store.execute(_REPEAT, (note.name.encode(), missing))
    return str(state)
