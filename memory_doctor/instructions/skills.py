"""Finds a host's skills by the rules that it declares, and records what its prompt lists of each.

A skill's body loads only when it is used. So a skill that is listed is `on_demand`, with a `Listing`.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.source import Listing, Route, Source
from memory_doctor.core.steps import Checking, Outcome, Skip, Unread
from memory_doctor.files.entry import Entry
from memory_doctor.files.walk import MOST_ENTRIES_AMONG_SKILLS, walk_skills
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.notes.tree import Note
from memory_doctor.text import counted, sampled

SKILL_IGNORED = declare(
    "load.skill_ignored",
    "warn",
    "A skill that is meant for this host is never listed, so the agent does not know of it: it is misnamed, "
    "in the wrong folder, or has frontmatter that the host refuses. It is info where that is often meant.",
    "Remove the cause that the finding names. A skill is a folder with a SKILL.md, which begins with a "
    "`name` and a `description` between two lines of `---`.",
    curable=lambda problem: problem.meant is not None,
)
SKILLS_CROWDED = declare(
    "load.skills_crowded",
    "warn",
    "The host's listing of skills is full, so some lose their descriptions or their place, and the agent "
    "seldom picks those. It is info where the model is not known and a larger one has room.",
    "Shorten the descriptions, or switch off the skills that you do not use.",
)

FILE = "SKILL.md"
MOST_SKILLS = 5000
# Enough for any frontmatter. The whole file is read only for the content checks.
_HEAD_BYTES = 32_768


class Candidate(NamedTuple):
    """A file that the host reads. `name` is its folder's, and `head` is the start of its bytes."""

    entry: Entry
    name: str
    head: bytes
    origin: Origin


@dataclass(frozen=True)
class Skill:
    """What a host makes of a file that it accepts."""

    name: str
    description: str
    # Whether the description is all that its author wrote. If not, `remark` says why, as a clause.
    is_whole: bool = True
    remark: str | None = None
    # For one that is listed only later: on which route, with a `remark` that says when.
    waits_for: Route | None = None
    faults: Sequence[Problem] = ()
    path: Path = Path()
    # It shares a name with a skill of another category in peace. One with no category gives way to any.
    category: str = ""


class Fit(NamedTuple):
    """What a listing holds of each skill, in their order, and the budget if that was too small."""

    # The skill's entry as the prompt has it, or None if it has lost its place.
    entries: Sequence[str | None]
    # The positions of those that lose some of their descriptions to the budget.
    shortened: frozenset[int] = frozenset()
    # Such as "30,000 characters, assuming the default model".
    budget: str = ""
    # False where that rests on an assumed model, and another would have room.
    is_certain: bool = True
    advice: str = SKILLS_CROWDED.advice


def listed_in_full(skills: Sequence[Skill]) -> Fit:
    return Fit([f"- {each.name}: {each.description}" for each in skills])


@dataclass(frozen=True)
class SkillRules:
    """How a host reads skills."""

    describe: Callable[[Candidate], Skill | Miss]
    # Gets the skills that are listed at the start, in the order of their folders.
    fit: Callable[[Sequence[Skill]], Fit] = listed_in_full
    # How many folders may lie between the root and a SKILL.md.
    levels: range = range(1, 2)
    enters_skills: bool = False
    # The same as `levels` for a skill inside another, where that differs.
    inner_levels: range | None = None
    enters_dot_folders: bool = False
    # Whether the first of several with one name hides the others.
    has_unique_names: bool = True
    # Whether, within one folder of skills, it is the last by path that does so.
    last_wins: bool = False
    # False for definitions that are listed as skills are, such as subagents'.
    are_skills: bool = True


class SkillFolder(NamedTuple):
    """A folder in which a host looks. With a folder in its `origin`, only once the work gets there."""

    path: Path
    origin: Origin = Origin()
    # Says of a file whether the agent writes it.
    is_agents_own: Callable[[Path], bool] = lambda path: False
    # Where the definitions are single files: given all the Markdown here, those files with their names.
    single_files: Callable[[Sequence[str]], Iterable[tuple[str, str]]] | None = None
    # The beginnings of the paths that are the host's own business, such as its built-in skills.
    leaves_out: tuple[str, ...] = ()
    # Says of a file whether it is the host's own copy. That is listed like a borrowed one, and not checked.
    is_bundled: Callable[[Path], bool] = lambda path: False


def unlisted(detail: str, advice: str = SKILL_IGNORED.advice) -> Miss:
    """A fault for which the host drops a skill."""
    return Miss("refused", detail, advice, code=SKILL_IGNORED)


def load_skills(
    ctx: CheckContext, rules: SkillRules, folders: Iterable[SkillFolder]
) -> Checking[list[Source]]:
    """A record of each skill in these folders. Where names clash, the earlier folder wins."""
    finder = _Finder(ctx, rules)
    for folder in folders:
        yield from finder.search(folder)
    return (yield from finder.finish())


class _Found(NamedTuple):
    path: Path
    folder: SkillFolder
    verdict: Skill | Miss
    name: str


class _Finder:
    def __init__(self, ctx: CheckContext, rules: SkillRules) -> None:
        self._ctx, self._disk, self._rules = ctx, ctx.disk, rules
        self._found: list[_Found] = []
        self._seen: set[object] = set()
        self._hiding: set[Path] = set()
        self._winners: dict[tuple[str, str], Candidate] = {}

    def search(self, folder: SkillFolder) -> Iterator[Outcome]:
        disk, root = self._disk, folder.path
        entry = disk.look(root)
        if not entry.is_directory or entry.target in self._seen or not disk.may_read(root):
            return
        self._seen.add(entry.target)
        walk, names = disk.survey(walk_skills, root), sorted(disk.names_or_none(root))
        yield from (Unread(root / each) for each in walk.left_out)
        if walk.left_out:
            why = (
                f"they lie past the first {MOST_ENTRIES_AMONG_SKILLS:,} files"
                if walk.is_cut_short
                else "they cannot be read"
            )
            yield Skip(f"some folders in {root.name}", why, blocked=True)
        if folder.single_files:
            for name, label in folder.single_files(walk.files):
                self._read(root / name, label, folder)
            return
        # A survey does not show the files that a cure is about to create.
        at_the_top = (f"{name}/{FILE}" for name in names if disk.look(f"{root}/{name}/{FILE}").exists)
        self._sort(
            folder,
            (
                each
                for each in dict.fromkeys([*walk.files, *at_the_top])
                if not each.startswith(folder.leaves_out)
            ),
        )
        for name in names:
            if (link := disk.look(root / name)).is_link and link.target is None:
                self._miss(link.path, folder, _DANGLING)

    def finish(self) -> Checking[list[Source]]:
        if len(self._found) > MOST_SKILLS:
            del self._found[MOST_SKILLS:]
            yield Skip("further skills", f"there are over {MOST_SKILLS:,}", blocked=True)
            yield Problem(
                SCAN_LIMIT.advising("Use fewer skills."),
                f"There are over {MOST_SKILLS:,} skills. The rest were not read.",
                key="skills",
            )
        listed = [
            each.verdict
            for each in self._found
            if isinstance(each.verdict, Skill) and not each.verdict.waits_for
        ]
        fit = self._rules.fit(listed)
        shown = {skill.path: (fit.entries[at], at in fit.shortened) for at, skill in enumerate(listed)}
        sources = []
        for found in self._found:
            sources.append(
                source := self._source_of(found, *shown.get(found.path, (None, False)), fit.budget)
            )
            yield from () if source.borrowed else self._faults_of(found, source.note)
        crowded = [each for each in sources if _is_crowded_out(*shown.get(Path(each.path), ("", False)))]
        # Where all are the user's, the user's own agent reports it.
        own = [
            each.folder.path for each in self._found if each.path in shown and not each.folder.origin.borrowed
        ]
        if crowded and own:
            yield _crowded(crowded, fit, own[0])
        return sources

    def _sort(self, folder: SkillFolder, files: Iterable[str]) -> None:
        """Read the skills among these files, and record those that are nearly one."""
        rules, files = self._rules, list(files)[:: -1 if self._rules.last_wins else 1]
        skills = {os.path.dirname(each) for each in files if os.path.basename(each) == FILE}
        is_one_skill = "" in skills and 0 in rules.levels and not rules.enters_skills
        if is_one_skill and any(each and "/" not in each for each in skills):
            self._hiding.add(folder.path / FILE)
        for name in files:
            *parts, last = name.split("/")
            path = folder.path / name
            is_inside = any("/".join(parts[:depth]) in skills for depth in range(1, len(parts)))
            if parts and not is_inside:  # the hook repeats no walk, and must see a new skill in a group
                self._disk.watch(path.parents[1] if "/".join(parts) in skills else path.parent)
            if last == FILE:
                if miss := _HIDDEN if is_one_skill and parts else _misplaced(rules, parts, is_inside):
                    self._miss(path, folder, miss)
                else:
                    self._read(path, path.parent.name, folder)
            elif not parts:
                if not ("" in skills and 0 in rules.levels):  # else it is part of that skill
                    self._loose(path, folder)
            elif _is_misnamed(last, parts[-1]) and not is_inside and "/".join(parts) not in skills:
                meant = path.with_name(FILE) if len(parts) == 1 else None
                self._miss(
                    path,
                    folder,
                    replace(
                        unlisted(f"the host reads only the exact name {FILE}", f"Rename it to {FILE}."),
                        reason="wrong place",
                        meant=meant,
                    ),
                )

    def _loose(self, path: Path, folder: SkillFolder) -> None:
        """Record a file that lies among the skills' folders, unless it is a README or the like."""
        meant = path.with_suffix("") / FILE
        is_about_them = (
            path.stem.isupper() or path.stem.lower() in ("readme", "index") or path.stem[0] in "._"
        )
        if not is_about_them and not self._disk.look(meant).exists:
            advice = f"Move it into a folder of its own, as {shown_setting(path.stem)}/{FILE}."
            miss = unlisted(f"a skill must be a folder with a {FILE} in it", advice)
            # Without frontmatter, and named by a skill, it is text that the skills share.
            is_shared = not self._head(path).lstrip(b"\xef\xbb\xbf\r\n").startswith(
                b"---"
            ) and self._is_named(path)
            self._miss(
                path,
                folder,
                replace(miss, reason="wrong place", meant=meant, advice=None if is_shared else advice),
            )

    def _is_named(self, loose: Path) -> bool:
        skills = (loose.with_name(name) / FILE for name in self._disk.names_or_none(loose.parent))
        return any(os.fsencode(loose.name) in self._head(each) for each in skills)

    def _read(self, path: Path, name: str, folder: SkillFolder) -> None:
        entry = self._disk.look(path)
        if not entry.is_file:
            if entry.is_link:
                self._miss(path, folder, _DANGLING)
            return
        if entry.target in self._seen or len(self._found) > MOST_SKILLS:
            return
        candidate = Candidate(entry, name, self._head(path), folder.origin)
        is_read = candidate.head or not (entry.target and entry.target.size)
        verdict = self._rules.describe(candidate) if is_read else Miss("not checked", "it cannot be read")
        if isinstance(verdict, Skill):
            self._seen.add(entry.target)
            name, verdict = verdict.name, self._among_others(candidate, replace(verdict, path=path))
        self._found.append(_Found(path, folder, verdict, name))

    def _among_others(self, candidate: Candidate, skill: Skill) -> Skill | Miss:
        """The skill, unless it waits for a subfolder, or an earlier one has its name."""
        if (below := candidate.origin.folder) and (project := self._ctx.project):
            if not below.is_relative_to(project.start):
                return Miss(
                    "wrong place", f"it is for {project.name_of(below)}, which lies outside the start folder"
                )
            return replace(
                skill, waits_for="subfolder", remark=f"listed once the work is in {project.name_of(below)}"
            )
        self._winners.setdefault((skill.name, ""), candidate)
        winner = self._winners.setdefault((skill.name, skill.category), candidate)
        if winner is candidate or not self._rules.has_unique_names:
            return skill
        whose = "the user's own" if winner.origin.scope != candidate.origin.scope == "project" else "another"
        advice = (
            None
            if winner.head == candidate.head
            else "Rename one of the two, or delete the one that you do not want."
        )
        # A project that replaces one of the user's, or a subfolder one of the project's, means to.
        is_meant = whose == "another" and winner.entry.path.parents[1] != candidate.entry.path.parents[1]
        code = SKILL_IGNORED if self._rules.are_skills else IGNORED
        return Miss("shadowed", f"{whose} of the same name takes its place", advice, is_meant, code)

    def _miss(self, path: Path, folder: SkillFolder, miss: Miss) -> None:
        if (entry := self._disk.look(path)).exists and entry.target not in self._seen:
            is_in_a_folder = path.stem.lower().startswith("skill") and path.parent != folder.path
            self._found.append(_Found(path, folder, miss, path.parent.name if is_in_a_folder else path.stem))

    def _head(self, path: Path) -> bytes:
        disk = self._disk
        if not disk.real(path).lower().endswith(".md"):  # a link must not lead the doctor to a secret
            return b""
        return disk.start_of(path, _HEAD_BYTES, follow=True)

    def _source_of(self, found: _Found, entry: str | None, is_shortened: bool, budget: str) -> Source:
        path, folder, verdict, name = found
        borrowed = folder.origin.borrowed or folder.is_bundled(path)
        # A cloned project's link to a file outside is followed only as far as the host follows it.
        is_open = isinstance(verdict, Skill) or folder.origin.scope != "project"
        # The agent that it is borrowed from reads it. There can be thousands, for each of many projects.
        note = None if borrowed else read_instructions(self._ctx, path, loads=is_open)
        listing = Listing(name, "never", 0, self._rules.are_skills, folder.is_agents_own(path))
        source = Source(str(path), "instructions", "never", note=note, borrowed=borrowed, listing=listing)
        if isinstance(verdict, Miss):
            return source._replace(reason=verdict.reason, detail=verdict.detail)
        if verdict.waits_for:
            return source._replace(fate="on_demand", reason=verdict.waits_for, detail=verdict.remark)
        remark = (
            f"the listing is full at {budget}" if _is_crowded_out(entry, is_shortened) else verdict.remark
        )
        if entry is None:
            return source._replace(reason="unlisted", detail=remark)
        listing = listing._replace(
            fate="loaded" if verdict.is_whole and not is_shortened else "cut",
            size=len(entry.encode(errors="replace")) + 1,
        )
        return source._replace(fate="on_demand", reason="listed", detail=remark, listing=listing)

    def _faults_of(self, found: _Found, note: Note | None) -> Iterator[Outcome]:
        path, _, verdict, name = found
        if isinstance(verdict, Skill):
            yield from verdict.faults
            if path in self._hiding:
                code = SKILL_IGNORED.advising("Move it into a folder that has the skill's name.")
                message = "This file lies directly in the folder of skills, so no other there is listed."
                yield Problem(code, message, path)
        elif verdict.reason == "not checked":
            yield Unread(path)
            yield Skip(f"whether {shown_setting(name)} is listed", verdict.detail, blocked=True)
        elif verdict.advice and (note is None or note.is_filled):
            code = (verdict.code.as_info() if verdict.is_common else verdict.code).advising(verdict.advice)
            what = "skill" if self._rules.are_skills else "definition"
            yield Problem(code, f"This {what} is never listed: {verdict.detail}.", path, meant=verdict.meant)


_HIDDEN = Miss("shadowed", f"a {FILE} directly in the folder of skills hides all others there")
_DANGLING = unlisted("it is a link that leads nowhere", "Correct the link, or delete it.")


def _is_crowded_out(entry: str | None, is_shortened: bool) -> bool:
    return entry is None or is_shortened


def _is_misnamed(name: str, folder: str) -> bool:
    return name.lower() in ("skill.md", "skills.md", "skill.md.md", f"{folder.lower()}.md")


def _misplaced(rules: SkillRules, folders: Sequence[str], is_inside: bool) -> Miss | None:
    """Why the host does not come to a SKILL.md below these folders. Those that are put away raise nothing."""
    if is_inside and not rules.enters_skills:
        return Miss("wrong place", "it lies inside another skill")
    if not rules.enters_dot_folders and any(each.startswith(".") for each in folders):
        return Miss("wrong place", "the host does not enter a folder whose name begins with a dot")
    if len(folders) in ((is_inside and rules.inner_levels) or rules.levels):
        return None
    if not folders:
        return replace(
            unlisted("a skill needs a folder of its own", "Move it into a folder that has the skill's name."),
            reason="wrong place",
        )
    is_put_away = any(
        each[0] in "._" or each.lower().startswith(("archive", "disabled", "deprecated", "template"))
        for each in folders
    )
    advice = None if is_put_away else "Move its folder up, or link to it from the folder of skills."
    return Miss(
        "wrong place",
        f"the host looks only {counted(rules.levels[-1], 'folder')} deep",
        advice,
        code=SKILL_IGNORED,
    )


def _crowded(sources: Sequence[Source], fit: Fit, folder: Path) -> Problem:
    names = sampled(shown_setting(each.listing.name) for each in sources if each.listing)
    dropped = sum(each.fate == "never" for each in sources)
    losses = [f"{counted(dropped, 'skill is', 'skills are')} left out"] if dropped else []
    if shortened := len(sources) - dropped:
        losses.append(f"{counted(shortened, 'description is', 'descriptions are')} dropped or cut")
    code = (SKILLS_CROWDED if fit.is_certain else SKILLS_CROWDED.as_info()).advising(fit.advice)
    return Problem(
        code, f"The listing of skills is full at {fit.budget}, so {' and '.join(losses)}: {names}.", folder
    )
