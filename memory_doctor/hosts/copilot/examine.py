"""Examines one of Copilot's agents."""

from typing import cast

from memory_doctor.checks.layouts import enter_workspace
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.source import with_others
from memory_doctor.core.steps import Steps
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.hosts.copilot.instructions import examine_instructions
from memory_doctor.hosts.copilot.settings import Settings, read_settings
from memory_doctor.hosts.copilot.skills import examine_custom_agents, examine_skills


def examine(ctx: CheckContext) -> Facts:
    agent, steps = cast(CodingAgent, ctx.agent), Steps(ctx.disk)
    steps.run("paths", enter_workspace, ctx)
    settings = steps.run("config", read_settings, ctx, agent.state_folder, agent.chain) or Settings()
    files = steps.run("instructions", examine_instructions, ctx, agent) or []
    skills = steps.run("skills", examine_skills, ctx, agent, settings) or []
    agents = steps.run("custom agents", examine_custom_agents, ctx, agent) or []
    sections = {"host_release": {"modelled": "1.0.102"}}
    return Facts(steps.done(), with_others(files, [*skills, *agents]), sections=sections)
