"""Finds the rules in `permissions.deny` that keep the agent from saving a note, or a file from loading."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.context import CheckContext
from memory_doctor.files.fence import is_within
from memory_doctor.files.globs import glob_matches
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.settings import effective, user_settings

_RULE = re.compile(r"(Read|Edit|Write)(?:\((.{0,1000})\))?")
_MOST_RULES = 500
# A rule must cover any note, and not just one name.
_SAMPLE_NOTES = ("MEMORY.md", "topic.md")


class Denial(NamedTuple):
    # Completes "permissions.deny …". It does not quote a path rule, which may hold an absolute path.
    clause: str
    file: Path


class PathPattern(NamedTuple):
    """The paths that a rule covers.

    It reads like a line of a .gitignore, in any letter case: one that names a folder covers all in it.
    """

    base: Path | None
    glob: str

    def covers(self, path: Path) -> bool:
        if self.base is None or "{" in self.glob or not is_within(str(path), base := str(self.base)):
            return False
        name = str(path)[len(base) :].lstrip("/").lower()
        return glob_matches(self.glob, name) or glob_matches(f"{self.glob}/**", name)


class DenyRule(NamedTuple):
    tool: str
    # None for a rule that denies the tool altogether.
    paths: PathPattern | None
    file: Path
    number: int


def deny_rules(ctx: CheckContext, agent: ClaudeAgent) -> Iterator[DenyRule]:
    """The rules for the tools that read and write files. Those of all the settings files add up."""
    for file in agent.settings_files:
        rules, _ = effective(ctx.disk, [file], "permissions", "deny")
        for number, text in enumerate(rules[:_MOST_RULES] if isinstance(rules, list) else (), 1):
            if rule := _RULE.fullmatch(str(text)):
                tool, pattern = rule.groups()
                paths = None if pattern in (None, "*") else _path_pattern(ctx, agent, pattern, file)
                yield DenyRule(tool, paths, file, number)


def saving_denial(ctx: CheckContext, agent: ClaudeAgent) -> Denial | None:
    """The rule that keeps the agent from saving a note, if there is one.

    Either of Write and Edit can create a note, and both need leave to read. Write ignores path rules.
    """
    denied_tools = set()
    for tool, paths, file, number in deny_rules(ctx, agent):
        if paths is None:
            denied_tools.add(tool)
        elif tool != "Write" and all(paths.covers(agent.workspace / name) for name in _SAMPLE_NOTES):
            return Denial(f"covers the memory folder with rule {number}, for {tool}", file)
        if "Read" in denied_tools:
            return Denial("holds Read", file)
        if {"Write", "Edit"} <= denied_tools:
            return Denial("holds both Write and Edit", file)
    return None


def _path_pattern(ctx: CheckContext, agent: ClaudeAgent, pattern: str, file: Path) -> PathPattern:
    base, pattern = agent.working_folder, pattern.removeprefix("./")
    if pattern.startswith("//"):
        base, pattern = Path("/"), str(agent.paths.outside(pattern[1:])) if agent.paths else pattern[2:]
    elif pattern.startswith("~/"):
        base, pattern = ctx.environment.home, pattern[2:]
    elif pattern.startswith("/") and agent.state_folder and file == user_settings(agent.state_folder):
        base = agent.state_folder
    elif "/" not in pattern.rstrip("/"):
        pattern = f"**/{pattern}"
    return PathPattern(base, pattern.strip("/").lower())
