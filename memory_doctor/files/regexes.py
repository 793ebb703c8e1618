"""Runs regular expressions that a host's files supply, under a bound on time and memory.

A match cannot be interrupted from inside a process, so it runs in a short-lived child of this interpreter.
Starting one is slow beside a match: pass many patterns and texts in one call.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Literal

Dialect = Literal["python", "javascript"]
# Where a text first matches, as a start and an end, or None. JavaScript's count UTF-8 bytes.
Span = tuple[int, int] | None

_MEMORY_BYTES = 128 * 1024 * 1024
# Processor time is the real bound. The clock only catches a child that is stuck, so a busy machine is safe.
_CLOCK_SECONDS_PER_SECOND = 10
_CHILD = """
import json, resource, sys

seconds, memory = map(int, sys.argv[1:])
for kind, most in (resource.RLIMIT_CORE, 0), (resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory):
    try:
        resource.setrlimit(kind, (most, most))
    except (ValueError, OSError):  # a lower limit is in force, or macOS has no such limit
        pass
sys.path[:], dialect, patterns, texts = json.load(sys.stdin)

def python(pattern):
    import re
    try:
        search = re.compile(pattern).search
    except (re.error, OverflowError):
        return None
    return [match and match.span() for match in map(search, texts)]

def javascript(pattern):
    import regress
    try:
        find = regress.Regex(pattern.encode(errors="replace").decode()).find
    except regress.RegressError:
        return None
    return [match and (match.range().start, match.range().stop) for match in map(find, texts)]

json.dump(list(map(globals()[dialect], patterns)), sys.stdout)
"""


class OverBound(Exception):
    """The patterns gave no answer within the bound."""


def search(
    dialect: Dialect, patterns: Sequence[str], texts: Sequence[str], *, seconds: int = 1
) -> list[list[Span] | None]:
    """For each pattern, its first match in each text; or None for a pattern that does not compile.

    Flags go into the pattern, as in `(?i)`. Raises `OverBound` if the whole call needs more than `seconds`
    of processor time, or too much memory.
    """
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _CHILD, str(seconds), str(_MEMORY_BYTES)],
            input=json.dumps([[path for path in sys.path if path], dialect, patterns, texts]).encode(),
            capture_output=True,
            env={},
            timeout=seconds * _CLOCK_SECONDS_PER_SECOND,
            check=True,
        )
    except subprocess.SubprocessError:
        raise OverBound("it takes too much time or memory to match") from None
    return [spans and [span and (span[0], span[1]) for span in spans] for spans in json.loads(done.stdout)]
