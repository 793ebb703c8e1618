"""Walks a project for the files that look meant for an agent, and a folder of skills for its Markdown.

Both go past `Disk`, so that the hook need not ask again about every folder. Call them through `Disk.survey`.
"""

import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from memory_doctor import limits
from memory_doctor.files.gitignore import Ignores

# The folders in which hosts keep a project's settings, rules and skills.
_HOST_FOLDER = (
    r"\.(?:agents?|amazonq|augment|claude|clinerules|codex|continue|cursor|gemini|junie|kiro|opencode|roo"
    r"|trae|windsurf)"
)
HOST_FOLDER = re.compile(_HOST_FOLDER)
# In exactly these capitals, since a docs/agents.md is a page about agents.
_MEANT_FOR_AN_AGENT = re.compile(
    r"(?:.*/)?(?:(?:AGENTS?|CLAUDE|GEMINI|HERMES|QWEN|WARP|\.hermes)(?:\.local|\.override)?\.md|SKILL\.md"
    r"|copilot-instructions\.md|\.(?:cursor|windsurf|cline|roo)rules|\.junie/guidelines\.md"
    r"|\.github/(?:instructions|prompts|agents|chatmodes)/.*\.md|\.clinerules/.*\.md"
    rf"|{_HOST_FOLDER}/(?:rules[\w-]*|commands?|agents?|prompts|output-styles|steering)/.*\.mdc?)",
    re.DOTALL,
)
_ENDINGS = (".md", ".mdc", "rules")
_NEVER_ENTERED = frozenset({".git", ".hg", ".jj", "node_modules", "__pycache__"})
# A folder with one of these is another repository, or a virtual environment.
_NOT_THE_PROJECTS = frozenset({".git", "pyvenv.cfg"})
_ENTRIES_NEAR_THE_TOP = 1000
_MOST_LEFT_OUT = 20
MOST_ENTRIES_AMONG_SKILLS = 50_000


class Walk(NamedTuple):
    """What a walk has found. Each path is relative to its root."""

    files: tuple[str, ...] = ()
    # With those that git ignores or that are links, though neither is entered.
    host_folders: tuple[str, ...] = ()
    # The first folders, level by level: as many as can be listed again in a moment.
    near_the_top: tuple[str, ...] = ()
    # Some of the folders that could not be listed, or that lie past the limit.
    left_out: tuple[str, ...] = ()
    is_cut_short: bool = False


def walk_project(root: str) -> Walk:
    """Walk a project, level by level. It follows no link, and enters nothing that git ignores."""
    ignores, pending, seen = Ignores(Path(root)), deque([""]), 0
    files, host_folders, near, left_out = [], [], [], []
    while pending and seen < limits.FILES_PER_AGENT:
        folder = pending.popleft()
        if (entries := _entries(f"{root}/{folder}")) is None:
            left_out.append(folder)
            continue
        if folder and not _NOT_THE_PROJECTS.isdisjoint(entries):
            continue
        seen += len(entries)
        near += [folder] if seen <= _ENTRIES_NEAR_THE_TOP else []
        for name in sorted(entries):
            path = folder + name
            if name[0] == "." and HOST_FOLDER.fullmatch(name):
                host_folders.append(path)
            if entries[name].is_dir(follow_symlinks=False):
                is_entered = name not in _NEVER_ENTERED and not ignores.matches(path, is_folder=True)
                pending += [f"{path}/"] if is_entered else []
            elif name.endswith(_ENDINGS) and _MEANT_FOR_AN_AGENT.fullmatch(path):
                files.append(path)
    left_out = [*left_out, *pending][:_MOST_LEFT_OUT]
    return Walk(tuple(sorted(files)), tuple(host_folders), tuple(near), tuple(left_out), bool(pending))


def walk_skills(root: str) -> Walk:
    """List the Markdown files below a folder. As hosts do, it follows links, and enters each folder once."""
    pending, entered, seen = deque([""]), set[tuple[int, int]](), 0
    files, left_out = list[str](), list[str]()
    while pending and seen < MOST_ENTRIES_AMONG_SKILLS:
        folder = pending.popleft()
        try:
            status = os.stat(f"{root}/{folder}")
        except OSError:
            continue
        if (status.st_dev, status.st_ino) in entered:
            continue
        entered.add((status.st_dev, status.st_ino))
        entries = _entries(f"{root}/{folder}")
        left_out += [folder] if entries is None else []
        seen += len(entries or ())
        # Real folders come first, so that one is known by its own name and not by a link's.
        for name, entry in sorted((entries or {}).items(), key=lambda each: (each[1].is_symlink(), each[0])):
            if entry.is_dir(follow_symlinks=False) or (entry.is_symlink() and os.path.isdir(entry)):
                pending += [] if name in _NEVER_ENTERED else [f"{folder}{name}/"]
            elif name.lower().endswith(".md"):
                files.append(folder + name)
    left_out = [*left_out, *pending][:_MOST_LEFT_OUT]
    return Walk(tuple(sorted(files)), left_out=tuple(left_out), is_cut_short=bool(pending))


def _entries(folder: str) -> dict[str, os.DirEntry[str]] | None:
    try:
        with os.scandir(folder) as found:
            return {entry.name: entry for entry in found}
    except FileNotFoundError:
        return {}
    except OSError:
        return None
