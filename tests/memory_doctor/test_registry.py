"""One file and one line in the list make a host, and it gets all that is shared."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from memory_doctor import Environment
from memory_doctor.core.host import all_hosts
from memory_doctor.cures.overflow.room import CURED_SHARE
from memory_doctor.files.disk import Disk
from tests.support import trial_host
from tests.support.keys import KEY

RULES = "".join(f"- Parcel {number} leaves by boat {number * 37} at noon.\n" for number in range(30))


@pytest.fixture
def run(home):
    """Runs the real command, with the trial host on the list."""

    def run(*arguments, without=""):
        code = f"""
from tests.support import trial_host
from gateway.cli.main import main
from memory_doctor.registry import HOSTS
HOSTS["trial"] = trial_host.__name__
vars(trial_host).pop({without!r}, None)
main()"""
        line = shlex.join([sys.executable, "-c", code, *arguments])
        return home.shell(line, PYTHONPATH=str(Path(trial_host.__file__).parents[2])).stdout

    return run


def test_context_lists_its_file_and_where_that_is_cut(home, run):
    path = home.write(".trial/RULES.md", RULES)
    ((source,),) = (agent["sources"] for agent in json.loads(run("context", "--json"))["agents"])
    assert (source["path"], source["fate"], source["lostLines"]) == (str(path), "cut", [16, 30])


def test_its_file_gets_the_content_checks(home, run):
    home.write(".trial/RULES.md", f"Deploy with {KEY}\n")
    assert "content.secret/" in run("doctor")


def test_its_file_is_kept_and_a_loss_is_put_back(home, run):
    text = RULES[: RULES.index("- Parcel 12")]
    path = home.write(".trial/RULES.md", text)
    run("snapshot")
    path.write_text("")
    run("fix", "history.shrunk", "--yes")
    assert path.read_text() == text


def test_fix_uses_its_own_overflow_cure(home, run):
    path = home.write(".trial/RULES.md", RULES)
    assert "raise max_bytes in trial.ini" in run("fix", "load.truncated", "--yes")
    archive = home / ".trial/old/rules-archive.md"
    assert path.stat().st_size <= CURED_SHARE * trial_host.LIMIT
    assert set(RULES.splitlines()) <= set((path.read_text() + archive.read_text()).splitlines())


def test_without_a_cure_of_its_own_it_gets_no_other_hosts(home, run):
    path = home.write(".trial/RULES.md", RULES)
    assert "Shorten the file by hand" in run("fix", "load.truncated", "--yes", without="shorten")
    assert os.listdir(path.parent) == ["RULES.md"] and path.read_text() == RULES


@pytest.mark.parametrize("host", all_hosts(), ids=lambda host: host.kind)
def test_a_host_declares_the_variables_that_its_discovery_reads(home, host):
    read = set()

    class Variables(dict):
        def get(self, name, default=None):
            read.add(name)
            return super().get(name, default)

    environment = Environment(home.path, Variables())
    list(host.discover(environment, Disk()))
    host.starting_in(home.mkdir("project"), environment, Disk())
    assert [name for name in read if not name.startswith(("MEMORY_DOCTOR_", *host.variable_prefixes))] == []
