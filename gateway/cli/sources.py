"""Where a command gets its answers: this machine, or with --url a gateway. Both have the same methods."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gateway.cli.output import wait_showing_progress
from gateway.cli.scope import Scope
from gateway.service import Service
from memory_doctor import Agent, Diagnosis, Options, RepairPreview, Report
from memory_doctor.errors import InvalidInput
from memory_doctor.terms import Access

if TYPE_CHECKING:
    from gateway.client import Client
    from memory_doctor.models.inventory import Prompt
    from repair_executor import ExecutionResult, RepairRequest
    from repair_executor.wiki import WikiStatus

TOKEN_VARIABLE = "MEMORY_DOCTOR_TOKEN"
_AGENTS_PER_COLLECTION = 100


class Local:
    def __init__(self, service: Service, access: Access) -> None:
        self.service, self._access = service, access

    def reports(self, agent_id: str | None) -> list[Report]:
        reports = []
        for agent in Scope(agent=agent_id).agents(self.service):
            reports.append(self._report(self._scan(agent, run_git=True)))
            if len(reports) > 1:  # freeing the only one would just delay the exit
                self.service.scans.discard(agent)
            if len(reports) % _AGENTS_PER_COLLECTION == 0:
                gc.collect(0)  # a diagnosis holds cycles, and a command otherwise collects very seldom
        return reports

    def prompts(self, agent_id: str | None, *, with_text: bool) -> list["Prompt"]:
        from memory_doctor.report.prompt import prompt_of

        agents = Scope(agent=agent_id).agents(self.service)
        return [prompt_of(self._scan(agent), with_text=with_text) for agent in agents]

    def _report(self, diagnosis: Diagnosis) -> Report:
        if self._access == "structural":
            return diagnosis.report()
        from memory_doctor.report.excerpts import with_text

        return diagnosis.report().model_copy(update={"validation": with_text(diagnosis, self._access)})

    def preview(self, agent_id: str | None, proposal_ids: Sequence[str] | None = None) -> RepairPreview:
        return self._diagnose(agent_id, run_git=True).preview(proposal_ids)

    def execute(self, agent_id: str | None, request: "RepairRequest") -> "ExecutionResult":
        from repair_executor import Actor

        return self.service.repair(self.service.agent(agent_id), request, Actor.local(), run_git=True)

    def execute_all(self, agent_id: str | None, request: "RepairRequest") -> "ExecutionResult | None":
        from repair_executor import Actor

        return self.service.repair_all(
            self._scanned(agent_id, run_git=True), request, Actor.local(), run_git=True
        )

    def wiki_status(self, agent_id: str | None) -> "WikiStatus":
        return self.service.wiki_status(self._scanned(agent_id))

    def wiki_rebuild(self, agent_id: str | None) -> "WikiStatus":
        from repair_executor import Actor

        return self.service.wiki_rebuild(self._scanned(agent_id), Actor.local())

    def _scanned(self, agent_id: str | None, *, run_git: bool = False) -> Agent:
        """Find the agent. On a terminal, do its slow first scan here, where progress can be shown."""
        agent = self.service.agent(agent_id)
        if sys.stderr.isatty():
            self._scan(agent, run_git=run_git)
        return agent

    def _diagnose(self, agent_id: str | None, *, run_git: bool = False) -> Diagnosis:
        return self._scan(self.service.agent(agent_id), run_git=run_git)

    def _scan(self, agent: Agent, *, run_git: bool = False) -> Diagnosis:
        return wait_showing_progress(self.service.start_diagnosis(agent, run_git=run_git), agent.id)


@contextmanager
def source_of(
    scope: Scope, options: Options | None = None, access: Access = "structural"
) -> Iterator["Local | Client"]:
    if scope.url is None:
        yield Local(scope.service(options), access)
        return
    if scope.path or scope.kind:
        raise InvalidInput("--path and --kind name local folders, so they cannot go with --url.")
    if (options or Options()) != Options() or access != "structural":
        raise InvalidInput(
            "--now, --probe, --stale-hours and --access work on this machine, and not with --url."
        )
    if not os.environ.get(TOKEN_VARIABLE):
        raise InvalidInput(f"--url needs a token in {TOKEN_VARIABLE}. `memory-doctor token issue` makes one.")
    from gateway.client import Client

    with Client(scope.url, os.environ[TOKEN_VARIABLE]) as client:
        yield client
