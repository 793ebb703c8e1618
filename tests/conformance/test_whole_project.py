"""Compares nested files, skills and the settings for them with the real Claude Code and Codex."""

import re
import subprocess
from pathlib import Path
from random import Random

import pytest

import memory_doctor
from memory_doctor.notes.tree import note_text
from tests.conformance.claude_code_samples import marked
from tests.conformance.project_samples import FOLDERS, random_nested, random_skills
from tests.support.home import codes, only
from tests.support.programs import host_program
from tools.rig import claude_code, codex
from tools.rig.markers import Markers, markers_expected, markers_in

SEEDS = [pytest.param(seed, marks=[pytest.mark.slow_host] * (seed >= 4)) for seed in range(100)]
TEXT = "Text {}\n"
SKILL = "---\nname: NAME\ndescription: {} does things\n---\nBody\n"
CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/rules/a.md")
MODES = ("managed-only", "claude-md", "claude-md-and-agents-md")


@pytest.fixture
def project(home):
    subprocess.run(["git", "init", "-q", home / "code/app"], check=True)
    home.mkdir(".claude"), home.mkdir(".codex")
    return home / "code/app"


def lay_out(home, project, files):
    mark = Markers()
    for name, text in files.items():
        path = home.environment.expand(name, project)
        own = path.parent.name if path.name == "SKILL.md" else path.stem
        home.write(path, marked(text.replace("NAME", own), mark) if isinstance(text, str) else text)


def diagnose(home, folder, kind):
    agents = memory_doctor.agents_at([folder], kind, home.environment)
    diagnosis = memory_doctor.diagnose(agents[0], environment=home.environment)
    assert "check.failed" not in codes(diagnosis)
    return diagnosis


def description_of(source):
    return markers_in(Path(source.path).read_text())[:1]


def described_at_the_start(diagnosis):
    """The markers of the descriptions that the doctor says are listed. Each begins with its marker."""
    listed = (each for each in diagnosis.facts.sources if each.listing)
    whole = (each for each in listed if each.listing.fate == "loaded" or "is cut at" in (each.detail or ""))
    return {marker for each in whole for marker in description_of(each)}


def names_listed(diagnosis):
    skills = (each.listing for each in diagnosis.facts.sources if each.is_skill)
    return sorted(each.name for each in skills if each.fate != "never")


def mode(name, key="instructionFiles"):
    return {"pluginConfigs": {"agents-md@builtin": {"options": {key: name}}}}


def compare_claude_code(home, start, opened=(), **options):
    """Compare the prompt at the start, and again after a file in each of these folders has been opened."""
    diagnosis = diagnose(home, start, "claude-code")
    calls = [("Read", {"file_path": str(folder / "f.txt")}) for folder in opened]
    first, *later = claude_code.prompts(
        claude_code.run(host_program(claude_code), home.path, start, tool_calls=calls, **options)
    )
    expected = {*markers_expected(diagnosis), *described_at_the_start(diagnosis)}
    assert set(markers_in(first)) == expected
    listing = first.partition("for use with the Skill tool:")[2]
    assert sorted(re.findall(r"(?m)^- (\.?(?:[\w.]+:)*k\d+)\b", listing)) == names_listed(diagnosis)
    for folder, prompt in zip(opened, later, strict=True):
        for source in diagnosis.facts.sources:
            is_nested = source.reason == "subfolder" and not source.listing
            if is_nested and folder.is_relative_to(source.folder):
                lines = enumerate(note_text(diagnosis.disk, source.note).split("\n"), 1)
                kept = (line for number, line in lines if number not in source.absent_lines())
                expected.update(markers_in("\n".join(kept)))
        assert set(markers_in(prompt)) == expected
    return diagnosis


NESTED = dict.fromkeys(
    ("~/.claude/CLAUDE.md", "CLAUDE.md", "AGENTS.md", "api/CLAUDE.md", "api/AGENTS.md", "docs/AGENTS.md"),
    TEXT,
) | dict.fromkeys(("api/f.txt", "docs/f.txt"), "A file.")


@pytest.mark.parametrize("settings", [{}, *map(mode, MODES), mode("both", "projectInstructions")], ids=str)
def test_claude_codes_option_for_instruction_files(home, project, settings):
    lay_out(
        home, project, NESTED | {"~/.claude/settings.json": settings, ".claude/settings.json": mode(MODES[0])}
    )
    compare_claude_code(home, project, [project / "api", project / "docs"])


@pytest.mark.parametrize(("chosen", "loads"), [("Terse", True), ("terse", False)])
def test_claude_codes_commands_subagents_and_styles(home, project, chosen, loads):
    files = {
        ".claude/commands/k1.md": SKILL,
        "~/.claude/commands/k1.md": SKILL,
        ".claude/commands/ns/k2.md": SKILL,
        ".claude/commands/k3.md": SKILL,
        ".claude/skills/k3/SKILL.md": SKILL,
        ".claude/commands/k4/SKILL.md": SKILL,
        ".claude/commands/k4/k5.md": SKILL,
        ".claude/agents/a.md": SKILL,
        "~/.claude/agents/a.md": SKILL,
        "~/.claude/agents/group/b.md": "\ufeff" + SKILL,
        ".claude/agents/c.md": "\n" + SKILL,
        ".claude/agents/d.md": "---\ndescription: {}\n---\n",
        ".claude/output-styles/terse.md": "---\nname: Terse\ndescription: {}\n---\nBe terse {}\n",
        ".claude/settings.json": {"outputStyle": chosen},
    }
    lay_out(home, project, files)
    diagnosis = compare_claude_code(home, project)
    ignored = {Path(each.path).name for each in diagnosis.findings if each.code == "load.ignored"}
    assert ignored == {"c.md", "d.md", *([] if loads else ["terse.md"])}


@pytest.mark.parametrize(
    ("settings", "severity"),
    [
        ({}, "info"),
        ({"model": "sonnet"}, "warn"),
        ({"model": "claude-sonnet-4-5"}, "warn"),
        ({"skillListingBudgetFraction": 0.005}, "warn"),
        ({"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "12000"}}, "warn"),
    ],
    ids=str,
)
def test_claude_codes_listing_is_full(home, project, settings, severity):
    skills = {
        f".claude/skills/k{number:02}/SKILL.md": SKILL.replace("does", "x" * 1000) for number in range(28)
    }
    lay_out(home, project, skills | {".claude/settings.json": settings})
    assert only(compare_claude_code(home, project), "load.skills_crowded").severity == severity


def test_claude_codes_managed_text(home, project, scratch):
    managed = Path(home.variables["MEMORY_DOCTOR_CLAUDE_MANAGED_DIR"])
    home.write(managed / "managed-settings.json", {"env": {"A": "QZ8ZQ"}, "claudeMd": "Text QZ9ZQ"})
    lay_out(home, project, {"CLAUDE.md": TEXT})
    assert markers_expected(compare_claude_code(home, project, etc=managed.parent)) == ["QZ9ZQ", "QZ1ZQ"]


def test_claude_code_in_a_worktree_below_a_bare_repository(home, project):
    git = ["git", "-C", project, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["commit", "-qm", "a", "--allow-empty"], ["config", "core.bare", "true"]):
        subprocess.run([*git, *words], check=True)
    subprocess.run([*git, "worktree", "add", "-q", "work"], check=True)
    lay_out(home, project, {"CLAUDE.md": TEXT, "CLAUDE.local.md": TEXT, "work/.claude/rules/a.md": TEXT})
    assert only(compare_claude_code(home, project / "work"), "load.ignored").path == str(
        project / "CLAUDE.md"
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_claude_code_at_random(home, project, seed):
    random, mark = Random(seed), Markers()
    random_nested(random, mark, home, project, CLAUDE_NAMES)
    start = project / random.choice(["", "", "", "api"])
    chain = dict.fromkeys([home.path, project, start])
    random_skills(
        random, mark, home, [each / ".claude/skills" for each in chain] + [project / ".agents/skills"]
    )
    states = ("off", "name-only", "user-invocable-only", "on")
    settings = {"skillOverrides": {f"k{random.randrange(8)}": random.choice(states) for _ in range(2)}}
    settings |= mode(random.choice(MODES)) if random.random() < 0.4 else {}
    settings |= {"claudeMdExcludes": ["**/deep/**"]} if random.random() < 0.2 else {}
    home.write(".claude/settings.json", settings)
    opened = [project / each for each in random.sample(FOLDERS, len(FOLDERS))]
    compare_claude_code(home, start, [each for each in opened if each.is_relative_to(start)])


def compare_codex(home, root, start):
    """Compare a start in a folder with its own diagnosis, and with what the one from the root says of it."""
    diagnosis = diagnose(home, start, "codex")
    done = codex.run(host_program(codex), home.path, start)
    assert done.status == 0, done.stderr
    prompt = codex.prompts(done)[0]
    assert set(markers_in(prompt)) == {*markers_expected(diagnosis), *described_at_the_start(diagnosis)}
    assert sorted(re.findall(r"(?m)^- (k\d+|qz\d+zq):.*\(file: ", prompt)) == names_listed(diagnosis)
    cuts = [
        {each.path: each.load.lost_lines for each in sources if each.load and each.load.loaded}
        for sources in (
            [each for each in diagnosis.facts.sources if each.fate in ("loaded", "cut")],
            [
                each
                for each in diagnose(home, root, "codex").facts.sources
                if start.is_relative_to(each.folder or root)
            ],
        )
    ]
    assert cuts[0] == cuts[1]
    return diagnosis


@pytest.mark.parametrize(
    "config",
    [
        'developer_instructions = """\nText {}\nMore {}"""\ninstructions = "Text {}"\n',
        'model_instructions_file = "base.md"\ninstructions = "Text {}"\n',
        "[skills]\nmax_context_tokens = 300\n",
        "model_context_window = 20000\n",
        "[skills]\ninclude_instructions = false\n",
    ],
)
def test_codexs_settings(home, project, config):
    skills = {
        f"{root}.agents/skills/k{n}/SKILL.md": SKILL
        for root, n in [("~/", 1), *(("", n) for n in range(10, 60))]
    }
    lay_out(
        home, project, skills | {"~/.codex/config.toml": config, "~/.codex/base.md": TEXT, "AGENTS.md": TEXT}
    )
    diagnosis = compare_codex(home, project, project)
    assert ("load.skills_crowded" in codes(diagnosis)) == ("context" in config)


@pytest.mark.parametrize("seed", SEEDS)
def test_codex_at_random(home, project, seed):
    random, mark = Random(seed), Markers()
    random_nested(
        random,
        mark,
        home,
        project,
        ("AGENTS.md", "AGENTS.md", "AGENTS.override.md", "CLAUDE.md"),
        "<!-- a --> {}\n",
    )
    roots = [
        each / name / "skills"
        for each in (home.path, project, project / "api")
        for name in (".agents", ".codex")
    ]
    random_skills(random, mark, home, [*roots, project / ".claude/skills"])
    home.write(
        project / ".agents/skills/k2/agents/openai.yaml",
        f"policy:\n  allow_implicit_invocation: {random.choice(['true', 'false'])}\n",
    )
    choices = (
        f"project_doc_max_bytes = {random.choice([12, 24])}",
        f'developer_instructions = "Text {mark()}"',
        'project_doc_fallback_filenames = ["CLAUDE.md"]',
        "features.omit_skill_descriptions = false",
        f'skills.config = [{{name = "k1", enabled = false}}, {{path = "{roots[2]}/k3/SKILL.md", enabled = false}}]',
    )
    home.write(".codex/config.toml", "\n".join(each for each in choices if random.random() < 0.4))
    compare_codex(home, project, project / random.choice(["", *FOLDERS]))
