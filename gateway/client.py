"""A typed client for a gateway. An RPC error is raised as the `DoctorError` that caused it."""

import ssl
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Literal, Self, TypeVar, Union, get_args, get_origin

import httpx
from pydantic import AfterValidator, TypeAdapter, create_model

from gateway.models.audit import AuditRecords
from gateway.models.changes import Changes
from gateway.models.findings import OpenFindings
from gateway.models.history import History
from gateway.models.overview import Overview
from gateway.models.sessions import SessionReport, Sessions
from gateway.server.rpc.errors import RpcError, from_rpc
from gateway.server.rpc.params import CONFIRMATION, AgentEntry, Agents, CodeEntry, Codes, Findings
from memory_doctor import DoctorError, Inventory, RepairPreview, Report, Validation
from memory_doctor.errors import InvalidInput, RepairDenied
from memory_doctor.models.base import Payload
from memory_doctor.models.report import Brief, Status
from memory_doctor.text import printable
from repair_executor.audit.reading import Verification
from repair_executor.creating.admission import require_current, require_no_selection
from repair_executor.results import ExecutionResult, RepairRequest
from repair_executor.wiki import WikiStatus

M = TypeVar("M", bound=Payload)

_TIMEOUT = httpx.Timeout(300, connect=10)


class Client:
    """Calls a gateway. An agent is named by `agent_id`, or by its `project` folder on the gateway's machine.

    With neither, the gateway picks its default agent, or for a list all of them. Of a newer gateway's
    answers, unknown fields are dropped, and a new word in a closed set, such as a unit, is kept as it came.
    """

    def __init__(self, url: str, token: str, *, verify: ssl.SSLContext | bool = True) -> None:
        if not token.strip().isascii() or not token.strip().isprintable():
            raise InvalidInput("The token holds characters that no token has.")
        self._url = url.rstrip("/").removesuffix("/rpc") + "/rpc"
        headers = {"Authorization": f"Bearer {token.strip()}".strip()}
        self._http = httpx.Client(headers=headers, timeout=_TIMEOUT, verify=verify)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def agents(self) -> list[AgentEntry]:
        return self._call("agents", Agents).agents

    def command_prefix(self) -> str:
        """Return the words that run a command on the gateway's agents, on its own machine."""
        return self._call("agents", Agents).command_prefix

    def overview(self) -> Overview:
        """Return every agent's last figures at once. Calling it repeatedly keeps them following the disk."""
        return self._call("overview", Overview)

    def codes(self) -> list[CodeEntry]:
        return self._call("codes", Codes).codes

    def status(self, agent_id: str | None = None, *, project: str | None = None) -> Status:
        return self._call("status", Status, agentId=agent_id, project=project)

    def inventory(self, agent_id: str | None = None, *, project: str | None = None) -> Inventory:
        return self._call("inventory", Inventory, agentId=agent_id, project=project)

    def validate(self, agent_id: str | None = None, *, project: str | None = None) -> Validation:
        return self._call("validate", Validation, agentId=agent_id, project=project)

    def findings(
        self,
        agent_id: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        code: str | None = None,
        *,
        project: str | None = None,
    ) -> Findings:
        """Return a page of all findings, where `validate` lists only the first few of each code."""
        return self._call(
            "findings", Findings, agentId=agent_id, project=project, limit=limit, cursor=cursor, code=code
        )

    def open_findings(self, agent_id: str | None = None, *, project: str | None = None) -> OpenFindings:
        """Return the open findings, by default of all agents, with when each was first seen."""
        return self._call("findings.open", OpenFindings, agentId=agent_id, project=project)

    def brief(self, agent_id: str | None = None, *, project: str | None = None) -> Brief:
        """Return what is wrong, worded for a model's prompt. A project covers all agents that start there."""
        return self._call("brief", Brief, agentId=agent_id, project=project)

    def preview(
        self,
        agent_id: str | None = None,
        proposal_ids: Sequence[str] | None = None,
        *,
        project: str | None = None,
    ) -> RepairPreview:
        return self._call(
            "repair.preview", RepairPreview, agentId=agent_id, project=project, proposalIds=proposal_ids
        )

    def previews(self) -> list[RepairPreview]:
        """Return the preview of each agent that the token may see."""
        return [self.preview(agent.agent_id) for agent in self.agents()]

    def report(self, agent_id: str | None = None, *, project: str | None = None) -> Report:
        inventory = self.inventory(agent_id, project=project)
        found = inventory.agent_id
        return Report(
            agent_id=found,
            inventory=inventory,
            validation=self.validate(found),
            repair_preview=self.preview(found),
        )

    def reports(self, agent_id: str | None = None) -> list[Report]:
        """Return one agent's report, or by default those of all agents that the token may see."""
        ids = [agent.agent_id for agent in self.agents()] if agent_id is None else [agent_id]
        return list(map(self.report, ids))

    def execute(self, agent_id: str | None, request: RepairRequest) -> ExecutionResult:
        """Execute the selected proposals. It sends the confirmation phrase, and asks nobody."""
        return self._call(
            "repair.execute",
            ExecutionResult,
            agentId=agent_id,
            proposalIds=request.proposal_ids,
            confirm=CONFIRMATION,
            acceptedPreviewFingerprint=request.preview_fingerprint,
            acceptCurrentPreview=request.preview_fingerprint is None or None,
            acceptedAuditPlanFingerprint=request.audit_plan_fingerprint,
            acceptCurrentAuditPlan=request.audit_plan_fingerprint is None or None,
            executionId=request.execution_id,
        )

    def execute_all(
        self, agent_id: str | None, request: RepairRequest | None = None
    ) -> ExecutionResult | None:
        """Execute every supported proposal, or return None if there is none.

        A `request` may give fingerprints and an execution id, but no proposals.
        """
        request = request or RepairRequest(())
        require_no_selection(request)
        shown = self.preview(agent_id)
        try:
            return self._execute_shown(shown, request)
        except RepairDenied:
            # The gateway first undoes an interrupted repair, and that changes what there is to do.
            current = self.preview(shown.agent_id)
            if current.preview_fingerprint == shown.preview_fingerprint:
                raise
            return self._execute_shown(current, request)

    def wiki_status(self, agent_id: str | None = None, *, project: str | None = None) -> WikiStatus:
        return self._call("wiki.status", WikiStatus, agentId=agent_id, project=project)

    def wiki_rebuild(self, agent_id: str | None = None, *, project: str | None = None) -> WikiStatus:
        return self._call("wiki.rebuild", WikiStatus, agentId=agent_id, project=project)

    def history(
        self,
        agent_id: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        *,
        project: str | None = None,
    ) -> History:
        return self._call("history", History, agentId=agent_id, project=project, limit=limit, cursor=cursor)

    def changes(
        self,
        agent_id: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        since: str | None = None,
        *,
        project: str | None = None,
    ) -> Changes:
        return self._call(
            "changes", Changes, agentId=agent_id, project=project, limit=limit, cursor=cursor, since=since
        )

    def sessions(
        self,
        agent_id: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        *,
        project: str | None = None,
    ) -> Sessions:
        return self._call(
            "sessions.list", Sessions, agentId=agent_id, project=project, limit=limit, cursor=cursor
        )

    def session_report(self, session_id: str, agent_id: str | None = None) -> SessionReport:
        return self._call("report.get", SessionReport, sessionId=session_id, agentId=agent_id)

    def audit(
        self,
        agent_id: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        *,
        project: str | None = None,
    ) -> AuditRecords:
        return self._call(
            "audit.list", AuditRecords, agentId=agent_id, project=project, limit=limit, cursor=cursor
        )

    def verify_audit(self) -> Verification:
        return self._call("audit.verify", Verification)

    def _execute_shown(self, shown: RepairPreview, request: RepairRequest) -> ExecutionResult | None:
        """Execute all of a preview. Its plan is pinned, so that the gateway refuses if there is now more."""
        ids = tuple(row.id for row in shown.proposals if row.supported)
        if not ids:
            require_current(request.preview_fingerprint, shown.preview_fingerprint)
            return None
        plan = (
            shown.audit_plan_fingerprint
            if request.audit_plan_fingerprint is None
            else request.audit_plan_fingerprint
        )
        return self.execute(shown.agent_id, replace(request, proposal_ids=ids, audit_plan_fingerprint=plan))

    def _call(self, method: str, result: type[M], **params: Any) -> M:
        given = {name: value for name, value in params.items() if value is not None}
        call = {"jsonrpc": "2.0", "id": 1, "method": f"doctor.memory.{method}", "params": given}
        try:
            response = self._http.post(self._url, json=call)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            message = f"The gateway at {self._url} cannot be reached ({type(error).__name__}: {error})."
            raise DoctorError(printable(message), reason="unreachable") from error
        try:
            answer = _made_printable(response.json())
            if "error" in answer:
                raise from_rpc(RpcError.model_validate(answer["error"]))
            return _parsed(result, answer["result"])
        except (ValueError, TypeError, KeyError, RecursionError):
            message = f"{self._url} answered HTTP {response.status_code}, but not as a Memory Doctor gateway."
            raise DoctorError(printable(message), reason="bad_response") from None


def _parsed(model: type[M], document: object) -> M:
    parsed: M = TypeAdapter(_lenient(model)).validate_python(document, extra="ignore")
    return parsed


@cache
def _lenient(annotation: Any) -> Any:
    """Make a type that validates as this one does, except that it takes any word for a closed set's."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return type(arguments[0])
    if origin in (Union, UnionType):
        return reduce(or_, map(_lenient, arguments))
    if origin in (list, tuple, dict):
        return origin[tuple(map(_lenient, arguments))]
    if origin or not (isinstance(annotation, type) and issubclass(annotation, Payload)):
        return annotation
    known: dict[str, Any] = annotation.model_fields
    fields: dict[str, Any] = {name: (_lenient(field.annotation), field) for name, field in known.items()}
    relaxed = create_model(annotation.__name__, __base__=Payload, **fields)
    # The caller gets the class that is documented, and not this stand-in.
    return Annotated[relaxed, AfterValidator(lambda valid: annotation.model_construct(**dict(valid)))]


def _made_printable(value: Any, key: str = "") -> Any:
    """Escape control characters in an answer. It may go to a terminal, so the gateway is not trusted."""
    if isinstance(value, dict):
        return {
            printable(key): each if key == "excerpt" else _made_printable(each, key)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return list(map(_made_printable, value))
    if isinstance(value, str):  # a brief has several lines, and so may advice
        return "\n".join(map(printable, value.split("\n"))) if key in ("advice", "text") else printable(value)
    return value
