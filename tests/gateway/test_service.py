"""An operation behaves alike on every surface."""

import itertools
import json
import re
import sys
from contextlib import nullcontext

import pytest

from memory_doctor import limits
from memory_doctor.errors import InvalidInput
from repair_executor import places
from tests.cases.codex import CodexProject
from tests.support.crashes import interrupted, kill
from tests.support.gateway import Gateway
from tests.support.home import codes, serious
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.repairs import Loss
from tools.generate import ROOT


def kill_after_creating(loss, count):
    service, publish, published = loss.home.service(), places.publish, itertools.count(1)

    def publish_then_die(*arguments):
        publish(*arguments)
        if next(published) == count:
            kill()

    def action():
        places.publish = publish_then_die
        service.repair_all(service.agent())

    interrupted(action, -1, kill)
    assert len(loss.files()) == len(loss.damaged) + count


@pytest.mark.parametrize(("remote", "created"), [(False, 2), (False, 61), (True, 2)])
def test_all_brings_every_note_back_after_a_killed_repair(home, remote, created):
    loss = Loss(home, notes=60)
    with Gateway(home) if remote else nullcontext() as gateway:
        kill_after_creating(loss, created)
        command = [
            "repair",
            "execute",
            "--all",
            "--yes",
            "--json",
            *(["--url", gateway.url] if remote else []),
        ]
        first, second = (
            home.run(*command, MEMORY_DOCTOR_TOKEN=gateway.admin if remote else "") for _ in "12"
        )
    assert [json.loads(done.stdout)["status"] for done in (first, second)] == ["success", "nothing-to-do"]
    assert loss.files() == loss.whole


def test_a_request_for_all_may_not_select_some(home):
    loss, service = Loss(home), home.service()
    with pytest.raises(InvalidInput):
        service.repair_all(service.agent(), loss.request())
    assert loss.files() == loss.damaged


def test_a_note_restored_by_the_documented_example_may_be_rewritten(home):
    home.configure("[monitor]\nkeep_copies = true\n")
    claw = Claw(home)
    note = claw.write("memory/plan.md", "".join(f"- Old decision {n}.\n" for n in range(150)))
    service = home.service()
    service.snapshot(service.agent())
    note.unlink()
    service.snapshot(service.agent())
    example = re.search(
        r"## Repair\n.*?```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.DOTALL
    )[1]
    assert home.shell(f"{sys.executable} {home.write('example.py', example)}").stdout.startswith("success ")
    note.write_text("".join(f"- Old decision {n}.\n" for n in range(50, 200)))
    assert "history.note_missing" not in codes(claw.diagnose()) and serious(claw.diagnose()) == set()


@pytest.mark.parametrize("seen_before", [True, False])
def test_a_key_in_a_note_too_large_to_read_is_not_taken_for_gone(home, seen_before):
    claw = Claw(home)
    note = claw.write("memory/a.md", f"It is {KEY}.\n")
    (finding,) = [each for each in claw.diagnose().findings if each.path == str(note)]
    names = [finding.id, finding.code] if seen_before else [finding.code]
    if seen_before:
        assert home.run("finding", "measure", finding.id).stdout.endswith(" 1\n")
    note.write_text(f"It is {KEY}.\n" + "x" * limits.NOTE_BYTES)
    for name in names:
        done = home.run("finding", "measure", name)
        assert (done.returncode, done.stdout) == (2, "") and "could not be looked for" in done.stderr
    note.write_text("It is in the vault.\n")
    assert [home.run("finding", "measure", name).stdout for name in names] == [
        f"{name} 0\n" for name in names
    ]


def test_the_inventory_lists_a_load_that_is_limited_in_bytes(home):
    CodexProject(home).put("AGENTS.md", "A rule.\n" * 5000)
    service = home.service()
    (load,) = service.diagnose(service.agent("codex:shop")).inventory.load
    assert (load.unit, load.size, load.loaded) == ("bytes", 40_000, 32_768)
