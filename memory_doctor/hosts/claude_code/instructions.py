"""Where the host looks for instruction files, in its order, and the files that it overlooks there."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.checks.load import DISABLED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking, Skip
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.git_index import Checkout, GitUnreadable
from memory_doctor.hosts.claude_code.agents import (
    AGENTS_FILES,
    CLAUDE_FILES,
    LOCAL_FILE,
    RULES_FOLDER,
    ClaudeAgent,
)
from memory_doctor.hosts.claude_code.instruction_rules import (
    BOTH,
    CLAUDE_MD_ONLY,
    MANAGED_ONLY,
    Policy,
    parsed,
    rules_under,
)
from memory_doctor.hosts.claude_code.settings import effective, managed_folder
from memory_doctor.hosts.claude_code.switches import instructions_switch
from memory_doctor.instructions.imports import PROSE_SUFFIXES
from memory_doctor.instructions.loader import Loader
from memory_doctor.instructions.reading import inline_instructions, read_instructions
from memory_doctor.instructions.rule_folders import MOST_RULES, files_in_rules
from memory_doctor.instructions.rules import Miss, Origin, Taken

_MISSPELLINGS = {
    spelling: name
    for name in ("CLAUDE.md", "AGENTS.md", LOCAL_FILE)
    for lower in [name.lower()]
    for spelling in (lower, f"{lower}.txt", f"{lower}.md", f".{lower}")
} | {"claude.txt": "CLAUDE.md", "cluade.md": "CLAUDE.md", "claude-local.md": LOCAL_FILE}
_NESTED_NAMES = frozenset({"CLAUDE.md", LOCAL_FILE, "AGENTS.md", ".claude"})
_CLAUDE_MD_ONLY = Miss(
    "switched off",
    f"instructionFiles is {CLAUDE_MD_ONLY}",
    "Import it with the line @AGENTS.md in a CLAUDE.md beside it, or change that option in your settings.",
)
_NOT_IN_THE_WORKTREE = Miss(
    "wrong place",
    "in a worktree, the host leaves out the files of the repository's own folder",
    "Commit it, so that each worktree has a copy, or put its text in a CLAUDE.local.md there, which loads.",
)
_SAME_TEXT = Miss("shadowed", "another file that loads has the same text")
_NO_USER_FILE = Miss(
    "wrong place",
    "it is no user file to the host, which reads it only in a project below that has no CLAUDE.md",
    "Add the line @AGENTS.md to the CLAUDE.md beside it, so that every project loads it.",
)
_LOCAL_ELSEWHERE = Miss(
    "wrong place",
    "it is read only in a project's own folder",
    "Move it to the project's own folder, or its text into CLAUDE.md.",
)


def examine_instructions(ctx: CheckContext, agent: ClaudeAgent) -> Checking[list[Source]]:
    """The instruction files in the order in which the host loads them, and then those that it does not."""
    search, is_user = _Search(ctx, Policy(ctx, agent)), agent.stands_for_user
    found = search.user_files(agent.state_folder, borrowed=not is_user) if agent.state_folder else []
    if agent.project and (agent.live or agent.role == "settings"):
        found += search.project_files(agent.project, agent.start or agent.project)
    elif not is_user:
        yield Skip("instruction files", "the project's folder is not known")
    sources = yield from search.loader.finish(found)
    if search.policy.has_too_many_patterns:
        message = "Some patterns of claudeMdExcludes or permissions.deny were not tried: there are too many."
        yield Problem(SCAN_LIMIT.advising("Use fewer or shorter patterns."), message, key="patterns")
    at_start = [each.source for each in found if each.source.fate == "loaded" and not each.origin.folder]
    if switch := instructions_switch(ctx, agent):
        return (yield from _switched_off(sources, [each.source for each in found], switch))
    if search.policy.mode == MANAGED_ONLY:
        managed = {each.source.path for each in found if each.origin.scope == "managed"}
        others = [each for each in at_start if each.path not in managed]
        sources = yield from _switched_off(sources, others, f"instructionFiles is {MANAGED_ONLY}")
    return _with_managed_text(ctx, agent, sources, sum(each.origin.scope == "managed" for each in found))


def _switched_off(sources: list[Source], picked: list[Source], why: str) -> Checking[list[Source]]:
    if own := [each for each in picked if not each.borrowed and each.note and each.note.is_filled]:
        code = DISABLED.advising("Change that setting, unless the instructions are meant to stay out.")
        yield Problem(
            code, f"{why}, so this file and its like are not loaded.", own[0].path, key="instructions"
        )
    paths = {each.path for each in picked}
    return [
        each._replace(fate="never", reason="switched off", detail=why) if each.path in paths else each
        for each in sources
    ]


def _with_managed_text(ctx: CheckContext, agent: ClaudeAgent, sources: list[Source], at: int) -> list[Source]:
    """Add the administrator's `claudeMd`, which follows their files."""
    text, file = effective(ctx.disk, agent.managed_files, "claudeMd")
    if file and isinstance(text, str) and (source := inline_instructions(ctx, file, {"claudeMd": text})):
        return [*sources[:at], source._replace(borrowed=not agent.stands_for_user), *sources[at:]]
    return sources


class _Search:
    """Takes the loader through the user's folders and the project's."""

    def __init__(self, ctx: CheckContext, policy: Policy) -> None:
        self._ctx, self._disk, self.policy = ctx, ctx.disk, policy
        self.loader = Loader(ctx, rules_under(policy, ctx.disk))

    def user_files(self, config: Path, borrowed: bool) -> list[Taken]:
        user, managed = Origin("user", borrowed=borrowed), Origin("managed", borrowed=borrowed)
        found = [
            *self.loader.load(managed_folder(self._ctx.environment) / "CLAUDE.md", managed),
            *self._rules(managed_folder(self._ctx.environment) / RULES_FOLDER, managed),
            *self.loader.load(config / "CLAUDE.md", user),
            *self._rules(config / "rules", user),
        ]
        if not borrowed:
            self._misnamed(config, user)
            if self._disk.look(config / "AGENTS.md").is_file:
                self.loader.miss(config / "AGENTS.md", replace(_NO_USER_FILE, is_common=bool(found)), user)
        return found

    def project_files(self, project: Path, start: Path) -> list[Taken]:
        """Load the project's files, from the top folder down to the start."""
        origin, config = Origin(), self.policy.config
        folders = [*reversed(start.parents), start]
        checked_in = _outside_main_checkout(self._disk, folders, project)
        found: list[Taken] = []
        mains: list[Path] = []
        for folder in folders:
            is_home = folder / ".claude" == config
            files = [folder / name for name in CLAUDE_FILES[: 1 if is_home else 2] if folder in checked_in]
            found += [each for file in files for each in self.loader.load(file, origin)]
            if folder in checked_in and not is_home:
                found += self._rules(folder / RULES_FOLDER, origin)
            found += self.loader.load(folder / LOCAL_FILE, origin)
            mains += [*files, folder / LOCAL_FILE]
        hiding = [file for file in mains if self._disk.look(file).is_file and self.loader.has_text(file)]
        hiding = [] if self.policy.mode == BOTH else hiding
        self._add_agents_files(found, checked_in, hiding)
        self._beside_the_worktree(project, [folder for folder in folders if folder not in checked_in])
        for folder in (start, start / ".claude") if start / ".claude" != config else (start,):
            self._misnamed(folder, origin)
        for folder in self._ctx.project.folders_with(_NESTED_NAMES) if self._ctx.project else ():
            found += self._subfolder(folder, hiding)
        return found

    def _subfolder(self, folder: Path, hiding: list[Path]) -> list[Taken]:
        """Load what the host adds once it opens a file in this folder."""
        origin, disk = Origin(folder=folder), self._disk
        found = [each for name in CLAUDE_FILES for each in self.loader.load(folder / name, origin)]
        found += [*self.loader.load(folder / LOCAL_FILE, origin), *self._rules(folder / RULES_FOLDER, origin)]
        mains = (folder / name for name in (*CLAUDE_FILES, LOCAL_FILE))
        beside = [file for file in mains if disk.look(file).is_file and self.loader.has_text(file)]
        for file in (folder / name for name in AGENTS_FILES if disk.look(folder / name).is_file):
            if self.policy.mode in (MANAGED_ONLY, CLAUDE_MD_ONLY):
                self.loader.miss(
                    file, Miss("switched off", f"instructionFiles is {self.policy.mode}"), origin
                )
            elif hiding or (beside and self.policy.mode != BOTH):
                self.loader.miss(file, replace(_hidden(folder, beside or hiding), is_common=True), origin)
            else:
                found += self.loader.load(file, origin)
        return found

    def _beside_the_worktree(self, project: Path, folders: list[Path]) -> None:
        """Record the main checkout's files that git does not have, so that no worktree gets a copy."""
        for file in (folder / name for folder in folders for name in (*CLAUDE_FILES, *AGENTS_FILES)):
            with suppress(GitUnreadable):
                if self._disk.look(file).is_file and Checkout(self._disk, project).entry(file) is None:
                    self.loader.miss(file, _NOT_IN_THE_WORKTREE, Origin())

    def _add_agents_files(self, found: list[Taken], folders: list[Path], hiding: list[Path]) -> None:
        """Put each AGENTS.md ahead of the files below its folder, unless a CLAUDE.md on the way has text."""
        notes = (source.note for source, _ in found if source.fate == "loaded")
        texts = {parsed(self._disk, note).digest for note in notes if note} - {None}
        self.loader.start_over()
        for folder in folders:
            for file in (folder / name for name in AGENTS_FILES if self._disk.look(folder / name).is_file):
                origin = Origin(borrowed=file.parent == self.policy.config)
                note = read_instructions(self._ctx, file, loads=not hiding) if texts else None
                if note and note.facts and parsed(self._disk, note).digest in texts:
                    self.loader.miss(file, _SAME_TEXT, origin)
                elif self.policy.mode == CLAUDE_MD_ONLY:
                    self.loader.miss(file, replace(_CLAUDE_MD_ONLY, is_common=bool(hiding)), origin)
                elif hiding:
                    self.loader.miss(file, _hidden(folder, hiding), origin)
                else:
                    below = (at for at, each in enumerate(found) if self._lies_below(each, folder))
                    at = next(below, len(found))
                    found[at:at] = self.loader.load(file, origin)

    def _lies_below(self, taken: Taken, folder: Path) -> bool:
        """Whether the host files a source below a folder, going by the outermost importer it can trace."""
        source, origin = taken
        file = self._disk.real(source.path) if origin.is_rule else source.path
        for file in reversed(origin.importers):
            if not self.loader.has_text(file, at_start=True):
                break
        anchor = Path(str(Path(file).parent).partition("/.claude/rules")[0].removesuffix("/.claude"))
        return source.fate == "loaded" and folder in anchor.parents

    def _rules(self, rules: Path, origin: Origin) -> list[Taken]:
        disk, origin = self._disk, replace(origin, is_rule=True)

        def follows(path: Path) -> bool:
            is_linked = disk.look(path).is_link or (path == rules and disk.look(path.parent).is_link)
            if is_linked and (miss := self.policy.refuses_outside(path, origin)):
                self.loader.miss(path, miss, origin)
                return False
            return True

        found, files = [], files_in_rules(disk, rules, follows)
        if len(files) > MOST_RULES:
            why = f"a rules folder has over {MOST_RULES:,} files"
            self.loader.report(Skip("further rules", why, blocked=True))
        for path in files:
            if path.name.endswith(".md"):
                found += self.loader.load(path, origin)
            elif path.suffix.lower() in PROSE_SUFFIXES and disk.look(path).is_file:
                advice = "Rename the file so that it ends in .md, in lower case."
                self.loader.miss(path, Miss("wrong place", "a rule's name must end in .md", advice), origin)
        return found

    def _misnamed(self, folder: Path, origin: Origin) -> None:
        """Record the files whose name or folder is nearly one that the host reads."""
        disk = self._disk
        for name in sorted(name for name in disk.names_or_none(folder) if name.lower() in _MISSPELLINGS):
            entry, proper = disk.look(folder / name), disk.look(folder / _MISSPELLINGS[name.lower()])
            if name == LOCAL_FILE and (origin.scope == "user" or folder.name == ".claude") and entry.is_file:
                self.loader.miss(entry.path, _LOCAL_ELSEWHERE, origin)
            # Where the disk ignores case, both names are one file, and it loads.
            elif entry.is_file and entry.target != proper.target:
                right = proper.path.name
                advice = f"If it is meant for Claude Code, rename it to {right} or import it from there."
                detail = f"the host reads only the exact name {right}"
                miss = Miss("wrong place", detail, advice, proper.exists or right == "AGENTS.md")
                self.loader.miss(entry.path, miss, origin)


def _outside_main_checkout(disk: Disk, folders: list[Path], project: Path) -> list[Path]:
    """The folders whose checked-in files load.

    A worktree inside its main checkout has its own copy of those files, so the checkout's are left out.
    """
    below = (folder for folder in folders if folder != project and is_within(folder, project))
    worktree = next((folder for folder in below if disk.look(folder / ".git").is_file), project)
    return [folder for folder in folders if is_within(folder, worktree) or not is_within(folder, project)]


def _hidden(folder: Path, hiding: list[Path]) -> Miss:
    """Why a folder's AGENTS.md is left out. Beside a CLAUDE.md it is often meant for other tools."""
    shared = [each for each in hiding if each.name == "CLAUDE.md" and is_within(each, folder)]
    where = "" if shared or is_within(hiding[-1], folder) else " in a parent folder"
    advice = "If Claude Code should read it too, import it with the line @AGENTS.md in a CLAUDE.md beside it."
    return Miss("shadowed", f"{(shared or hiding)[-1].name}{where} takes its place", advice, bool(shared))
