"""The doctor's sources against the prompt of the real Gemini CLI, and the hook from `setup` to its removal."""

import json
import os
import re

import pytest

from memory_doctor.report.prompt import loaded_lines
from tests.conformance.gemini_samples import FIXED, Sample, random_sample
from tests.support.gemini import Gemini
from tests.support.home import only, serious
from tests.support.hook import NOTE, PATIENT, settle
from tools.rig import gemini
from tools.rig.markers import markers_expected, markers_in

pytestmark = pytest.mark.slow_host

CASES = int(os.environ.get("CONFORMANCE_CASES", 50))
LISTING = re.compile(r"<available_skills>.*</available_skills>", re.DOTALL)


def prompts_of(home, folder, *tool_calls):
    done = gemini.run(home.path, folder, tool_calls)
    assert done.status == 0, done.stderr
    return gemini.prompts(done)


def assert_agrees(diagnosis, prompt):
    """The same lines, the files in the same order, and the same skills. An import lies within its importer."""
    sent, sources = markers_in(LISTING.sub("", prompt)), diagnosis.facts.sources
    assert sorted(markers_expected(diagnosis)) == sorted(sent)
    firsts = [
        mark
        for each in sources
        for _, line in list(loaded_lines(diagnosis, each))[:1]
        for mark in markers_in(line)
    ]
    assert firsts == [mark for mark in sent if mark in firsts]
    listed = [each.path for each in sources if each.listing and each.listing.fate == "loaded"]
    locations = re.findall(r"<location>(.*)</location>", prompt)
    assert sorted(listed) == sorted(each for each in locations if "/bundle/builtin/" not in each)


@pytest.mark.parametrize("fill", FIXED)
def test_fixed_cases(home, fill):
    fill(sample := Sample(home))
    assert_agrees(sample.diagnose(sample.start), prompts_of(home, sample.start)[0])


@pytest.mark.parametrize("seed", range(CASES))
def test_random_cases(home, seed):
    sample = random_sample(home, seed)
    assert_agrees(sample.diagnose(sample.start), prompts_of(home, sample.start)[0])


def test_a_subfolders_files_come_with_a_file_that_is_read_there(home):
    sample = Sample(home)
    sample.settings(context={"fileName": "AGENTS.md"})
    sample.file("api/GEMINI.md", "@../common.md")
    for name in ("GEMINI.md", "common.md", "api/v1/AGENTS.md", "api/v1/CLAUDE.md", "web/GEMINI.md"):
        sample.file(name)
    code = sample.put("api/v1/main.py", "pass\n")
    first, second = prompts_of(home, sample.project, ("read_file", {"file_path": str(code)}))
    assert_agrees(diagnosis := sample.diagnose(), first)
    waiting = [each.path for each in diagnosis.facts.sources if each.folder in code.parents]
    expected = {mark for path in waiting for mark in markers_in((home / path).read_text())}
    assert len(waiting) == 3 and set(markers_in(second)) - set(markers_in(first)) == expected


def test_an_untrusted_folder_gives_only_the_users_files_and_the_memory(home):
    sample = Sample(home)
    sample.trust({home.path: "TRUST_FOLDER", sample.project: "DO_NOT_TRUST"})
    sample.put(".gemini/settings.json", {"context": {"fileName": "AGENTS.md"}})
    for path in (
        "GEMINI.md",
        sample.state / "GEMINI.md",
        sample.state / "AGENTS.md",
        sample.memory / "MEMORY.md",
    ):
        sample.file(path)
    sample.skill(".gemini/skills/a/SKILL.md", "a")
    sample.skill(sample.state / "skills/a/SKILL.md", "a")
    done = gemini.run_on_terminal(home.path, sample.project, "✦ ok")
    assert gemini.prompts(done), done.stdout
    assert_agrees(sample.diagnose(), gemini.prompts(done)[0])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("code/shop/.gemini/settings.json", '{"ui": {},}'),
        ("code/shop/.gemini/settings.json", "\ufeff{}"),
        (".gemini/trustedFolders.json", '{"/": "YES"}'),
    ],
)
def test_settings_that_keep_it_from_starting(home, name, text):
    user = Gemini(home)
    home.write(name, text)
    assert serious(user.diagnose()) == {"config.invalid"}
    done = gemini.run(home.path, user.project)
    assert done.status and not done.requests and os.path.basename(name) in done.stderr


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_stranded_memory_reaches_the_prompt_once_it_is_cured(home, is_moved):
    user = Gemini(home)
    home.write(user.memory / "MEMORY.md", "- Deploys are on QZ1ZQ.\n")
    start = user.project.rename(home / "shop") if is_moved else home.mkdir("code/shop/api")
    assert not markers_in(prompts_of(home, start)[0])
    assert serious(user.diagnose(start)) == {"load.stranded"}
    done = home.run(
        "fix", only(user.diagnose(start), "load.stranded").id, "--agent", f"gemini:{start.name}", "--yes"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert markers_in(prompts_of(home, start)[0]) == ["QZ1ZQ"]


def set_up(home, *flags):
    (host,) = json.loads(home.run("setup", "--yes", "--json", *flags, PATH="").stdout)["hosts"]
    for file in home.path.rglob("hooks.json"):  # a busy machine must not make the hook late
        file.write_text(file.read_text().replace("from gateway.hook", f"{PATIENT}from gateway.hook"))
    return host["applied"]


def test_it_is_silent_until_a_note_is_wiped_and_again_after_removal(home):
    user = Gemini(home)
    home.write(user.memory / "MEMORY.md", "- [Deploys](deploys.md)\n")
    note = home.write(user.memory / "deploys.md", "To come.\n")
    assert set_up(home) and user.diagnose().inventory.watched
    saved = prompts_of(home, user.project, ("write_file", {"file_path": str(note), "content": NOTE}))
    assert "Memory Doctor" not in saved[-1] and note.read_text() == NOTE
    settle(home)

    note.write_text("")
    assert "deploys.md" in prompts_of(home, user.project)[0].partition("Memory Doctor")[2]
    settle(home)
    _, previous, *_ = json.loads(home.run("log", note, "--json").stdout)["items"]
    assert home.run("restore", note, "--version", previous["version"], "--yes").returncode == 0
    assert note.read_text() == NOTE

    note.write_text("")
    assert set_up(home, "--remove") and user.diagnose().inventory.watched is False
    assert "Memory Doctor" not in prompts_of(home, user.project)[0]


def test_the_user_gets_a_line_after_a_turn_that_wipes_a_note_and_the_model_nothing(home):
    user = Gemini(home)
    home.write(user.memory / "MEMORY.md", "- [Deploys](deploys.md)\n")
    note = home.write(user.memory / "deploys.md", NOTE)
    assert set_up(home)
    line = 'Memory Doctor: "deploys.md" was wiped'
    wipe = ("write_file", {"file_path": str(note), "content": "\n"})
    done = gemini.run_on_terminal(home.path, user.project, line, [wipe])
    settle(home)
    assert line in done.stdout
    assert ["Memory Doctor" in each for each in gemini.prompts(done)] == [False, False]
