"""What is wrong with an agent's memory, worded for a model's prompt."""

from memory_doctor.models.base import Payload


class Brief(Payload):
    """The open errors and warnings, in at most 1,500 characters. `text` is empty when there are none.

    `ok` is false when there is an error. `findingIds` names all of them, worst first, even where the text
    only counts some.
    """

    agent_id: str
    ok: bool
    text: str
    finding_ids: list[str]
