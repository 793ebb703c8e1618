"""Whatever happens to the files, the clock and the process, the store keeps its promises about versions."""

import hashlib
import os
import random
import time

import pytest

from gateway.history.retention import prune
from gateway.history.snapshots import take_snapshot
from gateway.store.copies import Copies
from gateway.store.pruning import DAY_SECONDS
from tests.support.kills import killed_at
from tests.support.versions import keep_all

LONG_RUN = os.environ.get("HYPOTHESIS_PROFILE") == "long"
NAMES = ["MEMORY.md", "memory/a.md", "memory/b.md", "memory/deep/Zoë's.md"]
SETTINGS = '[agents.notes]\nkind = "folder"\npath = "~/notes"\n[monitor]\ncopy_max_megabytes = 1\n'


class Story:
    def __init__(self, home, seed):
        home.configure(SETTINGS)
        home.mkdir("notes/memory/deep")
        self.home, self.random, self.service = home, random.Random(seed), home.service()
        self.agent, self.now = self.service.agent(), time.time()
        self.written = {}  # every text that a file has had, by hash
        self.whole = set()  # the versions that a finished snapshot saw, and so must have a copy
        self.newest = {}  # by name, the version that has the file's last text
        self.lost = set()  # the versions behind unreviewed losses

    def path(self):
        return self.home / "notes" / self.random.choice(NAMES)

    def edit(self):
        path, pick = self.path(), self.random
        old = path.read_bytes() if path.exists() else b""
        line = pick.randbytes(20).hex(" ", 4).encode() + pick.choice([b"\n", b"\r\n", b"", b"\xff\0"])
        # Blank space fills the cap without being text that could be lost.
        padding = b" " * 90_000 + b"\n"
        data = pick.choice([old + line, old + line, padding + old.replace(padding, b"") + line, line, b""])
        path.write_bytes(data)
        self.written[hashlib.sha256(data).hexdigest()] = data

    def delete(self):
        self.path().unlink(missing_ok=True)

    def rename(self):
        if (path := self.path()).exists():
            path.replace(self.path())

    def jump(self):
        self.now += self.random.choice([-365, -31, 31, 365]) * DAY_SECONDS

    def snapshot(self):
        self.saw(take_snapshot(self.service, self.agent, self.now, run_git=False)[1])

    def accept(self):
        self.snapshot()
        keep_all(self.service, self.agent)
        self.note_what_must_stay()
        assert not self.lost

    def prune(self):
        prune(self.service, self.now)

    def kill(self):
        def work():
            take_snapshot(service := self.home.service(), self.agent, self.now, run_git=False)
            prune(service, self.now)

        killed_at(self.random.randrange(110), work)
        self.prune()
        self.note_what_must_stay()

    def saw(self, taken):
        self.note_what_must_stay()
        hashes = dict(self.query("SELECT seq, sha256 FROM versions"))
        for name in NAMES:
            if (path := self.home / "notes" / name).exists():
                assert self.written[hashes[self.newest[name]]] == path.read_bytes()
                self.whole |= set() if taken.not_copied else {self.newest[name]}

    def note_what_must_stay(self):
        rows = self.query("SELECT name, max(seq) FROM versions WHERE sha256 IS NOT NULL GROUP BY name")
        newest = {name.decode(): seq for name, seq in rows}
        assert all(newest[name] >= seq for name, seq in self.newest.items())
        self.newest = newest
        self.lost = {seq for (seq,) in self.query("SELECT seq FROM unreviewed_losses")}

    def check(self):
        hashes, copies = dict(self.query("SELECT seq, sha256 FROM versions")), Copies(self.home.state)
        assert {*self.newest.values(), *self.lost} <= hashes.keys()
        # At the cap, a review can lose a copy that it would have shown, but an accident never does.
        for_review = "SELECT seq FROM reviewed UNION SELECT seq FROM unreviewed_losses WHERE accident IS NULL"
        superseded = "SELECT seq FROM versions WHERE superseded_at NOT NULL"
        may_go = {seq for (seq,) in self.query(f"SELECT seq FROM ({for_review}) INTERSECT {superseded}")}
        self.whole -= {seq for seq in may_go & hashes.keys() if copies.read(hashes[seq] or "") is None}
        for seq in self.whole & hashes.keys():
            assert copies.read(hashes[seq]) == self.written[hashes[seq]]
        assert self.query("SELECT total(size) FROM copies") == self.query("SELECT bytes FROM copy_total")

    def query(self, statement):
        with self.service.database.reading() as connection:
            return connection.execute(statement).fetchall()


@pytest.mark.parametrize("seed", range(100 if LONG_RUN else 3))
def test_kept_versions_come_back_byte_for_byte_and_the_newest_is_never_dropped(home, seed):
    story = Story(home, seed)
    weights = {
        "edit": 10,
        "delete": 1,
        "rename": 1,
        "snapshot": 7,
        "accept": 1,
        "prune": 2,
        "jump": 2,
        "kill": 2,
    }
    for action in story.random.choices(list(weights), list(weights.values()), k=120):
        getattr(story, action)()
        story.check()
    story.snapshot()
    # A clock that has only gone back leaves nothing old enough to prune.
    story.now = max(story.now, time.time()) + 365 * DAY_SECONDS
    story.prune()
    story.check()
    named = {sha256 for (sha256,) in story.query("SELECT sha256 FROM versions")}
    assert {path.name for path in (home.state / "copies").iterdir()} <= named
    assert story.whole - {seq for (seq,) in story.query("SELECT seq FROM versions")}, "nothing was pruned"
