"""Every agent's last figures, for a page that polls."""

from pydantic import Field

from memory_doctor.models.base import Payload
from memory_doctor.models.inventory import NoteTotals
from memory_doctor.models.validation import Finding, Summary


class TrendPoint(Payload):
    at: str
    summary: Summary


class AgentOverview(Payload):
    """`summary` is absent until the agent has been checked. `revision` changes with its findings or files."""

    agent_id: str
    name: str
    kind: str
    project: str | None = Field(default=None, description="The folder of its project, if it has one.")
    gone: bool | None = None
    watched: bool | None = None
    summary: Summary | None = None
    notes: NoteTotals | None = None
    tokens: int | None = Field(default=None, description="An estimate of all that loads at the start.")
    unreviewed: int | None = Field(default=None, description="How many files await review.")
    accidents: int | None = Field(default=None, description="How many of them show a sign of an accident.")
    checked_at: str | None = None
    revision: str | None = None
    trend: list[TrendPoint] | None = Field(default=None, description="The last few passes, oldest first.")
    recorded_findings: list[Finding] | None = Field(
        default=None,
        description="What is on record from the checks that a request leaves out. `summary` counts it.",
    )
    partly_checked: bool | None = Field(
        default=None, description="A request leaves some checks out, and no timer has made up for that."
    )


class LiveOutcome(Payload):
    failed: int
    total: int


class Overview(Payload):
    """`pending` counts the agents without figures. `live` is left out for a token limited to some agents."""

    ok: bool = Field(description="Every agent has been checked and has no error, and no live check fails.")
    stale: bool = Field(default=False, description="Some figures are old, and are being taken again.")
    summary: Summary = Field(description="Of all the agents. A fault that several share is counted once.")
    agents: list[AgentOverview]
    pending: int
    live: LiveOutcome | None = None
    demo: bool | None = Field(default=None, description="The agents are the throwaway ones of the demo.")
    at: str
    command_prefix: str = Field(
        description="In place of a command's leading `memory-doctor`, it addresses this gateway's agents."
    )
