"""Keeps changes, and takes that back.

A keep moves each file's reviewed version up to its present text, which ends its losses. Where those marks
stood before a keep or an edit is recorded under the id that `undo` takes.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import Field

from gateway.history import missing_agents
from gateway.history.files import holders_of, path_of, real_paths
from gateway.history.recording import record_locked, snapshot_lock
from gateway.installation import Installation
from gateway.models.review import AgentFile, Kept
from gateway.store import finding_log, losses, presence, snapshots, versions
from gateway.store.copies import Copies
from gateway.store.database import Transaction
from gateway.store.manifests import Manifests
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.current import is_passed_over
from memory_doctor.changes.recovery import makes_up_for
from memory_doctor.changes.sketch import hashes_in
from memory_doctor.core.agent import GoneAgent
from memory_doctor.core.redaction import shown
from memory_doctor.models.base import Payload
from memory_doctor.report.findings import REVIEWED_CODES, Identified
from repair_executor import documents
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import INTENT, Actor
from repair_executor.creating.outcome import ROLLBACK
from repair_executor.records import Records, new_execution_id

# A keep's action in the audit log.
KEEP = "keep"


class KeptFiles(Payload):
    agent_id: str
    paths: list[str]
    has_gone: bool


class ReviewRecord(documents.Record):
    """What awaited review before one execution."""

    # By an agent's key and a file's name, the number of the reviewed version.
    marks: dict[str, dict[str, int]] = Field(default_factory=dict)
    # By an agent's key, what was kept.
    kept: dict[str, KeptFiles] = Field(default_factory=dict)
    is_undone: bool = False


def files_of(diagnosis: Diagnosis) -> Iterator[AgentFile]:
    """The agent's files that await review, or the agent itself if it has gone and that is not accepted."""
    agent, by_path = diagnosis.agent, defaultdict(list)
    findings = [each for each in diagnosis.identified if each.problem.code.name in REVIEWED_CODES]
    if isinstance(agent, GoneAgent):
        yield from [AgentFile(diagnosis, None, tuple(findings))] if findings and not agent.accepted else []
        return
    for finding in findings:
        for path in paths_of(finding):
            by_path[path].append(finding)
    hashes = {each.name: each.facts.sha256 for each in diagnosis.facts.versioned if each.facts}
    for name in sorted(diagnosis.history.unreviewed) if diagnosis.history else ():
        yield AgentFile(diagnosis, name, tuple(by_path[path_of(agent, name)]), hashes.get(name))


def paths_of(finding: Identified) -> set[str]:
    return {str(path) for path, _ in finding.problem.places} or {str(finding.problem.path)}


def keep_files(
    installation: Installation,
    files: Iterable[AgentFile],
    actor: Actor,
    note: str = "",
    execution_id: str | None = None,
) -> Kept:
    """Keep those of these files that are still as they were seen, as one audited execution.

    With the `execution_id` of an edit, it is undone together with that.
    """
    keeper, by_agent = _Keeper(installation, actor, note, execution_id), defaultdict(list)
    for file in files:
        by_agent[file.diagnosis.agent.key].append(file)
    for own in by_agent.values():
        keeper.keep(own)
    return Kept(keeper.execution_id if keeper.has_kept else None, keeper.closed, frozenset(keeper.changed))


def keep_findings(
    installation: Installation, diagnoses: Sequence[Diagnosis], ids: Sequence[str], note: str, actor: Actor
) -> Kept:
    """Keep the changes behind these findings. Its `finding_ids` have those that end with them too."""
    files = [file for each in diagnoses for file in files_of(each) if any(f.id in ids for f in file.findings)]
    kept = keep_files(installation, files, actor, note)
    # A finding that has ended already still gets the verdict and its note.
    ended = set(ids) - {finding.id for file in files for finding in file.findings}
    _close(installation, ended, note, actor)
    closed = {*kept.finding_ids, *ended}
    return kept._replace(
        finding_ids=[each for each in dict.fromkeys([*ids, *kept.finding_ids]) if each in closed]
    )


def keep(
    installation: Installation,
    agent: Agent,
    seen: Mapping[str, str | None],
    before_commit: Callable[[dict[str, int]], None] = lambda marks: None,
) -> dict[str, int]:
    """Move the marks of those files that still have the hash that was `seen`, which is None for no file.

    Returns their former reviewed versions, for `reopen`.
    """
    with snapshot_lock(installation, agent.key):
        record_locked(installation, agent, None, run_git=False)
        with installation.database.writing() as connection:
            now = {name: each.sha256 for name, each in versions.present(connection, agent.key).items()}
            before = losses.reviewed(connection, agent.key)
            kept = {name: before[name] for name in seen if name in before and now.get(name) == seen[name]}
            if kept:
                before_commit(kept)
                losses.mark_reviewed(connection, agent.key, kept)
                _publish(installation, connection, agent.key, kept)
    return kept


def reopen(installation: Installation, key: str, reviewed: Mapping[str, int]) -> list[str]:
    """Take back a `keep`. Returns the names whose reviewed version has been pruned or forgotten since."""
    out_of_reach = _out_of_reach(installation, key)
    with snapshot_lock(installation, key), installation.database.writing() as connection:
        Manifests(installation.state_dir).catch_up(connection, key, time.time())
        if snapshots.identity_of(connection, key) is None:
            return list(reviewed)
        erased = []
        for name, seq in reviewed.items():
            left = [each.version for each in versions.of_file(connection, key, name) if each.version >= seq]
            mark = left[0] if left and seq else 0
            if left and mark < left[-1]:
                losses.await_review(connection, key, name, mark)
            erased += [] if left and mark == seq else [name]
        _note_returns(connection, Copies(installation.state_dir), key, reviewed, out_of_reach)
        _publish(installation, connection, key, reviewed)
    return erased


def _out_of_reach(installation: Installation, key: str) -> set[str]:
    """The names of the agent's files that its host passes over."""
    agent = next((each for each in installation.every_agent() if each.key == key), None)
    sources = installation.diagnose(agent).facts.sources if agent else ()
    return {each.note.name for each in sources if each.note and is_passed_over(each)}


def _note_returns(
    connection: Transaction, copies: Copies, key: str, names: Collection[str], out_of_reach: set[str]
) -> None:
    """Record which lines of these files' losses are back, since nobody looked while they were reviewed."""
    reopened = [each for each in losses.unreviewed(connection, key) if each.note.name in names]
    losses.void_own_returns(connection, (each.note.version for each in reopened))
    oldest = min((each.note.version for each in reopened), default=None)
    for file in versions.present(connection, key).values():
        if oldest and file.version > oldest:
            held = hashes_in(copies.read(file.sha256) or b"")
            back = {
                each.note.version: each.lines & held
                for each in reopened
                if each.note.name == file.name
                or (file.name not in out_of_reach and makes_up_for(file.name, each.note))
            }
            losses.add_returns(connection, file.version, {seq: lines for seq, lines in back.items() if lines})


def marks_at(installation: Installation, paths: Iterable[str]) -> dict[str, dict[str, int]]:
    """By agent and name, the reviewed versions of those of these files that await review."""
    marks: dict[str, dict[str, int]] = defaultdict(dict)
    with installation.database.reading() as connection:
        found = holders_of(connection, paths)
        reviewed = {key: losses.reviewed(connection, key) for key in {key for key, _ in found}}
    for key, name in found:
        if name in reviewed[key]:
            marks[key][name] = reviewed[key][name]
    return dict(marks)


def record_of(installation: Installation, execution_id: str) -> ReviewRecord | None:
    return documents.read_record(_record_path(installation, execution_id), ReviewRecord)


def save_record(installation: Installation, execution_id: str, record: ReviewRecord) -> None:
    documents.write_record(_record_path(installation, execution_id), record)


def take_back(installation: Installation, execution_id: str, record: ReviewRecord) -> list[str]:
    """Have all await review again that did before this execution. Returns a sentence on each that cannot."""
    erased = [name for key, marks in record.marks.items() for name in reopen(installation, key, marks)]
    with installation.database.writing() as connection:
        for key in (key for key, each in record.kept.items() if each.has_gone):
            if (known := presence.of(connection, key)).accepted:
                presence.save(connection, key, known._replace(accepted=False))
    save_record(installation, execution_id, record.model_copy(update={"is_undone": True}))
    return [
        shown(f"The earlier text of {Path(name).name} is no longer kept, so what it lost cannot be reopened.")
        for name in dict.fromkeys(erased)
    ]


def audit_undoing(
    installation: Installation, execution_id: str, record: ReviewRecord, actor: Actor, outcome: str
) -> None:
    for each in record.kept.values():
        _audit(installation, actor, ROLLBACK, outcome, execution_id, each)


class _Keeper:
    """One keep, of one agent's files after another's."""

    def __init__(self, installation: Installation, actor: Actor, note: str, edit_id: str | None) -> None:
        self._installation, self._actor, self._note, self._is_of_an_edit = (
            installation,
            actor,
            note,
            bool(edit_id),
        )
        self.execution_id = edit_id or new_execution_id()
        self._record = record_of(installation, self.execution_id) or ReviewRecord()
        self.closed: list[str] = []
        self.changed: set[str] = set()

    @property
    def has_kept(self) -> bool:
        return bool(self._record.kept)

    def keep(self, files: Sequence[AgentFile]) -> None:
        agent, seen = files[0].diagnosis.agent, {each.name: each.sha256 for each in files if each.name}
        if agent.gone:
            self._intend(agent, {})
            missing_agents.record_accepted(self._installation, agent)
            paths = {str(agent.workspace)}
        else:
            kept = keep(self._installation, agent, seen, lambda marks: self._intend(agent, marks))
            paths = {path_of(agent, name) for name in kept}
            self.changed.update(
                map(real_paths(), (path_of(agent, name) for name in seen.keys() - kept.keys()))
            )
        if paths:
            findings = {finding.id: finding for file in files for finding in file.findings}
            ended = [each.id for each in findings.values() if paths_of(each) <= paths]
            _close(self._installation, ended, self._note, self._actor)
            self.closed += ended
            self._audit(agent, "success")

    def _intend(self, agent: Agent, marks: dict[str, int]) -> None:
        """Record how to undo the keep before it is made, so that a kill cannot leave one that is final."""
        paths = [path_of(agent, name) for name in marks] or [str(agent.workspace)]
        kept = KeptFiles(agent_id=agent.id, paths=paths, has_gone=agent.gone)
        self._record = ReviewRecord(
            marks=self._record.marks | {agent.key: marks | self._record.marks.get(agent.key, {})},
            kept=self._record.kept | {agent.key: kept},
        )
        save_record(self._installation, self.execution_id, self._record)
        self._audit(agent, INTENT)

    def _audit(self, agent: Agent, outcome: str) -> None:
        if not self._is_of_an_edit:
            _audit(
                self._installation,
                self._actor,
                KEEP,
                outcome,
                self.execution_id,
                self._record.kept[agent.key],
            )


def _audit(
    installation: Installation, actor: Actor, action: str, outcome: str, execution_id: str, files: KeptFiles
) -> None:
    AuditLog(installation.state_dir).append(
        actor, action, outcome, agent_id=files.agent_id, execution_id=execution_id, targets=files.paths
    )


def _close(installation: Installation, ids: Collection[str], note: str, actor: Actor) -> None:
    if ids:
        with installation.database.writing() as connection:
            for finding_id in ids:
                finding_log.close_as_accepted(connection, finding_id, note, actor.name, time.time())


def _record_path(installation: Installation, execution_id: str) -> Path:
    return Records(installation.state_dir, execution_id).review_path


def _publish(installation: Installation, connection: Transaction, key: str, names: Iterable[str]) -> None:
    snapshots.revise(connection, key)
    Manifests(installation.state_dir).extend(connection, key, versions.newest_seq(connection, key), names)
