"""Plans how files are put back exactly as they were. `editing` writes the plan, as it does a cure."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gateway.history import states
from gateway.history.files import path_of
from gateway.installation import Installation
from gateway.models.changes import AtVersion, Files, Point, Recorded
from gateway.models.when import local_time
from memory_doctor.changes.gone import UNMOUNTED
from memory_doctor.changes.lines import utf8_of
from memory_doctor.core.baseline import Baseline
from memory_doctor.core.redaction import shown
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.plan import Plan, Planned, Refusal, sha256_of
from memory_doctor.cures.preconditions import writable
from memory_doctor.errors import Denied, NotFound
from memory_doctor.secrets.known import KnownSecrets, distinctive, secrets_in

# Stands where a cure has the code of its finding.
CODE = "restore"


def plan_restore(installation: Installation, choices: Sequence[Files], point: Point) -> Plan:
    """Plan one change for each file that differs from what it was at this point. No file is removed.

    A file that cannot be put back is an error if it was asked for by name, and otherwise a refusal.
    """
    with installation.database.reading() as connection:
        files, state = states.state_at(connection, choices, point)
    ctx = CureContext(installation.diagnose(files.agent))
    cures, refusals = [], list[Refusal]()
    for version in _one_per_file(ctx, state.values(), refusals):
        try:
            if (version.sha256 or files.name) and (cure := restoration(installation, ctx, version)):
                cures.append(Planned(CODE, (), cure))
        except (NoCure, NotFound) as fault:
            if files.name is None:
                refusals.append(Refusal(CODE, (), str(fault)))
            elif isinstance(fault, NoCure):
                raise Denied(shown(str(fault)), reason="not_restorable") from None
            else:
                raise
    return Plan(ctx.diagnosis, tuple(cures), tuple(refusals))


def plan_restore_before(installation: Installation, choices: Sequence[Files], number: int) -> Plan:
    """Plan how the one file of this version gets back the text that the version replaced."""
    with installation.database.reading() as connection:
        files, version = states.version_among(connection, choices, number)
        before = states.version_before(connection, version)
    return plan_restore(installation, [Files(files.agent, version.name)], AtVersion(before.version))


def _one_per_file(ctx: CureContext, versions: Iterable[Recorded], refusals: list[Refusal]) -> list[Recorded]:
    """Where several names lead to one file now, its own goes first. Refuse those that had another text."""
    paths = {each: Path(path_of(ctx.agent, each.name)) for each in versions}
    chosen: dict[Path, Recorded] = {}
    for version in sorted(
        paths, key=lambda each: (not each.sha256, ctx.target(paths[each]) != paths[each], each.name)
    ):
        first = chosen.setdefault(ctx.target(paths[version]), version)
        if version.sha256 not in (None, first.sha256):
            reason = f"{version.label} is now the same file as {first.label}, which had another text then."
            refusals.append(Refusal(CODE, (), reason))
    return list(chosen.values())


def restoration(installation: Installation, ctx: CureContext, version: Recorded) -> Cure | None:
    """The change that gives a file this version's bytes, unless it has them."""
    path = Path(path_of(ctx.diagnosis.agent, version.name))
    source = ctx.source(path)
    facts = source.note.facts if source and source.note else None
    if facts and facts.sha256 == version.sha256:
        return None
    before = ctx.read(path) if ctx.exists(path) else None
    if before is not None and sha256_of(before) == version.sha256:
        return None
    access = (ctx.diagnosis.options.baseline or Baseline({})).last_access(version.name)
    change = FileChange(path, before, states.kept_text(installation, version), access)
    if before is None:
        _check_its_home_is_there(ctx, path)
    description = (
        f"Put {version.label} back as it was in version {version.version}, of {local_time(version.at)}."
    )
    return writable(ctx, Cure("review", description, (change,), _warning(ctx, change)))


def _check_its_home_is_there(ctx: CureContext, path: Path) -> None:
    agent = ctx.diagnosis.agent
    if any(repair.blocked == UNMOUNTED for repair in ctx.diagnosis.repairs.values()):
        raise NoCure(UNMOUNTED)
    in_project = (
        agent.project and path.is_relative_to(agent.project) and not path.is_relative_to(agent.workspace)
    )
    if agent.project and in_project and not ctx.exists(agent.project):
        raise NoCure(f"{ctx.name(path)} lay in a project that has gone. Create the project's folder first.")


def returning_secrets(ctx: CureContext, change: FileChange) -> KnownSecrets:
    """The secrets that a change would give a file which does not hold them now."""
    before, after = utf8_of(change.before or b""), utf8_of(change.after)
    known = distinctive((ctx.diagnosis.options.baseline or Baseline({})).secrets)
    secrets = {value: kind for value, kind in known.items() if value in after} | secrets_in(after)
    held = secrets_in(before).keys() | {value for value in distinctive(secrets) if value in before}
    return {value: kind for value, kind in secrets.items() if value not in held}


def _warning(ctx: CureContext, change: FileChange) -> str:
    if not returning_secrets(ctx, change):
        return ""
    return (
        "Warning: this brings back a key that the file no longer holds. To leave it out, first run "
        "`memory-doctor forget PATH --keys --yes`."
    )
