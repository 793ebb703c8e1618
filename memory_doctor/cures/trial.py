"""Tries cures on an overlay of the disk, adds the cures of what they cause, and judges the outcome."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from memory_doctor.changes.findings import LOSS_CODES
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown
from memory_doctor.core.steps import cause_of
from memory_doctor.cures import safety
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure, Safety
from memory_doctor.cures.overflow.cure import ROOM_CODES
from memory_doctor.cures.plan import Planned, merged
from memory_doctor.cures.preconditions import editable
from memory_doctor.cures.rules import rule_for
from memory_doctor.engine import diagnose_on
from memory_doctor.errors import errno_name
from memory_doctor.files.overlay import Overlay
from memory_doctor.markdown.parse import TOO_DENSE, TooDense
from memory_doctor.proposals.repairs import Repair
from memory_doctor.report.findings import Identified
from memory_doctor.text import counted

Group = Sequence[Identified]

LOSSES = frozenset(code.name for code in LOSS_CODES.values())
_TRUNCATED = "load.truncated"
_MOST_FOLLOW_UPS = 200
# Text is first made readable and whole, then tidied, merged and linked. Whatever makes room comes last.
_FIRST = (
    "content.encoding",
    "history.",
    "content.entry_format",
    "content.secret",
    "content.invisible",
    "load.blocked",
    "content.junk",
    "content.duplicate",
    "load.",
    "content.link_dead",
    "content.wikilink_dead",
)
_LAST = (
    "load.no_index",
    "content.unlisted",
    "load.store_full",
    "load.no_room",
    _TRUNCATED,
    "load.near_limit",
)


class Claimed(NoCure):
    """Another agent's cure changes the same file. That usually ends this finding too."""


def open_findings(ctx: CureContext) -> list[Identified]:
    return [each for each in ctx.diagnosis.identified if not each.dismissed]


def groups_of(kind: str, findings: Iterable[Identified]) -> list[Group]:
    """Group the findings that have a cure as that cure takes them, in the order to cure them in."""
    groups: dict[Hashable, list[Identified]] = {}
    for each in findings:
        problem, rule = each.problem, rule_for(kind, each.problem)
        if rule or _is_worth_creating(problem):
            per = rule.per if rule else "file"
            part = {"code": "", "file": str(problem.path), "finding": each.id}[per]
            groups.setdefault((rule, problem.code.name, part), []).append(each)
    return sorted(groups.values(), key=lambda group: (_rank(code_of(group)), code_of(group)))


def code_of(group: Group) -> str:
    return group[0].problem.code.name


def _rank(code: str) -> int:
    if code in _LAST:
        return len(_FIRST) + 1 + _LAST.index(code)
    return next((rank for rank, start in enumerate(_FIRST) if code.startswith(start)), len(_FIRST))


@dataclass(frozen=True)
class Trial:
    """`claimed` gives, by real path, the name of the other agent whose cure changes that file."""

    claimed: Mapping[str, str]

    def propose(self, ctx: CureContext, group: Group) -> Planned:
        """Ask the group's cure for its changes, and check them."""
        problems = [each.problem for each in group]
        if rule := rule_for(ctx.agent.kind, problems[0]):
            cure, folders = _guarded(lambda: rule.function(ctx, problems)), list[Repair]()
            cure = editable(ctx, cure)
        else:
            cure, folders = _creation_cure(ctx, problems)
        cure = replace(cure, changes=merged(cure.changes))
        planned = Planned(code_of(group), tuple(each.id for each in group), cure, tuple(folders))
        if not (planned.paths or cure.choice):
            raise NoCure("The cure would change nothing. Follow the finding's advice by hand.")
        for path in planned.paths:
            if other := self.claimed.get(ctx.disk.real(path)):
                raise Claimed(f"{ctx.name(path)} is also changed by a cure of {other}, which comes first.")
        return _checked(planned, lambda: safety.fault_of_its_own(ctx, group, planned))

    def complete(self, before: CureContext, group: Group, planned: Planned) -> tuple[Planned, CureContext]:
        """Add the follow-ups. Raise `NoCure` if the finding stays, or an error or warning is added."""
        now, tried = after(before, [planned]), set[str]()
        for _ in range(_MOST_FOLLOW_UPS):
            due = groups_of(
                now.agent.kind, (f for f in _due(before, now, group, planned) if f.id not in tried)
            )
            if not due:
                break
            tried.update(each.id for each in due[0])
            planned, now = self._follow_up(planned, now, due[0])
        stays = remain(before, now, group)
        if stays and not planned.cure.is_partial:
            raise NoCure("The cure would not end this finding. Follow its advice by hand.")
        if new := next((each for each in caused(before, now) if _must_go(each, planned)), None):
            raise NoCure(f"The cure would cause {new.problem.code.name}: {shown(new.problem.message)}")
        planned = planned if stays else as_whole(planned)
        return _checked(planned, lambda: safety.fault_in_the_prompt(before, now)), now

    def _follow_up(self, planned: Planned, now: CureContext, group: Group) -> tuple[Planned, CureContext]:
        try:
            follow_up = self.propose(now, group)
        except NoCure as refusal:
            if any(_must_go(each, planned) for each in group):
                raise NoCure(f"The cure would leave {code_of(group)}. {refusal}") from refusal
            return planned, now
        if follow_up.code in ROOM_CODES:
            planned = _checked(planned, lambda: "It fills the file to its limit.")
        return _combined(planned, follow_up), after(now, [follow_up])


def as_whole(planned: Planned) -> Planned:
    """A cure that has turned out to end its findings."""
    return replace(planned, cure=replace(planned.cure, is_partial=False))


def _checked(planned: Planned, fault: Callable[[], str | None]) -> Planned:
    """The cure, but for review and with the reason if it claims to be safe and has this fault."""
    cure = planned.cure
    if cure.safety == "review" or not (reason := fault()):
        return planned
    return replace(planned, cure=replace(cure, safety="review", afterwards=_joined(cure.afterwards, reason)))


def after(ctx: CureContext, cures: Sequence[Planned]) -> CureContext:
    """The agent as it would be after these cures."""
    files = {change.path: change.after for each in cures for change in each.cure.changes}
    disk = Overlay(ctx.disk, files, [folder.target for each in cures for folder in each.folders])
    return CureContext(diagnose_on(disk, ctx.diagnosis), ctx.choices)


def remain(before: CureContext, now: CureContext, cured: Group) -> bool:
    """Whether any of these findings is still there. Several can share an identity, so they are counted."""
    was, left, gone = (
        Counter(map(_identity, each)) for each in (open_findings(before), open_findings(now), cured)
    )
    return any(left[identity] > was[identity] - number for identity, number in gone.items())


def caused(before: CureContext, now: CureContext) -> list[Identified]:
    """The findings that are new. One that only moved with its text is not, nor is a loss by our own edit."""
    known = {(each.id, _is_serious(each)) for each in open_findings(before)}
    was, left = (Counter(map(_kind, open_findings(ctx))) for ctx in (before, now))
    return [
        each
        for each in open_findings(now)
        if left[_kind(each)] > was[_kind(each)]
        and (each.id, _is_serious(each)) not in known
        and each.problem.code.name not in LOSSES
    ]


def _due(before: CureContext, now: CureContext, group: Group, planned: Planned) -> list[Identified]:
    """The errors and warnings that a cure has caused, and while its finding stays, a changed file's cut."""
    stays = code_of(group) not in ROOM_CODES and remain(before, now, group)
    changed = {str(change.path) for change in planned.cure.changes} if stays else set()
    cuts = (
        f for f in open_findings(now) if f.problem.code.name == _TRUNCATED and str(f.problem.path) in changed
    )
    return list({each.id: each for each in (*caused(before, now), *cuts) if _is_serious(each)}.values())


def _combined(planned: Planned, follow_up: Planned) -> Planned:
    first, then = planned.cure, follow_up.cure
    cure = Cure(
        "review" if then.safety == "review" else first.safety,
        _joined(first.description, then.description),
        merged((*first.changes, *then.changes)),
        _joined(first.afterwards, then.afterwards),
        first.erases_secrets or then.erases_secrets,
        first.is_partial,
        first.inherits_faults,
        {**first.secret_values, **then.secret_values},
        first.choice or then.choice,
    )
    return replace(planned, cure=cure, folders=(*planned.folders, *follow_up.folders))


def _joined(first: str, then: str) -> str:
    return first if then in first else f"{first} {then}".strip()


def _guarded(cure: Callable[[], Cure]) -> Cure:
    """Run a cure. If it breaks, that is its refusal, so that the other cures go on."""
    try:
        return cure()
    except NoCure:
        raise
    except TooDense:
        raise NoCure(f"The file {TOO_DENSE}, too many to edit. Split it by hand.") from None
    except Exception as error:
        raise NoCure(f"The cure failed ({cause_of(error)}). Follow the finding's advice by hand.") from error


def _identity(finding: Identified) -> Hashable:
    problem: Problem = finding.problem
    return _kind(finding), str(problem.path), problem.subject, problem.key


def _kind(finding: Identified) -> tuple[str, bool]:
    return finding.problem.code.name, _is_serious(finding)


def _must_go(finding: Identified, planned: Planned) -> bool:
    is_inherited = planned.cure.inherits_faults and finding.problem.code.area == "content"
    # How much room to make is the owner's choice.
    is_chosen = planned.cure.choice is not None and finding.problem.code.name in ROOM_CODES
    return _is_serious(finding) and not (is_inherited or is_chosen)


def _is_serious(finding: Identified) -> bool:
    return finding.problem.code.severity != "info"


def _is_worth_creating(problem: Problem) -> bool:
    """Whether the problem asks for a creation, other than empty scaffolding for mere information."""
    whole = (each for each in problem.creations if not each.is_partial)
    return any(problem.code.severity != "info" or not each.scaffolding for each in whole)


def _creation_cure(ctx: CureContext, problems: Sequence[Problem]) -> tuple[Cure, list[Repair]]:
    """Return the cure that creates the files, and the repairs that create the folders which stay empty."""
    repairs = ctx.diagnosis.repairs
    wanted = [repairs[target] for target in sorted({c.target for p in problems for c in p.creations})]
    if blocked := next((each.blocked for each in wanted if each.blocked), None):
        raise NoCure(blocked)
    try:
        changes = tuple(
            FileChange(each.target, None, each.content.read(), each.access) for each in wanted if each.content
        )
    except OSError as error:
        raise NoCure(f"The text to copy cannot be read ({errno_name(error)}).") from error
    filled = {folder for change in changes for folder in change.path.parents}
    empty = [each.target for each in wanted if not each.content and each.target not in filled]
    needed = {folder for target in empty for folder in (target, *target.parents)}
    first = next((each for each in wanted if each.content), wanted[0])
    more = f" Create {counted(len(changes) - 1, 'more file')} too." if len(changes) > 1 else ""
    safety: Safety = "review" if problems[0].code.area == "history" else "safe"
    return Cure(safety, first.description + more, changes), [r for t, r in repairs.items() if t in needed]
