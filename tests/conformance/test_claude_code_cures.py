"""The real Claude Code loads a rescued index whole, and finds every moved row by following its pointer."""

import re

import pytest

from tests.support.claude import Claude
from tests.support.programs import host_program
from tools.rig import claude_code


@pytest.mark.parametrize(("count", "words"), [(400, "short"), (150, "😀" * 100)], ids=["lines", "units"])
def test_a_cured_index(home, count, words):
    claude, program = Claude(home), host_program(claude_code)
    rows = [f"- [Row {number}](deploys.md) — {words}." for number in range(count)]
    index = claude.write("MEMORY.md", "\n".join(["# Memory", "", "## Deploys", *rows, ""]))

    def prompts(*tool_calls):
        return claude_code.prompts(claude_code.run(program, home.path, claude.project, tool_calls=tool_calls))

    before = prompts()[0]
    before, warnings = re.subn(r"WARNING: MEMORY\.md.*", "", before)  # it quotes the first lost line
    assert warnings
    assert home.run("fix", "--yes").returncode == 0
    target = claude.memory / re.search(r"\[More memories\]\((.*?)\)", index.read_text())[1]
    start, *_, after_reading = prompts(("Read", {"file_path": str(target)}))
    assert all(line in start for line in index.read_text().splitlines())
    assert "WARNING: MEMORY.md" not in start
    moved = [row for row in rows if row not in start]
    assert moved and sum(row in before for row in moved) <= 2  # the pointer and its blank line
    assert all(row in after_reading for row in moved)
