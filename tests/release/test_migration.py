"""The release's history store becomes one of format 2, whole or not at all."""

import itertools
import shutil
import sqlite3
from contextlib import closing

from gateway.store import database
from tests.release import format_1
from tests.release.format_1 import ORIGINAL, lay_out
from tests.support.home import tree_state
from tests.support.kills import killed_at
from tests.support.versions import kept_texts


def format_of(home):
    with closing(sqlite3.connect(home.state / "history.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return connection.execute("PRAGMA user_version").fetchone()[0]


def migrate(home):
    with database.Database(home.state).writing():
        pass


def loss_ids(home):
    return {each.id for each in home.diagnose("notes").findings if each.code.startswith("history.")}


def history_of(home):
    return {name: sorted(texts) for name, texts in kept_texts(home).items()}, loss_ids(home)


def test_every_copy_becomes_a_version_and_every_loss_keeps_its_id(scratch):
    home, _, ids, _ = lay_out(scratch)
    copies = {path.read_bytes() for path in (home.state / "copies").iterdir()}
    home.service().prune()
    texts = kept_texts(home)
    assert format_of(home) == 3 and {text for each in texts.values() for text in each} == copies
    assert texts["memory/edited.md"] == [ORIGINAL[format_1.EDITED], (home / format_1.EDITED).read_bytes()]
    assert texts["memory/decisions.md"] == [ORIGINAL[format_1.SHRUNK], (home / format_1.SHRUNK).read_bytes()]
    carried = ("note_missing gone.md", "shrunk decisions.md", "note_missing scrap.md")
    assert loss_ids(home) == {ids[f"history.{name}"] for name in carried}
    with home.service().database.reading() as connection:
        agents = set(connection.execute("SELECT id, kind FROM agents"))
    assert agents >= {("notes", "folder"), ("drafts", "folder"), ("main", "openclaw")}


def test_copies_whose_agent_the_release_had_dropped_stay_until_they_are_forgotten(scratch):
    home = lay_out(scratch).home
    with closing(sqlite3.connect(home.state / "history.sqlite")) as connection:
        connection.executescript("DELETE FROM agents; DELETE FROM notes; DELETE FROM losses")
    home.service().prune()
    assert kept_texts(home)[str(home / format_1.GONE)] == [ORIGINAL[format_1.GONE]]
    assert home.service().forget(home / format_1.EDITED).copies == 2


def test_a_kill_at_any_step_leaves_a_store_that_opens_whole(scratch):
    home = lay_out(scratch).home
    path = home.state / "history.sqlite"
    released, expected = path.read_bytes(), (kept_texts(home), loss_ids(home))
    rolled_back = 0
    for step in itertools.count(0, 3):
        path.write_bytes(released)
        if not killed_at(step, lambda: migrate(home)):
            break
        rolled_back += path.read_bytes() != released
        assert kept_texts(home) == expected[0] and format_of(home) == 1
        migrate(home)
        assert kept_texts(home) == expected[0]
        path.with_name("history.sqlite-journal").unlink(missing_ok=True)
    assert rolled_back > 5 and format_of(home) == 3 and loss_ids(home) == expected[1]


def test_reading_migrates_one_copy_in_memory_for_all_agents_and_writes_nothing(scratch, monkeypatch):
    home, migrations = lay_out(scratch).home, []
    monkeypatch.setattr(
        database,
        "MIGRATIONS",
        [*database.MIGRATIONS[:-1], [*database.MIGRATIONS[-1], lambda *_: migrations.append(1)]],
    )
    before, service = tree_state(home.state), home.service()
    with_history = [agent for agent in service.agents() if service.diagnose(agent).options.baseline]
    assert len(with_history) >= 3 and len(migrations) == 1 and tree_state(home.state) == before


def test_the_upgraded_history_outlives_its_store_also_for_an_agent_that_has_gone(scratch):
    home = lay_out(scratch).home
    shutil.rmtree(home / "drafts")
    home.service().prune()
    before = history_of(home)
    (home.state / "history.sqlite").unlink()
    home.service().prune()
    assert history_of(home) == before
