"""A diagnosis that starts from an earlier one keeps nothing that no longer holds."""

import errno
import os
from unittest import mock

import pytest

from memory_doctor.files.disk import Disk
from tests.support.claude import Claude
from tests.support.home import codes, serious
from tests.support.openclaw import Claw


@pytest.fixture(autouse=True)
def settled_files(monkeypatch):
    """Fresh files are otherwise never reused, so nothing would be kept."""
    monkeypatch.setattr(Disk, "has_settled", lambda disk, file: True)


@pytest.mark.parametrize("name", ["MEMORY.md", "memory/2026-01-05.md", "../openclaw.json"])
def test_a_file_is_read_again_after_a_passing_fault(home, name):
    failing, real_open = os.path.normpath(Claw(home).workspace / name), os.open
    service = home.service()
    agent = service.agent()

    def open_but_one(path, *arguments, **options):
        if path == failing:
            raise OSError(errno.EIO, "Input/output error")
        return real_open(path, *arguments, **options)

    with mock.patch("os.open", open_but_one):
        assert serious(service.diagnose(agent)) in ({"content.unreadable"}, {"config.unreadable"})
    assert serious(service.diagnose(agent)) == set()


def test_an_index_in_utf16_hides_its_notes_until_it_is_converted(home):
    claude, service = Claude(home), home.service()
    text = (claude.memory / "MEMORY.md").read_text()
    claude.write("MEMORY.md", text.encode("utf-16"))
    garbled = service.diagnose(service.agent(claude.agent))
    assert codes(garbled) == {"content.encoding"} and "garbled" in garbled.facts.sources[-1].detail
    claude.write("MEMORY.md", text)
    converted = service.diagnose(service.agent(claude.agent))
    assert codes(converted) == set() and converted.facts.sources[-1].fate == "on_demand"
