"""OpenCode's skills, agents and commands. It lists every skill and subagent whole, with no budget."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.checks.links import LINK_DEAD
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.opencode.config import (
    NO_PROJECT,
    Config,
    is_relative,
    merged,
    own_folders,
    switch,
    users_origin,
)
from memory_doctor.hosts.opencode.discovery import CLAUDES_SKILLS, OWN_FOLDER, SHARED_SKILLS, searched_folders
from memory_doctor.instructions.front_matter import fields_of, text_in
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import FILE, Candidate, Skill, SkillFolder, SkillRules, unlisted

_NO_SHARED = "OPENCODE_DISABLE_EXTERNAL_SKILLS"
_SWITCHES = {
    SHARED_SKILLS: (_NO_SHARED,),
    CLAUDES_SKILLS: (_NO_SHARED, "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"),
}
# Frontmatter that is never closed runs to the end of the file.
_HEADER = re.compile(r"\ufeff?---[ \t]*\r?(?=\n)(.*?)(\n---|\Z)", re.DOTALL)
_WITH_A_COLON = re.compile(r"(?m)^([A-Za-z_]\w*+)[ \t]*:[ \t]*+(?![\"'])([^\n:]*:.*)")
_KEY = re.compile(r"(?m)^([\w-]+):")
_MOST_PATHS = 50
_UNREADABLE = "OpenCode cannot read its frontmatter"
_DEAD = LINK_DEAD.without_cure("Correct the path, or remove it.")


class _Place(NamedTuple):
    folder: SkillFolder
    # What switches it off, as a clause.
    switch: str | None = None
    enters_dot_folders: bool = False


def examine_skills(ctx: CheckContext, agent: CodingAgent, config: Config) -> Checking[list[Source]]:
    """Of two skills with one name, the one that is read last wins. That is mostly the one found last."""
    places = [*_shared(ctx, agent), *_own(ctx, agent, "skill"), *(yield from _named(ctx, agent, config))][
        ::-1
    ]
    rules = SkillRules(
        partial(_describe, _Permission(config, "skill"), places),
        levels=range(sys.maxsize),
        enters_skills=True,
        enters_dot_folders=True,
    )
    return (yield from load_skills(ctx, rules, (each.folder for each in places)))


def examine_definitions(ctx: CheckContext, agent: CodingAgent, config: Config) -> Checking[list[Source]]:
    """The Markdown files that define agents and commands."""
    sources = []
    for kind in ("agent", "command"):
        places = list(_own(ctx, agent, kind))[::-1]
        describe = partial(_describe_definition, _Permission(config, "task"), places, kind)
        rules = SkillRules(describe, has_unique_names=False, are_skills=False)
        folders = (each.folder._replace(single_files=_definitions) for each in places)
        sources += yield from load_skills(ctx, rules, folders)
    return sources


def _nested(ctx: CheckContext, name: str) -> list[Path]:
    return ctx.project.folders_with({name.partition("/")[0]}) if ctx.project else []


def _shared(ctx: CheckContext, agent: CodingAgent) -> Iterator[_Place]:
    users = {ctx.environment.home: users_origin(agent)}
    folders = users | dict.fromkeys(searched_folders(agent, ctx.disk), Origin()) | users
    for name in (CLAUDES_SKILLS, SHARED_SKILLS):
        for folder, origin in (folders | {each: Origin(folder=each) for each in _nested(ctx, name)}).items():
            yield _Place(SkillFolder(folder / name, origin), switch(ctx.environment, *_SWITCHES[name]), True)


def _own(ctx: CheckContext, agent: CodingAgent, kind: str) -> Iterator[_Place]:
    nested = {each / OWN_FOLDER: Origin(folder=each) for each in _nested(ctx, OWN_FOLDER)}
    for folder, origin in (nested | own_folders(ctx, agent)).items():
        why = switch(ctx.environment, NO_PROJECT) if origin.scope == "project" else None
        yield from (_Place(SkillFolder(folder / name, origin), why) for name in (kind, f"{kind}s"))


def _named(ctx: CheckContext, agent: CodingAgent, config: Config) -> Checking[list[_Place]]:
    """The folders in `skills.paths`. They may hold other Markdown too."""
    if config.get("skills", "urls"):
        yield Skip("the skills in skills.urls", "the doctor never fetches a URL")
    layers = (each for each in config.layers[::-1] if dig(each.values, "skills", "paths") is not None)
    if (layer := next(layers, None)) is None:
        return []
    places, entries = [], layer.values["skills"]["paths"]
    if len(entries) > _MOST_PATHS:
        yield Skip("further folders of skills", f"there are over {_MOST_PATHS}", blocked=True)
    for entry in (yield from layer.paths_among(entries[:_MOST_PATHS])):
        path = ctx.environment.expand(entry, agent.start_folder or agent.state_folder)
        if (is_relative(entry) and not agent.chain) or not ctx.disk.can_see(path):
            continue
        if ctx.disk.look(path).is_directory:
            origin = Origin() if is_relative(entry) else layer.origin
            places.append(_Place(SkillFolder(path, origin, single_files=_skill_files)))
        elif not layer.origin.borrowed:
            message = "An entry of skills.paths names no folder. A relative one begins at the start folder."
            yield Problem(_DEAD, message, layer.path, layer.line_of(entry), key=entry)
    return places


def _skill_files(files: Sequence[str]) -> list[tuple[str, str]]:
    return [(each, Path(each).parent.name) for each in files if os.path.basename(each) == FILE]


def _definitions(files: Sequence[str]) -> list[tuple[str, str]]:
    return [(each, each.removesuffix(".md")) for each in files if each.endswith(".md")]


class _Permission:
    """The default agent's rules for one tool. The last that matches a name decides."""

    def __init__(self, config: Config, tool: str) -> None:
        agent = ("agent", str(config.get("default_agent") or "build"))
        tables = (
            merged(_as_permission(config.get(*at, "tools")), config.get(*at, "permission") or {})
            for at in ((), agent)
        )
        self._rules = [
            rule
            for table in tables
            for key, value in _as_table(table).items()
            if _matches(tool, key)
            for rule in _as_table(value).items()
        ][::-1]

    def denies(self, name: str) -> bool:
        return next((action == "deny" for pattern, action in self._rules if _matches(name, pattern)), False)


def _as_permission(tools: Any) -> dict[str, str]:
    return (
        {key: "deny" if value is False else "allow" for key, value in tools.items()}
        if isinstance(tools, dict)
        else {}
    )


def _as_table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"*": value}


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def _fields(file: Candidate) -> dict[str, Any] | None:
    """The frontmatter, or None if it is broken. On a second try, a value with a colon is plain text."""
    found = _HEADER.match(file.head.decode(errors="replace"))
    if found is None:
        return {}
    keys = _KEY.findall(header := found[1])
    if len(keys) > len(set(keys)):
        return None
    fields = fields_of(header, ())
    if fields is None and found[2] and found[0].startswith(("---\n", "---\r")):
        return fields_of(_WITH_A_COLON.sub(r"\1: |-\n  \2", header), ())
    return fields


def _kept_out(places: Sequence[_Place], file: Candidate, *, has_dot_rule: bool) -> Miss | None:
    """Why no folder that holds this file gives it to OpenCode."""
    path, miss = file.entry.path, None
    for place in (each for each in places if path.is_relative_to(each.folder.path)):
        is_hidden = any(part[0] == "." for part in path.relative_to(place.folder.path).parts)
        if place.switch:
            miss = Miss("switched off", place.switch)
        elif is_hidden and has_dot_rule and not place.enters_dot_folders:
            miss = miss or Miss(
                "wrong place", "OpenCode does not enter a folder here whose name begins with a dot"
            )
        else:
            return None
    return miss


def _describe(permission: _Permission, places: Sequence[_Place], file: Candidate) -> Skill | Miss:
    if miss := _kept_out(places, file, has_dot_rule=True):
        return miss
    if (fields := _fields(file)) is None:
        return unlisted(
            _UNREADABLE,
            "Put each value that has a bracket, a quote or a colon in quotes, and give no key twice.",
        )
    if not fields:
        return unlisted("it does not begin with frontmatter between two lines of ---")
    for key in ("name", "description"):
        if not isinstance(fields.get(key), str):
            return unlisted(f"its {key} is not text" if fields.get(key) else f"it has no {key}")
    if permission.denies(fields["name"]):
        return Miss("switched off", "the config's permission denies it")
    return Skill(fields["name"], fields["description"])


def _describe_definition(
    permission: _Permission, places: Sequence[_Place], kind: str, file: Candidate
) -> Skill | Miss:
    if miss := _kept_out(places, file, has_dot_rule=False):
        return miss
    if (fields := _fields(file)) is None:
        return Miss("refused", _UNREADABLE, "Correct the YAML between the two lines of ---.", code=IGNORED)
    name = text_in(fields, "name") or file.name
    if fields.get("disable") is True:
        return Miss("switched off", "its frontmatter disables it")
    mode = fields.get("mode", "primary" if name in ("build", "plan") else "all")
    if kind == "command" or mode == "primary" or permission.denies(name):
        return Skill(name, "", remark=f"when the user calls this {kind}", waits_for="in the folder")
    return Skill(name, text_in(fields, "description"))
