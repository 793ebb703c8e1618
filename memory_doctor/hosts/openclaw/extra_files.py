"""The files that the `bootstrap-extra-files` hook adds to the prompt, and those that it passes over."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import is_within
from memory_doctor.files.globs import LARGEST_GLOB, glob_matches, glob_size
from memory_doctor.hosts.openclaw.agent_config import AgentConfig, hook_entry, hook_runs
from memory_doctor.hosts.openclaw.config import dict_of, list_of, text_of
from memory_doctor.instructions.rules import Miss

_HOOK = "bootstrap-extra-files"
_GLOB = re.compile(r"[?*{}]")
_MOST_PATTERNS = 100
# For all of an agent's patterns together.
_MOST_NAMES_SEEN = 20_000


class ExtraFiles(NamedTuple):
    added: list[Entry]
    passed_over: list[tuple[Path, Miss]]


def examine_extra_files(ctx: CheckContext, setup: AgentConfig) -> Checking[ExtraFiles]:
    entry, extra = dict_of(hook_entry(setup, _HOOK)), ExtraFiles([], [])
    lists = (list(filter(None, map(text_of, list_of(entry.get(k))))) for k in ("paths", "patterns", "files"))
    patterns = next(filter(None, lists), [])
    if entry.get("enabled") is False:
        return extra
    finder = _Finder(ctx.disk, ctx.agent.workspace)
    # Whether a pattern that matches the file also matches one of a name that the hook takes.
    incidental: dict[Path, bool] = {}
    names = {*setup.agent.release.prompt_files, *setup.agent.release.memory_files}
    for pattern in patterns[:_MOST_PATTERNS]:
        paths = finder.matches(pattern)
        incidental |= dict.fromkeys(paths, any(path.name in names for path in paths))
    if finder.gave_up or len(patterns) > _MOST_PATTERNS:
        yield Skip(f"some files of the {_HOOK} hook", "its patterns are too many, too long or too wide")
    for path, is_incidental in incidental.items():
        file = ctx.disk.look(path)
        if file.is_file and (path.parent != ctx.agent.workspace or path.name not in names):
            if miss := _why_not_added(ctx, setup, path, names, is_incidental):
                extra.passed_over.append((path, miss))
            else:
                extra.added.append(file)
    return extra


def _why_not_added(
    ctx: CheckContext, setup: AgentConfig, path: Path, names: set[str], is_incidental: bool
) -> Miss | None:
    if not is_within(ctx.disk.real(path.parent), ctx.disk.real(ctx.agent.workspace)):
        detail = f"the {_HOOK} hook takes no file from outside the workspace"
        return Miss("wrong place", detail, "Move the file into the workspace.")
    if path.name not in names:
        detail = f"the {_HOOK} hook takes only files that are named like a prompt file, such as AGENTS.md"
        advice = "Name the file AGENTS.md, in a folder of its own, and list that path in the hook's `paths`."
        return Miss("wrong place", detail, advice, is_incidental)
    if not hook_runs(setup, _HOOK):
        detail = f"the {_HOOK} hook does not run, because hooks.internal.enabled is not true"
        is_meant = setup.config.get("hooks", "internal", "enabled") is False
        return Miss(
            "switched off", detail, "Set `hooks.internal.enabled` to true in the host's config.", is_meant
        )
    return None


class _Finder:
    """Expands patterns within one allowance of names. A glob finds only Markdown, and follows no link."""

    def __init__(self, disk: Disk, workspace: Path) -> None:
        self._disk, self._workspace = disk, workspace
        self._allowance = _MOST_NAMES_SEEN
        self.gave_up = False

    def matches(self, pattern: str) -> list[Path]:
        if glob_size(pattern) > LARGEST_GLOB:
            self.gave_up = True
            return []
        parts = pattern.split("/")
        fixed = next((at for at, part in enumerate(parts) if _GLOB.search(part)), len(parts))
        start = Path(os.path.normpath(self._workspace / "/".join(parts[:fixed])))
        if fixed == len(parts):
            return [start]
        if not is_within(self._disk.real(start), self._disk.real(self._workspace)):
            return []
        rest = parts[fixed:]
        depth = _MOST_NAMES_SEEN if "**" in rest else len(rest)
        names = self._markdown_under(start, depth, hidden=any(part.startswith(".") for part in rest))
        return [start / name for name in sorted(names) if glob_matches("/".join(rest), name)]

    def _markdown_under(self, start: Path, depth: int, hidden: bool) -> Iterator[str]:
        """Relative names, the shallowest first."""
        folders = [""]
        for folder in folders:
            if self._allowance <= 0:
                self.gave_up = True
                return
            try:
                listing = self._disk.listing(start / folder) if self._disk.may_read(start / folder) else {}
            except OSError:  # the host finds nothing there either
                continue
            names = sorted(name for name in listing if hidden or not name.startswith("."))
            room, self._allowance = self._allowance, self._allowance - len(listing) - 1
            self.gave_up |= len(names) > room
            for name in names[:room]:
                if not stat.S_ISDIR(listing[name].mode):
                    yield from [folder + name] if name.endswith(".md") else ()
                elif folder.count("/") + 1 < depth:
                    folders.append(f"{folder}{name}/")
