"""Cursor's skills, subagents and commands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.hosts.cursor.discovery import SKILL_HOMES
from memory_doctor.hosts.cursor.header import split_globs
from memory_doctor.hosts.cursor.instructions import unsearched
from memory_doctor.instructions.front_matter import fields_by_line, fields_of
from memory_doctor.instructions.rules import Miss, Origin, when_matching
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import Candidate, Skill, SkillFolder, SkillRules, unlisted

_LONGEST_DESCRIPTION = 1536
_HEADER = re.compile(r"---[ \t\r]*(\n.*?)\n---", re.DOTALL)


def examine_skills(ctx: CheckContext, agent: CodingAgent) -> Checking[list[Source]]:
    folders = [
        SkillFolder(base / name / "skills", origin, leaves_out=(".system/",))
        for base, origin in _bases(ctx, agent, SKILL_HOMES)
        for name in SKILL_HOMES
    ]
    return load_skills(ctx, SkillRules(partial(_skill, ctx), levels=range(11), enters_skills=True), folders)


def examine_definitions(ctx: CheckContext, agent: CodingAgent) -> Checking[list[Source]]:
    """The subagents and the commands. Those of a subfolder stay unchecked: their rules are not known."""
    bases, sources = [each for each in _bases(ctx, agent, ()) if not each[1].folder], []
    for name, describe in (("agents", _subagent), ("commands", _command)):
        folders = [
            SkillFolder(base / ".cursor" / name, origin, single_files=_by_stem) for base, origin in bases
        ]
        sources += yield from load_skills(
            ctx, SkillRules(describe, has_unique_names=False, are_skills=False), folders
        )
    return sources


def _bases(ctx: CheckContext, agent: CodingAgent, names: Sequence[str]) -> Iterator[tuple[Path, Origin]]:
    """The home folder, the start folder and its subfolders. Unlike rules, no skill comes from further up."""
    yield ctx.environment.home, Origin("user", borrowed=bool(agent.chain))
    yield from ((folder, Origin()) for folder in agent.chain[-1:])
    others = [*agent.chain[:-1], *(ctx.project.folders_with(names) if ctx.project else ())]
    yield from ((folder, Origin(folder=folder)) for folder in others)


def _by_stem(files: Sequence[str]) -> list[tuple[str, str]]:
    return [(each, Path(each).stem) for each in files]


def _skill(ctx: CheckContext, file: Candidate) -> Skill | Miss:
    if file.origin.folder and (miss := unsearched(ctx, file.origin.folder)):
        return miss
    header = _HEADER.match(file.head.decode("utf-8-sig", "replace"))
    if (fields := fields_of(header[1], mends=()) if header else {}) is None:
        return unlisted(
            "its frontmatter is not valid YAML", "Correct it. A value that holds `: ` needs quotes."
        )
    if fields.get("disable-model-invocation") is True:
        return Miss("switched off", "disable-model-invocation leaves it to the user to call")
    description = text if isinstance(text := fields.get("description"), str) else ""
    # One hides another only at the same place in a neighbouring folder of skills.
    place = re.sub(r"/\.\w+/skills/", "/", str(file.entry.path), count=1)
    skill = Skill(file.name, description[:_LONGEST_DESCRIPTION], category=place)
    if fields.get("alwaysApply") is True:
        return replace(skill, remark="alwaysApply puts all its text in the prompt")
    if not description:
        return unlisted("it has no description")
    paths = fields.get("paths") or fields.get("globs") or []
    if paths := list(map(str, paths)) if isinstance(paths, list) else split_globs(str(paths)):
        return replace(skill, waits_for="path rule", remark=f"listed {when_matching(paths)}")
    if len(description) > _LONGEST_DESCRIPTION:
        return replace(
            skill, is_whole=False, remark=f"its description is cut at {_LONGEST_DESCRIPTION:,} characters"
        )
    return skill


def _subagent(file: Candidate) -> Skill | Miss:
    if header := _HEADER.search(file.head.decode("utf-8-sig", "replace")):
        fields = fields_by_line(header[1])
        return Skill(fields.get("name") or file.name, fields.get("description", ""))
    advice = "Begin it with a `name` and a `description` between two lines of `---`."
    return Miss("refused", "it has no frontmatter", None if file.name.isupper() else advice, code=IGNORED)


def _command(file: Candidate) -> Skill:
    return Skill(file.name, "", waits_for="named", remark="when you type its command")
