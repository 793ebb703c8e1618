"""Examines one of Cursor's agents."""

from typing import cast

from memory_doctor.checks.layouts import enter_workspace
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.source import with_others
from memory_doctor.core.steps import Steps
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.hosts.cursor.instructions import examine_instructions
from memory_doctor.hosts.cursor.skills import examine_definitions, examine_skills

_SECTIONS = {"host_release": {"modelled": "SDK 1.5.3", "source_only": True}}


def examine(ctx: CheckContext) -> Facts:
    agent, steps = cast(CodingAgent, ctx.agent), Steps(ctx.disk)
    steps.run("paths", enter_workspace, ctx)
    sources = steps.run("instructions", examine_instructions, ctx, agent) or []
    skills = steps.run("skills", examine_skills, ctx, agent) or []
    skills += steps.add("skills", examine_definitions(ctx, agent)) or []
    if not agent.chain:
        steps.skip("user and team rules", "Cursor keeps them in its settings and its dashboard")
    return Facts(steps.done(), with_others(sources, skills), sections=_SECTIONS)
