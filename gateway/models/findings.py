"""What is on record about a finding, and the results of the live checks."""

from typing import Literal, NamedTuple

from pydantic import Field

from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Finding

Verdict = Literal["established", "dismissed"]
# The list of live checks. It lies beside the settings file.
MAP_NAME = "feature-map.json"


class FindingRecord(Payload):
    """A finding, with when it came and went and the verdict on it."""

    finding: Finding
    agent_id: str | None = None
    first_seen: str
    resolved_at: str | None = None
    verdict: Verdict | None = None
    note: str | None = None


class OpenFindings(Payload):
    """The findings that are not resolved. `omitted` counts, by code, those beyond what is kept on record."""

    items: list[FindingRecord]
    omitted: dict[str, int] | None = None
    unread: int | None = Field(default=None, description="How many files and folders could not be read.")


class Judged(NamedTuple):
    """The findings that a verdict was given on. `accepted` says that they were losses, and are now closed."""

    finding_ids: list[str]
    accepted: bool
    # What `undo` takes to reopen them.
    execution_id: str | None = None


class LiveCheck(Payload):
    id: str
    behaviour: str
    ok: bool
    ending: str
    duration_ms: int


class LiveStatus(Payload):
    """`configured` says whether there is a feature map. `ranAt` is absent until the checks have run once."""

    configured: bool
    ok: bool
    ran_at: str | None = None
    checks: list[LiveCheck]
    findings: list[Finding]
