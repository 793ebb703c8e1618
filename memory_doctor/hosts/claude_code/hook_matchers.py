"""Judges a hook's matcher. A regular expression runs only in a bounded child process."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from memory_doctor.core.code import Code
from memory_doctor.files import regexes
from memory_doctor.hosts.claude_code import hook_codes as codes
from memory_doctor.hosts.claude_code.hook_scripts import OverLimit

_CLOSED_SETS = {
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "PreCompact": ("manual", "auto"),
    "PostCompact": ("manual", "auto"),
}
_IGNORE_THE_MATCHER = ("UserPromptSubmit", "Stop", "FileChanged")
_PLAIN_NAMES = re.compile(r"[A-Za-z0-9_|, -]+")
_LONGEST_MATCHER = 1000
_MOST_EXPRESSIONS = 50
_MOST_OVER_THE_BOUND = 2


class Matchers:
    """The matchers of one file. Each expression costs a process, so only so many are tried."""

    def __init__(self) -> None:
        self._tried: set[str] = set()
        self._over_the_bound: set[str] = set()

    def faults(self, event: str, matcher: str) -> Iterator[tuple[Code, str]]:
        """Say what is wrong with a matcher. Raises `OverLimit` if it cannot be judged within the bounds."""
        if matcher in ("", "*") or event in _IGNORE_THE_MATCHER:
            return
        values = _CLOSED_SETS.get(event, ())
        is_plain = _PLAIN_NAMES.fullmatch(matcher)
        if is_plain:
            verdict = (
                "matches" if {name.strip() for name in re.split("[|,]", matcher)} & {*values} else "misses"
            )
        else:
            verdict = self._try(matcher, values)
        if verdict == "refused":
            yield codes.MATCHER_INVALID, "JavaScript refuses this regular expression"
        elif values and verdict == "misses":
            yield codes.MATCHER_NEVER, f"it matches none of {', '.join(values)}"
        elif not values and not is_plain and not matcher.startswith(("^", ".*", "mcp__")):
            yield codes.MATCHER_UNANCHORED, "it also matches inside longer names"

    def _try(self, matcher: str, values: tuple[str, ...]) -> str:
        if len(matcher) > _LONGEST_MATCHER:
            raise OverLimit("the regular expression is too long to try")
        self._tried.add(matcher)
        if len(self._tried) > _MOST_EXPRESSIONS or len(self._over_the_bound) >= _MOST_OVER_THE_BOUND:
            raise OverLimit("the file's earlier regular expressions used up the time for them")
        verdict = _verdict(matcher, values)
        if verdict is None:
            self._over_the_bound.add(matcher)
            raise OverLimit("the regular expression takes too much time or memory to match")
        return verdict


@lru_cache(maxsize=1024)
def _verdict(matcher: str, values: tuple[str, ...]) -> Literal["refused", "matches", "misses"] | None:
    try:
        (spans,) = regexes.search("javascript", [matcher], values)
    except regexes.OverBound:
        return None
    return "refused" if spans is None else "matches" if any(spans) else "misses"
