"""The settings that decide whether an instruction file may load."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from memory_doctor.core.context import CheckContext
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.globs import LONGEST_GLOB, glob_matches
from memory_doctor.files.parsers import Malformed, dig, is_strings, parse_json
from memory_doctor.hosts.claude_code.agents import ClaudeAgent, config_folder
from memory_doctor.hosts.claude_code.deny_rules import DenyRule, deny_rules
from memory_doctor.hosts.claude_code.settings import effective

T = TypeVar("T")
APPROVAL = "hasClaudeMdExternalIncludesApproved"
# The host's state file keeps a record of every project, and outgrows a settings file.
_MOST_STATE_BYTES = 64 * 1024 * 1024
# Every pattern is held against every instruction file.
_MOST_PATTERN_CHARACTERS = 20_000


class Policy:
    def __init__(self, ctx: CheckContext, agent: ClaudeAgent) -> None:
        self._ctx, self._agent = ctx, agent
        # Whether some patterns were passed over, so that a file may be taken to load although it does not.
        self.has_too_many_patterns = False
        self.config = agent.state_folder or config_folder(ctx.environment)

    def excludes(self, path: Path | str) -> bool:
        """Whether `claudeMdExcludes` matches. Its patterns are held against absolute paths."""
        return any(glob_matches(pattern, str(path)) for pattern in self._patterns)

    def rule_against(self, path: Path) -> DenyRule | None:
        """The first rule in `permissions.deny` that forbids reading a file."""
        return next((rule for rule in self._read_rules if not rule.paths or rule.paths.covers(path)), None)

    def is_external(self, path: Path) -> bool:
        """Whether a file really lies outside the folder that the conversation starts in."""
        disk, start = self._ctx.disk, self._agent.start_folder
        return start is not None and not is_within(disk.real(path), disk.real(start))

    @cached_property
    def approves_external(self) -> bool | None:
        """Whether the user let this project load files from outside it. None if that cannot be read."""
        disk = self._ctx.disk
        is_moved = self.config == self._ctx.environment.path_in("CLAUDE_CONFIG_DIR")
        is_default = self.config.name == ".claude" and not is_moved
        path = (self.config.parent if is_default else self.config) / ".claude.json"
        if disk.look(path).is_missing:
            return False
        try:
            approved = disk.derive((APPROVAL, path), [path], lambda: _approved_projects(disk, path))
        except (Malformed, OSError):
            return None
        return str(self._agent.project) in approved

    @cached_property
    def _patterns(self) -> list[str]:
        """The patterns of `claudeMdExcludes`. The lists of all the settings files add up."""
        disk = self._ctx.disk
        lists = (effective(disk, [file], "claudeMdExcludes")[0] for file in self._agent.settings_files)
        patterns = [pattern for each in lists if is_strings(each) for pattern in each]
        return self._affordable(patterns, len)

    @cached_property
    def _read_rules(self) -> list[DenyRule]:
        rules = [rule for rule in deny_rules(self._ctx, self._agent) if rule.tool == "Read"]
        return self._affordable(rules, lambda rule: len(rule.paths.glob) if rule.paths else 0)

    def _affordable(self, patterns: list[T], length: Callable[[T], int]) -> list[T]:
        short = [each for each in patterns if length(each) <= LONGEST_GLOB]
        kept = short[
            : bisect_right(list(accumulate(length(each) + 1 for each in short)), _MOST_PATTERN_CHARACTERS)
        ]
        self.has_too_many_patterns |= len(kept) < len(patterns)
        return kept


def _approved_projects(disk: Disk, state_file: Path) -> set[str]:
    data = disk.read(state_file, limit=_MOST_STATE_BYTES, follow=True)
    projects = dig(parse_json(data.decode("utf-8-sig", "replace")), "projects") or {}
    if not isinstance(projects, dict):
        raise Malformed("of the wrong shape")
    return {key for key, record in projects.items() if dig(record, APPROVAL)}
