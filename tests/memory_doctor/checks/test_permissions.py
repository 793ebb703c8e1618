"""With real permissions: under root, as an unprivileged user."""

import os

import pytest

from tests.cases.hermes import Hermes
from tests.support.home import only, serious
from tests.support.openclaw import Claw
from tests.support.users import give_away, needs_root, unprivileged


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("workspace", "workspace.inaccessible"),
        ("workspace/MEMORY.md", "workspace.MEMORY.md.inaccessible"),
        ("workspace/memory", "workspace.memory-dir.inaccessible"),
        ("workspace/memory/2026-01-05.md", "content.unreadable"),
        ("workspace/memory/topics", "content.unreadable"),
        ("agents/main/agent/openclaw-agent.sqlite", "backend.db.inaccessible"),
        ("openclaw.json", "config.unreadable"),
    ],
)
def test_what_cannot_be_read_is_one_finding_with_its_errno(home, scratch, name, code):
    claw = Claw(home)
    claw.write("memory/topics/a.md", "A topic.")
    claw.index()
    assert unprivileged(scratch, lambda: serious(claw.diagnose())) == set()
    (claw.state / name).chmod(0)
    found, message = unprivileged(scratch, lambda: (serious(d := claw.diagnose()), only(d, code).message))
    assert found == {code} and "EACCES" in message


@needs_root
def test_root_sees_that_a_file_shuts_out_the_agents_user(home):
    hermes = Hermes(home)
    give_away(home.path)
    store = hermes.folder / "memories/MEMORY.md"
    os.chown(store, 0, 0)
    assert serious(hermes.diagnose()) == set()
    store.chmod(0o600)
    assert serious(hermes.diagnose()) == {"workspace.MEMORY.md.inaccessible"}


@needs_root
def test_a_proposal_is_blocked_under_another_users_folder(home, scratch):
    claw = Claw(home)
    (claw.workspace / "MEMORY.md").unlink()
    give_away(scratch)
    os.chown(claw.workspace, 1234, 1234)
    (proposal,) = unprivileged(home.mkdir("unused"), lambda: claw.diagnose().preview().proposals)
    assert "Another user" in proposal.block_reason
