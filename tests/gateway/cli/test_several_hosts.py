"""With every coding host installed, what the hosts of one project share is said and asked once."""

import json
import re
import subprocess

import pytest

from tests.cases.project import RULE, prose
from tests.support.keys import KEY
from tests.support.terminal import Terminal

STATE_FOLDERS = (".claude", ".codex", ".copilot", ".cursor", ".gemini", ".config/opencode")
CONFLICT = "<<<<<<< a\nA\n=======\nB\n>>>>>>> b\n"


class Shop:
    def __init__(self, home):
        self.home, self.root = home, home.mkdir("shop")
        subprocess.run(["git", "init", "-q", self.root], check=True, env=home.variables)
        home.variables["XDG_CONFIG_HOME"] = str(home / ".config")
        for name in STATE_FOLDERS:
            home.mkdir(name)

    def put(self, files):
        for name, text in files.items():
            self.home.write(self.root / name, text)
        return self

    def run(self, line, folder="."):
        return self.home.shell(f"cd {self.root / folder} && memory-doctor {line}").stdout

    def row(self, name):
        """The cell of each host in a row of the table of `context`."""
        heading, *rows = self.run("context").partition("\n\n")[0].splitlines()
        (row,) = (each for each in rows if each.startswith(f"{name} "))
        return {kind: row[heading.index(kind) :].partition("  ")[0] for kind in heading.split()}


@pytest.fixture
def shop(home):
    return Shop(home)


def test_hosts_that_are_only_installed_share_a_line(shop):
    lines = shop.put({".cursorrules": RULE}).run("doctor").partition("\n\n")[0].splitlines()
    assert len(lines) == 2 and lines[1].count(":user") == len(STATE_FOLDERS)


@pytest.mark.parametrize("command", ["doctor", "check"])
def test_a_key_is_one_fault_though_each_host_sees_other_places_of_it(shop, command):
    shop.put(dict.fromkeys(("AGENTS.md", "CLAUDE.md", "GEMINI.md"), f"Use {KEY}\n") | {".cursorrules": RULE})
    shown = shop.run(command)
    assert shown.count(" is stored in ") == 1 and "in 3 places" in shown and ", 1 error," in shown
    assert "cursor, has only faults that are listed for another agent" in shown


def test_two_keys_on_one_line_stay_two_faults(shop):
    other = KEY[:-4] + KEY[-4:][::-1]
    shop.put({"AGENTS.md": f"Use {KEY} or {other}\n", "GEMINI.md": f"Use {KEY}\n"})
    assert other != KEY and ", 2 errors," in shop.run("doctor")


def test_a_fault_names_only_the_hosts_that_load_its_file(shop):
    shop.put({"AGENTS.md": CONFLICT, "CLAUDE.md": RULE, "GEMINI.md": RULE})
    assert "It concerns codex, copilot, cursor, opencode." in shop.run("doctor")


def test_a_link_to_nowhere_is_one_fault(shop):
    shop.put({".cursorrules": RULE, ".github/copilot-instructions.md": RULE, "CLAUDE.md": RULE})
    (shop.root / "AGENTS.md").symlink_to("gone.md")
    shown = shop.run("doctor")
    assert shown.count("AGENTS.md never loads") == 1 and "It concerns copilot, cursor, opencode." in shown


@pytest.mark.parametrize("folder", [".", "api"])
def test_fix_lists_what_is_left_once(shop, folder):
    shop.put({"AGENTS.md": f"Use {KEY}\n{CONFLICT}", "api/main.py": ""})
    for line in ("fix", "fix content.secret --yes"):
        shown = shop.run(line, folder)
        assert shown.count("content.conflict/") == shown.count("content.secret/") == 1
        assert "waits" not in shown


def test_a_cure_that_waits_names_the_host_that_comes_first(shop):
    shown = shop.put(dict.fromkeys(("CLAUDE.md", "GEMINI.md"), f"Use {KEY}\n")).run("fix")
    assert shown.count("waits") == 1 and "a cure of shop (claude-code), which" in shown
    assert "\nshop (copilot)  ~/shop\n" in shown


def test_a_declined_cure_is_not_offered_for_the_next_host(home, shop):
    shop.put({"AGENTS.md": f"Use {KEY}\n"})
    with Terminal(home, "fix", folder=shop.root) as terminal:
        terminal.until("Apply this cure?")
        terminal.type("n\n")
        assert "Apply this cure?" not in terminal.until("Nothing was changed.")


def test_a_loss_is_reported_logged_and_cured_once(shop):
    shop.put({"AGENTS.md": (text := prose(1000, "rule"))}).run("snapshot")
    shop.put({"AGENTS.md": ""}).run("snapshot")
    assert shop.run("doctor").count("This file was wiped") == 1
    assert shop.run("fix").count("history.shrunk/") == 1
    assert "shared with shop (codex), shop (copilot)" in shop.run("review")
    shop.run("fix history.shrunk --yes")
    assert (shop.root / "AGENTS.md").read_text() == text and "Healthy" in shop.run("doctor")
    assert re.findall(r" (edited|added|removed) ", shop.run("log")) == ["edited", "edited", "added"]
    items = json.loads(shop.run("log --json"))["items"]
    assert len(items) == 15 and len({each.get("sameAs", each["version"]) for each in items}) == 3


def test_why_gives_a_place_once_for_each_fate(shop):
    shown = shop.put({"AGENTS.md": "Prefer teal buttons.\n", "CLAUDE.md": RULE}).run("why teal")
    assert shown.count("AGENTS.md:1") == 2 and "shop, codex, copilot, cursor, opencode\n" in shown


def test_a_projects_name_means_all_its_hosts_or_else_the_one_in_use(shop):
    reports = json.loads(shop.put({"GEMINI.md": RULE}).run("doctor --agent shop --json"))["reports"]
    assert {each["agentId"] for each in reports} == {"copilot:shop", "gemini:shop"}
    assert json.loads(shop.run("repair preview --agent shop --json"))["agentId"] == "gemini:shop"


def test_a_file_above_the_project_has_one_row(home, shop):
    home.write("CLAUDE.md", "Be brief.\n")
    row = shop.put({"AGENTS.md": RULE}).row("~/CLAUDE.md")
    assert row["cursor"] == row["claude-code"] == "✓ loads"


def test_a_file_is_of_unknown_fate_while_its_hosts_settings_are_broken(shop):
    row = shop.put({"GEMINI.md": RULE, ".gemini/settings.json": "{"}).row("GEMINI.md")
    assert row == {"copilot": "✓ loads", "gemini": "? unknown"}


def test_a_project_is_not_healthy_while_its_host_cannot_start(home, shop):
    home.write(".config/opencode/opencode.json", "{")
    assert "Needs attention" in shop.put({"AGENTS.md": RULE}).run("doctor --agent opencode:shop")
    assert shop.run("doctor").count("config.invalid/") == 1
