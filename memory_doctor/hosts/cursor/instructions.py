"""Cursor's instruction files: the rules and shared files of each folder, and the root's .cursorrules."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.entry import Entry
from memory_doctor.files.gitignore import Ignores
from memory_doctor.hosts.cursor.discovery import SHARED_FILES
from memory_doctor.hosts.cursor.globs import check_globs
from memory_doctor.hosts.cursor.header import Header
from memory_doctor.hosts.cursor.rule_files import NO_HEADER, misnamed, parsed, rule_contents
from memory_doctor.instructions.cuts import keeping_head
from memory_doctor.instructions.loader import Loader
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rule_folders import MOST_RULES, files_in_rules
from memory_doctor.instructions.rules import DANGLING, NO_IMPORTS, Contents, Miss, Origin, Rules, Taken, whole
from memory_doctor.markdown.parse import is_markdown
from memory_doctor.notes.tree import Note, note_bytes, note_text

LIMIT = 102_400
_LEGACY = ".cursorrules"
_NOT_SEARCHED = {
    *("build", "dist", "logs", "out", "target", "temp", "tmp", "venv"),
    *(".cache", ".idea", ".next", ".pnpm", ".turbo", ".vscode", ".yarn"),
}
_NO_IMPORTS = replace(
    NO_IMPORTS, detail="Cursor's loader does not expand it, so the model probably sees only the path"
)
_IGNORED = Miss(
    "switched off", ".cursorignore covers it", "Narrow the pattern, unless it is meant to stay out."
)
_PROBABLY_IGNORED = replace(
    _IGNORED, detail=".cursorignore covers it, which probably hides a rule too", is_common=True
)
_NOT_AT_THE_ROOT = Miss(
    "wrong place",
    f"Cursor reads {_LEGACY} only at the repository's root",
    "If it is meant for this folder, move its text into an AGENTS.md here.",
    is_common=True,
)


def examine_instructions(ctx: CheckContext, agent: CodingAgent) -> Checking[list[Source]]:
    files = _Files(ctx, agent)
    sources = yield from files.loader.finish(list(files.in_order()))
    if agent.chain:
        yield from check_globs(ctx.disk, agent.chain[0], files.with_globs)
    return sources


def unsearched(ctx: CheckContext, folder: Path) -> Miss | None:
    """Why Cursor's search of a project does not come to this subfolder."""
    assert ctx.project
    advice = "If it is meant for Cursor, open that folder itself, or move the text to a folder above."
    if not ctx.disk.look(ctx.project.root / ".git").exists:
        return Miss("wrong place", "outside git, Cursor searches no subfolders", advice, is_common=True)
    if names := _NOT_SEARCHED.intersection(os.path.relpath(folder, ctx.project.start).lower().split("/")):
        return Miss("wrong place", f"Cursor searches no folder named {min(names)}", advice, is_common=True)
    return None


class _Files:
    def __init__(self, ctx: CheckContext, agent: CodingAgent) -> None:
        self._ctx, self._disk, self._agent = ctx, ctx.disk, agent
        self._ignores = Ignores(agent.chain[0], ".cursorignore", ctx.disk) if agent.chain else None
        # The shared files that load, by their text.
        self._with_text: dict[str, list[Path]] = {}
        # The project's rules whose globs are read as they were meant.
        self.with_globs: dict[str, Header] = {}
        self.loader = Loader(ctx, Rules(refuses=self._refuses, parse=self._parse, imports=_NO_IMPORTS))

    def in_order(self) -> Iterator[Taken]:
        """Outermost first. The rules in the home folder reach only the projects below it."""
        chain, state, project = self._agent.chain, self._agent.state_folder, self._ctx.project
        if not chain:
            yield from self._rules(state, Origin("user"))
            return
        for folder in (*reversed(chain[0].parents), *chain):
            origin = Origin("project" if folder in chain else "user")
            is_users = self._disk.real(folder / ".cursor") == self._disk.real(state)
            yield from self._in_folder(folder, origin, Origin("user", borrowed=True) if is_users else origin)
        for folder in project.folders_with((".cursor", _LEGACY, *SHARED_FILES)) if project else ():
            yield from self._in_folder(folder, origin := Origin(folder=folder), origin)

    def _in_folder(self, folder: Path, origin: Origin, origin_of_rules: Origin) -> Iterator[Taken]:
        if folder == self._agent.chain[0]:
            yield from self.loader.load(folder / _LEGACY, origin)
        elif origin.scope == "project" and self._disk.look(folder / _LEGACY).is_file:
            self.loader.miss(folder / _LEGACY, _NOT_AT_THE_ROOT, origin)
        for name in SHARED_FILES:
            yield from self.loader.load(folder / name, origin)
        yield from self._rules(folder / ".cursor", origin_of_rules)

    def _rules(self, own_folder: Path, origin: Origin) -> list[Taken]:
        origin = replace(origin, is_rule=True)
        files = sorted(files_in_rules(self._disk, own_folder / "rules", lambda path: True))
        if len(files) > MOST_RULES:
            self.loader.report(
                Skip("further rules", f"a rules folder has over {MOST_RULES:,} files", blocked=True)
            )
        taken = [each for path in files if path.suffix == ".mdc" for each in self.loader.load(path, origin)]
        if others := [path for path in files if path.suffix != ".mdc" and is_markdown(path)]:
            beside = (own_folder.parent / name for name in (*SHARED_FILES, _LEGACY))
            words = self._words_in([*beside, *(Path(each.source.path) for each in taken)])
            for path in others:
                miss = misnamed(self._disk, path, is_mentioned=path.name in words)
                self.loader.miss(path, _as_certain_as(miss, origin), origin)
        return taken

    def _words_in(self, paths: Iterable[Path]) -> set[str]:
        texts = (note_text(self._disk, note) for path in paths if (note := self._note(path)))
        return {word.rstrip(".") for text in texts for word in re.findall(r"[\w.-]+", text)}

    def _note(self, path: Path) -> Note | None:
        is_file = self._disk.look(path).is_file
        note = read_instructions(self._ctx, path, loads=True, by_name=True) if is_file else None
        return note if note and note.facts else None

    def _refuses(self, entry: Entry, origin: Origin) -> Miss | None:
        if not entry.is_file:
            return _as_certain_as(DANGLING, origin) if entry.is_link and entry.target is None else None
        if miss := self._ignored(entry.path, origin) or (
            origin.folder and unsearched(self._ctx, origin.folder)
        ):
            return miss
        if (note := self._note(entry.path)) is None:
            return None
        if origin.is_rule:
            return (
                None
                if parsed(self._disk, note)[0] or not note.is_filled
                else _as_certain_as(NO_HEADER, origin)
            )
        return self._as_a_copy(note) if entry.path.name in SHARED_FILES else None

    def _ignored(self, path: Path, origin: Origin) -> Miss | None:
        if self._ignores is None or origin.scope != "project" or path.name == _LEGACY:
            return None
        root = self._agent.chain[0]
        if not self._ignores.covers(os.path.relpath(path, root)):
            return None
        if origin.folder and self._ignores.covers(os.path.relpath(origin.folder, root), is_folder=True):
            return replace(_IGNORED, advice=None)
        return _PROBABLY_IGNORED if origin.is_rule else _IGNORED

    def _as_a_copy(self, note: Note) -> Miss | None:
        path = Path(note.path)
        same = self._with_text.setdefault(note_text(self._disk, note).lstrip("\ufeff").strip(), [])
        if first := next((each for each in same if path.is_relative_to(each.parent)), None):
            return Miss("shadowed", f"the same text loads from {first.name}")
        same.append(path)
        return None

    def _parse(self, note: Note, origin: Origin) -> Contents:
        if Path(note.path).name in SHARED_FILES:
            load = keeping_head(Path(note.path), note_bytes(self._disk, note), LIMIT, "Cursor's fixed limit")
            return Contents(Source.measured(load, "instructions", note), note.is_filled)
        header, misreadings = parsed(self._disk, note) if origin.is_rule else (None, [])
        if header is None:
            return whole(note, origin)
        contents = rule_contents(note, header, misreadings)
        if origin.scope != "project":
            return contents._replace(
                faults=[replace(each, code=each.code.as_info()) for each in contents.faults]
            )
        if contents.source.reason == "path rule" and header.has_body and not misreadings:
            self.with_globs[note.path] = header
        return contents


def _as_certain_as(miss: Miss, origin: Origin) -> Miss:
    """That a rule from above the project would load is only inferred, so its faults are information."""
    return miss if origin.scope == "project" else replace(miss, is_common=True)
