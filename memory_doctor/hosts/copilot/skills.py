"""Where Copilot finds skills, commands and custom agents, and how many skills its listing holds."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby, product
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.copilot.definitions import HIDDEN, custom_agent_in, skill_in
from memory_doctor.hosts.copilot.discovery import AGENTS, COMMANDS, SKILLS, folders_above, shared_skills
from memory_doctor.hosts.copilot.settings import SKILLS_VARIABLE, Settings, folders_in
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import (
    FILE,
    Candidate,
    Fit,
    Skill,
    SkillFolder,
    SkillRules,
    unlisted,
)
from memory_doctor.offsets import utf16_length

_BUDGET_VARIABLE, _DEFAULT_BUDGET = "SKILL_CHAR_BUDGET", 15_000
# What the two skills that come with Copilot take of the budget. They go before the commands.
_BUILT_IN_CHARACTERS = 769
_ENTRY = "<skill>\n  <name>{}</name>\n  <description>{}</description>\n  <location>{}</location>\n</skill>"
_ADVICE = f"Shorten the descriptions, name skills under disabledSkills, or raise {_BUDGET_VARIABLE}."
_AGENT_ADVICE = "Begin the file with a quoted `description`, between two lines of `---`."
_LEADS_OUT = unlisted(
    "a folder in a project's skillDirectories cannot lead out of the project",
    "Put the skill in the link's place.",
)
_FIELD = re.compile(rb"(?m)^(?:name|description):")


class _Place(NamedTuple):
    folder: SkillFolder
    # The listing is sorted by name within each run of folders of one group.
    group: str
    # What the listing says of where a skill lies.
    location: str


def examine_skills(ctx: CheckContext, agent: CodingAgent, settings: Settings) -> Checking[list[Source]]:
    places = [
        each
        for each in _places(ctx, agent, settings)
        if each.folder.path not in settings.ignored_skill_folders
    ]
    hidden: set[str] = set()

    def describe(file: Candidate) -> Skill | Miss:
        is_by_setting = any(map(file.entry.path.is_relative_to, settings.projects_skill_folders))
        if is_by_setting and not is_within(ctx.disk.real(file.entry.path), agent.chain[0]):
            return _LEADS_OUT
        name, verdict = skill_in(file.head, file.name, is_command=file.entry.path.name != FILE)
        if name in settings.disabled_skills:
            return Miss("switched off", "disabledSkills names it")
        if name in hidden:
            return Miss("shadowed", "another of the same name takes its place")
        hidden.update([name] if verdict is HIDDEN and not file.origin.folder else ())
        return _quiet_if_anothers(agent, file, verdict)

    rules = SkillRules(describe, partial(_fit, _budget(ctx), places), range(100), top_hides_others=True)
    return load_skills(ctx, rules, [each.folder for each in places])


def _places(ctx: CheckContext, agent: CodingAgent, settings: Settings) -> Iterator[_Place]:
    user = Origin("user", borrowed=bool(agent.chain))
    for path, group in _on_the_chain(ctx, agent, SKILLS):
        yield _Place(
            SkillFolder(path, user if path in shared_skills(ctx.environment) else Origin()), group, "project"
        )
    for path in (agent.state_folder / "skills", *shared_skills(ctx.environment)):
        yield _Place(SkillFolder(path, user), str(path), "user")
    for path in (
        *folders_in(ctx.environment, SKILLS_VARIABLE, agent.start_folder),
        *settings.users_skill_folders,
    ):
        yield _Place(SkillFolder(path, user), "custom", "custom")
    yield from (_Place(SkillFolder(path), "custom", "custom") for path in settings.projects_skill_folders)
    for path, group in _on_the_chain(ctx, agent, [COMMANDS]):
        yield _Place(SkillFolder(path, single_files=_commands), f"commands {group}", "project")
    for folder in ctx.project.folders_with((SKILLS[0], ".agents", ".claude")) if ctx.project else ():
        yield from (_Place(SkillFolder(folder / name, Origin(folder=folder)), "", "") for name in SKILLS)


def _on_the_chain(ctx: CheckContext, agent: CodingAgent, names: Sequence[str]) -> Iterator[tuple[Path, str]]:
    """Each name in each folder, nearest first, with its group. Copilot leaves the user's .claude alone."""
    folders = [*reversed(agent.chain), *folders_above(agent, ctx.environment, ctx.disk)]
    for name, folder in product(names, folders):
        if (folder / name).parent != ctx.environment.home / ".claude":
            yield folder / name, "start" if folder == agent.start_folder else "above"


def _commands(files: Sequence[str]) -> Iterator[tuple[str, str]]:
    return ((each, each[:-3]) for each in files if "/" not in each and each.endswith(".md"))


def _budget(ctx: CheckContext) -> int:
    chosen = ctx.environment.variables.get(_BUDGET_VARIABLE, "")
    return int(chosen) if re.fullmatch("[1-9][0-9]{0,9}", chosen) else _DEFAULT_BUDGET


def _fit(budget: int, places: Sequence[_Place], skills: Sequence[Skill]) -> Fit:
    """From the first skill that does not fit, Copilot lists only names."""
    homes = {each.folder.path: each for each in reversed(places)}
    own = [next(homes[each] for each in skill.path.parents if each in homes) for skill in skills]
    runs = groupby(range(len(skills)), key=lambda at: own[at].group)
    order = [at for _, run in runs for at in sorted(run, key=lambda at: skills[at].name)]
    entries = [
        _ENTRY.format(skill.name, html.escape(skill.description), place.location)
        for skill, place in zip(skills, own, strict=True)
    ]
    totals = accumulate(utf16_length(entries[at]) + 1 for at in order)
    named_only = frozenset(
        at
        for at, total in zip(order, totals, strict=True)
        if total + _BUILT_IN_CHARACTERS * bool(own[at].folder.single_files) > budget
    )
    shown = [skills[at].name if at in named_only else entry for at, entry in enumerate(entries)]
    return Fit(shown, named_only, f"{budget:,} characters", advice=_ADVICE)


def examine_custom_agents(ctx: CheckContext, agent: CodingAgent) -> Checking[list[Source]]:
    """The custom agents, which Copilot lists in the description of a tool. The user's win."""
    folders = [
        (agent.state_folder / "agents", Origin("user", borrowed=bool(agent.chain))),
        *((path, Origin()) for path, _ in _on_the_chain(ctx, agent, AGENTS)),
    ]
    for folder in ctx.project.folders_with(AGENTS) if ctx.project else ():
        folders += [(folder / name, Origin(folder=folder)) for name in AGENTS]
    rules = SkillRules(partial(_describe_agent, agent), are_skills=False)
    return load_skills(ctx, rules, [SkillFolder(*each, single_files=_agent_files) for each in folders])


def _agent_files(files: Sequence[str]) -> Iterator[tuple[str, str]]:
    visible = (each for each in files if each.endswith(".md") and "/." not in f"/{each}")
    return ((each, each.removesuffix(".md").removesuffix(".agent")) for each in visible)


def _describe_agent(agent: CodingAgent, file: Candidate) -> Skill | Miss:
    verdict = custom_agent_in(file.head, file.name)
    if isinstance(verdict, Miss) and verdict.advice:
        # A README, or a page that an agent reads, is no definition.
        is_meant = file.entry.path.name.endswith(".agent.md") or _FIELD.search(file.head[:1000])
        advice = _AGENT_ADVICE if verdict.advice == verdict.code.advice else verdict.advice
        verdict = replace(verdict, code=IGNORED, advice=advice if is_meant else None)
    return _quiet_if_anothers(agent, file, verdict)


def _quiet_if_anothers(agent: CodingAgent, file: Candidate, verdict: Skill | Miss) -> Skill | Miss:
    """Copilot refuses much that other hosts accept. That is no news where nobody uses it."""
    is_anothers = not agent.is_used and not agent.is_written_for(file.entry.path)
    return replace(verdict, advice=None) if is_anothers and isinstance(verdict, Miss) else verdict
