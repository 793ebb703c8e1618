"""Matches relative paths against the glob patterns of a host's config."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

# Callers keep to this, since translating a pattern takes time quadratic in its length.
LONGEST_GLOB = 1000
_CHOICE = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_WILDCARDS = re.compile(r"\[.*|[*?/]", re.DOTALL)


class _Option(NamedTuple):
    segments: list[str]
    # Text that every matching path holds. Looking for it rules out most paths at once.
    literal: str


def glob_matches(pattern: str, path: str) -> bool:
    """Whether a path matches. `**` spans folders, one `{a,b}` is expanded, and nothing backtracks long."""
    for segments, literal in _options(pattern):
        if literal in path and _segments_match(segments, path.split("/")):
            return True
    return False


@lru_cache(maxsize=1024)
def _options(pattern: str) -> list[_Option]:
    choice = _CHOICE.search(pattern)
    options = [pattern.replace(choice[0], each, 1) for each in choice[1].split(",")] if choice else [pattern]
    return [_option(each.removeprefix("./")) for each in dict.fromkeys(options)]


def _option(pattern: str) -> _Option:
    runs = groupby(pattern.split("/"))
    segments = [each for segment, run in runs for each in (["**"] if segment == "**" else run)]
    return _Option(segments, max(_WILDCARDS.split(pattern), key=len))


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
