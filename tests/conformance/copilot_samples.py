"""Fixed and seeded random files for Copilot CLI. Each `{}` in a text becomes a marker."""

from pathlib import Path

from tests.conformance.claude_code_samples import marked
from tests.conformance.project_samples import FOLDERS, HEADERS, random_skills
from tools.rig.markers import Markers

TEXT = "Text {}\n\nMore {}\n"
SKILL = "---\nname: NAME\ndescription: {} does things\n---\nBody\n"
NAMES = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")
RULES = (".github/instructions/a.instructions.md", ".claude/rules/a.md")
UNREAD = ("CLAUDE.local.md", "AGENTS.override.md", ".github/instructions/b.md", ".github/prompts/a.prompt.md")
USERS = (
    *("~/.copilot/copilot-instructions.md", "~/.copilot/instructions/sub/u.instructions.md"),
    *("~/.copilot/AGENTS.md", "~/.claude/CLAUDE.md", "~/.claude/rules/u.md"),
)
_RULE_FIELDS = (
    *(f"applyTo: {each}" for each in ('"**"', "'*'", "**", '" **/* "', '["**"]', '""', "", "[]", "3")),
    *(
        f"applyTo: {each}"
        for each in ("**/*.txt", '"**/*.txt"', '"no/*, **/*.txt"', "no/*", '["no/*", "**/*.txt"]')
    ),
    *(
        "applyTo:\n  - no/*\n  - none/*",
        "paths: no/*",
        'paths:\n  - "**/*.txt"',
        'applyTo: "**"\npaths: no/*',
    ),
    *(
        "globs: no/*",
        "applyto: no/*",
        "applyTo: no/*\ndescription: a: b",
        'applyTo: "no/*"\nx: "a" b',
        "words",
    ),
    *(f"excludeAgent: {each}" for each in ("coding-agent", '["cloud-agent"]', "code-review")),
)
RULE_HEADERS = (
    *(f"---\n{each}\n---\n" for each in _RULE_FIELDS),
    *(
        "",
        "---\n---\n",
        "---\napplyTo: no/*\n",
        "\n---\napplyTo: no/*\n---\n",
        "\ufeff---\napplyTo: no/*\n---\n",
    ),
    *("---\r\napplyTo: no/*\r\n---\r\n", "--- \napplyTo: no/*\n----\n"),
)
# X stands for the file's name.
IMPORT_FORMS = (
    *("@X", "@./X", "See @X.", "(@X)", '"@X"', "@X...", "a/@X", "é@X", "\\@X", "@X\r\n", "\ufeff@X"),
    *(
        "a@X",
        "-@X",
        "%@X",
        "**@X**",
        "@X#part",
        "@X,b",
        "@X。",
        "[@X](u)",
        "@no,@X",
        "@X@b",
        "    @X",
        "<!-- @X -->",
    ),
    *("`@X`", "``a @X ``", "` @X", "`a`@X", "@X`a`", "``a`b`` @X `c`", "`a\n@X\nb`", "```a```\n@X"),
    *("```\n@X\n```", "~~~\n@X\n~~~", "```\n~~~\n@X\n```", "     ```\n@X", "> ```\n> @X", "````\n```\n@X"),
    *("```\n```js\n@X", "```\n```\n@X"),
)
_SKILL_FIELDS = (
    *("argument-hint: [a]", 'argument-hint: "[a]"', "allowed-tools: [a, b]", "allowed-tools:\n  a: b"),
    *(
        "tools:\n  a: b",
        "user-invocable: false",
        "metadata: 3",
        "name: again",
        "more:\n\ta: b",
        "infer: false",
    ),
)
SKILL_HEADERS = (
    *dict.fromkeys(HEADERS),
    *(f"---\nname: NAME\ndescription: {{}} a\n{each}\n---\n" for each in _SKILL_FIELDS),
    *(
        f"---\nname: {each}\ndescription: {{}} a\n---\n"
        for each in ("NAME and more", "NAME:a_b.c", "NAME (a)", "éNAME")
    ),
    *("--- \nname: NAME\ndescription: {} a\n--- \n", "---\nname: NAME\ndescription:\n---\n", "---\n---\n"),
    "---\nname: NAME\ndescription: {} " + "🙂" * 600 + "\n---\n",
)


def lay_out(home, project, files, mark=None):
    """Write each text, with the file's own name for NAME. A path is the target of a link."""
    mark = mark or Markers()
    for name, text in files.items():
        path = home.environment.expand(name, project)
        own = path.parent.name if path.name == "SKILL.md" else path.name.partition(".")[0]
        if isinstance(text, Path):
            home.mkdir(path.parent)
            path.symlink_to(text)
        else:
            home.write(path, marked(text.replace("NAME", own), mark) if isinstance(text, str) else text)


def random_project(random, home, project):
    """Write the user's files, the project's and the settings. Returns the variables to start with."""
    mark, files = Markers(), {}
    folders = ["", *(f"{each}/" for each in FOLDERS)]
    names = [folder + name for folder in folders for name in (*NAMES, *RULES, *UNREAD)]
    for name in (*names, *USERS, "~/more/a.instructions.md", "~/more/.claude/rules/b.md", "~/more/AGENTS.md"):
        if random.random() < 0.3:
            files |= _random_file(random, name, len(files))
    for folder in ("~/.copilot", ".github", ".claude", "api/.github"):
        files[f"{folder}/agents/a{random.randrange(4)}.md"] = random.choice(SKILL_HEADERS)
    for folder in ("", "api/"):
        files[f"{folder}.claude/commands/k{random.randrange(12)}.md"] = random.choice(HEADERS) + "Body {}\n"
    lay_out(home, project, files, mark)
    for folder in folders:
        if random.random() < 0.2 and not (project / folder / "CLAUDE.md").exists():
            lay_out(home, project, {f"{folder}CLAUDE.md": Path("AGENTS.md")})
    roots = [
        project / folder / name / "skills"
        for folder in ("", "api")
        for name in (".github", ".agents", ".claude")
    ]
    roots += [home / name / "skills" for name in (".copilot", ".agents", ".claude", "more")] + [
        project / "own"
    ]
    random_skills(random, mark, home, random.sample(roots, 6), "Body\n")
    settings = {
        "disabledSkills": [f"k{random.randrange(8)}"],
        "skillDirectories": [str(home / "more/skills")],
        "ignoredSkillsLocations": [str(random.choice(roots))],
    }
    home.write(".copilot/settings.json", _some_of(random, settings))
    home.write(".copilot/config.json", _some_of(random, {"trustedFolders": [str(project)]}))
    home.write(
        project / ".github/copilot/settings.json", {"skillDirectories": ["own"], "disabledSkills": ["k1"]}
    )
    budget = str(random.randrange(100, 1500))
    return _some_of(
        random, {"COPILOT_CUSTOM_INSTRUCTIONS_DIRS": str(home / "more"), "SKILL_CHAR_BUDGET": budget}
    )


def _random_file(random, name, number):
    is_rule = "instructions/" in name or "rules/" in name or name.endswith(".instructions.md")
    text = (random.choice(RULE_HEADERS) if is_rule else "") + random.choice(
        [TEXT] * 5 + ["<!-- {} -->\n", ""]
    )
    if not text or random.random() < 0.6:
        return {name: text}
    imported = f"i{number}.txt"
    return {
        name: text + random.choice(IMPORT_FORMS).replace("X", imported) + "\n\nLast {}\n",
        str(Path(name).with_name(imported)): TEXT + random.choice(["", f"@{Path(name).name}", "@gone.md"]),
    }


def _some_of(random, values):
    return {key: value for key, value in values.items() if random.random() < 0.5}
