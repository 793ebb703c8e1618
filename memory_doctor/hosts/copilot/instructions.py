"""Copilot's instruction files, in the order of its prompt. None hides another with other text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memory_doctor.checks.cost import REPEATED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source, with_others
from memory_doctor.core.steps import Checking
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import Entry
from memory_doctor.hosts.copilot.discovery import OWN_FILE, OWN_RULES
from memory_doctor.hosts.copilot.imports import import_rules, mentions, spellings
from memory_doctor.hosts.copilot.rules import markdown_in, rule_source, rules_in
from memory_doctor.hosts.copilot.settings import RULES_VARIABLE, folders_in
from memory_doctor.instructions.loader import Loader
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rules import DANGLING, Contents, Lookup, Miss, Origin, Rules, Taken
from memory_doctor.notes.tree import Note

_OWN_NAME = "copilot-instructions.md"
_IN_ROOT_AND_START = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_IN_OTHER_FOLDERS = (OWN_FILE, "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")
_FOR_EDITORS = (".github/prompts", ".github/chatmodes")
_EDITORS_ONLY = Miss("wrong place", "Copilot CLI does not read it, though an editor's Copilot may")
_PASSED_OVER = Miss(
    "wrong place", "Copilot reads no rules in the folders between the root and the start folder"
)
_NOT_AT_THE_TOP = Miss("wrong place", "Copilot does not read it in the root or the start folder")
_TWICE = REPEATED.advising(
    "Nothing, if another host needs the import. A link in its file's place loads once."
)


def examine_instructions(ctx: CheckContext, agent: CodingAgent) -> Checking[list[Source]]:
    rules = Rules(
        refuses=_refuses,
        parse=partial(_parse, ctx.disk, agent),
        imports=import_rules(ctx, agent),
        budget=partial(_without_copies, ctx),
        in_subfolder="when a file in {} is viewed",
        reaches_past_start=True,
    )
    loader, lookups, taken = Loader(ctx, rules), list(_lookups(ctx, agent)), []
    for lookup in lookups:
        loader.start_over()  # each file's imports have their own depth
        taken += loader.look_up(lookup)
    sources = yield from loader.finish(taken)
    yield from _loaded_twice(ctx, sources, lookups) if agent.is_used else ()
    return with_others(sources, _pointed_to(ctx, agent))


def _pointed_to(ctx: CheckContext, agent: CodingAgent) -> Iterator[Source]:
    """The AGENTS.md of each added folder, of which the prompt has only the path."""
    for folder in folders_in(ctx.environment, RULES_VARIABLE, agent.start_folder):
        if ctx.disk.look(path := folder / "AGENTS.md").is_file and (
            note := read_instructions(ctx, path, loads=True)
        ):
            source = Source.of(note, "instructions", "on_demand", "listed", "the prompt has only its path")
            yield source._replace(borrowed=bool(agent.chain))


def _lookups(ctx: CheckContext, agent: CodingAgent) -> Iterator[Lookup]:
    disk, state, chain = ctx.disk, agent.state_folder, agent.chain
    user, project = Origin("user", borrowed=bool(chain)), Origin()
    ends, between = dict.fromkeys(chain[:1] + chain[-1:]), chain[-2:0:-1]
    yield Lookup([[state / _OWN_NAME]], user, near_misses=lambda winner: _misplaced_users(disk, state))
    for names, folders in [((OWN_FILE,), ends), (_IN_ROOT_AND_START, ends), (_IN_OTHER_FOLDERS, between)]:
        yield from (_named(disk, folder / name, project) for folder in folders for name in names)
    yield rules_in(disk, state / "instructions", replace(user, is_rule=True))
    for folder in ends:
        yield from _rules_of(disk, folder, project)
    for folder in folders_in(ctx.environment, RULES_VARIABLE, agent.start_folder):
        yield from _rules_of(disk, folder, user)
        yield Lookup(rules_in(disk, folder, user).rivals, replace(user, is_rule=True))
    names = (*_IN_OTHER_FOLDERS, OWN_RULES, ".claude", *_FOR_EDITORS)
    nested = ctx.project.folders_with(names) if ctx.project else []
    for folder in nested:
        yield from (_named(disk, folder / name, Origin(folder=folder)) for name in _IN_OTHER_FOLDERS)
        yield from _rules_of(disk, folder, Origin(folder=folder))
    yield Lookup([], near_misses=lambda winner: _near_misses(disk, list(ends), between, nested))


def _named(disk: Disk, path: Path, origin: Origin) -> Lookup:
    """Copilot takes the name in any capitals, and prefers the exact one."""
    others = (each for each in sorted(disk.names_or_none(path.parent)) if each.lower() == path.name.lower())
    return Lookup([[path if disk.look(path).exists else path.with_name(next(others, path.name))]], origin)


def _rules_of(disk: Disk, folder: Path, origin: Origin) -> Iterator[Lookup]:
    yield rules_in(disk, folder / OWN_RULES, replace(origin, is_rule=True))
    yield rules_in(disk, folder / ".claude/rules", replace(origin, is_rule=True), ".md")


def _misplaced_users(disk: Disk, state: Path) -> Iterator[tuple[Path, Miss]]:
    detail, advice = f"the user's instructions must be named {_OWN_NAME}", f"Move its text into {_OWN_NAME}."
    for name in ("AGENTS.md", "instructions.md"):
        if disk.look(state / name).is_file:
            yield state / name, Miss("wrong place", detail, advice, meant=state / _OWN_NAME)


def _near_misses(
    disk: Disk, ends: Sequence[Path], between: Sequence[Path], nested: Sequence[Path]
) -> Iterator[tuple[Path, Miss]]:
    for folder in ends:
        misplaced = Miss(
            "wrong place", f"Copilot looks only for {OWN_FILE}", f"Move its text into {OWN_FILE}."
        )
        near = dict.fromkeys(
            (_OWN_NAME, f".copilot/{_OWN_NAME}", f".vscode/{_OWN_NAME}", ".github/copilot_instructions.md"),
            replace(misplaced, meant=folder / OWN_FILE),
        ) | {".claude/CLAUDE.md": _NOT_AT_THE_TOP}
        yield from ((folder / name, miss) for name, miss in near.items() if disk.look(folder / name).is_file)
    for folders, names, miss in [
        (between, (OWN_RULES, ".claude/rules"), _PASSED_OVER),
        ([*ends, *between, *nested], _FOR_EDITORS, _EDITORS_ONLY),
    ]:
        yield from (
            (path, miss) for each in folders for name in names for path in markdown_in(disk, each / name)
        )


def _refuses(entry: Entry, origin: Origin) -> Miss | None:
    return DANGLING if entry.is_link and entry.target is None else None


def _parse(disk: Disk, agent: CodingAgent, note: Note, origin: Origin) -> Contents:
    source = rule_source(disk, note) if origin.is_rule else Source.of(note, "instructions", "loaded")
    # A rule's imports are only reported, which is of no use in another host's rule.
    is_ours = agent.is_written_for(Path(note.path))
    has_imports = is_ours if origin.is_rule else origin.importers or _takes_imports(note.path)
    return Contents(source, note.is_filled, mentions(disk, note) if has_imports else ())


def _takes_imports(path: str) -> bool:
    return Path(path).name.lower() != "gemini.md"


def _without_copies(ctx: CheckContext, files: Sequence[Taken]) -> Iterator[Source]:
    """Drop each file that has the same text and imports as an earlier one. In a subfolder, only its links."""
    first: dict[object, Source] = {}
    for source, origin in files:
        note = source.note
        if origin.importers or origin.is_rule or not (note and note.facts and note.is_filled):
            yield source
            continue
        text = ctx.disk.real(source.path) if origin.folder else (note.facts.sha256, *_imports_of(ctx, note))
        if (earlier := first.setdefault((origin.folder, text), source)) is not source:
            detail = f"its text loads once, from {Path(earlier.path).name}"
            source = source._replace(fate="never", reason="shadowed", detail=detail)
        yield source


def _loaded_twice(
    ctx: CheckContext, sources: Sequence[Source], lookups: Sequence[Lookup]
) -> Iterator[Problem]:
    """Report each import of a file that Copilot also loads by its name."""
    at_the_start = (each for each in lookups if not (each.origin.is_rule or each.origin.folder))
    named = {str(path) for each in at_the_start for rival in each.rivals for path in rival}
    loaded = [each for each in sources if each.path in named and each.fate == "loaded"]
    reals = {ctx.disk.real(each.path) for each in loaded}
    for source in loaded:
        if source.note and source.note.facts and not source.borrowed:
            for real, line in _imports_of(ctx, source.note).items():
                if real in reals and real != ctx.disk.real(source.path):
                    message = f"Copilot loads {Path(real).name} by itself, and again through this import."
                    yield Problem(_TWICE, message, source.path, line, key="import")


def _imports_of(ctx: CheckContext, note: Note) -> dict[str, int]:
    """The real path of each file that this one imports, with the line."""
    found = mentions(ctx.disk, note) if _takes_imports(note.path) else ()
    relative = (each for each in found if spellings(each.target))
    paths = ((ctx.environment.expand(each.target, Path(note.path).parent), each.line) for each in relative)
    return {ctx.disk.real(path): line for path, line in paths if ctx.disk.look(path).is_file}
