"""Reads an instruction file, as far as the doctor may.

A host follows any link or import. A cloned project could lead one to secrets, so the doctor does not.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.files.fence import is_within
from memory_doctor.notes.facts import gather_facts
from memory_doctor.notes.tree import Note, read_note
from memory_doctor.patterns import lazy_pattern

_INSTRUCTION_ENDINGS = (".md", ".markdown", ".mdc", ".cursorrules", ".clinerules", ".windsurfrules")
_MAY_HOLD_SECRETS = lazy_pattern(
    r"(?:^|/)id_|credential|secret|token|passw|auth|key|\.(?:env\b|(?:ini|cfg|conf|config|properties)$)|rc$",
    re.IGNORECASE,
)


def read_instructions(ctx: CheckContext, path: Path, *, loads: bool, by_name: bool = False) -> Note | None:
    """The file as a note, or None if its text is not the doctor's to show.

    Outside the agent's roots only what the host `loads` is read, and it is never copied or quoted.
    A plain file that the host asks for `by_name` is instructions, unless that name suggests secrets.
    """
    entry, real, workspace = ctx.disk.look(path), ctx.disk.real(path), ctx.agent.workspace
    is_own = ctx.namer.may_name(real)
    is_named = by_name and not entry.is_link and not _MAY_HOLD_SECRETS.search(path.name)
    is_text = is_named or real.lower().endswith(_INSTRUCTION_ENDINGS)
    if not (loads or is_own) or not (is_text or _is_harmless(ctx, real)):
        return None
    if entry.is_link and entry.target and entry.target.uid != ctx.owner:
        return None
    note = read_note(ctx.disk, ctx.disk.look(real) if entry.is_link else entry, workspace)
    name, linked = os.path.relpath(path, workspace), entry.is_link or not is_own
    return note._replace(name=name, path=str(path), linked=linked) if note else None


def _is_harmless(ctx: CheckContext, real: str) -> bool:
    """Whether a file is plain text or the project's, and is not named like one that holds secrets."""
    project = ctx.disk.real(ctx.agent.project) if ctx.agent.project else None
    in_project = project and is_within(real, project) and project != ctx.disk.real(ctx.environment.home)
    name = real[len(project) :] if project and in_project else Path(real).name
    is_private = "/." in f"/{name}" or _MAY_HOLD_SECRETS.search(name)
    return bool(in_project or real.endswith((".txt", ".rst"))) and not is_private


def inline_instructions(ctx: CheckContext, config: Path, texts: Mapping[str, str]) -> Source | None:
    """The source for the texts that a config holds under these keys. Nothing else of it is looked at."""
    status, texts = ctx.disk.look(config).target, {key: text for key, text in texts.items() if text.strip()}
    if status is None or not texts:
        return None
    whole, data = ctx.disk.read(config, follow=True), b""
    for lines_before, text in sorted((_lines_before(key, whole), text) for key, text in texts.items()):
        data += b"\n" * max(bool(data), lines_before - data.count(b"\n")) + text.encode(errors="replace")
    name, status = os.path.relpath(config, ctx.agent.workspace), status._replace(size=len(data.lstrip()))
    note = Note(name, str(config), status, gather_facts(data), linked=True, inline=data)
    detail = f"only its {' and '.join(texts)}"
    return Source(str(config), "instructions", "loaded", note=note, detail=detail, is_projects=True)


def _lines_before(key: str, config: bytes) -> int:
    # In TOML, a line break right after the opening quotes is no part of the text.
    pattern = rf"""(?m)^[ \t]*{key}[ \t]*=(?: *["']{{3}}\r?\n)?|"{key}"\s*:"""
    found = re.search(pattern.encode(), config)
    return config.count(b"\n", 0, found.end() if found else 0)
