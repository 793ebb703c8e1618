"""The instruction files that Codex picks: one for the user, and one in each folder of a project's chain."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memory_doctor.checks.load import DISABLED, IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Outcome, Skip, Unread
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.codex.config import OVERRIDE, USUAL, Config
from memory_doctor.hosts.codex.cuts import keeping_head
from memory_doctor.hosts.codex.files import is_blank, read_instructions, unchecked
from memory_doctor.hosts.codex.passed_over import passed_over
from memory_doctor.hosts.codex.project import Project
from memory_doctor.notes.tree import Note, note_bytes

_BUDGET = "project_doc_max_bytes"
_DEFAULT_BUDGET = 32_768
_UNTRUSTED = IGNORED.advising(
    'If you trust the project, set its trust_level to "trusted" under [projects] in Codex\'s config.toml.'
)


def global_file(ctx: CheckContext, state: Path) -> Source | None:
    """The user's own instructions, which no budget limits. A blank override is passed over."""
    for entry in _files(ctx, state, [OVERRIDE, USUAL]):
        note = read_instructions(ctx, entry)
        if note is None or note.facts is None:
            return unchecked(entry, note)
        if not is_blank(note_bytes(ctx.disk, note)):
            return Source.of(note, "instructions", "loaded")
    return None


def examine_global(ctx: CheckContext, state: Path) -> Checking[list[Source]]:
    chosen = global_file(ctx, state)
    if chosen:
        yield from _what_was_not_read(ctx, chosen, state)
    others = yield from passed_over(ctx, state, [OVERRIDE, USUAL], chosen, is_global=True)
    return [*filter(None, [chosen]), *others]


def examine_chain(ctx: CheckContext, project: Project, config: Config, state: Path) -> Checking[list[Source]]:
    """The project's files. They spend one budget, from the root down."""
    names, room = config.instruction_names, config.get(_BUDGET, _DEFAULT_BUDGET)
    chosen, others = [], []
    for folder in project.chain:
        source = None
        if entry := next(_files(ctx, folder, names), None):
            source, spent = yield from _examine_chosen(ctx, entry, project, config, room)
            yield from _what_was_not_read(ctx, source, project.chain[0])
            chosen.append(source)
            room -= spent
        others += yield from passed_over(ctx, folder, names, source, is_global=folder == state)
    return [*chosen, *others]


def _files(ctx: CheckContext, folder: Path, names: list[str]) -> Iterator[Entry]:
    return (entry for name in names if (entry := ctx.disk.look(folder / name)).is_file)


def _examine_chosen(
    ctx: CheckContext, entry: Entry, project: Project, config: Config, room: int
) -> Checking[tuple[Source, int]]:
    """A folder's file, and how many bytes of the budget it spends."""
    note, budget = read_instructions(ctx, entry), config.get(_BUDGET, _DEFAULT_BUDGET)
    path, has_text = str(entry.path), note is None or note.is_filled
    if project.is_untrusted(config):
        detail = "Codex's config marks the project as untrusted"
        if has_text:
            yield Problem(_UNTRUSTED, f"{entry.path.name} never loads: {detail}.", path, key="untrusted")
        return Source(path, "instructions", "never", "not approved", note, detail=detail), 0
    if budget == 0:
        detail = f"{_BUDGET} is 0"
        if has_text:
            yield Problem(DISABLED, f"{detail}, so {entry.path.name} never loads.", path)
        return Source(path, "instructions", "never", "switched off", note, detail=detail), 0
    if note is None or note.facts is None:
        return unchecked(entry, note), min(room, entry.target.size if entry.target else 0)
    return _measure(ctx, note, room, budget)


def _measure(ctx: CheckContext, note: Note, room: int, budget: int) -> tuple[Source, int]:
    data = note_bytes(ctx.disk, note)
    limit_name = _BUDGET if room == budget else f"what the files above it leave of {_BUDGET}, {budget:,}"
    load = keeping_head(Path(note.path), data, room, limit_name)
    load = replace(load, own_limit=budget if room < budget else None)
    if room == 0 and load.lost_lines:
        detail = f"the files above it use up {_BUDGET}"
        return Source(note.path, "instructions", "never", "refused", note, load, detail), 0
    return Source.measured(load, "instructions", note), 0 if is_blank(data[:room]) else len(data[:room])


def _what_was_not_read(ctx: CheckContext, source: Source, root: Path) -> Iterator[Outcome]:
    name = Path(source.path).name
    if source.note is None:
        yield Skip(f"the text of {name}", "it leads to a file that is not this agent's to read")
        yield Unread(source.path)
    elif source.note.linked and not is_within(ctx.disk.real(source.path), ctx.disk.real(root)):
        yield Skip(f"excerpts from {name}", "it is a link out of its folder, so it is checked but not quoted")
