"""The skills that Gemini CLI lists: the start folder's, the user's and the extensions'."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.hosts.gemini.extensions import Extension
from memory_doctor.hosts.gemini.instructions import UNTRUSTED
from memory_doctor.hosts.gemini.settings import Settings
from memory_doctor.instructions.front_matter import fields_of
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import Candidate, Fit, Skill, SkillFolder, SkillRules, unlisted
from memory_doctor.text import utf_16_codec

_FOLDERS = (".agents", ".gemini")
_HEADER = re.compile(r"---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_FIELD = re.compile(
    r"(?im)^[ \t]*(name|description)[ \t]*:(.*(?:\n[ \t]++(?!(?:name|description)[ \t]*:).*)*)"
)
_NOT_IN_A_NAME = re.compile(r'[:\\/<>*?"|]')
_FOR_ANOTHER_START = Miss(
    "wrong place", "Gemini CLI lists only the skills of the very folder that it starts in"
)


def examine_skills(
    ctx: CheckContext, agent: CodingAgent, settings: Settings, extensions: Sequence[Extension]
) -> Checking[list[Source]]:
    user = Origin("user", borrowed=bool(agent.chain))
    users = [*agent.elsewhere, agent.state_folder / "skills"]
    own = [path for path in _below(agent.chain[-1:]) if path not in users]
    others = [*agent.chain[:-1], *(ctx.project.folders_with(_FOLDERS) if ctx.project else ())]
    unused = [path for path in _below(others) if path not in users]
    folders = [
        *map(SkillFolder, own),
        *(SkillFolder(path, user) for path in users),
        *(SkillFolder(each.folder / "skills", user) for each in reversed(extensions)),
        *map(SkillFolder, unused),
    ]
    return load_skills(ctx, SkillRules(partial(_describe, settings, unused), _fit, range(2)), folders)


def _below(folders: Sequence[Path]) -> Iterator[Path]:
    return (folder / name / "skills" for folder in folders for name in _FOLDERS)


def _describe(settings: Settings, unused: list[Path], file: Candidate) -> Skill | Miss:
    text = file.head.decode(utf_16_codec(file.head) or "utf-8", errors="replace").removeprefix("\ufeff")
    if (header := _HEADER.match(text)) is None:
        return unlisted("it does not begin with frontmatter between two lines of ---")
    fields = _fields(header[1])
    if lacking := [key for key in ("name", "description") if key not in fields]:
        return unlisted(f"its frontmatter has no {' and no '.join(lacking)}")
    name = _NOT_IN_A_NAME.sub("-", fields["name"])
    if any(each in unused for each in file.entry.path.parents[:2]):
        return _FOR_ANOTHER_START
    if file.origin.scope == "project" and not settings.is_trusted:
        return replace(UNTRUSTED, advice=None)
    if settings.get("skills.enabled") is False:
        return Miss("switched off", "skills.enabled is false")
    if name.lower() in map(str.lower, settings.joined("skills.disabled")):
        return Miss("switched off", "skills.disabled names it")
    return Skill(name, fields["description"])


def _fields(header: str) -> dict[str, str]:
    """The name and the description, as YAML if that gives both, and otherwise line by line."""
    fields = fields_of(header, mends=()) or {}
    if all(isinstance(fields.get(key), str) for key in ("name", "description")):
        return fields
    found = {key.lower(): value for key, value in _FIELD.findall(header)}
    found |= {"name": found["name"].partition("\n")[0]} if "name" in found else {}
    return {key: " ".join(value.split()).strip("\"'") for key, value in found.items()}


def _fit(skills: Sequence[Skill]) -> Fit:
    """Every skill is listed whole, with its path."""
    fields = "<name>{0.name}</name><description>{0.description}</description><location>{0.path}</location>"
    return Fit([f"<skill>{fields.format(each)}</skill>" for each in skills])
