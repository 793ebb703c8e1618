"""Skills of every kind for Hermes and OpenClaw. Unit tests and the real hosts judge the same files."""

import hashlib
import os
from pathlib import Path

LONG = "Does one thing well. " * 15


def skill(name, more="", description="Does one thing.", body="Take the steps in order.\n"):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}"


def fates(diagnosis, folder):
    """What the listing has of each skill, by its path from `folder`, less the usual file name."""
    skills = (each for each in diagnosis.facts.sources if each.listing)
    return {_short(each.path, folder): each.listing.fate for each in skills}


def warned(diagnosis, folder):
    problems = (each for each in diagnosis.results.problems if each.code.severity != "info")
    return {_short(each.path, folder) for each in problems}


def _short(path, folder):
    return os.path.relpath(path, folder).removesuffix("/SKILL.md")


def bundle(hermes, **skills):
    """Put skills into the category `stock`, and record them, as Hermes does when it installs or updates."""
    lines = []
    for name, text in skills.items():
        hermes.write(f"skills/stock/{name}/SKILL.md", text)
        hermes.write(f"skills/stock/{name}/scripts/run.py", "pass")
        digest = hashlib.md5(f"SKILL.md{text}scripts/run.pypass".encode(), usedforsecurity=False)
        lines.append(f"{name}:{digest.hexdigest()}\n")
    hermes.write("skills/.bundled_manifest", "".join(lines))


# Each folder with its SKILL.md, and what the listing has of it.
HERMES = {
    "ops/plain": (skill("plain"), "loaded"),
    "ops/twin": (skill("plain", description="Comes second."), "never"),
    "web/plain": (skill("plain", description="Has another category."), "loaded"),
    "ops/long": (skill("long", description=LONG), "cut"),
    "ops/sixty": (skill("sixty", description="x" * 60), "loaded"),
    "ops/bare": ("# Only text\n", "cut"),
    "ops/latin": (skill("other", description="Café.").encode("latin-1"), "cut"),
    "ops/windows": ("\ufeff" + skill("windows").replace("\n", "\r\n"), "loaded"),
    "ops/colon": (skill("colon", description="Use when: asked"), "loaded"),
    "ops/colon-list": (skill("colon-list", "platforms: [linux, macos]\n", "Use when: asked"), "never"),
    "ops/unix": (skill("unix", "platforms: [linux, macos]\n"), "loaded"),
    "ops/elsewhere": (skill("elsewhere", "platforms: windows\n"), "never"),
    "ops/tools": (skill("tools", "metadata: {hermes: {requires_tools: [read_file]}}\n"), "loaded"),
    "ops/off": (skill("by-folder"), "never"),
    "ops/plain/inner": (skill("inner"), "loaded"),
    "ops/plain/templates/part": (skill("part"), "never"),
    "templates/whole": (skill("whole"), "loaded"),
    "ops/venv/lib": (skill("lib"), "never"),
    ".dotted/a/b/c/d/e/f/g/deep": (skill("deep"), "loaded"),
    "../team/ours": (skill("ours"), "loaded"),
    "../team/docs/long": (skill("long", description="Gives way."), "never"),
}
HERMES_SETTINGS = {"disabled": ["off"], "external_dirs": ["team", "~/missing"]}


def write_hermes_skills(hermes):
    for folder, (text, _) in HERMES.items():
        hermes.home.write(os.path.normpath(hermes.folder / "skills" / folder / "SKILL.md"), text)
    hermes.write("skills/.archive/old/SKILL.md", skill("old"))
    hermes.write("skills/ops/DESCRIPTION.md", "---\ndescription: Running things.\n---\n")


RELEASES = ("early", "middle", "current")
# Each folder with its SKILL.md, and the first letters of the generations that list it.
CLAW = {
    "plain": (skill("plain"), "emc"),
    "nameless": ("---\ndescription: Does one thing.\n---\n", "emc"),
    "crlf": (skill("crlf").replace("\n", "\r\n"), "emc"),
    "bom": ("\ufeff" + skill("bom"), "mc"),
    "colon": (skill("colon", description="Use when: asked"), "mc"),
    "brackets": (skill("brackets", description="[beta]"), "mc"),
    "hint": (skill("hint", "argument-hint: [a] [b]\n"), "m"),
    "twice": (skill("twice", "name: twice\n"), "m"),
    "bare": ("# Only text\n", ""),
    "silent": ("---\nname: silent\n---\nText.\n", ""),
    "huge": (skill("huge", body="A word.\n" * 33_000), ""),
    "group/member": (skill("member"), "mc"),
    "a/b/c/d/e/sixth": (skill("sixth"), "mc"),
    "a/b/c/d/e/f/seventh": (skill("seventh"), ""),
    "plain/inner": (skill("inner"), "e"),
    ".dotted": (skill("dotted"), ""),
    "manual": (skill("manual", "disable-model-invocation: true\n"), ""),
    "off": (skill("off-by-key", 'metadata: {"openclaw": {"skillKey": "key"}}\n'), ""),
    "elsewhere": (skill("elsewhere", 'metadata: {"clawdbot": {"os": ["win32"]}}\n'), "e"),
    "needy": (skill("needy", "metadata:\n  openclaw:\n    requires:\n      bins: [sh]\n"), "emc"),
    "same-1": (skill("same"), ""),
    "same-2": (skill("same", description="Comes last."), "emc"),
    "../.agents/skills/plain": (skill("plain", description="Gives way."), ""),
    "../.agents/skills/project": (skill("project"), "emc"),
    "../../../.agents/skills/personal": (skill("personal"), "emc"),
    "../../skills/personal": (skill("personal", description="Gives way."), ""),
    "../../skills/managed": (skill("managed"), "emc"),
    "../../../extra/more": (skill("more"), "emc"),
    "../../../extra/managed": (skill("managed", description="Gives way."), ""),
    "../../agents/main/agent/workshop-skills/learnt": (skill("learnt"), "c"),
}
CLAW_SETTINGS = {"entries": {"key": {"enabled": False}}, "load": {"extraDirs": ["~/extra"]}}
_CLAW_LINKS = {"linked": "", "../../skills/shared": "mc", "hard": "e"}


def write_claw_skills(claw):
    """Returns the folders, from the workspace's `skills`, of those that this generation lists."""
    root, home = claw.workspace / "skills", claw.home
    for folder, (text, _) in CLAW.items():
        home.write(Path(os.path.normpath(root / folder / "SKILL.md")), text)
    (root / "linked").symlink_to(home.write("away/linked/SKILL.md", skill("linked")).parent)
    (claw.state / "skills/shared").symlink_to(home.write("away/shared/SKILL.md", skill("shared")).parent)
    os.link(home.write("away/hard.md", skill("hard")), home.mkdir(root / "hard") / "SKILL.md")
    listed = {folder: releases for folder, (_, releases) in CLAW.items()} | _CLAW_LINKS
    return {folder for folder, releases in listed.items() if claw.release[0] in releases}


def write_many(claw, number, more=""):
    for each in range(number):
        claw.write(f"skills/job-{each:03}/SKILL.md", skill(f"job-{each:03}", more, LONG))
