"""How Gemini CLI finds and follows the `@path` imports of a file."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.git import chain_to
from memory_doctor.hosts.gemini.settings import Settings
from memory_doctor.instructions.rules import Contents, ImportRules, Mention, Miss, Origin, Rules
from memory_doctor.markdown import parse
from memory_doctor.notes.tree import Note, note_bytes

_LEVELS = 5
# The flat format has no limit of its own.
_FLAT_LEVELS = 100
# One more than the loader follows, so that it reports the excess.
_MOST_MENTIONS = 3001
_AT_WORD = re.compile(rb"(?<![A-Za-z0-9])@([^ \t\r\n]+)(?=([^\r\n]{0,200}))")
_BACKTICKS = re.compile(rb"`{1,32}")
_TAKEN = re.compile(r"[A-Za-z./]")
_URL = re.compile(r"(?:file|https?)://")
_FILE = re.compile(r"[\w./-]+\.md")
_NO_URLS = IGNORED.advising("Save the text in a file of the project, and import that.")
_PAIRED = IGNORED.advising("Close or remove the stray backtick above it.")
_OUTSIDE = Miss(
    "refused",
    "Gemini CLI imports nothing from outside the repository, or without one, the first file's folder",
    "Copy the file in. A link to it does not help.",
)
_HAS_A_SPACE = Miss("refused", "an import's path ends at a space", "Rename the file, and correct the import.")
_FROM_HOME = Miss(
    "refused",
    "Gemini CLI takes no path that begins with ~",
    "Write the path from the importing file's folder. Your own text for every project goes in ~/.gemini.",
)


def rules_for(disk: Disk, settings: Settings) -> Rules:
    is_flat = settings.get("context.importFormat") == "flat"
    imports = ImportRules(
        _FLAT_LEVELS if is_flat else _LEVELS,
        refuses=partial(_outside, disk, settings.root_markers),
        cannot_spell=lambda path: (
            _FROM_HOME if path.startswith("~") else _HAS_A_SPACE if " " in path else None
        ),
        resolves_links=False,
        repeats=True,
    )
    return Rules(parse=partial(_parse, disk, is_flat), imports=imports, takes_each_once=True)


def _outside(disk: Disk, markers: list[str], path: Path, origin: Origin) -> Miss | None:
    root = chain_to(disk, Path(origin.importers[0]).parent, markers)[0]
    return None if is_within(disk.real(path), disk.real(root)) else _OUTSIDE


def _parse(disk: Disk, is_flat: bool, note: Note, origin: Origin) -> Contents:
    found = disk.derive((_mentions, note.path), [note.path], lambda: list(_mentions(disk, note)))
    mentions = [each for each in found if isinstance(each, Mention)]
    faults = [each for each in found if isinstance(each, Problem)]
    source = Source.of(note, origin.role, "loaded")
    return Contents(source, note.is_filled, mentions[::-1] if is_flat else mentions, faults)


def _mentions(disk: Disk, note: Note) -> Iterator[Mention | Problem]:
    data = note_bytes(disk, note)
    if b"@" not in data:
        return
    edges, lines = list(_edges_of_code(data)), parse.Lines(data)
    code = () if note.is_dense else parse.literals(data)
    for found in islice(_AT_WORD.finditer(data), _MOST_MENTIONS):
        at, (target, rest) = found.start(), (each.decode(errors="replace") for each in found.groups())
        is_taken = bool(_TAKEN.match(target)) and data[max(at - 1, 0) : at] in b" \t\r\n"
        is_prose, line = not note.is_dense and at not in code, lines.at(at)
        if bisect_right(edges, at) % 2:
            if is_prose and is_taken and _FILE.fullmatch(target):
                message = (
                    "Gemini CLI takes the import on this line for code, since an earlier ` is left open."
                )
                yield Problem(_PAIRED, message, note.path, line, key=target)
        elif is_taken and _URL.match(target):
            if is_prose:
                yield Problem(
                    _NO_URLS, "Gemini CLI fetches no URL for an import.", note.path, line, key="url"
                )
        elif is_taken or is_prose:
            yield Mention(
                target, line, "lookalike" if not is_taken else "prose" if is_prose else "code", rest
            )


def _edges_of_code(data: bytes) -> Iterator[int]:
    """Where code begins and ends, in turn. Gemini CLI pairs backticks across the whole file."""
    at = 0
    while run := _BACKTICKS.search(data, at):
        at = run.end()
        for length in range(len(run[0]), 0, -1):
            if (close := data.find(run[0][:length], run.start() + length)) >= 0:
                yield from (run.start(), at := close + length)
                break
