"""Weeks of changes that nobody has reviewed, and then one loss. Undoing it must not undo the weeks."""

import pytest

from tests.gateway.history.test_losses import facts, snapshot
from tests.support.claude import Claude, topic
from tests.support.home import only, serious


def rows(caption, *names):
    return "".join(f"- [{name}]({name}.md) — {caption} {name}\n" for name in names)


NAMES = ("billing", "deploys", "support", "travel")
TIDIED = rows("read this first if a request touches on", *NAMES)


@pytest.fixture
def claude(home):
    """The whole memory is newer than the first snapshot, and its index has been reworded since."""
    claude = Claude(home)
    for each in claude.memory.iterdir():
        each.unlink()
    home.write(claude.project / "CLAUDE.md", "Be brief.\n")
    snapshot(home)
    for name in NAMES:
        claude.write(f"{name}.md", topic(name, facts(name)))
    for index in (rows("what the whole team has so far agreed about", *NAMES), TIDIED):
        claude.write("MEMORY.md", index)
        snapshot(home)
    return claude


def test_new_captions_in_an_index_are_no_large_loss(claude):
    assert {each.code for each in claude.diagnose().findings} == {"history.lines_lost"}


@pytest.mark.parametrize("left", ["", "# Memory\n"])
@pytest.mark.parametrize("answer", ["review MEMORY.md --revert", "fix history.shrunk --yes"])
def test_a_wiped_index_is_one_finding_and_comes_back_as_it_was_just_before(home, claude, left, answer):
    index = claude.write("MEMORY.md", left)
    snapshot(home)
    diagnosis = claude.diagnose()
    assert serious(diagnosis) == {"history.shrunk"} and "4 lines" in only(diagnosis, "history.shrunk").message
    assert home.run(*answer.split(), "--agent", claude.agent).returncode == 0
    assert index.read_text().removeprefix(left).strip() == TIDIED.strip()
    assert serious(claude.diagnose()) == set()
    assert "MEMORY.md  added" in home.run("review").stdout


def test_reverting_brings_back_a_note_that_came_and_went_unreviewed(home, claude):
    note = claude.memory / "travel.md"
    text = note.read_text()
    note.unlink()
    snapshot(home)
    assert home.run("review", note, "--revert").returncode == 0 and note.read_text() == text
