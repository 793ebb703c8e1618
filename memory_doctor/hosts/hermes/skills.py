"""Hermes's skills. Its prompt lists all of them, each with the start of its description."""

import codecs
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from string import Template
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.hermes.config import Config
from memory_doctor.hosts.hermes.installed_skills import InstalledSkills
from memory_doctor.instructions.front_matter import fields_by_line, fields_of, text_in
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import FILE, Candidate, Skill, SkillFolder, SkillRules, unlisted

_LONGEST_DESCRIPTION = 60
_HEADER = re.compile(r"---(.*?)\n---\s*\n", re.DOTALL)
_HERMESS_OWN = (".archive/", ".hub/")
_NOT_ENTERED = frozenset(
    {".github", ".hub", ".archive", ".venv", "venv", "site-packages"}
    | {".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
)
_PARTS_OF_A_SKILL = ("references", "templates", "assets", "scripts")
_SYSTEMS = {"macos": "darwin", "windows": "win32"}
_KNOWN_SYSTEMS = {*_SYSTEMS, *_SYSTEMS.values(), "linux", "termux", "android", "freebsd"}
_TOOL_CONDITIONS = ("requires_tools", "requires_toolsets", "fallback_for_tools", "fallback_for_toolsets")


def examine_skills(ctx: CheckContext, config: Config | None) -> Checking[list[Source]]:
    folders = list(_folders(ctx, config))
    describe = partial(_describe, ctx, config, [each.path for each in folders])
    rules = SkillRules(describe, levels=range(sys.maxsize), enters_skills=True, enters_dot_folders=True)
    return load_skills(ctx, rules, folders)


def _folders(ctx: CheckContext, config: Config | None) -> Iterator[SkillFolder]:
    if (home := ctx.agent.state_folder) is None:
        return
    installed = InstalledSkills(ctx.disk, home / "skills")
    yield SkillFolder(
        home / "skills",
        Origin("user"),
        installed.is_agents_own,
        leaves_out=_HERMESS_OWN,
        is_bundled=installed.is_bundled,
    )
    variables = {**ctx.environment.variables, "HOME": str(ctx.environment.home)}
    for written in _texts(dig(config, "skills", "external_dirs")):
        path = ctx.environment.expand(Template(written).safe_substitute(variables), home)
        yield SkillFolder(path, Origin("user"), leaves_out=_HERMESS_OWN)


def _describe(
    ctx: CheckContext, config: Config | None, roots: Sequence[Path], file: Candidate
) -> Skill | Miss:
    path = file.entry.path
    root = next(each for each in roots if path.is_relative_to(each))
    if miss := _out_of_the_way(ctx, root, path):
        return miss
    fields = _fields(file.head)
    name = text_in(fields, "name") or file.name
    if miss := _switched_off(config, {name, file.name}) or _for_another_system(fields, ctx.platform):
        return miss
    folders = path.parent.relative_to(root).parts
    category = ("/".join(folders[:-1] or folders) or "general") if root == roots[0] else ""
    description = text_in(fields, "description").strip("'\"")
    remarks = list(_conditions(config, fields, {name, file.name}))
    is_whole = 0 < len(description) <= _LONGEST_DESCRIPTION
    if not description:
        remarks.append("Hermes finds no description, and lists only its name")
    elif not is_whole:
        remarks.append(f"its description is cut at {_LONGEST_DESCRIPTION} characters")
        description = description[: _LONGEST_DESCRIPTION - 3] + "..."
    return Skill(name, description, is_whole, "; ".join(remarks) or None, category=category)


def _out_of_the_way(ctx: CheckContext, root: Path, path: Path) -> Miss | None:
    for folder in path.parents[: len(path.parts) - len(root.parts) - 1]:
        if folder.name in _NOT_ENTERED:
            return Miss("wrong place", f"Hermes does not enter a folder named {folder.name}")
        if folder.name in _PARTS_OF_A_SKILL and ctx.disk.look(folder.parent / FILE).exists:
            return Miss("wrong place", f"it lies among another skill's {folder.name}")
    return None


def _fields(head: bytes) -> dict[str, Any]:
    """Whatever is wrong with a file, Hermes lists it, if only under its folder's name."""
    try:
        text = codecs.utf_8_decode(head, "strict", False)[0]  # the head may end within a character
    except UnicodeDecodeError:
        return {}
    if (found := _HEADER.match(text.removeprefix("\ufeff").replace("\r\n", "\n"))) is None:
        return {}
    return fields_of(found[1], mends=()) or fields_by_line(found[1])


def _switched_off(config: Config | None, names: set[str]) -> Miss | None:
    if "skills" in _texts(dig(config, "agent", "disabled_toolsets")):
        return Miss("switched off", "agent.disabled_toolsets holds skills")
    if names.intersection(_texts(dig(config, "skills", "disabled"))):
        return Miss("switched off", "it is in skills.disabled")
    return None


def _for_another_system(fields: dict[str, Any], platform: str) -> Miss | None:
    systems = [each.lower() for each in _texts(fields.get("platforms"))]
    if not systems or any(platform.startswith(_SYSTEMS.get(each, each)) for each in systems):
        return None
    if _KNOWN_SYSTEMS.intersection(systems):
        return Miss("switched off", "its `platforms` leave out this operating system")
    return unlisted(
        "Hermes finds no operating system in its `platforms`",
        "Make the frontmatter valid YAML, with a list such as `platforms: [linux, macos]` or no such field.",
    )


def _conditions(config: Config | None, fields: dict[str, Any], names: set[str]) -> Iterator[str]:
    """What only the running host can tell."""
    by_platform = dig(config, "skills", "platform_disabled")
    if isinstance(by_platform, dict) and any(names.intersection(_texts(x)) for x in by_platform.values()):
        yield "skills.platform_disabled leaves it out on some platforms"
    if fields.get("environments"):
        yield "it is listed only in its `environments`"
    if any(dig(fields, "metadata", "hermes", key) for key in _TOOL_CONDITIONS):
        yield "whether it is listed depends on the conversation's tools"


def _texts(value: Any) -> list[str]:
    """A list of words, which may be written as a single one."""
    values = value if isinstance(value, list) else [value]
    return [text for each in values if isinstance(each, str | int) and (text := str(each).strip())]
