"""Claude Code's subagent definitions, which it lists, and its output styles, of which one loads."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.walk import walk_skills
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.body import split_front_matter
from memory_doctor.hosts.claude_code.instruction_rules import fields_in
from memory_doctor.hosts.claude_code.settings import effective
from memory_doctor.hosts.claude_code.skills import config_folders
from memory_doctor.instructions.front_matter import text_in
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import Candidate, Skill, SkillFolder, SkillRules
from memory_doctor.notes.tree import Note, note_text

_FIELD = re.compile(r"(?m)^(?:name|description):")
_ADVICE = "Begin the file with a `name` and a quoted `description`, between two lines of `---`."
_MOST_STYLES = 200
_MISNAMED_STYLE = IGNORED.advising("Set outputStyle to exactly the `name` in the file's frontmatter.")


def examine_subagents(ctx: CheckContext, agent: ClaudeAgent) -> Checking[list[Source]]:
    folders = [
        SkillFolder(path / "agents", origin, single_files=_all)
        for path, origin in _projects_first(ctx, agent)
    ]
    return load_skills(ctx, SkillRules(_describe, are_skills=False), folders)


def examine_styles(ctx: CheckContext, agent: ClaudeAgent) -> Checking[list[Source]]:
    """The style that `outputStyle` names, and the others."""
    chosen = effective(ctx.disk, agent.settings_files, "outputStyle")[0]
    sources, near = list[Source](), []
    for note, origin in _styles(ctx, agent):
        text = note_text(ctx.disk, note) if note.facts else ""
        header, body = split_front_matter(text)
        name = text_in(fields_in(header), "name") or Path(note.path).stem
        if name == chosen and all(each.fate != "loaded" for each in sources):
            lines = text.count("\n", 0, len(text) - len(body))
            source = Source(
                note.path, "instructions", "loaded", note=note, stripped=((1, lines),) if lines else ()
            )
        else:
            source = Source.of(
                note, "instructions", "never", "switched off", "outputStyle does not select it"
            )
            near += [source] if str(chosen).lower() in (name.lower(), Path(note.path).stem.lower()) else []
        sources.append(source._replace(borrowed=origin.borrowed))
    if chosen and near and all(each.fate != "loaded" for each in sources):
        message = (
            "This style never loads: outputStyle has its file's name or other capitals, and not its name."
        )
        yield from [Problem(_MISNAMED_STYLE, message, near[0].path)] if _is_ours(ctx, agent, near[0]) else []
    return [each for each in sources if each.fate == "loaded" or not each.borrowed]


def _is_ours(ctx: CheckContext, agent: ClaudeAgent, style: Source) -> bool:
    """Whether this agent has the style or the setting, so that the user's agent does not report it too."""
    file, user = effective(ctx.disk, agent.settings_files, "outputStyle")[1], agent.state_folder
    is_the_users = file and user and file.parent == user and Path(style.path).is_relative_to(user)
    return agent.stands_for_user or not is_the_users


def _projects_first(ctx: CheckContext, agent: ClaudeAgent) -> list[tuple[Path, Origin]]:
    return sorted(config_folders(ctx, agent), key=lambda each: each[1].scope == "user")


def _styles(ctx: CheckContext, agent: ClaudeAgent) -> Iterator[tuple[Note, Origin]]:
    for config, origin in _projects_first(ctx, agent):
        folder = config / "output-styles"
        if ctx.disk.names_or_none(folder) and ctx.disk.may_read(folder):
            for name, _ in _all(ctx.disk.survey(walk_skills, folder).files[:_MOST_STYLES]):
                if note := read_instructions(ctx, folder / name, loads=True):
                    yield note, origin


def _all(files: Sequence[str]) -> Iterator[tuple[str, str]]:
    return ((each, os.path.basename(each).removesuffix(".md")) for each in files if each.endswith(".md"))


def _describe(file: Candidate) -> Skill | Miss:
    text = file.head.decode(errors="replace")
    header, _ = split_front_matter(text)
    fields = fields_in(header) if header else None
    name, description = text_in(fields, "name"), text_in(fields, "description")
    if name.startswith("-") or ":" in name:
        return Miss("refused", "its name has a colon, or begins with a dash", "Give it another name.")
    if name and description:
        return Skill(name, description)
    if fields is not None:
        return Miss("refused", f"its frontmatter has no {'description' if name else 'name'}", _ADVICE)
    # A README, or a page that a subagent reads, is no definition.
    is_meant = _FIELD.search(text[:1000]) or (
        file.entry.path.parent.name == "agents" and not file.name.isupper()
    )
    detail = "its frontmatter is no valid YAML" if header else "it does not begin with frontmatter"
    return Miss("refused", detail, _ADVICE if is_meant else None)
