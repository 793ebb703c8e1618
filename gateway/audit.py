"""Lists the audit log, and names the actor of a call that gives none."""

from collections.abc import Collection

from gateway.installation import Installation
from gateway.models.audit import AuditRecords
from gateway.models.pages import Window
from repair_executor.audit import reading
from repair_executor.audit.records import Actor


def actor_or_caller(actor: Actor | None) -> Actor:
    """Return the actor, or without one the local user, as a caller of the Python API."""
    return actor or Actor.local("api")


def records(
    installation: Installation, agent_ids: Collection[str] | None, window: Window | None
) -> AuditRecords:
    window = window or Window()
    items, cursor = reading.list_records(
        installation.state_dir,
        lambda record: agent_ids is None or record.agent_id in agent_ids,
        window.limit,
        window.before,
    )
    return AuditRecords(items=items, next_cursor=None if cursor is None else str(cursor))
