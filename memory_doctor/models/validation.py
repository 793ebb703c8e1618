"""What is wrong, and what was looked at."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from memory_doctor.models.base import Payload
from memory_doctor.terms import CureKind, Severity
from memory_doctor.text import counted


class Summary(Payload):
    errors: int
    warnings: int
    info: int

    @classmethod
    def of(cls, severities: Iterable[Severity]) -> "Summary":
        counts = Counter(severities)
        return cls(errors=counts["error"], warnings=counts["warn"], info=counts["info"])

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(**{name: count + getattr(other, name) for name, count in self})

    def __sub__(self, other: "Summary") -> "Summary":
        return Summary(**{name: count - getattr(other, name) for name, count in self})

    def in_words(self) -> str:
        return f"{counted(self.errors, 'error')}, {counted(self.warnings, 'warning')}, {self.info:,} info"


class Location(Payload):
    path: str
    line: int | None = None


class Finding(Payload):
    """One fault. `places` lists where it is, if that is more than one place.

    `cure` says what the command in `fix` does: it creates files, shows an edit, or runs another command.
    `excerpt` and `cutHeadings` hold memory text, so they appear only above `structural` access.
    `hosts` names the kinds that the fault concerns, where `check` lists it once for all of them.
    """

    id: str
    severity: Severity
    code: str
    area: str
    message: str
    path: str | None = None
    line: int | None = None
    subject: str | None = None
    fix: str
    dismissed: bool | None = None
    evidence: list[str] | None = None
    excerpt: str | None = None
    cut_headings: list[str] | None = None
    advice: str | None = None
    places: list[Location] | None = None
    cure: CureKind | None = None
    hosts: list[str] | None = None


class Checked(Payload):
    name: str
    status: Literal["ran", "skipped"]
    reason: str | None = None


class Validation(Payload):
    agent_id: str
    ok: bool
    summary: Summary
    findings: list[Finding]
    omitted: dict[str, int]
    checked: list[Checked]
