"""Where a command gets its answers: this machine, or with --url a gateway. Both have the same methods."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol, TypeVar

from gateway.cli.progress import each_of
from gateway.cli.scope import Scope
from gateway.models.pages import Window
from gateway.service import Service
from memory_doctor import Agent, Diagnosis, Options, RepairPreview, Report
from memory_doctor.errors import InvalidInput
from memory_doctor.terms import Access

if TYPE_CHECKING:
    from gateway.client import Client
    from gateway.models.audit import AuditRecords
    from gateway.models.findings import OpenFindings
    from gateway.models.history import History
    from gateway.models.sessions import SessionReport, Sessions
    from memory_doctor.models.inventory import Prompt
    from repair_executor import ExecutionResult, RepairRequest
    from repair_executor.audit.reading import Verification
    from repair_executor.wiki import WikiStatus

T = TypeVar("T")

_PAGE_SIZE = 1000
_AGENTS_PER_COLLECTION = 100


class _Page(Protocol[T]):
    items: list[T]
    next_cursor: str | None


class Local:
    def __init__(self, service: Service, access: Access, *, has_paths: bool = False) -> None:
        self.service, self._access, self._has_paths = service, access, has_paths

    def reports(self, agent_id: str | None) -> list[Report]:
        reports = []
        for agent in each_of(Scope(agent=agent_id).agents(self.service), "Checking"):
            reports.append(self._report(self.service.diagnose(agent, run_git=True)))
            if len(reports) > 1:  # freeing the only one would just delay the exit
                self.service.scans.discard(agent)
            if len(reports) % _AGENTS_PER_COLLECTION == 0:
                gc.collect(0)  # a diagnosis holds cycles, and a command otherwise collects very seldom
        return reports

    def prompts(self, agent_id: str | None, *, with_text: bool) -> list["Prompt"]:
        from memory_doctor.report.prompt import prompt_of

        agents = Scope(agent=agent_id).agents(self.service)
        return [
            prompt_of(self.service.diagnose(agent), with_text=with_text)
            for agent in each_of(agents, "Checking")
        ]

    def _report(self, diagnosis: Diagnosis) -> Report:
        if self._access == "structural":
            return diagnosis.report()
        from memory_doctor.report.excerpts import with_text

        return diagnosis.report().model_copy(update={"validation": with_text(diagnosis, self._access)})

    def preview(self, agent_id: str | None, proposal_ids: Sequence[str] | None = None) -> RepairPreview:
        return self.service.diagnose(self.service.agent(agent_id), run_git=True).preview(proposal_ids)

    def previews(self) -> list[RepairPreview]:
        agents = each_of(self.service.agents(), "Checking")
        return [self.service.diagnose(agent, run_git=True).preview() for agent in agents]

    def open_findings(self, agent_id: str | None) -> "OpenFindings":
        agents = Scope(agent=agent_id).agents(self.service)
        return self.service.open_findings(agents, with_live=self._chosen(agent_id) is None)

    def history(self, agent_id: str | None, limit: int) -> "History":
        return self.service.history(Scope(agent=agent_id).agents(self.service), Window(limit))

    def sessions(self, agent_id: str | None, limit: int, cursor: str | None) -> "Sessions":
        return self.service.sessions(Scope(agent=agent_id).agents(self.service), Window.after(cursor, limit))

    def session_report(self, session_id: str, agent_id: str | None) -> "SessionReport":
        return self.service.session_report(session_id, self._chosen(agent_id))

    def audit(self, agent_id: str | None, limit: int, cursor: str | None) -> "AuditRecords":
        agents = self._chosen(agent_id)
        ids = None if agents is None else {agent.id for agent in agents}
        return self.service.audit(ids, Window.after(cursor, limit))

    def verify_audit(self) -> "Verification":
        return self.service.verify_audit()

    def _chosen(self, agent_id: str | None) -> list[Agent] | None:
        """The agents that --agent or --path names. None stands for the whole machine."""
        return Scope(agent=agent_id).agents(self.service) if agent_id or self._has_paths else None

    def execute(self, agent_id: str | None, request: "RepairRequest") -> "ExecutionResult":
        from repair_executor import Actor

        return self.service.repair(self.service.agent(agent_id), request, Actor.local(), run_git=True)

    def execute_all(self, agent_id: str | None, request: "RepairRequest") -> "ExecutionResult | None":
        from repair_executor import Actor

        return self.service.repair_all(self.service.agent(agent_id), request, Actor.local(), run_git=True)

    def wiki_status(self, agent_id: str | None) -> "WikiStatus":
        return self.service.wiki_status(self.service.agent(agent_id))

    def wiki_rebuild(self, agent_id: str | None) -> "WikiStatus":
        from repair_executor import Actor

        return self.service.wiki_rebuild(self.service.agent(agent_id), Actor.local())


@contextmanager
def source_of(
    scope: Scope, options: Options | None = None, access: Access = "structural"
) -> Iterator["Local | Client"]:
    if scope.url is None:
        yield Local(scope.service(options), access, has_paths=bool(scope.path))
        return
    if scope.path or scope.kind:
        raise InvalidInput("--path and --kind name local folders, so they cannot go with --url.")
    if (options or Options()) != Options() or access != "structural":
        raise InvalidInput(
            "--now, --probe, --stale-hours and --access work on this machine, and not with --url."
        )
    from gateway.cli.remote import connect

    with connect(scope.url) as client:
        yield client


def first_items(page_of: Callable[[int, str | None], _Page[T]], limit: int) -> tuple[list[T], str | None]:
    """Read a list a page at a time, up to `limit`. Return its items, and the cursor of the rest."""
    items, cursor = list[T](), None
    while True:
        page = page_of(min(limit - len(items), _PAGE_SIZE), cursor)
        items, cursor = items + page.items, page.next_cursor
        if cursor is None or len(items) >= limit:
            return items, cursor
