"""Keeps a host that merely reads another's files from raising an alarm about them."""

from dataclasses import replace
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Outcome, Step

# These rest on how one host parses a file or follows its imports.
_BY_THE_HOSTS_RULES = ("content.link_dead", "content.frontmatter")


def lenient_with_others(agent: Agent, step: Step) -> Step:
    """The step, with what the host's rules find in a file that is not written for it made information."""

    def lenient(outcome: Outcome) -> Outcome:
        if not (isinstance(outcome, Problem) and outcome.path and _is_the_hosts_view(outcome)):
            return outcome
        return (
            outcome
            if agent.is_written_for(Path(outcome.path))
            else replace(outcome, code=outcome.code.as_info())
        )

    return replace(step, outcomes=tuple(map(lenient, step.outcomes)))


def _is_the_hosts_view(problem: Problem) -> bool:
    code = problem.code
    return code.severity != "info" and (code.area == "load" or code.name in _BY_THE_HOSTS_RULES)
