"""A folder agent with lost notes to restore, and the executor pointed at it."""

import os
import shutil

from gateway.history.snapshots import take_snapshot
from repair_executor import Actor, RepairRequest, execute
from repair_executor.audit.reading import list_records

SETTINGS = '[agents.notes]\nkind = "folder"\npath = "~/notes"\n[monitor]\nkeep_copies = true\n'
EXECUTION = "execution-1"


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


class Loss:
    """memory/plans/ and its notes have gone, and so has memory/top.md."""

    def __init__(self, home, notes=2):
        self.home, self.workspace = home, home / "notes"
        home.configure(SETTINGS)
        home.write("notes/MEMORY.md", "What stays.\n")
        home.write("notes/memory/top.md", b"Bytes as they were: \xef\xbb\xbf\r\n", mode=0o640)
        for number in range(notes - 1):
            home.write(f"notes/memory/plans/{number}.md", f"Plan number {number}.\n")
        self.whole = files_in(self.workspace)
        service = home.service()
        take_snapshot(service, service.agent())
        (self.workspace / "memory/top.md").unlink()
        shutil.rmtree(self.workspace / "memory/plans")
        self.damaged = files_in(self.workspace)

    def request(self, execution_id=EXECUTION, **more):
        ids = tuple(repair.id for repair in self.home.diagnose().proposals.supported)
        return RepairRequest(ids, execution_id=execution_id, **more)

    def execute(self, request=None):
        service = self.home.service()
        agent = service.agent()
        return execute(
            agent, request or self.request(), lambda: service.diagnose(agent), self.home.state, Actor.local()
        )

    def files(self):
        assert all(os.lstat(path).st_nlink == 1 for path in self.workspace.rglob("*") if path.is_file())
        return files_in(self.workspace)

    def audit(self):
        records = list_records(self.home.state, lambda record: True, 1000)[0]
        return [(r.action, "unfinished" if r.unfinished else r.outcome) for r in reversed(records)]
