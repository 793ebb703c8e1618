"""Carries out the answers of `review` that write: reverting a change, and putting its lost lines back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from gateway.editing import apply
from gateway.editing.apply import Outcome
from gateway.editing.restore import restoration, returning_secrets
from gateway.history import review
from gateway.history.files import path_of
from gateway.installation import Installation
from gateway.models.review import AgentFile, Unreviewed
from memory_doctor import Diagnosis, DoctorError
from memory_doctor.changes.findings import PROTECTED_CHANGED
from memory_doctor.changes.offers import SECRETS_LEFT_OUT
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.plan import Plan, sha256_of
from memory_doctor.cures.preconditions import writable
from memory_doctor.cures.trial import Trial
from memory_doctor.errors import NotFound
from memory_doctor.files.questions import real_path
from memory_doctor.report.findings import Identified
from memory_doctor.secrets.replace import without_secrets
from repair_executor import Actor
from repair_executor.editing import Removal

# The actions in the audit log.
REVERT, PUT_BACK = "revert", "put_back"


@dataclass
class Answered:
    """What came of an answer."""

    # Such as "Reverted".
    verb: str
    # The changes that it was carried out for, and the executions that did so, in their order.
    done: list[Unreviewed] = field(default_factory=list)
    execution_ids: list[str] = field(default_factory=list)
    # Sentences on why a change was left as it is, and on what else the user should know.
    refusals: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # Those that were no longer as they had been shown.
    changed: list[Unreviewed] = field(default_factory=list)


def revert(installation: Installation, items: Sequence[Unreviewed]) -> Answered:
    """Give each file its reviewed text again, and bring back each gone agent. One edit is made per agent."""
    answered, by_agent = Answered("Reverted"), defaultdict(list)
    for item in items:
        by_agent[item.agent.key].append(item)
    for own in by_agent.values():
        ctx, cures = CureContext(own[0].sharers[0].diagnosis), {}
        for item in own:
            try:
                cures[item] = _reversion(installation, ctx, item)
            except (NoCure, NotFound) as refusal:
                answered.refusals.append(str(refusal))
        if cures:
            answered.remarks += [each.afterwards for each in cures.values() if each.afterwards]
            changes = [change for each in cures.values() for change in each.changes]
            _write(installation, ctx.diagnosis, list(cures), changes, REVERT, answered)
    return answered


def losses_of(file: AgentFile) -> list[Identified]:
    return [each for each in file.findings if each.problem.code.name != PROTECTED_CHANGED.name]


def plan_put_back(items: Sequence[Unreviewed]) -> Plan:
    """Plan the cure of these files' losses as `fix` would, or raise `NoCure`. They are files of one agent."""
    files = [file for item in items for file in item.sharers if losses_of(file)]
    diagnosis = files[0].diagnosis
    files = [each for each in files if each.diagnosis is diagnosis]
    paths = {path_of(diagnosis.agent, each.name or "") for each in files}
    findings = list({finding.id: finding for file in files for finding in losses_of(file)}.values())
    # A finding of many files is cured for those alone that were asked about, and then stays for the others.
    group = [_only_at(paths, each) for each in findings]
    ctx, trial = CureContext(diagnosis), Trial({})
    planned = trial.propose(ctx, group)
    if group != findings:
        planned = replace(planned, cure=replace(planned.cure, is_partial=True))
    return Plan(diagnosis, (trial.complete(ctx, group, planned)[0],))


def put_back(installation: Installation, items: Sequence[Unreviewed], plan: Plan) -> Answered:
    (planned,) = plan.cures
    answered = Answered(
        "Put back the lost lines of", remarks=[planned.cure.afterwards] if planned.cure.afterwards else []
    )
    _write(installation, plan.diagnosis, items, planned.cure.changes, PUT_BACK, answered)
    return answered


def _only_at(paths: set[str], finding: Identified) -> Identified:
    places = tuple(place for place in finding.problem.places if str(place[0]) in paths)
    return finding._replace(problem=replace(finding.problem, places=places))


def _reversion(installation: Installation, ctx: CureContext, item: Unreviewed) -> Cure:
    start, (file, *_), path = item.difference.start, item.sharers, Path(item.path)
    if file.name is None:
        return Trial({}).propose(ctx, file.findings).cure
    if not (item.differs or item.before_loss):
        return Cure("review", "", ())
    cure: Cure | None
    if item.before_loss:
        cure = restoration(installation, ctx, item.before_loss._replace(name=file.name))
    elif item.starts_from_git:
        now = ctx.read(path) if ctx.exists(path) else None
        cure = writable(ctx, Cure("review", "", (FileChange(path, now, item.difference.old or b""),)))
    elif start and start.sha256:
        cure = restoration(installation, ctx, start._replace(name=file.name))
    elif item.was_there:
        raise NoCure(f"{ctx.name(path)} was there before, and has only begun to load, so it is not removed.")
    elif ctx.target(path) != path:
        raise NoCure(
            f"{ctx.name(path)} is new behind a symbolic link, so it is not removed. Do that by hand."
        )
    else:
        cure = writable(ctx, Cure("review", "", (Removal(path, ctx.read(path)),)))
    if cure is None or sha256_of(cure.changes[0].before) != file.sha256:
        raise NoCure(f"{ctx.name(path)} has changed since it was shown.")
    if secrets := returning_secrets(ctx, cure.changes[0]):
        change = replace(cure.changes[0], after=without_secrets(cure.changes[0].after, secrets))
        return replace(cure, changes=(change,), afterwards=SECRETS_LEFT_OUT)
    return cure


def _write(
    installation: Installation,
    diagnosis: Diagnosis,
    items: Sequence[Unreviewed],
    changes: Sequence[FileChange],
    action: str,
    answered: Answered,
) -> None:
    """Make the edit, and then count its files as reviewed."""
    outcome = Outcome(diagnosis.agent, ())
    try:
        if changes:
            apply.write(installation, outcome, changes, action)
        answered.execution_ids += outcome.execution_ids
        answered.remarks += [*outcome.notes, *outcome.recording.failures]
        written = {
            real_path(each.path): None if isinstance(each, Removal) else sha256_of(each.after)
            for each in changes
        }
        whole = [item for item in items if not item.before_loss]
        ended = _with_all_lines_back(installation, items) if action == PUT_BACK else whole
        files = (file for item in ended for file in _as_left(item, written))
        kept = review.keep_files(installation, files, Actor.local(), execution_id=outcome.edit_id)
    except (DoctorError, OSError) as error:
        answered.refusals.append(str(error))
        return
    answered.execution_ids += [kept.execution_id] if kept.execution_id and not outcome.edit_id else []
    answered.done += [item for item in items if outcome.edit_id or item.real_path not in kept.changed]


def _with_all_lines_back(installation: Installation, items: Sequence[Unreviewed]) -> list[Unreviewed]:
    """Leave out the files that still lack lines, as for want of a copy. Those stay to be reviewed."""
    losses = cache(lambda diagnosis: installation.diagnose(diagnosis.agent).losses)
    return [item for item in items if not any(each.name in losses(each.diagnosis) for each in item.sharers)]


def _as_left(item: Unreviewed, written: Mapping[str, str | None]) -> list[AgentFile]:
    """The file as the edit has left it. Its findings have ended, and are not closed as accepted."""
    sha256 = written.get(item.real_path, item.sharers[0].sha256)
    return [each._replace(sha256=sha256, findings=()) for each in item.sharers if each.name]
