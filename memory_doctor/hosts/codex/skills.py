"""Codex's skills. By default its prompt lists only their names and paths."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import Malformed, dig, parse_yaml, read_document
from memory_doctor.hosts.codex.config import Config
from memory_doctor.hosts.codex.discovery import CodexAgent
from memory_doctor.instructions.front_matter import fields_of, text_in
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import Candidate, Fit, Skill, SkillFolder, SkillRules, unlisted

_FOLDERS = (".codex", ".agents")
_LONGEST_NAME, _LONGEST_DESCRIPTION = 64, 1024
_SHARE = 0.02
_USUAL_WINDOW, _LARGEST_WINDOW = 272_000, 1_050_000
# What the skills that come with Codex take of the budget.
_BUILT_IN_TOKENS = 50
# The table of the skills' folders counts where it is longer than this.
_FREE_TABLE_TOKENS = 35
_HEADER = re.compile(rb"[ \t]*---[ \t\r]*\n(.*?)^[ \t]*---[ \t\r]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"(?m)^(name|description):")
_ADVICE = (
    "Switch off the skills that you do not use under [[skills.config]], or raise skills.max_context_tokens."
)


def examine_skills(ctx: CheckContext, agent: CodexAgent, config: Config) -> Checking[list[Source]]:
    folders = list(_folders(ctx, agent))
    fit = partial(_fit, config, folders)
    rules = SkillRules(
        partial(_describe, ctx, config), fit, range(7), enters_skills=True, has_unique_names=False
    )
    return load_skills(ctx, rules, folders)


def _folders(ctx: CheckContext, agent: CodexAgent) -> Iterator[SkillFolder]:
    user = Origin("user", borrowed=agent.layout is not None)
    yield SkillFolder(agent.state_folder / "skills", user, leaves_out=(".system/",))
    yield from [SkillFolder(agent.shared_skills, user)] if agent.shared_skills else []
    for folder in agent.layout.chain if agent.layout else ():
        yield from (SkillFolder(folder / name / "skills") for name in _FOLDERS)
    for folder in ctx.project.folders_with(_FOLDERS) if ctx.project else ():
        yield from (SkillFolder(folder / name / "skills", Origin(folder=folder)) for name in _FOLDERS)


def _fields(file: Candidate) -> dict[str, Any] | Miss:
    if file.entry.is_link:
        return unlisted("Codex passes over a SKILL.md that is a link", "Link to the skill's folder instead.")
    if file.head.startswith(codecs.BOM_UTF8):
        return unlisted("it begins with a byte order mark", "Save it as UTF-8 without that mark.")
    try:
        codecs.utf_8_decode(file.head, "strict", False)  # the head may end within a character
    except UnicodeDecodeError:
        return unlisted("it is not valid UTF-8", "Save it as UTF-8.")
    if (found := _HEADER.match(file.head)) is None:
        return unlisted("it does not begin with frontmatter between two lines of ---")
    fields, keys = fields_of(header := found[1].decode()), _KEY.findall(header)
    if fields is None or len(keys) > len(set(keys)) or not isinstance(fields.get("metadata") or {}, dict):
        return unlisted("Codex cannot read its frontmatter")
    return fields


def _describe(ctx: CheckContext, config: Config, file: Candidate) -> Skill | Miss:
    if isinstance(fields := _fields(file), Miss):
        return fields
    name, description = (
        text_in(fields, "name") or Path(ctx.disk.real(file.entry.path)).parent.name,
        text_in(fields, "description"),
    )
    if not description:
        return unlisted("it has no description")
    if len(name) > _LONGEST_NAME:
        return unlisted(f"its name has over {_LONGEST_NAME} characters", "Shorten the name.")
    if setting := _switched_off_by(ctx, config, file.entry.path, name):
        return Miss("switched off", setting)
    if config.get("features.omit_skill_descriptions") is not False:
        return Skill(name, "", False, "Codex lists only its name and path")
    if len(description) > _LONGEST_DESCRIPTION:
        remark = f"its description is cut at {_LONGEST_DESCRIPTION:,} characters"
        return Skill(name, description[:_LONGEST_DESCRIPTION], False, remark)
    return Skill(name, description)


def _switched_off_by(ctx: CheckContext, config: Config, path: Path, name: str) -> str | None:
    if config.get("skills.include_instructions") is False:
        return "skills.include_instructions is false"
    entries = dig(config.user.values, "skills", "config")
    for entry in reversed(entries if isinstance(entries, list) else []):
        named = dig(entry, "path")
        is_its_path = isinstance(named, str) and ctx.disk.real(
            ctx.environment.expand(named, config.user.path.parent)
        ) == ctx.disk.real(path)
        if is_its_path or dig(entry, "name") == name:
            if dig(entry, "enabled") is False:
                return "an entry of [[skills.config]] disables it"
            break
    with suppress(Malformed, OSError):
        policy = dig(read_document(ctx.disk, path.parent / "agents/openai.yaml", parse_yaml), "policy")
        if dig(policy, "allow_implicit_invocation") is False:
            return "its agents/openai.yaml leaves it to the user to call"
    return None


def _fit(config: Config, folders: Sequence[SkillFolder], skills: Sequence[Skill]) -> Fit:
    """Descriptions shrink evenly. Then skills go: the user's before the project's, and the last by name."""
    budget, at_most, basis = _budget(config)
    roots = {each.path: each.origin.scope == "user" for each in folders}
    homes = [next(each for each in skill.path.parents if each in roots) for skill in skills]
    order = sorted(range(len(skills)), key=lambda at: (roots[homes[at]], skills[at].name, skills[at].path))

    table = "".join(f"- `r0` = `{each}`\n" for each in {*homes, folders[0].path / ".system"})
    fixed = _BUILT_IN_TOKENS + max(0, len(table) // 4 + 1 - _FREE_TABLE_TOKENS)

    def entry(at: int, longest: int) -> str:
        skill = skills[at]
        words = filter(
            None,
            [
                f"- {skill.name}:",
                skill.description[:longest],
                f"(file: r0/{skill.path.relative_to(homes[at])})",
            ],
        )
        return " ".join(words)

    def totals(longest: int) -> list[int]:
        return list(
            accumulate(
                (len(entry(at, longest).encode(errors="replace")) // 4 + 1 for at in order),
                initial=fixed,
            )
        )

    needed, longest = totals(_LONGEST_DESCRIPTION)[-1], _LONGEST_DESCRIPTION
    if needed > budget:
        longest = max(0, bisect_right(range(longest), budget, key=lambda most: totals(most)[-1]) - 1)
    kept = set(order[: max(0, bisect_right(totals(longest), budget) - 1)])
    return Fit(
        [entry(at, longest) if at in kept else None for at in range(len(skills))],
        frozenset(at for at in kept if len(skills[at].description) > longest),
        f"{budget:,} tokens ({basis})",
        needed > at_most,
        _ADVICE,
    )


def _budget(config: Config) -> tuple[int, int, str]:
    """The tokens for the listing, the most that any model would have, and how the figure came about."""
    chosen, window = config.get("skills.max_context_tokens"), config.get("model_context_window")
    if type(chosen) is int and chosen > 0:
        return chosen, chosen, "skills.max_context_tokens"
    if type(window) is int and window > 0:
        return int(_SHARE * window), int(_SHARE * window), "2% of model_context_window"
    return (
        int(_SHARE * _USUAL_WINDOW),
        int(_SHARE * _LARGEST_WINDOW),
        "assuming a model with a window of 272K tokens",
    )
