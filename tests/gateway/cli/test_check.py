"""`check`, on real repositories."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cases.project import RULE, prose, skill
from tests.support.claude import Claude, topic
from tests.support.home import tree_state
from tests.support.keys import KEY

CONFLICT = "<<<<<<< a\nA\n=======\nB\n>>>>>>> b\n"
SETTINGS = ".memory-doctor.toml"


class Repo:
    def __init__(self, home, name="code/shop"):
        self.home, self.root = home, home.mkdir(name)
        self.git("init", "-q")

    def git(self, *words):
        subprocess.run(["git", "-C", self.root, *words], check=True, env=self.home.variables)

    def put(self, files):
        for name, text in files.items():
            self.home.write(self.root / name, text)
        return self

    def check(self, *words):
        return self.home.run("check", self.root, *words)

    def reports(self, *words):
        return json.loads(self.check("--json", *words).stdout)["reports"]

    def findings(self, *words):
        found = (each for report in self.reports(*words) for each in report["validation"]["findings"])
        return [each for each in found if each["severity"] != "info"]

    def faults(self, *words):
        return sorted((f["code"], f["path"].removeprefix(f"{self.root}/")) for f in self.findings(*words))


@pytest.fixture
def repo(home):
    return Repo(home)


def test_a_cut_file_fails_on_a_machine_without_the_host_and_nothing_is_written(home, repo):
    repo.put({"AGENTS.md": prose(38_000, "rule")})
    before = tree_state(home.path.parent)
    assert repo.check().returncode == 1 and repo.faults() == [("load.truncated", "AGENTS.md")]
    assert tree_state(home.path.parent) == before
    assert repo.check("--fail-on", "never").returncode == 0


def test_a_host_that_the_team_does_not_use_raises_nothing(repo):
    repo.put({"CLAUDE.md": prose(40_000, "rule") + "A word\u200bjoiner\n", "api/CLAUDE.md": RULE})
    done = repo.check("--verbose")
    assert done.returncode == 0 and "Healthy: 1 agent" in done.stdout
    assert "Hermes" in done.stdout.partition("Nothing here is made for ")[2].partition(" so ")[0]
    assert ("load.blocked", "CLAUDE.md") in repo.faults("--kind", "hermes", "--kind", "codex")
    assert ("load.blocked", "CLAUDE.md") in repo.put({SETTINGS: 'hosts = ["hermes"]'}).faults()


def test_a_link_to_nothing_is_one_fault_for_claude_code_and_the_others(repo):
    (repo.root / "CLAUDE.md").symlink_to("docs/gone.md")
    reports = repo.reports("--kind", "copilot", "--kind", "claude-code")
    (finding,) = (each for report in reports for each in report["validation"]["findings"])
    assert (finding["code"], finding["severity"]) == ("load.ignored", "warn")


@pytest.mark.parametrize(
    ("more", "kind"),
    [
        ({}, "folder"),
        ({"SOUL.md": RULE}, "openclaw"),
        ({".openclaw/workspace-state.json": {}}, "openclaw"),
        (
            {"../../.openclaw/openclaw.json": {"agents": {"defaults": {"workspace": "~/code/shop"}}}},
            "openclaw",
        ),
    ],
)
def test_a_repository_with_a_memory_is_an_openclaw_workspace_only_on_evidence(home, repo, more, kind):
    repo.put({"AGENTS.md": RULE, "MEMORY.md": "# Memory\n\n- We ship on Tuesdays.\n", **more})
    assert home.diagnose_path(repo.root).agent.kind == kind


def test_the_hosts_judge_agents_md_beside_a_repositorys_memory(repo):
    repo.put({"AGENTS.md": prose(25_000, "rule"), "MEMORY.md": CONFLICT})
    assert repo.faults() == [("content.conflict", "MEMORY.md")]
    assert ("load.truncated", "AGENTS.md") in repo.put({"SOUL.md": RULE}).faults()


def test_a_fault_is_reported_once_with_its_hosts_and_without_text(repo):
    repo.put({"api/AGENTS.md": f"Private words.\n{CONFLICT}"})
    (repo.root / "api/CLAUDE.md").symlink_to("AGENTS.md")
    (finding,) = repo.findings()
    assert finding["code"] == "content.conflict" and {"claude-code", "codex"} <= set(finding["hosts"])
    for form in ("text", "json", "sarif", "github"):
        assert "Private words" not in repo.check("--format", form, "--verbose").stdout


def test_what_is_private_or_ignored_plays_no_part(home):
    claude, repo = Claude(home, "code/shop"), Repo(home)
    claude.write("MEMORY.md", "- [Gone](gone.md)\n")
    home.write("code/CLAUDE.md", CONFLICT)
    home.configure("no_such_key = 1")
    hook = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "~/bin/mine.sh"}]}]}}
    repo.put({".gitignore": "private/\n", "CLAUDE.md": "@~/mine.md\n@private/a.md\n@private/b.md\n"})
    repo.put({"CLAUDE.local.md": CONFLICT, "private/a.md": CONFLICT, "private/CLAUDE.md": CONFLICT})
    repo.put({".claude/settings.local.json": "{", ".claude/settings.json": hook})
    assert repo.faults() == [] and not home.state.exists()
    repo.git("add", "-f", "private/a.md")
    assert repo.faults() == [("content.conflict", "private/a.md")]


def test_each_start_folder_has_its_own_settings_checked(repo):
    repo.put({"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": RULE, "api/.claude/settings.json": "{"})
    repo.put({"web/.codex/config.toml": "=", "web/AGENTS.md": "Be quick.\n"})
    assert [path for _, path in repo.faults()] == ["api/.claude/settings.json", "web/.codex/config.toml"]


def test_files_and_folders_narrow_the_report(home, repo):
    repo.put({"CLAUDE.md": RULE, "api/CLAUDE.md": CONFLICT, "web/CLAUDE.md": "Be quick.\n"})
    codes = [
        home.run("check", repo.root / name).returncode
        for name in ("api", "api/CLAUDE.md", "web", "CLAUDE.md", "no")
    ]
    assert codes == [1, 1, 0, 0, 2]
    assert home.shell(f"cd {repo.root}/web && memory-doctor check").returncode == 1


@pytest.mark.parametrize("name", [".cursor/rules/x.md", ".windsurfrules"])
def test_a_file_of_an_unknown_host_is_never_healthy(home, repo, name):
    repo.put({name: RULE, "main.py": "pass\n"})
    for command in ("check", "doctor"):
        shown = home.run(command, repo.root, "--verbose").stdout
        assert name in shown and "Healthy" not in shown and "MEMORY.md" not in shown


def test_the_repositorys_settings(repo):
    repo.put(
        {"CLAUDE.md": prose(8000, "a"), "vendor/x/CLAUDE.md": CONFLICT, "docs/CLAUDE.md": CONFLICT + KEY}
    )
    ignore = '[[ignore]]\ncode = "content.conf*"\npath = "docs/*.md"\nreason = "It is about merges."\n'
    repo.put({SETTINGS: f'\ufeffexclude = ["vendor"]\r\nmax_tokens = 1000\nfail_on = "never"\n{ignore}'})
    assert repo.faults() == [("content.secret", "docs/CLAUDE.md"), ("load.heavy", "CLAUDE.md")]
    assert repo.check().returncode == 0 and repo.check("--fail-on", "error").returncode == 1


def test_its_settings_reach_no_private_file(home):
    claude, repo = Claude(home, "code/shop"), Repo(home)
    repo.put(
        {SETTINGS: 'exclude = ["**", "../**", "/**"]', "CLAUDE.md": CONFLICT, "CLAUDE.local.md": CONFLICT}
    )
    note = claude.write("deploys.md", topic("deploy-days") + CONFLICT)
    paths = {each.path for each in claude.diagnose().findings if each.code == "content.conflict"}
    assert paths == {str(note), str(repo.root / "CLAUDE.local.md")}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\nexclued = []", "line 2, is wrong: there is no key 'exclued'; the nearest is 'exclude'"),
        (
            '\n\nhosts = ["claude"]',
            "line 3, is wrong: there is no host 'claude'; the nearest is 'claude-code'",
        ),
        (
            '[[ignore]]\ncode = "load.heavy"\n[[ignore]]\ncode = "load.haevy"',
            "line 4, is wrong: no code matches",
        ),
        ('[[ignore]]\nreason = "all"', "line 1, is wrong: an [[ignore]] needs a code or a path"),
        ('max_tokens = "many"', "line 1, is wrong: max_tokens must be a whole number"),
        ("hosts = [", "line 1, is not valid TOML"),
        ('[monitor]\nwebhook_url = "x"', "line 1, is wrong: there is no key 'monitor'"),
        (f'exclude = ["{"{a,b}" * 40}"]', "line 1, is too large"),
        pytest.param(f"max_tokens = {'9' * 5000}", "line 1, is not valid TOML", id="endless number"),
        pytest.param(f'[[ignore]]\ncode = "{KEY}"', "no code matches '[masked]'", id="key"),
        ('"\\u001b[2J" = 1', "there is no key"),
    ],
)
def test_faulty_settings_give_their_line(home, text, words):
    claude, repo = Claude(home, "code/shop"), Repo(home).put({SETTINGS: text, "CLAUDE.md": RULE})
    done = repo.check()
    assert done.returncode == 2 and words in done.stderr and "\x1b" not in done.stderr
    assert "no code" in words or "config.invalid" in {each.code for each in claude.diagnose().findings}


def test_annotations_and_fingerprints(home, repo):
    repo.put({"a,b: 100%\n::error x/CLAUDE.md": "Text.\n" + CONFLICT})
    lines = [
        each
        for each in repo.check("--format", "github").stdout.splitlines()
        if each.lstrip().startswith("::")
    ]
    (line,) = lines
    assert line.startswith("::warning file=a%2Cb%3A 100%25") and ",line=2,title=content.conflict" in line

    def fingerprints(root):
        (result,) = json.loads(home.run("check", root, "--format", "sarif").stdout)["runs"][0]["results"]
        assert not result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].startswith("file:")
        return result["partialFingerprints"]["primaryLocationLineHash"]

    elsewhere = shutil.copytree(repo.root, home / "ci/checkout")
    next(elsewhere.glob("*/CLAUDE.md")).write_text("More.\nText.\n" + CONFLICT)
    assert fingerprints(repo.root) == fingerprints(elsewhere)


def test_its_commands_run_as_pasted(home, repo):
    repo.put({"main.py": "pass\n", ".claude/skills/signing.md": skill("signing")})
    (finding,) = repo.findings()
    assert home.shell(f"{finding['fix']} --yes").returncode == 0
    assert (repo.root / ".claude/skills/signing/SKILL.md").read_text() == skill(
        "signing"
    ) and not repo.faults()


def test_the_pre_commit_hook_with_its_documented_arguments(home, repo):
    (hook,) = yaml.safe_load((Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text())
    repo.put(
        {"CLAUDE.md": RULE, ".claude/memory/a.md": topic("a"), ".claude/memory/MEMORY.md": "- [A](a.md)\n"}
    )

    def status(*arguments):
        return home.shell(f"cd {repo.root} && {hook['entry']} {' '.join(arguments)}").returncode

    assert status(*hook["args"]) == status(".claude/memory") == 0
    repo.put({".claude/memory/MEMORY.md": "- [A](a.md)\n- [B](b.md)\n"})
    assert (status(".claude/memory"), status(".claude/memory", "--fail-on", "error")) == (1, 0)
    assert (
        status(".claude/memory", "--kind", "claude-code", "--now", "2026-03-01T12:00:00Z", "--verbose") == 1
    )


def test_link_cycles_and_thousands_of_skills_without_git(home):
    root = home.mkdir("code/plain")
    for number in range(2000):
        home.write(root / f".claude/skills/s{number}/SKILL.md", skill(f"s{number}"))
    for link, target in (("loop", "."), (".claude/skills/up", ".."), (".claude/skills/self", "self")):
        (root / link).symlink_to(target)
    report, *readers = json.loads(home.run("check", root, "--json").stdout)["reports"]
    assert not any(each["validation"]["findings"] for each in readers)
    assert sum(each["fate"] != "never" for each in report["inventory"]["skills"]) == 2000
    assert {each["code"] for each in report["validation"]["findings"]} == {
        "load.skills_crowded",
        "load.skill_ignored",
    }


@pytest.mark.parametrize("kind", ["", "folder", "claude-code"])
@pytest.mark.parametrize("folder", ["notes", "."])
def test_a_folder_of_plain_notes_is_checked(home, repo, folder, kind):
    repo.put({f"{folder}/a.md": f"Use {KEY}\n"} | ({"CLAUDE.md": RULE} if folder != "." else {}))
    done = home.run("check", repo.root / folder, *(["--kind", kind] if kind else []))
    assert done.returncode == 1 and done.stdout.count("content.secret/") == 1


def test_a_packages_own_pages_are_no_notes(home, repo):
    repo.put({"CHANGELOG.md": CONFLICT, "api/usage.md": CONFLICT, "api/main.py": "pass\n"})
    assert repo.reports() == []
    assert home.run("check", repo.root / "api").returncode == 0


def test_the_teams_hosts_do_not_hide_a_memory_that_is_named(home, repo):
    repo.put({SETTINGS: 'hosts = ["codex"]', "bot/SOUL.md": RULE, "bot/MEMORY.md": prose(30_000, "fact")})
    assert "load.truncated" in home.run("check", repo.root / "bot").stdout


def test_hosts_that_read_nothing_here_leave_the_files_not_checked(repo):
    done = repo.put({SETTINGS: 'hosts = ["folder"]', "CLAUDE.md": CONFLICT}).check()
    assert done.returncode == 1 and "Not checked" in done.stdout


def test_a_soul_that_is_imported_makes_no_workspace_of_a_project(home, repo):
    home.mkdir(".codex")
    repo.put({"AGENTS.md": "@SOUL.md\n", "SOUL.md": "Be kind to all.\n"})
    assert repo.faults() == [("load.ignored", "AGENTS.md")]
    for command in ("doctor", "why 'kind to all'"):
        assert home.shell(f"cd {repo.root} && memory-doctor {command}").returncode == 1


def test_a_package_called_memory_makes_no_workspace_of_a_project(repo):
    repo.put({"AGENTS.md": prose(25_000, "rule"), "memory/__init__.py": "pass\n"})
    assert repo.faults() == [] and repo.reports()[0]["agentId"] == "codex"


def test_it_asks_for_no_snapshot(repo):
    assert "snapshot" not in repo.put({"CLAUDE.md": RULE}).check().stdout
