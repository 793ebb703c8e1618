import hashlib
import shutil
import sqlite3
import stat
import time
from contextlib import closing

import pytest

from gateway import get_report, list_sessions, start_session
from gateway.history import review
from gateway.history.retention import prune
from gateway.history.snapshots import take_snapshot
from gateway.server.timer import Monitor
from gateway.store import database, finding_log
from gateway.store.pruning import DAY_SECONDS
from memory_doctor.errors import Denied
from tests.cases.history import LONG, snapshot
from tests.support.gateway import Gateway, reason
from tests.support.home import only, serious
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.repairs import Loss
from tests.support.versions import state_bytes


def copies(home):
    return {path.read_text() for path in (home.state / "copies").iterdir()}


def test_with_copies_off_a_snapshot_keeps_no_text_and_a_loss_has_no_repair(home):
    home.configure("[monitor]\nkeep_copies = false\n")
    claw = Claw(home)
    assert home.run("snapshot").stdout.startswith("main: 2 notes")
    (claw.workspace / "memory/2026-01-05.md").unlink()
    diagnosis = claw.diagnose()
    assert (
        "No copy" in only(diagnosis, "history.note_missing").message and diagnosis.proposals.supported == []
    )
    assert b"importer" not in state_bytes(home)


def test_a_note_that_shares_its_boilerplate_is_lost_only_if_it_says_more(home):
    claw = Claw(home)
    notes = [
        claw.write(f"memory/{number}.md", f"---\nname: n{number}\n---\nThe same body.\n")
        for number in range(5)
    ]
    notes[0].write_text("The same body.\nAnd a fact of its own.\n")
    snapshot(claw)
    notes[0].unlink()
    notes[2].unlink()
    notes[1].rename(notes[1].with_name("renamed.md"))
    assert only(claw.diagnose(), "history.note_missing").path == str(notes[0])


def test_a_workspace_that_is_away_keeps_its_history_and_gets_no_blank_one(home):
    claw = Claw(home)
    snapshot(claw)
    claw.workspace.rename(home / "unmounted")
    assert snapshot(claw).skipped
    diagnosis = claw.diagnose()
    assert serious(diagnosis) == {"workspace.missing"}
    offered = [repair.content.read() for repair in diagnosis.proposals.supported if repair.content]
    assert offered and all(offered)
    (home / "unmounted").rename(claw.workspace)
    assert serious(claw.diagnose()) == set()


def test_pruning_goes_by_age_and_size_and_spares_the_copy_of_a_loss(home):
    home.configure("[monitor]\nkeep_copies = true\ncopy_max_age_days = 2\ncopy_max_megabytes = 1\n")
    claw, service = Claw(home), home.service()
    versions = [f"{number}{'x' * 400_000}" for number in range(4)]
    for version in versions:
        claw.write("MEMORY.md", LONG if version is versions[0] else "Wiped.")
        claw.write("memory/big.md", version)
        take_snapshot(service, service.agent())
    prune(service)
    assert copies(home) & set(versions) == {versions[0], versions[3]}
    review.keep(service, service.agent(), {"memory/big.md": hashlib.sha256(versions[3].encode()).hexdigest()})
    prune(service, time.time() + 3 * DAY_SECONDS)
    assert copies(home) & set(versions) == {versions[3]} and LONG in copies(home)
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.state.rglob("*") if path.is_file()} == {0o600}
    claw.write("memory/bigger.md", "y" * 900_000)
    assert take_snapshot(service, service.agent())[1].not_copied == 1


def test_forget_erases_every_copy_excerpt_and_export(home):
    loss = Loss(home)
    note = home.write("notes/memory/diary.md", "# zqxtitle\nzqxsecret one")
    home.run("snapshot")
    home.write(note, f"# zqxtitle\nzqxsecret one\nzqxsecret two {KEY}")
    for command in ("snapshot", "wiki rebuild", "session start --access full --consent"):
        home.run(*command.split())
    note.unlink()
    loss.execute()
    home.run("repair", "rollback", "execution-1", "--yes")
    assert home.run("forget", note).returncode == 2 and b"zqx" in state_bytes(home)
    assert (
        "3 copies, 1 excerpt and 1 wiki export" in home.run("forget", "notes/memory/diary.md", "--yes").stdout
    )
    assert b"zqx" not in state_bytes(home) and b"Plan number" in state_bytes(home)
    assert "diary" not in home.run().stdout


def test_an_older_store_is_migrated_and_a_newer_one_refused_untouched(home, monkeypatch):
    loss = Loss(home)
    path = home.state / "history.sqlite"
    before = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, ["ALTER TABLE notes ADD COLUMN extra"]])
        assert len(loss.request().proposal_ids) == 3 and path.read_bytes() == before
        take_snapshot(service := home.service(), service.agent())
        assert len(loss.request().proposal_ids) == 3
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (len(database.MIGRATIONS) + 1,)
    before, done = path.read_bytes(), home.run("snapshot")
    assert done.returncode == 2 and "has format" in done.stderr and path.read_bytes() == before
    assert serious(home.diagnose()) == {"history.unavailable"}


def test_passes_are_thinned_after_a_day_and_dropped_after_the_retention(home):
    Claw(home)
    service, start = home.service(), time.time() // 3600 * 3600
    for minute in range(0, 60, 10):
        Monitor(service).record_pass(service.agent(), start + 60 * minute)

    def remaining(days):
        prune(service, start + 3600 + days * DAY_SECONDS)
        with service.database.reading() as connection:
            return [
                connection.execute(f"SELECT count(*) FROM {t}").fetchone()[0]
                for t in ("passes", "sessions", "notes")
            ]

    assert [remaining(0), remaining(1), remaining(91)] == [[6, 1, 3], [1, 1, 3], [0, 0, 3]]


def test_a_dismissed_finding_stays_visible_stops_counting_and_loses_its_proposal(home):
    Loss(home)
    first, second = (finding.id for finding in home.diagnose().findings)
    assert home.run("finding", "measure", "history.note_missing").stdout == "history.note_missing 2\n"
    assert home.run("finding", "measure", "history.note_missing/0000000000").returncode == 2
    with home.service().database.writing() as connection:  # as before dismissing a loss accepted it
        finding_log.judge(connection, first, "dismissed", "Meant <so>", "tester", time.time())
    diagnosis = home.diagnose()
    assert ([f.dismissed for f in diagnosis.findings], diagnosis.summary.info) == ([True, None], 1)
    assert len(diagnosis.proposals.supported) == 1 and "(dismissed)" in home.run().stdout

    task = home.run("finding", "task", second).stdout
    assert "## Evidence" in task and "First seen" in task
    repair, measure = (line for line in task.splitlines() if line.startswith("memory-doctor"))
    assert [home.shell(line).stdout[-2:] for line in (measure, f"{repair} >/dev/null", measure)] == [
        "1\n",
        "",
        "0\n",
    ]
    assert "Resolved" in home.run("finding", "task", second).stdout
    home.run("finding", "verdict", first, "established")
    assert [each.dismissed for each in home.diagnose().findings] == [None]


def test_access_levels_and_who_may_read_their_reports(home):
    claw = Claw(home)
    claw.write("memory/a.md", f"# Keys\nBefore.\nIt is {KEY}.\nAfter.\n\nAnother entry.\n")
    service = home.service()
    reports = [
        start_session(service, service.agent(), access=level, consent=True)
        for level in ("structural", "content", "full")
    ]
    assert [report.findings[0].excerpt for report in reports] == [
        None,
        "It is [masked].",
        "# Keys\nBefore.\nIt is [masked].\nAfter.",
    ]
    assert all(finding.recommendation for finding in reports[0].findings)
    assert get_report(service, "latest") == get_report(service, reports[2].session_id[:12]) == reports[2]
    assert home.run("report", "latest").stdout.count("Revoke the key") == 1
    assert home.run("session", "list").stdout.count("completed") == 3
    with Gateway(home) as gateway:
        page = gateway.call("sessions.list", gateway.read, limit=2)
        rest = gateway.call("sessions.list", gateway.read, cursor=page["nextCursor"])
        assert [s["accessLevel"] for s in page["items"] + rest["items"]] == ["full", "content", "structural"]
        assert (
            gateway.call("report.get", gateway.read, sessionId=reports[0].session_id) == reports[0].to_json()
        )
        assert reason(gateway.ask("report.get", gateway.read, sessionId="latest"))[0] == -32003
        assert gateway.call("report.get", sessionId="latest") == reports[2].to_json()
        assert (
            reason(gateway.ask("report.get", gateway.token("operator.admin", "other"), sessionId="latest"))[0]
            == -32004
        )


def test_an_operators_session_needs_trust_and_an_interrupted_one_is_cancelled(home, monkeypatch):
    Claw(home)
    home.configure("[agents.main]\noperator_trust = 0.84")
    service = home.service()
    with pytest.raises(Denied, match=r"0\.84"):
        start_session(service, service.agent(), "operator_initiated")
    monkeypatch.setattr(service, "diagnose", lambda *arguments, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        start_session(service, service.agent())
    assert [session.status for session in list_sessions(service).items] == ["cancelled"]


def test_a_loss_stays_when_a_new_note_takes_its_name_but_not_when_a_restored_one_is_rewritten(home):
    claw = Claw(home)
    daily = claw.workspace / "memory/2026-01-05.md"
    snapshot(claw)
    for note in (claw.workspace / "MEMORY.md", daily):
        note.unlink()
    snapshot(claw)
    claw.write("MEMORY.md", "Unrelated, and longer than what was there before.")
    home.shell(only(claw.diagnose(), "history.note_missing").fix)
    daily.write_text("We shipped the new importer.")
    finding = only(claw.diagnose(), "history.shrunk")
    assert finding.path.endswith("MEMORY.md") and serious(claw.diagnose()) == {"history.shrunk"}

    undo = home.run("repair", "execute", "--all", "--yes").stdout.splitlines()[-1].partition(": ")[2]
    beside = only(claw.diagnose(), "history.shrunk")
    assert beside.id == finding.id and ".recovered" in beside.message
    home.shell(undo)
    assert only(claw.diagnose(), "history.shrunk") == finding


def test_forget_follows_a_rename_and_spares_what_another_note_needs(home):
    claw = Claw(home)
    twins = [claw.write(f"memory/{name}.md", "The same text.") for name in "ab"]
    for text in ("First version.", "Second version."):
        note = claw.write("memory/old.md", text)
        snapshot(claw)
    renamed = note.rename(note.with_name("new.md"))
    snapshot(claw)
    for path in (renamed, *twins):
        path.unlink()
    home.run("forget", renamed, "--yes")
    assert "another note" in home.run("forget", twins[0], "--yes").stdout
    assert b" version." not in state_bytes(home)
    assert [repair.target for repair in claw.diagnose().proposals.supported] == twins[1:]


def test_copies_that_no_store_and_no_manifest_names_are_counted_and_never_age_out(home):
    Loss(home)
    shutil.rmtree(home.state / "manifests")
    (home.state / "history.sqlite").unlink()
    assert "Kept 2 copies of an earlier store" in home.run("forget", "notes/MEMORY.md", "--yes").stdout
    prune(home.service(), time.time() + 31 * DAY_SECONDS)
    assert len(copies(home)) == 2


def test_a_damaged_copy_is_written_again(home):
    claw = Claw(home)
    snapshot(claw)
    intact = copies(home)
    next((home.state / "copies").iterdir()).write_text("Damaged.")
    assert snapshot(claw).copied == 1 and copies(home) == intact


def test_a_finding_that_cannot_be_looked_for_is_not_taken_for_cured(home):
    loss = Loss(home)
    finding = home.diagnose().findings[0]
    assert home.run("finding", "measure", finding.id).stdout.endswith(" 1\n")
    loss.workspace.rename(home / "unmounted")
    done = home.run("finding", "measure", finding.id)
    assert done.returncode == 2 and "could not be looked for" in done.stderr
    assert "history" in {check.name for check in home.diagnose().validation.checked if check.reason}
