"""What a repair, which only creates, does for an agent that has lost text."""

import json

import pytest

from memory_doctor.report.brief import brief_of
from tests.gateway.history.test_losses import codes, facts, losses, snapshot
from tests.support.claude import Claude
from tests.support.home import only, serious
from tests.support.keys import KEY, holders
from tests.support.openclaw import Claw


@pytest.fixture
def claw(home):
    return Claw(home)


def repair(subject):
    done = subject.home.run("repair", "execute", "--agent", subject.agent, "--all", "--yes", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def overwrite(subject, name, before, after):
    subject.write(name, before)
    snapshot(subject.home)
    subject.write(name, after)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_wiped_memory_is_a_warning_once_it_can_be_searched_and_spare_once_it_is_back(
    home, claw, is_recorded
):
    overwrite(claw, "MEMORY.md", facts("tea"), "")
    if is_recorded:
        snapshot(home)
    assert losses(claw)["MEMORY.md"]["severity"] == "error"
    result = repair(claw)
    (note,) = claw.workspace.glob("memory/MEMORY.md.*.recovered.md")
    assert result["validation"]["errors"] == 0 and "not in the prompt" in result["outcomes"][0]
    ((name, left),) = losses(claw).items()
    assert (name, left["severity"]) == ("MEMORY.md", "warn") and note.name in left["message"]
    assert repair(claw)["status"] == "nothing-to-do"

    assert home.shell(f"{left['fix']} --yes").returncode == 0
    assert (claw.workspace / "MEMORY.md").read_text() == facts("tea")
    assert codes(claw) == {note.name: "history.recovered_spare"}
    note.unlink()
    assert codes(claw) == {}


def test_a_recovered_note_has_just_the_lost_lines_under_their_headings_and_no_key(home, claw):
    kept, name = "## Kept\n\n- It rained.\n", "memory/logs/2026-02-01.md"
    before = f"---\ntag: day\n---\n# Sunday\n\n{kept}\n## Work\n\n{facts('work')}- Deploy with {KEY}\n"
    overwrite(claw, name, before.replace("\n", "\r\n"), kept)
    result = repair(claw)
    (note,) = claw.workspace.glob(f"{name}.*.recovered.md")
    title, body = note.read_bytes().decode().split("\n\n", 1)
    assert title.startswith("# Recovered from 2026-02-01.md as it was on ")
    assert body == f"# Sunday\n\n## Work\n\n{facts('work')}"
    # A note is only ever searched, so the agent has all that it had.
    assert "prompt" not in result["outcomes"][0] and set(codes(claw).values()) == {"history.key_kept"}
    assert home.run("undo", "--yes").returncode == 0
    assert "history.shrunk" in serious(home.diagnose()) and not note.exists()


def test_each_accident_gets_its_note_and_an_edit_that_was_meant_stays_undone(home, claw):
    overwrite(claw, "MEMORY.md", facts("tea") + "- The door code is obsolete.\n", facts("tea"))
    snapshot(home)
    claw.write("MEMORY.md", "")
    snapshot(home)
    repair(claw)
    overwrite(claw, "MEMORY.md", facts("travel"), "")
    assert losses(claw)["MEMORY.md"]["severity"] == "error"
    repair(claw)
    texts = sorted(each.read_text().split("\n\n")[1] for each in claw.workspace.glob("memory/*.recovered.md"))
    assert texts == [facts("tea"), facts("travel")]


@pytest.mark.parametrize("host", ["claude", "claw without search"])
def test_where_no_new_note_is_reached_the_result_says_so_and_the_copy_stays_until_all_is_back(home, host):
    subject = Claude(home) if host == "claude" else Claw(home)
    if host != "claude":
        subject.search(enabled=False)
    overwrite(subject, "MEMORY.md", facts("tea"), "")
    result = repair(subject)
    (copy,) = home.path.rglob("MEMORY.md.*.recovered")
    assert result["validation"]["errors"] and result["outcomes"][0].startswith("No host reads")
    subject.write("MEMORY.md", facts("tea", 19))
    assert copy.name not in codes(subject)
    subject.write("MEMORY.md", facts("tea"))
    assert codes(subject) == {copy.name: "history.recovered_spare"}


def test_forgetting_a_file_erases_what_was_recovered_from_it(home, claw):
    overwrite(claw, "MEMORY.md", facts("a private matter"), "")
    repair(claw)
    assert home.run("undo", "--yes").returncode == 0
    assert home.run("forget", claw.workspace / "MEMORY.md", "--yes").returncode == 0
    assert holders(home.state, ["a private matter"]) == []


def test_undoing_the_fix_reopens_the_loss_though_the_recovered_note_has_its_lines(home, claw):
    claw.write("memory/log.md", facts("tea", 1) + facts("work"))
    overwrite(claw, "MEMORY.md", facts("tea"), "")
    claw.write("memory/log.md", "")
    repair(claw)
    assert home.run("fix", "history.shrunk", "--yes").returncode == 0
    assert home.run("undo", "--yes").returncode == 0
    assert codes(claw) == {"MEMORY.md": "history.shrunk"}


@pytest.mark.parametrize("name", ["MEMORY.md", "memory/2026-02-01.md"])
@pytest.mark.parametrize("left", [None, "", "- Tidied.\n"])
def test_a_loss_is_as_grave_as_at_first_once_its_recovered_note_lacks_the_text(home, claw, name, left):
    overwrite(claw, name, facts("tea"), "")
    first = only(claw.diagnose(), "history.shrunk")
    repair(claw)
    (note,) = claw.workspace.glob("memory/*.recovered.md")
    note.unlink() if left is None else note.write_text(left)
    for _ in ("unrecorded", "recorded"):
        (again,) = [each for each in claw.diagnose().findings if each.area == "history"]
        assert (again.id, again.severity) == (first.id, first.severity) and "search" not in again.message
        snapshot(home)
    assert repair(claw)["validation"]["errors"] == 0
    assert sum(each.read_text().endswith(facts("tea")) for each in claw.workspace.glob("memory/*.md")) == 1


def test_a_second_wipe_of_the_same_text_is_an_error_despite_the_first_ones_note(home, claw):
    overwrite(claw, "MEMORY.md", facts("tea"), "")
    repair(claw)
    overwrite(claw, "MEMORY.md", facts("tea"), "")
    assert claw.diagnose().summary.errors == 1
    assert repair(claw)["validation"]["errors"] == 0


def test_the_brief_names_the_recovered_note_once_there_is_one(home, claw):
    overwrite(claw, "MEMORY.md", facts("tea"), "")
    assert "recovered" not in brief_of([claw.diagnose()]).text
    repair(claw)
    (note,) = claw.workspace.glob("memory/*.recovered.md")
    assert f'recovered note "memory/{note.name}"' in brief_of([claw.diagnose()]).text


def test_a_text_in_a_legacy_encoding_is_recovered_byte_for_byte_and_stays_lost(home, claw):
    text = facts("caf\xe9s").encode("latin-1")
    overwrite(claw, "memory/2026-02-01.md", text, "")
    repair(claw)
    (copy,) = claw.workspace.glob("memory/*.recovered*")
    assert copy.read_bytes() == text and codes(claw) == {"2026-02-01.md": "history.shrunk"}


def test_a_recovered_note_is_spare_also_when_the_cure_has_to_archive_some_of_its_lines(home, claw):
    overwrite(claw, "MEMORY.md", facts("tea", 600), "")
    repair(claw)
    (note,) = claw.workspace.glob("memory/*.recovered.md")
    assert home.run("fix", "history.shrunk", "--yes").returncode == 0
    assert (claw.workspace / "MEMORY.md").read_text().count("Point") < 600
    assert codes(claw) == {note.name: "history.recovered_spare"}
