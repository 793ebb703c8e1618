"""The dry run: every proposal, and the fingerprints that pin them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.code import Code
from memory_doctor.core.redaction import shown
from memory_doctor.errors import RepairDenied
from memory_doctor.models.preview import PreviewSummary, Proposal, RepairPreview
from memory_doctor.models.validation import Summary
from memory_doctor.proposals.repairs import ID_PREFIX, Repair, digest, proposal_id
from memory_doctor.text import printable

_MAX_ROW_DIGITS = 6
_NEEDS_A_PERSON = "A repair only creates files and directories. This needs a person."


class Proposals:
    """The rows of a preview: one per repair, and one of advice for each code in `for_review`."""

    def __init__(
        self,
        agent: Agent,
        repairs: Iterable[Repair],
        for_review: Iterable[Code],
        finding_ids: Mapping[Path, list[str]],
    ) -> None:
        self._agent, self._finding_ids = agent, finding_ids
        self._repairs = sorted(repairs, key=lambda repair: repair.blocked is not None)
        self._for_review = list(for_review)
        self.supported = [repair for repair in self._repairs if not repair.blocked]

    @cached_property
    def fingerprint(self) -> str:
        return "sha256:" + digest("preview", self._agent.id, self._agent.key, _steps(self.supported))

    def plan_fingerprint(self, selection: Sequence[Repair]) -> str:
        return "sha256:" + digest("plan", self.fingerprint, _steps(selection))

    def select(self, proposal_ids: Sequence[str] | None) -> list[Repair]:
        """The repairs with these ids or row numbers, in the order to create them; by default all."""
        if proposal_ids is None:
            return self.supported
        by_id = {row.id: row for row in self.rows}
        chosen = {self._supported_row(name, by_id).id for name in proposal_ids}
        selection = [repair for repair in self.supported if repair.id in chosen]
        for repair in selection:
            if repair.parent_id and repair.parent_id not in chosen:
                message = f"{repair.id} needs its parent directory. Select {repair.parent_id} too."
                raise RepairDenied(message, reason="missing_parent")
        return selection

    def preview(self, summary: Summary, proposal_ids: Sequence[str] | None = None) -> RepairPreview:
        rows, supported = self.rows, len(self.supported)
        return RepairPreview(
            agent_id=self._agent.id,
            ok=not summary.errors,
            validation=summary,
            summary=PreviewSummary(proposals=len(rows), supported=supported, blocked=len(rows) - supported),
            proposals=rows,
            preview_fingerprint=self.fingerprint,
            audit_plan_fingerprint=self.plan_fingerprint(self.select(proposal_ids)),
        )

    @cached_property
    def rows(self) -> list[Proposal]:
        creations = (_creation_row(each, self._finding_ids.get(each.target)) for each in self._repairs)
        return [*creations, *map(self._review_row, self._for_review)]

    def _supported_row(self, name: str, by_id: dict[str, Proposal]) -> Proposal:
        row = by_id.get(name) or self._numbered_row(name)
        if row is None:
            message = f"'{printable(name[:80])}' is not in the current preview. Preview again."
            raise RepairDenied(message, reason="unknown_proposal")
        if not row.supported:
            raise RepairDenied(
                f"{row.id} cannot be executed. {row.block_reason}", reason="unsupported_proposal"
            )
        return row

    def _numbered_row(self, name: str) -> Proposal | None:
        number = name.removeprefix(ID_PREFIX)
        is_number = (
            number != name and number.isascii() and number.isdigit() and len(number) <= _MAX_ROW_DIGITS
        )
        return self.rows[int(number) - 1] if is_number and 1 <= int(number) <= len(self.rows) else None

    def _review_row(self, code: Code) -> Proposal:
        return Proposal(
            id=proposal_id(self._agent.id, code.review, code.name),
            area=code.area,
            source_code=code.name,
            severity=code.severity,
            action=code.review,
            description=code.advice,
            would_mutate=False,
            requires_operator_write=False,
            supported=False,
            block_reason=_NEEDS_A_PERSON,
        )


def _creation_row(repair: Repair, finding_ids: list[str] | None) -> Proposal:
    return Proposal(
        id=repair.id,
        area=repair.code.area,
        source_code=repair.code.name,
        severity=repair.code.severity,
        action=repair.action,
        description=shown(repair.description),
        target_path=repair.shown_target,
        would_mutate=True,
        requires_operator_write=True,
        supported=not repair.blocked,
        block_reason=repair.blocked and printable(repair.blocked),
        creates=repair.kind,
        parent_id=repair.parent_id,
        finding_ids=finding_ids,
        outcome=repair.outcome and shown(repair.outcome),
    )


def _steps(repairs: Sequence[Repair]) -> list[tuple[str, str, str, str | None]]:
    return [(r.id, r.action, str(r.real_target), r.content.sha256 if r.content else None) for r in repairs]
