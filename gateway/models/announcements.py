"""The errors and warnings that came or went, and the webhook's message about them."""

import json
import os
import uuid
from dataclasses import dataclass

from memory_doctor import Finding
from memory_doctor.text import iso_time

_MOST_LISTED = 50
_MOST_IN_TEXT = 5
# Look-alikes for what a chat tool would take as a mention, a link or code.
_INERT = str.maketrans("<>@[]`", "‹›＠［］'")


@dataclass(frozen=True)
class Changes:
    """The errors and warnings that came or went since the last announcement."""

    appeared: list[Finding]
    cleared: list[Finding]


def webhook_body(agent_id: str | None, changes: Changes, now: float) -> bytes:
    body = {
        "id": uuid.uuid4().hex,
        "at": iso_time(now),
        **({"agentId": agent_id} if agent_id else {}),
        "text": _text(agent_id, changes).translate(_INERT),
        "appeared": list(map(_brief, changes.appeared[:_MOST_LISTED])),
        "cleared": list(map(_brief, changes.cleared[:_MOST_LISTED])),
        "counts": {"appeared": len(changes.appeared), "cleared": len(changes.cleared)},
    }
    return json.dumps(body).encode()


def _brief(finding: Finding) -> dict[str, object]:
    return finding.model_dump(
        include={"id", "severity", "code", "message", "path", "line"}, exclude_none=True
    )


def _text(agent_id: str | None, changes: Changes) -> str:
    counts = f"{len(changes.appeared)} new, {len(changes.cleared)} cleared"
    lines = [f"Memory Doctor, {agent_id or 'live checks'}: {counts}"]
    for finding in changes.appeared[:_MOST_IN_TEXT]:
        name = f" in {os.path.basename(finding.path)}" if finding.path else ""
        lines.append(f"{finding.severity}: {finding.code}{name}. {finding.message}")
    return "\n".join([*lines, *(f"cleared: {finding.code}" for finding in changes.cleared[:_MOST_IN_TEXT])])
