"""Gemini CLI's findings, cures and hook. `tests/conformance` holds its rules against the real program."""

import json
import shutil

import pytest

from memory_doctor.watch.events import sender_of
from tests.support.gemini import Gemini, skill
from tests.support.home import codes, only, serious
from tests.support.hook import NOTE, said_by_hook
from tests.support.keys import KEY

RULE = "Sign every release.\n"
INDEX = "- [Deploys](deploys.md)\n"


@pytest.fixture
def gemini(home):
    gemini = Gemini(home)
    gemini.put("GEMINI.md", RULE)
    home.write(gemini.memory / "MEMORY.md", INDEX)
    home.write(gemini.memory / "deploys.md", NOTE)
    return gemini


def fix(home, *arguments):
    done = home.run("fix", *arguments, "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())


def test_every_command_sees_the_project_and_its_memory(home, gemini):
    gemini.put("api/GEMINI.md", "Be strict.\n")
    gemini.put(".gemini/skills/sign/SKILL.md", skill("sign"))
    assert not codes(gemini.diagnose()) and not codes(home.diagnose("gemini:user"))
    assert "0.72.0" in home.run("doctor", "--json").stdout
    (agent,) = json.loads(home.run("context", "--agent", "gemini:shop", "--json").stdout)["agents"]
    assert [each["fate"] for each in agent["sources"]] == ["loaded", "loaded", "on_demand", "on_demand"]
    assert [each["name"] for each in agent["skills"]] == ["sign"] and not agent.get("notChecked")
    assert "deploys.md" in home.run("why", "zebra rule").stdout


@pytest.mark.parametrize("name", ["deploys.md", "MEMORY.md", "GEMINI.md"])
def test_a_wiped_file_is_restored(home, gemini, name):
    path = (gemini.project if name == "GEMINI.md" else gemini.memory) / name
    before = path.read_text()
    home.run("snapshot")
    path.write_text("")
    assert any(code.startswith("history.") for code in codes(gemini.diagnose()))
    _, first = json.loads((home.run("snapshot") and home.run("log", path, "--json")).stdout)["items"]
    assert home.run("restore", path, "--version", first["version"], "--yes").returncode == 0
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"gemini.md": "Other.\n"}, "load.ignored"),
        ({".gemini/GEMINI.md": "Other.\n"}, "load.ignored"),
        ({".gemini/GEMINI.md": "Other.\n", "GEMINI.md": "@.gemini/GEMINI.md\n"}, None),
        ({".gemini/GEMINI.md": "Other.\n", ".zshrc": ""}, None),
        ({".gemini/settings.json": {"contextFileName": "AGENTS.md"}}, "load.ignored"),
        ({".gemini/settings.json": {"contextFileName": "GEMINI.md"}}, None),
        ({".gemini/settings.json": '{"a": "//", /* fine */ "b": 1} // too'}, None),
        ({".gemini/settings.json": {"context": {"fileName": [1, "\0"], "memoryBoundaryMarkers": 2}}}, None),
        ({".gemini/settings.json": '{"a": 1,}'}, "config.invalid"),
        ({".gemini/settings.json": "[]"}, "config.invalid"),
        ({"GEMINI.md": "@gone.md\n"}, "content.link_dead"),
        ({"GEMINI.md": "Ask @alice about @types/node.\n\n    @gone.md\n"}, None),
        ({"GEMINI.md": "@https://example.test/rules.md\n"}, "load.ignored"),
        ({"GEMINI.md": "@../out.md\n", "../out.md": RULE}, "load.ignored"),
        ({"GEMINI.md": "@~/code/shop/a.md\n", "a.md": RULE}, "load.ignored"),
        ({"GEMINI.md": "A stray `\n\n@a.md\n\n`code`\n", "a.md": RULE}, "load.ignored"),
        ({".gemini/skills/a/SKILL.md": "---\ndescription: Signs.\n---\nSteps.\n"}, "load.skill_ignored"),
        ({"AGENTS.md": "@gone.md\n", "CLAUDE.md": RULE, ".claude/skills/a/SKILL.md": RULE}, None),
    ],
)
def test_faults_and_their_lookalikes(gemini, files, code):
    for name, content in files.items():
        gemini.put(name, content)
    assert serious(gemini.diagnose()) == {code} - {None}


def test_merely_being_installed_raises_no_warning_about_other_hosts_files(home, gemini):
    home.write("other/AGENTS.md", RULE)
    home.write("other/.agents/skills/a/SKILL.md", "---\ndescription: Signs.\n---\nSteps.\n")
    summary = home.shell("cd other && memory-doctor doctor").stdout
    assert "0 errors, 0 warnings, 1 info" in summary


def test_a_cycle_is_information(gemini):
    gemini.put("GEMINI.md", "@a.md\n")
    gemini.put("a.md", "@GEMINI.md\n")
    assert only(gemini.diagnose(), "load.ignored").severity == "info"


def test_distrust_stops_the_projects_files_but_not_the_memory(gemini):
    gemini.trust({gemini.project / "x": "TRUST_PARENT", gemini.project.parent: "DO_NOT_TRUST"})
    assert not codes(gemini.diagnose())
    gemini.trust({gemini.project.parent: "DO_NOT_TRUST"})
    assert "does not trust" in only(gemini.diagnose(), "load.ignored").message
    assert gemini.diagnose().facts.sources[0].fate == "loaded"


@pytest.mark.parametrize(("name", "line"), [("a.md", "See @a.md."), ("1st.md", "@1st.md")])
def test_an_import_is_mended(home, gemini, name, line):
    gemini.put("GEMINI.md", f"{line}\n")
    part = gemini.put(name, RULE)
    fix(home, "load.ignored")
    assert [each.fate for each in gemini.diagnose().facts.sources if each.path == str(part)] == ["loaded"]


def test_an_unlisted_note_gets_a_row(home, gemini):
    home.write(gemini.memory / "billing.md", "# Billing\n\nOn the first.\n")
    home.write(gemini.memory / "skills/draft/SKILL.md", skill("draft"))
    assert only(gemini.diagnose(), "content.unlisted").path.endswith("billing.md")
    fix(home)
    assert "(billing.md)" in (gemini.memory / "MEMORY.md").read_text() and not serious(gemini.diagnose())


def test_an_index_hides_the_file_of_earlier_releases(home, gemini):
    home.write(gemini.memory / "GEMINI.md", "- Likes tea.\n")
    assert serious(gemini.diagnose()) == {"load.ignored"}
    (gemini.memory / "MEMORY.md").unlink()
    assert gemini.diagnose().facts.sources[0].path == str(gemini.memory / "GEMINI.md")


@pytest.mark.parametrize(
    "name", ["tmp/shop/chats/session.md", "tmp/shop/logs.json", "oauth_creds.json", "x.json"]
)
def test_no_setting_import_or_link_leads_to_a_transcript_or_a_key(home, gemini, name):
    private = home.write(gemini.state / name, f"The quagga's key is {KEY}\n")
    gemini.put(".gemini/settings.json", {"context": {"fileName": name}})
    home.write(gemini.memory / "MEMORY.md", f"{INDEX}@{private}\n")
    (gemini.memory / "link.md").symlink_to(private)
    assert not any(code.startswith("content.secret") for code in codes(gemini.diagnose()))
    assert "quagga" not in home.run("context", "--agent", "gemini:shop", "--text", "--json").stdout
    assert not any(
        each.note and each.note.facts for each in gemini.diagnose().facts.sources if each.path == str(private)
    )


def test_a_start_in_a_subfolder_lacks_the_notes_and_the_cure_keeps_both_memories(home, gemini):
    memory = gemini.started_in(api := gemini.project / "api")
    assert serious(gemini.diagnose(api)) == {"load.stranded"} and not codes(gemini.diagnose())
    assert "Memory Doctor" in said_by_hook(home, "gemini", "SessionStart", api)
    assert "still in use" in fix(home, "load.stranded", "--agent", "gemini:api")
    assert (memory / "deploys.md").read_text() == NOTE
    home.write(gemini.memory / "MEMORY.md", f"{INDEX}- Likes tea.\n")
    assert not serious(gemini.diagnose(api))
    shutil.rmtree(gemini.memory)
    assert "load.stranded" in serious(gemini.diagnose())


def test_a_repository_inside_another_and_a_living_namesake_strand_nothing(home, gemini):
    home.write(gemini.project / "vendor/.git/HEAD", "ref: refs/heads/main\n")
    gemini.started_in(gemini.project / "vendor")
    gemini.started_in(home / "other/shop")
    assert not serious(home.diagnose("gemini:vendor")) and not serious(home.diagnose("gemini:other/shop"))


@pytest.mark.parametrize("code", ["load.stranded", "load.split"])
def test_a_moved_projects_notes_are_brought_over(home, gemini, code):
    home.run("snapshot")
    memory = gemini.started_in(gemini.project.rename(home / "shop"))
    if code == "load.split":
        home.write(memory / "MEMORY.md", "- Likes tea.\n")
    assert serious(gemini.diagnose()) == {code}
    fix(home, code, "--agent", "gemini:shop")
    assert (memory / "deploys.md").read_text() == NOTE
    assert not serious(gemini.diagnose()) and not codes(home.diagnose("gemini:gone:shop"))


def test_a_renamed_project_is_named_by_the_user(home, gemini):
    memory = gemini.started_in(gemini.project.rename(home / "store"))
    assert codes(home.diagnose("gemini:gone:shop")) == {"load.project_gone"}
    fix(home, "--agent", "gemini:gone:shop", "--new-home", home / "store")
    assert (memory / "deploys.md").read_text() == NOTE and not codes(home.diagnose("gemini:gone:shop"))


def test_the_memory_is_found_without_the_list_of_projects(home, gemini):
    home.write(gemini.state / "projects.json", {"projects": {str(gemini.project): "../x"}})
    assert gemini.diagnose().agent.workspace == gemini.memory


def test_check_needs_no_installation(home, gemini):
    shutil.rmtree(gemini.state)
    gemini.put("GEMINI.md", "@gone.md\n")
    reports = json.loads(home.run("check", gemini.project, "--json").stdout)["reports"]
    found = [
        (report["agentId"], each["code"]) for report in reports for each in report["validation"]["findings"]
    ]
    assert found == [("gemini", "content.link_dead")]


def setup(home, *flags):
    (host,) = json.loads(home.run("setup", "--yes", "--json", *flags, PATH="").stdout)["hosts"]
    return host


def test_setup_leaves_the_settings_alone_and_the_hook_tells_of_a_wipe(home, gemini):
    before = (gemini.state / "settings.json").read_text()
    assert setup(home)["applied"] and not setup(home)["applied"]
    assert gemini.diagnose().inventory.watched and home.diagnose("gemini:user").inventory.watched
    home.write(gemini.memory / "deploys.md", "")
    assert (
        "was wiped" in json.loads(said_by_hook(home, "gemini", "AfterAgent", gemini.project))["systemMessage"]
    )
    assert setup(home, "--remove")["applied"] and not setup(home, "--remove")["applied"]
    assert gemini.diagnose().inventory.watched is False
    assert (gemini.state / "settings.json").read_text() == before


@pytest.mark.parametrize(
    ("name", "content", "agent"),
    [
        (".gemini/settings.json", {"hooksConfig": {"enabled": False}}, "user"),
        (".gemini/settings.json", {"security": {"allowedExtensions": ["x"]}}, "user"),
        (".gemini/extensions/extension-enablement.json", {"memory-doctor": {"overrides": ["!/*"]}}, "user"),
        (".gemini/extensions/memory-doctor/hooks/hooks.json", "{", "user"),
        (".gemini/extensions/memory-doctor/gemini-extension.json", "{}", "user"),
        ("code/shop/.gemini/settings.json", {"hooksConfig": {"disabled": ["memory-doctor"]}}, "shop"),
    ],
)
def test_a_hook_that_cannot_fire_is_reported_once(home, gemini, name, content, agent):
    setup(home)
    home.write(name, content)
    reporting = [
        each for each in ("user", "shop") if "hooks.watch_broken" in codes(home.diagnose(f"gemini:{each}"))
    ]
    assert reporting == [agent] and gemini.diagnose().inventory.watched is False


def test_its_input_is_told_from_claude_codes():
    given = {"hook_event_name": "SessionStart", "cwd": "/", "transcript_path": "/a.jsonl"}
    assert (sender_of(given), sender_of(given | {"timestamp": "now"})) == ("claude-code", "gemini")
