"""Codex's instruction files: one for the user, and one in each folder of a project's chain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memory_doctor.checks.links import LINK_DEAD
from memory_doctor.checks.load import DISABLED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import Entry
from memory_doctor.hosts.codex.config import OVERRIDE, USUAL, Config
from memory_doctor.hosts.codex.discovery import FOR_OTHER_TOOLS, MISNAMED
from memory_doctor.hosts.codex.project import Project
from memory_doctor.instructions.cuts import keeping_head
from memory_doctor.instructions.loader import load_instructions
from memory_doctor.instructions.reading import inline_instructions, read_instructions
from memory_doctor.instructions.rules import (
    DANGLING,
    NO_IMPORTS,
    Contents,
    Lookup,
    Miss,
    Origin,
    Rules,
    Taken,
)
from memory_doctor.notes.tree import Note, note_bytes, note_text

_BUDGET = "project_doc_max_bytes"
_DEFAULT_BUDGET = 32_768
_FILE_KEY = "model_instructions_file"
_NO_IMPORTS = replace(
    NO_IMPORTS, detail="Codex has no imports, so the model sees only the path", is_common=False
)
_UNTRUSTED = Miss(
    "not approved",
    "Codex's config marks the project as untrusted",
    'If you trust the project, set its trust_level to "trusted" under [projects] in Codex\'s config.toml.',
    key="untrusted",
)
_NO_BUDGET = Miss("switched off", f"{_BUDGET} is 0", f"Raise {_BUDGET}, or remove it.", code=DISABLED)
_MISNAMED = Miss(
    "wrong place",
    "Codex asks for the exact name AGENTS.md",
    "Name it AGENTS.md, in exactly these capitals, or put its text in the file that loads.",
)
_MISPLACED = Miss(
    "wrong place",
    "Codex does not look for instructions in a project's .codex folder",
    "Move its text into the AGENTS.md of the folder above.",
)
_OTHER_TOOLS = Miss(
    "wrong place",
    "Codex does not read a file of this name",
    "Nothing, if it is meant for other tools. Otherwise put its text in AGENTS.md, or make AGENTS.md a link "
    "to it.",
    is_common=True,
)


def examine_user_file(ctx: CheckContext, state: Path) -> Checking[list[Source]]:
    """The user's own instructions, which no budget limits. A blank override is passed over."""
    lookup = replace(_lookup(ctx, state, [OVERRIDE, USUAL]), origin=Origin("user"), skips_blank=True)
    return load_instructions(ctx, Rules(parse=partial(_parse, ctx.disk), imports=_NO_IMPORTS), [lookup])


def borrow_user_file(ctx: CheckContext, state: Path) -> Checking[list[Source]]:
    """The user's file as a project's agent lists it."""
    lookup = Lookup([[state / OVERRIDE], [state / USUAL]], Origin("user", borrowed=True), skips_blank=True)
    sources = yield from load_instructions(ctx, Rules(parse=partial(_parse, ctx.disk)), [lookup])
    return [source for source in sources if source.reason != "shadowed"]


def examine_configured(ctx: CheckContext, config: Config, *, borrows_users: bool) -> Checking[list[Source]]:
    """The instructions that a config holds or names. They come first in the prompt."""
    keys = (_FILE_KEY if config.get(_FILE_KEY) else "instructions", "developer_instructions")
    sources = []
    for at, layer in enumerate(config.layers):
        later = Config(config.layers[at + 1 :])
        own = {
            key: text
            for key in keys
            if isinstance(text := layer.values.get(key), str) and later.get(key) is None
        }
        origin = Origin("project" if at else "user", borrowed=borrows_users and not at)
        if named := own.pop(_FILE_KEY, None):
            sources += yield from _named_file(
                ctx, layer.path, ctx.environment.expand(named, layer.path.parent), origin
            )
        if source := inline_instructions(ctx, layer.path, own):
            sources.append(source._replace(borrowed=origin.borrowed))
    return sources


def _named_file(ctx: CheckContext, config: Path, path: Path, origin: Origin) -> Checking[list[Source]]:
    if ctx.disk.look(path).is_missing and ctx.disk.can_see(path) and not origin.borrowed:
        code = LINK_DEAD.as_severe("error").without_cure(f"Correct {_FILE_KEY}, or remove it.")
        yield Problem(code, f"{_FILE_KEY} names no file, so Codex does not start.", config, key=_FILE_KEY)
    # As an import, it is not read if it may hold secrets.
    return (
        yield from load_instructions(
            ctx, Rules(), [Lookup([[path]], replace(origin, importers=(str(config),)))]
        )
    )


def examine_chain(
    ctx: CheckContext, project: Project, config: Config, config_in: Callable[[Path], Config]
) -> Checking[list[Source]]:
    """The project's files, which spend one budget from the root down. Each subfolder has such a chain."""
    names = config.instruction_names

    def budget_in(folder: Path | None) -> int:
        return int((config_in(folder) if folder else config).get(_BUDGET, _DEFAULT_BUDGET))

    refusal = _UNTRUSTED if project.is_untrusted(config) else None if budget_in(None) else _NO_BUDGET

    def refuses(entry: Entry, origin: Origin) -> Miss | None:
        if refusal is None or not entry.is_file:
            return None
        return replace(refusal, advice=None) if origin.folder else refusal

    rules = Rules(
        refuses=refuses,
        imports=_NO_IMPORTS,
        budget=lambda files: _spend(ctx.disk, budget_in(files[-1].origin.folder if files else None), files),
        in_subfolder="when Codex is started in {} or below",
    )
    lookups = [_lookup(ctx, folder, names) for folder in project.chain]
    for folder in ctx.project.folders_with(names) if ctx.project else ():
        lookups.append(
            Lookup([[folder / name] for name in names], Origin(folder=folder), hidden=partial(_hidden, ctx))
        )
    return load_instructions(ctx, rules, lookups)


def _lookup(ctx: CheckContext, folder: Path, names: list[str]) -> Lookup:
    rivals = [[folder / name] for name in names]
    return Lookup(rivals, hidden=partial(_hidden, ctx), near_misses=partial(_near_misses, ctx, folder, names))


def _parse(disk: Disk, note: Note, origin: Origin) -> Contents:
    return Contents(Source.of(note, "instructions", "loaded"), _has_text(note_bytes(disk, note)))


def _has_text(data: bytes) -> bool:
    """Whether Codex finds text in these bytes. To Codex, a byte order mark is text."""
    return bool(data.decode(errors="replace").strip())


def _spend(disk: Disk, budget: int, files: Sequence[Taken]) -> Iterator[Source]:
    room = budget
    for source, _ in files:
        if source.note and source.note.facts:
            data = note_bytes(disk, source.note)
            source = _measured(source.note, data, room, budget)
            room -= len(data[:room]) if _has_text(data[:room]) else 0
        elif unread := disk.look(source.path).target:
            room -= min(room, unread.size)
        yield source


def _measured(note: Note, data: bytes, room: int, budget: int) -> Source:
    limit_name = _BUDGET if room == budget else f"what the files above it leave of {_BUDGET}, {budget:,}"
    load = keeping_head(Path(note.path), data, room, limit_name)
    load = replace(load, own_limit=budget if room < budget else None)
    if room == 0 and load.lost_lines:
        detail = f"the files above it use up {_BUDGET}"
        return Source(note.path, "instructions", "never", "refused", note, load, detail)
    return Source.measured(load, "instructions", note)


def _hidden(ctx: CheckContext, path: Path, winner: Path) -> Miss:
    note, name = read_instructions(ctx, winner, loads=True, by_name=True), winner.name
    if note and not note.is_filled:
        return Miss("shadowed", f"the empty {name} beside it takes its place", f"Delete the empty {name}.")
    advice = f"Codex loads one file per folder. Delete {name}, or copy into it what should still apply."
    is_mentioned = bool(note and note.facts and path.name in note_text(ctx.disk, note))
    is_fallback = path.name not in (OVERRIDE, USUAL)
    return Miss("shadowed", f"{name} beside it takes its place", advice, is_mentioned or is_fallback)


def _near_misses(
    ctx: CheckContext, folder: Path, names: list[str], winner: Path | None
) -> Iterator[tuple[Path, Miss]]:
    disk, meant = ctx.disk, winner or folder / USUAL
    # Beside a file that loads, a misnamed one is more likely a page about agents.
    misnamed = replace(_MISNAMED, is_common=True) if winner else replace(_MISNAMED, meant=meant)
    for name in sorted(disk.names_or_none(folder)):
        if name in names and (entry := disk.look(folder / name)).is_link and entry.target is None:
            yield entry.path, DANGLING
        elif (
            name not in names
            and name.lower() in MISNAMED | FOR_OTHER_TOOLS
            and disk.look(folder / name).is_file
        ):
            for_others = (
                replace(_OTHER_TOOLS, advice=None) if winner and name == "CLAUDE.md" else _OTHER_TOOLS
            )
            yield folder / name, misnamed if name.lower() in MISNAMED else for_others
    inner, state = folder / ".codex" / USUAL, disk.real(ctx.agent.state_folder or "/")
    if disk.look(inner).is_file and state not in (disk.real(folder), disk.real(inner.parent)):
        yield inner, replace(_MISPLACED, meant=meant)
