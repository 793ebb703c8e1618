"""Copilot CLI through the real command line, and its bad input."""

import json
import os
import subprocess

import pytest

from tests.cases.project import RULE, prose, skill
from tests.conformance.copilot_samples import lay_out
from tests.gateway.cli.test_access import version_of
from tests.support.cures import assert_cured
from tests.support.home import codes, only, serious
from tests.support.keys import KEY

OWN, AGENT = ".github/copilot-instructions.md", "copilot:app"
SCOPED = "---\napplyTo: api/*.ts\n---\nBe strict.\n"


@pytest.fixture
def project(home):
    subprocess.run(["git", "init", "-q", home / "code/app"], check=True)
    home.write(
        ".copilot/config.json", "// Managed\n" + json.dumps({"trustedFolders": [str(home / "code/app")]})
    )
    return home / "code/app"


def test_doctor_context_and_why(home, project):
    files = {
        "~/.copilot/copilot-instructions.md": "Be brief.\n",
        OWN: RULE,
        ".github/instructions/api.instructions.md": SCOPED,
        ".github/prompts/ship.prompt.md": "Ship.\n",
        ".github/agents/review.agent.md": skill("review"),
        ".github/skills/sign/SKILL.md": skill("sign"),
        "web/.github/instructions/css.instructions.md": "Use tabs.\n",
    }
    lay_out(home, project, files)
    done = home.run("doctor")
    assert done.returncode == 0 and "Healthy" in done.stdout, done.stdout
    (agent,) = json.loads(home.run("context", "--agent", AGENT, "--json").stdout)["agents"]
    fates = {os.path.basename(each["path"]): (each["fate"], each.get("detail")) for each in agent["sources"]}
    assert fates["api.instructions.md"] == ("on_demand", "when a file that matches api/*.ts is opened")
    assert fates["css.instructions.md"] == ("on_demand", "when a file in web is viewed")
    assert fates["ship.prompt.md"][0] == "never" and not agent.get("notChecked")
    assert [(each["name"], each["fate"]) for each in agent["skills"]] == [("sign", "loaded")]
    assert "api/*.ts" in home.run("why", "be strict", "--agent", AGENT).stdout


@pytest.mark.parametrize("name", [OWN, "~/.copilot/instructions/a.instructions.md"])
def test_a_wiped_file_is_reported_and_restored(home, project, name):
    lay_out(home, project, {name: prose(800, "rule")})
    path = home.environment.expand(name, project)
    home.run("snapshot")
    version = version_of(home, path)
    path.write_text("")
    assert "history." in home.run("doctor").stdout
    done = home.run("restore", path, "--version", version, "--yes")
    assert path.read_text() == prose(800, "rule"), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("files", "code", "cured"),
    [
        ({"copilot-instructions.md": RULE}, "load.ignored", OWN),
        ({".github/instructions/api.md": SCOPED}, "load.ignored", ".github/instructions/api.instructions.md"),
        ({".github/skills/sign.md": skill("sign")}, "load.skill_ignored", ".github/skills/sign/SKILL.md"),
        ({OWN: "@docs/style.md\n", "docs/style.md": RULE}, "content.link_dead", "docs/style.md"),
    ],
)
def test_cures(home, project, files, code, cured):
    lay_out(home, project, files)
    assert code in serious(home.diagnose(AGENT))
    assert_cured(home, code, AGENT)
    assert {each.path: each.fate for each in home.diagnose(AGENT).facts.sources}[
        str(project / cured)
    ] != "never"


def test_fix_moves_the_users_misnamed_file(home, project):
    home.write(".copilot/AGENTS.md", RULE)
    assert not codes(home.diagnose(AGENT))
    home.run("fix", "load.ignored", "--yes")
    assert (home / ".copilot/copilot-instructions.md").read_text() == RULE


def test_check_needs_no_installation_and_finds_a_subfolders_files(home):
    subprocess.run(["git", "init", "-q", project := home / "app"], check=True)
    lay_out(home, project, {"web/.github/instructions/api.md": SCOPED, "AGENTS.md": RULE})
    assert "No agent was found" in home.shell(f"cd {project} && memory-doctor doctor").stdout
    done = home.run("check", project)
    assert done.returncode == 1 and "must end in .instructions.md" in done.stdout


def test_being_installed_raises_nothing_in_another_hosts_files(home, project):
    home.write(".copilot/config.json", {})
    files = {
        "CLAUDE.md": "@AGENTS.md\n",
        "AGENTS.md": RULE,
        ".claude/CLAUDE.md": "Be brief.\n",
        ".claude/rules/a.md": "@../CLAUDE.md\n",
        ".claude/skills/sign/SKILL.md": skill("sign", "Use when: asked"),
        ".claude/agents/a.md": skill("a", "Use when: asked"),
    }
    lay_out(home, project, files)
    report = json.loads(home.shell(f"cd {project} && memory-doctor doctor --json").stdout)["reports"][0]
    assert (report["inventory"]["agentId"], report["validation"]["findings"]) == (AGENT, [])


def test_bad_imports(home, project):
    text = "@a.md\n@https://example.test/rules.md\n@~/notes.md\n@gone.md\n@my notes.md\n"
    files = {"AGENTS.md": text, "a.md": "@AGENTS.md\n", "~/notes.md": RULE, "my notes.md": RULE}
    lay_out(
        home,
        project,
        files | {".github/instructions/a.instructions.md": "@b.txt\n", ".github/instructions/b.txt": RULE},
    )
    found = {
        (os.path.basename(each.path), each.line, each.severity) for each in home.diagnose(AGENT).findings
    }
    assert found == {
        ("a.md", 1, "info"),
        ("a.instructions.md", 1, "info"),
        *(("AGENTS.md", line, "warn") for line in (2, 3, 4, 5)),
    }


@pytest.mark.parametrize(
    ("name", "agent"),
    [("~/.copilot/settings.json", "copilot:user"), (".github/copilot/settings.json", AGENT)],
)
def test_settings_that_do_not_parse_are_reported_once_and_the_rest_is_checked(home, project, name, agent):
    lay_out(home, project, {name: '{\n"a": [', OWN: f"Use {KEY}\n"})
    assert only(home.diagnose(agent), "config.invalid").line == 2
    assert serious(home.diagnose(AGENT)) == {"content.secret", *["config.invalid"] * (agent == AGENT)}


def test_a_link_opens_no_conversation(home, project):
    private = home.write(".copilot/session-state/1/plan.md", f"Use {KEY}\n")
    lay_out(home, project, {OWN: private})
    assert "content.secret" not in codes(home.diagnose(AGENT))
