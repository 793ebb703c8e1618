"""Matches relative paths against the glob patterns of a host's config."""

import re
from fnmatch import fnmatchcase

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def glob_matches(pattern: str, path: str) -> bool:
    """Whether a path matches. `**` spans folders, one `{a,b}` is expanded, and nothing backtracks long."""
    choice = _CHOICE.search(pattern)
    options = [pattern.replace(choice[0], each, 1) for each in choice[1].split(",")] if choice else [pattern]
    return any(_segments_match(option.removeprefix("./").split("/"), path.split("/")) for option in options)


def _segments_match(patterns: list[str], names: list[str]) -> bool:
    reached = {0}
    for pattern in patterns:
        if pattern == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], pattern)}
        if not reached:
            return False
    return len(names) in reached
