"""Compares what the real Claude Code sends to its model with the doctor's sources, line for line."""

import os
import re
from random import Random

import pytest

from tests.conformance.claude_code_samples import marked, random_index, random_tree
from tests.support.claude import Claude
from tests.support.home import codes
from tests.support.programs import host_program
from tools.rig import claude_code
from tools.rig.markers import Markers, markers_expected, markers_in

CASES = int(os.environ.get("CONFORMANCE_CASES", "12"))
ROWS = "- row {}\n"
TEXT = "Text {}\n"
OVER_4_MIB = TEXT + "x" * 4 * 2**20
# The host's warning about a cut index quotes the first line that is lost.
CUT_WARNING = re.compile(r"WARNING: MEMORY\.md is.*")

INDEXES = {
    "comments take their blank lines along": "## Heading {}\n<!-- {} -->\n\n" * 150,
    "comments under list items count": "- item {}\n  <!-- {} -->\n" * 150,
    "dashes in a value end the frontmatter": "---\ntitle: a --- b {}\nname: c {}\n---\n" + ROWS * 200,
    "rows between two rules": "---\n" + ROWS * 3 + "---\n" + ROWS,
    "CRLF counts without a comment": ("- " + "x" * 115 + " {}\r\n") * 200,
    "CRLF does not count with one": "<!-- a -->\r\n" + ("- " + "x" * 115 + " {}\r\n") * 200,
    "over 4 MiB": OVER_4_MIB,
}
# Paths start at the project. `->` makes a link.
TREES = {
    "punctuation": {
        "~/.claude/CLAUDE.md": "see @shipping.md: read it first {}\n\n(@b.md) @c.md。 **@d.md** {}\n",
        **{f"~/.claude/{name}.md": TEXT for name in ("shipping", "b", "c", "d")},
    },
    "an import from outside": {"CLAUDE.md": "@../TEAM.md {}\n", "../TEAM.md": TEXT},
    "depth and a cycle": {"CLAUDE.md": "@1.md @3.md {}\n"}
    | {f"{level}.md": f"@{level + 1}.md @CLAUDE.md {{}}\n" for level in range(1, 7)},
    "every AGENTS.md": dict.fromkeys(
        ("~/.claude/CLAUDE.md", "~/.claude/AGENTS.md", "../AGENTS.md", "AGENTS.md", ".claude/AGENTS.md"), TEXT
    ),
    "a local file hides AGENTS.md": {"CLAUDE.local.md": TEXT, "AGENTS.md": TEXT},
    "a file over 4 MiB hides nothing": {"CLAUDE.local.md": OVER_4_MIB, "AGENTS.md": TEXT},
    "linked rules folders": {
        "~/.claude/rules": "->~/dotfiles",
        "~/dotfiles/a.md": TEXT,
        ".claude/rules/inside": "->docs",
        ".claude/rules/outside": "->../common",
        "docs/loop": "->docs",
        "docs/b.md": TEXT,
        "../common/c.md": TEXT,
    },
    "a rule that is named as an AppleDouble file": {".claude/rules/._a.md": "\0\5\26\7" + TEXT},
    "a switch": {
        "CLAUDE.md": TEXT,
        ".claude/settings.json": '{"env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}}',
    },
}


def compare(claude):
    diagnosis = claude.diagnose()
    expected = markers_expected(diagnosis)
    done = claude_code.run(host_program(claude_code), claude.home.path, claude.project)
    assert "check.failed" not in codes(diagnosis)
    assert markers_in(CUT_WARNING.sub("", claude_code.prompts(done)[0])) == expected
    return expected


@pytest.mark.parametrize("name", INDEXES)
def test_index(home, name):
    claude, mark = Claude(home), Markers()
    home.write(claude.project / "CLAUDE.md", marked(TEXT, mark))
    claude.write("MEMORY.md", marked(INDEXES[name], mark))
    assert compare(claude)


@pytest.mark.parametrize("name", TREES)
def test_instruction_files(home, name):
    claude, mark = Claude(home), Markers()
    claude.write("MEMORY.md", marked(ROWS, mark))
    for where, text in TREES[name].items():
        path = home.environment.expand(where, claude.project)
        if text.startswith("->"):
            home.mkdir(path.parent)
            path.symlink_to(home.environment.expand(text[2:], claude.project))
        else:
            home.write(path, marked(text, mark))
    assert bool(compare(claude)) == (name != "a switch")


@pytest.mark.parametrize(
    "rule", ["Read", "Read(./claude.md)", "Read(/CLAUDE.md)", "Read(docs/**)", "Read(~/**)", "Edit(*.md)"]
)
def test_a_rule_against_reading_keeps_a_projects_files_out(home, rule):
    claude, mark = Claude(home), Markers()
    claude.write("MEMORY.md", marked(ROWS, mark))
    for where in ("~/.claude/CLAUDE.md", "../CLAUDE.md", ".claude/CLAUDE.md", "docs/a.md", "AGENTS.md"):
        home.write(home.environment.expand(where, claude.project), marked(TEXT, mark))
    home.write(claude.project / "CLAUDE.md", marked("@docs/a.md {}\n", mark))
    home.write(claude.project / ".claude/settings.json", {"permissions": {"deny": [rule]}})
    assert compare(claude)


@pytest.mark.parametrize("seed", range(CASES))
def test_random(home, seed):
    claude, random, mark = Claude(home), Random(seed), Markers()
    claude.write("MEMORY.md", random_index(random, mark))
    random_tree(random, mark, claude)
    assert compare(claude)
