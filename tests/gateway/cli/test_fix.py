"""`fix`: the preview, what is applied, the refusals, and the snapshots around an edit."""

import json
import os
import pty
import subprocess
import sys

import pytest

from gateway.cli.curing import apply_all
from gateway.editing import apply
from memory_doctor.catalog import all_codes
from memory_doctor.cures.context import Choices
from memory_doctor.cures.planner import plan_cures
from memory_doctor.cures.rules import cure_rules
from memory_doctor.files.disk import Disk
from memory_doctor.registry import HOSTS
from tests.support.claude import Claude, topic
from tests.support.cures import assert_cured, files_under, fix
from tests.support.home import PROGRAM, codes, only, serious, tree_state

ROW = "- [Deploys](deploys.md) — when they go out\n"
FACTS = "".join(f"{word} is what service {n} is called in the ledger.\n" for n, word in enumerate("ABCDEF"))
JUNK = "<|im_start|>assistant\n<|im_end|>\n<|endoftext|>\n"


@pytest.fixture
def claude(home):
    return Claude(home)


@pytest.fixture
def faulty(claude):
    """It has a safe cure, and one for review."""
    claude.write("billing.md", topic("billing", "Invoices go out monthly.").encode("utf-16"))
    claude.write("MEMORY.md", f"{ROW}- [Billing](billing.md) — invoices\n")
    claude.write("deploys.md", topic("deploy-days") + JUNK)
    return claude


def as_json(home, *arguments):
    return json.loads(home.run("fix", "--json", *arguments).stdout)


def commands_in(output):
    return [line.strip()[2:] for line in output.splitlines() if line.strip().startswith("$ ")]


def test_a_preview_changes_nothing_and_its_last_command_cures_everything(home, faulty):
    state = tree_state(home.path)
    preview = home.run("fix")
    assert preview.returncode == 0
    assert "-<|im_end|>" in preview.stdout
    assert tree_state(home.path) == state
    assert not home.state.exists()
    applied = home.shell(commands_in(preview.stdout)[-1])
    assert applied.returncode == 0
    assert applied.stdout.splitlines()[-1].startswith("Healthy")
    assert home.run().returncode == 0


def test_yes_applies_the_safe_cures_and_prints_how_to_undo_them_and_to_go_on(home, faulty):
    original = files_under(home.path)
    undo, go_on = commands_in(home.run("fix", "--yes").stdout)
    assert serious(faulty.diagnose()) == {"content.junk"}
    assert home.shell(undo).returncode == 0
    assert files_under(home.path) == original
    assert home.shell(go_on).returncode == 0
    assert serious(faulty.diagnose()) == {"content.encoding"}


def test_json_says_what_was_applied_and_holds_no_text(home, faulty):
    preview = as_json(home)
    result = as_json(home, "--yes", "--fingerprint", preview["fingerprint"])
    rows = [(row["code"], row["safety"], row["applied"], "executionId" in row) for row in result["cures"]]
    assert rows == [("content.encoding", "safe", True, True), ("content.junk", "review", False, False)]
    assert "Invoices" not in json.dumps(result)


def test_a_file_that_changed_since_the_preview_is_refused(home, faulty):
    fingerprint = as_json(home)["fingerprint"]
    faulty.write("deploys.md", topic("deploy-days") + JUNK + "Written since.\n")
    state = tree_state(home.path)
    result = home.run("fix", "--yes", "--fingerprint", fingerprint)
    assert (result.returncode, "stale_plan" in result.stderr) == (1, True)
    assert tree_state(home.path) == state


def test_a_file_that_changed_after_planning_fails_with_nothing_changed(home, faulty):
    plan = plan_cures(faulty.diagnose())
    faulty.write("deploys.md", "Written since.\n")
    files = files_under(home.path)
    assert "deploys.md" in apply.apply(home.service(), plan.diagnosis.agent, plan.cures).failure
    assert files_under(home.path) == files


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: os.link(path, path.parents[1] / "twin"), "hard links"),
        (lambda path: path.chmod(0o444), "read-only"),
    ],
)
def test_a_refusal_names_its_cause_and_the_other_cures_go_on(home, faulty, spoil, cause):
    spoil(faulty.memory / "deploys.md")
    result = home.run("fix", "content.junk", "content.encoding", "--yes")
    assert (result.returncode, cause in result.stdout) == (1, True)
    assert serious(faulty.diagnose()) == {"content.junk"}


def test_one_agents_failure_does_not_stop_the_next(home, faulty):
    other = Claude(home, "code/other")
    other.write("deploys.md", topic("deploy-days") + JUNK)
    plans = apply.plan_all([faulty.diagnose(), other.diagnose()], Choices())
    faulty.write("deploys.md", "Written since.\n")
    assert [bool(each.failure) for each in apply_all(home.service(), plans)] == [True, False]
    assert not serious(other.diagnose())


def test_a_terminal_is_asked_about_each_cure(home, faulty):
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM, "fix"], env=home.variables, stdin=theirs, stdout=theirs) as process:
        os.write(ours, b"n\ny\n")
        assert process.wait(60) == 0
    os.close(ours)
    os.close(theirs)
    assert serious(faulty.diagnose()) == {"content.encoding"}


def test_a_row_stays_if_its_note_is_written_while_the_question_waits(home, claude):
    index = claude.write("MEMORY.md", f"{ROW}- [Billing](billing.md)\n")
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM, "fix"], env=home.variables, stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"Apply this cure?" not in shown:
            shown += os.read(ours, 4096)
        claude.write("billing.md", topic("billing", "Invoices go out monthly."))
        os.write(ours, b"y\n")
        assert process.wait(60) == 1
    os.close(ours)
    assert "billing.md" in index.read_text()


def test_dismissed_and_ignored_findings_are_left_alone(home, faulty):
    home.configure('ignore = ["content.encoding"]\n')
    home.run("finding", "verdict", only(faulty.diagnose(), "content.junk").id, "dismissed")
    assert as_json(home)["cures"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--url", "http://127.0.0.1:1"], "own machine"),
        (["--encoding", "rot13"], "no text encoding"),
        (["--new-home", "nowhere"], "for an agent whose project has gone"),
        (["content.junk/0123456789"], "No finding has the id"),
        (["content.nonsense"], "content.nonsense"),
    ],
)
def test_bad_arguments_are_refused(home, faulty, arguments, cause):
    result = home.run("fix", "--yes", *arguments)
    assert (result.returncode, cause in result.stderr) == (2, True)


def test_a_creation_is_offered_as_a_cure(claude):
    (claude.memory / "MEMORY.md").unlink()
    assert [cure.safety for cure in assert_cured(claude, "load.no_index")] == ["safe"]


def test_a_missing_workspace_is_created(home):
    home.configure('[agents.notes]\nkind = "folder"\npath = "~/notes"\n')
    assert home.run().returncode == 1
    assert home.run("fix", "--yes").returncode == 0
    assert home.run().returncode == 0


def test_an_earlier_loss_outlasts_a_cure_of_the_same_file(home, claude):
    claude.write("deploys.md", topic("deploy-days") + FACTS + JUNK)
    home.run("snapshot")
    claude.write("deploys.md", topic("deploy-days") + JUNK)
    loss = only(claude.diagnose(), "history.shrunk")
    fix(home, "content.junk", claude.agent)
    assert only(claude.diagnose(), "history.shrunk").id == loss.id


def test_a_cure_is_no_loss_when_the_process_dies_before_the_snapshot(home, faulty):
    dying = (
        "import os, sys; from gateway.editing import apply as editing; from gateway.cli.main import main; edit = editing.edit\n"
        "editing.edit = lambda *given, **named: (edit(*given, **named), os._exit(9))\n"
        "main()"
    )
    command = [sys.executable, "-c", dying, "fix", "content.junk", "--yes"]
    assert subprocess.run(command, env=home.variables, capture_output=True).returncode == 9
    assert serious(faulty.diagnose()) == {"content.encoding"}
    assert "history.lines_lost" not in codes(faulty.diagnose())


def test_a_file_that_two_agents_share_is_cured_once_and_is_no_loss_to_either(home):
    home.configure(
        '[agents.a]\nkind = "folder"\npath = "~/notes"\n[agents.b]\nkind = "openclaw"\npath = "~/notes"\n'
    )
    home.write("notes/MEMORY.md", FACTS + JUNK)
    home.run("snapshot")
    assert all("content.junk" in codes(home.diagnose(agent)) for agent in "ab")
    plans = apply.plan_all(map(home.diagnose, "ab"), Choices(), ["content.junk"])
    assert [len(plan.cures) for plan in plans] == [1, 0]
    assert home.run("fix", "content.junk", "--yes").returncode == 0
    assert not any({"content.junk", "history.lines_lost"} & codes(home.diagnose(agent)) for agent in "ab")


def test_a_rollback_is_no_loss_in_a_folder_that_was_given_by_path(home):
    home.write("notes/MEMORY.md", "What stays.\n")
    home.write("notes/memory.md", FACTS)
    given = ("--path", "notes", "--kind", "openclaw")
    (cure,) = as_json(home, "load.shadowed", "--yes", *given)["cures"]
    assert home.run("repair", "rollback", cure["executionId"], "--yes").returncode == 0
    assert (home / "notes/MEMORY.md").read_text() == "What stays.\n"
    (home / "notes/memory.md").write_text("")
    (report,) = json.loads(home.run("--json", *given).stdout)["reports"]
    lost = [each["path"] for each in report["validation"]["findings"] if each["area"] == "history"]
    assert lost == [str(home / "notes/memory.md")]


def test_planning_reads_only_the_files_that_it_changes(faulty, monkeypatch):
    for number in range(20):
        faulty.write(f"extra/{number}.md", topic(f"extra-{number}"))
    monkeypatch.setattr(Disk, "has_settled", lambda self, file: True)
    diagnosis, read, reader = faulty.diagnose(), set(), Disk.read_listed
    monkeypatch.setattr(Disk, "read_listed", lambda *given: read.add(given[1]) or reader(*given))
    assert len(plan_cures(diagnosis, named=["content.junk", "content.encoding"]).cures) == 2
    assert not [path for path in read if "/extra/" in path]


def test_a_finding_and_the_report_point_to_the_cure_without_loading_it(home, faulty):
    finding = only(faulty.diagnose(), "content.junk")
    assert (finding.cure, finding.fix) == ("edit", f"memory-doctor fix {finding.id} --agent {faulty.agent}")
    report = home.run(PYTHONPROFILEIMPORTTIME="1")
    assert report.stdout.splitlines()[-1] == "To see the cures: memory-doctor fix"
    assert ".cures" not in report.stderr


def test_the_codes_declared_curable_are_those_with_a_cure():
    """A moved home's cure spans many agents, so the command line puts it together."""
    assert {code.name for code in all_codes() if code.curable} - {"workspace.home_moved"} == {
        c for kind in HOSTS for each in cure_rules(kind) for c in each.codes
    }
