"""Projects for the real Gemini CLI. Every line of a file, and each skill's description, has a marker."""

import os
import random

from tests.support.gemini import Gemini
from tools.rig.markers import Markers

HEADERS = [
    "---\nname: {name}\ndescription: Does {mark}\n---\n",
    "---\r\nname: {name}\r\ndescription: Does {mark}\r\n---\r\n",
    "\ufeff---\nname: {name}\ndescription: When: {mark}\n---\n",
    "--- \nName: {name}\nDescription: {mark}\n---",
    "---\nname: '{name}'\ndescription: >\n  Folded\n  {mark}\nhint: [a] [b]\n---\n",
    '---\n{{"name": "{name}", "description": "{mark}"}}\n---\n',
    "---\nmetadata:\n  name: {name}\ndescription: {mark}\n---\n",
    "---\nname: {name}\ndescription: {mark}\ndisable-model-invocation: true\n---\n",
    "---\ndescription: {mark}\n---\n",
    "---\nname: {name}\nsummary: {mark}\n---\n",
    "\n---\nname: {name}\ndescription: {mark}\n---\n",
    "---\nname: {name}\ndescription: {mark}\n",
    "---\nname: {name}\ndescription: {mark}\n----\n",
]
IMPORTS = [
    *["@{}", "@./{}", "See @{} now", "- @./{}", "\t@{}"] * 2,
    *["See @{}.", "(@{})", "**@{}**", "`@{}`", "` @{} `", "```\n@{}\n```", "~~~\n@{}\n~~~", "\n    @{}"],
    *["<!-- @{} -->", "a ` b @{}", "``a ` @{} ``", "me@{}", "@{}#top", "@alice @{}", "@https://x.test/{}"],
]


class Sample(Gemini):
    def __init__(self, home, **options):
        super().__init__(home, **options)
        self.mark, self.start = Markers(), self.project

    def file(self, path, *lines):
        rows = "\n".join(["Rule", *lines, "End"]).split("\n")
        text = "".join(
            f"{row}\n" if row[:3] in ("```", "~~~", "") else f"{row} {self.mark()}\n" for row in rows
        )
        return self.put(path, text)

    def skill(self, path, name, header=HEADERS[0]):
        return self.put(path, header.format(name=name, mark=self.mark()))

    def link(self, path, target):
        (self.project / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project / path).symlink_to(target)

    def start_in(self, name):
        self.start = self.project / name
        self.memory = self.started_in(self.start)

    def extension(self, name, **manifest):
        folder = self.state / "extensions" / name
        self.put(folder / "gemini-extension.json", {"name": name, "version": "1", **manifest})
        return folder


def layers(sample):
    sample.start_in("api/v1")
    for name in ("../GEMINI.md", "GEMINI.md", "AGENTS.md", "gemini.md", ".gemini/GEMINI.md", "api/GEMINI.md"):
        sample.file(name)
    for name in ("api/v1/GEMINI.md", "api/v1/deep/GEMINI.md", "web/GEMINI.md", sample.memory / "GEMINI.md"):
        sample.file(name)
    sample.put(".gitignore", "GEMINI.md\n")
    sample.put(".gemini/settings.json", {"context": {"fileName": "AGENTS.md"}})
    sample.put("api/v1/.gemini/settings.json", '// old\n{"contextFileName": /* too */ "AGENTS.md"}')
    sample.file(sample.state / "GEMINI.md", "@own.md", "@../far.md")
    sample.file(sample.memory / "MEMORY.md", "[a](a.md)", "@b.md", *["fact"] * 1000)
    for path in (
        sample.state / "own.md",
        sample.home / "far.md",
        sample.memory / "a.md",
        sample.memory / "b.md",
    ):
        sample.file(path)


def imports(sample):
    forms = [form for form in dict.fromkeys(IMPORTS) if form != "a ` b @{}"]
    odd = ["1st.md", "_x.md", "é.md", "a b.md", "x.json", "x.py"]
    for name in (
        *(f"f{n}.md" for n in range(len(forms))),
        *odd,
        "~/home.md",
        "../out.md",
        "abs.md",
        "late.md",
    ):
        sample.file(sample.home.environment.expand(name, sample.project))
    for n in range(8):
        sample.file(f"c{n}.md", f"@c{n + 1}.md", "@GEMINI.md" * (n == 1))
        sample.file(f"d{n}.md", f"@d{n + 1}.md")
    sample.link("out.md", "../out.md")
    sample.link("linked.md", "docs/real.md")
    sample.file("docs/real.md", "@side.md")
    sample.file("docs/side.md")
    sample.file("side.md")
    sample.file(
        "GEMINI.md",
        *(form.format(f"f{n}.md") for n, form in enumerate(forms)),
        *(f"@{name}" for name in (*odd, "~/home.md", "../out.md", "out.md", "linked.md", "docs", "c0.md")),
        f"@{sample.project}/abs.md",
        "@d0.md",
        "@d4.md",
        "a stray `",
        "@late.md",
        "`code`",
    )


def flat_imports(sample):
    imports(sample)
    sample.settings(context={"importFormat": "flat"})


def names(sample):
    sample.settings(
        context={"fileName": ["RULES.md", " AGENTS.md ", "docs/more.md"], "memoryBoundaryMarkers": [".top"]}
    )
    for name in ("../.top", "../RULES.md", "../../GEMINI.md", "RULES.md", "docs/more.md", "AGENTS.md"):
        sample.file(name)
    sample.link("GEMINI.md", "AGENTS.md")
    for path in (sample.state / "GEMINI.md", sample.state / "RULES.md", sample.memory / "GEMINI.md"):
        sample.file(path)


def skills(sample):
    sample.settings(skills={"disabled": ["OFF"]})
    sample.put(".gemini/settings.json", {"skills": {"disabled": ["off-too"]}})
    for n, header in enumerate(HEADERS):
        sample.skill(f".gemini/skills/s{n}/SKILL.md", f"s{n}", header)
    roots = [
        sample.home / ".gemini",
        sample.home / ".agents",
        sample.project / ".gemini",
        sample.project / ".agents",
    ]
    for n, root in enumerate(roots):
        for name in (f"pair{n}", f"pair{n + 1}"):
            sample.skill(root / f"skills/{name}/SKILL.md", name)
    for name in ("off", "off-too", "a/deep", ".dot", "s0/inner"):
        sample.skill(f".gemini/skills/{name}/SKILL.md", name)
    for name in ("twin-b", "twin-a", "twin-c"):
        sample.skill(f".gemini/skills/{name}/SKILL.md", "twin")
    for path in (
        ".agents/skills/SKILL.md",
        ".gemini/skills/x/skill.md",
        "api/.gemini/skills/y/SKILL.md",
        ".claude/skills/z/SKILL.md",
    ):
        sample.skill(path, path)
    sample.link(".gemini/skills/linked", sample.skill("kept/one/SKILL.md", "linked").parent)
    sample.link(".gemini/skills/file/SKILL.md", sample.skill("kept/two.md", "file"))


def extensions(sample):
    sample.file("GEMINI.md")
    for name, manifest in {
        "b": {},
        "a": {"contextFileName": ["x.md"]},
        "off": {},
        "on": {},
        "bad": {"version": ""},
    }.items():
        folder = sample.extension(name, **manifest)
        sample.file(folder / "GEMINI.md")
        sample.file(folder / "x.md")
        sample.skill(folder / "skills/s/SKILL.md", f"of-{name}")
        sample.skill(folder / "skills/t/SKILL.md", "shared")
    off = f"!{sample.home.path}/*"
    rules = {"off": {"overrides": [off]}, "on": {"overrides": [off, f"{sample.project}/*"]}}
    sample.put(sample.state / "extensions/extension-enablement.json", rules)
    linked = sample.extension("linked").rename(sample.home / "linked")
    sample.file(linked / "GEMINI.md")
    sample.put(
        sample.state / "extensions/linked/.gemini-extension-install.json",
        {"type": "link", "source": str(linked)},
    )


FIXED = [layers, imports, flat_imports, names, skills, extensions]


def random_sample(home, seed):
    chance = random.Random(seed)
    sample = Sample(home, git=chance.random() < 0.85)
    if start := chance.choice(["", "", "api", "api/v1", "Docs"]):
        sample.start_in(start)
    folders = [sample.project / name for name in ("", "api", "api/v1", "Docs", "web")]
    folders += [sample.state, sample.memory, sample.project.parent]
    parts = [chance.choice([*folders, *[sample.project] * 5]) / f"part{n}.md" for n in range(10)]
    tops = [folder / name for folder in folders for name in ("GEMINI.md", "AGENTS.md", "gemini.md")]
    tops = [path for path in (*tops, sample.memory / "MEMORY.md") if chance.random() < 0.6]
    for path in (*parts, *tops):
        if path in tops and chance.random() < 0.12:
            sample.link(path, chance.choice(parts))
            continue
        targets = chance.sample([*parts, *tops[:2]], chance.choice([0, 1, 1, 2]))
        sample.file(
            path, *(chance.choice(IMPORTS).format(os.path.relpath(each, path.parent)) for each in targets)
        )
    for root in dict.fromkeys([sample.project, sample.start, home.path]):
        for folder in (".gemini", ".agents"):
            for name in chance.sample("abcdef", 2):
                sample.skill(root / folder / "skills" / name / "SKILL.md", name, chance.choice(HEADERS))
    sample.settings(**_random_settings(chance))
    sample.put(
        chance.choice([sample.project, sample.start]) / ".gemini/settings.json", _random_settings(chance)
    )
    return sample


def _random_settings(chance):
    context = {
        "fileName": chance.choice(["AGENTS.md", ["GEMINI.md", "AGENTS.md"], ["gemini.md"]]),
        "memoryBoundaryMarkers": chance.choice([[], ["v1"], [".git", "part0.md"]]),
        "importFormat": chance.choice(["flat", "tree"]),
    }
    skills = {"disabled": [chance.choice("abcDEF")], "enabled": chance.random() < 0.7}
    return {
        group: {key: value for key, value in values.items() if chance.random() < 0.3}
        for group, values in {"context": context, "skills": skills}.items()
    }
