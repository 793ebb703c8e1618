"""Versions of files that are links, lie outside the agent's folders, or cannot be copied."""

from tests.gateway.history.test_losses import codes, facts, losses, recovered, snapshot
from tests.support.claude import Claude
from tests.support.openclaw import Claw


def test_a_link_within_the_project_is_copied_compared_and_restored(home):
    claude = Claude(home)
    target = home.write(claude.project / "AGENTS.md", facts("builds"))
    (claude.project / "CLAUDE.md").symlink_to("AGENTS.md")
    snapshot(home)
    assert codes(claude) == {}
    target.write_text("Nothing.\n")
    assert "-- Point 7 about builds" in home.run("diff", str(claude.project / "CLAUDE.md")).stdout
    assert recovered(claude, losses(claude)["CLAUDE.md"], claude.project) == facts("builds")


def test_text_from_outside_is_not_copied_and_the_doctor_says_so(home):
    claude = Claude(home)
    claude.approve_external()
    home.write("team/rules.md", facts("private rules"))
    home.write(claude.project / "CLAUDE.local.md", "@~/team/rules.md\n")
    (claude.project / "CLAUDE.md").symlink_to(home.write("diary.md", facts("private days")))
    snapshot(home)
    found = [(each["code"], each["severity"]) for each in losses(claude).values()]
    assert found == [("history.unprotected", "info")] * 2
    copies = list((home.service().state_dir / "copies").iterdir())
    assert copies and not any("private" in copy.read_text() for copy in copies)


def test_a_note_that_outgrows_what_is_read_is_unprotected(home):
    claw = Claw(home)
    claw.write("memory/log.md", facts("logs"))
    snapshot(home)
    claw.write("memory/log.md", "x" * (16 * 2**20 + 1))
    snapshot(home)
    assert codes(claw) == {"log.md": "history.unprotected"}
    claw.write("memory/log.md", facts("logs"))
    snapshot(home)
    assert codes(claw) == {}


def test_a_note_replaced_by_a_dead_link_is_lost(home):
    claw = Claw(home)
    note = claw.write("memory/plans.md", facts("plans"))
    snapshot(home)
    note.unlink()
    note.symlink_to("nowhere.md")
    assert codes(claw) == {"plans.md": "history.note_missing"}


def test_a_projects_only_file_and_one_above_it_are_missed(home):
    claude = Claude(home)
    own = home.write(claude.project / "CLAUDE.local.md", facts("this project"))
    above = home.write(claude.project.parent / "CLAUDE.md", "Every repository deploys on Fridays.\n")
    snapshot(home)
    own.unlink()
    above.unlink()
    assert list(codes(claude).values()) == ["history.note_missing"] * 2


def test_forgetting_a_file_erases_what_is_kept_under_a_link_to_it(home):
    claude = Claude(home)
    target = home.write(claude.project / "AGENTS.md", facts("private plans"))
    (claude.project / "CLAUDE.md").symlink_to("AGENTS.md")
    snapshot(home)
    assert "Erased 1 copy" in home.run("forget", str(target), "--yes").stdout
    assert not any("private" in copy.read_text() for copy in (home.service().state_dir / "copies").iterdir())
