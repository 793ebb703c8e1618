"""Compares an agent's files with their earlier versions, and reports what is lost or cannot be restored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memory_doctor.changes import findings as history
from memory_doctor.changes.current import CurrentFiles
from memory_doctor.changes.losses import FileNow, LostText, add_up, findings_among, is_meant_to_go
from memory_doctor.changes.tracing import Tracer
from memory_doctor.core.baseline import Baseline, FileVersion, Loss
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Blocked, Checking, Skip, Skipped, Unread
from memory_doctor.notes.facts import readable_text


class Losses(NamedTuple):
    """What the next snapshot carries along: the losses, and the names of files that could not be judged."""

    found: list[Loss]
    unjudged: frozenset[str]
    # By a file's name, its versions that have lost lines, oldest first. Several may hold the same line.
    texts: Mapping[str, Sequence[LostText]]


def examine_history(ctx: CheckContext, facts: Facts) -> Checking[Losses]:
    """Report the text that the last accepted versions held, and that is now in none of the sources."""
    baseline = ctx.options.baseline
    if baseline is None:
        raise Skipped("there is no snapshot yet; `memory-doctor snapshot` takes one")
    yield from require_store(baseline)
    if ctx.once_held_notes and not facts.memory:
        reason = "the folder of notes is not there; once it is, lost notes are reported"
        yield Skip("history", reason, blocked=True)
    present = CurrentFiles(ctx, facts, baseline)
    reporter = history.Reporter(ctx.agent, baseline, ctx.disk, ctx.clock, ctx.namer)
    suspects = _suspects(baseline, present)
    unread = {loss.note.name for loss in suspects if present.is_unread(loss.note)}
    unjudged = unread | {loss.note.name for loss in suspects if present.is_out_of_view(loss.note)}
    yield from (Unread(present.path(name)) for name in sorted(unread))

    judged = [loss for loss in suspects if loss.note.name not in unjudged]
    by_file = _by_file(Tracer(ctx.disk, present, baseline).trace(judged), baseline, present)
    found = [loss for loss in baseline.losses if loss.note.name in unjudged]
    for texts in by_file.values():
        findings = findings_among(texts)
        yield from map(reporter.loss, findings)
        reported = {text.loss.note for finding in findings for text in finding}
        found += [text.packed(reported=text.loss.note in reported) for text in texts]
    yield from _check_copies(baseline, present, reporter)
    return Losses(sorted(found, key=lambda loss: loss.note.version), frozenset(unjudged), by_file)


def require_store(baseline: Baseline) -> Iterator[Problem]:
    """Report a history store that cannot be read, and end the step."""
    if baseline.unavailable:
        yield Problem(history.UNAVAILABLE, f"The history store {baseline.unavailable}.")
        raise Blocked("the history store cannot be read")


def _suspects(baseline: Baseline, present: CurrentFiles) -> list[Loss]:
    """The carried losses, and one for each last version, unless a file now has that very content."""
    changed = (note for note in baseline.notes.values() if note.sha256 not in present.hashes)
    last = (Loss(note, "lines") for note in changed if not _is_own_edit(note, baseline, present))
    # A file that changed during a snapshot keeps its last version, and is compared with that again.
    carried = (
        loss
        for loss in baseline.losses
        if loss.note.sha256 not in present.hashes and loss.note != baseline.notes.get(loss.note.name)
    )
    return [*carried, *last]


def _is_own_edit(last: FileVersion, baseline: Baseline, present: CurrentFiles) -> bool:
    now = present.files.get(last.name)
    return (last.name, last.sha256, now.facts.sha256 if now and now.facts else None) in baseline.own_edits


def _by_file(traced: list[LostText], baseline: Baseline, present: CurrentFiles) -> dict[str, list[LostText]]:
    carried: dict[str, list[LostText]] = defaultdict(list)
    fresh: dict[str, LostText] = {}
    for text in sorted(traced, key=lambda text: text.loss.note.version):
        version = text.loss.note
        if text.lost and not is_meant_to_go(version) and not baseline.moved(version):
            if text.loss.since is None:
                fresh[version.name] = text
            else:
                carried[version.name].append(text)
    names = sorted({*carried, *fresh})
    return {name: add_up(carried[name], fresh.get(name), _file_now(present, name)) for name in names}


def _file_now(present: CurrentFiles, name: str) -> FileNow:
    note, source = present.files.get(name), present.source(name)
    if note is None:
        return FileNow(None, blank=True)
    condensed_from = source.condensed_from if source else None
    # A file that is rewritten at any size, such as a checklist, may well say something else each time.
    text = readable_text(present.text(name)) if condensed_from else ""
    return FileNow(note.stat.size, not note.is_filled, condensed_from, text)


def _check_copies(baseline: Baseline, present: CurrentFiles, reporter: history.Reporter) -> Iterator[Problem]:
    for name, cause in baseline.unprotected.items():
        if name in present.files:
            yield reporter.unprotected(name, cause)
    if baseline.over_cap:
        yield Problem(history.OVER_CAP, "The copies that must be kept pass `copy_max_megabytes`.")
    if baseline.kept_secrets:
        flaws = (note.facts.flaws for note in present.files.values() if note.facts)
        live = {secret.identity for each in flaws if each for secret in each.secrets}
        for name, identities in baseline.kept_secrets.items():
            if removed := set(identities) - live:
                yield reporter.kept_secrets(name, len(removed))
