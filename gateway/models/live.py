"""The results of the live checks."""

from memory_doctor.models.base import Payload
from memory_doctor.models.validation import Finding

# The list of live checks. It lies beside the settings file.
MAP_NAME = "feature-map.json"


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
