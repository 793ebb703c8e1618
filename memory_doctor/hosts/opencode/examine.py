"""Examines one of OpenCode's agents."""

from typing import cast

from memory_doctor.checks.layouts import enter_workspace
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.source import with_others
from memory_doctor.core.steps import Steps
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.hosts.opencode.config import Config, read_config
from memory_doctor.hosts.opencode.instructions import examine_instructions
from memory_doctor.hosts.opencode.skills import examine_definitions, examine_skills


def examine(ctx: CheckContext) -> Facts:
    agent, steps = cast(CodingAgent, ctx.agent), Steps(ctx.disk)
    steps.run("paths", enter_workspace, ctx)
    config = steps.run("config", read_config, ctx, agent) or Config(())
    files = steps.run("instructions", examine_instructions, ctx, agent, config) or []
    skills = steps.run("skills", examine_skills, ctx, agent, config) or []
    others = steps.run("agents and commands", examine_definitions, ctx, agent, config) or []
    sources = with_others(files, [*skills, *others])
    return Facts(steps.done(), sources, sections={"host_release": {"modelled": "1.19.6"}})
