"""Cursor's rules, beyond what the cases show. The expected values come from reading its loader."""

import json
import os
import shlex
import subprocess

import pytest

from tests.cases.cursor import BODY, Cursor, rule
from tests.support.home import PROGRAM, codes, only, serious
from tests.support.warm import run_warm

RULE = ".cursor/rules/tabs.mdc"


@pytest.fixture
def cursor(home):
    return Cursor(home)


def reasons(cursor, diagnosis=None):
    sources = (diagnosis or cursor.diagnose()).facts.sources
    return {os.path.relpath(each.path, cursor.project): each.reason or each.fate for each in sources}


def faults(diagnosis):
    return [(each.severity, each.line) for each in diagnosis.findings if each.code == "load.ignored"]


def run(cursor, line):
    done = run_warm([PROGRAM, *shlex.split(line)], cursor.home.variables, cursor.project, 120)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def track(cursor):
    for words in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *words], cwd=cursor.project, env=cursor.home.variables, check=True)


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("description: d\nglobs: *.ts\nalwaysApply: true", "loaded"),
        ("globs: [a]\r\nalwaysApply: true\r", "loaded"),
        ("description: d\nglobs: *.ts, src/*.{js,jsx} # all\nalwaysApply: false", "path rule"),
        ('globs: "*.ts,*.js"', "path rule"),
        ("globs: [a-z]*.ts", "path rule"),
        ("globs:\n  # first\n  - '*.ts'\n  - *.js # too\ndescription: >\n  Two\n  lines", "path rule"),
        ("description: Use when: tabs #1\nglobs:\nalwaysApply: false", "described"),
        ("description: d\nmetadata:\n  alwaysApply: true", "described"),
        ("description: d\n# alwaysApply: true", "described"),
    ],
)
def test_the_type_of_a_sound_rule(cursor, header, reason):
    cursor.put({RULE: rule(header)})
    diagnosis = cursor.diagnose()
    assert (reasons(cursor, diagnosis)[RULE], faults(diagnosis)) == (reason, [])


@pytest.mark.parametrize("header", ["description:\nglobs:\nalwaysApply: false", "", "paths: src/**"])
def test_a_rule_with_no_type_is_information(cursor, header):
    cursor.put({RULE: rule(header)})
    diagnosis = cursor.diagnose()
    assert (reasons(cursor, diagnosis)[RULE], faults(diagnosis)) == ("named", [("info", None)])


MISREAD = [
    ("alwaysApply: True", "named", ("warn", 2), "alwaysApply: true"),
    ('description: d\nalwaysApply: "true"', "described", ("warn", 3), "description: d\nalwaysApply: true"),
    ('globs: ["*.ts", "*.{a,b}"]', "path rule", ("info", 2), "globs: *.ts, *.{a,b}"),
    ('globs: "*.ts", "*.js"', "path rule", ("info", 2), "globs: *.ts, *.js"),
    ('globs: [\n  "*.ts",\n  "*.js"\n]', "path rule", ("info", 2), "globs: *.ts, *.js"),
    ("description: d\nglobs: []", "path rule", ("info", 3), "description: d\nglobs:"),
    (
        "globs:\n- '*.ts'\n- '*.js'\ndescription: d",
        "described",
        ("warn", 2),
        "globs: *.ts, *.js\ndescription: d",
    ),
    (
        "description: >\n  Use when:\n  indenting\nglobs:",
        "described",
        ("warn", 2),
        "description: Use when: indenting\nglobs:",
    ),
    (
        "description: a --- b\nalwaysApply: true",
        "described",
        ("warn", 2),
        "description: a -- b\nalwaysApply: true",
    ),
    (
        "alwaysApply: true\ndescription: a --- b",
        "loaded",
        ("info", 3),
        "alwaysApply: true\ndescription: a -- b",
    ),
]


@pytest.mark.parametrize(("header", "reason", "fault", "mended"), MISREAD)
def test_frontmatter_that_cursor_misreads(cursor, header, reason, fault, mended):
    cursor.put({RULE: rule(header)})
    diagnosis = cursor.diagnose()
    assert (reasons(cursor, diagnosis)[RULE], faults(diagnosis)) == (reason, [fault])


def test_fix_mends_every_rule_and_undo_takes_that_back(cursor):
    def files():
        return {
            each.name: each.read_bytes().decode() for each in (cursor.project / ".cursor/rules").iterdir()
        }

    broken = {f"{at}.mdc": rule(each[0]) for at, each in enumerate(MISREAD)}
    broken |= {"bare.mdc": BODY, "plain.md": "One.\n", "typed.md": rule("globs: *.ts", "Two.\n")}
    broken |= {
        "crlf.mdc": "\ufeff" + rule("alwaysApply: True").replace("\n", "\r\n"),
        "open.mdc": f"---\nglobs: a\n{BODY}",
    }
    cursor.put({f".cursor/rules/{name}": text for name, text in broken.items()})
    before = files()
    assert "open.mdc has fields of its own" in run(cursor, "fix load.ignored --yes")
    assert files() == before | {f"{at}.mdc": rule(each[3]) for at, each in enumerate(MISREAD)} | {
        "bare.mdc": rule("alwaysApply: true", f"\n{BODY}"),
        "plain.mdc": rule("alwaysApply: true", "\nOne.\n"),
        "typed.mdc": broken["typed.md"],
        "crlf.mdc": broken["crlf.mdc"].replace("True", "true"),
    }
    assert only(cursor.diagnose(), "load.ignored").path.endswith("open.mdc")
    run(cursor, "undo --yes")
    assert files() == before


def test_globs_that_match_no_tracked_file_are_information(cursor):
    matching = ["*.ts", "src/**/*.{js,ts}", "./src/**", "src/", "src/(shop)/[id]/*.ts", "none, **/a.ts", "!x"]
    cursor.put({f".cursor/rules/{at}.mdc": rule(f"globs: {each}") for at, each in enumerate(matching)})
    cursor.put({RULE: rule("description: d\nglobs: *.py, lib/**, " + "*a" * 40 + "b")})
    cursor.put({"src/(shop)/[id]/a.ts": "", "a" * 200: ""})
    assert "whether globs match" in {each.name for each in cursor.diagnose().results.checked}
    track(cursor)
    diagnosis = cursor.diagnose()
    assert faults(diagnosis) == [("info", 3)]
    assert "no fallback" in only(diagnosis, "load.ignored").message


def test_each_folders_files(cursor):
    cursor.put(
        {
            "../AGENTS.md": "Above.\n",
            "../.cursor/rules/mine.mdc": rule("alwaysApply: True"),
            ".cursorrules": "Old.\n",
            "AGENTS.md": "Shared.\n",
            "CLAUDE.md": "Shared.",
            "CLAUDE.local.md": "Local. See notes.md.\n",
            ".cursor/rules/deep/er.mdc": rule("alwaysApply: true"),
            ".cursor/rules/notes.md": "For the agent to open.\n",
            "api/AGENTS.md": "Of the API.\n",
            "api/.cursor/rules/a.mdc": rule("alwaysApply: true", "Api.\n"),
            "api/.cursorrules": "Nested.\n",
            "api/v2/CLAUDE.md": "Of the API.\n",
            "web/AGENTS.md": "Of the API.\n",
            "build/AGENTS.md": "Built.\n",
            "vendor/AGENTS.md": "Vendored.\n",
            ".cursorignore": "vendor/\nhidden.mdc\n",
            ".cursor/rules/hidden.mdc": rule("alwaysApply: true", "Hidden.\n"),
        }
    )
    diagnosis = cursor.diagnose()
    assert reasons(cursor, diagnosis) == {
        **dict.fromkeys(["../AGENTS.md", ".cursorrules", "AGENTS.md", "CLAUDE.local.md"], "loaded"),
        **dict.fromkeys([".cursor/rules/base.mdc", ".cursor/rules/deep/er.mdc"], "loaded"),
        **dict.fromkeys(["api/AGENTS.md", "api/.cursor/rules/a.mdc", "web/AGENTS.md"], "subfolder"),
        **dict.fromkeys(["CLAUDE.md", "api/v2/CLAUDE.md"], "shadowed"),
        **dict.fromkeys([".cursor/rules/notes.md", "api/.cursorrules", "build/AGENTS.md"], "wrong place"),
        **dict.fromkeys(["vendor/AGENTS.md", ".cursor/rules/hidden.mdc"], "switched off"),
        "../.cursor/rules/mine.mdc": "named",
    }
    assert faults(diagnosis) == [("info", None)] * 3
    assert faults(cursor.home.diagnose("cursor:user")) == [("info", 2)]
    cursor.start = cursor.project / "api"
    later = reasons(cursor)
    assert [later[name] for name in (".cursorrules", "api/AGENTS.md", "web/AGENTS.md")] == [
        "loaded",
        "loaded",
        "wrong place",
    ]


def test_links_and_imports(cursor):
    cursor.put(
        {
            "AGENTS.md": "@CLAUDE.md\n@https://example.test/a.md\n",
            "CLAUDE.md": "@AGENTS.md\n@more.md\n",
            "more.md": BODY,
        }
    )
    rules = cursor.project / ".cursor/rules"
    (rules / "shared.mdc").symlink_to("../../AGENTS.md")
    (rules / "loop").symlink_to(".")
    assert faults(cursor.diagnose()) == [("info", 2)]
    (rules / "gone.mdc").symlink_to("nowhere")
    assert serious(cursor.diagnose()) == {"load.ignored"}


def test_skills_subagents_and_commands(cursor):
    skill = rule("description: Ships.")
    cursor.put(
        {
            "../.claude/skills/mine/SKILL.md": skill,
            ".cursor/skills/group/ship/SKILL.md": skill,
            ".agents/skills/group/ship/SKILL.md": skill,
            ".agents/skills/ship/SKILL.md": skill,
            ".claude/skills/bare/SKILL.md": BODY,
            ".grok/skills/typed/SKILL.md": rule("disable-model-invocation: true"),
            ".codex/skills/scoped/SKILL.md": rule("description: d\npaths: src/**"),
            ".cursor/skills/long/SKILL.md": rule(f"description: {'x' * 1537}"),
            "api/.cursor/skills/inner/SKILL.md": skill,
            ".cursor/agents/critic.md": rule("description: Reads: all"),
            ".cursor/commands/deploy.md": BODY,
        }
    )
    diagnosis = cursor.diagnose()
    listed = [
        (each.listing.name, each.listing.fate, each.reason)
        for each in diagnosis.facts.sources
        if each.listing
    ]
    assert listed == [
        ("mine", "loaded", "listed"),
        ("ship", "loaded", "listed"),
        ("long", "cut", "listed"),
        ("bare", "never", "refused"),
        ("scoped", "never", "path rule"),
        ("typed", "never", "switched off"),
        ("ship", "never", "shadowed"),
        ("ship", "loaded", "listed"),
        ("inner", "never", "subfolder"),
        ("critic", "loaded", "listed"),
        ("deploy", "never", "named"),
    ]
    assert serious(diagnosis) == set() and not diagnosis.results.unchecked


def test_an_install_alone_raises_no_warning_about_other_hosts_files(home):
    cursor = Cursor(home)
    cursor.start = home.mkdir("other")
    home.write("other/AGENTS.md", "".join(f"- {n:097}\n" for n in range(1100)))
    home.write("other/.claude/skills/bare/SKILL.md", BODY)
    diagnosis = cursor.diagnose()
    assert "load.truncated" in codes(diagnosis) and serious(diagnosis) == set()


def test_check_context_and_why(cursor):
    cursor.put({RULE: BODY, ".cursor/rules/pick.mdc": rule("description: d", "Prefer small commits.\n")})
    (report, *_) = json.loads(run(cursor, "check --json"))["reports"]
    assert report["inventory"]["hostRelease"] == {"modelled": "SDK 1.5.3", "sourceOnly": True}
    assert [each["code"] for each in report["validation"]["findings"]] == ["load.ignored"]
    assert "Judged by the rules of cursor SDK 1.5.3 (read, not run)." in run(cursor, "doctor --verbose")
    assert "when the agent picks it by its description" in run(cursor, "context")
    answer = run(cursor, "why 'tabs in every file'")
    assert "Cursor drops a rule" in answer and "memory-doctor fix" in answer


def test_a_rule_that_is_wiped_is_restored(cursor):
    cursor.put({RULE: rule("alwaysApply: true")})
    run(cursor, "snapshot")
    cursor.put({RULE: ""})
    assert "history.shrunk" in run(cursor, "doctor --json")
    run(cursor, f"restore {RULE} --version 2 --yes")
    assert (cursor.project / RULE).read_text() == rule("alwaysApply: true")


def test_fix_shortens_a_file_that_is_cut(cursor):
    sections = (
        f"## Part {n}\n\n" + "".join(f"The value {n}-{m} is {m:080}.\n" for m in range(100))
        for n in range(11)
    )
    cursor.put({"AGENTS.md": "\n".join(sections)})
    assert only(cursor.diagnose(), "load.truncated").severity == "error"
    run(cursor, "fix load.truncated --yes")
    assert "load.truncated" not in codes(cursor.diagnose())
