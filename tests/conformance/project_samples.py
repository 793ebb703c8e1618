"""Seeded random projects with nested instruction files and skills. Each text has a marker."""

from tests.conformance.claude_code_samples import marked

# NAME stands for the skill's name.
HEADERS = (
    *["---\nname: NAME\ndescription: {} does things\n---\n"] * 6,
    "---\r\nname: NAME\r\ndescription: {} with CRLF\r\n---\r\n",
    "\ufeff---\nname: NAME\ndescription: {} after a mark\n---\n",
    "\n---\nname: NAME\ndescription: {} after a blank line\n---\n",
    "---\nname: NAME\ndescription: {} never closed\n",
    "---\ndescription: {} with no name\n---\n",
    "---\nname: NAME\n---\n",
    "---\nname: NAME\ndescription: {} use when: asked\n---\n",
    "---\nname: NAME\ndescription: {} a\nargument-hint: [a] [b]\n---\n",
    '---\nname: NAME\ndescription: "{} a" b\n---\n',
    "---\nname: NAME\ndescription: >\n  {} folded\n  text\n---\n",
    "---\nname: NAME\ndescription: '{} 語🙂'\nmetadata:\n  a: b\n---\n",
    "---\nname: NAME\ndescription: {} " + "long " * 400 + "\n---\n",
    "---\nname: NAME" + "x" * 64 + "\ndescription: {} a long name\n---\n",
    "---\nname: NAME\ndescription: {} a\ndisable-model-invocation: true\n---\n",
    "---\nname: NAME\ndescription: {} a\npaths: nowhere/**\n---\n",
    "",
)
PLACES = (
    *["NAME/SKILL.md"] * 10,
    *("NAME.md", "NAME/skill.md", "group/NAME/SKILL.md", ".NAME/SKILL.md", "k0/NAME/SKILL.md"),
    *("1/2/3/4/5/NAME/SKILL.md", "1/2/3/4/5/6/NAME/SKILL.md"),
)
FOLDERS = ("api", "api/deep", "docs", "web/app")


def random_skills(random, mark, home, folders, body="Body\n\nMore {}\n"):
    """Write a few skills into each of these folders. Names recur, and some files and folders are links."""
    for folder in folders:
        for number in random.sample(range(8), random.choice([0, 1, 2, 4])):
            path = folder / random.choice(PLACES).replace("NAME", f"k{number}")
            text = marked(random.choice(HEADERS).replace("NAME", f"k{number}") + body, mark)
            linked = random.choice([None] * 6 + [path, path.parent])
            if linked in (None, folder) or linked.exists():
                home.write(path, text)
                continue
            target = home.write(f"store/{mark().lower()}/{path.name}", text)
            home.mkdir(linked.parent)
            linked.symlink_to(target if linked == path else target.parent)


def random_nested(random, mark, home, project, names, comment="<!-- {} -->\n"):
    """Write some of these files into the project's folders, and a file to open into each."""
    for folder in (project, *(project / each for each in FOLDERS)):
        home.write(folder / "f.txt", "A file.\n")
        for name in (name for name in names if random.random() < 0.3):
            text = random.choice([*["Text {}\n"] * 4, "", comment, "Text {}\n\n@IMPORT\n"])
            if "IMPORT" in text and "rules" not in name:
                imported = home.write(
                    (folder / name).with_name(f"{mark().lower()}.md"), marked("In {}\n", mark)
                )
                text = text.replace("IMPORT", imported.name)
            header = "---\npaths: nowhere/**\n---\n" if "rules" in name and random.random() < 0.3 else ""
            home.write(folder / name, marked(header + text.replace("@IMPORT", ""), mark))
