"""Claude Code's skills and commands, which share one listing and its budget."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.checks.topics import FRONT_MATTER
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.files.git import chain_to
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.body import split_front_matter
from memory_doctor.hosts.claude_code.instruction_rules import fields_in, paths_in
from memory_doctor.hosts.claude_code.settings import effective
from memory_doctor.hosts.claude_code.switches import skills_switch, variable
from memory_doctor.hosts.claude_code.watch import PLUGIN
from memory_doctor.instructions.front_matter import is_set, text_in
from memory_doctor.instructions.rules import Miss, Origin, when_matching
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import Candidate, Fit, Skill, SkillFolder, SkillRules

_LONGEST_DESCRIPTION = 1536
_LONGEST_FIRST_LINE = 100
# What the host's own skills take of the budget. They never give way.
_BUILT_IN = 6378
# The budget is a share of the model's window, counted in characters.
_USUAL_SHARE = 0.01
_CURRENT_WINDOW, _OLDER_WINDOW, _LARGEST_WINDOW = 3_000_000, 800_000, 4_000_000
_CURRENT_MODEL = re.compile(r"(?:default|opus|opusplan|sonnet|haiku|fable)(?:\[1m\])?|.*claude-[a-z]+-5.*")
_OLDER_MODEL = re.compile(r".*claude-(?:[a-z]+-)?[34].*")
_ADVICE = (
    "Shorten the descriptions, set disable-model-invocation on those that only you call, or raise "
    "skillListingBudgetFraction in the settings."
)
_BARE = FRONT_MATTER.as_severe("warn").advising(
    "Begin the file with `---`, close the frontmatter with another, and put the description in quotes."
)


class _Budget(NamedTuple):
    characters: int
    # The most that any model would have, and how the figure came about.
    at_most: int
    basis: str


def examine_skills(ctx: CheckContext, agent: ClaudeAgent) -> Checking[list[Source]]:
    settings = (effective(ctx.disk, [file], "skillOverrides")[0] for file in agent.settings_files)
    overrides = {name: state for each in settings if isinstance(each, dict) for name, state in each.items()}
    plugins = effective(ctx.disk, agent.settings_files, "enabledPlugins")[0]
    if isinstance(plugins, dict) and any(on for name, on in plugins.items() if name != PLUGIN):
        yield Skip("plugins' skills", "the doctor does not look into plugins")
    describe = partial(_describe, overrides, skills_switch(ctx, agent))
    rules = SkillRules(describe, partial(_fit, _budget(ctx, agent)), enters_dot_folders=True)
    own = config_folders(ctx, agent)
    nested = ctx.project.folders_with({".claude"}) if ctx.project else []
    folders = [SkillFolder(path / "skills", origin) for path, origin in own]
    folders += [SkillFolder(path / "commands", origin, single_files=_commands) for path, origin in own]
    folders += [SkillFolder(each / ".claude/skills", Origin(folder=each)) for each in nested]
    return (yield from load_skills(ctx, rules, folders))


def config_folders(ctx: CheckContext, agent: ClaudeAgent) -> list[tuple[Path, Origin]]:
    """The user's folder, and then each .claude from the start folder up to the checkout's root."""
    user = (
        [(agent.state_folder, Origin("user", borrowed=not agent.stands_for_user))]
        if agent.state_folder
        else []
    )
    chain = chain_to(ctx.disk, agent.start_folder) if agent.start_folder else ()
    return [
        *user,
        *((each / ".claude", Origin()) for each in reversed(chain) if each != ctx.environment.home),
    ]


def _commands(files: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each command with its name. A SKILL.md stands for its folder, and hides the files beside it."""
    skills = {os.path.dirname(each): each for each in files if os.path.basename(each).lower() == "skill.md"}
    for file in (each for each in files if each.endswith(".md")):
        if (folder := os.path.dirname(file)) not in skills:
            yield file, file.removesuffix(".md").replace("/", ":")
        elif skills[folder] == file:
            yield file, folder.replace("/", ":") or "commands"


def _describe(overrides: dict[str, Any], switch: str | None, file: Candidate) -> Skill | Miss:
    text = file.head.decode(errors="replace")
    header, body = split_front_matter(text)
    fields, override = fields_in(header), overrides.get(file.name)
    if switch:
        return Miss("switched off", switch)
    if override in ("off", "user-invocable-only"):
        return Miss("switched off", f"skillOverrides sets it to {override}")
    if is_set(fields, "disable-model-invocation"):
        return Miss("switched off", "disable-model-invocation leaves it to the user to call")
    is_skill = "skills" in file.entry.path.parts[-3:-2]
    if is_skill and (paths := paths_in(fields)):
        return Skill(file.name, "", remark=f"listed {when_matching(paths)}", waits_for="path rule")
    if override == "name-only":
        return Skill(file.name, "", False, "skillOverrides lists only its name")
    written = text_in(fields, "description")
    description = " - ".join(filter(None, [written or _first_line(body), text_in(fields, "when_to_use")]))
    if not written:
        return _bare(
            file,
            description,
            has_one=re.search(r"(?m)^description:[ \t]*\S", header or text[:1000]) is not None,
        )
    if len(description) > _LONGEST_DESCRIPTION:
        remark = f"its description is cut at {_LONGEST_DESCRIPTION:,} characters"
        return Skill(file.name, description[:_LONGEST_DESCRIPTION], False, remark)
    return Skill(file.name, description)


def _bare(file: Candidate, first_line: str, *, has_one: bool) -> Skill:
    """A skill that is listed with its first line. That is a fault where its author wrote a description."""
    why = "the host cannot read its frontmatter" if has_one else "it has no description"
    message = f"{shown_setting(file.name)} is listed without its description, because {why}."
    faults = [Problem(_BARE, message, file.entry.path, 1)] if has_one else []
    return Skill(file.name, first_line, False, f"{why}, so its first line stands in", faults=faults)


def _first_line(body: str) -> str:
    return next(
        (line.lstrip("# ")[:_LONGEST_FIRST_LINE] for line in map(str.strip, body.split("\n")) if line),
        "Skill",
    )


def _budget(ctx: CheckContext, agent: ClaudeAgent) -> _Budget:
    chosen = variable(ctx, agent, "SLASH_COMMAND_TOOL_CHAR_BUDGET")
    if chosen.isdecimal() and len(chosen) < 10 and int(chosen):
        return _Budget(int(chosen), int(chosen), "SLASH_COMMAND_TOOL_CHAR_BUDGET")
    share = effective(ctx.disk, agent.settings_files, "skillListingBudgetFraction")[0]
    share = share if isinstance(share, int | float) and 0 < share <= 1 else _USUAL_SHARE
    model = (
        variable(ctx, agent, "ANTHROPIC_MODEL")
        or str(effective(ctx.disk, agent.settings_files, "model")[0]).lower()
    )
    if _CURRENT_MODEL.fullmatch(model):
        window = _CURRENT_WINDOW
    elif _OLDER_MODEL.fullmatch(model):
        window = _LARGEST_WINDOW if model.endswith("[1m]") else _OLDER_WINDOW
    else:
        return _Budget(
            int(share * _CURRENT_WINDOW),
            int(share * _LARGEST_WINDOW),
            "assuming the default model, with a window of 1M tokens",
        )
    return _Budget(int(share * window), int(share * window), f"for {shown_setting(model)}")


def _fit(budget: _Budget, skills: Sequence[Skill]) -> Fit:
    """Every name stays. Each description is added in turn if it still fits."""
    needed = _BUILT_IN + sum(len(f"- {each.name}\n") for each in skills)
    room, entries, shortened = budget.characters - needed, [], set()
    for at, skill in enumerate(skills):
        extra = f": {skill.description}" if skill.description else ""
        needed += len(extra)
        if extra and len(extra) > room:
            shortened.add(at)
            extra = ""
        room -= len(extra)
        entries.append(f"- {skill.name}{extra}")
    words = f"{budget.characters:,} characters ({budget.basis})"
    return Fit(entries, frozenset(shortened), words, needed > budget.at_most, _ADVICE)
