"""Matches paths against the glob patterns of a host's config, within a bound on their size."""

from collections.abc import Callable
from functools import lru_cache

# With its braces expanded. Callers keep to this, since compiling a pattern takes time in step with its size.
LARGEST_GLOB = 2000


def glob_size(pattern: str) -> int:
    """The characters in a pattern once its braces are expanded. Counting stops just past `LARGEST_GLOB`."""
    if "{" not in pattern or len(pattern) > LARGEST_GLOB:
        return min(len(pattern), LARGEST_GLOB + 1)
    import bracex

    try:
        size = sum(
            len(each) + 1 for each in bracex.iexpand(pattern, keep_escapes=True, limit=LARGEST_GLOB // 10)
        )
    except (bracex.ExpansionLimitException, RecursionError):
        return LARGEST_GLOB + 1
    return min(size, LARGEST_GLOB + 1)


def glob_matches(pattern: str, path: str) -> bool:
    """Whether a path matches. `**` spans folders, `{a,b}` is a choice, and hidden names match too."""
    return _matcher(pattern)(path)


@lru_cache(maxsize=1024)
def _matcher(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob  # slow to import, and most configs have no pattern

    return glob.compile(pattern.removeprefix("./"), flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB).match
