"""Recognises what a folder given by path is to Claude Code."""

import re
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.memory import ROOT_NAMES
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.claude_code.agents import KIND, SUBAGENT_FOLDERS, ClaudeAgent
from memory_doctor.hosts.claude_code.projects import Projects
from memory_doctor.hosts.claude_code.roster import agents_in
from memory_doctor.patterns import lazy_pattern

_SAMPLED_FILES = 10
_SAMPLED_BYTES = 4096
_TOPIC_NAME = lazy_pattern(r"(?:user|feedback|project|reference)[_-].+\.md")
_TOPIC_HEADER = lazy_pattern(
    rb"(?:\xef\xbb\xbf)?---[ \r]*\n(?:.*\n){0,20}?(?:name|description) *:", re.IGNORECASE
)
_INDEX_ROW = lazy_pattern(rb"^(?:\xef\xbb\xbf)?[-*] \[[^\n]{1,300}?\]\((?:\./)?[^/\n()]+\.md\)", re.MULTILINE)


def recognises(folder: Path, disk: Disk) -> bool:
    tests = (_is_plugin, _is_config, _is_project_memory, _is_key_folder, _holds_topic_files, _is_project)
    return folder.parent.name in SUBAGENT_FOLDERS or any(test(folder, disk) for test in tests)


def at_path(folder: Path, name: str, environment: Environment, disk: Disk) -> list[ClaudeAgent]:
    if _is_plugin(folder, disk):
        return [ClaudeAgent(name, KIND, folder, role="plugin")]
    if folder.name == ".claude" and not _is_config(folder, disk):
        return [ClaudeAgent(name, KIND, folder, project=folder.parent, role="settings")]
    if _is_config(folder, disk):
        return agents_in(folder, name, environment, disk)
    memory = folder / "memory" if _is_key_folder(folder, disk) else folder
    if _is_project_memory(memory, disk):
        agent = replace(
            Projects(memory.parents[2], KIND, environment, disk).under_key(memory.parent.name), id=name
        )
        moved = agent.workspace != memory
        return [replace(agent, workspace=memory, partition="", former_homes=()) if moved else agent]
    if _is_project(folder, disk):
        return [ClaudeAgent(name, KIND, folder, project=folder, role="settings")]
    return [
        ClaudeAgent(
            name, KIND, folder, role="subagent" if folder.parent.name in SUBAGENT_FOLDERS else "memory"
        )
    ]


def _is_plugin(folder: Path, disk: Disk) -> bool:
    signs = (".claude-plugin/plugin.json", "hooks/hooks.json")
    return folder.name != ".claude" and any(disk.look(folder / sign).exists for sign in signs)


def _is_config(folder: Path, disk: Disk) -> bool:
    keys = disk.names_or_none(folder / "projects")
    return any(key.startswith("-") for key in keys) or (bool(keys) and folder.name == ".claude")


def _is_key_folder(folder: Path, disk: Disk) -> bool:
    return _is_project_memory(folder / "memory", disk) and disk.look(folder / "memory").exists


def _is_project_memory(folder: Path, disk: Disk) -> bool:
    under_projects = folder.name == "memory" and folder.parent.parent.name == "projects"
    return under_projects and (folder.parent.name.startswith("-") or folder.parents[2].name == ".claude")


def _is_project(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    is_settings_folder = folder.name == ".claude"
    holds_memory = names & ROOT_NAMES or _holds_topic_files(folder, disk)
    return is_settings_folder or (bool(names & {".claude", "CLAUDE.md"}) and not holds_memory)


def _holds_topic_files(folder: Path, disk: Disk) -> bool:
    names = disk.names_or_none(folder)
    if "memory" in names:
        return False
    topics = sorted(name for name in names if name.endswith(".md") and name != "MEMORY.md")
    starts = (disk.start_of(folder / name, _SAMPLED_BYTES) for name in topics[:_SAMPLED_FILES])
    return (
        any(map(_TOPIC_NAME.fullmatch, topics))
        or bool(_INDEX_ROW.search(disk.start_of(folder / "MEMORY.md", _SAMPLED_BYTES)))
        or any(map(_TOPIC_HEADER.match, starts))
    )
