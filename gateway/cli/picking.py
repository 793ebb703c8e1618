"""Picks cures and findings out of the plans of `fix`, by what the user has named."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.cli.cure_text import (
    with_those_before,
    without_cure,
)
from memory_doctor.catalog import code_named
from memory_doctor.cures.plan import Plan, Planned, Refusal
from memory_doctor.errors import NotFound
from memory_doctor.report.same_faults import Seen, same_faults
from memory_doctor.text import printable, sampled


def with_the_same_faults(ids: set[str], plans: Sequence[Plan]) -> set[str]:
    """These findings' ids and other agents' of the same faults, so that one answer holds for them all."""
    codes = {each.partition("/")[0] for each in ids}
    found = [
        Seen(at, plan.diagnosis.finding(each))
        for at, plan in enumerate(plans)
        for each in plan.diagnosis.identified
        if each.problem.code.name in codes
    ]
    groups = ({each.finding.id for each in group} for group in same_faults(found))
    return {each for group in groups if group & ids for each in group}


def information(plans: Sequence[Plan]) -> set[str]:
    """The ids of the findings whose cures wait until they are named."""
    findings = (each for plan in plans for each in plan.diagnosis.identified if not each.dismissed)
    return {each.id for each in findings if each.problem.code.severity == "info" and each.problem.is_curable}


def with_the_parts(plans: Sequence[Plan], parts: frozenset[str]) -> list[Plan]:
    """Cut the plans down to the cures that move these parts, and to those that they build on."""
    narrowed, unknown = [], set(parts)
    for plan in plans:
        moved = {each: each.cure.choice.moved & parts for each in plan.cures if each.cure.choice}
        unknown.difference_update(*moved.values())
        if cures := with_those_before(plan, [each for each in moved if moved[each]]):
            narrowed.append(replace(plan, cures=tuple(cures), refusals=(), untouched=()))
    if unknown:
        raise NotFound(
            f"No overlong file has the part {printable(sampled(unknown))}. A part's id changes with its "
            "text, so list the parts again."
        )
    return narrowed


def is_incurable(name: str, plans: Sequence[Plan]) -> bool:
    """Whether there are findings of this id or code, and not one of them has a cure."""

    def names(offers: Iterable[Planned | Refusal]) -> bool:
        return any(name in (each.code, *each.finding_ids) for each in offers)

    if any(names(plan.cures) for plan in plans):
        return False
    return any(names(r for r in p.refusals if not r.is_waiting) or without_cure(p, [name]) for p in plans)


def stays_in_part(name: str, plans: Sequence[Plan]) -> bool:
    """Whether an error or warning of this id or code is refused its cure, or outlasts it."""
    refused = [each for plan in plans for each in plan.refusals if not each.is_waiting]
    partly = [each for plan in plans for each in plan.cures if each.cure.is_partial]
    left: list[Planned | Refusal] = [*refused, *partly]
    unmet = (
        each for each in left if _is_serious(each.code) or (isinstance(each, Planned) and not each.paths)
    )
    return any(name in (each.code, *each.finding_ids) for each in unmet)


def _is_serious(code: str) -> bool:
    return code_named(code).severity != "info"


def only_safe(plans: Sequence[Plan]) -> list[Plan]:
    return [replace(p, cures=tuple(each for each in p.cures if each.cure.safety == "safe")) for p in plans]


def check_names(names: Sequence[str], plans: Sequence[Plan]) -> None:
    ids = {each.id for plan in plans for each in plan.diagnosis.identified}
    ids.update(each for plan in plans for cure in plan.cures for each in cure.finding_ids)
    for name in names:
        code_named(name.partition("/")[0])
        if "/" in name and name not in ids:
            raise NotFound(f"No finding has the id {printable(name)}. It may have been cured already.")
