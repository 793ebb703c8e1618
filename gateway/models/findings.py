"""What is on record about a finding."""

from typing import Literal, NamedTuple

from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Finding

Verdict = Literal["established", "dismissed"]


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


class Judged(NamedTuple):
    """The findings that a verdict was given on. `accepted` says that they were losses, and are now closed."""

    finding_ids: list[str]
    accepted: bool
