"""The one door to the operations, for the command line, the RPC methods, the timer and other programs.

Each method imports its operation when it is called, so that a plain diagnosis loads no code that repairs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gateway.installation import Installation

if TYPE_CHECKING:
    import threading
    from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
    from pathlib import Path

    from gateway.models.audit import AuditRecords
    from gateway.models.changes import Changes, Comparison, Difference, Files, Point
    from gateway.models.findings import FindingRecord, Judged, LiveStatus, OpenFindings, Verdict
    from gateway.models.history import Forgotten, History, Pass, SecretsForgotten, Snapshot
    from gateway.models.pages import Window
    from gateway.models.review import Kept, Unreviewed
    from gateway.models.sessions import SessionReport, Sessions, SessionType
    from gateway.models.why import SearchResult
    from memory_doctor import Agent, Diagnosis, Finding
    from memory_doctor.search.words import Words
    from memory_doctor.terms import Access
    from repair_executor.audit.reading import Verification
    from repair_executor.audit.records import Actor
    from repair_executor.results import ExecutionResult, RepairRequest, RollbackResult
    from repair_executor.wiki import WikiStatus


class Service(Installation):
    """The doctor as configured for one user.

    Its methods block on the disk, and are safe to call from any thread. An `actor` is who the audit log
    names, by default the local user. Lists are newest first.
    """

    def repair(
        self, agent: Agent, request: RepairRequest, actor: Actor | None = None, *, run_git: bool = False
    ) -> ExecutionResult:
        """Execute the selected proposals. Give the same `run_git` as to the diagnosis that was previewed."""
        from gateway import repairs

        return repairs.repair(self, agent, request, actor, run_git=run_git)

    def repair_all(
        self,
        agent: Agent,
        request: RepairRequest | None = None,
        actor: Actor | None = None,
        *,
        run_git: bool = False,
    ) -> ExecutionResult | None:
        """Execute every supported proposal, or return None if there is none.

        They are chosen under the lock, after an interrupted repair has been undone. A `request` may give
        fingerprints and an execution id, but no proposals.
        """
        from gateway import repairs

        return repairs.repair_all(self, agent, request, actor, run_git=run_git)

    def rollback(self, execution_id: str, actor: Actor | None = None) -> RollbackResult:
        """Remove what an execution created, as far as it is still unchanged. An edit is refused."""
        from gateway.audit import actor_or_caller
        from repair_executor.creating import recovery

        return recovery.rollback(self.state_dir, execution_id, actor_or_caller(actor))

    def recover(self) -> list[str]:
        """Settle every interrupted repair or rollback, and return their ids. An edit is left alone."""
        from repair_executor.creating import recovery

        return recovery.recover(self.state_dir)

    def snapshot(self, agent: Agent) -> Snapshot:
        """Record the agent's notes, so that a later loss is noticed."""
        from gateway.history import snapshots

        return snapshots.take_snapshot(self, agent)[1]

    def prune(self) -> None:
        """Delete the history and the copies that the settings no longer keep."""
        from gateway.history import retention

        retention.prune(self)
        if any(self.state_dir.glob("erasing/[!.]*")):  # only then, as the hook's check does without pydantic
            from gateway.history import erasing

            erasing.finish_erasures(self)

    def forget(self, note: Path, actor: Actor | None = None) -> Forgotten:
        """Erase every copy, excerpt and export of a note, or of all in a folder, from the state folder."""
        from gateway.history import forget

        return forget.forget(self, note, actor)

    def forget_agent(self, agent: Agent, actor: Actor | None = None) -> Forgotten:
        """Erase all that the state folder holds of an agent, also of one that has gone."""
        from gateway.history import forget

        return forget.forget_agent(self, agent, actor)

    def forget_keys(self, note: Path, actor: Actor | None = None) -> SecretsForgotten:
        """Erase the keys in what is kept of a file or folder from all of the state folder."""
        from gateway.history import forget

        return forget.forget_keys(self, note, actor)

    def forget_agent_keys(self, agent: Agent, actor: Actor | None = None) -> SecretsForgotten:
        """Like `forget_keys`, for all of an agent's files."""
        from gateway.history import forget

        return forget.forget_agent_keys(self, agent, actor)

    def record_pass(
        self, agent: Agent, now: float | None = None, *, told: Mapping[str, Finding] | None = None
    ) -> Diagnosis:
        """Do the timer's work for one agent: a snapshot, its history, due sessions and webhook messages.

        `told` has the findings, by id, that the webhook announced while nothing could be recorded.
        """
        from gateway.monitoring import passes

        return passes.record_pass(self, agent, now, told or {})

    def record_turn(self, agent: Agent, turn: str | None = None) -> None:
        """Do the hook's work for one agent: a snapshot, and a record of which findings are open.

        At the end of a `turn`, give its conversation's id, or an empty string if there is none.
        """
        from gateway.history import recording

        recording.record_turn(self, agent, turn)

    def record_returns(self) -> None:
        """Do the timer's work for agents that are no longer gone, and hosts whose discovery has recovered."""
        from gateway.monitoring import passes

        passes.record_returns(self)

    def record_live_pass(
        self,
        stop: threading.Event,
        *,
        told: Mapping[str, Finding] | None = None,
        observe: Callable[[LiveStatus], None] | None = None,
    ) -> None:
        """Do the timer's work for the live checks. Setting `stop` ends them, and nothing is recorded.

        `observe` is given the results before they are recorded. `told` is as for `record_pass`.
        """
        from gateway.monitoring import passes

        passes.record_live_pass(self, stop, told or {}, observe)

    def announced_ids(self, agent: Agent | None) -> frozenset[str]:
        """The announced or dismissed findings of an agent, or else of the live checks, as far as readable."""
        from gateway.monitoring import passes

        return passes.announced_ids(self, agent)

    def history(self, agents: Sequence[Agent], window: Window | None = None) -> History:
        """List the counts and sizes of the timer's passes."""
        from gateway.monitoring import passes

        return passes.history(self, agents, window)

    def recent_passes(self, agents: Sequence[Agent], count: int) -> dict[str, list[Pass]]:
        """List the last few passes of each agent, by the agent's key."""
        from gateway.monitoring import passes

        return passes.recent(self, agents, count)

    def locate(self, path: str, agents: Sequence[Agent], near: Sequence[Agent] = ()) -> list[Files]:
        """Find whose file or folder a path is, on disk or from a workspace. Agents in `near` come first."""
        from gateway.history import files

        return files.locate(self, path, agents, near)

    def changes(
        self, files: Sequence[Files], window: Window | None = None, since: float | None = None
    ) -> Changes:
        """List the recorded versions of these files, without their text."""
        from gateway.history import log

        return log.list_changes(self, files, window, since)

    def compare(self, files: Sequence[Files], start: Point | None = None) -> Comparison:
        """Compare these files on disk with a point in the past, by default before the latest change."""
        from gateway.history import diff

        return diff.compare(self, files, start)

    def change_of(self, files: Sequence[Files], version: int) -> Difference:
        """Compare one version of these files with the one that it replaced. Text is not masked."""
        from gateway.history import diff

        return diff.change_of(self, files, version)

    def earlier_text(self, files: Sequence[Files], point: Point) -> bytes:
        """Return one file's exact bytes at a version or a time. Credentials are not masked."""
        from gateway.history import states

        return states.earlier_text(self, files, point)

    def unreviewed(self, files: Sequence[Files], only: Collection[str] | None = None) -> list[Unreviewed]:
        """List what awaits review among these files, or `only` at some real paths. Text is not masked."""
        from gateway.history import unreviewed

        return unreviewed.list_unreviewed(self, files, only)

    def keep(self, items: Iterable[Unreviewed], actor: Actor | None = None) -> Kept:
        """Keep these changes for every agent that shares them, but not where a file has changed since."""
        from gateway.audit import actor_or_caller
        from gateway.history import review

        files = (file for item in items for file in item.sharers)
        return review.keep_files(self, files, actor_or_caller(actor))

    def why(
        self,
        words: Words,
        diagnoses: Sequence[Diagnosis],
        everyone: Callable[[], Iterable[Agent]],
        limit: int,
    ) -> SearchResult:
        """Find words in these agents' memory, or else in `everyone`'s. The answer holds masked text."""
        from gateway.why import search

        return search.why(self, words, diagnoses, everyone, limit)

    def start_session(
        self,
        agent: Agent,
        session_type: SessionType = "self_requested",
        access: Access = "structural",
        *,
        consent: bool = False,
    ) -> SessionReport:
        """Diagnose the agent and save the report. Above `structural` it holds text, and needs `consent`."""
        from gateway.monitoring import sessions

        return sessions.start_session(self, agent, session_type, access, consent=consent)

    def sessions(self, agents: Sequence[Agent] | None = None, window: Window | None = None) -> Sessions:
        """List the sessions of these agents, by default of all."""
        from gateway.monitoring import sessions

        return sessions.list_sessions(self, agents, window)

    def session_report(self, session_id: str, agents: Sequence[Agent] | None = None) -> SessionReport:
        """Return a saved report, by its session's id, the start of that, or `latest`, among these agents."""
        from gateway.monitoring import sessions

        return sessions.get_report(self, session_id, agents)

    def measure(self, agents: Sequence[Agent], name: str) -> int:
        """Check again, and count the findings with this id or code that are not dismissed.

        Where 0 might only mean that nothing could look, it raises with the reason `not_checked`.
        """
        from gateway.monitoring import verdicts

        return verdicts.measure(self, agents, name)

    def look_up(self, agents: Sequence[Agent], finding_id: str) -> FindingRecord:
        """Return a finding as it stands now, with when it came and went and the verdict on it."""
        from gateway.monitoring import verdicts

        return verdicts.look_up(self, agents, finding_id)

    def give_verdict(
        self,
        agents: Sequence[Agent],
        finding_id: str,
        verdict: Verdict,
        note: str = "",
        actor: Actor | None = None,
    ) -> Judged:
        """Record a verdict on a finding, or given a code on all of its findings that are open now.

        A dismissed finding stays visible, and stops counting. Dismissing a loss keeps its file's changes
        instead, as `review` does, and the finding ends.
        """
        from gateway.monitoring import verdicts

        return verdicts.give_verdict(self, agents, finding_id, verdict, note, actor)

    def open_findings(self, agents: Sequence[Agent], *, with_live: bool = False) -> OpenFindings:
        """Check again, and list what is open, the most severe first. The live checks are not run again."""
        from gateway.monitoring import verdicts

        return verdicts.list_open(self, agents, with_live=with_live)

    def standing_findings(self, diagnoses: Sequence[Diagnosis], *, with_live: bool = False) -> OpenFindings:
        """Like `open_findings`, for diagnoses that have been made, but without recording anything."""
        from gateway.monitoring import verdicts

        return verdicts.list_standing(self, diagnoses, with_live=with_live)

    def findings_on_record(self, agent: Agent, steps: Collection[str]) -> list[Finding]:
        """List the open findings that these steps reported when they last ran. Nothing is checked again."""
        from gateway.monitoring import verdicts

        return verdicts.on_record(self, agent, steps)

    def run_live_checks(self) -> LiveStatus:
        """Run the operator's live checks now, and save the results."""
        from gateway.monitoring import live_checks

        return live_checks.run_and_save(self)

    def live_status(self, *, seconds: float | None = None) -> LiveStatus:
        """Return the last results of the live checks. `seconds` shortens the wait for a locked store."""
        from gateway.monitoring import live_checks

        return live_checks.last_results(self, seconds)

    def wiki_status(self, agent: Agent) -> WikiStatus:
        """Say whether the agent's wiki is built, and whether it is stale."""
        from repair_executor import wiki

        return wiki.wiki_status(self.diagnose(agent), self.state_dir)

    def wiki_rebuild(self, agent: Agent, actor: Actor | None = None) -> WikiStatus:
        """Build the agent's wiki anew, in the state folder."""
        from gateway import repairs

        return repairs.build_wiki(self, agent, actor)

    def audit(self, agent_ids: Collection[str] | None = None, window: Window | None = None) -> AuditRecords:
        """List the audit records of these agents, by default all records."""
        from gateway import audit

        return audit.records(self, agent_ids, window)

    def verify_audit(self) -> Verification:
        """Check that no audit record has been edited, removed or reordered."""
        from repair_executor.audit import reading

        return reading.verify(self.state_dir)

    def audit_denial(self, actor: Actor, action: str, agent_id: str | None, reason: str) -> None:
        """Record that a surface refused an action before it reached its operation."""
        from repair_executor.audit.log import AuditLog

        AuditLog(self.state_dir).append(actor, action, "denied", agent_id=agent_id, reason=reason)
