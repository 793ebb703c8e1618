"""`fix` puts lost lines, files and agents back."""

import hashlib
import itertools
import random
import shutil
import string

import pytest

from gateway.store.copies import Copies
from memory_doctor.cures.planner import plan_cures
from tests.cases.hermes import Hermes
from tests.cases.history import GITHUB_KEY
from tests.support.claude import Claude, topic
from tests.support.cures import assert_cured
from tests.support.home import codes
from tests.support.openclaw import Claw

SHRUNK, LINES, MISSING = "history.shrunk", "history.lines_lost", "history.note_missing"


def sentences(count, seed=0):
    """Lines that share no words, so that none passes for a rewording of another."""
    rng = random.Random(seed)
    words = ("".join(rng.choices(string.ascii_lowercase, k=7)) for _ in itertools.count())
    return [f"- {' '.join(itertools.islice(words, 5))}\n" for _ in range(count)]


def snapshot(home):
    service = home.service()
    for agent in service.agents():
        service.snapshot(agent)


def losses(subject):
    return {code for code in codes(subject.diagnose()) if code.startswith("history.")}


def copy_path(home, text):
    return Copies(home.state).folder / hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def claw(home):
    return Claw(home)


@pytest.mark.parametrize("wiped", [b"", b"\n", None])
def test_a_wiped_file_comes_back_byte_for_byte(home, claw, wiped):
    shared, *own = sentences(6)
    data = f"\ufeff# Tea  \r\n\r\n\r\n{shared}{''.join(own)}\r\n## Empty".encode()
    path = claw.write("memory/tea.md", data)
    claw.write("memory/other.md", shared)
    snapshot(home)
    path.unlink() if wiped is None else path.write_bytes(wiped)
    claw.write("memory/new.md", "Something else.\n")
    assert_cured(claw, MISSING if wiped is None else SHRUNK)
    assert path.read_bytes() == data


def test_what_moved_out_of_a_wiped_file_stays_where_it_went(home, claw):
    moved, lost = "".join(sentences(5, 1)), "".join(sentences(5, 2))
    path = claw.write("MEMORY.md", f"# Memory\n\n## Moved\n\n{moved}\n## Lost\n\n{lost}")
    snapshot(home)
    claw.write("memory/moved.md", moved)
    path.write_text("")
    snapshot(home)
    assert_cured(claw, SHRUNK)
    assert path.read_text() == f"# Memory\n\n## Lost\n\n{lost}"


def test_lines_take_the_files_present_line_ends(home, claw):
    lines = sentences(12)
    path = claw.write("SOUL.md", "".join(lines))
    snapshot(home)

    def saved(rows):
        return ("\ufeff" + "".join(rows).rstrip().replace("\n", "\r\n")).encode()

    path.write_bytes(saved([*lines[2:10], "- Written since.\n"]))
    assert_cured(claw, LINES)
    assert path.read_bytes() == saved([*lines, "- Written since.\n"])


@pytest.mark.parametrize("left", ["", "- Written since.\n"])
def test_a_key_does_not_come_back(home, claw, left):
    path = claw.write("MEMORY.md", f"- Deploy with {GITHUB_KEY}\n  " + "  ".join(sentences(8)))
    snapshot(home)
    path.write_text(left)
    assert_cured(claw, SHRUNK)
    assert path.read_text() == "- Deploy with REDACTED-GitHub-token\n  " + "  ".join(sentences(8)) + left


def test_an_instruction_file_outside_the_workspace(home):
    claude, lines = Claude(home), sentences(10)
    path = home.write(claude.project / "CLAUDE.md", "".join(lines))
    snapshot(home)
    path.write_text("- Be brief.\n")
    assert_cured(claude, SHRUNK)
    assert path.read_text() == "".join(lines) + "- Be brief.\n"


def test_a_hermes_store_keeps_its_layout(home):
    hermes, entries = Hermes(home), [line[2:-1] for line in sentences(10)]
    hermes.store("MEMORY.md", *entries)
    snapshot(home)
    hermes.store("MEMORY.md", entries[4], "Likes tea.")
    assert_cured(hermes, SHRUNK)
    assert (hermes.folder / "memories/MEMORY.md").read_text() == "\n§\n".join([*entries, "Likes tea."])


def test_an_index_cut_with_head_gets_its_rows_back_and_is_split(home):
    claude = Claude(home)
    rows = [f"- [Note {n}](note{n}.md) {line[:18]}\n" for n, line in enumerate(sentences(230))]
    for n in range(230):
        claude.write(f"note{n}.md", topic(f"note{n}"))
    index = claude.write("MEMORY.md", "".join(["- [Deploys](deploys.md)\n", *rows]))
    snapshot(home)
    index.write_text("".join(index.read_text().splitlines(keepends=True)[:200]))
    assert_cured(claude, LINES)
    everything = "".join(path.read_text() for path in claude.memory.rglob("*.md"))
    assert [everything.count(row) for row in rows] == [1] * 230
    assert not {"load.truncated", "content.unlisted"} & codes(claude.diagnose())


@pytest.mark.parametrize("count", [1, 4, 5])
def test_notes_return_with_their_own_rows(home, count):
    claude, bodies = Claude(home), sentences(10)
    rows = [f"- [Note](note{n}.md) {bodies[n]}" for n in range(5)]
    notes = [claude.write(f"note{n}.md", topic(f"note{n}", bodies[5 + n])) for n in range(5)]
    (claude.memory / "deploys.md").unlink()
    index = claude.write("MEMORY.md", "".join(rows))
    files = {path: path.read_bytes() for path in claude.memory.iterdir()}
    snapshot(home)
    index.write_text("".join(rows[count:]))
    for note in notes[:count]:
        note.unlink()
    assert_cured(claude, MISSING)
    assert {path: path.read_bytes() for path in claude.memory.iterdir()} == files


def test_an_agent_that_has_gone(home):
    claude = Claude(home)
    files = {path: path.read_bytes() for path in claude.memory.iterdir()}
    snapshot(home)
    shutil.rmtree(claude.memory.parent)
    assert_cured(claude, "history.agent_missing")
    assert {path: path.read_bytes() for path in claude.memory.iterdir()} == files


def test_without_a_sound_copy_an_older_one_is_used_or_the_cause_is_named(home, claw):
    first, second = "".join(sentences(20)), "".join(sentences(21))
    for text in (first, second):
        path = claw.write("MEMORY.md", text)
        snapshot(home)
    copy_path(home, second).write_text("rot")
    path.write_text("")
    (cure,) = [each.cure for each in plan_cures(claw.diagnose(), named=[SHRUNK]).cures]
    assert cure.changes[0].after == first.encode()
    assert "older version" in cure.afterwards
    copy_path(home, first).unlink()
    (refusal,) = plan_cures(claw.diagnose(), named=[SHRUNK]).refusals
    assert "is damaged" in refusal.reason


@pytest.mark.parametrize("side", ["earlier", "present"])
def test_text_that_is_not_utf8_is_refused(home, claw, side):
    text = "".join(sentences(10)).encode()
    path = claw.write("MEMORY.md", text + b"- caf\xe9 au lait\n" * (side == "earlier"))
    snapshot(home)
    path.write_bytes(b"- New\n" if side == "earlier" else b"- Th\xe9\n")
    (refusal,) = plan_cures(claw.diagnose(), named=[SHRUNK]).refusals
    assert "not valid UTF-8" in refusal.reason


@pytest.mark.parametrize("seed", range(8))
def test_after_random_edits_every_line_is_there_in_its_old_order(home, claw, seed):
    rng, fresh = random.Random(seed), iter(sentences(200, seed))
    lines = [row for n in range(4) for row in (f"## Part {n}\n", *itertools.islice(fresh, 6))]
    versions = []
    for _ in range(6):
        versions.append([line for line in lines if line.startswith("-")])
        path = claw.write("MEMORY.md", "".join(lines))
        snapshot(home)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(lines))
            del lines[start : start + rng.randint(1, 4)]
        for _ in range(rng.randint(2, 7)):
            lines.insert(rng.randint(0, len(lines)), next(fresh))
    before = path.read_text().splitlines(keepends=True)
    (code,) = losses(claw)
    assert_cured(claw, code)
    cured = path.read_text().splitlines(keepends=True)
    for version in (*versions, before):
        assert [line for line in cured if line in version] == version
    assert not losses(claw)
