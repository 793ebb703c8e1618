"""What an audit record says, and how it is sealed into one line."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from memory_doctor.files import posix
from repair_executor.documents import Record, encode_record
from repair_executor.durable import refuse_newer

# The outcome of a record that is written before the work begins. A later record says how it ended.
INTENT = "intent"
# Of a value that a caller chose.
LONGEST_VALUE_BYTES = 256

_VERSION = 1
_SEAL = b',"hash":"%s"}'
_SEAL_LENGTH = len(_SEAL % (b"0" * 64))


@dataclass(frozen=True)
class Actor:
    """Who acted (a token's subject or an OS user), and through what: `rpc`, `cli`, `api` or `recovery`."""

    name: str
    surface: str

    @classmethod
    def local(cls, surface: str = "cli") -> "Actor":
        return cls(posix.user_name(), surface)


class Refusal(NamedTuple):
    """A request that ended before its intent was recorded, and so changed nothing."""

    action: str
    reason: str
    agent_id: str | None = None
    execution_id: str | None = None
    preview_fingerprint: str | None = None
    audit_plan_fingerprint: str | None = None
    outcome: str = "denied"

    def forms(self) -> tuple["Refusal", ...]:
        """Itself, then without the ids of its request, and then without its agent too."""
        bare = Refusal(self.action, self.reason, outcome=self.outcome)
        return self, bare._replace(agent_id=self.agent_id), bare


@dataclass(frozen=True)
class CountedActor(Actor):
    """An actor who can be refused many times a second. A refusal that `counts` takes gets no record."""

    counts: Callable[[Refusal], bool]


class AuditRecord(Record):
    version: int = _VERSION
    seq: int
    at: str
    actor: str
    surface: str
    action: str
    outcome: str
    agent_id: str | None = None
    reason: str | None = None
    execution_id: str | None = None
    preview_fingerprint: str | None = None
    audit_plan_fingerprint: str | None = None
    targets: list[str] | None = Field(default=None, description="The first few; `targetCount` has all.")
    target_count: int | None = None
    stayed: list[str] | None = Field(default=None, description="The first few that an undo left in place.")
    count: int | None = Field(default=None, description="It stands for this many refused calls, and not one.")
    since: str | None = Field(default=None, description="When the first of the counted calls was refused.")
    torn_hash: str | None = Field(default=None, description="Of a torn line just before this record.")
    previous_hash: str
    hash: str | None = None
    unfinished: bool | None = Field(default=None, description="Not stored: the work has not ended yet.")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def seal(record: AuditRecord) -> tuple[bytes, str]:
    """Return the record's line and its hash. The hash covers the line without its last key, `hash`."""
    body = encode_record(record).rstrip()
    digest = sha256(body)
    return body[:-1] + _SEAL % digest.encode(), digest


def is_sealed(line: bytes) -> bool:
    return line.endswith(_SEAL % sha256(line[:-_SEAL_LENGTH] + b"}").encode())


def parse(line: bytes, log: Path) -> AuditRecord | None:
    """Read a line as a record, or return None if it is not one. Only `is_sealed` detects an edit."""
    try:
        document = json.loads(line)
        if is_sealed(line):
            refuse_newer(log, document["version"], _VERSION)
        return AuditRecord.model_validate(document)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
