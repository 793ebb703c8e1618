"""What a snapshot keeps, and how that survives damage, a full disk and a wrong clock."""

import hashlib
import json
import os
import shutil
import subprocess
import time

import pytest

from gateway.history import copying
from gateway.history.retention import prune
from gateway.history.snapshots import take_snapshot
from gateway.store.manifests import Manifests
from gateway.store.pruning import DAY_SECONDS
from tests.support.home import codes, only, serious, tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw, damage
from tests.support.versions import keep_all, kept_texts, state_bytes

DAILY = "memory/2026-01-05.md"
FACTS = "".join(f"- Fact {hashlib.md5(bytes([n])).hexdigest()} was learnt the hard way.\n" for n in range(30))


def snapshot(home, days=0):
    service, now = home.service(), time.time() + days * DAY_SECONDS
    taken = take_snapshot(service, service.agent(), now)[1]
    prune(service, now)
    return taken


def copy_of(home, path):
    return home.state / "copies" / hashlib.sha256(path.read_bytes()).hexdigest()


def test_each_change_is_a_version_with_its_lines_counted(home):
    claw = Claw(home)
    first, second = (home.run("snapshot").stdout for _ in range(2))
    assert str(home.state / "copies") in first and "keep_copies = false" in first
    assert second == "main: 2 notes\n"
    claw.write("AGENTS.md", "\ufeff# Rules\r\n\r\nBe kind.\r\nBe true.")
    (claw.workspace / DAILY).unlink()
    assert snapshot(home).versions == 2
    with home.service().database.reading() as connection:
        rows = connection.execute("SELECT name, role, change, lines_added, lines_removed FROM versions")
        assert rows.fetchall()[3:] == [
            (b"AGENTS.md", "instructions", "edited", 2, 1),
            (DAILY.encode(), "note", "removed", 0, 3),
        ]


@pytest.mark.parametrize("held_bytes", [0, 100, 10_000])
def test_every_file_gets_its_copy_however_many_wait_in_memory(home, monkeypatch, held_bytes):
    monkeypatch.setattr(copying, "_MOST_HELD_BYTES", held_bytes)
    claw = Claw(home)
    claw.write("memory/facts.md", FACTS)
    snapshot(home)
    notes = list(claw.workspace.rglob("*.md"))
    assert [copy_of(home, each).read_bytes() for each in notes] == [each.read_bytes() for each in notes]


def test_an_agent_with_only_instructions_is_versioned_and_stays_healthy(home):
    home.write(".claude/CLAUDE.md", "Be brief.\n")
    snapshot(home)
    home.write(".claude/CLAUDE.md", "Be brief.\nBe kind.\n")
    snapshot(home)
    assert list(kept_texts(home).values()) == [[b"Be brief.\n", b"Be brief.\nBe kind.\n"]]
    assert serious(home.diagnose()) == set()


def test_the_files_that_codex_regenerates_are_not_versioned(home):
    home.write(".codex/config.toml", "[features]\nmemories = true\n")
    home.write(".codex/memories/MEMORY.md", "A fact.\n")
    home.write(".codex/memories/raw_memories.md", "Rewritten at every start.\n")
    snapshot(home)
    assert list(kept_texts(home)) == ["MEMORY.md"]


def test_a_snapshot_with_nothing_changed_touches_only_the_store(home):
    Claw(home)
    snapshot(home)
    before = [tree_state(home.state / folder) for folder in ("copies", "manifests")]
    assert snapshot(home).versions == 0
    assert [tree_state(home.state / folder) for folder in ("copies", "manifests")] == before


def test_a_first_snapshot_does_not_flush_twice_for_each_note(home, monkeypatch):
    claw, flushes = Claw(home), []
    for number in range(250):
        claw.write(f"memory/{number}.md", f"Note {number}.\n")
    monkeypatch.setattr(os, "fsync", flushes.append)
    assert snapshot(home).copied == 253 and len(flushes) < 300


@pytest.mark.parametrize("days", [(31, 0), (-365, 0), (0, 4000)])
def test_an_empty_mount_point_and_a_wrong_clock_lose_no_copy(home, days):
    claw = Claw(home)
    snapshot(home)
    before = kept_texts(home)
    claw.workspace.rename(home / "unmounted")
    claw.workspace.mkdir()
    for each in days:
        snapshot(home, each)
    assert kept_texts(home) == before
    claw.workspace.rmdir()
    (home / "unmounted").rename(claw.workspace)
    assert serious(claw.diagnose()) == set()


def test_the_version_before_a_loss_ages_only_once_that_is_accepted(home):
    claw = Claw(home)
    for text in (FACTS, "Wiped.\n"):
        claw.write("MEMORY.md", text)
        snapshot(home)
    snapshot(home, 400)
    assert kept_texts(home)["MEMORY.md"] == [FACTS.encode(), b"Wiped.\n"]
    keep_all(service := home.service(), service.agent())
    assert serious(claw.diagnose()) == set() and len(kept_texts(home)["MEMORY.md"]) == 2
    snapshot(home, 400)
    assert kept_texts(home)["MEMORY.md"] == [b"Wiped.\n"]


def test_a_damaged_store_that_is_moved_away_gets_its_versions_and_losses_back(home):
    claw = Claw(home)
    for text in (FACTS, "Wiped.\n"):
        claw.write("MEMORY.md", text)
        snapshot(home)
    (claw.workspace / DAILY).unlink()
    snapshot(home)
    texts, findings = kept_texts(home), {each.id for each in claw.diagnose().findings}
    damage(home.state / "history.sqlite")
    done = home.run("snapshot")
    assert done.returncode == 2 and "is damaged" in done.stderr and "Move it away" in done.stderr
    assert serious(claw.diagnose()) == {"history.unavailable"}
    (home.state / "history.sqlite").rename(home / "damaged.sqlite")
    done = home.run()
    assert done.returncode == 1 and "nothing can be compared until `memory-doctor snapshot`" in done.stdout
    assert not (home.state / "history.sqlite").exists()
    snapshot(home)
    assert {each.id for each in claw.diagnose().findings} == findings
    snapshot(home, 400)
    assert kept_texts(home) == texts


def test_a_store_from_an_older_backup_catches_up_past_a_torn_line(home):
    claw, store = Claw(home), home.state / "history.sqlite"
    snapshot(home)
    backup = store.read_bytes()
    claw.write("memory/late.md", FACTS)
    snapshot(home)
    (claw.workspace / "memory/late.md").unlink()
    snapshot(home)
    texts = kept_texts(home)
    store.write_bytes(backup)
    with next((home.state / "manifests").iterdir()).open("ab") as manifest:
        manifest.write(b'{"version":1,"agent":{"id')
    assert serious(claw.diagnose()) == {"history.unavailable"}
    snapshot(home)
    assert kept_texts(home) == texts and serious(claw.diagnose()) == set()
    assert only(claw.diagnose(), "history.note_missing").path.endswith("late.md")


def test_a_snapshot_that_has_not_committed_is_not_taken_for_a_replaced_store(home, monkeypatch):
    claw, extend, seen = Claw(home), Manifests.extend, []

    def extend_and_diagnose(*arguments):
        extend(*arguments)
        seen.append(serious(claw.diagnose()))

    monkeypatch.setattr(Manifests, "extend", extend_and_diagnose)
    for name in ("a", "b"):
        claw.write(f"memory/{name}.md", FACTS)
        snapshot(home)
    assert seen == [set(), set()]


def test_a_copy_that_is_damaged_at_the_same_size_is_renewed_in_its_turn(home):
    claw = Claw(home)
    for number in range(150):
        claw.write(f"memory/{number}.md", f"Note {number}.\n")
    snapshot(home)
    name, (text,) = list(kept_texts(home).items())[-1]
    copy_of(home, claw.workspace / name).write_bytes(text.swapcase())
    assert [snapshot(home).copied for _ in range(2)] == [0, 1]
    assert kept_texts(home)[name] == [text]


def test_a_running_service_stops_offering_a_copy_once_it_is_damaged(home):
    claw, service = Claw(home), home.service()
    snapshot(home)
    copy = copy_of(home, claw.workspace / DAILY)
    (claw.workspace / DAILY).unlink()
    assert len(service.diagnose(service.agent()).proposals.supported) == 1
    copy.write_bytes(copy.read_bytes().swapcase())
    assert service.diagnose(service.agent()).proposals.supported == []


def test_an_older_copy_is_not_pruned_while_the_newest_is_damaged(home):
    claw = Claw(home)
    for text in ("One.\n", "One.\nTwo.\n"):
        note = claw.write("memory/a.md", text)
        snapshot(home)
    copy_of(home, note).write_text("Damaged.")
    prune(home.service(), time.time() + 400 * DAY_SECONDS)
    assert kept_texts(home)["memory/a.md"] == [b"One.\n", None]


def test_a_note_that_outgrows_the_cap_is_reported_and_its_older_copy_stays(home, caplog):
    home.configure("[monitor]\ncopy_max_megabytes = 1\n")
    claw, service = Claw(home), home.service()
    note = claw.write("memory/big.md", FACTS)
    snapshot(home)
    claw.write("memory/big.md", FACTS + "x" * 1_100_000)
    assert "1 not copied (`copy_max_megabytes` leaves no room)" in home.run("snapshot").stdout
    service.record_pass(service.agent())
    assert json.loads(caplog.messages[-1])["event"] == "not_copied"
    assert only(claw.diagnose(), "history.unprotected").path == str(note)
    note.unlink()
    snapshot(home, 400)
    assert service.repair_all(service.agent()).status == "success" and note.read_text() == FACTS


def test_copies_that_cannot_be_pruned_and_pass_the_cap_stay_and_are_reported(home):
    claw = Claw(home)
    claw.write("memory/big.md", "x" * 1_100_000)
    snapshot(home)
    before = kept_texts(home)
    for megabytes, is_over in ((1, True), (2, False)):
        home.configure(f"[monitor]\ncopy_max_megabytes = {megabytes}\n")
        snapshot(home)
        assert ("history.over_cap" in codes(claw.diagnose())) == is_over and kept_texts(home) == before


def test_a_binary_note_is_kept_and_an_oversized_one_keeps_its_last_version(home):
    claw, binary = Claw(home), bytes(range(256)) * 10
    claw.write("memory/binary.md", binary)
    snapshot(home)
    before = kept_texts(home)
    claw.write(DAILY, b"a" * (16 * 1024 * 1024 + 1))
    assert snapshot(home, 400).versions == 0
    assert kept_texts(home) == before and before["memory/binary.md"] == [binary]
    assert any(each.path == str(claw.workspace / DAILY) for each in claw.diagnose().findings)


def test_a_full_disk_is_named_and_costs_no_version(home):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a private mount namespace")
    claw = Claw(home)
    home.write("big.md", "x" * 2_500_000)
    home.state.mkdir()
    home.write(
        "story.sh",
        f"""mount -t tmpfs -o size=2m,mode=700 tmpfs {home.state} || exit 77
        memory-doctor snapshot
        cp big.md {claw.workspace}/memory/; memory-doctor snapshot
        head -c 3M /dev/zero > {home.state}/filler
        echo '- And coffee.' >> {claw.workspace}/MEMORY.md; memory-doctor snapshot; echo "full: $?"
        rm {home.state}/filler; memory-doctor snapshot; cp -a {home.state} after""",
    )
    done = home.shell("unshare -rm bash story.sh")
    if done.returncode == 77:
        pytest.skip("cannot mount a tmpfs")
    assert "1 not copied (the state folder's disk is full)" in done.stdout and "full: 2" in done.stdout
    assert "disk is full" in done.stderr and "Traceback" not in done.stderr
    (home / "after").replace(home.state)
    texts = kept_texts(home)
    assert texts.pop("memory/big.md") == [None] and all(map(all, texts.values()))
    assert len(texts["MEMORY.md"]) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_forgetting_keys_keeps_the_other_text_and_the_loss(home, encoding):
    claw, text = Claw(home), f"The key is {KEY} for now.\r\n{FACTS}"
    note = claw.write("memory/keys.md", text.encode(encoding))
    snapshot(home)
    note.unlink()
    snapshot(home)
    done = home.shell(only(claw.diagnose(), "history.key_kept").fix)
    assert "Replaced the keys in 1 copy" in done.stdout
    assert KEY.encode() not in state_bytes(home).replace(b"\0", b"")
    assert "history.key_kept" not in codes(claw.diagnose())
    (home.state / "history.sqlite").unlink()
    snapshot(home)
    service = home.service()
    assert service.repair_all(service.agent()).status == "success"
    assert note.read_bytes() == text.replace(KEY, "REDACTED-Anthropic-key").encode(encoding)


def test_a_forgotten_file_does_not_come_back_from_the_manifest(home):
    claw = Claw(home)
    snapshot(home)
    (claw.workspace / DAILY).unlink()
    home.service().forget(claw.workspace / DAILY)
    (home.state / "history.sqlite").unlink()
    snapshot(home)
    assert DAILY not in kept_texts(home) and b"importer" not in state_bytes(home)
