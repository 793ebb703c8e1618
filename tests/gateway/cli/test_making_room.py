"""Choosing the parts that leave an overlong file, and the agents that `fix` covers."""

import json

import pytest

from tests.support.claude import Claude, topic
from tests.support.home import codes, serious
from tests.support.keys import KEY
from tests.support.terminal import Terminal

DOWN = "\x1b[B"


@pytest.fixture
def claude(home):
    claude = Claude(home)
    claude.write("MEMORY.md", "".join(f"- [Fact {n}](deploys.md)\n" for n in range(220)))
    return claude


def index(claude):
    return (claude.memory / "MEMORY.md").read_text()


def commands_in(output):
    return [line.strip()[2:] for line in output.splitlines() if line.strip().startswith("$ ")]


@pytest.mark.parametrize("is_rescued", [False, True])
@pytest.mark.parametrize("spelt", ["--move {} {}", "--move {} --move {}", "--move {},{}"])
def test_an_agent_chooses_from_the_parts(home, claude, is_rescued, spelt):
    if is_rescued:
        assert "$ memory-doctor fix load.near_limit" in home.run("fix", "--yes").stdout
    names = ["load.near_limit"] * is_rescued
    document = json.loads(home.run("fix", "--json", *names).stdout)
    room = document["cures"][-1]
    assert "Fact" not in json.dumps(document) and room["fills"][0]["after"]["size"] == 170
    assert [part["suggested"] for part in room["parts"]].count(True) == 30
    first, second = room["parts"][:2]
    assert (first["firstLine"], first["lastLine"], first["size"], first["suggested"]) == (2, 2, 1, False)
    words = spelt.format(first["id"], second["id"]).split()
    assert home.run("fix", *names, *words, "--yes", "--fingerprint", document["fingerprint"]).returncode == 0
    assert (
        "Fact 0]" not in index(claude) and "Fact 1]" not in index(claude) and index(claude).count("\n") == 198
    )


def test_a_part_that_has_changed_is_refused(home, claude):
    before = index(claude)
    result = home.run("fix", "--move", "0123abcd", "--yes")
    assert result.returncode == 2 and "0123abcd" in result.stderr and index(claude) == before


def test_each_command_of_the_preview_runs(home, claude):
    choose, _, apply_all = commands_in(home.run("fix").stdout)
    assert "[x]" in home.shell(choose).stdout
    assert home.shell(apply_all).returncode == 0 and "load.near_limit" not in codes(claude.diagnose())


def test_the_command_for_chosen_parts_names_only_those(home, claude):
    part = json.loads(home.run("fix", "--json").stdout)["cures"][-1]["parts"][0]["id"]
    command = commands_in(home.run("fix", "--move", part).stdout)[-1]
    assert command.startswith(f"memory-doctor fix --move {part} --yes")
    assert home.shell(command).returncode == 0 and "Fact 0]" not in index(claude)


def test_on_a_terminal_the_list_follows_the_rescue_and_the_meter_the_ticks(home, claude):
    claude.write("MEMORY.md", f"- It is {KEY}\n{index(claude)}")
    with Terminal(home, "fix", "load.truncated") as terminal:
        terminal.answer("y\n", "Apply this cure?")
        shown = terminal.until("170 of 200 lines")
        terminal.type(f"{DOWN} ")
        terminal.type("\x0c")  # draws the whole screen again
        shown += terminal.until("171 of 200 lines")
        terminal.type("\r")
        shown += terminal.answer("y\n", "Apply this cure?") + terminal.end()
    assert index(claude).count("\n") == 171 and KEY not in shown


def test_backing_out_of_the_list_leaves_only_the_rescue(home, claude):
    with Terminal(home, "fix") as terminal:
        terminal.answer("y\n", "Apply this cure?")
        terminal.answer("\x1b", "of 200 lines")
        terminal.end()
    assert index(claude).count("\n") == 200 and serious(claude.diagnose()) == set()


@pytest.mark.parametrize("folder", ["", "src"])
def test_in_a_project_it_stays_there(home, folder):
    shop, blog = Claude(home, "code/shop"), Claude(home, "code/blog")
    for each in (shop, blog):
        home.mkdir(each.project / ".git"), home.mkdir(each.project / "src")
        each.write("unlisted.md", topic("unlisted"))

    def run(words):
        return home.shell(f"cd {shop.project / folder} && memory-doctor {words}").stdout

    assert "fix --all" in run("doctor")
    assert home.shell(commands_in(run("fix"))[-1]).returncode == 0
    assert (serious(shop.diagnose()), serious(blog.diagnose())) == (set(), {"content.unlisted"})
    assert "Add --all" in run("fix --yes") and serious(blog.diagnose())
    run("fix --all --yes")
    assert not serious(blog.diagnose())
