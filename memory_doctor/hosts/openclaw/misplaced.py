"""Finds the files that look meant for the prompt, but are retired, misnamed or in the wrong folder."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memory_doctor.checks.content import CONFLICT_COPY
from memory_doctor.core.context import CheckContext
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import text_of
from memory_doctor.hosts.openclaw.detection import is_plainly_current
from memory_doctor.hosts.openclaw.releases import Release
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rules import Miss
from memory_doctor.notes.kinds import holds_only_templates
from memory_doctor.notes.tree import Note, note_text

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


def misplaced_files(
    ctx: CheckContext, release: Release, setup: AgentConfig | None
) -> Iterator[tuple[Path, Miss]]:
    """Each such file, with why it never loads. No finding is due for one that is still a blank form."""
    for path, miss in (
        *_in_the_workspace(ctx, release, setup),
        *(_in_other_folders(ctx, setup) if setup else ()),
    ):
        entry = ctx.disk.look(path)
        if entry.is_file and not entry.is_link and ctx.disk.may_read(path):
            note = read_instructions(ctx, path, loads=False)
            if note and note.facts and _is_blank_form(ctx, note):
                miss = replace(miss, advice=None)
            proper = (_SUCCESSORS | _misspellings(release)).get(path.name.lower())
            is_movable = note and not miss.is_common
            yield path, replace(miss, meant=ctx.agent.workspace / proper if proper and is_movable else None)


def _in_the_workspace(
    ctx: CheckContext, release: Release, setup: AgentConfig | None
) -> Iterator[tuple[Path, Miss]]:
    intended, workspace = _misspellings(release), ctx.agent.workspace
    for name in sorted(ctx.disk.names_or_none(workspace) - {"memory.md", *intended.values()}):
        if proper := intended.get(name.lower()):
            advice = f"Rename it to {proper}, or move its text into that file."
            yield (
                workspace / name,
                Miss("wrong place", f"the host loads only the exact name {proper}", advice),
            )
        elif name in _RETIRED:
            # An older release, which cannot be ruled out otherwise, still loads the file.
            is_certain = setup and is_plainly_current(setup.config)
            detail = "OpenClaw stopped loading this file in 2026.8.1"
            yield workspace / name, Miss("wrong place", detail, _RETIRED[name], not is_certain)
        elif name.endswith(".md") and CONFLICT_COPY.search(name):
            yield workspace / name, Miss("wrong place", "it is a copy that a sync conflict left")


def _misspellings(release: Release) -> dict[str, str]:
    """The prompt file that each of these names, in lower case, is likely meant to be."""
    names = (*release.prompt_files, "MEMORY.md")
    intended = {name.removesuffix(".md").lower() + suffix: name for name in names for suffix in _SUFFIXES}
    return intended | {"agent.md": "AGENTS.md", "soul.txt": "SOUL.md"}


def _in_other_folders(ctx: CheckContext, setup: AgentConfig) -> Iterator[tuple[Path, Miss]]:
    for folder, where, names in _other_folders(setup):
        if ctx.disk.real(folder) != ctx.disk.real(ctx.agent.workspace):
            detail = f"it lies in {where}, and the host loads only from the workspace"
            for name in sorted(ctx.disk.names_or_none(folder) & names):
                advice = f"Move its text into the {name} of the agent's workspace."
                yield folder / name, Miss("wrong place", detail, advice)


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


def _is_blank_form(ctx: CheckContext, note: Note) -> bool:
    text = "".join(note_text(ctx.disk, note).removeprefix("\ufeff").split())
    is_stock = hashlib.sha256(text.encode()).hexdigest()[:16] in _STOCK_TOOLS_FILES
    return is_stock or holds_only_templates(ctx.disk, [note])
