"""How the cost of `fix --yes` grows with the findings of one agent, and with the number of projects."""

import re
from collections.abc import Callable, Iterator

from benchmarks.measuring import Row, cost_of, ratio
from tools.scratch import Scratch, scratch_home

_NOTE = "---\nname: {0}\ndescription: About {0}\n---\n\nWhat is known of {0}.\n"
_JUNK = "<|im_start|>assistant\n<|im_end|>\n"


def rows() -> Iterator[Row]:
    for what, fewer, fill in (("findings in one agent", 200, _findings), ("projects", 30, _projects)):
        many, few = (_cpu_of_fix(fill, count) for count in (10 * fewer, fewer))
        yield Row(
            f"`fix --yes`, {10 * fewer:,} {what}", f"{fewer}, CPU time", "at most 12×", ratio(many, few)
        )


def _cpu_of_fix(fill: Callable[[Scratch, int], None], count: int) -> float:
    with scratch_home() as scratch:
        fill(scratch, count)
        scratch.run("snapshot")
        cpu = cost_of(scratch, [str(scratch.program), "fix", "--yes"]).cpu
        if "content.encoding" in scratch.run("doctor", "--json"):
            raise SystemExit("The safe cures were not applied, so the time says nothing.")
        return cpu


def _findings(scratch: Scratch, count: int, project: str = "shop") -> None:
    """In turn: a note in UTF-16, one with junk, one that is unlisted, and one that is read-only with junk."""
    folder = scratch.write(f"code/{project}/README.md", "A project.\n").parent
    memory = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(folder))}/memory"
    for number in range(count):
        text = _NOTE.format(f"topic {number}") + _JUNK * (number % 2)
        note = scratch.write(f"{memory}/n{number}.md", text)
        note.write_text(text, "utf-16" if number % 4 == 0 else "utf-8")
        note.chmod(0o444 if number % 4 == 3 else 0o644)
    listed = [f"n{number}.md" for number in range(count) if number % 4 != 2]
    scratch.write(f"{memory}/list.md", _NOTE.format("the list") + "\n".join(listed))
    scratch.write(f"{memory}/MEMORY.md", "- [All notes](list.md)\n")


def _projects(scratch: Scratch, count: int) -> None:
    for number in range(count):
        _findings(scratch, 3, f"project-{number}")
