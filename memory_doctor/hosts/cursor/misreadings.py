"""The places where Cursor's parser reads a rule's frontmatter otherwise than its author meant."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory_doctor.hosts.cursor.header import DASHES, Field, Header, split_globs, unquoted, without_comment

_BLOCK_MARK = re.compile(r"[>|][+-]?")
_DASH = re.compile(r"^\s*-\s+")
_TYPE_FIELD = re.compile(r"(?:alwaysApply:\s*true|globs:\s*\S)")


class Misreading(NamedTuple):
    key: str
    line: int
    message: str
    advice: str
    # The line that says what was meant, and how many lines it replaces.
    mended: str
    length: int = 1
    # Whether it is certain to keep the rule from applying. If not, it is information.
    is_certain: bool = True


def misreadings_of(header: Header, text: str) -> Iterator[Misreading]:
    """Those that matter. A rule's type comes from `alwaysApply`, else `globs`, else `description`."""
    if header.ends_within_a_line and header.end > 1:
        yield from _early_end(header, text.split("\n"))
    if header.value("alwaysApply") is True:
        return
    fields = header.fields
    if (always := fields.get("alwaysApply")) and str(always.value).lower() in ("true", "yes", "on"):
        message = "To Cursor only a bare, lowercase `true` is true, so this rule does not always apply."
        yield Misreading(
            "alwaysApply", always.line, message, "Write `alwaysApply: true`.", "alwaysApply: true"
        )
    if globs := fields.get("globs"):
        yield from _globs(globs, header.globs)
    if not header.globs and (description := fields.get("description")):
        yield from _description(description)


def _early_end(header: Header, lines: list[str]) -> Iterator[Misreading]:
    line = lines[header.end - 1].removesuffix("\r")
    rest = next(
        (lines[header.end : at] for at in range(header.end, len(lines)) if lines[at].strip() == DASHES), []
    )
    if any(field.line == header.end for field in header.fields.values()) or line.startswith((" ", "#")):
        message = "The --- within this line ends the frontmatter, so Cursor reads no field from there on."
        loses_a_type = header.value("alwaysApply") is not True and any(map(_TYPE_FIELD.match, rest))
        mended = re.sub("-{3,}", "--", line)
        yield Misreading("dashes", header.end, message, "Take the three dashes out.", mended, 1, loses_a_type)


def _globs(field: Field, taken: list[str]) -> Iterator[Misreading]:
    written = ",".join([field.written, *(without_comment(_DASH.sub("", each, 1)) for each in field.below)])
    if (written := written.strip(", ")).startswith("[") and written.endswith("]"):
        written = written[1:-1]
    meant = [pattern for each in split_globs(written) if (pattern := each.strip("\"' "))]
    if meant == taken:
        return
    if not taken:
        message = (
            "Cursor finds no globs here, since it reads a list only if each item is indented and has a dash."
        )
    elif meant:
        message = "Cursor keeps the brackets and quotes as part of these globs, so they probably never match."
    else:
        message = (
            "Cursor takes this empty list for a glob, so the rule waits for a file that probably never comes."
        )
    advice = (
        "Write the globs on one line, with commas between them and no brackets or quotes, or leave it empty."
    )
    mended = f"globs: {', '.join(meant)}".rstrip()
    yield Misreading("globs", field.line, message, advice, mended, 1 + len(field.below), is_certain=not taken)


def _description(field: Field) -> Iterator[Misreading]:
    meant = " ".join(" ".join(field.below).split())
    if meant and (not field.written or _BLOCK_MARK.fullmatch(field.written)):
        message = "Cursor reads a description from one line only, so the agent has none to pick this rule by."
        advice = "Put the whole description on the line of `description:`."
        yield Misreading(
            "description",
            field.line,
            message,
            advice,
            f"description: {unquoted(meant)}",
            1 + len(field.below),
        )
