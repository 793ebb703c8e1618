"""Examines MISTAKES.md, the repository's record of what went wrong, and the rules that came of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memory_doctor import limits
from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Outcome, Unread
from memory_doctor.errors import errno_name
from memory_doctor.hosts.tyran.codes import problem

MISTAKES_FILE = "MISTAKES.md"
_REPEATS_FOR_A_RULE = 3
_TRAILER = re.compile(r"-\s+\*\*Signature:\*\*\s*(?:`([^`]*)`)?")
_STATUS = re.compile(r"\bstatus\s+`([^`]*)`")
# Fences and `## ` headings are told as Tyran tells them, and not as Markdown does, so that the counts agree.
_CODE_FENCE = re.compile(r"[ \t]{0,3}(```|~~~)")
_RULES_MARKER = re.compile(r"[ \t]*<!--[ \t]*tyran:rules[ \t]+(start|end)[ \t]*-->[ \t]*")


def examine_mistakes(ctx: CheckContext, repository: Path) -> Iterator[Outcome]:
    path, rules = repository / MISTAKES_FILE, repository / "CLAUDE.md"
    if ctx.disk.look(path).is_missing:
        return
    try:
        entries = list(_entries(_lines_of(ctx, path)))
    except OSError as error:
        yield problem("mistakes-unreadable", path, f"{MISTAKES_FILE} cannot be read ({errno_name(error)}).")
        yield Unread(path, bears_on=(rules,))
        return
    open_lines: dict[str, list[int]] = {}
    for line, signature, status in entries:
        if signature and status == "open":
            open_lines.setdefault(signature, []).append(line)
    for signature, lines in open_lines.items():
        if len(lines) >= _REPEATS_FOR_A_RULE:
            detail = f"This mistake has {len(lines):,} open entries."
            yield problem("mistakes-repeat-unpromoted", path, detail, lines[0], key=signature)
    if any(status == "law" for _, _, status in entries) and not _has_rules_section(ctx, rules):
        yield problem("claude-md-fence-missing", rules)


def _lines_of(ctx: CheckContext, path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a file, less those in code fences."""
    text = ctx.disk.read(path, limit=limits.NOTE_BYTES, follow=True).decode("utf-8-sig", errors="replace")
    opened = None
    for number, line in enumerate(text.split("\n"), start=1):
        if fence := _CODE_FENCE.match(line):
            opened = None if opened == fence[1] else opened or fence[1]
        elif opened is None:
            yield number, line.rstrip("\r")


def _entries(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str | None, str | None]]:
    """Each entry's first trailer: its line, its signature and its status."""
    awaits_trailer = False
    for number, line in lines:
        if line.startswith("## "):
            awaits_trailer = True
        elif awaits_trailer and (trailer := _TRAILER.match(line)):
            awaits_trailer = False
            status = _STATUS.search(line)
            yield number, trailer[1], status[1] if status else None


def _has_rules_section(ctx: CheckContext, path: Path) -> bool:
    with suppress(OSError):
        markers = (_RULES_MARKER.fullmatch(line) for _, line in _lines_of(ctx, path))
        return [marker[1] for marker in markers if marker] == ["start", "end"]
    return False
