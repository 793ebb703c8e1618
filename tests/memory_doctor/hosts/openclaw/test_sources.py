"""What becomes of each file of an OpenClaw agent, and which steps count as checked."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from memory_doctor.core.steps import Skip
from tests.support.home import only, serious
from tests.support.keys import KEY
from tests.support.openclaw import Claw, damage, extra_files

NOTE = "memory/2026-01-05.md"


def fates(claw, diagnosis=None):
    sources = (diagnosis or claw.diagnose()).results.facts.sources
    found = {os.path.relpath(each.path, claw.workspace): (each.fate, each.reason) for each in sources}
    assert len(found) == len(sources)
    return found


def test_each_file_has_one_fate_and_the_prompts_come_first(home):
    claw = Claw(home)
    claw.search(extraPaths=["docs", "AGENTS.md", "memory"])
    claw.write("USER.md", "- A long line about the user.\n" * 200)
    os.link(claw.write("original.txt", "Be kind.\n"), claw.workspace / "SOUL.md")
    for name in ("memory.md", "TOOLS.md", "memory/edited.md"):
        claw.write(name, f"- The text of {name}.\n")
    claw.index([*claw.notes(), claw.write("docs/guide.md", "- How to ship.\n")])
    claw.write("memory/edited.md", "- Something else.\n")
    claw.write("memory/new.md", "- Written since.\n")
    assert list(fates(claw).items()) == [
        ("AGENTS.md", ("loaded", None)),
        ("SOUL.md", ("never", "refused")),
        ("USER.md", ("cut", None)),
        ("MEMORY.md", ("loaded", None)),
        ("memory.md", ("never", "shadowed")),
        (NOTE, ("on_demand", "indexed")),
        ("memory/edited.md", ("never", "not indexed")),
        ("memory/new.md", ("never", "not indexed")),
        ("TOOLS.md", ("never", "wrong place")),
        ("docs/guide.md", ("on_demand", "indexed")),
    ]
    roles = [source.role for source in claw.diagnose().results.facts.sources]
    assert roles[:5] == ["instructions", "instructions", "instructions", "index", "note"]


def test_a_shadowed_file_that_an_early_index_holds_is_within_reach(home):
    claw = Claw(home, "early")
    claw.index([*claw.notes(), claw.write("memory.md", "- Older notes.\n")])
    assert fates(claw)["memory.md"] == ("on_demand", "indexed")


def test_qmd_holds_a_note_until_it_changes(home):
    claw = Claw(home, "middle")
    claw.use_qmd()
    assert fates(claw)[NOTE] == ("on_demand", "indexed")
    claw.write(NOTE, "- Something else.\n")
    assert fates(claw)[NOTE] == ("never", "not indexed")


@pytest.mark.parametrize(
    ("change", "reason", "checked"),
    [
        (lambda claw: claw.database.unlink(), "not indexed", True),
        (lambda claw: claw.search(enabled=False), "switched off", True),
        (lambda claw: claw.configure(plugins={"slots": {"memory": "none"}}), "switched off", True),
        (lambda claw: claw.configure(plugins={"slots": {"memory": "other"}}), "not checked", True),
        (lambda claw: damage(claw.database), "not checked", False),
        (lambda claw: claw.configure(agents=[]), "not checked", False),
    ],
)
def test_a_note_out_of_reach_says_why_and_only_a_fault_leaves_the_index_unchecked(
    home, change, reason, checked
):
    claw = Claw(home)
    claw.index()
    change(claw)
    diagnosis = claw.diagnose()
    assert fates(claw, diagnosis)[NOTE] == ("never", reason)
    assert diagnosis.results.was_checked("index", None) is checked


def test_a_damaged_index_keeps_its_section_and_the_extra_files(home):
    claw = Claw(home)
    claw.search(extraPaths=["docs"])
    claw.write("docs/guide.md", "- How to ship.\n")
    damage(claw.index())
    diagnosis = claw.diagnose()
    assert diagnosis.inventory.backend.db.exists
    assert fates(claw, diagnosis)["docs/guide.md"] == ("never", "not checked")


def test_a_bad_config_leaves_the_prompts_files_unmeasured(home):
    claw = Claw(home, agents=[])
    diagnosis = claw.diagnose()
    assert set(fates(claw, diagnosis).values()) == {("never", "not checked")}
    assert not diagnosis.results.was_checked("load", None)


@pytest.mark.parametrize("was_indexed", [True, False])
def test_only_a_workspace_that_has_vanished_leaves_its_checks_open(home, was_indexed):
    claw = Claw(home)
    if was_indexed:
        claw.index()
    shutil.rmtree(claw.workspace)
    assert claw.diagnose().results.was_checked("load", None) is not was_indexed


def test_a_key_in_a_file_that_never_loads_is_still_found(home):
    claw = Claw(home)
    claw.write("TOOLS.md", KEY)
    assert serious(claw.diagnose()) == {"content.secret", "load.ignored"}


def test_a_file_outside_the_agents_folders_is_reported_unopened(home):
    claw = Claw(
        home, agents={"list": [{"id": "main", "agentDir": "~/other"}]}, hooks=extra_files("out/SOUL.md")
    )
    (claw.workspace / "out").symlink_to(home.write("other/SOUL.md", KEY).parent)
    diagnosis = claw.diagnose()
    assert serious(diagnosis) == {"load.ignored"}
    assert [source.note for source in diagnosis.facts.sources if source.reason == "wrong place"] == [None]


def test_without_injection_a_file_is_within_reach_only_by_search(home):
    claw = Claw(home, agents={"defaults": {"contextInjection": "never"}})
    claw.index()
    found = fates(claw)
    assert (found["AGENTS.md"], found["MEMORY.md"]) == (("never", "switched off"), ("on_demand", "indexed"))


@pytest.mark.parametrize("record", [None, "file", "database"])
def test_bootstrap_loads_until_set_up_is_recorded_as_complete(home, record):
    claw = Claw(home, agents={"defaults": {"skipBootstrap": True}})
    claw.write("BOOTSTRAP.md", "Ask for a name.\n")
    if record == "file":
        claw.write("openclaw-workspace-state.json", {"setupCompletedAt": "2026-01-05T00:00:00Z"})
    with closing(sqlite3.connect(home.mkdir(claw.state / "state") / "openclaw.sqlite")) as db, db:
        db.execute("CREATE TABLE workspace_setup_state (workspace_path, setup_completed_at)")
        row = (str(claw.workspace), "2026-01-05T00:00:00Z" if record == "database" else None)
        db.execute("INSERT INTO workspace_setup_state VALUES (?, ?)", row)
    assert fates(claw)["BOOTSTRAP.md"] == (("never", "switched off") if record else ("loaded", None))


def test_an_idle_heartbeats_file_is_left_out(home):
    claw = Claw(home, "middle", agents={"defaults": {"heartbeat": {"every": "0m"}}})
    claw.write("HEARTBEAT.md", "- Check the mail.\n")
    assert fates(claw)["HEARTBEAT.md"] == ("never", "switched off")


def test_patterns_past_the_bounds_are_a_skipped_check(home):
    claw = Claw(home, hooks=extra_files("team/AGENTS.md", "*" * 3000))
    claw.write("team/AGENTS.md", "Be exact.\n")
    diagnosis = claw.diagnose()
    assert fates(claw, diagnosis)["team/AGENTS.md"] == ("loaded", None)
    assert any("too long" in skip.reason for step in diagnosis.facts.steps for skip in step.of_type(Skip))


def test_a_newer_release_is_diagnosed_and_both_versions_are_given(home):
    claw = Claw(home, meta={"lastTouchedVersion": "2027.1.2"})
    release = claw.diagnose().inventory.host_release
    assert (release.modelled, release.found) == ("2026.9.6", "2027.1.2")
    assert fates(claw)["MEMORY.md"] == ("loaded", None)


def test_each_installs_main_agent_has_a_name_of_its_own(home):
    Claw(home)
    Claw(home, "early", "fased")
    home.write(".openclaw-work/openclaw.json", {"agents": {"list": [{"id": "main"}, {"id": "scout"}]}})
    ids = ("main", "fased:main", "openclaw-work:main", "openclaw-work:scout")
    assert [home.diagnose(each).agent.name for each in ids] == ["main", "fased", "work", "scout"]


def test_a_retired_file_is_only_info_where_the_release_is_assumed(home):
    claw = Claw(home)
    claw.write("TOOLS.md", "The printer is called Ada.\n")
    claw.configure(meta={})
    assert only(claw.diagnose(), "load.ignored").severity == "info"


@pytest.mark.parametrize("name", [".env", "config/settings.json", "../credentials/oauth.json"])
def test_a_file_that_the_hook_passes_over_is_not_opened_unless_it_is_prose(home, name):
    claw = Claw(home, hooks=extra_files(name, enabled=True))
    path = os.path.normpath(home.write(os.path.normpath(claw.workspace / name), KEY))
    diagnosis = claw.diagnose()
    assert only(diagnosis, "load.ignored").path == path
    assert [source.note for source in diagnosis.facts.sources if source.path == path] == [None]


@pytest.mark.parametrize(
    ("refuse", "note"),
    [
        (lambda file, other: file.symlink_to(other), "symlink path component not allowed"),
        (lambda file, other: file.hardlink_to(other), "path must not be hardlinked"),
        (lambda file, other: file.write_text("x" * 2_200_000), "File exceeds 2097152 bytes"),
    ],
)
def test_a_refused_file_takes_of_the_budget_what_the_hosts_note_on_it_does(home, refuse, note):
    claw = Claw(home, agents={"defaults": {"bootstrapTotalMaxChars": 5000}})
    claw.write("IDENTITY.md", "I")
    claw.write("BOOTSTRAP.md", "B")
    soul = claw.write("SOUL.md", "S")

    def room():
        return next(load.limit for load in claw.diagnose().loads if load.path.name == "MEMORY.md")

    before = room()
    soul.unlink()
    refuse(soul, claw.write("persona.md", "Be kind."))
    assert before + len("S") - room() == len(f"[UNREADABLE: {note}]")
