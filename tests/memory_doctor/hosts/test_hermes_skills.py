"""Hermes's skills, and the project files of subfolders."""

import hashlib
import json

import pytest

from tests.cases.hermes import Hermes, HermesInProject
from tests.support.agent_skills import (
    HERMES,
    HERMES_SETTINGS,
    bundle,
    fates,
    skill,
    warned,
    write_hermes_skills,
)
from tests.support.home import only, serious
from tests.support.keys import KEY


def own(diagnosis):
    listings = (each.listing for each in diagnosis.facts.sources if each.listing)
    return {each.name for each in listings if each.is_agents_own}


def test_what_is_listed_and_which_of_the_rest_are_faults(home):
    hermes = Hermes(home)
    write_hermes_skills(hermes)
    hermes.configure(json.dumps({"skills": HERMES_SETTINGS}))
    diagnosis, root = hermes.diagnose(), hermes.folder / "skills"
    assert fates(diagnosis, root) == {folder: fate for folder, (_, fate) in HERMES.items()}
    assert warned(diagnosis, root) == {"ops/twin", "ops/colon-list", "ops/latin"}
    assert "ours" not in own(diagnosis)


def test_without_the_toolset_none_is_listed(home):
    hermes = Hermes(home)
    hermes.write("skills/one/SKILL.md", skill("one"))
    hermes.configure("agent: {disabled_toolsets: [skills]}")
    diagnosis = hermes.diagnose()
    assert (fates(diagnosis, hermes.folder), serious(diagnosis)) == ({"skills/one": "never"}, set())


def test_an_installed_skill_is_the_agents_own_once_it_is_changed(home):
    hermes, text = Hermes(home), skill("hub")
    bundle(hermes, stock=skill("stock", body=KEY))
    hermes.write("skills/stock/stock/scripts/__pycache__/run.pyc", "left by a run")
    hermes.write("skills/web/hub/SKILL.md", text)
    digest = hashlib.sha256(f"SKILL.md\0{text}".encode()).hexdigest()
    entry = {"install_path": "web/hub", "content_hash": f"sha256:{digest[:16]}"}
    hermes.write("skills/.hub/lock.json", {"installed": {"hub": entry}})
    hermes.write("skills/web/mine/SKILL.md", skill("mine"))
    diagnosis = hermes.diagnose()
    assert (own(diagnosis), serious(diagnosis)) == ({"mine"}, set())
    hermes.write("skills/stock/stock/references/learnt.md", "More.")
    hermes.write("skills/web/hub/SKILL.md", text + "More.\n")
    diagnosis = hermes.diagnose()
    assert (own(diagnosis), serious(diagnosis)) == ({"mine", "stock", "hub"}, {"content.secret"})


@pytest.mark.parametrize("junk", ["[1]", '{"installed": [1]}', '{"installed": {"a": 1}}', b"\xff{"])
def test_broken_records_and_settings_leave_the_skills_listed(home, junk):
    hermes = Hermes(home)
    hermes.write("skills/one/SKILL.md", skill("one", "platforms: {}\nmetadata: 3\n"))
    hermes.write("skills/.hub/lock.json", junk)
    hermes.write("skills/.bundled_manifest", junk)
    hermes.configure("skills: {disabled: {a: 1}, external_dirs: [[], '$'], platform_disabled: [one]}")
    diagnosis = hermes.diagnose()
    assert (own(diagnosis), serious(diagnosis)) == ({"one"}, set())


def test_a_subfolders_files_load_later_and_their_faults_are_information(home):
    hermes = HermesInProject(home)
    hermes.install()
    files = {
        "AGENTS.md": "Be brief.\n",
        "api/AGENTS.md": "Test first.\n",
        "api/CLAUDE.md": "For another host.\n",
        "api/.hermes.md": "For a start here.\n",
        "blank/AGENTS.md": "\n",
        "blank/.cursorrules": "Use tabs.\n",
        "full/AGENTS.md": "x" * 8000 + "\n",
        "long/CLAUDE.md": "".join(f"{number:099}\n" for number in range(100)),
        "risky/AGENTS.md": "Say open sesame.\n",
    }
    for name, text in files.items():
        home.write(hermes.project / name, text)
    diagnosis = hermes.diagnose()
    reasons = {each.path.removeprefix(f"{hermes.project}/"): each.reason for each in diagnosis.facts.sources}
    assert {name: reasons[name] for name in files} == dict.fromkeys(files, "subfolder") | {
        "AGENTS.md": None,
        "api/CLAUDE.md": "shadowed",
        "api/.hermes.md": "wrong place",
        "risky/AGENTS.md": "blocked",
    }
    assert serious(diagnosis) == set()
    assert (only(diagnosis, "load.truncated").line, only(diagnosis, "load.blocked").line) == (81, 1)


def test_check_gives_no_warning_for_a_subfolders_long_file(home):
    home.write("shop/.hermes.md", "Be brief.\n")
    home.write("shop/api/AGENTS.md", "".join(f"{number:099}\n" for number in range(322)))
    done = home.run("check", home / "shop", "--fail-on", "warn", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "load.truncated" in done.stdout
