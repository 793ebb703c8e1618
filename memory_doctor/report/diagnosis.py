"""The outcome of examining one agent, and the payloads made from it."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from memory_doctor import limits
from memory_doctor.examine.examination import Examination
from memory_doctor.models.inventory import Backend, Inventory
from memory_doctor.models.preview import RepairPreview
from memory_doctor.models.report import Report, Status
from memory_doctor.models.validation import Checked, Finding, Validation
from memory_doctor.proposals.preview import Proposals
from memory_doctor.proposals.repairs import vet_creations
from memory_doctor.report.findings import Identified, identify, present, summarise
from memory_doctor.report.inventory import inventory_of
from memory_doctor.text import iso_time


class Diagnosis:
    """The findings and proposals for one agent. It never changes once made, so threads may share it."""

    def __init__(self, exam: Examination) -> None:
        visit = exam.visit
        self.exam = exam
        self.agent, self.options, self.fence = visit.agent, visit.options, visit.disk.fence
        self.disk, self.clock, self.namer = visit.disk, visit.clock, visit.namer
        self.facts, self.problems = exam.facts, exam.problems
        self.memory, self.loads = exam.facts.memory, exam.facts.loads
        self.operator_trust = exam.facts.operator_trust
        # For the next snapshot: what is lost, and the names of the notes that could not be seen.
        self.losses = exam.history.found if exam.history else None
        self.unjudged = exam.history.unjudged if exam.history else frozenset()
        # By a file's name, the versions whose text is lost, with the numbers of the lost lines in each.
        self.lost_text = exam.history.texts if exam.history else {}
        wanted = [problem for problem in exam.problems if problem.code.name not in visit.options.ignore]
        self.identified = identify(visit.agent, wanted, visit.options.dismissed)
        self.summary = summarise(self.identified)
        standing = [each.problem for each in self.identified if not each.dismissed]
        self.repairs = vet_creations(exam, standing)
        serious = {p.code.name: p.code for p in standing if p.code.severity != "info"}
        self.proposals = Proposals(visit.agent, self.repairs.values(), serious.values())
        visit.disk.look(visit.agent.workspace)  # the inventory is made later, from this moment's answer

    @cached_property
    def inventory(self) -> Inventory:
        return inventory_of(self.exam)

    @cached_property
    def findings(self) -> list[Finding]:
        """Every finding; `validation` lists only the first few of each code."""
        return [self.finding(each) for each in self.identified]

    @cached_property
    def validation(self) -> Validation:
        # Dismissed findings give way, so that they cannot crowd a new one out of the list.
        counts: Counter[str] = Counter()
        listed = set()
        for each in sorted(self.identified, key=lambda each: each.dismissed):
            counts[each.problem.code.name] += 1
            if counts[each.problem.code.name] <= limits.FINDINGS_PER_CODE:
                listed.add(each.id)
        ignored = [
            Checked(name=code, status="skipped", reason="ignored in the settings")
            for code in sorted(self.options.ignore)
        ]
        return Validation(
            agent_id=self.agent.id,
            ok=not self.summary.errors,
            summary=self.summary,
            findings=[self.finding(each) for each in self.identified if each.id in listed],
            omitted={
                c: n - limits.FINDINGS_PER_CODE for c, n in counts.items() if n > limits.FINDINGS_PER_CODE
            },
            checked=[*self.exam.checked, *ignored],
        )

    def preview(self, proposal_ids: Sequence[str] | None = None) -> RepairPreview:
        return self.proposals.preview(self.summary, proposal_ids)

    def report(self) -> Report:
        return Report(
            agent_id=self.agent.id,
            inventory=self.inventory,
            validation=self.validation,
            repair_preview=self.preview(),
        )

    def status(self, checked_at: float) -> Status:
        section = self.facts.sections.get("backend")
        backend = section if isinstance(section, Backend) else None
        return Status(
            agent_id=self.agent.id,
            kind=self.agent.kind,
            ok=not self.summary.errors,
            summary=self.summary,
            backend=backend.configured if backend else None,
            provider=backend.provider if backend else None,
            embedding=self.exam.embedding,
            checked_at=iso_time(checked_at),
            stale=False,
        )

    def finding(self, each: Identified) -> Finding:
        return present(each, self.agent, self.exam.visit.namer, self.repairs)

    @property
    def unread(self) -> list[str]:
        """The files and folders that could not be read, named as in a finding."""
        return self.exam.unread

    def step_of(self, code: str) -> str:
        """The name of the check that raised this code."""
        return self.exam.step_of(code)

    def was_checked(self, step: str, path: str | None) -> bool:
        """Whether a fault that this check once found at this path would have been found again."""
        return self.exam.was_checked(step, path)
