"""Finds the skills in a host's folders, and the files that are nearly one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.steps import Outcome, Skip, Unread
from memory_doctor.files.walk import MOST_ENTRIES_AMONG_SKILLS, walk_skills
from memory_doctor.instructions.rules import Miss
from memory_doctor.instructions.skills.rules import (
    FILE,
    SKILL_IGNORED,
    Candidate,
    Skill,
    SkillFolder,
    SkillRules,
    unlisted,
)
from memory_doctor.text import counted

MOST_SKILLS = 5000
# Enough for any frontmatter. The whole file is read only for the content checks.
_HEAD_BYTES = 32_768
_HIDDEN = Miss("shadowed", f"a {FILE} directly in the folder of skills hides all others there")
_MISNAMED = Miss(
    "wrong place", f"the host reads only the exact name {FILE}", f"Rename it to {FILE}.", code=SKILL_IGNORED
)
_DANGLING = unlisted("it is a link that leads nowhere", "Correct the link, or delete it.")


class Found(NamedTuple):
    path: Path
    folder: SkillFolder
    verdict: Skill | Miss
    name: str


class Finder:
    """Collects in `found` what the host makes of each file. `hiding` has those that hide the others."""

    def __init__(self, ctx: CheckContext, rules: SkillRules) -> None:
        self._ctx, self._disk, self._rules = ctx, ctx.disk, rules
        self.found: list[Found] = []
        self._seen: set[object] = set()
        self.hiding: set[Path] = set()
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
        files = dict.fromkeys([*walk.files, *at_the_top])
        self._sort(folder, (each for each in files if not each.startswith(folder.leaves_out)))
        for name in names:
            if (link := disk.look(root / name)).is_link and link.target is None:
                self._miss(link.path, folder, _DANGLING)

    def _sort(self, folder: SkillFolder, files: Iterable[str]) -> None:
        """Read the skills among these files, and record those that are nearly one."""
        rules, files = self._rules, list(files)[:: -1 if self._rules.last_wins else 1]
        skills = {os.path.dirname(each) for each in files if os.path.basename(each) == FILE}
        is_one_skill = "" in skills and rules.top_hides_others
        if is_one_skill and any(each and "/" not in each for each in skills):
            self.hiding.add(folder.path / FILE)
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
                self._miss(path, folder, replace(_MISNAMED, meant=meant))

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
        if entry.target in self._seen or len(self.found) > MOST_SKILLS:
            return
        candidate = Candidate(entry, name, self._head(path), folder.origin)
        is_read = candidate.head or not (entry.target and entry.target.size)
        verdict = self._rules.describe(candidate) if is_read else Miss("not checked", "it cannot be read")
        if isinstance(verdict, Skill):
            self._seen.add(entry.target)
            name, verdict = verdict.name, self._among_others(candidate, replace(verdict, path=path))
        self.found.append(Found(path, folder, verdict, name))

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
            self.found.append(Found(path, folder, miss, path.parent.name if is_in_a_folder else path.stem))

    def _head(self, path: Path) -> bytes:
        disk = self._disk
        if not disk.real(path).lower().endswith(".md"):  # a link must not lead the doctor to a secret
            return b""
        return disk.start_of(path, _HEAD_BYTES, follow=True)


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
