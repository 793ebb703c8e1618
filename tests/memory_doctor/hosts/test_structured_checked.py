"""Which of Tyran's and Kernle's earlier findings a later diagnosis can vouch for."""

import shutil

import pytest

from tests.support.home import codes
from tests.support.kernle import Stack
from tests.support.tyran import Tyran, entry, mistake

TOO_LARGE = 17 * 1024 * 1024


def recorded(diagnosis, code):
    """The step and path that the ledger keeps of a finding."""
    first = next(each for each in diagnosis.identified if each.problem.code.name == code)
    return diagnosis.step_of(first), diagnosis.finding(first).path


@pytest.mark.parametrize("obstacle", ["a request", "no git", "git refuses"])
def test_without_git_its_findings_stay_open_and_a_removed_initiatives_do_not(home, obstacle):
    tyran = Tyran(home)
    tyran.spawn()
    tyran.commit("MISTAKES.md")
    first = tyran.diagnose()
    untracked, spawn = recorded(first, "tyran.tyran-dir-untracked"), recorded(first, "tyran.spawn-open")
    assert first.was_checked(*untracked)
    shutil.rmtree(tyran.journal.parent)
    if obstacle == "no git":
        home.variables["PATH"] = str(home / "nowhere")
    elif obstacle == "git refuses":
        home.write("repo/.git/config", "[broken")
    later = tyran.diagnose(run_git=obstacle != "a request")
    assert not later.was_checked(*untracked)
    assert later.was_checked(*spawn)


def test_git_findings_end_with_the_repository(home):
    tyran = Tyran(home)
    tyran.commit("MISTAKES.md")
    untracked = recorded(tyran.diagnose(), "tyran.tyran-dir-untracked")
    shutil.rmtree(tyran.repository / ".git")
    assert tyran.diagnose().was_checked(*untracked)


@pytest.mark.parametrize("name", ["state/demo/journal.jsonl", "state", "."])
def test_a_journal_out_of_reach_leaves_its_findings_and_its_projections_unchecked(home, name):
    tyran = Tyran(home)
    tyran.project()
    tyran.spawn()
    first = tyran.diagnose()
    path = tyran.folder / name
    path.rename(home / "aside")
    path.symlink_to(path)
    later = tyran.diagnose()
    for code in ("tyran.spawn-open", "tyran.projection-drift"):
        assert code not in codes(later)
        assert not later.was_checked(*recorded(first, code))
    assert later.was_checked("config", str(tyran.folder / "config.yaml")) == (name != ".")


def test_a_file_that_does_not_parse_leaves_it_and_the_store_unchecked_but_no_other_file(home):
    tyran = Tyran(home)
    other = tyran.write("knowledge/a.yaml", "entries:\n" + entry("a", "word " * 500))
    broken = tyran.write("knowledge/b.yaml", "entries:\n" + entry("b", "word " * 500))
    store = recorded(tyran.diagnose(), "tyran.knowledge-store-unreachable")
    broken.write_text("entries: [")
    later = tyran.diagnose()
    assert later.unread == [str(broken)]
    assert not later.was_checked(*store) and not later.was_checked("knowledge", str(broken))
    assert later.was_checked("knowledge", str(other))


def test_unreadable_mistakes_leave_the_rules_made_of_them_unchecked(home):
    tyran = Tyran(home)
    tyran.write("../MISTAKES.md", mistake("law"))
    fence = recorded(tyran.diagnose(), "tyran.claude-md-fence-missing")
    tyran.write("../MISTAKES.md", "x" * TOO_LARGE)
    assert not tyran.diagnose().was_checked(*fence)


def test_a_stack_of_an_unknown_schema_is_unchecked_and_trusts_nobody(home):
    stack = Stack(home)
    stack.kernle.seed_trust()
    stack.believe("Perhaps.", confidence=0.1)
    belief = recorded(stack.diagnose(), "kernle.low_confidence_belief")
    stack.sql("UPDATE schema_version SET version = version + 1000")
    later = stack.diagnose()
    assert not later.was_checked(*belief) and later.operator_trust == 0
    assert later.was_checked("hooks", None)


def test_kernles_instructions_are_unchecked_if_unreadable_but_not_if_no_project_is_set(home):
    stack = Stack(home)
    home.write("project/CLAUDE.md", "Be brief.")
    lacking = recorded(stack.diagnose(), "kernle.load_instruction")
    home.write("project/AGENTS.md", "x" * TOO_LARGE)
    assert not stack.diagnose().was_checked(*lacking)
    home.configure("")
    assert stack.diagnose().was_checked(*lacking)
