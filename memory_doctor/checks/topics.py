"""Topic files: the host finds one only through the index, or through a note that the index leads to."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence, Set

from memory_doctor.core.code import declare
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.markdown.references import References, gather_references, link_key
from memory_doctor.notes.tree import Note
from memory_doctor.secrets.detect import mask_secrets

UNLISTED = declare(
    "content.unlisted",
    "warn",
    "Neither MEMORY.md nor a note that it leads to mentions this topic file, so the agent is unaware of it.",
    "Add a row for it to MEMORY.md.",
    curable=lambda problem: is_listable(problem),
)
FRONT_MATTER = declare(
    "content.frontmatter",
    "info",
    "A topic file's frontmatter is missing, unclosed, or has no name or description. Claude Code picks the "
    "files to recall by their descriptions. It is a warning for a skill whose description is lost that way.",
    "Give it a header with `name` and `description`.",
)

_DAILY_NOTE = re.compile(r"\d{4}-\d\d(?:-\d\d)?\b|readme\.md")
_NAME_START = re.compile(r"(?<![A-Za-z0-9_-])")
# An index may name a file without ".md": in backticks, or as a word that no sentence would hold.
_BARE_NAME = re.compile(r"`([^`\n]{1,200})`|(?<![\w-])([^\W_]++(?:[_-][^\W_]++)++)")


def is_listable(problem: Problem) -> bool:
    """Whether a new row would do: the user has not commented one out, and the file's name holds no key."""
    name = os.path.basename(str(problem.path))
    return problem.code.severity != "info" and mask_secrets(name) == name


def topic_files(notes: Sequence[Note]) -> list[Note]:
    return [note for note in notes if note.facts and not note.facts.blank and _is_topic(note)]


def check_front_matter(topics: Iterable[Note]) -> Iterator[Problem]:
    for note in topics:
        header = note.facts.references.front_matter if note.facts else None
        if header is None:
            yield Problem(FRONT_MATTER, "This topic file has no frontmatter.", note.path, 1)
        elif not header.closed:
            yield Problem(FRONT_MATTER, "This topic file's frontmatter is never closed.", note.path, 1)
        elif not (header.name and header.description):
            lacking = " and no ".join(key for key in ("name", "description") if not getattr(header, key))
            yield Problem(FRONT_MATTER, f"This topic file's frontmatter has no {lacking}.", note.path, 1)


def check_listed(topics: Sequence[Note], reached: Set[str]) -> Iterator[Problem]:
    for note in topics:
        if note.name not in reached:
            yield Problem(
                UNLISTED, "Neither the index nor a listed note mentions this topic file.", note.path
            )


def check_commented_out(topics: Sequence[Note], names: Set[str]) -> Iterator[Problem]:
    code = UNLISTED.as_info().advising("If the agent should know of it, take its row out of the comment.")
    for note in topics:
        if note.name in names:
            yield Problem(
                code, "MEMORY.md mentions this topic file only where the host strips it.", note.path
            )


def _is_topic(note: Note) -> bool:
    name = note.name.rpartition("/")[2].lower()
    if name == "memory.md" or note.name.startswith(".") or "/." in note.name:
        return False
    return bool(note.facts and note.facts.references.front_matter) or not _DAILY_NOTE.match(name)


def reachable(memory: Memory, index_text: str, known: References | None = None) -> set[str]:
    """The names of the notes that the index mentions, directly or through other notes.

    `index_text` may be a part of MEMORY.md, and then the rest of that file leads nowhere. `known` are
    the text's references, where they have been gathered already.
    """
    notes, by_key, by_stem = memory.tree.notes, memory.by_link_key, memory.by_stem
    reached = {note.name for note in notes if note.name == "MEMORY.md"}

    def named_in(references: References) -> list[Note]:
        named = [by_key[key] for key, _ in references.wikilinks if key in by_key]
        for text in references.mentions:
            named += _mentioned(text, by_stem)
        return named

    def spread(start: Iterable[Note]) -> None:
        pending = list(start)
        if len(names := reached.union(note.name for note in pending)) == len(notes):
            reached.update(names)  # a complete index spares following any link
        while pending and len(reached) < len(notes):
            note = pending.pop()
            if note.name not in reached:
                reached.add(note.name)
                pending += named_in(note.facts.references) if note.facts else ()

    spread(named_in(known or gather_references(index_text.replace("\r\n", "\n").encode())))
    if len(reached) < len(notes):
        words = {link_key(code or word) for code, word in _BARE_NAME.findall(index_text)}
        spread(by_key[word] for word in words & by_key.keys())
        folders = {os.path.dirname(note.name) for note in notes if note.name not in reached} - {""}
        named = {folder for folder in folders if re.search(rf"{re.escape(folder)}/(?![\w.-])", index_text)}
        spread(note for note in notes if os.path.dirname(note.name) in named)
    return reached


def _mentioned(text: str, by_stem: dict[str, list[Note]]) -> list[Note]:
    """The longest file name that the text ends with."""
    if text in by_stem:
        return by_stem[text]
    stems = (text[start.start() :] for start in _NAME_START.finditer(text))
    return next((by_stem[stem] for stem in stems if stem in by_stem), [])
