"""Compares the doctor's sources with the prompt of the real Copilot CLI."""

import json
import re
import subprocess
from pathlib import Path
from random import Random

import pytest

from memory_doctor.notes.tree import note_text
from tests.conformance import copilot_samples as samples
from tests.conformance.copilot_samples import SKILL, TEXT, lay_out
from tests.conformance.project_samples import FOLDERS
from tests.conformance.test_whole_project import diagnose
from tests.support.home import codes
from tests.support.programs import host_program
from tools.rig import copilot, openai_chat
from tools.rig.markers import markers_expected, markers_in

SLOW = pytest.mark.slow_host
SEEDS = [pytest.param(seed, marks=[SLOW] * (seed >= 2)) for seed in range(60)]
BUILT_IN = {"customize-cloud-agent", "github-pr-media"}


@pytest.fixture
def project(home):
    subprocess.run(["git", "init", "-q", home / "code/app"], check=True)
    home.mkdir(".copilot")
    return home / "code/app"


def compare(home, start, viewed=(), **variables):
    """Compare the prompt at the start, and again after a file in each of these folders has been viewed."""
    home.variables |= variables
    diagnosis = diagnose(home, start, "copilot")
    calls = [("view", {"path": str(home.write(folder / "f.txt", "A file.\n"))}) for folder in viewed]
    done = copilot.run(host_program(copilot), home.path, start, variables=variables, tool_calls=calls)
    assert done.status == 0, done.stderr
    first, *later = openai_chat.prompts(done)
    sources = diagnosis.facts.sources
    listing = re.search(r"(?s)<available_skills>.*</available_skills>", first)[0]
    compare_files(diagnosis, first.replace(listing, ""))
    compare_skills([each for each in sources if each.is_skill], listing)
    agents = [each for each in sources if each.listing and not each.is_skill and each.listing.fate != "never"]
    assert set(markers_in(json.dumps(done.requests[0].body["tools"]))) == first_markers(agents)
    expected = set(markers_in(first))
    for folder, prompt in zip(viewed, later, strict=True):
        for source in sources:
            if is_attached(source, folder):
                expected.update(markers_in(note_text(diagnosis.disk, source.note)))
        assert set(markers_in(prompt)) == expected
    return diagnosis


def compare_files(diagnosis, prompt):
    """An import's text is in the middle of its importer's, so the order is that of each file's first line."""
    found, sources = markers_in(prompt), diagnosis.facts.sources
    assert set(found) == set(markers_expected(diagnosis))
    firsts = [first_markers([each]) for each in sources if each.fate == "loaded"]
    firsts = list(dict.fromkeys(marker for each in firsts for marker in each))
    assert [each for each in found if each in firsts] == firsts
    rows = {Path(each).name for each in re.findall(r"(?m)^\| .* \| '(.*)' \|", prompt)}
    pointed_to = (each for each in sources if each.fate == "on_demand" and not (each.folder or each.listing))
    assert rows == {Path(each.path).name for each in pointed_to}


def compare_skills(skills, listing):
    named = re.search(r"invoke by name\): (.*)", listing)
    described = re.findall(r"<name>(.*)</name>", listing)
    names = [each for each in (*described, *(named[1].split(", ") if named else ())) if each not in BUILT_IN]
    listed = [each for each in skills if each.listing.fate != "never"]
    assert sorted(names) == sorted(each.listing.name for each in listed)
    in_full = [each for each in listed if "is full" not in (each.detail or "")]
    assert set(described) - BUILT_IN == {each.listing.name for each in in_full}
    assert set(markers_in(listing)) == first_markers(in_full)


def first_markers(sources):
    return {
        marker for each in sources for marker in markers_in(Path(each.path).read_text(errors="replace"))[:1]
    }


def is_attached(source, folder):
    """The samples' scoped rules are for `*.txt`, or match nothing."""
    if source.listing or source.fate != "on_demand" or not folder.is_relative_to(source.folder or "/"):
        return False
    return source.reason == "subfolder" or "*.txt" in source.detail


def test_every_name_in_every_folder(home, project):
    folders = ("", "a/", "a/b/", "a/b/c/", "a/b/c/d/", "x/", "../")
    files = [
        folder + name for folder in folders for name in (*samples.NAMES, *samples.RULES, *samples.UNREAD)
    ]
    lay_out(home, project, dict.fromkeys([*files, *samples.USERS], TEXT))
    diagnosis = compare(home, project / "a/b/c", [project / each for each in ("a/b/c/d", "x", "a")])
    assert sum(each.fate == "loaded" for each in diagnosis.facts.sources) == 24


@SLOW
def test_the_frontmatter_of_rules(home, project):
    files = {
        f"{folder}{number}{ending}": header + TEXT
        for folder, ending in ((".github/instructions/", ".instructions.md"), (".claude/rules/", ".md"))
        for number, header in enumerate(samples.RULE_HEADERS)
    }
    places = ("Z", "sub/a", "sub-a", ".hidden/a", ".b")
    files |= {f".github/instructions/{each}.instructions.md": TEXT for each in places}
    files |= {"store/a.instructions.md": TEXT, ".github/instructions/linked": project / "store"}
    lay_out(home, project, files)
    compare(home, project, [project])


def test_the_forms_of_an_import(home, project):
    forms = dict(enumerate(samples.IMPORT_FORMS))
    files = {f"form{n}.md": TEXT + form.replace("X", f"i{n}.md") for n, form in forms.items()}
    files |= {f"i{n}.md": TEXT for n in forms} | {f"c{n}.md": TEXT + f"@c{n + 1}.md" for n in range(1, 11)}
    files |= {f"m{n}.md": TEXT for n in range(66)} | {"bad.md": b"\xffQZ0ZQ", "../outside.md": TEXT}
    for name, numbers in (("AGENTS.md", range(0, len(forms), 2)), ("CLAUDE.md", range(1, len(forms), 2))):
        files[name] = TEXT + "".join(f"@form{n}.md\n" for n in numbers)
    files["AGENTS.md"] += f"@c1.md @bad.md @../outside.md @{project}/c9.md @~/code/app/c9.md @CLAUDE.md"
    files[".github/copilot-instructions.md"] = TEXT + " ".join(f"@../m{n}.md" for n in range(66))
    lay_out(home, project, files | {"GEMINI.md": TEXT + "@c10.md"})
    findings = compare(home, project).findings
    assert [each.path for each in findings if each.code == "load.repeated"] == [str(project / "AGENTS.md")]


@SLOW
def test_links_copies_and_other_capitals(home, project):
    files = dict.fromkeys(
        ("i.md", ".github/i.md", "store/k.md", "k.md", "~/.copilot/i.md", "api/agents.md"), TEXT
    )
    files |= {
        "AGENTS.md": TEXT + "@i.md @link.md",
        "store/link.md": TEXT + "@k.md",
        "link.md": project / "store/link.md",
    }
    links = ("CLAUDE.md", ".github/copilot-instructions.md", "~/.copilot/copilot-instructions.md")
    files |= dict.fromkeys(links, project / "AGENTS.md") | dict.fromkeys(
        ("GEMINI.md", "api/CLAUDE.md"), "QZ0ZQ"
    )
    lay_out(home, project, files)
    sources = compare(home, project / "api").facts.sources
    assert {each.path for each in sources if each.reason == "shadowed"} == {
        str(project / each) for each in ("CLAUDE.md", "api/CLAUDE.md")
    }


@SLOW
def test_the_frontmatter_of_skills_commands_and_agents(home, project):
    places = (".github/skills/kN/SKILL.md", ".claude/commands/cN.md", ".github/agents/aN.agent.md")
    files = {
        place.replace("N", str(number)): header + "# Title\n\nBody {}\n"
        for place in places
        for number, header in enumerate(samples.SKILL_HEADERS)
    }
    lay_out(home, project, files | {".agents/skills/SKILL.md": SKILL, ".agents/skills/inner/SKILL.md": SKILL})
    compare(home, project)


@SLOW
@pytest.mark.parametrize("budget", [None, 2349, 2350, 22_000, 23_000])
def test_the_listing_is_full(home, project, budget):
    text = SKILL.replace("{} does things", "{} " + "語&🙂" * 133)
    files = {f".github/skills/k{number:02}/SKILL.md": text for number in range(17)}
    lay_out(home, project, files | {"~/.copilot/skills/a/SKILL.md": text, ".claude/commands/b.md": text})
    diagnosis = compare(home, project, **{"SKILL_CHAR_BUDGET": str(budget)} if budget else {})
    assert ("load.skills_crowded" in codes(diagnosis)) == (budget != 23_000)


@SLOW
@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ('// A comment\n{"disabled_skills": ["k1"],}', None),
        ('{"disabledSkills": ["k1"]', "config.invalid"),
        ("{disabledSkills: ['k1']}", "config.invalid"),
        ('{"disabledSkills": ["k1"], "skillDirectories": "a"}', "config.ignored"),
        ('{"disabledSkills": ["k1"], "ignoredSkillsLocations": 3}', "config.ignored"),
    ],
)
def test_settings_that_are_odd_or_wrong(home, project, settings, code):
    lay_out(home, project, {".github/skills/k1/SKILL.md": SKILL})
    home.write(".copilot/settings.json", settings)
    compare(home, project)
    assert codes(home.diagnose("copilot:user")) == ({code} if code else set())


@SLOW
def test_a_projects_folders_of_skills_stay_inside_it(home, project):
    skills = (
        "own/k1",
        "../outside/k2",
        "../store/k3",
        "store/k4",
        "../other/k5",
        "absolute/k6",
        "replaced/k7",
    )
    files = {f"{each}/SKILL.md": SKILL for each in skills} | {"linked": project.parent / "other"}
    files |= {"own/k3": project.parent / "store/k3", "own/k4/SKILL.md": project / "store/k4/SKILL.md"}
    files[".github/copilot/settings.json"] = {"skillDirectories": ["replaced"]}
    folders = ["own", "../outside", "linked", str(project / "absolute")]
    files[".github/copilot/settings.local.json"] = {"skillDirectories": folders}
    lay_out(home, project, files | {"~/.copilot/config.json": {"trustedFolders": [str(project.parent)]}})
    compare(home, project)


@SLOW
def test_a_moved_state_folder_and_no_repository(home):
    names = (
        "~/moved/copilot-instructions.md",
        "~/.copilot/copilot-instructions.md",
        "AGENTS.md",
        "../AGENTS.md",
    )
    skills = (
        "~/moved/skills/k1/SKILL.md",
        "~/.agents/skills/k2/SKILL.md",
        "../.github/skills/k3/SKILL.md",
        "~/.claude/skills/k4/SKILL.md",
    )
    lay_out(home, home / "code/app", dict.fromkeys(names, TEXT) | dict.fromkeys(skills, SKILL))
    assert len(markers_expected(compare(home, home / "code/app", COPILOT_HOME=str(home / "moved")))) == 4


@pytest.mark.parametrize("seed", SEEDS)
def test_at_random(home, project, seed):
    random = Random(seed)
    start = home.mkdir(project / random.choice(["", "", *FOLDERS]))
    variables = samples.random_project(random, home, project)
    compare(home, start, [project / each for each in random.sample(FOLDERS, len(FOLDERS))], **variables)
