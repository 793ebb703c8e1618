"""Reads one instruction file, as far as the doctor may."""

import hashlib
import json
import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Lines
from memory_doctor.files.fence import is_within
from memory_doctor.files.parsers import Malformed, dig, parse_yaml
from memory_doctor.hosts.claude_code.body import Body
from memory_doctor.hosts.claude_code.imports import Mention, mentions
from memory_doctor.notes.tree import Note, note_text, read_note
from memory_doctor.offsets import JS_WHITESPACE
from memory_doctor.patterns import lazy_pattern

MOST_MENTIONS = 2000
_MOST_HEADER = 10_000
_MAY_HOLD_SECRETS = lazy_pattern(
    r"(?:^|/)(?:\.|id_)|credential|secret|token|passw|auth|key|\.(?:env|ini|cfg|conf|config|properties)$",
    re.IGNORECASE,
)
_UNQUOTED_VALUE = lazy_pattern(r"^([A-Za-z_-]+:)[ \t]+([^\s\"'|>].*)$", re.MULTILINE)


class Contents(NamedTuple):
    # Of the text that the host would load; None where nothing is left of the file.
    digest: str | None
    stripped: tuple[Lines, ...]
    swallowed_line: int | None
    # Whether its frontmatter ties it to certain paths.
    has_paths: bool
    mentions: tuple[Mention, ...]


def note_of(ctx: CheckContext, path: Path, *, loads: bool) -> Note | None:
    """The file as a note, or None if its text is not the doctor's to show.

    Outside the agent's roots only what the host `loads` is read, and it is never copied or quoted.
    """
    real = ctx.disk.real(path)
    is_own = ctx.namer.may_name(real)
    if not (loads or is_own) or not (real.lower().endswith(".md") or _is_harmless(ctx, real)):
        return None
    entry, workspace = ctx.disk.look(path), ctx.agent.workspace
    if entry.is_link and entry.target and entry.target.uid != ctx.owner:
        return None
    note = read_note(ctx.disk, ctx.disk.look(real) if entry.is_link else entry, workspace)
    name, linked = os.path.relpath(path, workspace), entry.is_link or not is_own
    return note._replace(name=name, path=str(path), linked=linked) if note else None


def contents_of(ctx: CheckContext, note: Note) -> Contents:
    return ctx.disk.derive((_parse, note.path), [note.path], lambda: _parse(note_text(ctx.disk, note)))


def _is_harmless(ctx: CheckContext, real: str) -> bool:
    """Whether a file that is no Markdown is plain text or the project's, and not named like one of keys."""
    project = ctx.disk.real(ctx.agent.project) if ctx.agent.project else None
    in_project = project and is_within(real, project) and project != ctx.disk.real(ctx.environment.home)
    name = real[len(project) :] if project and in_project else Path(real).name
    return bool(in_project or real.endswith((".txt", ".rst"))) and not _MAY_HOLD_SECRETS.search(name)


def _parse(whole: str) -> Contents:
    body = Body(whole)
    text = body.text.strip(JS_WHITESPACE)
    return Contents(
        hashlib.sha256(text.encode()).hexdigest() if text else None,
        body.stripped_lines(),
        body.swallowed_line(),
        "paths" in body.header and _has_paths(body.header[:_MOST_HEADER]),
        tuple(islice(mentions(body), MOST_MENTIONS)),
    )


def _has_paths(header: str) -> bool:
    """Whether a rule's frontmatter ties it to certain paths.

    Where it is no valid YAML, the host tries again with each value in quotes.
    """
    header = header.replace("<<", "__")  # merge keys can take exponential time
    quoted = _UNQUOTED_VALUE.sub(lambda match: f"{match[1]} {json.dumps(match[2].strip())}", header)
    for text in (header, quoted):
        with suppress(Malformed):
            value = dig(parse_yaml(text), "paths")
            values = [
                each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
            ]
            patterns = {part.strip().removesuffix("/**") for each in values for part in each.split(",")}
            return bool(patterns - {"", "**"})
    return False
