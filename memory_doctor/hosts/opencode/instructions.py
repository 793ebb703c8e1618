"""OpenCode's instruction files: the user's, the project's, those in its config, and the subfolders'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memory_doctor.checks.load import DISABLED, IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.hosts.opencode.config import NO_PROJECT, Config, switch, users_origin
from memory_doctor.hosts.opencode.configured import ConfiguredFiles
from memory_doctor.hosts.opencode.discovery import (
    CLAUDES_FILE,
    INSTRUCTION_NAMES,
    OWN_FOLDER,
    searched_folders,
    usual_folder,
)
from memory_doctor.instructions.loader import Loader
from memory_doctor.instructions.rules import DANGLING, NO_IMPORTS, Lookup, Miss, Origin, Rules, Taken

_USUAL, _CLAUDES, _OLD = INSTRUCTION_NAMES
_NO_CLAUDE = ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT")
_NAME_IT = "Name it under `instructions` in opencode.json."
_NO_IMPORTS = replace(
    NO_IMPORTS, detail="OpenCode has no imports, so the model sees only the path", advice=_NAME_IT
)
_EMPTY = IGNORED.advising("Delete the empty file, or put the instructions in it.")
_MOVED = Miss("wrong place", "OPENCODE_CONFIG_DIR names another folder", "Move it into that folder.")
_MISNAMED = Miss("wrong place", f"OpenCode asks for the exact name {_USUAL}", "Rename it, in these capitals.")
_MISPLACED = Miss("wrong place", f"OpenCode does not look for it in {OWN_FOLDER} at the start", _NAME_IT)
_RULE = Miss("wrong place", "OpenCode has no folder of rules, though a plugin may read one", _NAME_IT, True)


def examine_instructions(ctx: CheckContext, agent: CodingAgent, config: Config) -> Checking[list[Source]]:
    loader = Loader(ctx, Rules(imports=_NO_IMPORTS if agent.is_used else replace(_NO_IMPORTS, advice=None)))
    users = [[agent.state_folder / _USUAL], [ctx.environment.home / CLAUDES_FILE]]
    taken = _look_up(ctx, loader, Lookup(users, users_origin(agent), near_misses=partial(_moved, ctx)))
    if agent.chain:
        folders = searched_folders(agent, ctx.disk)
        lookup = Lookup(_rivals(folders), near_misses=partial(_near_misses, ctx, agent.chain))
        taken += _look_up(ctx, loader, lookup)
    taken += yield from ConfiguredFiles(ctx, agent, loader).load(config)
    for folder in ctx.project.folders_with(INSTRUCTION_NAMES) if ctx.project else ():
        taken += _look_up(ctx, loader, Lookup(_rivals([folder]), Origin(folder=folder)))
    return (yield from loader.finish(taken))


def _rivals(folders: Sequence[Path]) -> list[list[Path]]:
    return [[folder / name for folder in folders] for name in INSTRUCTION_NAMES]


def _look_up(ctx: CheckContext, loader: Loader, lookup: Lookup) -> list[Taken]:
    """Load the first rival that no variable switches off. Even an empty one hides the rest."""
    rivals = []
    for rival in lookup.rivals:
        files = [path for path in rival if ctx.disk.look(path).is_file]
        if files and (miss := _switched_off(ctx, files[0].name, lookup.origin)):
            for path in files:
                loader.miss(path, miss, lookup.origin)
        elif files:
            rivals.append(files)
    taken = loader.look_up(replace(lookup, rivals=rivals, hidden=_hidden))
    hidden = (ctx.disk.look(path) for rival in rivals[1:] for path in rival if path.name == _CLAUDES)
    if not any(map(loader.has_text, rivals[0] if rivals else ())) and any(
        each.target and each.target.size for each in hidden
    ):
        message = f"This file is empty, and still keeps OpenCode from loading {_CLAUDES}."
        loader.report(Problem(_EMPTY, message, rivals[0][0], key="empty"), origin=lookup.origin)
    return taken


def _switched_off(ctx: CheckContext, name: str, origin: Origin) -> Miss | None:
    if name == _CLAUDES and (why := switch(ctx.environment, *_NO_CLAUDE)):
        return Miss("switched off", why)
    if origin == Origin() and (why := switch(ctx.environment, NO_PROJECT)):
        advice = f"Unset {NO_PROJECT}." if name == _USUAL else None
        return Miss("switched off", why, advice, code=DISABLED)
    return None


def _hidden(path: Path, winner: Path) -> Miss:
    """A file for Claude Code beside one for OpenCode is meant to give way, and so is the user's."""
    if path.parent == winner.parent or path.name == _OLD or path.match(CLAUDES_FILE):
        return Miss("shadowed", f"{winner.name} takes its place")
    detail = f"one {_USUAL} between the start folder and the root hides every {_CLAUDES} there"
    return Miss("shadowed", detail, _NAME_IT, is_common=True)


def _moved(ctx: CheckContext, winner: Path | None) -> list[tuple[Path, Miss]]:
    usual = usual_folder(ctx.environment) / _USUAL
    return [(usual, _MOVED)] if ctx.disk.look(usual).is_file else []


def _near_misses(
    ctx: CheckContext, chain: Sequence[Path], winner: Path | None
) -> Iterator[tuple[Path, Miss]]:
    disk = ctx.disk
    for folder in chain:
        if (usual := disk.look(folder / _USUAL)).is_link and usual.target is None:
            yield usual.path, DANGLING
        names = sorted(
            each for each in disk.names_or_none(folder) - {_USUAL} if each.lower() == _USUAL.lower()
        )
        for path, miss in (
            *((folder / each, _MISNAMED) for each in names),
            (folder / OWN_FOLDER / _USUAL, _MISPLACED),
        ):
            if disk.look(path).is_file:
                yield path, replace(miss, is_common=True) if winner else replace(miss, meant=folder / _USUAL)
    for name in ctx.project.files if ctx.project else ():
        if ctx.project and name.startswith(f"{OWN_FOLDER}/rules/"):
            yield ctx.project.root / name, _RULE
