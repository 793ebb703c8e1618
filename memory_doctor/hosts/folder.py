"""A MEMORY.md and a memory/ folder with no host around them."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from memory_doctor.checks import layouts
from memory_doctor.checks.workspace import empty_memory_file, empty_memory_folder, missing_workspace
from memory_doctor.core.agent import Agent
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.host import Host
from memory_doctor.core.memory import ROOT_NAMES, is_a_workspace
from memory_doctor.core.source import Source, other_notes
from memory_doctor.core.steps import Checking, Steps
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.instructions.loader import MOST_FILES
from memory_doctor.instructions.reading import read_instructions

KIND = "folder"
_NO_HOST = "no host that reads it was found"


@dataclass(frozen=True)
class _WithoutMemory(Agent):
    """A folder that may be a new memory, or a project of hosts that are not known or not installed."""

    @property
    def start_folder(self) -> Path:
        return self.workspace


def _at_path(folder: Path, agent_id: str, environment: Environment, disk: Disk) -> list[Agent]:
    return [(Agent if is_a_workspace(folder, disk) else _WithoutMemory)(agent_id, KIND, folder)]


def examine(ctx: CheckContext) -> Facts:
    steps = Steps(ctx.disk)
    if ctx.project and ctx.project.files and not ctx.once_held_notes:
        steps.skip("load", "no host that reads these files was found; name one with --kind, or run `check`")
        paths = islice((ctx.project.root / name for name in ctx.project.files), MOST_FILES)
        notes = filter(None, (read_instructions(ctx, path, loads=False) for path in paths))
        return Facts(
            steps.done(),
            [Source.of(each, "instructions", "never", "not checked", _NO_HOST) for each in notes],
        )
    is_flat = _is_the_notes_folder(ctx)
    layout = (
        steps.run("paths", _examine_notes_folder, ctx)
        if is_flat
        else steps.run("paths", _examine_workspace, ctx)
    )
    steps.skip("load", "no host is known, so neither are its limits; name one with --kind")
    if layout is None or layout.memory is None:
        return Facts(steps.done())
    beside = [] if is_flat else layouts.files_beside(ctx, bool)
    sources = [Source.of(note, "instructions", "on_demand", "in the folder") for note in beside]
    main = (note for note in layout.memory.tree.notes if note.name in ROOT_NAMES)
    sources += [Source.of(note, "index", "on_demand", "in the folder") for note in main]
    sources += other_notes(layout.memory.tree.notes, sources, "on_demand", "in the folder")
    return Facts(steps.done(), sources, layout.memory, layout.roots)


def _is_the_notes_folder(ctx: CheckContext) -> bool:
    """Whether the memory/ of a workspace was given in place of the workspace."""
    workspace = ctx.agent.workspace
    names = ctx.disk.names_or_none(workspace)
    has_roots = names & ROOT_NAMES
    return workspace.name == "memory" and not has_roots and any(name.endswith(".md") for name in names)


def _examine_notes_folder(ctx: CheckContext) -> Checking[layouts.FlatLayout]:
    layout = yield from layouts.examine_flat_layout(ctx)
    yield from layouts.check_started(ctx, layout)
    return layout


def _examine_workspace(ctx: CheckContext) -> Checking[layouts.Layout | None]:
    place = yield from layouts.enter_workspace(ctx)
    if place.entry.is_missing:
        inside = empty_memory_file(place.path / "MEMORY.md"), empty_memory_folder(place.path / "memory")
        yield missing_workspace(place.path, ctx.once_held_notes, *inside)
    if not place.is_readable_directory:
        return None
    layout = yield from layouts.examine_layout(ctx)
    yield from layouts.check_lowercase(ctx, layout.upper, layout.lower, layout.memory)
    return layout


HOST = Host(KIND, "a plain folder", recognises=lambda folder, disk: True, at_path=_at_path)
