"""CLAUDE.md and its kin, and the files that they import."""

import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.checks.links import dead_links
from memory_doctor.examine.steps import (
    Checking,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.scan import markdown
from memory_doctor.scan.note_facts import readable_text
from memory_doctor.scan.notes import Note, note_bytes, read_note, walk_notes
from memory_doctor.scan.targets import Link, leads_somewhere

_MOST_IMPORT_LEVELS = 4
_MOST_FILES = 500
_IMPORT = re.compile(rb"(?:^|(?<=\s)|(?<=\xef\xbb\xbf))@((?:\\ |[^\s\\]){1,1000})")
# `@handle`, `@example.com`, `@scope/package` and `@/alias` are no imports.
_PATH = re.compile(r"(?:\.{1,2}|~)/.*|[^@]*\.(?:md|mdc|mdx|txt|json|ya?ml|toml|rst)", re.IGNORECASE)
_IN_A_FOLDER = re.compile(r"([\w.-]+)/.*\.\w{1,5}")
_PROSE_AFTER = re.compile(r"#.*|[，。；：、）].*|(?<![.,;:!?)\]*\"'])[.,;:!?)\]*\"']+\Z")


def examine_instructions(visit: Visit, agent: ClaudeAgent) -> Checking[list[Note]]:
    config = agent.state_folder
    users = [config / "CLAUDE.md", *rule_files(visit, config)] if config else []
    if config and agent.role == "settings":
        paths = users
    else:
        paths = [path for path in project_instructions(visit, agent.known_project()) if path not in users]
    return (yield from read_instructions(visit, paths))


def project_instructions(visit: Visit, project: Path) -> list[Path]:
    files = [project / "CLAUDE.md", project / ".claude" / "CLAUDE.md"]
    fallback = [] if any(visit.disk.look(file).exists for file in files) else [project / "AGENTS.md"]
    return [*files, *fallback, project / "CLAUDE.local.md", *rule_files(visit, project / ".claude")]


def rule_files(visit: Visit, folder: Path) -> list[Path]:
    rules = visit.disk.look(folder / "rules")
    notes = (
        walk_notes(visit.disk, rules.path, folder).notes if rules.is_directory and not rules.is_link else []
    )
    return [Path(note.path) for note in notes]


def read_instructions(visit: Visit, paths: list[Path]) -> Checking[list[Note]]:
    """The files that exist and those that they import. Imports that lead nowhere are reported."""
    notes: dict[str, Note] = {}
    for level in range(_MOST_IMPORT_LEVELS + 1):
        imported: list[Path] = []
        for path in paths[:_MOST_FILES]:
            note = read_note(visit.disk, visit.disk.look(path), visit.agent.workspace, visit.owner)
            if note and notes.setdefault(visit.disk.real(path), note) is note and level < _MOST_IMPORT_LEVELS:
                imported += yield from _follow_imports(visit, note)
        paths = imported
    return list(notes.values())


def _follow_imports(visit: Visit, note: Note) -> Checking[list[Path]]:
    followed = []
    bases = [Path(note.path).parent, Path(visit.disk.real(note.path)).parent]
    for link in _imports(visit, note) if note.facts else ():
        path = visit.environment.expand(link.target, bases[0])
        if not leads_somewhere(visit.disk, visit.environment, link.target, bases):
            yield from dead_links(note.path, [link], "An import")
        elif path.suffix == ".md" and visit.namer.may_name(visit.disk.real(path)) and not note.linked:
            followed.append(path)
    return followed


def _imports(visit: Visit, note: Note) -> Iterator[Link]:
    data = readable_text(note_bytes(visit.disk, note)).encode()
    if b"@" not in data:
        return
    code, lines = markdown.literals(data), markdown.Lines(data)
    for match in _IMPORT.finditer(data):
        target = _PROSE_AFTER.sub("", match[1].decode(errors="ignore")).replace("\\ ", " ")
        if match.start() not in code and _is_path(visit, target, Path(note.path).parent):
            yield Link(target, lines.at(match.start()))


def _is_path(visit: Visit, target: str, base: Path) -> bool:
    """`@src/types.ts` could be a package's, unless there is a folder `src`."""
    in_folder = _IN_A_FOLDER.fullmatch(target)
    is_known = _PATH.fullmatch(target) or (in_folder and visit.disk.look(base / in_folder[1]).is_directory)
    return bool(is_known) and not any(sign in target for sign in "<{*$")
