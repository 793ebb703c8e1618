"""What a tool is, what it may ask of the doctor, and what its server does for it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

from gateway.models.changes import Changes, Files
from gateway.models.pages import Window
from gateway.models.why import SearchResult
from memory_doctor import Agent, Diagnosis
from memory_doctor.errors import InvalidInput
from memory_doctor.search.words import Words


class BadArgument(InvalidInput):
    """An argument that a tool cannot use. The message holds only fixed words, so a model may read it."""


class Reads(Protocol):
    """The part of `Service` that a tool gets. None of it writes."""

    def agents(self) -> list[Agent]: ...

    def changes(self, files: Sequence[Files], window: Window | None, since: float | None) -> Changes: ...

    def why(
        self,
        words: Words,
        diagnoses: Sequence[Diagnosis],
        everyone: Callable[[], Iterable[Agent]],
        limit: int,
    ) -> SearchResult: ...


class Arguments(BaseModel):
    """Whose memory a call is about. An empty string counts as left out, as some models fill in every one."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    agent: str = Field("", max_length=4096, description="Another agent's id or name. Leave out for your own.")
    project: str = Field(
        "",
        max_length=4096,
        pattern=r"^(/[^\x00]*)?$",
        description="The absolute path of the folder you work in. Needed only if an answer is about another.",
    )


# Words an answer from the diagnoses of the chosen agents. It blocks on the disk.
Wording = Callable[[Reads, Sequence[Diagnosis]], str]


@dataclass(frozen=True)
class Tool:
    name: str
    title: str
    description: str
    arguments: type[Arguments]
    answer: Callable[[Any, Reads, Sequence[Diagnosis]], str]


class Doctor(Protocol):
    """A server's side of a call: it decides which agents the caller means, and may see."""

    async def answer(self, arguments: Arguments, word: Wording) -> str: ...

    async def visible_agents(self) -> list[Agent]: ...

    def note_outcome(self, tool: Tool, error: Exception | None, seconds: float) -> None: ...
