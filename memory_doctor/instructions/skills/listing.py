"""Records what a host's prompt lists of each skill, and reports those that it loses."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.source import Listing, Source
from memory_doctor.core.steps import Checking, Outcome, Skip, Unread
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rules import Miss
from memory_doctor.instructions.skills.rules import (
    SKILL_IGNORED,
    SKILLS_CROWDED,
    Fit,
    Skill,
    SkillFolder,
    SkillRules,
)
from memory_doctor.instructions.skills.search import MOST_SKILLS, Finder, Found
from memory_doctor.notes.tree import Note
from memory_doctor.text import counted, sampled

_TOO_MANY = SCAN_LIMIT.advising("Use fewer skills.")


def load_skills(
    ctx: CheckContext, rules: SkillRules, folders: Iterable[SkillFolder]
) -> Checking[list[Source]]:
    """A record of each skill in these folders. Where names clash, the earlier folder wins."""
    finder = Finder(ctx, rules)
    for folder in folders:
        yield from finder.search(folder)
    every = finder.found[:MOST_SKILLS]
    if len(finder.found) > MOST_SKILLS:
        yield Skip("further skills", f"there are over {MOST_SKILLS:,}", blocked=True)
        yield Problem(
            _TOO_MANY, f"There are over {MOST_SKILLS:,} skills. The rest were not read.", key="skills"
        )
    accepted = (each.verdict for each in every if isinstance(each.verdict, Skill))
    fit = rules.fit(listed := [each for each in accepted if not each.waits_for])
    shown = {skill.path: (fit.entries[at], at in fit.shortened) for at, skill in enumerate(listed)}
    sources = [
        _source_of(ctx, rules, each, *shown.get(each.path, (None, False)), fit.budget) for each in every
    ]
    for found, source in zip(every, sources, strict=True):
        yield from () if source.borrowed else _faults_of(rules, found, finder.hiding, source.note)
    crowded = [each for each in sources if _is_crowded_out(*shown.get(Path(each.path), ("", False)))]
    # Where all are the user's, the user's own agent reports it.
    own = [each.folder.path for each in every if each.path in shown and not each.folder.origin.borrowed]
    if crowded and own:
        yield _crowded(crowded, fit, own[0])
    return sources


def _source_of(
    ctx: CheckContext, rules: SkillRules, found: Found, entry: str | None, is_shortened: bool, budget: str
) -> Source:
    path, folder, verdict, name = found
    borrowed = folder.origin.borrowed or folder.is_bundled(path)
    # A cloned project's link to a file outside is followed only as far as the host follows it.
    is_open = isinstance(verdict, Skill) or folder.origin.scope != "project"
    # The agent that it is borrowed from reads it. There can be thousands, for each of many projects.
    note = None if borrowed else read_instructions(ctx, path, loads=is_open)
    listing = Listing(name, "never", 0, rules.are_skills, folder.is_agents_own(path))
    source = Source(str(path), "instructions", "never", note=note, borrowed=borrowed, listing=listing)
    if isinstance(verdict, Miss):
        return source._replace(reason=verdict.reason, detail=verdict.detail)
    if verdict.waits_for:
        return source._replace(fate="on_demand", reason=verdict.waits_for, detail=verdict.remark)
    remark = f"the listing is full at {budget}" if _is_crowded_out(entry, is_shortened) else verdict.remark
    if entry is None:
        return source._replace(reason="unlisted", detail=remark)
    listing = listing._replace(
        fate="loaded" if verdict.is_whole and not is_shortened else "cut",
        size=len(entry.encode(errors="replace")) + 1,
    )
    return source._replace(fate="on_demand", reason="listed", detail=remark, listing=listing)


def _faults_of(rules: SkillRules, found: Found, hiding: set[Path], note: Note | None) -> Iterator[Outcome]:
    path, _, verdict, name = found
    if isinstance(verdict, Skill):
        yield from verdict.faults
        if path in hiding:
            code = SKILL_IGNORED.advising("Move it into a folder that has the skill's name.")
            message = "This file lies directly in the folder of skills, so no other there is listed."
            yield Problem(code, message, path)
    elif verdict.reason == "not checked":
        yield Unread(path)
        yield Skip(f"whether {shown_setting(name)} is listed", verdict.detail, blocked=True)
    elif verdict.advice and (note is None or note.is_filled):
        code = (verdict.code.as_info() if verdict.is_common else verdict.code).advising(verdict.advice)
        what = "skill" if rules.are_skills else "definition"
        yield Problem(code, f"This {what} is never listed: {verdict.detail}.", path, meant=verdict.meant)


def _is_crowded_out(entry: str | None, is_shortened: bool) -> bool:
    return entry is None or is_shortened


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
