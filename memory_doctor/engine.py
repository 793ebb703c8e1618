"""Runs an agent's checks, or shows that an earlier diagnosis still holds."""

from memory_doctor.checks.load import check_loads
from memory_doctor.checks.workspace import ONCE_HELD_NOTES
from memory_doctor.core.agent import Agent
from memory_doctor.core.options import Options
from memory_doctor.discovery import host_of
from memory_doctor.environment import Environment
from memory_doctor.examine.content import examine_contents
from memory_doctor.examine.examination import Examination
from memory_doctor.examine.history import examine_history
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.scan.clock import Clock
from memory_doctor.scan.disk import Disk, real_path
from memory_doctor.scan.fence import Fence


def diagnose(
    agent: Agent,
    options: Options | None = None,
    environment: Environment | None = None,
    previous: Diagnosis | None = None,
) -> Diagnosis:
    """Look at the disk now. With `previous`, only what has changed since is read again."""
    options = options or Options()
    environment = environment or Environment.current()
    earlier = previous.exam if previous and previous.agent == agent else None
    disk = Disk(_fence(agent, environment), earlier.disk if earlier else None)
    if previous and earlier and _still_holds(earlier, options, environment, disk):
        return previous
    exam = Examination(agent, environment, options, disk)
    _run_checks(exam)
    diagnosis = Diagnosis(exam)
    disk.finish()
    return diagnosis


def _still_holds(earlier: Examination, options: Options, environment: Environment, disk: Disk) -> bool:
    return (
        earlier.options == options
        and earlier.environment == environment
        and Clock(options.now).agrees_with(earlier.clock)
        and disk.agrees_with(earlier.disk)
    )


def _fence(agent: Agent, environment: Environment) -> Fence:
    former_homes = {real_path(folder) for folder, _ in agent.former_homes} - agent.neighbours
    return Fence(
        own=[*map(real_path, agent.roots), *former_homes],
        foreign=agent.neighbours,
        transcripts=map(real_path, agent.transcripts),
        sealed=map(real_path, environment.own_paths),
    )


def _run_checks(exam: Examination) -> None:
    with exam.guard(exam.agent.kind):
        host_of(exam.agent.kind).examine(exam)
    with exam.guard("load"):
        exam.report(check_loads(exam.loads))
    if exam.memory:
        if exam.once_held_notes and not exam.memory.has_notes:
            exam.scaffolding_blocked = ONCE_HELD_NOTES
        examine_contents(exam, exam.memory)
    if exam.memory and exam.memory.is_complete:
        with exam.step("history"):
            examine_history(exam, exam.memory)
    elif exam.once_held_notes:
        exam.skip("history", "the folder of notes is not there; once it is, lost notes are reported")
