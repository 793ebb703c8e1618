"""Compares the doctor's sources with the prompt that the real OpenCode sends.

Each test has one home folder and one server, and starts a conversation in each of several projects.
"""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from random import Random

import pytest

import memory_doctor
from memory_doctor.notes.tree import note_text
from tests.conformance.claude_code_samples import marked
from tests.conformance.project_samples import FOLDERS, HEADERS, PLACES, random_nested
from tests.support.home import codes
from tools.rig import opencode as rig
from tools.rig.isolation import MOCK_URL
from tools.rig.markers import Markers, markers_expected, markers_in

pytestmark = pytest.mark.slow_host

USER = ".config/opencode"
TEXT = "Text {}\nMore {}\n"
SKILL = "---\nname: NAME\ndescription: {} does things\n---\nBody {}\n"
PROJECTS_IN_A_HOME = 6


@pytest.fixture(scope="module")
def program():
    return rig.install()


@pytest.fixture
def mark(home):
    del home.variables["XDG_CONFIG_HOME"]
    home.mkdir(USER)
    return Markers()


def lay_out(home, mark, folder, files, *, git=True):
    if git:
        subprocess.run(["git", "init", "-q", home / folder], check=True)
    for name, text in files.items():
        path = home / folder / name
        if isinstance(text, Path):
            home.mkdir(path.parent)
            path.symlink_to(text)
        else:
            home.write(
                path, marked(text.replace("NAME", path.parent.name), mark) if isinstance(text, str) else text
            )
    return home / folder


def texts(*names):
    return dict.fromkeys(names, TEXT)


def skills(*folders):
    return {f"{each}/SKILL.md": SKILL for each in folders}


def compare(program, home, starts, **variables):
    """Compare each start, and the prompt after each `f.txt` below it has been read. Returns the diagnoses."""
    home.variables |= variables
    talks = [rig.Conversation(each, sorted(each.rglob("f.txt"), reverse=True)) for each in starts]
    agents = (memory_doctor.agents_at([each], "opencode", home.environment)[0] for each in starts)
    diagnoses = [memory_doctor.diagnose(each, environment=home.environment) for each in agents]
    sent = rig.prompts(program, home.path, talks, variables)
    for talk, diagnosis, prompts in zip(talks, diagnoses, sent, strict=True):
        assert "check.failed" not in codes(diagnosis)
        assert ("config.invalid" in codes(diagnosis)) == (not prompts), talk.folder
        if prompts:
            compare_start(diagnosis, prompts[0])
            compare_reads(diagnosis, talk.reads, prompts)
    return diagnoses


def compare_start(diagnosis, prompt):
    sources, where = diagnosis.facts.sources, diagnosis.results.ctx.agent.workspace
    listing = "".join(re.findall(r"(?s)<available_skills>.*?</available_skills>", prompt))
    arrived = re.findall(r"Instructions from: (/.*)", prompt)
    loaded = [each for each in sources if each.fate == "loaded" and each.note.stat.size]
    assert sorted(arrived) == sorted(each.path for each in loaded), where
    # What one pattern matches comes in the order of the disk.
    assert [each for each in arrived if "/globbed/" not in each] == [
        each.path for each in loaded if "/globbed/" not in each.path
    ], where

    # Which of two skills with one name is listed varies from run to run.
    listed = [each for each in sources if each.listing and each.listing.fate == "loaded"]
    found = dict(re.findall(r"(?s)<name>(k.*?)</name>.*?<location>(.*?)</location>", listing))
    assert sorted(found) == sorted(each.listing.name for each in listed if each.is_skill), where
    for name, path in found.items():
        rivals = (each for each in sources if each.is_skill and each.listing.name == name)
        assert Path(path).resolve() in [
            Path(each.path).resolve() for each in rivals if each.reason in ("listed", "shadowed")
        ]
    described = [*found.values(), *(each.path for each in listed if not each.is_skill)]
    expected = [*markers_expected(diagnosis), *(markers_in(Path(each).read_text())[0] for each in described)]
    assert Counter(markers_in(prompt)) == Counter(expected), where


def compare_reads(diagnosis, reads, prompts):
    expected = set(markers_in(prompts[0]))
    nested = [each for each in diagnosis.facts.sources if each.reason == "subfolder" and not each.listing]
    for path, prompt in zip(reads, prompts[1:], strict=True):
        for source in (each for each in nested if path.is_relative_to(each.folder)):
            expected.update(markers_in(note_text(diagnosis.disk, source.note)))
        assert set(markers_in(prompt)) == expected, path


def test_instruction_files(program, home, mark):
    lay_out(home, mark, "", texts(".claude/CLAUDE.md", "AGENTS.md", "mine/a.md"), git=False)
    opened = {"api/deep/f.txt": "A file.", "web/f.txt": "A file."}
    projects = {
        "chain": texts(
            "AGENTS.md", "CLAUDE.md", "api/CLAUDE.md", "api/deep/AGENTS.md", "api/AGENTS.local.md"
        ),
        "empty": {"AGENTS.md": ""}
        | texts("CLAUDE.md", "CONTEXT.md", ".opencode/AGENTS.md", ".opencode/rules/a.md"),
        "old": texts("CONTEXT.md", "agents.md", "AGENTS.override.md") | {"AGENTS.md": Path("gone.md")},
        "nested": texts(
            "CLAUDE.md", "api/CLAUDE.md", "api/deep/AGENTS.md", "api/deep/CLAUDE.md", "web/AGENTS.md"
        )
        | opened
        | {"opencode.json": {"instructions": ["web/AGENTS.md"]}},
        "whole": {"AGENTS.md": "@a.md\n<!-- {} -->\n" + TEXT * 3000} | texts("a.md"),
    }
    starts = [lay_out(home, mark, name, files) for name, files in projects.items()]
    loose = lay_out(
        home,
        mark,
        "loose/in",
        texts("AGENTS.md", "../AGENTS.md") | skills("../.opencode/skill/k1"),
        git=False,
    )
    diagnoses = compare(program, home, [*starts, starts[0] / "api/deep", loose])
    assert [len(markers_expected(each)) for each in diagnoses] == [4, 2, 4, 6, 6003, 6, 8]


def test_configs(program, home, mark):
    mine = texts(
        "mine/globbed/a.md",
        "mine/globbed/.b.md",
        "mine/deep/c.md",
        "replaced.md",
        "home.md",
        f"{USER}/beside.md",
    )
    mine[f"{USER}/opencode.json"] = {"instructions": ["~/replaced.md"]}
    mine[f"{USER}/opencode.jsonc"] = {
        "instructions": ["~/mine/globbed/*.md", "~/mine/**/c.md", "beside.md", "TEAM.md"]
    }
    mine[".opencode/opencode.json"] = {"instructions": [str(home / "home.md")]}
    lay_out(home, mark, "", mine | texts("store/a.md", "store/in/b.md"), git=False)
    entries = [
        "globbed/**/*.md",
        "**/{x,y}.md",
        "./a.txt",
        "gone.md",
        "docs",
        "docs/*/",
        f"{MOCK_URL}/rules.md",
    ]
    tree = texts(
        "TEAM.md", "globbed/.a.md", "globbed/in/b.md", "node_modules/globbed/x.md", "a.txt", "docs/in/a.md"
    )
    configs = [
        json.dumps({"instructions": entries}),
        '\ufeff// A comment\n{"instructions": ["a.txt", /* "TEAM.md" */ ], "url": "a//b", "n": {env:N},}',
        "",
        "// Nothing\n",
        "{'instructions': []}",
        '{"instructions": "a.txt"}',
        '{"instructions": null}',
        '{"skills": {"paths": "docs"}}',
        "[]",
    ]
    starts = [
        lay_out(home, mark, f"p{at}", tree | {"opencode.json": each.encode(), "globbed/link": home / "store"})
        for at, each in enumerate(configs)
    ]
    diagnoses = compare(program, home, starts, N="1")
    assert ["config.invalid" in codes(each) for each in diagnoses] == [False] * 3 + [True] * 6


def test_skills_agents_and_commands(program, home, mark):
    headers = (
        *dict.fromkeys(HEADERS),
        "\ufeff---\nname: NAME\ndescription: {} use when: asked\n---\n",
        "---\r\nname: NAME\r\ndescription: {} use when: asked\r\n---\r\n",
        "---\nname: NAME\ndescription: {} use when: asked\n  or told\n---\n",
        "---\nname: NAME\ndescription: {} a\nargument-hint: a: b\n---\n",
        "---\nname: NAME\ndescription: {} a\ndescription: b\n---\n",
        "---\nname: NAME\ndescription: [{}]\n---\n",
        "---\nname: 1\ndescription: {}\n---\n",
    )
    parsed = {f".opencode/skills/k{at}/SKILL.md": each for at, each in enumerate(headers)}
    places = skills(
        ".opencode/skills/.a/k1", ".claude/skills/.a/k2", "more/k3", "more/.a/k4", ".codex/skills/k5"
    )
    places |= {"opencode.json": {"skills": ["more"]}, ".agents/skills/SKILL.md": SKILL.replace("NAME", "k6")}
    defined = {
        f".opencode/{name}.md": f"---\ndescription: {{}} helps\n{more}---\nBody {{}}\n"
        for name, more in {
            "agent/a": "",
            "agents/group/b": "mode: subagent\n",
            "agents/c": "mode: primary\n",
            "agents/d": "disable: true\n",
            "agents/e": "hint: [a] [b]\n",
            "agents/f": "",
            "agents/plan": "",
            "commands/g": "",
        }.items()
    } | {"opencode.json": {"permission": {"task": {"f": "deny"}}}}
    denying = [
        {"tools": {"skill": False}},
        {"agent": {"build": {"permission": {"skill": {"k1": "deny"}}}}},
        {"permission": {"*": "deny", "read": "allow", "skill": {"k?": "ask", "k2": "deny"}}},
    ]
    denied = (skills(".agents/skills/k1", ".agents/skills/k2") | {"opencode.json": each} for each in denying)
    projects = (parsed, places, defined, *denied)
    compare(program, home, [lay_out(home, mark, f"p{at}", files) for at, files in enumerate(projects)])


ENTRIES = (
    *("TEAM.md", "docs/a.md", "./docs/b.txt", "gone.md", "docs", "CLAUDE.md", "api/AGENTS.md", "~/mine/a.md"),
    *("globbed/*.md", "globbed/**/*.md", "**/globbed/{a,b}.md", "*/globbed/?.md", "~/globbed/*.md"),
)
NAMED = (
    "TEAM.md",
    "docs/a.md",
    "docs/b.txt",
    "globbed/a.md",
    "globbed/b.md",
    "globbed/.c.md",
    "globbed/in/d.md",
)
SWITCHES = ("CLAUDE_CODE", "CLAUDE_CODE_PROMPT", "CLAUDE_CODE_SKILLS", "EXTERNAL_SKILLS", "PROJECT_CONFIG")


def some(random, chance, items):
    return [each for each in items if random.random() < chance]


def random_config(random):
    choices = [
        *[("instructions", random.sample(ENTRIES, random.randrange(5)))] * 3,
        (
            "permission",
            {"skill": {f"k{random.randrange(9)}*": random.choice(["deny", "allow"]) for _ in range(2)}},
        ),
        ("skills", {"paths": random.sample(["more", "~/more", "gone"], 2)}),
    ]
    return dict(some(random, 0.4, choices))


def random_skills(random, folders, headers):
    """A skill with no description can hide its namesake in some runs, so it gets a name of its own."""
    files = {}
    for folder in folders:
        for number in random.sample(range(20), random.choice([0, 0, 1, 3])):
            header = random.choice(headers)
            name = f"k{number}" if "description" in header else "bare"
            files[f"{folder}/{random.choice(PLACES).replace('NAME', name)}"] = (
                header.replace("NAME", name) + "Body\n\nMore {}\n"
            )
    return files


def random_home(random, mark, home):
    """Lay out the user's files, and return the variables."""
    names = (
        f"{USER}/AGENTS.md",
        ".claude/CLAUDE.md",
        "other/AGENTS.md",
        "mine/a.md",
        "globbed/a.md",
        "globbed/.b.md",
    )
    files = {name: random.choice([TEXT, TEXT, TEXT, ""]) for name in some(random, 0.6, names)}
    configs = [f"{USER}/{each}" for each in ("config.json", "opencode.json", "opencode.jsonc")]
    configs += [".opencode/opencode.json", "other/opencode.json", "named.json"]
    files |= {name: random_config(random) for name in some(random, 0.4, configs)}
    folders = (
        f"{USER}/skills",
        ".opencode/skill",
        ".claude/skills",
        ".agents/skills",
        "other/skills",
        "more",
    )
    # A server mends a value with a colon only the first time that it reads the file.
    files |= random_skills(random, folders, [each for each in HEADERS if "when:" not in each])
    lay_out(home, mark, "", files | texts(f"{USER}/TEAM.md"), git=False)
    moved = [("OPENCODE_CONFIG_DIR", str(home.mkdir("other"))), ("OPENCODE_CONFIG", str(home / "named.json"))]
    return dict(some(random, 0.3, moved))


def random_project(random, mark, home, name):
    files = {}
    for folder in (".", "api"):
        configs = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
        files |= {f"{folder}/{each}": random_config(random) for each in some(random, 0.3, configs)}
        files |= texts(*(f"{folder}/{each}" for each in some(random, 0.6, NAMED)))
        folders = (".opencode/skills", ".opencode/skill", ".claude/skills", ".agents/skills", "more")
        files |= random_skills(random, [f"{folder}/{each}" for each in folders], HEADERS)
    project = lay_out(home, mark, name, files | texts(*some(random, 0.4, ["CONTEXT.md"])))
    random_nested(random, mark, home, project, ("AGENTS.md", "CLAUDE.md", "CLAUDE.md"))
    for folder in ("", *random.sample(FOLDERS, 2)):  # each read is one more request
        (project / folder / "f.txt").unlink()
    return project / random.choice(["", "", "api", "api/deep"])


@pytest.mark.parametrize("seed", range(10))
def test_random_projects(program, home, mark, seed):
    random = Random(seed)
    variables = random_home(random, mark, home)
    variables |= {f"OPENCODE_DISABLE_{SWITCHES[seed // 2]}": random.choice(["1", "true"])} if seed % 2 else {}
    starts = [random_project(random, mark, home, f"code/p{at}") for at in range(PROJECTS_IN_A_HOME)]
    compare(program, home, starts, **variables)
