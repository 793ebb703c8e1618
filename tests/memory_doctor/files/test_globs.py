"""The glob patterns of a host's config."""

import pytest

from memory_doctor.files.globs import LARGEST_GLOB, glob_matches, glob_size
from tests.support.claude import Claude


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("{docs,notes}/*.{md,txt}", "notes/a.txt", "notes/a.py"),
        ("{a,{b,c}}.md", "c.md", "d.md"),
        ("**/CLAUDE.md", "/code/.hidden/CLAUDE.md", "/code/MY-CLAUDE.md"),
        ("./docs/**/*.md", "docs/a.md", "more/docs/a.md"),
        ("*.md", ".a.md", "docs/a.md"),
        ("[", "[", "a"),
    ],
)
def test_what_a_pattern_matches(pattern, matching, other):
    assert glob_matches(pattern, matching) and not glob_matches(pattern, other)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("*a" * 100 + "b", "a" * 250), ("**/a/" * 100 + "b", "a/" * 300 + "c")],
    ids=["*", "**"],
)
def test_a_pattern_that_could_backtrack_for_ever_is_answered(pattern, path):
    assert not glob_matches(pattern, path)


@pytest.mark.parametrize(
    "pattern", ["{a,b}" * 40, "{1..99999999}", "{a," * 500 + "}" * 499, "a" * 5000], ids=lambda each: each[:9]
)
def test_a_pattern_that_expands_without_end_is_too_large(pattern):
    assert glob_size(pattern) > LARGEST_GLOB


def test_an_exclusion_with_two_brace_groups_keeps_a_file_out(home):
    claude = Claude(home)
    path = home.write(claude.project / ".claude/rules/old.md", "Use pip.")
    home.write(".claude/settings.json", {"claudeMdExcludes": ["**/{rules,laws}/{old,older}.md"]})
    assert [each.fate for each in claude.diagnose().facts.sources if each.path == str(path)] == ["never"]
