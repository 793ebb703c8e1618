"""A page of the audit log."""

from memory_doctor.models.base import Payload
from repair_executor.audit.records import AuditRecord


class AuditRecords(Payload):
    items: list[AuditRecord]
    next_cursor: str | None = None
