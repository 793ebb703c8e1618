"""What Claude Code does with an instruction file: the settings that keep it out, and what it loads of it."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Lines, Source
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import is_within
from memory_doctor.files.globs import LARGEST_GLOB, glob_matches, glob_size
from memory_doctor.files.parsers import Malformed, dig, is_strings, parse_json
from memory_doctor.hosts.claude_code.agents import ClaudeAgent, config_folder
from memory_doctor.hosts.claude_code.body import Body, swallowed, too_large
from memory_doctor.hosts.claude_code.deny_rules import DenyRule, deny_rules
from memory_doctor.hosts.claude_code.imports import is_importable, mentions, spellings
from memory_doctor.hosts.claude_code.settings import effective, user_settings
from memory_doctor.instructions.front_matter import fields_of
from memory_doctor.instructions.loader import TOO_MANY
from memory_doctor.instructions.rules import (
    DANGLING,
    Contents,
    ImportRules,
    Mention,
    Miss,
    Origin,
    Rules,
    when_matching,
)
from memory_doctor.notes.tree import Note, note_text
from memory_doctor.offsets import JS_WHITESPACE

T = TypeVar("T")
MANAGED_ONLY, CLAUDE_MD_ONLY, BOTH = "managed-only", "claude-md", "claude-md-and-agents-md"
_OPTIONS = ("pluginConfigs", "agents-md@builtin", "options")
_OLDER_MODES = {"none": MANAGED_ONLY, "claude": CLAUDE_MD_ONLY, "both": BOTH}
_APPROVAL = "hasClaudeMdExternalIncludesApproved"
# The host's state file keeps a record of every project, and outgrows a settings file.
_MOST_STATE_BYTES = 64 * 1024 * 1024
# Every pattern is held against every instruction file.
_MOST_PATTERN_CHARACTERS = 20_000
_MOST_MENTIONS = 2000
_NOT_APPROVED = Miss(
    "not approved",
    "it lies outside the start folder, and such files are not approved for this project",
    f"Move the file into the project, or set {_APPROVAL} to true for this project in ~/.claude.json. "
    "Claude Code asks for that approval only once.",
)


def rules_under(policy: "Policy", disk: Disk) -> Rules:
    return Rules(
        refuses=policy.refuses,
        rejects=lambda entry: too_large(entry.path, entry.target.size) if entry.target else None,
        parse=lambda note, origin: _contents(parsed(disk, note), note, origin),
        imports=ImportRules(4, spellings, is_importable, policy.refuses_outside),
        takes_each_once=True,
    )


class Policy:
    """The settings that decide whether an instruction file may load."""

    def __init__(self, ctx: CheckContext, agent: ClaudeAgent) -> None:
        self._ctx, self._agent = ctx, agent
        # Whether some patterns were passed over, so that a file may be taken to load although it does not.
        self.has_too_many_patterns = False
        self.config = agent.state_folder or config_folder(ctx.environment)

    def refuses(self, entry: Entry, origin: Origin) -> Miss | None:
        path = entry.path
        if not entry.is_file:
            return DANGLING if entry.is_link and entry.target is None else None
        names = {str(path), self._ctx.disk.real(path)} if origin.is_rule else {str(path)}
        names = {str(self._agent.paths.inside(name)) for name in names} if self._agent.paths else names
        if origin.scope != "managed" and any(glob_matches(p, name) for name in names for p in self._patterns):
            return Miss("switched off", "claudeMdExcludes matches it")
        for rule in self._read_rules if origin.scope == "project" else ():
            if not rule.paths or rule.paths.covers(path):
                detail = f"rule {rule.number} of permissions.deny in {rule.file.name} forbids reading it"
                advice = "Narrow that rule, unless the file is meant to stay out of the prompt."
                return Miss("switched off", detail, advice)
        return None

    def refuses_outside(self, path: Path, origin: Origin) -> Miss | None:
        """Why the host does not follow a project's import, or a rule's link, out of the start folder."""
        disk, start, project = self._ctx.disk, self._agent.start_folder, self._ctx.project
        if start and project and origin.folder and not is_within(origin.folder, start):
            start = project.root  # it could load only from there
        if origin.scope != "project" or start is None or is_within(disk.real(path), disk.real(start)):
            return None
        if self._approves_outside is None:
            return Miss("not checked", "its approval is in .claude.json, which cannot be read")
        return None if self._approves_outside else _NOT_APPROVED

    @cached_property
    def mode(self) -> str:
        """The option `instructionFiles`, which a project's settings cannot set."""
        agent, disk = self._agent, self._ctx.disk
        files = [*([user_settings(agent.state_folder)] if agent.state_folder else []), *agent.managed_files]
        mode, older = (
            effective(disk, files, *_OPTIONS, key)[0] for key in ("instructionFiles", "projectInstructions")
        )
        return str(mode) if mode else _OLDER_MODES.get(str(older), "")

    @cached_property
    def _approves_outside(self) -> bool | None:
        """Whether the user let this project load files from outside it. None if that cannot be read."""
        disk = self._ctx.disk
        is_moved = self.config == self._ctx.environment.path_in("CLAUDE_CONFIG_DIR")
        is_default = self.config.name == ".claude" and not is_moved
        path = (self.config.parent if is_default else self.config) / ".claude.json"
        if disk.look(path).is_missing:
            return False
        try:
            approved = disk.derive((_APPROVAL, path), [path], lambda: _approved_projects(disk, path))
        except (Malformed, OSError):
            return None
        project = self._agent.project
        return project is not None and str(self._agent.paths.inside(project)) in approved

    @cached_property
    def _patterns(self) -> list[str]:
        """The patterns of `claudeMdExcludes`. The lists of all the settings files add up."""
        disk = self._ctx.disk
        lists = (effective(disk, [file], "claudeMdExcludes")[0] for file in self._agent.settings_files)
        patterns = [pattern for each in lists if is_strings(each) for pattern in each]
        return self._affordable(patterns, str)

    @cached_property
    def _read_rules(self) -> list[DenyRule]:
        rules = [rule for rule in deny_rules(self._ctx, self._agent) if rule.tool == "Read"]
        return self._affordable(rules, lambda rule: rule.paths.glob if rule.paths else "")

    def _affordable(self, patterns: list[T], glob_of: Callable[[T], str]) -> list[T]:
        kept, room = [], _MOST_PATTERN_CHARACTERS
        for each in patterns:
            if (room := room - (size := glob_size(glob_of(each))) - 1) < 0:
                break
            kept += [each] if size <= LARGEST_GLOB else []
        self.has_too_many_patterns |= len(kept) < len(patterns)
        return kept


def _approved_projects(disk: Disk, state_file: Path) -> set[str]:
    data = disk.read(state_file, limit=_MOST_STATE_BYTES, follow=True)
    projects = dig(parse_json(data.decode("utf-8-sig", "replace")), "projects") or {}
    if not isinstance(projects, dict):
        raise Malformed("of the wrong shape")
    return {key for key, record in projects.items() if dig(record, _APPROVAL)}


class Parsed(NamedTuple):
    # Of the text that the host would load; None where nothing is left of the file.
    digest: str | None
    stripped: tuple[Lines, ...]
    swallowed_line: int | None
    paths: tuple[str, ...]
    mentions: tuple[Mention, ...]


def parsed(disk: Disk, note: Note) -> Parsed:
    return disk.derive((_parse, note.path), [note.path], lambda: _parse(note_text(disk, note)))


def _contents(found: Parsed, note: Note, origin: Origin) -> Contents:
    faults = []
    if found.swallowed_line and note.path.endswith(".md"):
        faults.append(swallowed(note.path, found.swallowed_line))
    if len(found.mentions) >= _MOST_MENTIONS:
        message = f"Imports beyond the first {_MOST_MENTIONS:,} in this file were not followed."
        faults.append(Problem(TOO_MANY, message, note.path, key="imports"))
    source = Source(note.path, "instructions", "loaded", note=note, stripped=found.stripped)
    if origin.is_rule and found.paths:
        source = source._replace(fate="on_demand", reason="path rule", detail=when_matching(found.paths))
    return Contents(source, found.digest is not None, found.mentions, faults)


def _parse(whole: str) -> Parsed:
    body = Body(whole)
    text = body.text.strip(JS_WHITESPACE)
    return Parsed(
        hashlib.sha256(text.encode()).hexdigest() if text else None,
        body.stripped_lines(),
        body.swallowed_line(),
        paths_in(fields_in(body.header)) if "paths" in body.header else (),
        tuple(islice(mentions(body), _MOST_MENTIONS)),
    )


def fields_in(header: str) -> dict[str, Any] | None:
    """The fields of frontmatter. Unlike YAML, the host allows tabs."""
    return fields_of(header.replace("\t", "  "))


def paths_in(fields: dict[str, Any] | None) -> tuple[str, ...]:
    """The patterns to which frontmatter ties a rule or a skill. It has none if they cover everything."""
    value = dig(fields, "paths")
    values = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
    patterns = {part.strip().removesuffix("/**") for each in values for part in each.split(",")}
    return tuple(values) if patterns - {"", "**"} else ()
