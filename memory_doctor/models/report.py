"""A diagnosis as a whole, in full, in short, and worded for a model's prompt."""

from memory_doctor.models.base import Payload
from memory_doctor.models.inventory import Inventory
from memory_doctor.models.preview import RepairPreview
from memory_doctor.models.validation import Summary, Validation


class Report(Payload):
    agent_id: str
    inventory: Inventory
    validation: Validation
    repair_preview: RepairPreview


class Embedding(Payload):
    """`checked: false` means not probed, not broken."""

    checked: bool
    ok: bool | None = None
    error: str | None = None


class Status(Payload):
    agent_id: str
    kind: str
    ok: bool
    summary: Summary
    backend: str | None = None
    provider: str | None = None
    embedding: Embedding
    checked_at: str
    stale: bool


class Brief(Payload):
    """The open errors and warnings, in at most 1,500 characters. `text` is empty when there are none.

    `ok` is false when there is an error. `findingIds` names all of them, worst first, even where the text
    only counts some.
    """

    agent_id: str
    ok: bool
    text: str
    finding_ids: list[str]
