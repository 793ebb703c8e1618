"""A key that was removed is reported, stays masked, does not come back, and can be erased for good."""

import hashlib
import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from gateway.editing import apply
from gateway.history import retention
from repair_executor.records import executions_in
from tests.support.claude import Claude, topic
from tests.support.cures import fix
from tests.support.edits import kill_after_exchange
from tests.support.gateway import CONFIRMED, Gateway
from tests.support.home import codes, only
from tests.support.keys import KEY, holders, noise, vendor_keys
from tests.support.openclaw import Claw
from tests.support.versions import kept_texts

KEPT, MARKER = "history.key_kept", "REDACTED-Anthropic-key"
PASSWORD = noise(13) + "7"
URL, BARE = f"The shop is at pg://app:{PASSWORD}@db/a\n", f"Type {PASSWORD} to open the till.\n"
IN_URL = "REDACTED-password-in-a-URL"
JUNK = "Done.<|im_end|>\n"
FACTS = "".join(f"- Fact {number} about the {number}th importer is worth keeping.\n" for number in range(8))
PRIVATE = vendor_keys()["private key"] + "\n-----END OPENSSH PRIVATE KEY-----"


@pytest.fixture
def claw(home):
    return Claw(home)


def snapshot(home):
    service = home.service()
    for agent in service.agents():
        service.snapshot(agent)


def said(home, *arguments):
    done = home.run(*arguments)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done
    return done.stdout + done.stderr


def history_codes(subject):
    return {code for code in codes(subject.diagnose()) if code.startswith("history.")}


def removed_from_both(claw):
    """A password stood in a URL in one note and bare in another, and has gone from both."""
    claw.write("memory/url.md", f"# Shop\n{URL}")
    bare = claw.write("memory/bare.md", FACTS + BARE)
    snapshot(claw.home)
    claw.write("memory/url.md", "# Shop\n")
    bare.write_text("- Nothing.\n")
    snapshot(claw.home)
    return bare


@pytest.mark.parametrize("keeps_copies", ["true", "false"])
def test_a_key_in_an_undo_record_is_reported_and_erased(home, claw, keeps_copies):
    home.configure(f"[monitor]\nkeep_copies = {keeps_copies}\n")
    note = claw.write("memory/a.md", f"{FACTS}{JUNK}Use {KEY}\n")
    fix(home, "content.junk")
    assert KEPT not in codes(claw.diagnose())
    note.write_text(note.read_text().replace(f"Use {KEY}\n", ""))
    finding = only(claw.diagnose(), KEPT)
    assert "1 key" in finding.message and "1 undo record" in finding.message
    assert ("2 kept versions" in finding.message) == (keeps_copies == "true")
    assert "1 undo record" in home.shell(finding.fix).stdout
    assert not holders(home.state, [KEY]) and not history_codes(claw)


def test_a_key_that_a_rollback_took_away_is_reported_and_erased(home, claw):
    home.configure("[monitor]\nkeep_copies = false\n")
    snapshot(home)
    note = claw.write("memory/new.md", f"Use {KEY}\n")
    said(home, "review", "--revert")
    assert not note.exists() and only(claw.diagnose(), KEPT).path == str(note)
    said(home, "forget", note, "--keys", "--yes")
    assert "cannot be brought back" in said(home, "undo", "--yes")
    assert note.read_text() == f"Use {MARKER}\n" and not holders(home.state, [KEY])


@pytest.mark.parametrize("line", [f"Password: {PASSWORD}\n", URL, f"{PRIVATE}\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_a_password_that_is_removed_by_hand_is_reported_and_erased(home, claw, line, encoding):
    note = claw.write("memory/a.md", (FACTS + line).encode(encoding))
    snapshot(home)
    assert not history_codes(claw)
    note.write_bytes(FACTS.encode(encoding))
    assert history_codes(claw) == {KEPT}
    assert home.service().forget_keys(note).copies == 1
    assert not holders(home.state, [PASSWORD, *PRIVATE.split("\n")[1:3]]) and not history_codes(claw)
    assert kept_texts(home)["memory/a.md"][0].decode(encoding).startswith(FACTS)


def test_no_hash_of_a_password_is_stored(home, claw):
    removed_from_both(claw)
    digest = hashlib.sha256(PASSWORD.encode())
    stored = b"".join(path.read_bytes() for path in home.state.rglob("*") if path.is_file())
    assert digest.hexdigest()[:12].encode() not in stored and digest.digest()[:6] not in stored


def test_a_password_stays_masked_in_every_older_version(home, claw):
    bare = removed_from_both(claw)
    version = claw.diagnose().losses["memory/bare.md"][0].loss.note.version
    commands = [
        ("diff", bare),
        ("show", bare, "--version", version),
        ("review", bare),
        ("why", "open the till"),
        ("restore", bare, "--version", version),
    ]
    shown = {each[0]: said(home, *each) for each in commands}
    assert "brings back a key" in shown["restore"]
    said(home, "restore", bare, "--version", version, "--yes")
    assert BARE in bare.read_text()
    bare.write_text(bare.read_text().replace("till.\n", "till.<|im_end|>\n"))
    shown["fix"] = said(home, "fix", "content.junk", "--yes")
    shown["undo"] = said(home, "undo")
    assert {name for name, text in shown.items() if "Type [masked] to" in text} == set(shown)
    assert not [name for name, text in shown.items() if PASSWORD in text]


def test_pruning_keeps_the_version_that_shows_a_bare_password_for_what_it_is(home, claw):
    bare = removed_from_both(claw)
    claw.write("memory/alone.md", f"Use {KEY}\n")
    snapshot(home)
    claw.write("memory/alone.md", "Use none.\n")
    said(home, "review", claw.workspace / "memory/url.md", claw.workspace / "memory/alone.md", "--keep")
    later = time.time() + 400 * 86400
    retention.prune(home.service(), later)
    assert not holders(home.state, [KEY]) and "Type [masked] to" in said(home, "diff", bare)
    assert only(claw.diagnose(), KEPT).path.endswith("url.md")
    said(home, "review", "--keep")
    for _ in range(2):
        retention.prune(home.service(), later)
    assert not holders(home.state, [PASSWORD])


@pytest.mark.parametrize(
    ("name", "flags"), [("url.md", ()), ("url.md", ("--keys",)), ("bare.md", ("--keys",))]
)
def test_forgetting_erases_a_bare_password_and_its_line_can_still_be_restored(home, claw, name, flags):
    bare = removed_from_both(claw)
    said(home, "forget", claw.workspace / "memory" / name, *flags, "--yes")
    assert not holders(home.state, [PASSWORD])
    fix(home, "history.shrunk")
    assert BARE.replace(PASSWORD, IN_URL) in bare.read_text() and not history_codes(claw)


@pytest.mark.parametrize("how", ["fix", "repair", "revert", "rpc"])
def test_a_missing_note_comes_back_without_its_keys(home, claw, how):
    claw.write("memory/url.md", URL)
    text = f"{FACTS}Use {KEY}\n{BARE}{PRIVATE}\nThe end is near.\n"
    note = claw.write("memory/a.md", text.encode("utf-16"))
    snapshot(home)
    note.unlink()
    snapshot(home)
    if how == "rpc":
        with Gateway(home) as gateway:
            gateway.call("repair.execute", proposalIds=gateway.supported(), **CONFIRMED)
    else:
        commands = {
            "fix": ("fix", "history.note_missing", "--yes"),
            "repair": ("repair", "execute", "--all", "--yes"),
            "revert": ("review", "--revert"),
        }
        said(home, *commands[how])
    clean = text.replace(KEY, MARKER).replace(PASSWORD, IN_URL).replace(PRIVATE, "REDACTED-private-key")
    # `fix` goes on to cure the encoding.
    assert note.read_bytes() == clean.encode("utf-8" if how == "fix" else "utf-16")
    assert history_codes(claw) == {KEPT}


def test_lost_lines_and_a_recovered_copy_come_back_without_a_password(home, claw):
    bare = removed_from_both(claw)
    service = home.service()
    result = service.repair_all(service.agent())
    (recovered,) = [each.read_text() for each in claw.workspace.rglob("*.recovered.md")]
    assert PASSWORD not in recovered and home.run("undo", result.execution_id, "--yes").returncode == 0
    assert "marker has replaced a key" in fix(home, "history.shrunk").cures[0].cure.afterwards
    assert all(BARE.replace(PASSWORD, IN_URL) in each for each in (bare.read_text(), recovered))
    assert not holders(home.path, [PASSWORD]) and history_codes(claw) == {KEPT}


def test_a_gone_agents_key_is_reported_and_does_not_come_back(home):
    claude = Claude(home)
    claude.write("deploys.md", topic("deploys", f"Deploy with {KEY}"))
    home.write(claude.project / "CLAUDE.md", URL)
    snapshot(home)
    shutil.rmtree(claude.memory.parent)
    assert only(claude.diagnose(), KEPT).path.endswith("deploys.md")
    service = home.service()
    assert service.repair_all(service.agent(claude.agent)).status == "success"
    assert MARKER in (claude.memory / "deploys.md").read_text() and not holders(home.path, [KEY])
    assert "CLAUDE.md" in said(home, "forget", "--agent", claude.agent, "--keys", "--yes")
    assert not holders(home.state, [KEY, PASSWORD])


def test_a_stranded_note_is_copied_without_its_key(home, claw):
    claw.write("memory/a.md", f"Deploy with:\n{PRIVATE}\n")
    new = home.mkdir("elsewhere")
    claw.configure(agents={"defaults": {"workspace": str(new)}})
    assert "load.stranded" in codes(claw.diagnose())
    said(home, "repair", "execute", "--all", "--yes")
    assert (new / "memory/a.md").read_text() == "Deploy with:\nREDACTED-private-key\n"
    assert not codes(claw.diagnose()) & {"load.stranded", "load.split"}


def test_edits_before_and_beside_a_key_cure_can_still_be_undone(home, claw):
    text = f"{FACTS}{JUNK}Use {KEY}\n{PRIVATE}\nA\u202eB\n"
    note, other = claw.write("memory/a.md", text), claw.write("memory/b.md", f"Also {KEY}\n")
    fix(home, "content.junk")
    said(home, "fix", "content.secret", "content.invisible", "--yes")
    other.write_text("Written since.\n")
    for _ in range(2):
        assert "cannot be brought back" in said(home, "undo")
        result = json.loads(home.run("undo", "--yes", "--json").stdout)
        assert result["status"] == "completed" and "cannot be brought back" in result["reasons"][0]
    assert note.read_text() == text.replace(KEY, MARKER).replace(PRIVATE, "REDACTED-private-key")
    assert other.read_text() == "Written since.\n" and not holders(home.path.parent, [KEY])


def test_a_key_goes_from_other_agents_too_and_a_file_that_still_has_it_is_named(home, claw):
    claude = Claude(home)
    claw.write("memory/a.md", f"Use {KEY}\n")
    theirs = claude.write("deploys.md", topic("deploys", f"Deploy with {KEY}"))
    snapshot(home)
    assert f"still in {theirs}" in said(home, "fix", "content.secret", "--agent", "main", "--yes")
    assert not holders(home.state, [KEY]) and KEY in theirs.read_text()
    assert not history_codes(claude) and not claude.diagnose().history.unreviewed


def test_a_file_that_loses_the_key_later_in_the_same_run_is_not_named(home, claw):
    claw.write("memory/a.md", f"Use {KEY}\n")
    Claude(home).write("deploys.md", topic("deploys", f"Deploy with {KEY}"))
    snapshot(home)
    assert "still in" not in said(home, "fix", "content.secret", "--yes")
    assert not holders(home.path.parent, [KEY])


def test_a_key_that_a_file_still_has_does_not_stand_in_the_way_of_an_undo(home, claw):
    note = claw.write("memory/a.md", f"{JUNK}Use {KEY}\n")
    outcome = fix(home, "content.junk")
    assert home.service().forget_keys(note).still_in == [str(note)]
    assert apply.rollback(home.service(), outcome.edit_id).status == "completed"
    assert note.read_text() == f"{JUNK}Use {MARKER}\n"


def test_what_was_saved_before_a_password_was_recognised_loses_it(home, claw):
    home.configure("[monitor]\nkeep_copies = false\n")
    bare, service = claw.write("memory/bare.md", f"{BARE.strip()}<|im_end|>\n"), home.service()
    agent = service.agent()
    service.wiki_rebuild(agent)
    session = service.start_session(agent, access="full", consent=True).session_id
    service.give_verdict([agent], "content.junk", "established", f"It has {PASSWORD} too")
    assert {name.partition("/")[0] for name in holders(home.state, [PASSWORD])} == {"wiki", "history.sqlite"}
    bare.unlink()
    claw.write("memory/url.md", URL)
    fix(home, "content.secret")
    assert not holders(home.state, [PASSWORD])
    assert "Type [masked] to" in service.session_report(session).model_dump_json()


def test_free_pages_and_stray_copies_lose_a_key(home, claw):
    note = claw.write("memory/a.md", f"Use {KEY}\n")
    snapshot(home)
    note.write_text("Use none.\n")
    for name in ("0" * 64, ".half-written"):
        home.write(home.state / "copies" / name, f"Stray {KEY}\n")
    with closing(sqlite3.connect(home.state / "history.sqlite", isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("INSERT INTO outbox (body) VALUES (?)", (KEY * 2000,))
        connection.execute("DELETE FROM outbox")
    assert "history.sqlite" in holders(home.state, [KEY])
    home.service().forget_keys(note)
    assert not holders(home.state, [KEY])
    assert (home.state / "copies" / ("0" * 64)).read_text() == f"Stray {MARKER}\n"


def test_a_damaged_store_is_named_and_the_erasure_is_finished_later(home, claw):
    claw.write("memory/a.md", f"Use {KEY}\n")
    snapshot(home)
    (home.state / "history.sqlite").write_bytes(b"garbage" * 1000)
    assert "still holds it" in said(home, "fix", "content.secret", "--yes")
    (home.state / "history.sqlite").unlink()
    said(home, "snapshot")
    assert not holders(home.path.parent, [KEY])


def kill_after_the_exchange(home):
    kill_after_exchange(lambda: fix(home, "content.secret"), 1)
    assert [name for name in holders(home.path, [KEY]) if ".memory-doctor-" in name]
    (records,) = executions_in(home.state, "unfinished")
    return records.execution_id


@pytest.mark.parametrize("command", ["undo", "fix", "forget"])
def test_a_key_cure_that_is_killed_after_its_exchange_is_finished_when_it_is_settled(home, claw, command):
    notes = [claw.write(f"memory/{name}.md", f"Note {name} has {KEY}\n") for name in "ab"]
    execution_id = kill_after_the_exchange(home)
    output = said(
        home, command, *{"undo": [execution_id], "fix": [], "forget": [notes[0], "--keys"]}[command], "--yes"
    )
    assert execution_id in output and "Nothing was changed" not in output
    assert not holders(home.path.parent, [KEY]) and not list(home.path.rglob("*.tmp"))
    assert all(MARKER in each.read_text() for each in notes) and not history_codes(claw)


def test_a_program_is_told_of_an_unfinished_edit_that_holds_the_key(home, claw):
    note = claw.write("memory/a.md", f"Use {KEY}\n")
    execution_id = kill_after_the_exchange(home)
    assert home.service().forget_keys(note).unfinished == [execution_id]
    apply.recover(home.service())
    assert not holders(home.path.parent, [KEY])
