"""The note that takes what is moved out of a file, and the line that points the agent to it."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from urllib.parse import quote

from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import FileChange
from memory_doctor.cures.document import Document
from memory_doctor.cures.overflow.room import Room
from memory_doctor.markdown import parse
from memory_doctor.markdown.blocks import Block, blocks_of
from memory_doctor.markdown.lines import DEFINITION
from memory_doctor.notes.links import is_local
from memory_doctor.offsets import spliced
from memory_doctor.secrets.detect import mask_secrets

_Path = tuple[str, ...]
_WHY = "word for word, to keep that file within its size limit."
_DESTINATION = re.compile(rb"\]\(\s*<?")
# The topics take at most this many characters of the prompt.
_TOPICS_LENGTH = 200
_TOPIC_LENGTH = 50
_LINK_TEXT = re.compile(r"[-*+ ]*\[([^\[\]]+)\]\(")
_ASIDE = re.compile(r"[(\uff08<]|\s[-\u2013\u2014]\s|[:\uff1a]\s")
_WORD = re.compile(r"[^\W_]+(?:[-./'][^\W_]+)*|&")
_CLOSING = re.compile(r"Read it when a task (?:touches one of these, or )?needs more than this file says\.\Z")


def opening_line(name: str) -> str:
    """The sentence by which the archive of the file with this name is known."""
    return f"Moved here from {name}, {_WHY}"


def is_archive(data: bytes) -> bool:
    """Whether a file that lies outside the notes, and so has no frontmatter, is one of these archives."""
    return data.partition(b"\n")[0].rstrip().endswith(_WHY.encode())


def find_archive(ctx: CureContext, document: Document, folder: Path) -> tuple[Path, Document | None]:
    """The file's archive in this folder, with its text if an earlier cure made it.

    A note of the user's own that has the name is passed over.
    """
    stem = re.sub(r"\W+", "-", document.path.stem.lower()).strip("-")
    for number in count(1):
        path = folder / f"{stem}-archive{f'-{number}' if number > 1 else ''}.md"
        if not ctx.exists(path):
            break
        if opening_line(document.path.name).encode() in ctx.read(path):
            return path, ctx.document(path)
    return path, None


def archived(
    room: Room, document: Document, path: Path, existing: Document | None, moved: Sequence[Block]
) -> FileChange:
    """The change that puts these blocks in the archive, each at the end of its section."""
    # Rows join those that left the same table earlier, however few those are.
    held = blocks_of(existing.lines if existing else _new_archive(room, path), whole_rows=0)
    ends = {_path_of(block): block for block in held}
    added: dict[Block, list[Block]] = {}
    rest: list[Block] = []
    for block in moved:
        end = ends.get(_path_of(block))
        if end is None:
            rest.append(block)
        elif not block.opens_section:
            added.setdefault(end, []).append(block)
    prefix = os.path.relpath(room.path.parent, path.parent)
    blocks = [each for block in held for each in (block, *_relinked(added.get(block, ()), prefix))]
    blocks += _relinked(_under_headings(rest, _path_of(held[-1])), prefix)
    lines = _spaced(blocks)
    return existing.change(lines) if existing else document.new_file(path, lines)


def _spaced(blocks: Iterable[Block]) -> list[str]:
    """The blocks' lines, with a blank line between any two but the rows of a list, and none at the end."""
    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        ends_table = previous and previous.is_of_a_table and not block.is_of_a_table
        if previous and not previous.is_spaced and (ends_table or not block.continues_list(previous)):
            lines.append("")
        while block.kind == "row" and block.is_of_a_table and lines and not lines[-1].strip():
            lines.pop()  # a blank line would end the table
        lines += block.lines
        previous = block
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _new_archive(room: Room, path: Path) -> list[str]:
    name = room.path.name
    header = [
        "---",
        f"name: {path.stem}",
        f"description: Older entries of {name}, for topics that the index itself does not cover",
        "metadata:",
        "  type: reference",
        "---",
        "",
    ]
    return [*(header if room.archive_needs_front_matter else ()), opening_line(name), ""]


def _path_of(block: Block) -> _Path:
    return tuple(each.text for each in block.section)


def _under_headings(blocks: Sequence[Block], current: _Path) -> list[Block]:
    """The blocks, each after those of its headings that are not open already."""
    placed: list[Block] = []
    for block in blocks:
        path = _path_of(block)
        placed += [each for depth, each in enumerate(block.section, 1) if path[:depth] != current[:depth]]
        placed += [] if block.opens_section else [block]
        current = path
    return placed


def _relinked(blocks: Iterable[Block], prefix: str) -> list[Block]:
    """The blocks, with their relative links starting at `prefix`, so that they lead where they did."""
    if prefix == ".":
        return list(blocks)
    return [Block(block.kind, _with_prefix(block, f"{prefix}/")) for block in blocks]


def _with_prefix(block: Block, prefix: str) -> list[str]:
    first = block.lines[0]
    found = DEFINITION.match(first) if block.kind == "definition" else None
    if found and not found[1].startswith("^") and _is_relative(found[2]):
        return [first[: found.start(2)] + prefix + first[found.start(2) :], *block.lines[1:]]
    data = "\n".join(block.lines).encode()
    places = set()
    for link in parse.links(data):
        openings = list(_DESTINATION.finditer(data, link.start, link.end))
        places |= {openings[-1].end()} if openings and _is_relative(link.target) else set()
    return spliced(data, ((at, at, prefix.encode()) for at in places)).decode().split("\n")


def _is_relative(target: str) -> bool:
    return is_local(target) and not target.startswith(("/", "~"))


class Pointer:
    """The line that tells the agent what was moved, where it is, and when to read it."""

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


def is_pointer(line: str) -> bool:
    """Whether this line is a pointer as the doctor writes it."""
    return line.removeprefix("- ").startswith("[More ") and bool(_CLOSING.search(line))
