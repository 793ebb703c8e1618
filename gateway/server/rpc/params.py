"""What each method takes, and the results that only the gateway has."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, RootModel, model_validator

from gateway.models.pages import Window
from memory_doctor.commands import PROGRAM
from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Finding
from memory_doctor.terms import Severity
from repair_executor.results import EXECUTION_ID, RepairRequest

CONFIRMATION: Literal["EXECUTE_MEMORY_REPAIR"] = "EXECUTE_MEMORY_REPAIR"

Fingerprint = Annotated[str, Field(max_length=200)]


class Params(Payload):
    model_config = ConfigDict(extra="forbid", strict=True, validate_by_name=False)


class AgentParams(Params):
    agent_id: str | None = Field(default=None, max_length=4096)
    project: str | None = Field(
        default=None,
        max_length=4096,
        description="In place of `agentId`: the absolute path of a known project, or of a folder in it.",
    )

    @model_validator(mode="after")
    def _named_in_one_way(self) -> Self:
        if self.agent_id is not None and self.project is not None:
            raise ValueError("give agentId or project, and not both")
        return self

    @property
    def names_an_agent(self) -> bool:
        return self.agent_id is not None or self.project is not None


class PreviewParams(AgentParams):
    proposal_ids: list[str] | None = None


class ExecuteParams(AgentParams):
    """Give exactly one of each pair: the accepted fingerprint, or `true` for the current one."""

    proposal_ids: list[str] = Field(min_length=1)
    confirm: Literal["EXECUTE_MEMORY_REPAIR"]
    accepted_preview_fingerprint: Fingerprint | None = None
    accept_current_preview: bool | None = None
    accepted_audit_plan_fingerprint: Fingerprint | None = None
    accept_current_audit_plan: bool | None = None
    execution_id: str | None = Field(default=None, pattern=f"^{EXECUTION_ID}$")

    @model_validator(mode="after")
    def _one_of_each_pair(self) -> Self:
        pairs = {
            "Preview": (self.accepted_preview_fingerprint, self.accept_current_preview),
            "AuditPlan": (self.accepted_audit_plan_fingerprint, self.accept_current_audit_plan),
        }
        for name, (fingerprint, current) in pairs.items():
            if (fingerprint is not None) == bool(current):
                raise ValueError(
                    f"give exactly one of accepted{name}Fingerprint and acceptCurrent{name}: true"
                )
        return self

    def request(self) -> RepairRequest:
        fingerprints = self.accepted_preview_fingerprint, self.accepted_audit_plan_fingerprint
        return RepairRequest(tuple(self.proposal_ids), *fingerprints, self.execution_id)


class ListParams(AgentParams):
    """`agentId` or `project` is a filter here. `cursor` is the `nextCursor` of the page before."""

    limit: int = Field(default=50, ge=1, le=1000)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$")

    def window(self) -> Window:
        return Window.after(self.cursor, self.limit)


class ChangesParams(ListParams):
    """`agentId` or `project` is a filter here. `cursor` is the `nextCursor` of the page before."""

    since: str | None = Field(
        default=None, max_length=100, description="An ISO date or time, or an age such as `2h` or `7d`."
    )


class FindingsParams(ListParams):
    """Without `agentId` or `project` it means the default agent. `cursor` is the last `nextCursor`."""

    code: str | None = Field(default=None, max_length=200, description="Only the findings of this code.")


class ReportParams(AgentParams):
    session_id: str = Field(min_length=1, max_length=200, description="A session's id, or `latest`.")


class AgentEntry(Payload):
    """`name` is left out where it is the id."""

    agent_id: str
    kind: str
    name: str | None = None
    gone: bool | None = None


class Agents(Payload):
    agents: list[AgentEntry]
    command_prefix: str = Field(default=PROGRAM, description="As in `overview`.")


class Findings(Payload):
    """A page of one agent's findings, the most severe first. `total` counts those of all pages."""

    agent_id: str
    items: list[Finding]
    total: int
    next_cursor: str | None = None


class CodeEntry(Payload):
    code: str
    severity: Severity
    area: str
    explanation: str
    advice: str


class Codes(Payload):
    codes: list[CodeEntry]


class OpenRpcDocument(RootModel[dict[str, Any]]):
    pass
