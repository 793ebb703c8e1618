"""A folder agent, and an edit that moves its text between two files and into a new folder."""

import itertools

from memory_doctor.cures.cure import FileChange
from repair_executor import Actor, places, rollback
from repair_executor.audit.reading import list_records
from repair_executor.editing import edit
from repair_executor.records import executions_in
from tests.support.crashes import interrupted, kill
from tests.support.repairs import SETTINGS, files_in

BEFORE = {"MEMORY.md": b"\xef\xbb\xbfStays.\r\nTo the note.\r\nTo the list.", "memory/list.md": b"Listed.\n"}
AFTER = {
    "MEMORY.md": b"\xef\xbb\xbfStays.\r\nSee memory/old/note.md.\r\n",
    "memory/list.md": b"Listed.\nTo the list.\n",
    "memory/old/note.md": b"To the note.\n",
}


class Move:
    def __init__(self, home):
        self.home, self.workspace, self.index = home, home / "notes", home / "notes/MEMORY.md"
        home.configure(SETTINGS)
        for name, data in BEFORE.items():
            home.write(f"notes/{name}", data)
        self.agent = home.service().agent()
        self.before = self.files()
        self.after = self.before | AFTER | {"memory/old": None}

    def plan(self):
        return [FileChange(self.workspace / name, BEFORE.get(name), data) for name, data in AFTER.items()]

    def edit(self, plan=None):
        return edit(self.agent, plan or self.plan, self.home.state, Actor.local())

    def roll_back(self, execution_id=None):
        return rollback(self.home.state, execution_id or self.only_id(), Actor.local())

    def only_id(self):
        (records,) = executions_in(self.home.state, "repairs")
        return records.execution_id

    def files(self):
        return files_in(self.workspace)

    def assert_no_text_is_nowhere(self):
        named = b"".join(data or b"" for name, data in self.files().items() if ".tmp" not in name)
        assert all(line in named for data in BEFORE.values() for line in data.splitlines())

    def audit(self):
        records = list_records(self.home.state, lambda record: True, 1000)[0]
        return [(r.action, "unfinished" if r.unfinished else r.outcome) for r in reversed(records)]


def kill_after_exchange(action, count, meanwhile=lambda: None):
    """Kill the action just after it exchanges its file of this number. `meanwhile` runs just before that."""
    exchange, made = places.exchange, itertools.count(1)

    def exchange_and_die(aside, name, parent):
        if name.endswith(".tmp") or next(made) < count:
            exchange(aside, name, parent)
            return
        meanwhile()
        exchange(aside, name, parent)
        kill()

    def doomed():
        places.exchange = exchange_and_die
        action()

    interrupted(doomed, -1, kill)
