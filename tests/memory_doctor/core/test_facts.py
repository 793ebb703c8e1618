"""What a host returns: a record per source, and of what could not be read."""

import os
from dataclasses import FrozenInstanceError, replace

import pytest

import memory_doctor
from memory_doctor import limits
from memory_doctor.hosts.hermes import discovery as hermes_discovery
from tests.support.claude import Claude, topic
from tests.support.home import only, serious


def fates(diagnosis):
    return {os.path.basename(each.path): (each.fate, each.reason) for each in diagnosis.facts.sources}


def test_each_file_of_a_project_has_its_fate(home):
    claude = Claude(home)
    claude.write("MEMORY.md", "- [Deploys](deploys.md)\n" + "- row\n" * 300)
    claude.write("stray.md", topic("stray"))
    home.write(claude.project / "CLAUDE.md", "Be brief.\n")
    diagnosis = claude.diagnose()
    assert fates(diagnosis) == {
        "CLAUDE.md": ("loaded", None),
        "MEMORY.md": ("cut", None),
        "deploys.md": ("on_demand", "listed"),
        "stray.md": ("never", "unlisted"),
    }
    with pytest.raises(FrozenInstanceError):
        diagnosis.facts.sources = []


def test_a_note_that_was_not_read_is_not_checked_and_its_neighbour_is(home, monkeypatch):
    claude = Claude(home)
    large = claude.write("large.md", "word " * 200)
    monkeypatch.setattr(limits, "NOTE_BYTES", 500)
    diagnosis = claude.diagnose()
    assert diagnosis.unread == [str(large)]
    assert not diagnosis.was_checked("content", str(large))
    assert diagnosis.was_checked("content", str(claude.memory / "deploys.md"))


def test_a_broken_config_blocks_the_load_step_and_a_switch_does_not(home):
    store = str(home.write(".hermes/memories/MEMORY.md", "Likes tea."))
    home.write(".hermes/config.yaml", "memory: {memory_enabled: false}")
    assert home.diagnose().was_checked("load", store)
    home.write(".hermes/config.yaml", "memory: [")
    assert not home.diagnose().was_checked("load", store)


@pytest.mark.parametrize("config", ["memory: {}", "memory: {memory_enabled: false}", "memory: ["])
def test_a_repeated_hermes_entry_is_reported_whatever_the_config(home, config):
    entry = "The user wants every database migration explained before it runs in production. " * 3
    home.write(".hermes/memories/MEMORY.md", f"{entry}\n§\n{entry}\n")
    home.write(".hermes/config.yaml", config)
    assert only(home.diagnose(), "content.duplicate").line == 3


def test_an_unread_index_leaves_the_content_of_other_notes_checked(home):
    claude = Claude(home)
    index, note = claude.memory / "MEMORY.md", str(claude.memory / "deploys.md")
    index.unlink()
    index.mkdir()
    diagnosis = claude.diagnose()
    assert diagnosis.was_checked("content", note)
    assert not diagnosis.was_checked("load", note)
    assert not diagnosis.was_checked("links", str(index))


def test_a_host_that_fails_in_discovery_is_reported_and_hides_no_other(home, monkeypatch):
    claude = Claude(home)
    monkeypatch.setattr(
        hermes_discovery, "HOST", replace(hermes_discovery.HOST, discover=lambda *_: {}["memory text"])
    )
    agents = {agent.id: agent for agent in memory_doctor.discover(home.environment)}
    assert serious(memory_doctor.diagnose(agents[claude.agent], environment=home.environment)) == set()
    failed = memory_doctor.diagnose(agents["hermes:unknown"], environment=home.environment)
    assert only(failed, "check.failed").message == "The hermes discovery check failed (KeyError)."


def test_an_inventory_lists_only_so_many_unreached_notes_and_counts_the_rest(home, monkeypatch):
    claude = Claude(home)
    for name in "abc":
        claude.write(f"{name}.md", topic(name))
    monkeypatch.setattr(limits, "UNREACHED_NOTES_LISTED", 2)
    inventory = claude.diagnose().inventory
    assert [os.path.basename(each.path) for each in inventory.sources] == ["MEMORY.md", "a.md", "b.md"]
    assert (inventory.on_demand_notes, inventory.omitted_sources) == (1, 1)
