"""Regular expressions that cost nothing at start-up, for those that most runs never use."""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, source: AnyStr, flags: int) -> None:
        self._arguments: tuple[Any, int] = (source, flags)

    def __getattr__(self, name: str) -> object:
        value = getattr(re.compile(*self._arguments), name)
        setattr(self, name, value)  # so that later uses cost no more than those of a compiled pattern
        return value


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, but it compiles on first use. Call its methods: `re`'s own functions refuse it."""
    return cast(re.Pattern[AnyStr], _LazyPattern(source, flags))
