"""What the doctor reports of OpenCode. The conformance tests hold the files' fates to the real program."""

import json
import os
import shlex
import socket
import subprocess

import pytest

import memory_doctor
from memory_doctor import limits
from tests.memory_doctor.cures.test_losses import sentences
from tests.support.agent_skills import skill
from tests.support.home import PROGRAM, codes, only, tree_state
from tests.support.keys import KEY
from tests.support.warm import run_warm

USER = "~/.config/opencode"
TEXT, OTHER = "Run the tests first.\n", "Never push to main.\n"
BROKEN = skill("a", "argument-hint: [a] [b]\n")


class Project:
    def __init__(self, home):
        del home.variables["XDG_CONFIG_HOME"]
        home.mkdir(".config/opencode")
        self.home, self.root = home, home / "code/shop"
        subprocess.run(["git", "init", "-q", self.root], check=True, env=home.variables)

    def put(self, files):
        for name, text in files.items():
            self.home.write(self.home.environment.expand(name, self.root), text)
        return self

    def diagnose(self, folder="."):
        environment = self.home.environment
        (agent,) = memory_doctor.agents_at([environment.expand(folder, self.root)], "opencode", environment)[
            :1
        ]
        return memory_doctor.diagnose(agent, environment=environment)

    def faults(self, folder="."):
        """Those of the project's agent and of the user's."""
        found = (each for start in (folder, USER) for each in self.diagnose(start).findings)
        return sorted((each.severity, each.code, os.path.basename(each.path)) for each in found)

    def run(self, line, status=0):
        done = run_warm([PROGRAM, *shlex.split(line)], self.home.variables, self.root, 120)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def project(home):
    return Project(home)


def naming(*entries, config="opencode.json"):
    return {config: {"instructions": entries}}


def skipped(diagnosis):
    return " ".join(each.reason for each in diagnosis.report().validation.checked if each.status == "skipped")


DEAD, IGNORED = ("warn", "content.link_dead", "opencode.json"), ("warn", "load.ignored")
MINE = f"{USER}/opencode.json"
FAULTS = {
    "a missing file": (naming("gone.md"), DEAD),
    "a folder": (naming("docs") | {"docs/a.md": TEXT}, DEAD),
    "a pattern in a folder of the home": (naming("~/a/**/*.md", config=MINE) | {"~/a/b.md": TEXT}, DEAD),
    "a pattern with no match": (naming("docs/*.md"), ("info", *DEAD[1:])),
    "a missing private file": (naming("AGENTS.local.md"), ("info", *DEAD[1:])),
    "a path from the config": (
        naming("a.md", config=".opencode/opencode.json") | {".opencode/a.md": TEXT},
        (*IGNORED, "a.md"),
    ),
    "a path from the user's config": (
        naming("r/*.md", config=MINE) | {f"{USER}/r/a.md": TEXT},
        (*IGNORED, "a.md"),
    ),
    "a replaced list": (naming("a.md", config=MINE) | naming(config=f"{MINE}c"), (*IGNORED, "opencode.json")),
    "an empty file": (naming() | {"AGENTS.md": "", "CLAUDE.md": TEXT}, (*IGNORED, "AGENTS.md")),
    "the user's empty file": (
        {f"{USER}/AGENTS.md": "", "~/.claude/CLAUDE.md": TEXT},
        (*IGNORED, "AGENTS.md"),
    ),
    "a misplaced file": ({".opencode/AGENTS.md": TEXT}, (*IGNORED, "AGENTS.md")),
    "a rule": ({".opencode/rules/a.md": TEXT}, ("info", "load.ignored", "a.md")),
    "an import": (
        naming() | {"AGENTS.md": "@AGENTS.md\n@a.md\n", "a.md": TEXT},
        ("info", "load.ignored", "AGENTS.md"),
    ),
    "a broken skill": ({".opencode/skills/a/SKILL.md": BROKEN}, ("warn", "load.skill_ignored", "SKILL.md")),
    "another's broken skill": (
        {".claude/skills/a/SKILL.md": BROKEN},
        ("info", "load.skill_ignored", "SKILL.md"),
    ),
    "a broken command": ({".opencode/commands/a.md": BROKEN}, (*IGNORED, "a.md")),
    "a missing folder of skills": ({"opencode.json": {"skills": {"paths": ["gone"]}}}, DEAD),
    "a broken config": ({"opencode.json": "{"}, ("error", "config.invalid", "opencode.json")),
}
HEALTHY = {
    "a file for each host": {"AGENTS.md": TEXT, "CLAUDE.md": OTHER, "CONTEXT.md": "A glossary.\n"},
    "the user's entry for other projects": naming("CONTRIBUTING.md", config=MINE),
    "named rules": naming(".opencode/rules/*.md", ".opencode/AGENTS.md")
    | {".opencode/rules/a.md": TEXT, ".opencode/AGENTS.md": OTHER},
    "pages among skills": {
        "opencode.json": {"skills": ["docs"]},
        "docs/a.md": TEXT,
        "docs/b/SKILL.md": skill("b"),
    },
    "definitions": {".opencode/agents/a.md": skill("a"), ".opencode/command/b.md": TEXT},
}


def test_the_users_broken_config_is_a_fault_of_the_project_too(project):
    faults = project.put({MINE: {"instructions": "a.md"}}).faults()
    assert faults == [("error", "config.invalid", "opencode.json")] * 2


@pytest.mark.parametrize(("files", "fault"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_reported_once(project, files, fault):
    assert project.put(files).faults() == [fault]


@pytest.mark.parametrize("files", HEALTHY.values(), ids=HEALTHY)
def test_a_look_alike_raises_nothing(project, files):
    assert project.put(files).faults() == []
    assert not project.diagnose().results.unchecked


def test_being_installed_raises_nothing_about_anothers_files(project):
    project.put({"CLAUDE.md": "@a.md\n", "a.md": TEXT})
    reports = json.loads(project.run("doctor --json"))["reports"]
    findings = {each["agentId"]: each["validation"]["findings"] for each in reports}
    assert findings["opencode:shop"] == findings["opencode:user"] == []


def test_a_subfolders_file_hides_the_roots_fallback(project):
    project.put({"CLAUDE.md": TEXT, "api/AGENTS.md": OTHER})
    assert (project.faults(), project.faults("api")) == ([], [("info", "load.ignored", "CLAUDE.md")])


def test_a_variable_switches_the_project_off(project):
    project.put({"AGENTS.md": TEXT, "opencode.json": "{"}).home.variables[
        "OPENCODE_DISABLE_PROJECT_CONFIG"
    ] = "1"
    assert project.faults() == [("warn", "load.disabled", "AGENTS.md")]


def test_a_finding_has_the_entrys_line(project):
    project.put({"opencode.jsonc": '{\n// A comment\n"instructions": [\n"gone.md",\n]}'})
    assert only(project.diagnose(), "content.link_dead").line == 4


def test_a_url_is_never_fetched(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        diagnosis = project.put(naming(f"http://127.0.0.1:{server.getsockname()[1]}/a.md")).diagnose()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "never fetches" in skipped(diagnosis) and not codes(diagnosis)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [("{env:RULES}/a.md", "fills in no"), ("../../**/a.md", "whole home"), ("**/a.md", "too many files")],
)
def test_an_entry_that_is_not_followed_says_why(project, monkeypatch, entry, reason):
    project.put(naming(entry) | {f"node_modules/{number}/b.md": "" for number in range(50)})
    monkeypatch.setattr(limits, "FILES_PER_AGENT", 50)
    assert reason in skipped(diagnosis := project.diagnose()) and not codes(diagnosis)


def test_an_entry_does_not_lead_the_doctor_to_a_secret(project):
    diagnosis = project.put(naming(".env", "a\0*") | {".env": f"KEY={KEY}\n"}).diagnose()
    assert [each.note for each in diagnosis.facts.sources] == [None]
    assert "may hold keys" in skipped(diagnosis) and "check.failed" not in codes(diagnosis)


def test_without_the_host_only_check_judges_by_its_rules(project):
    project.put(naming("gone.md", "ignored.md", "~/mine.md") | {".gitignore": "ignored.md\n"})
    (project.home / ".config/opencode").rmdir()
    assert not [each for each in project.home.service().agents() if each.kind == "opencode"]
    (report,) = json.loads(project.run("check --json", status=1))["reports"]
    assert [(each["code"], each["line"]) for each in report["validation"]["findings"]] == [(DEAD[1], 3)]


def test_check_searches_nothing_above_a_folder_without_git(project):
    (project.root / ".git").rename(project.home / "away")
    config = {"instructions": ["**/a.md"], "skills": [".."]}
    project.put({"opencode.json": config, "docs/a.md": TEXT, "../a.md": OTHER})
    assert "Healthy" in project.run("check")


def test_the_commands(project):
    text = "".join(sentences(10, 1))
    project.put(
        naming("docs/*.md")
        | {"docs/a.md": text, f"{USER}/AGENTS.md": TEXT, ".opencode/skills/b.md": skill("b")}
    )
    before = tree_state(project.home / "code")
    assert "load.skill_ignored" in project.run("doctor", status=1)
    assert "docs/a.md" in project.run("context")
    assert "AGENTS.md" in project.run("why 'tests first'")
    assert tree_state(project.home / "code") == before

    project.run("fix load.skill_ignored --yes")
    assert (project.root / ".opencode/skills/b/SKILL.md").read_text() == skill("b")
    project.run("snapshot")
    project.put({"docs/a.md": ""})
    assert "history." in project.run("doctor", status=1)
    project.run("restore docs/a.md --at now --yes")
    assert (project.root / "docs/a.md").read_text() == text

    project.put({"opencode.json": "{"})
    assert "history." not in project.run("doctor", status=1)
