"""Words cures for a terminal: the diff of each, and what is left when they are done."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from gateway.cli.meters import short_path
from gateway.cli.output import styled
from gateway.cli.patches import for_terminal
from gateway.cli.scope import Scope
from gateway.cli.text_report import finding_lines
from memory_doctor import Agent
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.redaction import shown
from memory_doctor.cures.plan import Plan, Planned
from memory_doctor.report.findings import Identified
from memory_doctor.report.patch import PatchLine, unified_diff
from memory_doctor.report.same_faults import Seen, same_faults
from memory_doctor.text import counted

# A run of moved lines is shown in full where it leaves, and where it arrives only up to this length.
_MOST_REPEATED_LINES = 6
_MOST_IDS = 3
_SAFETY_COLOURS = {"safe": "green", "review": "yellow"}


def agent_heading(agent: Agent) -> str:
    """The name and the folder. The kind tells apart the agents that one project has."""
    name, folder = agent.label if agent.project_folder else agent.name, short_path(str(agent.workspace))
    return f"{styled(shown(name), bold=True)}  {styled(shown(folder), dim=True)}"


def cure_lines(plan: Plan, planned: Planned) -> Iterator[str]:
    """One cure: what it is for, why, and its diff with credentials masked."""
    agent, cure = plan.diagnosis.agent, planned.cure
    yield f"{styled(cure.safety, _SAFETY_COLOURS[cure.safety], bold=True)}  {_title(planned)}"
    yield _sentence(agent, cure.description)
    names = [short_path(str(change.path), str(agent.workspace)) for change in cure.changes]
    patches = [
        list(unified_diff(n, c.before, c.after, plan.secrets))
        for n, c in zip(names, cure.changes, strict=True)
    ]
    removed = {_content(line) for patch in patches for line in patch if line.kind == "removed"}
    for name, change, patch in zip(names, cure.changes, patches, strict=True):
        yield from [] if patch and patch[0].kind == "header" else [styled(shown(name), bold=True)]
        yield from for_terminal(list(_without_repeats(patch, removed)) if change.before is None else patch)
    for folder in planned.folders:
        yield styled(f"+++ {shown(short_path(str(folder.target)))}/", bold=True)
    yield from [_sentence(agent, cure.afterwards)] if cure.afterwards else []
    yield ""


def choice_lines(planned: Planned) -> Iterator[str]:
    """What stands above the list of parts."""
    yield f"{styled('choose', 'yellow', bold=True)}  {_title(planned)}"
    yield f"The parts that you tick move to an archive, behind a pointer. {shown(planned.cure.afterwards)}"


def waiting_lines(
    plan: Plan, scope: Scope, options: Sequence[str], left_out: Collection[str]
) -> Iterator[str]:
    """The cures that have not been applied, with the command that applies those of each code."""
    by_code: dict[str, list[Planned]] = {}
    for planned in plan.cures:
        by_code.setdefault(planned.code, []).append(planned)
    for cures in by_code.values():
        for each in cures[:_MOST_IDS]:
            yield f"  {styled(each.cure.safety, _SAFETY_COLOURS[each.cure.safety])}  {_title(each)}"
            yield f"      {_sentence(plan.diagnosis.agent, each.cure.description)}"
        yield from [f"  and {len(cures) - _MOST_IDS:,} more"] if len(cures) > _MOST_IDS else []
        names = names_of(with_those_before(plan, cures), left_out)
        words = (PROGRAM, "fix", *names, *agent_option(plan.diagnosis.agent.id), *options, *scope.flags())
        # Without --yes it lists the parts to choose from.
        confirmation = () if any(each.cure.choice for each in cures) else ("--yes",)
        yield f"      {styled('$', dim=True)} {Command.of(*words, *confirmation)}"


def with_those_before(plan: Plan, cures: Sequence[Planned]) -> list[Planned]:
    """These cures, and the earlier ones of the same files, without which they may not be possible."""
    wanted, paths, needed = set(cures), set[object](), []
    for each in reversed(plan.cures):
        own = {*each.paths, *(each.cure.choice.texts if each.cure.choice else ())}
        if each in wanted or paths & own:
            needed.append(each)
            paths |= own
    return needed[::-1]


def names_of(cures: Sequence[Planned], left_out: Collection[str]) -> tuple[str, ...]:
    """Name these cures by their codes, or by their ids where a code would also name a finding `left_out`."""
    wider = {each.partition("/")[0] for each in left_out}
    names = (each.finding_ids if each.code in wider or each.cure.choice else [each.code] for each in cures)
    return tuple(dict.fromkeys(name for own in names for name in own))


def said_once(plans: Sequence[Plan], named: Collection[str], *, with_faults: bool) -> list[Plan]:
    """The plans to word, in which a fault that agents share is cured, refused or left only once."""
    cured = [{each for cure in plan.cures for each in cure.finding_ids} for plan in plans]
    left = [
        {each for refusal in plan.refusals for each in refusal.finding_ids}
        | {each.id for each in _uncured(plan, named, with_faults=with_faults)}
        for plan in plans
    ]
    found = [
        Seen(at, plan.diagnosis.finding(each))
        for ids in (cured, left)
        for at, plan in enumerate(plans)
        for each in plan.diagnosis.identified
        if each.id in ids[at]
    ]
    repeats = {each.finding.id for group in same_faults(found) for each in group[1:]}
    return [
        replace(
            plan,
            refusals=tuple(each for each in plan.refusals if not repeats.issuperset(each.finding_ids)),
            untouched=tuple(each for each in plan.untouched if each.id not in repeats),
        )
        for plan in plans
    ]


def refusal_lines(plan: Plan) -> Iterator[str]:
    """The refused cures with their reasons."""
    for refusal in plan.refusals:
        word = styled("waits", dim=True) if refusal.is_waiting else styled("refused", "red")
        yield f"  {word}  {_ids(refusal.finding_ids)}"
        yield f"      {_sentence(plan.diagnosis.agent, refusal.reason)}"


def uncured_lines(plan: Plan, scope: Scope, named: Collection[str], *, with_faults: bool) -> Iterator[str]:
    """The named findings that have no cure, with their advice, and `with_faults` all errors and warnings."""
    left = _uncured(plan, named, with_faults=with_faults)
    findings = [scope.with_flags_in_fix(plan.diagnosis.finding(each)) for each in left]
    yield from filter(None, finding_lines(findings, str(plan.diagnosis.agent.workspace)))


def _uncured(plan: Plan, named: Collection[str], *, with_faults: bool) -> list[Identified]:
    faults = (each for each in plan.untouched if with_faults and each.problem.code.severity != "info")
    return list({each.id: each for each in (*faults, *without_cure(plan, named))}.values())


def without_cure(plan: Plan, named: Collection[str]) -> list[Identified]:
    """The named findings for which `fix` has nothing to offer."""
    return [each for each in plan.untouched if {each.id, each.problem.code.name} & set(named)]


def _sentence(agent: Agent, text: str) -> str:
    """A cure's words, with paths relative to the folder that the agent's heading names."""
    return shown(text.replace(f"{agent.workspace}/", ""))


def _title(planned: Planned) -> str:
    return _ids(planned.finding_ids) or planned.code


def _ids(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _MOST_IDS:,} more" if len(ids) > _MOST_IDS else ""
    return ", ".join(ids[:_MOST_IDS]) + more


def _without_repeats(patch: Sequence[PatchLine], removed: set[bytes]) -> Iterator[PatchLine]:
    for is_moved, lines in groupby(
        patch, key=lambda line: line.kind == "added" and _content(line) in removed
    ):
        run = list(lines)
        if is_moved and len(run) > _MOST_REPEATED_LINES:
            remark = f"  … and {counted(len(run) - 2, 'more line')}, moved here unchanged"
            run = [*run[:2], PatchLine("remark", remark.encode())]
        yield from run


def _content(line: PatchLine) -> bytes:
    return line.text[1:].removesuffix(b"\r")
