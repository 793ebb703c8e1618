"""Where some words are in an agent's memory, and whether the agent can get to them."""

from memory_doctor.models.base import Payload
from memory_doctor.search.fates import LineFate


class Match(Payload):
    """One place that holds the words. `text` is its lines, with credentials masked.

    `lastLine` is there when the words are spread over several lines, and `version` when the place is in a
    kept version and not in the file as it is now.
    """

    agent_id: str
    path: str
    line: int
    last_line: int | None = None
    fate: LineFate
    reason: str | None = None
    explanation: str
    text: str | None = None
    version: int | None = None
    fix: str | None = None


class Searched(Payload):
    """Where the search looked. `unread` names what it could not read, and so says nothing about."""

    agent_ids: list[str]
    files: int
    versions: int
    other_agents: int
    unread: list[str]


class SearchResult(Payload):
    """`omitted` counts the matches over the limit. `nearest` holds only some of the words."""

    reachable: bool
    matches: list[Match]
    omitted: int
    nearest: Match | None = None
    searched: Searched
