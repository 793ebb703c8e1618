"""Copies notes from a folder that no longer loads to the one that does, and merges the two indexes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path, PurePath

from memory_doctor.checks.layouts import layout_notes
from memory_doctor.checks.leftovers import only_in_old
from memory_doctor.checks.load import LEFT_BEHIND, SPLIT, STRANDED
from memory_doctor.core.agent import Agent
from memory_doctor.core.host import host_of
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.document import Document
from memory_doctor.cures.links import relinked
from memory_doctor.cures.merging import merge_into
from memory_doctor.cures.rules import CureRule, cure_for
from memory_doctor.discovery.lookup import agents_named
from memory_doctor.errors import InvalidInput
from memory_doctor.files.disk import Disk
from memory_doctor.markdown import parse
from memory_doctor.markdown.lines import heading_level, parse_row
from memory_doctor.markdown.references import fold
from memory_doctor.notes.kinds import holds_only_templates
from memory_doctor.notes.tree import Note
from memory_doctor.text import printable, sampled

_INDEX = "MEMORY.md"
# What the successor may then report of the old folder.
MOVING_CODES = (STRANDED.name, SPLIT.name, LEFT_BEHIND.name)
_OUT_OF_USE = (
    "The host no longer reads the old folder, so its text is copied to the one that loads.",
    "The old folder stays as it is, and you can delete it once you have checked the copies.",
)
_IN_USE = (
    "The host keeps a memory for each folder that it starts in, so the other's text is copied to this one.",
    "Keep the other memory, which is still in use. Later notes go to only one of the two.",
)


NotesIn = Callable[[Disk, Path], list[Note]]


def former_home_cure(notes_in: NotesIn) -> CureRule:
    """Make the cure for a host whose notes in a folder are those that `notes_in` finds."""
    rule = cure_for(SPLIT, STRANDED, LEFT_BEHIND, applies=lambda problem: problem.is_curable)
    return rule(partial(_copy_notes, notes_in))


def _copy_notes(notes_in: NotesIn, ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    agent, memory, folder = ctx.agent, ctx.diagnosis.memory, Path(str(problems[0].path))
    old = notes_in(ctx.disk, folder)
    own = memory.tree.notes if memory else []
    lacking = [note for note in _lacking(ctx, old, own) if note.name != _INDEX]
    names = _new_names(ctx, lacking, own, old)
    changes = [_copy(ctx, note, agent.workspace / names[note.name]) for note in lacking]
    renamed = {name: new for name, new in names.items() if name != new}
    if any(note.name == _INDEX and note.is_filled for note in old):
        changes += _merged_index(ctx, ctx.document(folder / _INDEX), renamed, own)
    if not changes:
        raise NoCure("The old folder's notes could not be told from the new one's. Compare the two by hand.")
    why, afterwards = _IN_USE if folder in agent.homes_in_use else _OUT_OF_USE
    if renamed:
        both = printable(sampled(renamed.values()))
        afterwards += f" Where both folders had a name, the copy is numbered: {both}."
    return Cure("review", why, tuple(changes), afterwards, inherits_faults=True)


def _lacking(ctx: CureContext, old: Sequence[Note], own: Sequence[Note]) -> list[Note]:
    """The notes that say something new, and those without a namesake or a copy, which rows may link to."""
    new = {note.name for note in only_in_old(ctx.disk, old, own)}
    names, digests = {fold(note.name) for note in own}, {note.facts.sha256 for note in own if note.facts}
    return [
        note
        for note in old
        if note.name in new
        or (note.facts and fold(note.name) not in names and note.facts.sha256 not in digests)
    ]


def _new_names(
    ctx: CureContext, notes: Sequence[Note], own: Sequence[Note], old: Sequence[Note]
) -> dict[str, str]:
    """Each note's name in the new folder: its own, unless a note there has it."""
    workspace = ctx.agent.workspace
    blank = {note.name for note in own if not note.is_filled}
    taken = {fold(note.name) for note in own if note.is_filled and note.name != _INDEX}
    reserved = taken | {fold(note.name) for note in old}
    names = {}
    for note in notes:
        name, path = note.name, PurePath(note.name)
        if fold(name) in taken or (name not in blank and ctx.exists(workspace / name)):
            numbered = (str(path.with_stem(f"{path.stem}-{number}")) for number in count(2))
            name = next(n for n in numbered if fold(n) not in reserved and not ctx.exists(workspace / n))
            reserved.add(fold(name))
        names[note.name] = name
    return names


def _copy(ctx: CureContext, note: Note, path: Path) -> FileChange:
    data = ctx.read(note.path)
    return FileChange(path, ctx.read(path), data) if ctx.exists(path) else ctx.copy(note.path, path, data)


def _merged_index(
    ctx: CureContext, old: Document, renamed: dict[str, str], own: Sequence[Note]
) -> Iterator[FileChange]:
    path = ctx.agent.workspace / _INDEX
    links = {link.target: link.target.removeprefix("./").partition("#")[0] for link in parse.links(old.data)}
    data = relinked(old, {target: renamed[name] for target, name in links.items() if name in renamed})
    if not ctx.exists(path):
        yield ctx.copy(old.path, path, data)
        return
    index, lines = ctx.document(path), list(Document.of(old.path, data).lines)
    is_form = holds_only_templates(ctx.disk, [note for note in own if note.name == _INDEX])
    listed = set() if is_form else {row.name for row in map(parse_row, index.lines) if row}
    if lines and heading_level(lines[0]) == heading_level(index.text) == 1:
        lines[0] = index.lines[0]  # one title is enough

    def is_listed(line: str) -> bool:
        return (row := parse_row(line)) is not None and row.name in listed

    change = merge_into(ctx, path, lines, is_listed)
    if change.after != change.before:
        yield change


copy_notes = former_home_cure(layout_notes)


def agent_to_move(chosen: Sequence[Agent]) -> Agent:
    """The one agent among these whose project has gone."""
    gone = [agent for agent in chosen if agent.project_gone]
    waiting = [agent for agent in gone if not agent.carried_over] or gone
    if not waiting:
        raise InvalidInput("--new-home is for an agent whose project has gone. Name that one with --agent.")
    if len(waiting) > 1:
        ids = sampled(agent.id for agent in waiting)
        raise InvalidInput(f"--new-home: several projects have gone. Name one with --agent: {ids}.")
    return waiting[0]


def successor_of(old: Agent, agents: Sequence[Agent], name: str, folder: Path) -> Agent:
    """The agent of this name, project or memory folder, with the old agent's folder as a former home."""
    live = [agent for agent in agents if agent.live and agent.kind == old.kind]
    # A project's subagents share its folder, and come after it.
    in_folder = [agent for agent in live if folder in (agent.project, Path(agent.real_workspace))][:1]
    named = agents_named(live, name) or in_folder
    if len(named) > 1:
        ids = sampled(agent.id for agent in named)
        raise InvalidInput(f"--new-home: '{printable(name)}' could mean {ids}. Give the full id.")
    if not named:
        raise InvalidInput(
            f"--new-home: '{printable(name)}' is no agent, and no folder that {host_of(old.kind).title} has "
            "run in. Start it once in the project's new folder."
        )
    return replace(named[0], former_homes=((old.workspace, f"the memory of the former project {old.name}"),))
