"""The skills of OpenClaw and Fased."""

import pytest

from tests.support.agent_skills import (
    CLAW_SETTINGS,
    RELEASES,
    fates,
    skill,
    warned,
    write_claw_skills,
    write_many,
)
from tests.support.home import codes, only
from tests.support.openclaw import Claw

FAULTS = {"bare", "silent", "huge", "a/b/c/d/e/f/seventh", "same-1", "linked"}
MORE_FAULTS = {
    "early": {"bom", "colon", "brackets", "hint", "twice", "group/member", "a/b/c/d/e/sixth"},
    "middle": {"hard"},
    "current": {"hard", "hint", "twice"},
}


def listed(claw, diagnosis=None):
    found = fates(diagnosis or claw.diagnose(), claw.workspace / "skills")
    return {folder for folder, fate in found.items() if fate != "never"}


def skill_faults(claw, diagnosis):
    """The warnings about skills. The agent has others, since it has no index."""
    root = claw.workspace / "skills"
    return warned(diagnosis, root) & fates(diagnosis, root).keys()


@pytest.mark.parametrize("release", RELEASES)
def test_what_is_listed_and_which_of_the_rest_are_faults(home, release):
    claw = Claw(home, release, skills=CLAW_SETTINGS)
    expected = write_claw_skills(claw)
    diagnosis = claw.diagnose()
    assert listed(claw, diagnosis) == expected
    unfollowed = {"../../skills/shared"} if release == "early" else set()
    assert skill_faults(claw, diagnosis) == FAULTS | MORE_FAULTS[release] | unfollowed


def test_fased_follows_links_and_has_its_own_metadata(home):
    claw = Claw(home, "early", "fased")
    claw.write("skills/ours/SKILL.md", skill("ours", "metadata: {fased: {os: [win32]}}\n"))
    claw.write("skills/theirs/SKILL.md", skill("theirs", "metadata: {openclaw: {os: [win32]}}\n"))
    (claw.workspace / "skills/linked").symlink_to(home.write("away/SKILL.md", skill("linked")).parent)
    assert listed(claw) == {"theirs", "linked"}


@pytest.mark.parametrize("folder", [".agents/skills", "allowed"])
def test_a_link_is_no_fault_if_the_host_comes_to_the_skill(home, folder):
    claw = Claw(home, skills={"load": {"allowSymlinkTargets": ["~/allowed"]}})
    target = home.write(f"{folder}/one/SKILL.md", skill("one")).parent
    (home.mkdir(claw.workspace / "skills") / "one").symlink_to(target)
    diagnosis = claw.diagnose()
    assert len(listed(claw, diagnosis)) == 1
    assert "load.skill_ignored" not in codes(diagnosis)


def test_a_skill_that_is_the_whole_folder_hides_the_others(home):
    claw = Claw(home, skills={"load": {"extraDirs": ["~/single"]}})
    home.write("single/SKILL.md", skill("single"))
    home.write("single/usage.md", "Part of that skill.\n")
    claw.write("skills/one/SKILL.md", skill("one"))
    claw.write("skills/SKILL.md", skill("stray"))
    diagnosis = claw.diagnose()
    assert listed(claw, diagnosis) == {"SKILL.md", "../../../single"}
    assert skill_faults(claw, diagnosis) == {"SKILL.md"}


def test_an_agents_list_replaces_the_default_and_shared_faults_are_told_once(home):
    entries = {"main": {"default": True}, "other": {"workspace": "~/other", "skills": ["two", "bad"]}}
    claw = Claw(home, agents={"defaults": {"skills": ["one", "bad"]}, "entries": entries})
    for name in ("one", "two", "bad"):
        home.write(claw.state / f"skills/{name}/SKILL.md", "Text.\n" if name == "bad" else skill(name))
    home.write("other/MEMORY.md", "- Tea.\n")
    first, second = claw.diagnose(), home.diagnose("other")
    assert (listed(claw, first), listed(claw, second)) == ({"../../skills/one"}, {"../../skills/two"})
    assert "load.skill_ignored" in codes(first) - codes(second)


@pytest.mark.parametrize(
    ("release", "number", "expected"),
    [
        ("current", 20, {"loaded"}),
        ("current", 35, {"cut"}),
        ("current", 160, {"cut", "never"}),
        ("middle", 35, {"cut"}),
        ("early", 35, {"loaded"}),
        ("early", 80, {"loaded", "never"}),
    ],
)
def test_a_full_listing(home, release, number, expected):
    claw = Claw(home, release)
    write_many(claw, number)
    diagnosis = claw.diagnose()
    assert set(fates(diagnosis, claw.workspace).values()) == expected
    crowded = [each.severity for each in diagnosis.findings if each.code == "load.skills_crowded"]
    assert crowded == ([] if expected == {"loaded"} else ["warn"])


@pytest.mark.parametrize(
    "skills", [{"allowBundled": ["weather"]}, {"limits": {"maxSkillsPromptChars": 25_000}}]
)
def test_settings_make_room(home, skills):
    claw = Claw(home, skills=skills)
    write_many(claw, 35)
    assert "load.skills_crowded" not in codes(claw.diagnose())


@pytest.mark.parametrize("limit", ["maxSkillsInPrompt", "maxSkillsLoadedPerSource"])
def test_the_finding_names_the_limit_that_is_reached(home, limit):
    claw = Claw(home, skills={"allowBundled": ["none"], "limits": {limit: 2}})
    write_many(claw, 3)
    diagnosis = claw.diagnose()
    assert listed(claw, diagnosis) == {"job-000", "job-001"}
    assert limit in only(diagnosis, "load.skills_crowded").message


def test_an_overflow_that_rests_on_requirements_is_information(home):
    claw = Claw(home)
    write_many(claw, 35, "metadata: {openclaw: {requires: {env: [TOKEN]}}}\n")
    assert only(claw.diagnose(), "load.skills_crowded").severity == "info"


def test_the_agents_own_skills_are_those_that_no_installer_recorded(home):
    claw = Claw(home)
    for name in ("mine", "locked", "marked", "former"):
        claw.write(f"skills/{name}/SKILL.md", skill(name))
    claw.write(".clawhub/lock.json", {"skills": {"locked": {}}})
    claw.write("skills/marked/.clawhub/origin.json", {})
    claw.write("skills/former/.clawdhub/origin.json", {})
    home.write(claw.state / "skills/managed/SKILL.md", skill("managed"))
    home.write(claw.state / "agents/main/agent/workshop-skills/learnt/SKILL.md", skill("learnt"))
    listings = (each.listing for each in claw.diagnose().facts.sources if each.listing)
    assert {each.name for each in listings if each.is_agents_own} == {"mine", "learnt"}
