"""Where the host looks for instruction files, in its order, and the files that it overlooks there."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from memory_doctor import limits
from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.hosts.claude_code.agents import (
    AGENTS_FILES,
    CLAUDE_FILES,
    LOCAL_FILE,
    RULES_FOLDER,
    ClaudeAgent,
)
from memory_doctor.hosts.claude_code.instruction_file import contents_of, note_of
from memory_doctor.hosts.claude_code.instruction_loader import PROSE_SUFFIXES, Loader, Miss, Origin
from memory_doctor.hosts.claude_code.instruction_policy import Policy
from memory_doctor.hosts.claude_code.settings import managed_folder
from memory_doctor.hosts.claude_code.switches import instructions_switch

_MOST_RULES = 2000
_MISSPELLINGS = {
    spelling: name
    for name in ("CLAUDE.md", "AGENTS.md", LOCAL_FILE)
    for lower in [name.lower()]
    for spelling in (lower, f"{lower}.txt", f"{lower}.md", f".{lower}")
} | {"claude.txt": "CLAUDE.md", "cluade.md": "CLAUDE.md", "claude-local.md": LOCAL_FILE}


def examine_instructions(ctx: CheckContext, agent: ClaudeAgent) -> Checking[list[Source]]:
    """The instruction files in the order in which the host loads them, and then those that it does not."""
    loader = Loader(ctx, Policy(ctx, agent))
    is_user = agent.stands_for_user
    sources = _user_files(ctx, loader, agent.state_folder, not is_user) if agent.state_folder else []
    if agent.project and (agent.live or agent.role == "settings"):
        sources += _project_files(ctx, loader, agent.project, agent.start or agent.project)
    elif not is_user:
        yield Skip("instruction files", "the project's folder is not known")
    yield from loader.outcomes()
    if loader.policy.has_too_many_patterns:
        message = "Some patterns of claudeMdExcludes or permissions.deny were not tried: there are too many."
        yield Problem(SCAN_LIMIT.advising("Use fewer or shorter patterns."), message, key="patterns")
    sources = list(filter(loader.is_final, sources))
    if switch := instructions_switch(ctx, agent):
        sources = [each._replace(fate="never", reason="switched off", detail=switch) for each in sources]
    return sources + loader.missed()


def files_in_rules(disk: Disk, rules: Path, follows: Callable[[Path], bool]) -> list[Path]:
    """The files under a rules folder, in the file system's own order, which is also the host's."""
    entered: set[str] = set()

    def walk(path: Path, level: int) -> Iterator[Path]:
        entry = disk.look(path)
        if not entry.exists or (entry.target and not follows(path)):
            return
        if not entry.is_directory:
            yield path
        elif level < limits.FOLDER_LEVELS and disk.real(path) not in entered and len(entered) < _MOST_RULES:
            entered.add(disk.real(path))
            with suppress(OSError):
                for name in disk.listing(path) if disk.may_read(path) else ():
                    yield from walk(path / name, level + 1)

    return list(islice(walk(rules, 0), _MOST_RULES + 1))


def _user_files(ctx: CheckContext, loader: Loader, config: Path, borrowed: bool) -> list[Source]:
    user = Origin(trusted=True, borrowed=borrowed)
    managed = replace(user, managed=True)
    sources = [
        *loader.load(managed_folder(ctx.environment) / "CLAUDE.md", managed),
        *_rules(ctx, loader, managed_folder(ctx.environment), RULES_FOLDER, managed),
        *loader.load(config / "CLAUDE.md", user),
        *_rules(ctx, loader, config, "rules", user),
    ]
    if not borrowed:
        _misnamed(ctx, loader, config, user)
        if ctx.disk.look(config / "AGENTS.md").is_file:
            detail = (
                "it is no user file to the host, which reads it only in a project below that has no CLAUDE.md"
            )
            advice = "Add the line @AGENTS.md to the CLAUDE.md beside it, so that every project loads it."
            loader.miss(config / "AGENTS.md", Miss("wrong place", detail, advice, bool(sources)), user)
    return sources


def _project_files(ctx: CheckContext, loader: Loader, project: Path, start: Path) -> list[Source]:
    """Load the project's files, from the top folder down to the start.

    AGENTS.md counts only if no CLAUDE.md on the way has text.
    """
    disk, origin, config = ctx.disk, Origin(), loader.policy.config
    folders = [*reversed(start.parents), start]
    checked_in = _outside_main_checkout(disk, folders, project)
    found: list[Source] = []
    mains: list[Path] = []
    for folder in folders:
        is_home = folder / ".claude" == config
        files = [folder / name for name in CLAUDE_FILES[: 1 if is_home else 2] if folder in checked_in]
        found += [source for file in files for source in loader.load(file, origin)]
        if folder in checked_in and not is_home:
            found += _rules(ctx, loader, folder, RULES_FOLDER, origin)
        found += loader.load(folder / LOCAL_FILE, origin)
        mains += [*files, folder / LOCAL_FILE]
    hiding = [file for file in mains if disk.look(file).is_file and loader.has_text(file)]
    texts = {loader.filled.get(disk.real(each.path)) for each in found}
    loader.start_over()
    for folder in checked_in:
        for file in (folder / name for name in AGENTS_FILES if disk.look(folder / name).is_file):
            own = replace(origin, borrowed=file.parent == config)
            if miss := _hidden(ctx, file, folder, hiding, texts - {None}):
                loader.miss(file, miss, own)
            else:
                below = (at for at, each in enumerate(found) if _lies_below(loader, each, folder))
                at = next(below, len(found))
                found[at:at] = loader.load(file, own)
    for folder in (start, start / ".claude") if start / ".claude" != config else (start,):
        _misnamed(ctx, loader, folder, origin)
    return found


def _lies_below(loader: Loader, source: Source, folder: Path) -> bool:
    return source.fate == "loaded" and folder in loader.anchors[source.path].parents


def _outside_main_checkout(disk: Disk, folders: list[Path], project: Path) -> list[Path]:
    """The folders whose checked-in files load.

    A worktree inside its main checkout has its own copy of those files, so the checkout's are left out.
    """
    below = (folder for folder in folders if folder != project and is_within(folder, project))
    worktree = next((folder for folder in below if disk.look(folder / ".git").is_file), project)
    return [folder for folder in folders if is_within(folder, worktree) or not is_within(folder, project)]


def _hidden(
    ctx: CheckContext, file: Path, folder: Path, hiding: list[Path], texts: set[str | None]
) -> Miss | None:
    """Why an AGENTS.md is left out, if it is. Beside a CLAUDE.md it is often meant for other tools."""
    note = note_of(ctx, file, loads=not hiding) if texts else None
    if note and note.facts and contents_of(ctx, note).digest in texts:
        return Miss("shadowed", "another file that loads has the same text")
    if not hiding:
        return None
    shared = [each for each in hiding if each.name == "CLAUDE.md" and is_within(each, folder)]
    where = "" if shared or is_within(hiding[-1], folder) else " in a parent folder"
    advice = "If Claude Code should read it too, import it with the line @AGENTS.md in a CLAUDE.md beside it."
    return Miss("shadowed", f"{(shared or hiding)[-1].name}{where} takes its place", advice, bool(shared))


def _rules(ctx: CheckContext, loader: Loader, folder: Path, name: str, origin: Origin) -> list[Source]:
    disk, origin = ctx.disk, replace(origin, is_rule=True)

    def follows(path: Path) -> bool:
        is_linked = disk.look(path).is_link or (path == folder / name and disk.look(path.parent).is_link)
        return not is_linked or loader.may_leave_project(path, origin)

    sources, files = [], files_in_rules(disk, folder / name, follows)
    if len(files) > _MOST_RULES:
        loader.report(Skip("further rules", f"a rules folder has over {_MOST_RULES:,} files", blocked=True))
    for path in files:
        if path.name.endswith(".md"):
            sources += loader.load(path, origin)
        elif path.suffix.lower() in PROSE_SUFFIXES:
            advice = "Rename the file so that it ends in .md, in lower case."
            loader.miss(path, Miss("wrong place", "a rule's name must end in .md", advice), origin)
    return sources


def _misnamed(ctx: CheckContext, loader: Loader, folder: Path, origin: Origin) -> None:
    """Record the files whose name or folder is nearly one that the host reads."""
    disk = ctx.disk
    for name in sorted(name for name in disk.names_or_none(folder) if name.lower() in _MISSPELLINGS):
        entry, proper = disk.look(folder / name), disk.look(folder / _MISSPELLINGS[name.lower()])
        if name == LOCAL_FILE and (origin.trusted or folder.name == ".claude") and entry.is_file:
            advice = "Move it to the project's own folder, or its text into CLAUDE.md."
            loader.miss(
                entry.path, Miss("wrong place", "it is read only in a project's own folder", advice), origin
            )
        # Where the disk ignores case, both names are one file, and it loads.
        elif entry.is_file and entry.target != proper.target:
            is_common = proper.exists or proper.path.name == "AGENTS.md"
            advice = (
                f"If it is meant for Claude Code, rename it to {proper.path.name} or import it from there."
            )
            detail = f"the host reads only the exact name {proper.path.name}"
            loader.miss(entry.path, Miss("wrong place", detail, advice, is_common), origin)
