"""Compares an agent's files with their recorded versions: what is lost, and what awaits review."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memory_doctor.changes import findings as history
from memory_doctor.changes.current import CurrentFiles
from memory_doctor.changes.findings import OpenLoss
from memory_doctor.changes.git import GitView
from memory_doctor.changes.judge import Change, judge, missing_lines
from memory_doctor.changes.lines import hash_of
from memory_doctor.changes.offers import Offers
from memory_doctor.changes.recovery import makes_up_for
from memory_doctor.core.baseline import Baseline
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Blocked, Checking, Skip, Skipped, Unread
from memory_doctor.files.globs import glob_matches
from memory_doctor.terms import Accident, ChangeKind


class Unrecorded(NamedTuple):
    """A file that is not as its last `version` has it."""

    path: str
    change: ChangeKind
    version: int | None
    accident: Accident | None


@dataclass(frozen=True)
class History:
    """How the files stand against the record."""

    # What the next snapshot is to record.
    changes: Sequence[Change]
    # By a file's name, its losses whose lines are not all back, oldest first.
    losses: Mapping[str, Sequence[OpenLoss]]
    # The files that have changed since their review. Their text may be the reviewed one again.
    unreviewed: frozenset[str]
    # The files that need no review any more, since they are as git has them.
    settled: frozenset[str]
    # Those of `unreviewed` that `review` lists: they differ from their reviewed text, or have lost lines.
    to_review: frozenset[str]
    # `changes`, as a report lists them.
    unrecorded: Sequence[Unrecorded]
    git: GitView


def examine_history(ctx: CheckContext, facts: Facts) -> Checking[History]:
    """Report the lines that unreviewed changes have lost, and that are not back."""
    baseline = ctx.options.baseline
    if baseline is None:
        raise Skipped("there is no snapshot yet; `memory-doctor snapshot` takes one")
    yield from require_store(baseline)
    if ctx.once_held_notes and not facts.memory:
        reason = "the folder of notes is not there; once it is, lost notes are reported"
        yield Skip("history", reason, blocked=True)
    present, git = CurrentFiles(ctx, facts, baseline), GitView(ctx, baseline)
    last = {loss.note.name: loss.note for loss in baseline.losses} | dict(baseline.notes)
    unsure = [last[name] for name in {*present.differing, *baseline.reviewed} if name in last]
    unsure = [each for each in unsure if present.sha256(each.name) != each.sha256]
    unread = {each.name for each in unsure if present.is_unread(each)}
    unjudged = unread | {each.name for each in unsure if present.is_out_of_view(each)}
    yield from (Unread(present.path(name)) for name in sorted(unread))

    changes = judge(present, baseline, git, [name for name in present.differing if name not in unjudged])
    gits = {
        name
        for name in (baseline.reviewed.keys() & last.keys()) - unjudged
        if git.is_projects(name, last[name].role)
        and git.made(name, last[name].role, present.text(name), last[name])
    }
    losses = _open_losses(baseline, present, changes, unjudged | gits)
    changed = {*baseline.reviewed, *(each.name for each in changes if each.by != "doctor")} - unjudged
    protected = {name for name in changed if ctx.options.protect and _is_protected(ctx, present.path(name))}
    by_git = {each.name for each in changes if each.by == "git" and each.name not in baseline.reviewed}
    settled = (gits | by_git) - protected

    reporter = history.Reporter(ctx.agent, baseline, ctx.namer)
    offers = Offers(ctx.agent, baseline, ctx.disk, present)
    yield from reporter.losses(losses, offers)
    yield from offers.spare_recoveries()
    yield from (reporter.protected(name) for name in sorted(protected) if _differs(baseline, present, name))
    yield from _check_copies(baseline, present, reporter)
    yield from (Skip("what git has", f"git cannot be asked, as {fault}") for fault in sorted(git.faults))
    to_review = (name for name in changed - settled if name in losses or _differs(baseline, present, name))
    unrecorded = [_unrecorded(baseline, present, each) for each in changes]
    return History(
        changes,
        losses,
        frozenset(changed - settled),
        frozenset(settled),
        frozenset(to_review),
        unrecorded,
        git,
    )


def _unrecorded(baseline: Baseline, present: CurrentFiles, change: Change) -> Unrecorded:
    path, last = present.path(change.name), baseline.notes.get(change.name)
    accident = change.loss.accident if change.loss else None
    if last is None:
        return Unrecorded(path, "added", None, accident)
    kind: ChangeKind = "edited" if change.name in present.files else "removed"
    return Unrecorded(path, kind, last.version, accident)


def require_store(baseline: Baseline) -> Iterator[Problem]:
    """Report a history store that cannot be read, and end the step."""
    if baseline.unavailable:
        yield Problem(history.UNAVAILABLE, f"The history store {baseline.unavailable}.")
        raise Blocked("the history store cannot be read")


def _open_losses(
    baseline: Baseline, present: CurrentFiles, changes: Sequence[Change], left_out: set[str]
) -> dict[str, list[OpenLoss]]:
    missing = missing_lines(baseline, frozenset().union(*(change.taken_back for change in changes)))
    for change in changes:
        for version, back in change.returns.items():
            missing[version] -= back
    # An undo takes a line back from every loss, though a recovered note may have it for one of them.
    for name, keys in present.recovered_notes.items() if any(missing.values()) else ():
        held = set(map(hash_of, keys)) if present.is_within_reach(name) else set()
        for loss in (each for each in baseline.losses if makes_up_for(name, each.note)):
            missing[loss.note.version] -= held
    found = defaultdict(list)
    for loss in baseline.losses:
        note = present.files.get(loss.note.name)
        lines, is_vacant = missing[loss.note.version], not (note and note.is_filled)
        if lines and not (is_vacant and baseline.moved(loss.note)):
            found[loss.note.name].append(OpenLoss(loss, lines))
    for loss in filter(None, (change.loss for change in changes)):
        found[loss.note.name].append(OpenLoss(loss, loss.lines))
    return {name: found[name] for name in sorted(found.keys() - left_out)}


def _differs(baseline: Baseline, present: CurrentFiles, name: str) -> bool:
    reviewed = baseline.reviewed_version(name)
    return present.sha256(name) != (reviewed.sha256 if reviewed else None)


def _is_protected(ctx: CheckContext, path: str) -> bool:
    """Whether a pattern matches the end of the path, or if it starts at `/` or `~/`, all of it."""
    patterns = (
        str(ctx.users_environment.expand(each))
        if each.startswith(("/", "~/"))
        else f"**/{each.removeprefix('./')}"
        for each in ctx.options.protect
    )
    return any(glob_matches(each, path) for each in patterns)


def _check_copies(baseline: Baseline, present: CurrentFiles, reporter: history.Reporter) -> Iterator[Problem]:
    for name, cause in baseline.unprotected.items():
        if name in present.files:
            yield reporter.unprotected(name, cause)
    if baseline.over_cap:
        yield Problem(history.OVER_CAP, "The copies that must be kept pass `copy_max_megabytes`.")
    if baseline.kept_secrets:
        flaws = (note.facts.flaws for note in present.files.values() if note.facts)
        live = {secret.identity for each in flaws if each for secret in each.secrets}
        yield from reporter.kept_secrets(live)
