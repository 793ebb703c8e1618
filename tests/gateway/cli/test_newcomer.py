"""What someone who has not read the docs is shown."""

import json
import re
import shutil
import subprocess
import sys

from gateway.cli.contents import GROUPS, MODULES
from tests.gateway.history.test_losses import facts, snapshot
from tests.support.claude import Claude
from tests.support.home import PROGRAM
from tests.support.openclaw import Claw
from tests.support.terminal import Terminal
from tools.rig import terminal as on_terminal


def test_help_lists_every_command_by_task_in_whole_sentences(home):
    text = home.run("--help").stdout
    listed = dict(re.findall(r"^  (\w+) {2,}(.+)$", text.partition("Options:")[0], re.M))
    assert list(listed) == list(MODULES) and list(listed)[:3] == ["doctor", "fix", "review"]
    assert all(each.endswith(".") and "..." not in each for each in listed.values())
    usage = home.run("why", "--help").stdout
    assert "--kind KIND" in usage and "<" not in usage
    for name in GROUPS:
        assert "..." not in home.run(name, "--help").stdout.partition("Commands:")[2]


def test_bash_completes_commands_flags_codes_and_only_plain_names_of_agents(home):
    for name in ("notes", "no$(touch x)"):
        home.write(f"{name}/MEMORY.md", "A fact.\n")
    home.configure('[agents.notes]\npath = "~/notes"\n[agents.more]\npath = "~/no*)"\n')
    script = """
        source <(memory-doctor --show-completion; true)
        offer() { COMP_WORDS=(memory-doctor "$@"); COMP_CWORD=$#; _memory_doctor_completion memory-doctor; echo "${COMPREPLY[@]}"; }
        offer res; offer repair pre; offer review --rev; offer explain load.tr; offer doctor --agent ""
        offer check --kind her; offer mcp --kind cop
    """
    assert home.shell(script).stdout.splitlines() == [
        "restore",
        "preview",
        "--revert",
        "load.truncated",
        "notes",
        "hermes",
        "copilot",
    ]


def test_projects_without_notes_have_no_finding(home):
    for name, made in (("new", "sessions"), ("blank", "memory")):
        key = re.sub(r"\W", "-", str(home.mkdir(f"code/{name}")))
        home.mkdir(f".claude/projects/{key}/{made}")
    reports = json.loads(home.run("doctor", "--json").stdout)["reports"]
    projects = [each for each in reports if each["inventory"]["name"] in ("new", "blank")]
    assert [each["validation"]["findings"] for each in projects] == [[], []]


def test_a_finding_has_one_next_step_and_none_where_there_is_nothing_to_do(home):
    claw = Claw(home)
    snapshot(home)
    (claw.workspace / "MEMORY.md").unlink()
    (step,) = re.findall(r"\$ (.+)", home.run("doctor").stdout)
    assert re.fullmatch(r"memory-doctor fix history.note_missing/\w+ --agent main", step)
    assert home.shell(f"{step} --yes").returncode == 0 and (claw.workspace / "MEMORY.md").exists()


def test_setup_is_not_suggested_in_ci_or_where_a_timer_takes_the_snapshots(home):
    Claw(home)
    assert "1 agent is not watched" in home.run("doctor").stdout
    assert "watched" not in home.run("doctor", CI="true").stdout
    service = home.service()
    service.record_pass(service.agent())
    assert "watched" not in home.run("doctor").stdout


def test_log_tells_two_agents_of_one_name_apart(home):
    for folder in ("work/api", "play/api"):
        key = re.sub(r"\W", "-", str(home.mkdir(folder)))
        home.write(f".claude/projects/{key}/memory/MEMORY.md", f"- It is in {folder}.\n")
    snapshot(home)
    assert len({line.split()[3] for line in home.run("log").stdout.splitlines()}) == 2


def test_the_brief_counts_lost_lines_and_names_an_import_as_such(home):
    claude = Claude(home)
    home.write("shared.md", "A rule.\n")
    home.write(claude.project / "CLAUDE.md", "@~/shared.md\n")
    claude.write("MEMORY.md", "deploys.md, log.md\n")
    claude.write("log.md", facts("tea"))
    snapshot(home)
    claude.write("log.md", "- Something else.\n")
    call = json.dumps({"hook_event_name": "SessionStart", "cwd": str(claude.project), "source": "startup"})
    hook = [PROGRAM, "hook", "--host", "claude-code"]
    said = subprocess.run(hook, input=call, env=home.variables, capture_output=True, text=True).stdout
    brief = json.loads(said)["hookSpecificOutput"]["additionalContext"]
    assert '20 lines of "log.md"' in brief and 'Has an import that does not load: "CLAUDE.md"' in brief


def test_slow_work_shows_its_progress_on_a_terminal_and_leaves_no_trace(home):
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)"
    check = {"id": "slow", "behaviour": "It waits.", "live_check": ["python", "-c", wait]}
    home.write(home.config.with_name("feature-map.json"), {"features": [check]}, 0o600)
    with Terminal(home, "live", "run") as terminal:
        assert "Working" in terminal.until(" s")
        home.write(home.config.with_name("go"))
        assert terminal.end().startswith("ok ")


def test_a_job_in_the_background_leaves_the_shells_line_alone(home):
    check = {"id": "slow", "behaviour": "It waits.", "live_check": ["sleep", "1.5"]}
    home.write(home.config.with_name("feature-map.json"), {"features": [check]}, 0o600)
    job = "memory-doctor live run & wait"
    shell = [sys.executable, on_terminal.__file__, "never", shutil.which("bash"), "-mc", job]
    drawn = subprocess.run(shell, env=home.variables, capture_output=True, text=True).stdout
    assert "passed" in drawn and "Working" not in drawn


def test_a_report_names_each_check_once_and_does_not_skip_the_doctors_own_plugin(home):
    claude = Claude(home)
    claude.settings(enabledPlugins={"memory-doctor@memory-doctor": True})
    assert "plugins' skills" not in home.run("doctor", "--verbose").stdout
    claude.settings(enabledPlugins={"other@market": True})
    assert "plugins' skills" in home.run("doctor", "--verbose").stdout
    home.write(claude.project / "AGENTS.md", "Be brief.\n")
    (names,) = re.findall("Checked: (.*)", home.run("check", claude.project, "--kind", "hermes").stdout)
    assert len(names.split(", ")) == len(set(names.split(", ")))


def test_a_preview_does_not_deny_the_repair_that_it_offers(home):
    claude = Claude(home)
    snapshot(home)
    claude.write("deploys.md", "")
    preview = home.run("repair", "preview", "--agent", claude.agent).stdout
    assert "for history.shrunk" in preview and "No repair is offered" not in preview


def test_setup_is_not_suggested_for_a_hook_that_only_awaits_approval(home):
    home.write(".codex/AGENTS.md", "Be brief.\n")
    assert home.run("setup", "--yes").returncode == 0
    report = home.run("doctor").stdout
    assert "/hooks" in report and "memory-doctor setup" not in report


def test_a_config_that_is_too_large_is_not_taken_for_a_matter_of_access(home):
    Claw(home).configure(note="x" * 3_000_000)
    report = home.run("doctor").stdout
    assert "Make the file smaller." in report and "access" not in report
