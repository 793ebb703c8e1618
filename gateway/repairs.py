"""The two writes that the network may ask for: repairs, with the snapshot kept in step, and the wiki."""

from contextlib import suppress
from functools import partial

from gateway.audit import actor_or_caller
from gateway.history import missing_agents
from gateway.history.own_edits import Transition, announce
from gateway.history.snapshots import take_snapshot
from gateway.installation import Installation
from memory_doctor import Agent, Diagnosis, DoctorError
from repair_executor.audit.records import Actor
from repair_executor.creating.execution import execute, execute_all
from repair_executor.records import Records
from repair_executor.results import ExecutionResult, RepairRequest
from repair_executor.wiki import WikiStatus, rebuild_wiki


def repair(
    installation: Installation, agent: Agent, request: RepairRequest, actor: Actor | None, *, run_git: bool
) -> ExecutionResult:
    _record_losses(installation, agent, run_git=run_git)
    diagnose = partial(_diagnose, installation, agent, run_git=run_git)
    result = execute(agent, request, diagnose, installation.state_dir, actor_or_caller(actor))
    _record_restored_notes(installation, agent, result, run_git=run_git)
    return result


def repair_all(
    installation: Installation,
    agent: Agent,
    request: RepairRequest | None,
    actor: Actor | None,
    *,
    run_git: bool,
) -> ExecutionResult | None:
    _record_losses(installation, agent, run_git=run_git)
    diagnose = partial(_diagnose, installation, agent, run_git=run_git)
    request = request or RepairRequest(())
    result = execute_all(agent, request, diagnose, installation.state_dir, actor_or_caller(actor))
    if result:
        _record_restored_notes(installation, agent, result, run_git=run_git)
    return result


def _diagnose(installation: Installation, agent: Agent, *, run_git: bool) -> Diagnosis:
    return installation.diagnose(_as_found_now(installation, agent), run_git=run_git)


def _as_found_now(installation: Installation, agent: Agent) -> Agent:
    """Find a gone agent again once it is restored. Its stand-in would report nothing at all."""
    agents = installation.agents() if agent.gone else []
    return next((each for each in agents if each.key == agent.key), agent)


def _record_losses(installation: Installation, agent: Agent, *, run_git: bool) -> None:
    """Take a snapshot if a loss is not on record yet, since an undo can reopen only one that is."""
    with suppress(DoctorError):
        history = None if agent.gone else installation.diagnose(agent, run_git=run_git).history
        if history and any(change.loss for change in history.changes):
            take_snapshot(installation, agent, run_git=run_git)


def _record_restored_notes(
    installation: Installation, agent: Agent, result: ExecutionResult, *, run_git: bool
) -> None:
    """Take a snapshot, so that the new files count as the doctor's, and the lines in them as back."""
    if result.status != "success":
        return
    with suppress(DoctorError):
        if agent.gone:
            missing_agents.record_restored(installation, agent)
            agent = _as_found_now(installation, agent)
        if not agent.gone and installation.has_snapshot(agent):
            steps = Records(installation.state_dir, result.execution_id).steps()
            announce(installation, agent.key, [Transition(each.target, None, each.sha256) for each in steps])
            take_snapshot(installation, agent, run_git=run_git)
            announce(installation, agent.key, ())


def build_wiki(installation: Installation, agent: Agent, actor: Actor | None) -> WikiStatus:
    diagnose = partial(installation.diagnose, agent)
    return rebuild_wiki(agent, diagnose, installation.state_dir, actor_or_caller(actor))
