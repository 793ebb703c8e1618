"""In one folder, every command sees the whole project and gives one verdict."""

import json
import re
import subprocess
import time

import pytest

from memory_doctor import limits
from tests.cases.project import RULE, prose, put, skill
from tests.support.claude import Claude
from tests.support.home import codes, only, serious
from tests.support.hook import Hooked, brief
from tests.support.keys import KEY
from tests.support.openclaw import Claw


@pytest.fixture
def claude(home):
    claude = Claude(home)
    subprocess.run(["git", "init", "-q", claude.project], check=True)
    return claude


def inside(home, folder, line):
    return home.shell(f"cd {folder} && memory-doctor {line}")


def test_context_has_nested_files_skills_totals_and_the_remainder(home, claude):
    files = {
        "CLAUDE.md": "x" * 4000,
        "docs/CLAUDE.md": RULE,
        ".claude/rules/api.md": "---\npaths: api/*.ts\n---\nBe strict.\n",
        ".claude/skills/sign/SKILL.md": skill("sign"),
        ".claude/skills/sign/AGENTS.md": "Part of the skill.\n",
        ".claude/commands/ship.md": "---\ndisable-model-invocation: true\n---\nShip.\n",
        ".windsurfrules": RULE,
        "docs/agents.md": "A page about agents.\n",
        ".gitignore": "build/\n",
        "build/CLAUDE.md": RULE,
    }
    for name, text in files.items():
        put(claude, name, text)
    agent = json.loads(inside(home, claude.project, "context --json").stdout)["agents"][0]
    when = {each["path"].removeprefix(f"{claude.project}/"): each.get("detail") for each in agent["sources"]}
    assert (
        when["docs/CLAUDE.md"] == "when a file in docs is opened"
        and "api/*.ts" in when[".claude/rules/api.md"]
    )
    assert [(each["name"], each["fate"]) for each in agent["skills"]] == [
        ("sign", "loaded"),
        ("ship", "never"),
    ]
    assert agent["notChecked"] == [str(claude.project / ".windsurfrules")] and 1010 < agent["tokens"] < 1030
    shown = inside(home, claude.project, "context").stdout
    assert "tokens at every start. The largest: CLAUDE.md (1,00" in shown and ".windsurfrules" in shown
    for command in ("doctor", "fix"):
        assert "No fault found, but 1 file was not checked" in inside(home, claude.project, command).stdout


@pytest.mark.parametrize(
    ("name", "fate"),
    [
        ("api/CLAUDE.md", "on_demand"),
        ("~/.claude/skills/sign/SKILL.md", "on_demand"),
        (".claude/agents/sign.md", "on_demand"),
        (".windsurfrules", "never"),
    ],
)
def test_why_finds_words_wherever_an_agent_could_have_them(home, claude, name, fate):
    home.write(home.environment.expand(name, claude.project), skill("sign") + "Notarise on Fridays.\n")
    for flags in ("", f"--agent {claude.agent}"):
        (match,) = json.loads(inside(home, claude.project, f"why 'notarise Fridays' --json {flags}").stdout)[
            "matches"
        ]
        assert match["fate"] == fate


def test_why_finds_a_configs_instructions_and_nothing_else_of_it(home):
    home.write(
        ".codex/config.toml",
        'model = "quiet words"\ndeveloper_instructions = """\nA\nNotarise on Fridays."""\n',
    )
    (match,) = json.loads(home.run("why", "notarise Fridays", "--json").stdout)["matches"]
    assert (match["fate"], match["line"]) == ("loaded", 4)
    assert not json.loads(home.run("why", "quiet words", "--json").stdout)["matches"]
    assert "quiet words" not in home.run("context", "--text").stdout


@pytest.mark.parametrize("folder", ["", "src"])
def test_a_plain_doctor_covers_a_project_that_the_host_does_not_list(home, folder):
    home.mkdir(".codex"), home.mkdir(".openclaw/workspace")
    root = home.write("code/shop/AGENTS.md", "# Tour\n\n" + prose(38_000, "rule")).parent
    home.write(root / ".git/HEAD", "ref: refs/heads/main\n")
    start = home.mkdir(root / folder)
    first = json.loads(inside(home, start, "doctor --json").stdout)["reports"][0]
    (finding,) = [each for each in first["validation"]["findings"] if each["code"] == "load.truncated"]
    assert finding["id"] in home.shell(finding["fix"]).stdout  # from another folder
    assert finding["id"] in inside(home, start, "fix").stdout
    found = json.loads(inside(home, start, "why 'rule number 000900' --json").stdout)
    assert [each["reason"] for each in found["matches"]] == ["cut"]
    assert found["searched"]["agentIds"][0] == first["agentId"] == "codex:shop"


def test_a_subfolders_own_files_count_in_a_plain_doctor_there(home, claude):
    put(claude, "api/.claude/settings.json", "{")
    assert inside(home, claude.project, "doctor").returncode == 0
    first = json.loads(inside(home, claude.project / "api", "doctor --json").stdout)["reports"][0]
    assert first["agentId"] == claude.agent and first["validation"]["summary"]["errors"] == 1


def test_a_file_that_two_hosts_read_is_reported_once(home, claude):
    home.mkdir(".codex")
    put(claude, "AGENTS.md", f"Use {KEY}\n")
    shown = inside(home, claude.project, "doctor").stdout
    assert shown.count("content.secret/") == 2  # its title and its command
    assert "It concerns claude-code, codex." in shown and "2 of 4 agents, 1 error" in shown


def test_the_hook_and_the_gateway_notice_a_new_nested_file(home):
    hooked, service = Hooked(home), home.service()
    assert not brief(hooked.run()) and not serious(service.diagnose(service.agent(hooked.agent)))
    put(hooked, "packages/api/CLAUDE.md", f"Use {KEY}\n")
    assert "content.secret" in codes(service.diagnose(service.agent(hooked.agent)))
    assert "packages/api/CLAUDE.md" in brief(hooked.run())
    assert hooked.stays_fast(lambda: put(hooked, f"packages/api/main{time.time_ns()}.py", "pass\n"))


def test_a_nested_file_is_kept_and_a_start_elsewhere_loses_nothing(home, claude):
    nested, _ = put(claude, "api/CLAUDE.md", prose(400, "api")), put(claude, "web/CLAUDE.md", RULE)
    home.run("snapshot")
    inside(home, claude.project / "web", "snapshot")
    assert not any(code.startswith("history.") for code in codes(claude.diagnose()))
    nested.write_text("")
    assert home.run("fix", "history.shrunk", "--yes").returncode == 0 and nested.read_text() == prose(
        400, "api"
    )


def test_an_import_with_a_space_is_mended(home, claude):
    put(claude, "Team Files/our rules.md", RULE)
    file = put(claude, "CLAUDE.md", "Follow @Team Files/our rules.md always.\n")
    assert home.run("fix", "load.ignored", "--yes").returncode == 0
    assert file.read_text() == "Follow @Team\\ Files/our\\ rules.md always.\n"


def test_a_project_past_the_limit_says_what_it_left_out(claude, monkeypatch):
    for number in range(10):
        put(claude, f"p{number}/deep/CLAUDE.md", RULE)
    monkeypatch.setattr(limits, "FILES_PER_AGENT", 15)
    diagnosis = claude.diagnose()
    assert only(diagnosis, "scan.limit").severity == "info" and diagnosis.inventory.not_checked


def test_a_home_folder_is_not_walked(home):
    claude = Claude(home, ".")
    home.write("code/other/CLAUDE.md", f"Use {KEY}\n")
    assert not serious(claude.diagnose())


def test_a_new_memory_that_has_no_summary_yet_is_not_called_healthy(home):
    home.write(".codex/config.toml", "[features]\nmemories = true\n")
    home.write(".codex/memories/raw_memories.md", f"# Raw\n\n{RULE}")
    done = home.run("doctor")
    assert done.returncode == 0 and "a memory does not reach its agent yet" in done.stdout


def test_a_package_called_memory_is_no_memory(home, claude):
    put(claude, "memory/__init__.py", "pass\n"), put(claude, "CLAUDE.md", RULE)
    for command in ("doctor .", "check"):
        assert "Healthy" in inside(home, claude.project, command).stdout


def test_in_an_agents_workspace_no_other_host_joins_in(home):
    home.mkdir(".codex")
    workspace = Claw(home).write("AGENTS.md", RULE).parent
    reports = json.loads(inside(home, workspace, "doctor --json").stdout)["reports"]
    assert {each["agentId"] for each in reports} == {"main", "codex:user"}


def test_context_opens_with_the_hosts_side_by_side(home, claude):
    home.mkdir(".codex")
    put(claude, "AGENTS.md", prose(38_000, "rule")), put(claude, ".claude/rules/pay.md", RULE)
    put(claude, "api/CLAUDE.md", "Be quick.\n"), put(claude, ".agents/skills/sign/SKILL.md", skill("sign"))
    (claude.project / "CLAUDE.md").symlink_to("AGENTS.md")
    for flags in ("", f"{claude.project} --kind claude-code --kind codex"):
        table = inside(home, claude.project, f"context {flags}").stdout.partition("\n\n")[0]
        rows = {name: cells for name, *cells in (re.split(" {2,}", each) for each in table.splitlines())}
        assert rows[""] == ["claude-code", "codex"] and rows["AGENTS.md"] == ["✓ loads", "✂ cut"]
        assert rows[".claude/rules/pay.md"] == ["✓ loads", "–"] and rows["api/CLAUDE.md"] == ["· later", "–"]
        assert rows["skills listed"] == ["0", "1"] and rows["tokens at every start"][1].startswith("8,")
    assert "tokens at every start  " not in inside(home, claude.project, "context . --kind codex").stdout


def test_a_subfolder_of_a_worktree_outside_the_project_sees_the_whole_worktree(home, claude):
    git, tree = ["git", "-C", claude.project, "-c", "user.name=a", "-c", "user.email=a@b.c"], home / "trees/a"
    for words in (["commit", "-qm", "a", "--allow-empty"], ["worktree", "add", "-q", tree]):
        subprocess.run([*git, *words], check=True)
    home.write(tree / "api/CLAUDE.md", f"Use {KEY}\n")
    home.write(tree / ".claude/skills/sign.md", skill("sign"))
    start = home.mkdir(tree / "web")
    assert "api/CLAUDE.md" in inside(home, start, "doctor").stdout
    assert inside(home, start, "fix load.skill_ignored --yes").returncode == 0
    assert (tree / ".claude/skills/sign/SKILL.md").exists()


def test_a_link_that_the_host_does_not_load_opens_no_file_outside(home, claude):
    diary = home.write("private/sign/SKILL.md", skill("sign") + "Notarise on Fridays.\n")
    skills = home.mkdir(claude.project / ".claude/skills")
    (skills / "loose.md").symlink_to(diary), (skills / "group").symlink_to(home / "private")
    assert "Fridays" not in inside(home, claude.project, "why notarise").stdout


@pytest.mark.parametrize(
    ("name", "flags", "status"),
    [("CLAUDE.md", "", 0), ("CLAUDE.md", ". --kind hermes", 1), ("AGENTS.md", "", 1)],
)
def test_an_installed_hermes_raises_no_alarm_about_another_hosts_file(home, claude, name, flags, status):
    home.mkdir(".hermes/memories")
    put(claude, name, "A word\u200bjoiner.\n")
    done = inside(home, claude.project, f"doctor --verbose {flags}")
    assert done.returncode == status and "load.blocked" in done.stdout
