"""What an agent loads, and what it does not."""

from memory_doctor.models.base import Payload
from memory_doctor.models.inventory import Inventory, SourceEntry


class PromptSource(SourceEntry):
    """A source, with the `text` that loads of it if that was asked for."""

    text: str | None = None


class Prompt(Payload):
    agent_id: str
    name: str
    kind: str
    workspace: str
    sources: list[PromptSource]

    @classmethod
    def of(cls, inventory: Inventory, sources: list[PromptSource] | None = None) -> "Prompt":
        """With no `sources` it has those of the inventory, which lacks the notes that are `on_demand`."""
        # Not validated again, as a newer gateway's inventory may hold words that are unknown here.
        listed = (PromptSource.model_construct(**dict(source)) for source in inventory.sources or ())
        return cls(
            agent_id=inventory.agent_id,
            name=inventory.name,
            kind=inventory.kind,
            workspace=inventory.workspace.path,
            sources=list(listed) if sources is None else sources,
        )
