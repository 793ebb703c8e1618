"""The cure that brings notes over from a folder that no longer loads."""

import os
import shutil

import pytest

from memory_doctor.cures.planner import plan_cures
from tests.support.claude import Claude, topic
from tests.support.claude_projects import fill, id_of, rename, repository, started_in, store_of
from tests.support.cures import assert_cured
from tests.support.home import codes, only, serious, tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw

ROW = "- [Deploys](deploys.md) — when they go out\n"


@pytest.fixture
def shop(home):
    home.write("code/shop/README.md", "A shop.")
    return Claude(home, "code/shop")


def moved(home, shop):
    folder = rename(shop.project, home / "code/storefront")
    return started_in(home, folder), id_of(folder)


def test_a_renamed_project_gets_its_notes(home, shop):
    store, agent = moved(home, shop)
    before = tree_state(shop.memory)
    assert_cured(home, "load.stranded", agent)
    assert (store / "MEMORY.md").read_text() == ROW
    assert codes(home.diagnose(agent)) == codes(shop.diagnose()) == set()
    assert tree_state(shop.memory) == before


def test_a_name_that_both_stores_use_loses_neither_text(home, shop):
    shop.write("MEMORY.md", f"# Shop\n\n{ROW}- [Same](same.md) — old words\n")
    shop.write("same.md", topic("same"))
    store, agent = moved(home, shop)
    home.write(store / "MEMORY.md", "# Memory\n\n- [Friday](deploys.md)\n- [Same](same.md)\n")
    home.write(store / "deploys.md", topic("friday", "Never on Fridays."))
    home.write(store / "same.md", topic("same"))
    assert_cured(home, "load.split", agent)
    assert "Fridays" in (store / "deploys.md").read_text()
    assert "Tuesdays" in (store / "deploys-2.md").read_text()
    rows = "- [Friday](deploys.md)\n- [Same](same.md)\n" + ROW.replace("deploys.md", "deploys-2.md")
    assert (store / "MEMORY.md").read_text() == f"# Memory\n\n{rows}"
    assert codes(home.diagnose(agent)) == codes(shop.diagnose()) == set()


@pytest.mark.parametrize(
    ("added", "is_left"),
    [
        ("## A heading", False),
        ("#urgent: call the bank", True),
        ("```\n# a comment in code\n```", True),
        ("The port is 6543.\n---", True),
    ],
)
def test_only_a_heading_may_stay_behind_unreported(home, shop, added, is_left):
    code = "\n```\nls\n```\n\n"
    shop.write("deploys.md", topic("deploys") + code + added)
    store, agent = moved(home, shop)
    home.write(store / "MEMORY.md", ROW)
    home.write(store / "deploys.md", topic("deploys") + code)
    os.utime(store / "deploys.md", (0, 0))
    assert ("load.split" in codes(home.diagnose(agent))) == is_left


def test_a_note_of_hashtags_is_no_blank_template(home, shop):
    shop.write("MEMORY.md", "# Memory\n\n#vegetarian #berlin\n")
    (shop.memory / "deploys.md").unlink()
    assert "load.stranded" in codes(home.diagnose(moved(home, shop)[1]))


def test_the_faults_of_the_old_index_do_not_stop_the_copy(home, shop):
    shop.write("MEMORY.md", f"{ROW}- [Gone](gone.md)\n\nRead [the plan](plan.md) first.\n")
    shop.write("extra.md", topic("extra"))
    store, agent = moved(home, shop)
    fill(home, store)
    (planned,) = plan_cures(home.diagnose(agent), named=["load.split"]).cures
    index = next(change.after for change in planned.cure.changes if change.path.name == "MEMORY.md")
    assert b"gone.md" not in index
    assert all(part in index for part in (b"(extra.md)", b"(billing.md)", b"Read [the plan]"))


def test_a_subfolders_store_is_merged_and_falls_quiet(home):
    project = repository(home, "code/app")
    inner = home.mkdir(project / "api")
    fill(home, started_in(home, project))
    fill(home, started_in(home, inner), "routes", "Routes are versioned.")
    assert_cured(home, "load.split", id_of(project))
    assert (store_of(home, project) / "routes.md").exists()
    assert codes(home.diagnose(id_of(project))) == codes(home.diagnose(id_of(inner))) == set()


def test_an_index_that_was_left_behind_fills_the_template(home):
    claw = Claw(home, agents={"defaults": {"workspace": "~/desk"}})
    home.write("desk/AGENTS.md", "Be brief.\n")
    home.write("desk/memory/2026-02-01.md", "Moved the workspace today.\n")
    index = home.write("desk/MEMORY.md", "# Memory\n")
    assert_cured(claw, "load.left_behind")
    assert "- The user prefers tea.\n" in index.read_text()
    assert (home / "desk/memory/2026-01-05.md").exists()
    assert serious(claw.diagnose()) == set()


@pytest.mark.parametrize(("name", "has_notes"), [("~/jobs/desk", False), ("desk", True)])
def test_the_user_names_the_new_home_with_the_advised_command(home, shop, name, has_notes):
    shutil.rmtree(shop.project)
    folder = home.write("jobs/desk/README.md", "New.").parent
    store = started_in(home, folder)
    if has_notes:
        fill(home, store, "deploys", "Never on Fridays.")
    command = only(shop.diagnose(), "load.project_gone").advice.partition(": ")[2].replace("NEW_FOLDER", name)
    before = tree_state(store)
    preview = home.shell(command)
    assert tree_state(store) == before
    applied = home.shell(preview.stdout.rpartition("$ ")[2])
    assert applied.returncode == 0, applied
    assert "Tuesdays" in (store / ("deploys-2.md" if has_notes else "deploys.md")).read_text()
    assert codes(home.diagnose(id_of(folder))) == codes(shop.diagnose()) == set()
    assert "Nothing was changed" in home.shell(f"{command} --yes").stdout


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_note_with_a_key_moves_without_it_or_the_refusal_is_shown(home, shop, is_writable):
    shop.write("deploys.md", topic("deploys", f"Deploy with {KEY}"))
    shutil.rmtree(shop.project)
    folder = home.write("jobs/desk/README.md", "New.").parent
    store = started_in(home, folder)
    fill(home, store, "deploys", "Never on Fridays.")
    (store / "MEMORY.md").chmod(0o644 if is_writable else 0o444)
    done = home.run("fix", "--new-home", folder, "--yes")
    if is_writable:
        assert done.returncode == 0, done.stdout
        assert "Deploy with REDACTED-Anthropic-key" in (store / "deploys-2.md").read_text()
    else:
        assert (done.returncode, "read-only" in done.stdout, "Healthy" in done.stdout) == (1, True, False)


def test_a_new_home_that_is_not_clear_is_refused(home, shop):
    shutil.rmtree(shop.project)
    assert "Start it once" in home.run("fix", "--new-home", home.mkdir("elsewhere"), "--yes").stderr
    shutil.rmtree(Claude(home, "code/blog").project)
    assert "several projects have gone" in home.run("fix", "--new-home", "elsewhere", "--yes").stderr


def test_a_numbered_copy_counts_as_carried_over_once_its_junk_is_gone(home, shop):
    shop.write("deploys.md", topic("deploys", "On Tuesdays.\nAfter lunch.\nAsk first.<|im_end|>"))
    store, agent = moved(home, shop)
    fill(home, store, "deploys", "Never on Fridays.")
    os.utime(store / "deploys.md", (1e9, 1e9))
    assert_cured(home, "load.split", agent)
    assert "Ask first. (" in (store / "deploys-2.md").read_text()


def test_two_indexes_that_overflow_together_are_split_in_the_same_cure(home, shop):
    shop.write("MEMORY.md", ROW + "".join(f"- Old fact {number}.\n" for number in range(150)))
    store, agent = moved(home, shop)
    home.write(store / "MEMORY.md", "".join(f"- New fact {number}.\n" for number in range(150)))
    assert_cured(home, "load.split", agent)
    assert serious(home.diagnose(agent)) == set()
