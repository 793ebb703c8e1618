"""Seeded random indexes and trees of instruction files. A line that could reach the prompt has a marker."""

import os

LINE_ENDS = ("\n", "\n", "\n", "\r\n")
# Each `{}` becomes a marker. A line that the host cuts in two has one only in the part that stays.
HEADERS = (
    *[""] * 6,
    "---\nname: index {}\n---\n",
    "\ufeff---\nname: index {}\n---\n\n",
    "---  \ntitle: a --- b {}\nname: c {}\n---\n",
    "---\n- row {}\n- row {}\n---\n",
    "---\nnever closed {}\n",
    "\n---\nname: late {}\n---\n",
    "\ufeff",
    "\n \n",
)
BLOCKS = (
    "\n",
    "\n## Heading {}\n",
    "\nText {}\n",
    "<!-- {} -->\n",
    "\n<!-- {} -->\n\n\n",
    "\n<!-- {}\n\n{} -->\n",
    "\n<!-- a --> <!-- {} -->  \n \n",
    "\n<!-- a --> after {}\n",
    "- item {}\n  <!-- {} -->\n",
    "\nText {}\n  <!-- {} -->\n",
    "\n# Title {}\n <!-- {} -->\n",
    "- inline <!-- {} --> {}\n",
    "\n```\n<!-- {} -->\n```\n",
    "\n> quote {}\n> <!-- {} -->\n\n",
    "\n<details>\n<!-- {} -->\n</details>\n\n",
    "\n| a {} |\n|---|\n| b {} |\n",
    "- 語🙂 {}\n",
    "- tab\t{} \n",
)
IMPORTS = (
    *["@PATH {}"] * 5,
    *(f"See @PATH{after} {{}}" for after in (".", ",", ":", ").", "#part", "。", '"', ":12", "'s")),
    *("**@PATH** {}", "- _@PATH_ {}", "[@PATH](x) {}", "# @PATH {}", "> @PATH {}", "1. a {}\n   @PATH {}"),
    *("(@PATH) {}", "见@PATH {}", "a@PATH {}", "\\@PATH {}", "`@PATH` {}", "- `a @PATH b` {}"),
    *("```\n@PATH {}\n```", "<!-- @PATH {} -->", "<!-- a --> @PATH {}", "<div>\n@PATH {}\n</div>"),
)
RULE_HEADERS = (
    *[""] * 4,
    *(
        f"---\n{field}\n---\n"
        for field in (
            *("paths: src/**", 'paths: "**"', "paths: **/*.ts", "paths:\n  - '*.py'", "paths: []"),
            *("globs: src/**", "paths:\n  - **/*.ts", "description: a: b\npaths: lib"),
        )
    ),
)
EXCLUDES = ("**/CLAUDE.md", "**/rules/**", "**/{a,b}.md", "CLAUDE.md", "**/code/*.md", "**/CLAUDE.local.md")
NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/AGENTS.md", "claude.md")
RULES = ("a.md", "b.md", "sub/c.md", ".d.md", "E.MD", "f.mdc")
TARGETS = ("a.md", "b.md", "docs/c.md", "docs/two words.md", "語.md", "d.txt", "e.py", "f.mdx", "Notes")


def marked(template, mark):
    first, *rest = template.split("{}")
    return first + "".join(mark() + part for part in rest)


def random_index(random, mark):
    """Short, or near the limit on lines, or near the limit on size."""
    rows, width = random.choice([(20, 5), (random.randint(130, 205), 5), (random.randint(85, 105), 240)])
    share = random.choice([0, 0.05, 0.3])
    parts = [random.choice(HEADERS)]
    for _ in range(rows):
        row = f"- {random.choice('aaé語') * width}{'🙂' * random.randint(0, 3)} {{}}\n"
        parts.append(random.choice(BLOCKS) if random.random() < share else row)
    text = marked("".join(parts), mark).replace("\n", random.choice(LINE_ENDS))
    return text.rstrip() if random.random() < 0.3 else text


def random_tree(random, mark, claude):
    """Write instruction files for the user, the project and its parents, with imports, links and settings."""
    home, project = claude.home, claude.project
    folders = (home.path, project.parent, project)
    density = random.choice([0.08, 0.2, 0.4])
    mains = [folder / name for folder in folders for name in NAMES]
    rules = [folder / ".claude/rules" / name for folder in folders for name in RULES]
    targets = [project / name for name in TARGETS] + [home / ".claude/mine.md", project.parent / "TEAM.md"]
    files = [path for path in mains + rules if random.random() < density] + targets
    for path in files:
        if path not in targets and random.random() < 0.1:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(random.choice([each for each in targets if each.suffix == ".md"]))
            continue
        blocks = [marked(random.choice(RULE_HEADERS if path in rules or path in targets else HEADERS), mark)]
        for _ in range(random.choice([0, 1, 2, 3, 4])):
            spelling = _spelling(random, random.choice(files + targets), path, home.path)
            blocks.append(marked(random.choice(IMPORTS), mark).replace("PATH", spelling) + "\n\n")
            blocks.append(marked(random.choice(BLOCKS), mark) + "\nEnd " + mark() + "\n\n")
        home.write(path, "".join(blocks).replace("\n", random.choice(LINE_ENDS)))
    for settings in (home / ".claude/settings.json", project / ".claude/settings.local.json"):
        if random.random() < 0.2:
            home.write(settings, {"claudeMdExcludes": random.sample(EXCLUDES, 2)})
    if random.random() < 0.6:
        claude.approve_external(random.random() < 0.6)


def _spelling(random, target, importer, home):
    relative = os.path.relpath(target, importer.parent)
    spellings = [relative, relative, f"./{relative}", f"~/{target.relative_to(home)}"]
    return random.choice(spellings).replace(" ", "\\ ")
