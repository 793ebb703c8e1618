"""Names, project folders, `context`, and a report on many agents."""

import json

import pytest

import memory_doctor
from gateway import Client
from memory_doctor.errors import Denied
from tests.support.claude import Claude, topic
from tests.support.gateway import Gateway
from tests.support.keys import KEY
from tests.support.openclaw import Claw

LONG_INDEX = "- [Deploys](deploys.md)\n" + "".join(f"- fact {number}\n" for number in range(2, 302))


@pytest.fixture
def shop(home):
    claude = Claude(home, "code/storefront")
    home.mkdir(claude.project / ".git")
    claude.write("MEMORY.md", LONG_INDEX)
    return claude


@pytest.mark.parametrize("own_file", ["CLAUDE.md", "README.md", "AGENTS.md"])
@pytest.mark.parametrize("folder", ["", "src"])
def test_a_project_folder_covers_the_memory_that_is_kept_elsewhere(home, shop, own_file, folder):
    home.write(shop.project / own_file, "Be brief.\n")
    home.write(shop.project / "src/main.py", "")
    done = home.shell(f"cd {shop.project / folder} && memory-doctor doctor .")
    assert done.returncode == 1 and "lines 201 to 301 are cut" in done.stdout
    assert "storefront  claude-code, 2 notes" in done.stdout


def test_a_project_with_a_package_named_memory_is_covered_too(home, shop):
    home.write(shop.project / "AGENTS.md", "Be brief.\n")
    home.write(shop.project / "memory/__init__.py", "")
    assert "lines 201 to 301 are cut" in home.run("doctor", shop.project).stdout


def test_a_memory_folder_given_by_path_stays_one_agent(home, shop):
    for folder in (Claw(home).workspace, shop.memory, home.mkdir("new")):
        assert len(memory_doctor.agents_at([folder], environment=home.environment)) == 1


def test_an_agent_goes_by_its_name_and_an_unknown_one_gets_the_nearest(home, shop):
    for number in range(12):
        Claude(home, f"code/other{number}")
    assert home.run("--agent", "storefront").stdout.startswith("storefront  claude-code")
    refusal = home.run("--agent", "storefornt").stderr
    assert "The nearest are: storefront" in refusal and refusal.count("other") <= 2


def test_two_projects_of_one_name_are_told_apart(home):
    first, second = Claude(home, "acme/api"), Claude(home, "globex/api")
    assert first.agent in home.run("--agent", "api").stderr
    assert f"ok  api ({second.agent})" in home.run().stdout


def test_a_limited_token_may_use_the_name_of_its_own_agent_only(home, shop):
    Claude(home, "code/blog")
    token = home.run("token", "issue", "--scope", "operator.read", "--agent", shop.agent).stdout
    with Gateway(home) as gateway, Client(gateway.url, token) as client:
        assert client.inventory("storefront").name == "storefront"
        for name in ("blog", "nobody"):
            with pytest.raises(Denied, match="not for"):
                client.inventory(name)


def test_among_several_agents_info_is_counted_and_advice_stands_in_place(home, shop):
    for name in ("blog", "wiki"):
        Claude(home, f"code/{name}").write("deploys.md", "No header here.\n")
    report, verbose = home.run().stdout, home.run("--verbose").stdout
    assert "2  content.frontmatter" in report and "has no frontmatter" not in report
    assert verbose.count("has no frontmatter") == 2
    assert "→ " in report and "memory-doctor explain" not in verbose


def test_a_key_in_three_places_names_all_three(home, shop):
    for name in ("a", "b", "c"):
        shop.write(f"{name}.md", f"Use {KEY}\n")
    report = home.run("--agent", "storefront").stdout
    assert "a.md:1" in report and "Also at b.md:1, c.md:1." in report


def test_context_gives_each_source_its_fate_in_the_hosts_order(home, shop):
    home.write(".claude/CLAUDE.md", "Mine.\n")
    home.write(shop.project / "CLAUDE.md", f"Use {KEY}\x1b[2J\n")
    shop.write("stray.md", topic("stray"))
    Claude(home, "code/blog")
    here = f"cd {shop.project} && memory-doctor context"
    agent = json.loads(home.shell(f"{here} --json").stdout)["agents"][0]
    assert [(each["path"], each["fate"]) for each in agent["sources"]] == [
        (str(home / ".claude/CLAUDE.md"), "loaded"),
        (str(shop.project / "CLAUDE.md"), "loaded"),
        (str(shop.memory / "MEMORY.md"), "cut"),
        (str(shop.memory / "deploys.md"), "on_demand"),
        (str(shop.memory / "stray.md"), "never"),
    ]
    plain, text = home.shell(here).stdout, home.shell(f"{here} --text").stdout
    assert "lines 201-301 lost" in plain and "fact" not in plain and "blog" not in plain
    assert "Use [masked]\\x1b[2J" in text and "- fact 200\n[lines 201-301 cut]" in text


def test_context_elsewhere_shows_every_agent(home, shop):
    Claw(home)
    shown = home.shell(f"cd {home.mkdir('nowhere')} && memory-doctor context").stdout
    assert "storefront  claude-code" in shown and "main  openclaw" in shown


def test_context_shows_no_text_through_a_link_that_leaves_the_agent(home, shop):
    (shop.project / "CLAUDE.md").symlink_to(home.write("private/diary.md", "Dear diary.\n"))
    assert "Dear diary" not in home.run("context", shop.project, "--text").stdout


def test_no_bar_is_drawn_for_a_file_that_is_switched_off(home, shop):
    assert "█" in home.run("--agent", "storefront").stdout
    shop.settings(autoMemoryEnabled=False)
    assert "█" not in home.run("--agent", "storefront").stdout


def test_a_borrowed_file_is_drawn_only_under_its_owner(home, shop):
    home.write(".codex/config.toml", f'[features]\nmemories = true\n[projects."{shop.project}"]\n')
    home.write(".codex/memories/memory_summary.md", "v1\n" + "A fact.\n" * 2000)
    home.write(shop.project / "AGENTS.md", "Be brief.\n")
    lines = home.run("doctor", shop.project, "--verbose").stdout.splitlines()
    assert sum("memory_summary.md" in line and "█" in line for line in lines) == 1


def test_a_store_that_the_host_has_left_says_so(home, shop):
    left = Claude(home, "code/storefront/web")
    left.write("web.md", topic("web-deploys", "The web app goes out on Fridays."))
    assert "These notes are never loaded" in home.run("--agent", left.agent).stdout
