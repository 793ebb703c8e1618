"""Finds the rules in `permissions.deny` that keep the agent from saving a note."""

import re
from pathlib import Path
from typing import NamedTuple

from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.settings import effective, user_settings
from memory_doctor.scan.globs import glob_matches

_RULE = re.compile(r"(Read|Edit|Write)(?:\((.{0,1000})\))?")
# A rule must cover any note, and not just one name.
_SAMPLE_NOTES = ("MEMORY.md", "topic.md")


class Denial(NamedTuple):
    # Completes "permissions.deny …". It does not quote a path rule, which may hold an absolute path.
    clause: str
    file: Path


def saving_denial(visit: Visit, agent: ClaudeAgent) -> Denial | None:
    """Either of Write and Edit can create a note, and both need leave to read. Write ignores path rules."""
    denied_tools = set()
    for file in agent.settings_files:
        rules, _ = effective(visit.disk, [file], "permissions", "deny")
        for number, text in enumerate(rules if isinstance(rules, list) else (), 1):
            if not (rule := _RULE.fullmatch(str(text))):
                continue
            tool, pattern = rule.groups()
            if pattern in (None, "*"):
                denied_tools.add(tool)
            elif tool != "Write" and _covers_memory(visit, agent, pattern, file):
                return Denial(f"covers the memory folder with rule {number}, for {tool}", file)
            if "Read" in denied_tools:
                return Denial("holds Read", file)
            if {"Write", "Edit"} <= denied_tools:
                return Denial("holds both Write and Edit", file)
    return None


def _covers_memory(visit: Visit, agent: ClaudeAgent, pattern: str, file: Path) -> bool:
    """Rules read like lines of a .gitignore, in any letter case: one that names a folder covers all in it."""
    base: Path | None = agent.project
    if pattern.startswith("//"):
        base, pattern = Path("/"), pattern[2:]
    elif pattern.startswith("~/"):
        base, pattern = visit.environment.home, pattern[2:]
    elif pattern.startswith("/") and agent.state_folder and file == user_settings(agent.state_folder):
        base = agent.state_folder
    elif "/" not in pattern.rstrip("/"):
        pattern = f"**/{pattern}"
    if base is None or not agent.workspace.is_relative_to(base) or "{" in pattern:
        return False
    notes = [(agent.workspace / name).relative_to(base) for name in _SAMPLE_NOTES]
    glob = pattern.strip("/").lower()
    return all(
        any(glob_matches(glob, str(path).lower()) for path in (note, *note.parents[:-1])) for note in notes
    )
