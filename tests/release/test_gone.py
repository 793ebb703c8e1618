"""What the release stored still serves when an agent goes, or a file loses more."""

import shutil

from tests.release import format_1
from tests.release.format_1 import lay_out
from tests.support.home import codes, serious


def test_an_agent_that_only_the_release_has_seen_is_reported_and_restored(scratch):
    home = lay_out(scratch).home
    note = home / ".openclaw/workspace/MEMORY.md"
    text = note.read_bytes()
    shutil.rmtree(home / ".openclaw")
    diagnosis = home.diagnose("main")
    assert serious(diagnosis) <= {"history.agent_missing"} <= codes(diagnosis)
    assert home.run("repair", "execute", "--agent", "main", "--all", "--yes").returncode == 0
    assert note.read_bytes() == text


def test_a_verdict_of_the_release_hides_no_later_loss_in_the_same_file(scratch):
    home = lay_out(scratch).home
    service = home.service()
    note = home.write(format_1.DISMISSED, "".join(f"- A new fact, number {n} of many.\n" for n in range(40)))
    service.snapshot(service.agent())
    note.unlink()
    standing = [f.code for f in home.diagnose().findings if f.path == str(note) and not f.dismissed]
    assert "history.note_missing" in standing
