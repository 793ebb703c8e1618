"""The fates of Claude Code's files that no marker in a prompt can show."""

from pathlib import Path

import pytest

from tests.support.claude import Claude, topic
from tests.support.home import codes, only, serious


def by_name(diagnosis):
    return {Path(source.path).name: source for source in diagnosis.facts.sources}


def test_a_note_is_unlisted_if_its_row_does_not_load(home):
    claude = Claude(home)
    claude.write("MEMORY.md", "<!-- hidden.md -->\n" + "- deploys.md\n" * 200 + "- late.md\n")
    for name in ("hidden", "late"):
        claude.write(f"{name}.md", topic(name))
    claude.write("2026-01-05.md", "A daily note.")
    diagnosis = claude.diagnose()
    sources = by_name(diagnosis)
    assert serious(diagnosis) == {"load.truncated"}
    assert sources["MEMORY.md"].stripped == ((1, 1),) and sources["deploys.md"].fate == "on_demand"
    assert "past the cut" in sources["late.md"].detail and "comment" in sources["hidden.md"].detail
    assert {sources[name].reason for name in ("late.md", "hidden.md", "2026-01-05.md")} == {"unlisted"}


def test_a_subagents_index_keeps_its_comments(home):
    Claude(home)
    home.write(".claude/agents/helper.md", "---\nname: helper\ndescription: Helps\nmemory: user\n---\n")
    home.write(".claude/agent-memory/helper/MEMORY.md", "---\na: b\n---\n" + "<!-- a -->\n" * 198)
    assert only(home.diagnose("claude-code:agent:helper"), "load.truncated").line == 201


def test_a_project_lists_the_users_files_and_reports_nothing_on_them(home):
    claude = Claude(home)
    home.write(".claude/CLAUDE.md", "@gone.md\n")
    diagnosis = claude.diagnose()
    assert by_name(diagnosis)["CLAUDE.md"].borrowed and serious(diagnosis) == set()
    assert serious(home.diagnose("claude-code:user")) == {"content.link_dead"}


def test_an_agents_file_for_other_tools_is_info(home):
    claude = Claude(home)
    home.write(claude.project / "CLAUDE.md", "Be brief.\n")
    home.write(claude.project / "AGENTS.md", "Use tabs.\n")
    assert only(claude.diagnose(), "load.ignored").severity == "info"


def test_a_parents_file_is_named(home):
    claude = Claude(home)
    path = home.write("code/CLAUDE.md", "@gone.md\n")
    assert only(claude.diagnose(), "content.link_dead").path == str(path)


@pytest.mark.parametrize(
    "target", [".env", "~/.ssh/id_rsa", "~/.claude/.credentials.json", "~/.claude/projects/-a/memory/a.md"]
)
def test_an_import_does_not_open_keys_or_another_agents_notes(home, target):
    claude = Claude(home)
    path = home.write(home.environment.expand(target, claude.project), "Private.\n")
    home.write(claude.project / "CLAUDE.md", f"@{target}\n")
    claude.approve_external()
    assert by_name(claude.diagnose())[path.name].note is None


def test_an_approval_that_cannot_be_read_is_a_skipped_check(home):
    claude = Claude(home)
    home.write("code/TEAM.md", "Use tabs.\n")
    home.write(claude.project / "CLAUDE.md", "@../TEAM.md\n")
    home.write(".claude.json", "{")
    diagnosis = claude.diagnose()
    assert "load.ignored" not in codes(diagnosis) and by_name(diagnosis)["TEAM.md"].reason == "not checked"
    assert any(".claude.json" in (each.reason or "") for each in diagnosis.results.checked)
