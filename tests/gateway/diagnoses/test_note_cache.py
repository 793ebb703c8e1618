"""The note cache spares reading, and never changes a result."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import grimp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import memory_doctor
from gateway.diagnoses import note_cache
from memory_doctor.notes import tree
from tests.support.home import Home, codes, tree_state

FOLDER = ".claude/projects/-work/memory"
KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
NAMES = ["MEMORY.md", "one.md", "two.md", "sub/thrée.md"]
PIECES = [
    "---\nname: two\ndescription: 説明 😀\n---\n",
    "---\nname: open\n",
    "See [[one]] and [[Nowhere]].\n",
    "- [Two](two.md) and sub/thrée.md\r\n",
    "<!-- one.md -->\n",
    f"token {KEY}\n",
    "\0",
    " \n",
]
texts = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
events = st.one_of(
    st.tuples(st.just("write"), st.sampled_from(NAMES), texts),
    st.tuples(st.sampled_from(["disguise", "remove"]), st.sampled_from(NAMES), st.just("")),
    st.tuples(st.sampled_from(["snapshot", "upgrade"]), st.just(""), st.just("")),
    st.tuples(
        st.just("configure"),
        st.just(""),
        st.sampled_from(["", 'ignore = ["content.unlisted"]', "[monitor]\nkeep_copies = false"]),
    ),
)


def fill(home):
    home.write(f"{FOLDER}/MEMORY.md", "- [One](one.md)\n")
    home.write(f"{FOLDER}/one.md", "---\nname: one\ndescription: a quiet harbour\n---\nSee [[two]].\n")
    home.write(f"{FOLDER}/two.md", "A fact.\n")


def snapshot(home):
    time.sleep(0.025)  # a file that was written within the last tick is not cached
    service = home.service()
    service.snapshot(service.agent("work"))


def caches(home):
    return sorted((home.state / "cache").glob("*"))


def outcome(home):
    diagnosis = home.diagnose("work")
    return diagnosis.findings, diagnosis.inventory, diagnosis.facts.files


def plain_outcome(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(note_cache.NoteCache, "load", lambda *_: None)
        return outcome(home)


def disguise(path):
    """Edit a file, and keep its size and mtime."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"o", b"x"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def read(monkeypatch):
    """The texts whose facts are gathered."""
    seen, gather = [], tree.gather_facts
    monkeypatch.setattr(tree, "gather_facts", lambda data: seen.append(data) or gather(data))
    return seen


@pytest.fixture
def cached(home):
    fill(home)
    snapshot(home)
    (path,) = caches(home)
    return path


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(texts, min_size=4, max_size=4), st.lists(events, max_size=5))
def test_the_cached_result_equals_the_plain_one(first, later):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        home = Home(Path(scratch).resolve())
        for name, text in zip(NAMES, first, strict=True):
            home.write(f"{FOLDER}/{name}", text)
        home.write(f"{FOLDER}/stays.md", "A fact.\n")
        for kind, name, text in [("snapshot", "", ""), *later]:
            path = home / FOLDER / name
            if kind == "write":
                home.write(path, text)
            elif kind == "disguise" and path.exists():
                disguise(path)
            elif kind == "remove":
                path.unlink(missing_ok=True)
            elif kind == "snapshot":
                snapshot(home)
            elif kind == "configure":
                home.configure(text)
            elif kind == "upgrade":
                gather = tree.gather_facts
                patch.setattr(tree, "gather_facts", lambda data, old=gather: old(data + b"[[new rule]]"))
                patch.setattr(note_cache, "_RULES", note_cache._RULES + b"+")
            assert outcome(home) == plain_outcome(home)


def test_doctor_reads_only_what_changed_and_writes_nothing(home, cached, read):
    disguise(home / FOLDER / "one.md")
    before = tree_state(cached.parent)
    assert "content.wikilink_dead" in codes(home.diagnose("work"))
    assert read == [(home / FOLDER / "one.md").read_bytes()]
    assert tree_state(cached.parent) == before


def test_the_cache_is_private_and_is_not_written_again_unchanged(home, cached):
    before = tree_state(cached.parent)
    snapshot(home)
    assert tree_state(cached.parent) == before
    assert (cached.parent.stat().st_mode & 0o777, cached.stat().st_mode & 0o777) == (0o700, 0o600)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data.replace(b"two", b"six"),
        lambda data: note_cache._seal("other", body := data.partition(b"\n")[2]) + b"\n" + body,
    ],
)
def test_a_damaged_or_foreign_cache_is_ignored_and_replaced(home, cached, read, damage):
    sound = cached.read_bytes()
    cached.write_bytes(damage(sound))
    snapshot(home)
    assert len(read) == 3
    assert cached.read_bytes() == sound


def test_a_cache_that_cannot_be_written_stops_no_snapshot(home):
    fill(home)
    home.write(home.state / "cache", "a file in the folder's place")
    snapshot(home)
    assert len(home.diagnose("work").options.baseline.notes) == 3


def test_a_changed_rule_takes_effect_under_the_same_version_number(home, cached, scratch):
    package = shutil.copytree(Path(memory_doctor.__file__).parent, scratch / "new" / "memory_doctor")
    with (package / "markdown" / "references.py").open("a") as file:
        file.write("_front_matter = lambda data: FrontMatter(closed=False)\n")
    command = [sys.executable, "-m", "gateway", "doctor", "--json"]
    done = subprocess.run(command, env=home.variables, cwd=package.parent, capture_output=True, text=True)
    assert done.stdout.count("frontmatter is never closed") == 2


def test_the_seal_covers_every_module_that_reads_a_note():
    graph = grimp.build_graph("memory_doctor", cache_dir=None)
    readers = graph.find_upstream_modules("memory_doctor.notes.tree")
    folders = {".".join(name.split(".")[1:-1]) or "." for name in readers}
    # The package's own exports are lazy, and no reader uses one.
    direct = {name for name in readers if graph.direct_import_exists(importer=name, imported="memory_doctor")}
    assert not direct and folders <= set(note_cache._READERS)


def test_no_note_with_a_key_is_cached(home):
    fill(home)
    home.write(f"{FOLDER}/key.md", f"---\nname: key\ndescription: {KEY}\n---\n")
    snapshot(home)
    (path,) = caches(home)
    assert "harbour" in path.read_text(errors="replace")
    assert KEY not in path.read_text(errors="replace")


@pytest.mark.parametrize("method", ["forget", "forget_keys"])
def test_forgetting_erases_the_cache(home, cached, method):
    getattr(home.service(), method)(home / FOLDER / "one.md")
    assert caches(home) == []


def test_without_copies_there_is_no_cache(home, cached):
    home.configure("[monitor]\nkeep_copies = false")
    snapshot(home)
    assert caches(home) == []


def test_pruning_erases_only_an_old_cache(home, cached):
    home.service().prune()
    assert cached.exists()
    os.utime(cached, (0, 0))
    home.service().prune()
    assert not cached.exists()


def test_a_slow_snapshot_saves_what_it_has_learnt_so_far(home, monkeypatch):
    fill(home)
    release, gather = threading.Event(), tree.gather_facts

    def slow(data):
        if data == b"A fact.\n":
            release.wait(30)
        return gather(data)

    monkeypatch.setattr(tree, "gather_facts", slow)
    thread = threading.Thread(target=snapshot, args=(home,))
    thread.start()
    while thread.is_alive() and not any(b"harbour" in path.read_bytes() for path in finished(home)):
        time.sleep(0.02)
    partial = finished(home)[0].read_text(errors="replace")
    release.set()
    thread.join()
    assert "one.md" in partial
    assert "two.md" not in partial


def finished(home):
    return [path for path in caches(home) if not path.name.startswith(".")]


def test_a_cache_that_is_slow_to_load_is_not_lost(home, cached, monkeypatch):
    decode = note_cache._decode
    monkeypatch.setattr(note_cache, "_decode", lambda body: time.sleep(0.7) or decode(body))
    snapshot(home)
    assert cached.exists()
