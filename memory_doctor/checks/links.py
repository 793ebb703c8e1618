"""Links between notes that lead nowhere, and what can be done about each."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from memory_doctor.checks.content import first_problems
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.markdown.lines import indent_of, parse_row
from memory_doctor.markdown.references import link_key
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.links import Link
from memory_doctor.notes.similar_names import SimilarNames
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.secrets.detect import mask_secrets

LINK_DEAD = declare(
    "content.link_dead",
    "warn",
    "A Markdown link in MEMORY.md, an import in an instruction file, or the path of one in a host's config "
    "leads to no file. The agent is told of something that it cannot open, or goes without it.",
    "Correct the link, or remove it if the file is gone for good.",
    curable=lambda problem: problem.meant is not None or problem.is_spare_row,
)
WIKILINK_DEAD = declare(
    "content.wikilink_dead",
    "info",
    "A [[wiki-link]] matches no note's file name or frontmatter name. It may be a note not yet written.",
    "Correct it, or write the note.",
    curable=lambda problem: problem.meant is not None,
)

_MOST_DIFFERENT_CHARACTERS = 2
_PLAIN_NAME = re.compile(r"[\w./ -]{1,80}")
_FILE_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}\Z")
_WORD = re.compile(r"[^\W_]+")
_MOST_SPACES = 3
_LONGEST_WORD = 20
_LONGEST_WORD_WITH_DIGITS = 7
_LONGEST_WIKILINK = 60


def dead_links(path: Path | str, links: Iterable[Link], what: str = "A link") -> Iterator[Problem]:
    for link in links:
        name = _file_name(link.target)
        message = f"{what} {f'to {name}' if name else 'on this line'} leads to no file."
        yield Problem(LINK_DEAD, message, path, link.line, key=link.target)


def check_wikilinks(memory: Memory, other_names: Iterable[str]) -> Iterator[Problem]:
    """Report wiki-links that match neither a note nor one of the files in `other_names`."""
    known = memory.by_link_key
    others = set(map(link_key, other_names))
    near_misses = None
    for note in memory.tree.notes:
        if note.facts is None:
            continue
        references = note.facts.references
        dead = [
            n for n, (key, _) in enumerate(references.wikilinks) if key not in known and key not in others
        ]
        if dead:
            near_misses = near_misses or _NearMisses(known)
            problems = (
                _dead_wikilink(memory, note, references.wikilinks[n], references.spellings[n], near_misses)
                for n in dead
            )
            yield from first_problems(note.path, "dead wiki-links", problems)


def _dead_wikilink(
    memory: Memory, note: Note, link: tuple[str, int], name: str, near_misses: "_NearMisses"
) -> Problem:
    key, line = link
    near = near_misses.nearest(key)
    hint = f" The nearest is {memory.by_link_key[near].name}." if near else ""
    is_shown = len(name) <= _LONGEST_WIKILINK and is_plain(name)
    message = f"A wiki-link {f'to {name}' if is_shown else 'on this line'} matches no note.{hint}"
    close = memory.similar_names.close_to(key)
    meant = Path(close[0].path) if len(close) == 1 and close[0].path != note.path else None
    return Problem(WIKILINK_DEAD, message, note.path, line, key=key, meant=meant)


def _file_name(target: str) -> str | None:
    """What a message may say of a link's target: a plain relative path, or the last part of another."""
    path = unquote(target.partition("#")[0])
    name = path.rpartition("/")[2] if path.startswith(("/", "~")) else path
    return name if _FILE_SUFFIX.search(name) and is_plain(name) and mask_secrets(path) == path else None


def is_plain(name: str) -> bool:
    """Whether this reads as a file's name, and not as a sentence, a credential or anything random."""
    if not _PLAIN_NAME.fullmatch(name) or name.startswith("/") or name.count(" ") > _MOST_SPACES:
        return False
    return all(map(_is_word, _WORD.findall(name))) and mask_secrets(name) == name


def _is_word(word: str) -> bool:
    is_mixed = not (word.isalpha() or word.isdigit())
    return len(word) <= (_LONGEST_WORD_WITH_DIGITS if is_mixed else _LONGEST_WORD)


class _NearMisses:
    """Finds the note that a misspelt link probably means.

    A near miss shares its start or its end with the link, so it sorts next to it one way or the other.
    """

    def __init__(self, keys: Iterable[str]) -> None:
        self._forwards = sorted(keys)
        self._backwards = sorted(key[::-1] for key in self._forwards)

    def nearest(self, key: str) -> str | None:
        beside = [*_beside(self._forwards, key), *(k[::-1] for k in _beside(self._backwards, key[::-1]))]
        ranked = sorted((_difference(key, other), other) for other in beside)
        if ranked and ranked[0][0] <= min(_MOST_DIFFERENT_CHARACTERS, len(key) // 3):
            return ranked[0][1]
        # Agents often leave out a file's type prefix, as in feedback-testing.
        return next((other for other in beside if other.endswith(f"-{key}")), None)


def _beside(ordered: list[str], key: str) -> list[str]:
    position = bisect_left(ordered, key)
    return ordered[max(0, position - 1) : position + 1]


def _difference(one: str, other: str) -> int:
    start = _shared_start(one, other)
    return max(len(one), len(other)) - start - _shared_start(one[start:][::-1], other[start:][::-1])


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))


def explain_dead_links(
    ctx: CheckContext, memory: Memory, index: Note, links: Sequence[Link]
) -> Iterator[Problem]:
    """Report the links, each with the note that it means, or else with whether its row can go."""
    if not links:
        return
    lines = [*readable_text(note_bytes(ctx.disk, index)).removeprefix("\ufeff").split("\n"), ""]
    notes = [note for note in memory.tree.notes if note.path != index.path and note.is_filled]
    similar_names = SimilarNames(notes)
    listed = {row.name for row in map(parse_row, lines) if row}
    folders = {"", "memory", *(os.path.dirname(note.name) for note in notes)}
    baseline = ctx.options.baseline
    recorded = {each.name: each.sha256 for each in baseline.files()} if baseline else {}
    for link, problem in zip(links, dead_links(index.path, links), strict=True):
        name = os.path.normpath(unquote(link.target.partition("#")[0]))
        if name in recorded:
            # Unless the note was only renamed, it is to be restored, and its row is still needed.
            meant = [note for note in notes if note.facts and note.facts.sha256 == recorded[name]]
        elif os.path.dirname(name) in folders and Path(name).suffix.lower() in ("", ".md"):
            close = (note for note in similar_names.close_to(link_key(name)) if note.name not in listed)
            meant = similar_names.spelt_like(link_key(name)) or list(close)
        else:
            meant = []
        if len(meant) == 1:
            yield replace(problem, meant=Path(meant[0].path))
        else:
            yield replace(problem, is_spare_row=name not in recorded and _is_only_a_row(lines, link))


def _is_only_a_row(lines: Sequence[str], link: Link) -> bool:
    """Whether the link's line is a row with nothing else in it, and nothing that continues it below."""
    if link.line >= len(lines):
        return False
    line, below = lines[link.line - 1 : link.line + 1]
    row = parse_row(line)
    is_continued = bool(below.strip()) and indent_of(below) > indent_of(line)
    return row is not None and row.is_only_a_pointer and not is_continued
