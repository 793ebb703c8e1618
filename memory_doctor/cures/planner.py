"""Plans the cures of one agent, each on top of those before it. Nothing is written."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from memory_doctor.checks.load import NEAR_LIMIT
from memory_doctor.cures.context import Choices, CureContext
from memory_doctor.cures.cure import NoCure
from memory_doctor.cures.overflow.cure import ROOM_CODES
from memory_doctor.cures.plan import Plan, Planned, Refusal
from memory_doctor.cures.safety import fault_in_the_prompt
from memory_doctor.cures.trial import (
    LOSSES,
    Claimed,
    Group,
    Trial,
    after,
    as_whole,
    caused,
    code_of,
    groups_of,
    open_findings,
    remain,
)
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.report.findings import Identified

# One cure can make another possible, so those that were refused are tried again, this many times at most.
_MOST_ROUNDS = 4


def plan_cures(
    diagnosis: Diagnosis,
    choices: Choices | None = None,
    *,
    named: Collection[str] = (),
    declined: Collection[str] = (),
    claimed: Mapping[str, str] | None = None,
    offers_room: bool = False,
) -> Plan:
    """Plan the cures of the findings with the `named` ids or codes, but not of the `declined` ids.

    By default those are all errors and warnings. With `offers_room`, making room follows each rescue.
    No cure touches a `claimed` real path, which maps to the label of the agent whose cure changes it.
    """
    planner = _Planner(
        CureContext(diagnosis, choices or Choices()), Trial(claimed or {}), named, declined, offers_room
    )
    planner.add_all(only_safe=True)
    planner.add_all(only_safe=False)
    return Plan(diagnosis, tuple(planner.cures), tuple(planner.refusals), planner.untouched())


class _Planner:
    def __init__(
        self,
        ctx: CureContext,
        trial: Trial,
        named: Collection[str],
        declined: Collection[str],
        offers_room: bool,
    ) -> None:
        self._ctx, self._trial, self._named, self._declined = ctx, trial, named, declined
        self._first_ids = {each.id for each in open_findings(ctx)}
        self._only_safe, self._offers_room = True, offers_room
        # The files that were rescued, and those in which room has been made. That is asked only once.
        self._rescued, self._chosen_in = set[Path](), set[Path]()
        self._followed_up = set[Path]()
        self.cures: list[Planned] = []
        self.refusals: list[Refusal] = []

    def add_all(self, *, only_safe: bool) -> None:
        self._only_safe = only_safe
        for _ in range(_MOST_ROUNDS):
            count, self.refusals = len(self.cures), []
            for code in dict.fromkeys(map(code_of, self._groups())):
                self._add_code(code)
            if len(self.cures) == count:
                break

    def untouched(self) -> tuple[Identified, ...]:
        tried = {
            each.id for group in groups_of(self._ctx.agent.kind, open_findings(self._ctx)) for each in group
        }
        left = self._first_ids - tried
        return tuple(each for each in open_findings(self._ctx) if each.id in left)

    def _groups(self, code: str | None = None) -> list[Group]:
        findings = (each for each in open_findings(self._ctx) if code in (None, each.problem.code.name))
        return groups_of(self._ctx.agent.kind, filter(self._is_wanted, findings))

    def _is_wanted(self, finding: Identified) -> bool:
        code = finding.problem.code.name
        if finding.id in self._declined or (code in LOSSES and finding.id not in self._first_ids):
            return False
        if code in ROOM_CODES and Path(finding.problem.path or "") in self._chosen_in:
            return False
        if (
            code == NEAR_LIMIT.name
            and self._offers_room
            and Path(finding.problem.path or "") in self._rescued
        ):
            return True
        if self._named:
            return finding.id in self._named or code in self._named
        return finding.problem.code.severity != "info"

    def _add_code(self, code: str) -> None:
        """Check with one diagnosis all the cures that touch different files, as most of a code's do."""
        waiting, tried = self._groups(code), set[str]()
        while waiting := [group for group in waiting if group[0].id not in tried]:
            batch, touched = [], set[Path]()
            for group in waiting:
                planned = self._proposed(group)
                paths = (
                    {*planned.paths, *(planned.cure.choice.texts if planned.cure.choice else ())}
                    if planned
                    else set()
                )
                if touched.isdisjoint(paths):
                    tried.add(group[0].id)
                    batch += [(group, planned)] if planned else []
                    touched |= paths
            self._followed_up.clear()
            self._add_batch(batch)
            waiting = self._groups(code) if batch else []

    def _proposed(self, group: Group) -> Planned | None:
        with self._noting_refusal(group):
            planned = self._trial.propose(self._ctx, group)
            return planned if self._is_allowed(planned) else None
        return None

    def _add_batch(self, batch: Sequence[tuple[Group, Planned]]) -> None:
        """Accept these cures if together they just end their findings. Otherwise try each half."""
        # The follow-up of an earlier one may have changed a file since. The next round plans that anew.
        batch = [each for each in batch if self._followed_up.isdisjoint(each[1].paths)]
        if len(batch) > 1:
            cures, cured = [each for _, each in batch], [each for group, _ in batch for each in group]
            now = after(self._ctx, cures)
            is_harmful = any(each.problem.code.severity != "info" for each in caused(self._ctx, now))
            whole = [each for group, one in batch if not one.cure.is_partial for each in group]
            is_sound = not (is_harmful or remain(self._ctx, now, whole))
            if is_sound and not (self._only_safe and fault_in_the_prompt(self._ctx, now)):
                self._accept(cures if remain(self._ctx, now, cured) else list(map(as_whole, cures)), now)
            else:
                self._add_batch(batch[: len(batch) // 2])
                self._add_batch(batch[len(batch) // 2 :])
        elif batch:
            self._add_alone(*batch[0])

    def _add_alone(self, group: Group, planned: Planned) -> None:
        with self._noting_refusal(group):
            planned, now = self._trial.complete(self._ctx, group, planned)
            if self._is_allowed(planned):
                self._accept([planned], now)
                self._followed_up.update(planned.paths)

    @contextmanager
    def _noting_refusal(self, group: Group) -> Iterator[None]:
        try:
            yield
        except NoCure as refusal:
            ids = tuple(each.id for each in group)
            self.refusals.append(Refusal(code_of(group), ids, str(refusal), isinstance(refusal, Claimed)))

    def _is_allowed(self, planned: Planned) -> bool:
        return planned.cure.safety == "safe" or not self._only_safe

    def _accept(self, cures: list[Planned], now: CureContext) -> None:
        # A safe cure that is possible only after one for review cannot be applied without that.
        self.cures += (
            cures if self._only_safe else [replace(p, cure=replace(p.cure, safety="review")) for p in cures]
        )
        for each in cures:
            if each.cure.choice:
                self._chosen_in.update(each.cure.choice.texts)
            elif each.code in ROOM_CODES:
                self._rescued.update(each.paths)
        self._ctx = now
