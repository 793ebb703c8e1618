"""The outcome of examining one agent, and the payloads made from it.

Each payload's module is imported when it is asked for, since a hook's check needs none, nor pydantic.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from memory_doctor.proposals.repairs import vet_creations
from memory_doctor.report.findings import Identified, identify, present
from memory_doctor.text import iso_time

if TYPE_CHECKING:
    from collections.abc import Sequence

    from memory_doctor.models.inventory import Inventory
    from memory_doctor.models.preview import RepairPreview
    from memory_doctor.models.report import Report, Status
    from memory_doctor.models.validation import Finding, Summary, Validation
    from memory_doctor.proposals.preview import Proposals
    from memory_doctor.results import Results
    from memory_doctor.terms import Fields


class Diagnosis:
    """The findings and proposals for one agent. It never changes once made, so threads may share it."""

    def __init__(self, results: Results) -> None:
        ctx = results.ctx
        self.results = results
        self.agent, self.options, self.fence = ctx.agent, ctx.options, ctx.disk.fence
        self.disk, self.clock, self.namer = ctx.disk, ctx.clock, ctx.namer
        self.facts, self.problems = results.facts, results.problems
        self.memory, self.loads = results.facts.memory, results.facts.loads
        self.operator_trust = results.facts.operator_trust
        # None where the files could not be compared with a snapshot.
        self.history = results.history
        self.losses = results.history.losses if results.history else {}
        wanted = [problem for problem in results.problems if problem.code.name not in ctx.options.ignore]
        self.identified = identify(ctx.agent, wanted, ctx.options.dismissed)
        self.standing = [each.problem for each in self.identified if not each.dismissed]
        self.repairs = vet_creations(results, self.standing)
        ctx.disk.look(ctx.agent.workspace)  # the inventory is made later, from this moment's answer

    @cached_property
    def summary(self) -> Summary:
        from memory_doctor.models.validation import Summary

        return Summary.of(problem.code.severity for problem in self.standing)

    @cached_property
    def proposals(self) -> Proposals:
        from memory_doctor.proposals.preview import Proposals

        serious = {p.code.name: p.code for p in self.standing if p.code.severity != "info"}
        finding_ids = defaultdict(list)
        for each in self.identified:
            for creation in () if each.dismissed else each.problem.creations:
                finding_ids[creation.target].append(each.id)
        return Proposals(self.agent, self.repairs.values(), serious.values(), finding_ids)

    @cached_property
    def inventory(self) -> Inventory:
        from memory_doctor.report.payloads import inventory_of

        return inventory_of(self.results)

    @cached_property
    def findings(self) -> list[Finding]:
        """Every finding; `validation` lists only the first few of each code."""
        return [self.finding(each) for each in self.identified]

    @cached_property
    def validation(self) -> Validation:
        from memory_doctor.report.payloads import validation_of

        return validation_of(self.results, self.summary, self.identified, self.finding)

    def preview(self, proposal_ids: Sequence[str] | None = None) -> RepairPreview:
        return self.proposals.preview(self.summary, proposal_ids)

    def report(self) -> Report:
        from memory_doctor.models.report import Report

        return Report(
            agent_id=self.agent.id,
            inventory=self.inventory,
            validation=self.validation,
            repair_preview=self.preview(),
        )

    def status(self, checked_at: float) -> Status:
        from memory_doctor.models.report import Embedding, Status

        backend = self.inventory.backend
        return Status(
            agent_id=self.agent.id,
            kind=self.agent.kind,
            ok=not self.summary.errors,
            summary=self.summary,
            backend=backend.configured if backend else None,
            provider=backend.provider if backend else None,
            embedding=Embedding(**self.facts.embedding._asdict()),
            checked_at=iso_time(checked_at),
            stale=False,
        )

    def finding(self, each: Identified) -> Finding:
        from memory_doctor.models.validation import Finding

        return Finding(**self.finding_fields(each))

    def finding_fields(self, each: Identified) -> Fields:
        """What `finding` would hold, as plain values."""
        return present(each, self.agent, self.namer, self.repairs)

    @property
    def unread(self) -> list[str]:
        """The files and folders that could not be read, named as in a finding."""
        return self.results.unread

    @property
    def deferred(self) -> set[str]:
        """The checks that were left to a later run."""
        return self.results.deferred

    def step_of(self, finding: Identified) -> str:
        """The name of the check that raised this finding."""
        return self.results.step_of(finding.problem)

    def was_checked(self, step: str, path: str | None) -> bool:
        """Whether a fault that this check once found at this path would have been found again."""
        return self.results.was_checked(step, path)
