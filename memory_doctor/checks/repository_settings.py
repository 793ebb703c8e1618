"""Reads a repository's .memory-doctor.toml. It is someone else's file, so it reaches only their own files."""

import difflib
import errno
import fnmatch
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from memory_doctor.checks.config import config_problem
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.globs import LARGEST_GLOB, glob_matches, glob_size
from memory_doctor.files.parsers import Malformed, check_size, is_strings, read_document
from memory_doctor.files.repository import OwnFiles
from memory_doctor.registry import HOSTS

NAME = ".memory-doctor.toml"
_MOST_PATTERN_CHARACTERS = 20_000
_Shape = tuple[str, Callable[[Any], bool]]
_TEXT: _Shape = ("a string that is not empty", lambda value: isinstance(value, str) and bool(value))
_PATTERNS: _Shape = ("a pattern, or a list of them", lambda value: bool(value) and is_strings(_listed(value)))
_SHAPES: dict[str, _Shape] = {
    "hosts": ("a list of kinds", lambda value: bool(value) and is_strings(value)),
    "exclude": ("a list of patterns", is_strings),
    "fail_on": ("error, warn or never", lambda value: value in ("error", "warn", "never")),
    "max_tokens": ("a whole number above 0", lambda value: type(value) is int and value > 0),
    "ignore": (
        "written as [[ignore]] tables",
        lambda value: isinstance(value, list) and all(isinstance(each, dict) for each in value),
    ),
}
_IGNORE_SHAPES = {"code": _PATTERNS, "path": _PATTERNS, "reason": _TEXT}


class Ignored(NamedTuple):
    """Findings to leave out, by patterns of their codes and of their paths."""

    codes: tuple[str, ...]
    paths: tuple[str, ...]
    line: int | None = None


class Values(NamedTuple):
    hosts: tuple[str, ...] = ()
    ignored: tuple[Ignored, ...] = ()
    fail_on: Literal["error", "warn", "never"] | None = None
    max_tokens: int | None = None


@dataclass(frozen=True)
class RepositorySettings:
    root: Path
    values: Values

    def silences(self, problem: Problem) -> bool:
        """Whether a problem lies wholly in files for which its code is ignored. A loss of text never is."""
        paths = [problem.path, *(path for path, _ in problem.places)]
        return problem.code.area != "history" and all(
            each and self.covers(str(each), problem.code.name) for each in paths
        )

    def covers(self, path: str, code: str = "") -> bool:
        """Whether a code is ignored in a file. Without a code: whether all are, as under `exclude`."""
        if not self.values.ignored or not is_within(path, self.root):
            return False
        name = os.path.relpath(path, self.root)
        return any(
            any(fnmatch.fnmatchcase(code, pattern) for pattern in each.codes)
            and any(_matches(pattern, name) for pattern in each.paths)
            for each in self.values.ignored
        ) and self._own.include(path)

    @cached_property
    def _own(self) -> OwnFiles:
        return OwnFiles(self.root)


def read_settings(disk: Disk, root: Path) -> RepositorySettings:
    """Raises `Malformed` or `OSError`. A link is not followed, since it could lead anywhere."""
    entry = disk.look(root / NAME)
    if entry.is_link:
        raise Malformed("a link, which is not followed")
    return RepositorySettings(root, Values() if entry.is_missing else read_document(disk, entry.path, _parse))


def settings_of_project(ctx: CheckContext) -> Checking[RepositorySettings | None]:
    root = ctx.project.root if ctx.project else ctx.options.repository
    # Where the system hides the folder, nothing says that it has such a file. Another step reports that.
    if root is None or ctx.disk.look(root / NAME).errno == errno.EPERM:
        return None
    try:
        return read_settings(ctx.disk, root)
    except (Malformed, OSError) as error:
        problem = config_problem(root / NAME, error)
        code = problem.code.as_severe("warn")
        if isinstance(error, Malformed):
            code = code.advising("Correct it. Until then none of it applies.")
        yield Problem(code, problem.message, problem.path, problem.line)
        return None


def _matches(pattern: str, name: str) -> bool:
    """A pattern starts at the root. One that names a folder covers all in it."""
    pattern = pattern.strip("/")
    return pattern == "**" or glob_matches(pattern, name) or glob_matches(f"{pattern}/**", name)


def _parse(text: str) -> Values:
    check_size(text)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise Malformed("not valid TOML", int(line[1]) if line else text.rstrip().count("\n") + 1) from None
    _check_keys(table, _SHAPES, text, 0)
    for kind in table.get("hosts", ()):
        if kind not in HOSTS:
            raise Malformed(f"wrong: there is no host {_with_nearest(kind, HOSTS)}", _line_of("hosts", text))
    ignored = [*_ignored(table.get("ignore", ()), text)]
    ignored += (
        [Ignored(("*",), tuple(table["exclude"]), _line_of("exclude", text))] if table.get("exclude") else []
    )
    room = _MOST_PATTERN_CHARACTERS
    for each in ignored:
        for size in map(glob_size, (*each.codes, *each.paths)):
            if (room := room - size - 1) < 0 or size > LARGEST_GLOB:
                raise Malformed("too large: its patterns are too many or too long", each.line)
    return Values(
        tuple(table.get("hosts", ())), tuple(ignored), table.get("fail_on"), table.get("max_tokens")
    )


def _ignored(entries: list[dict[str, Any]], text: str) -> Iterator[Ignored]:
    starts = (each.end() for each in re.finditer(r"(?m)^[ \t]*\[\[[ \t]*ignore[ \t]*\]\]", text))
    for entry in entries:
        _check_keys(entry, _IGNORE_SHAPES, text, start := next(starts, 0))
        if not entry.keys() & {"code", "path"}:
            raise Malformed("wrong: an [[ignore]] needs a code or a path", text.count("\n", 0, start) + 1)
        line = _line_of("code" if "code" in entry else "path", text, start)
        yield Ignored(tuple(_listed(entry.get("code", "*"))), tuple(_listed(entry.get("path", "**"))), line)


def _check_keys(table: Mapping[str, Any], shapes: Mapping[str, _Shape], text: str, start: int) -> None:
    for key, value in table.items():
        if key not in shapes:
            raise Malformed(
                f"wrong: there is no key {_with_nearest(key, shapes)}", _line_of(key, text, start)
            )
        if not shapes[key][1](value):
            raise Malformed(f"wrong: {key} must be {shapes[key][0]}", _line_of(key, text, start))


def _with_nearest(word: str, known: Mapping[str, object]) -> str:
    word = shown_setting(word)
    return f"'{word}'; the nearest is '{difflib.get_close_matches(word, known, 1, 0)[0]}'"


def _line_of(key: str, text: str, start: int = 0) -> int | None:
    found = re.compile(rf"""(?<![\w-])["']?{re.escape(key[:200])}["']?[ \t]*[=.\]]""").search(text, start)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value
