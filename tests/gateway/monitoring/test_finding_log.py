import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from gateway.history.retention import prune
from gateway.store.pruning import DAY_SECONDS
from tests.cases.hermes import Hermes
from tests.cases.history import LONG, snapshot
from tests.support.home import codes, only
from tests.support.keys import KEY
from tests.support.openclaw import Claw


def pass_at(home, days=0):
    """Make a pass with the clock so many days ahead, and return how many findings appeared and cleared."""
    now = time.time() + days * DAY_SECONDS
    service = home.service(now=datetime.fromtimestamp(now, UTC))
    service.record_pass(agent := service.agent(), now)
    (last, *_) = service.history([agent]).items
    prune(service, now)
    return len(last.appeared or ()), len(last.cleared or ())


def listed(home):
    items = json.loads(home.run("finding", "list", "--json").stdout)["items"]
    return [item for item in items if item["finding"]["area"] == "history"]


def test_a_loss_is_announced_once_and_cleared_only_when_it_is_back_whatever_the_clock(home):
    claw = Claw(home)
    note = claw.write("memory/plans.md", LONG)
    pass_at(home)
    note.write_text("")
    assert pass_at(home) == (1, 0)
    (first,) = listed(home)
    assert [pass_at(home, days) for days in (31, 0, -365, 0, 365, 0, 31)] == [(0, 0)] * 7
    assert listed(home) == [first]
    pass_at(home, 31)
    note.write_text(LONG)
    assert pass_at(home, 31) == (0, 1)


def test_a_finding_that_grows_from_info_to_a_warning_is_announced(home):
    claw = Claw(home)
    note = claw.write("memory/plans.md", LONG)
    snapshot(claw)
    note.write_text(LONG.partition("\n")[2])
    assert pass_at(home) == (0, 0)
    (before,) = (each["finding"] for each in listed(home))
    note.write_text("")
    assert [pass_at(home), pass_at(home)] == [(1, 0), (0, 0)]
    assert [before["severity"], *(each["finding"]["severity"] for each in listed(home))] == ["info", "warn"]


def test_a_fault_does_not_clear_when_its_note_becomes_too_dense_to_parse(home):
    claw, conflict = Claw(home), "<<<<<<< ours\nTea.\n=======\nCoffee.\n>>>>>>> theirs\n"
    claw.write("memory/drinks.md", conflict)
    assert pass_at(home) == (1, 0)
    claw.write("memory/drinks.md", conflict + "[" * 200_000)
    assert pass_at(home) == (1, 0)


def test_the_finding_log_is_capped_and_what_is_over_the_cap_does_not_look_resolved(home):
    claw = Claw(home)
    claw.write("memory/real.md", "# Real\n\n[[other]]\n")
    for name in ("other", "second", "third"):
        claw.write(f"memory/{name}.md", "# Other\n\n" + "".join(f"[[{name}-{n}]]\n" for n in range(1000)))
    service = home.service()
    findings = service.record_pass(agent := service.agent()).findings
    last = [finding for finding in findings if finding.code == "content.wikilink_dead"][-1]
    total = sum(finding.code == last.code for finding in findings)
    found = service.open_findings([agent])
    assert total == 3000 and found.omitted[last.code] + len(found.items) == len(findings)
    assert service.database.path.stat().st_size < 1_500_000
    assert service.measure([agent], last.code) == total
    assert service.measure([agent], last.id) == 1
    service.record_pass(agent)
    assert service.look_up([agent], last.id).resolved_at is None
    with closing(sqlite3.connect(service.database.path)) as connection:
        assert connection.execute("SELECT count(resolved_at) FROM findings").fetchone() == (0,)


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ("history.note_missing", None),
        ("history.shrunk", ""),
        ("history.lines_lost", LONG[: len(LONG) * 3 // 4]),
    ],
    ids=["missing", "shrunk", "lines"],
)
def test_dismissing_a_loss_accepts_it_and_hides_no_later_one(home, code, left):
    claw = Claw(home)
    for _ in range(2):
        note = claw.write("memory/plans.md", LONG)
        pass_at(home)
        note.unlink() if left is None else note.write_text(left)
        pass_at(home)
        finding = only(claw.diagnose(), code)
        assert not finding.dismissed
        service = home.service()
        assert service.give_verdict(service.agents(), finding.id, "dismissed", "Meant").accepted
        assert code not in codes(claw.diagnose()) and pass_at(home) == (0, 0)
        assert service.look_up(service.agents(), finding.id).note == "Meant"


def test_a_verdict_on_a_code_covers_what_is_open_now_and_nothing_later(home):
    claw = Claw(home)
    notes = [
        claw.write(f"memory/{name}.md", f"All that is known about {name}.\n") for name in ("x", "y", "z")
    ]
    snapshot(claw)
    for note in notes[:2]:
        note.unlink()
    table = home.run("finding", "list").stdout
    assert "FIRST SEEN" in table and table.count("history.note_missing/") == 2
    done = home.run("finding", "verdict", "history.note_missing", "dismissed")
    assert done.stdout.count(" dismissed\n") == 2 and listed(home) == []
    again = home.run("finding", "verdict", "history.note_missing", "dismissed")
    assert again.returncode == 2 and "is open" in again.stderr
    notes[2].unlink()
    assert only(claw.diagnose(), "history.note_missing").path == str(notes[2])


def test_dismissing_any_other_code_marks_its_findings_until_that_is_taken_back(home):
    claw = Claw(home)
    for name in ("a", "b"):
        claw.write(f"memory/{name}.md", f"Note {name} has {KEY}.\n")
    assert home.run("finding", "verdict", "content.secret", "dismissed").returncode == 0
    assert "content.secret" in codes(claw.diagnose()) and claw.diagnose().summary.errors == 0
    assert "error (dismissed)" in home.run("finding", "list").stdout
    home.run("finding", "verdict", "content.secret", "established")
    assert claw.diagnose().summary.errors


def test_a_finding_stays_open_while_its_own_step_fails_though_another_step_has_its_code(home, monkeypatch):
    hermes = Hermes(home)
    hermes.write("USER.md", "Likes tea.")
    hermes.configure("memory: {write_approval: true}")
    hermes.write("pending/memory/1a2b3c4d.json", {})
    service = home.service()

    def ignored():
        items = service.open_findings([service.agent(hermes.agent)]).items
        return sum(each.finding.code == "load.ignored" for each in items)

    assert ignored() == 2
    monkeypatch.setattr("memory_doctor.hosts.hermes.examine.examine_instructions", lambda *_: 1 / 0)
    service = home.service()
    assert ignored() == 2
