"""The line that tells the agent what was moved, where it is, and when to read it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from memory_doctor.cures.overflow.room import Room
from memory_doctor.markdown.blocks import Block
from memory_doctor.secrets.detect import mask_secrets

# The topics take at most this many characters of the prompt.
_TOPICS_LENGTH = 200
_TOPIC_LENGTH = 50
_LINK_TEXT = re.compile(r"[-*+ ]*\[([^\[\]]+)\]\(")
_ASIDE = re.compile(r"[(\uff08<]|\s[-\u2013\u2014]\s|[:\uff1a]\s")
_WORD = re.compile(r"[^\W_]+(?:[-./'][^\W_]+)*|&")
_CLOSING = re.compile(r"Read it when a task (?:touches one of these, or )?needs more than this file says\.\Z")


class Pointer:
    def __init__(self, room: Room, archive: Path) -> None:
        folder = room.folder_as_written
        where = f"{folder}/{archive.name}" if folder else os.path.relpath(archive, room.path.parent)
        self._target = f"]({quote(where)})"
        self._title = "More instructions" if room.holds_instructions else "More memories"

    def is_in(self, block: Block) -> bool:
        return self._target in block.text

    def is_as_written(self, block: Block) -> bool:
        """Whether this is the pointer, and nobody has put it in other words."""
        text = block.text.removeprefix("- ")
        is_one_line = "\n" not in text
        return (
            is_one_line and text.startswith(f"[{self._title}{self._target}") and bool(_CLOSING.search(text))
        )

    def line(self, archived: Iterable[Block], *, with_topics: bool) -> str:
        topics = _topics(archived) if with_topics else ""
        when = "touches one of these, or needs" if topics else "needs"
        what = f": {topics}" if topics else ""
        return (
            f"[{self._title}{self._target} — moved out of this file{what}. "
            f"Read it when a task {when} more than this file says."
        )


def _topics(blocks: Iterable[Block]) -> str:
    """The first few subjects of the blocks, in the user's own words."""
    topics: list[str] = []
    for subject in _subjects(blocks):
        plain = " ".join(_WORD.findall(_ASIDE.split(subject)[0]))
        is_fit = len(plain) <= _TOPIC_LENGTH and any(map(str.isalpha, plain))
        if is_fit and plain not in topics and mask_secrets(subject) == subject:
            if sum(map(len, topics)) + 2 * len(topics) + len(plain) > _TOPICS_LENGTH:
                return f"{', '.join(topics)} and more"
            topics.append(plain)
    return ", ".join(topics)


def _subjects(blocks: Iterable[Block]) -> list[str]:
    """The heading of each part, or else the title of each row that is a link."""
    subjects: dict[str, None] = {}
    for block in blocks:
        heading = next((each for each in block.section if each.kind == "heading" and each.level > 1), None)
        if heading:
            subjects[heading.lines[0]] = None
        elif block.kind == "row" and (title := _LINK_TEXT.match(block.lines[0])):
            subjects[title[1]] = None
    return list(subjects)
