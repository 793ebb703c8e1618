"""`log`, `diff`, `show` and `doctor.memory.changes`."""

import json
import os
import pty
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from gateway.client import Client
from gateway.history.snapshots import take_snapshot
from gateway.models.changes import AtTime, AtVersion, Files
from gateway.models.when import parse_when
from memory_doctor.errors import InvalidInput, NotFound
from tests.cases.hermes import Hermes
from tests.support.claude import Claude
from tests.support.gateway import Gateway, reason
from tests.support.home import PROGRAM, tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.warm import run_warm

DAY = 86_400
NOTE = "memory/plans.md"
PLANS = "".join(f"- Plan {n}: visit harbour {n * 37} before the thaw of year {n * 91}.\n" for n in range(24))


def snapshot(home, days_ago=0):
    service = home.service()
    for agent in service.agents():
        take_snapshot(service, agent, time.time() - days_ago * DAY)


def run(home, *words, cwd=None):
    return run_warm([PROGRAM, *words], home.variables, cwd or home.path, 120, read=Path.read_bytes)


def on_terminal(home, *words, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM, *words], env=home.variables | variables, cwd=home.path, stdout=theirs):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def at(home, path):
    service = home.service()
    return service, service.locate(str(path), service.agents())


def versions(home, path):
    service, files = at(home, path)
    return [change.version for change in service.changes(files).items]


def differences(home, path, start=None):
    service, files = at(home, path)
    return {os.path.basename(each.path): each for each in service.compare(files, start).differences}


@pytest.fixture
def claw(home):
    """Plans that were written five days ago, and wiped two days ago."""
    claw = Claw(home)
    claw.write(NOTE, PLANS)
    snapshot(home, 5)
    claw.write(NOTE, "- Nothing.\n")
    snapshot(home, 2)
    return claw


def test_log_lists_versions_from_where_one_stands_and_marks_a_loss(home, claw):
    wiped, written = run(home, "log", "plans.md", cwd=claw.workspace / "memory").stdout.decode().splitlines()
    assert wiped.split()[3:] == ["edited", "+1", "-24", "plans.md", "(loss)"]
    assert written.split()[3:] == ["added", "+24", "-0", "plans.md"]
    (item,) = json.loads(run(home, "log", "--since", "3d", "--json").stdout)["items"]
    assert (item["path"], item["kept"], item["loss"]) == (str(claw.workspace / NOTE), True, True)


def test_the_working_directory_chooses_the_agent(home, claw):
    claude = Claude(home)
    home.write(claude.project / "CLAUDE.md", "Be brief.\n")
    snapshot(home)
    listed = run(home, "log", cwd=claude.project).stdout
    assert b"  CLAUDE.md\n" in listed and b"deploys.md" in listed and b"plans.md" not in listed
    below = run(home, "log", cwd=home.mkdir(claude.project / "src")).stdout
    assert b"  ../CLAUDE.md\n" in below and b"plans.md" not in below
    assert all(name in run(home, "log").stdout for name in (b"my_app", b"deploys.md", b"plans.md"))
    assert b"Deploys" in run(home, "show", "MEMORY.md", "--at", "now", cwd=claude.project).stdout
    assert b"Choose one with --agent" in run(home, "show", "MEMORY.md", "--at", "now").stderr
    assert run(home, "show", "CLAUDE.md", "--at", "now", cwd=claude.project).stdout == b"Be brief.\n"


def test_a_path_is_found_through_a_link_and_after_it_has_gone(home, claw):
    (home / "link").symlink_to(claw.workspace / "memory")
    (home / "alias.md").symlink_to(claw.workspace / NOTE)
    expected = versions(home, NOTE)
    assert versions(home, home / "link/plans.md") == versions(home, home / "alias.md") == expected
    in_folder = versions(home, home / "link")
    assert len(in_folder) == 3
    shutil.rmtree(claw.workspace / "memory")
    assert versions(home, claw.workspace / NOTE) == expected
    assert versions(home, "memory") == in_folder
    with pytest.raises(NotFound, match=r"nearest are: memory/plans\.md"):
        at(home, "memory/plan.md")


def test_the_files_of_an_agent_that_has_gone_can_be_listed_and_read(home, claw):
    shutil.rmtree(claw.state)
    assert b"plans.md" in run(home, "log").stdout
    assert run(home, "show", claw.workspace / NOTE, "--at", "3d").stdout == PLANS.encode()
    assert run(home, "diff", "--agent", "main").stdout.count(b"+++ /dev/null") == 4
    snapshot(home)
    assert b"-- Nothing.\n" in run(home, "diff", NOTE).stdout


def test_a_file_outside_the_agents_folders_is_redacted_and_not_shown(home):
    Claude(home)
    home.write(".claude/CLAUDE.md", "@~/notes/style.md\n")
    imported = home.write("notes/style.md", "Be brief.\n")
    snapshot(home)
    imported.write_text("Be kind.\n")
    assert b"[redacted:style.md]" in run(home, "log", "--json").stdout
    unasked = run(home, "diff").stdout
    assert b"[redacted:style.md]" in unasked and b"kind" not in unasked
    assert b"No copy of version" in run(home, "diff", imported).stderr


def test_a_diff_includes_the_disk_and_git_can_undo_it(home, claw):
    claw.write("memory/new note.md", "- Fresh.\r\n- No last newline.")
    claw.write("AGENTS.md", "# Rules\n\nBe kind.\n")
    (claw.workspace / "MEMORY.md").unlink()
    before = tree_state(home.path.parent)
    patch = run(home, "diff", "--since", "3d", cwd=claw.workspace).stdout
    assert tree_state(home.path.parent) == before
    subprocess.run(["git", "apply", "-R"], input=patch, cwd=claw.workspace, check=True)
    assert (claw.workspace / NOTE).read_text() == PLANS
    assert run(home, "diff", "--since", "3d").stderr == b"Nothing differs.\n"


def test_a_diff_starts_before_the_latest_change(home, claw):
    assert differences(home, NOTE)["plans.md"].old == PLANS.encode()
    assert list(differences(home, claw.workspace)) == ["plans.md"]
    assert differences(home, "MEMORY.md") == {}
    claw.write(NOTE, "- Something.\n")
    claw.write("memory/new.md", "- New.\n")
    assert differences(home, NOTE)["plans.md"].old == b"- Nothing.\n"
    assert differences(home, "memory/new.md")["new.md"].new == b"- New.\n"
    snapshot(home)
    assert list(differences(home, claw.workspace)) == ["new.md", "plans.md"]
    assert list(differences(home, claw.workspace, AtVersion(1))) == ["new.md", "plans.md"]


def test_one_file_is_compared_without_a_diagnosis(home, claw):
    service, files = at(home, NOTE)
    service.scans = None
    assert len(list(service.compare(files).differences)) == 1


def test_a_huge_or_linked_file_is_named_and_not_shown(home, claw):
    claw.write(NOTE, "x" * (16 * 2**20 + 1))
    (claw.workspace / "MEMORY.md").unlink()
    (claw.workspace / "MEMORY.md").symlink_to(home.write("diary.md", "Private.\n"))
    found = differences(home, claw.workspace)
    assert "over 16 MiB" in found["plans.md"].obstacle
    assert "symbolic link" in found["MEMORY.md"].obstacle and found["MEMORY.md"].new is None


def test_a_pipe_gets_exact_bytes_and_a_terminal_no_control_characters(home, claw):
    text = b"\xef\xbb\xbfOne\r\n\x1b]0;title\x07\xff\r\nUse " + KEY.encode()
    claw.write(NOTE, text)
    snapshot(home)
    assert run(home, "show", NOTE, "--at", "now").stdout == text.replace(KEY.encode(), b"[masked]")
    paged = on_terminal(home, "show", NOTE, "--at", "now", PAGER="sed 's/^/> /'")
    assert paged == "> One\n> \\x1b]0;title\\x07\\xff\n> Use [masked]\n"
    assert "\x1b[32m+Use [masked]" in on_terminal(home, "diff", NOTE, PAGER="")
    assert "\x1b" not in on_terminal(home, "diff", NOTE, PAGER="cat", NO_COLOR="1")


def test_a_reader_that_leaves_early_causes_no_complaint(home, claw):
    claw.write(NOTE, "".join(f"- Line {n}\n" for n in range(50_000)))
    done = home.shell(f"memory-doctor diff {NOTE} | head -1")
    assert done.stdout.startswith("diff ") and done.stderr == ""
    assert on_terminal(home, "diff", NOTE, PAGER="head -1").count("\n") == 1


def test_the_sequence_orders_versions_when_the_clock_jumps(home, claw):
    for days_ago, text in ((-30, "- Fast.\n"), (365, "- Slow.\n"), (1, "- Right.\n")):
        claw.write(NOTE, text)
        snapshot(home, days_ago)
    service, files = at(home, NOTE)
    texts = [service.earlier_text(files, AtVersion(number)) for number in versions(home, NOTE)]
    assert texts[:3] == [b"- Right.\n", b"- Slow.\n", b"- Fast.\n"]
    assert service.earlier_text(files, AtTime(time.time())) == b"- Right.\n"


def test_an_error_says_what_does_exist(home, claw):
    def refusal(point):
        service, files = at(home, NOTE)
        with pytest.raises(NotFound) as caught:
            service.earlier_text(files, point)
        return str(caught.value)

    new, old = versions(home, NOTE)
    assert refusal(AtVersion(10**30)).endswith(f"The versions of {NOTE} are: {new}, {old}.")
    assert "is of MEMORY.md" in refusal(AtVersion(versions(home, "MEMORY.md")[0]))
    assert f"give `--version {old}`" in refusal(AtTime(0))
    (copy,) = (path for path in (home.state / "copies").iterdir() if path.read_text() == PLANS)
    copy.write_text(PLANS.upper())
    assert refusal(AtVersion(old)).endswith(f"is damaged. Versions with a copy: {new}.")
    copy.unlink()
    assert refusal(AtVersion(old)).startswith(f"No copy of version {old}")
    assert "No copy" in differences(home, claw.workspace)["plans.md"].obstacle
    (claw.workspace / NOTE).unlink()
    snapshot(home)
    assert "was removed in version" in refusal(AtTime(time.time()))
    (home.state / "history.sqlite").write_bytes(b"ruined" * 1000)
    done = run(home, "log")
    assert done.returncode == 2 and b"history store is damaged" in done.stderr


def test_before_the_first_snapshot_each_command_says_how_to_take_one(home):
    Claw(home)
    for words in (["log"], ["diff"], ["show", "MEMORY.md", "--version", "1"]):
        assert b"`memory-doctor snapshot`" in run(home, *words).stderr
    assert not home.state.exists()


def test_the_gateway_lists_changes_in_pages_and_within_a_tokens_agents(home, claw):
    Hermes(home)
    snapshot(home)
    service = home.service()
    expected = service.changes([Files(agent) for agent in service.agents()]).items
    with Gateway(home) as gateway, Client(gateway.url, gateway.read) as client:
        first = client.changes(limit=3)
        assert first.items + client.changes(cursor=first.next_cursor).items == expected
        assert [change.loss for change in client.changes("main", since="3d").items] == [True]
        assert "harbour" not in json.dumps(gateway.call("changes"))
        limited = gateway.token("operator.read", "hermes:work")
        assert {item["agentId"] for item in gateway.call("changes", limited)["items"]} == {"hermes:work"}
        assert reason(gateway.ask("changes", limited, agentId="main"))[1] == "agent_forbidden"
        assert reason(gateway.ask("changes", since="soon"))[0] == -32602
        remote = home.run(
            "log", NOTE, "--since", "9d", "--url", gateway.url, MEMORY_DOCTOR_TOKEN=gateway.read
        )
        assert remote.stdout == home.run("log", NOTE).stdout != ""


def test_times_as_people_write_them(home, claw):
    now = parse_when("2020-03-10T12:00Z")
    ages = {
        "90s": 90,
        "30m": 1800,
        "1.5h": 5400,
        "3 days ago": 3 * DAY,
        "2.weeks": 14 * DAY,
        "Yesterday": DAY,
    }
    assert {text: now - parse_when(text, now) for text in ages} == ages
    assert parse_when("2020-03-10 13:00+01:00", now) == now
    assert (
        "as early as 2020-03-10 21:00:00"
        in home.run("diff", "--since", "2020-03-10T12:00Z", TZ="JST-9").stderr
    )
    assert "as early as 2020-03-10 00:00:00" in home.run("diff", "--since", "2020-03-10", TZ="JST-9").stderr
    for text in ("", "7", "2 moons", "2020-02-30", "2020-03-12", "-1d"):
        with pytest.raises(InvalidInput):
            parse_when(text, now)
