"""`setup` without a real host. Its PATH is one scratch folder, so no host of this machine can be found."""

import json

import pytest

from tests.cases.codex import HANDLER, Codex
from tests.cases.watching import MOVED, WatchedClaude, WatchedCodex
from tests.support.claude import Claude
from tests.support.home import codes, only, serious, tree_state


@pytest.fixture
def setup(home):
    folder = home.mkdir("bin")
    return lambda *flags: home.run("setup", *flags, PATH=str(folder))


def hosts_in(done):
    return {host["kind"]: host for host in json.loads(done.stdout)["hosts"]}


def test_without_yes_nothing_changes(home, setup):
    Claude(home), Codex(home)
    before = tree_state(home.path.parent)
    done = setup()
    assert done.returncode == 0
    assert "hooks.json" in done.stdout and "$ memory-doctor setup --yes" in done.stdout
    assert tree_state(home.path.parent) == before


def test_with_no_host_it_says_which_can_be_watched(setup):
    assert "No host was found. These can be watched: Claude Code, Codex" in setup("--yes").stdout


@pytest.mark.parametrize(
    "line",
    [
        "~/api-gateway/hooks/start.sh",
        "python -m api.gateway.hooks",
        "not-memory-doctor hook",
        "memory-doctor hooks.sh",
    ],
)
def test_a_users_own_hook_is_not_taken_for_ours(home, setup, line):
    Codex(home).write(
        "hooks.json", {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]}}
    )
    diagnosis = home.diagnose("codex:user")
    assert diagnosis.inventory.watched is False and "hooks.watch_broken" not in codes(diagnosis)
    for flags in ([], ["--remove"]):
        assert line not in setup(*flags).stdout


@pytest.mark.parametrize(
    "line",
    ["memory-doctor hook", "'/opt/my tools/memory-doctor' hook --host codex", "python -m gateway hook"],
)
def test_a_hook_that_the_user_registered_by_hand_is_ours(home, setup, line):
    Codex(home).write(
        "hooks.json", {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]}}
    )
    assert line in setup("--remove").stdout


def test_a_host_that_is_not_on_the_path_gets_exact_steps(home, setup):
    Claude(home)
    before = tree_state(home / ".claude")
    done = setup("--yes")
    assert f"claude plugin marketplace add {home.state}/setup/claude-code\n" in done.stdout
    assert "waits for you" in done.stdout and "Took a snapshot of 2 notes" in done.stdout
    assert (home.state / "setup/claude-code/.claude-plugin/marketplace.json").is_file()
    assert tree_state(home / ".claude") == before


def test_one_failure_stops_no_other_host_and_both_are_audited(home, setup):
    Codex(home)
    home.write("bin/claude", "#!/bin/sh\necho 'no plugins here' >&2\nexit 3\n", mode=0o755)
    done = setup("--yes", "--json")
    hosts = hosts_in(done)
    assert done.returncode == 1
    assert "status 3. no plugins here" in hosts["claude-code"]["failure"] and hosts["codex"]["applied"]
    ended = {r.targets[0]: r.outcome for r in home.service().audit().items if r.outcome != "intent"}
    assert ended == {"claude-code": "failed", "codex": "success"}


@pytest.mark.parametrize("text", [json.dumps({"hooks": {"Stop": [{"hooks": [HANDLER]}]}}), "{broken", ""])
def test_a_users_hooks_file_is_never_written(home, setup, text):
    file = Codex(home).write("hooks.json", text)
    start, stop, approval = hosts_in(setup("--yes", "--json"))["codex"]["steps"]
    assert "hooks.SessionStart" in start and "hooks.Stop" in stop and "/hooks" in approval
    assert "--host codex" in json.loads(start.splitlines()[1])["hooks"][0]["command"]
    setup("--yes", "--remove")
    assert file.read_text() == text


def test_our_hooks_file_is_the_users_once_they_edit_it(home, setup):
    file = WatchedCodex(home).file
    file.write_text(edited := file.read_text().replace("Written by", "Mine, after"))
    assert "delete the SessionStart hook" in setup("--yes", "--remove").stdout
    assert file.read_text() == edited


def test_a_program_that_moved_is_mended(home, setup):
    codex = WatchedCodex(home)
    codex.register(MOVED)
    assert only(codex.diagnose(), "hooks.watch_broken").fix == "memory-doctor setup"
    setup("--yes")
    codex.approve()
    assert codex.diagnose().inventory.watched is True


def test_an_unwatched_agent_gets_one_hint_and_no_finding(home):
    assert not serious(Claude(home).diagnose()) and not serious(Codex(home).diagnose())
    assert home.run("doctor").stdout.count("memory-doctor setup") == 1


def test_a_fault_in_every_project_is_reported_once(home):
    claude = WatchedClaude(home)
    report = home.run("doctor").stdout
    assert "watched" in report and "memory-doctor setup" not in report
    claude.user_settings(disableAllHooks=True)
    project = home.diagnose(f"claude-code:{claude.key}")
    assert project.inventory.watched is False and "hooks.watch_broken" not in codes(project)
    assert "disableAllHooks" in only(claude.diagnose(), "hooks.watch_broken").message


def test_the_suggested_command_has_no_flag_that_setup_lacks(home):
    WatchedClaude(home).user_settings(enabled=False)
    report = home.run("doctor", "--path", home / ".claude", "--state-dir", home.state).stdout
    assert f"$ memory-doctor setup --state-dir {home.state}\n" in report


def test_an_agent_with_only_instructions_is_not_said_to_have_no_notes(home, setup):
    home.write(".codex/AGENTS.md", "Be brief.\n")
    assert "Took a snapshot of the files of 1 agent." in setup("--yes").stdout
