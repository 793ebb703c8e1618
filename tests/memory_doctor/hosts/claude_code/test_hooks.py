"""What the doctor reads out of a hook's command, beside what a real shell prints."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_doctor.files.disk import Disk
from memory_doctor.hosts.claude_code.hook_output import printed_by
from memory_doctor.path_map import PathMap
from tests.support.claude import Claude

FOLLOWED = [
    "cat docs/a.md docs/b.md",
    'cat "$CLAUDE_PROJECT_DIR"/docs/*.md 2>/dev/null || true',
    "cat ~/docs/a.md ${HOME}/docs/b.md 2> /dev/null",
    "cat docs/a.md; cat 'docs/b.md'",
    "echo '## Notes (all)' && cat docs/a.md\ncat docs/b.md",
    "echo '## Notes' && cat $CLAUDE_PROJECT_DIR/docs/a.md 2>&1",
    'cat docs/a.md 2>/dev/null || echo "No notes yet"',
]
NOT_SURE = [
    "cat docs/a.md | head -c 1",
    "cat docs/a.md > /dev/null",
    "cat docs/a.md >&2",
    "{ cat docs/a.md; } | wc -l",
    "for f in docs/*.md; do cat $f; done > out",
    "grep -q nothing docs/a.md && cat docs/a.md",
    "grep -q nothing docs/a.md || exit 0; cat docs/a.md",
    "exec >/dev/null; cat docs/a.md",
    "show() {\ncat docs/a.md\n}",
    "cat '$HOME/docs/a.md' # cat docs/a.md",
    "cat '$HOME/docs/a.md'",
    "cat docs/a.md 2>&1 | head -c 1",
    "cat docs/gone.md && cat docs/a.md",
    'cat "docs/*.md"',
    "cat 'docs/*.md'",
    r"cat docs/\*.md",
    ["cat", "docs/*.md"],
    "cd /nowhere; cat docs/a.md",
    "cat $UNKNOWN/docs/a.md",
    "echo `cat docs/a.md | wc -l`",
    "true <<END\ncat docs/a.md\nEND",
]


@pytest.fixture
def folder(home):
    home.write("docs/a.md", "one\ntwo\nthree\n")
    home.write("docs/b.md", "four\nfive\n")
    return {"HOME": str(home.path), "CLAUDE_PROJECT_DIR": str(home.path)}


@pytest.mark.parametrize("command", FOLLOWED)
def test_a_plain_command_is_read_as_the_shell_runs_it(folder, command):
    real = subprocess.run(
        ["bash", "-c", command], cwd=folder["HOME"], env=folder, capture_output=True, text=True
    )
    assert printed_by(Disk(), command, folder, PathMap()) == real.stdout != ""


@pytest.mark.parametrize("command", NOT_SURE)
def test_output_that_may_not_arrive_is_not_counted(folder, command):
    assert printed_by(Disk(), command, folder, PathMap()) == ""


WORDS = "if then elif else fi for in do done { } ( ) && || ; cat head cd [ ] bash -c $( \" ' \\ = $x * \0"


@given(st.lists(st.sampled_from(WORDS.split())))
def test_no_command_breaks_the_reading(words):
    assert printed_by(Disk(), " ".join(words), {}, PathMap()) == ""


def test_a_matcher_over_the_bound_is_skipped_with_the_reason(home):
    claude = Claude(home)
    claude.hook(event="SessionStart", matcher=r"()\1{999999999}x")
    assert "too much time or memory" in str(claude.diagnose().report().to_json())


def test_the_installed_release_is_told_by_the_native_link(home):
    claude = Claude(home)
    (home.mkdir(".local/bin") / "claude").symlink_to(home.write(".local/share/claude/versions/2.2.7"))
    release = claude.diagnose().inventory.host_release
    assert (release.modelled, release.found) == ("2.1.358", "2.2.7")
