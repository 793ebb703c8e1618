"""One config lists every agent, so a diagnosis must not go through all of it."""

import pytest

from memory_doctor.files.disk import Disk
from memory_doctor.hosts.openclaw.config import read_config
from tests.support.openclaw import Claw


@pytest.mark.parametrize("key", ["entries", "list"])
def test_diagnoses_share_the_entries_that_have_nothing_to_fill_in(home, key):
    Claw(home)
    entries = {
        "main": {"identity": {"name": "Plain"}},
        "named": {"identity": {"names": ["${WHO}"]}},
        "included": {"identity": [{"$include": "more.json"}]},
    }
    listed = entries if key == "entries" else [{"id": name} | entry for name, entry in entries.items()]
    home.write(".openclaw/openclaw.json", {"agents": {key: listed}, "env": {"WHO": "Filled"}})
    home.write(".openclaw/more.json", {"name": "${WHO} too"})
    install = home.service().agent("main").install
    one, other = (read_config(install, home.environment, Disk()).get("agents", key) for _ in range(2))
    one, other = (list(each.values()) if key == "entries" else each for each in (one, other))
    assert one[0] is other[0]
    identities = [each["identity"] for each in one]
    assert identities == [{"name": "Plain"}, {"names": ["Filled"]}, [{"name": "Filled too"}]]
