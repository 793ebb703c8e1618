"""The changes that await review, as `review` and `fix` get them. Their text is not masked."""

from dataclasses import dataclass
from typing import NamedTuple

from gateway.models.changes import Difference, Recorded
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.lines import Line
from memory_doctor.report.findings import Identified
from memory_doctor.terms import SEVERITIES, Accident, ChangeKind, Severity


class AgentFile(NamedTuple):
    """A file as one agent knows it, and the findings that its review ends. Without a name, a gone agent."""

    diagnosis: Diagnosis
    name: str | None
    findings: tuple[Identified, ...]
    # None for no file.
    sha256: str | None = None


class LostLines(NamedTuple):
    """The lines that a version lost, with the copy of that version. Without a copy, only their hashes."""

    version: int
    hashes: frozenset[int]
    copy: bytes | None
    lines: tuple[Line, ...]


@dataclass(frozen=True, eq=False)
class Unreviewed:
    """One file's changes since its reviewed version, or an agent that has gone."""

    # Every agent that has these changes to review. An edit is made on behalf of the first.
    sharers: tuple[AgentFile, ...]
    # Tells that two agents' files are one.
    real_path: str
    # From the oldest of their reviewed versions, to the disk.
    difference: Difference
    change: ChangeKind
    # When the first of the changes was seen, and when a snapshot recorded the last, if one has.
    since: float
    recorded_at: float | None = None
    accident: Accident | None = None
    lost: tuple[LostLines, ...] = ()
    # Whether an added file was on the disk earlier, and has only begun to feed the agent.
    was_there: bool = False
    # Whether the difference starts from git's text, and not from the reviewed version's.
    starts_from_git: bool = False
    # The version from just before an accident or a large loss, where that is newer than the reviewed one.
    # Reverting then goes back only so far, and what came before stays to be reviewed.
    before_loss: Recorded | None = None

    @property
    def agent(self) -> Agent:
        return self.difference.agent

    @property
    def path(self) -> str:
        return self.difference.path

    @property
    def is_gone_agent(self) -> bool:
        return self.sharers[0].name is None

    @property
    def differs(self) -> bool:
        """False for a file that is as it was reviewed, and has only lost what was added since."""
        start = self.difference.start
        return self.is_gone_agent or self.sharers[0].sha256 != (start.sha256 if start else None)

    @property
    def findings(self) -> list[Identified]:
        return [finding for each in self.sharers for finding in each.findings]

    @property
    def severity(self) -> Severity:
        severities = (each.problem.code.severity for each in self.findings)
        return min(severities, key=SEVERITIES.index, default="info")

    @property
    def lost_hashes(self) -> frozenset[int]:
        return frozenset[int]().union(*(each.hashes for each in self.lost))

    def is_as(self, seen: "Unreviewed") -> bool:
        """Whether this holds nothing that `seen` did not show."""
        return self.sharers[0].sha256 == seen.sharers[0].sha256 and self.lost_hashes <= seen.lost_hashes


class Kept(NamedTuple):
    """What a keep did. The files at the `changed` real paths were not as seen, and still await review."""

    execution_id: str | None
    finding_ids: list[str]
    changed: frozenset[str]
