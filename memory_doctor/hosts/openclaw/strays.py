"""Finds the files that look meant for the prompt, but are retired, misnamed or in the wrong folder."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.checks.content import CONFLICT_COPY
from memory_doctor.checks.layouts import files_beside, read_memory_file
from memory_doctor.checks.leftovers import is_held_by
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.code import Code
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import text_of
from memory_doctor.hosts.openclaw.detection import is_plainly_current
from memory_doctor.hosts.openclaw.releases import Release
from memory_doctor.notes.templates import holds_only_templates
from memory_doctor.notes.tree import Note, note_text, read_note

_RETIRED = {
    "TOOLS.md": "Move its text into AGENTS.md, as `openclaw doctor --fix` does.",
    "HEARTBEAT.md": "Move its tasks into the heartbeat's own checklist, as `openclaw doctor --fix` does.",
}
_SUCCESSORS = {"tools.md": "AGENTS.md"}
# The start of the SHA-256 of each TOOLS.md that the host has seeded, taken without its white space.
_STOCK_TOOLS_FILES = {
    "2542246200abeaf7",
    "2cfd955beb6d5661",
    "8d92b431e3b2c20d",
    "9ca60c13b86121ab",
    "be9c8185bcec3c03",
    "d89d334f17c286f1",
    "ea054f670af7ac85",
}
_SUFFIXES = (".md", ".markdown", ".md.md", ".md.txt")

# A file that never loads, and the code to report it with, if any.
_Stray = tuple[Source, Code | None]


def examine_strays(
    ctx: CheckContext, release: Release, setup: AgentConfig | None, loaded: list[Note], reported: set[str]
) -> Checking[list[Source]]:
    """Report each stray that says something which none of the `loaded` files does.

    Returns them all, other than those at a path that is already `reported`.
    """
    strays = [*_in_the_workspace(ctx, release, setup), *(_in_other_folders(ctx, setup) if setup else ())]
    paths = reported | {note.path for note in loaded}
    sources = {}
    for source, code in strays:
        if source.path in paths or source.path in sources:
            continue
        sources[source.path] = source
        if code and (source.note is None or _says_something_new(ctx, source.note, loaded)):
            message = f"{Path(source.path).name} never reaches the prompt: {source.detail}."
            proper = (_SUCCESSORS | _misspellings(release)).get(Path(source.path).name.lower())
            is_movable = source.note and code.severity != "info"
            meant = ctx.agent.workspace / proper if proper and is_movable else None
            yield Problem(code, message, source.path, meant=meant)
    return list(sources.values())


def _stray(path: Path | str, note: Note | None, detail: str, code: Code | None = None) -> _Stray:
    return Source(str(path), "instructions", "never", "wrong place", note, detail=detail), code


def _in_the_workspace(ctx: CheckContext, release: Release, setup: AgentConfig | None) -> Iterator[_Stray]:
    intended = _misspellings(release)
    for name in sorted(ctx.disk.names_or_none(ctx.agent.workspace) - {"memory.md", *intended.values()}):
        proper = intended.get(name.lower())
        if (proper or name in _RETIRED) and (note := read_memory_file(ctx, name).note):
            if proper:
                code = IGNORED.advising(f"Rename it to {proper}, or move its text into that file.")
                yield _stray(note.path, note, f"the host loads only the exact name {proper}", code)
            else:
                # An older release, which cannot be ruled out otherwise, still loads the file.
                is_certain = setup and is_plainly_current(setup.config)
                code = (IGNORED if is_certain else IGNORED.as_info()).advising(_RETIRED[name])
                yield _stray(note.path, note, "OpenClaw stopped loading this file in 2026.8.1", code)
    for note in files_beside(ctx, CONFLICT_COPY.search):
        yield _stray(note.path, note, "it is a copy that a sync conflict left")


def _misspellings(release: Release) -> dict[str, str]:
    """The prompt file that each of these names, in lower case, is likely meant to be."""
    names = (*release.prompt_files, "MEMORY.md")
    intended = {name.removesuffix(".md").lower() + suffix: name for name in names for suffix in _SUFFIXES}
    return intended | {"agent.md": "AGENTS.md", "soul.txt": "SOUL.md"}


def _in_other_folders(ctx: CheckContext, setup: AgentConfig) -> Iterator[_Stray]:
    workspace = ctx.agent.workspace
    for folder, where, names in _other_folders(setup):
        if ctx.disk.real(folder) == ctx.disk.real(workspace):
            continue
        for name in sorted(ctx.disk.names_or_none(folder) & names):
            entry = ctx.disk.look(folder / name)
            if entry.is_link or not (entry.is_file and entry.target and ctx.disk.may_read(entry.path)):
                continue
            # The config can name any folder, so only a file in the host's own is opened.
            is_own = is_within(ctx.disk.real(entry.path), ctx.disk.real(setup.install.state))
            note = read_note(ctx.disk, entry, workspace) if is_own else None
            code = IGNORED.advising(f"Move its text into the {name} of the agent's workspace.")
            detail = f"it lies in {where}, and the host loads only from the workspace"
            yield _stray(entry.path, note, detail, code if entry.target.size else None)


def _other_folders(setup: AgentConfig) -> Iterator[tuple[Path, str, set[str]]]:
    """The folders that people take for the workspace, each with words for it and the names to look for."""
    names = {*setup.agent.release.prompt_files, *_RETIRED, "MEMORY.md"}
    folder = setup.install.agent_folder(setup.agent.host_id)
    if named := text_of(setup.entry.get("agentDir")):
        yield setup.environment.expand(named, setup.install.home), "the agent's agentDir", names
    yield folder / "agent", "the agent's default agentDir", names
    yield folder, "the agent's folder of sessions and credentials", names
    if setup.agent.is_default:
        # An AGENTS.md there is usually for a coding agent that edits the config.
        yield setup.install.state, "the host's state folder", names - {"AGENTS.md"}


def _says_something_new(ctx: CheckContext, note: Note, loaded: list[Note]) -> bool:
    if note.facts is None:
        return note.is_filled
    if is_held_by(ctx.disk, note, loaded) or holds_only_templates(ctx.disk, [note]):
        return False
    text = "".join(note_text(ctx.disk, note).removeprefix("\ufeff").split())
    return hashlib.sha256(text.encode()).hexdigest()[:16] not in _STOCK_TOOLS_FILES
