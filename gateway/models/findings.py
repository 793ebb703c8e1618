"""What is on record about a finding."""

from typing import Literal

from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Finding

Verdict = Literal["established", "dismissed"]


class Sighting(Payload):
    """A finding, with when it came and went and the verdict on it."""

    finding: Finding
    agent_id: str | None = None
    first_seen: str
    resolved_at: str | None = None
    verdict: Verdict | None = None
    note: str | None = None
