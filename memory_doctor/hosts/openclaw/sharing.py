"""Settings that put an agent's memory before other agents or other people, or its saves in a sandbox."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from memory_doctor.checks.load import DISABLED
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import dict_of, list_of
from memory_doctor.hosts.openclaw.discovery import agents_of
from memory_doctor.hosts.openclaw.withheld import injects_nothing
from memory_doctor.notes.kinds import holds_only_templates
from memory_doctor.text import printable, sampled

SHARED_SANDBOX = declare(
    "workspace.shared_sandbox",
    "warn",
    "Agents with different workspaces share one sandbox. It mounts the workspace of whichever agent starts "
    "it, so the others read and overwrite that agent's memory in place of their own.",
    "Set `sandbox.scope` to `agent` or `session`, then run the host's `sandbox recreate --all`.",
    review="review_config",
)
IN_GROUPS = declare(
    "load.in_groups",
    "info",
    "This release puts MEMORY.md in the prompt of group chats too, so any member may learn what it holds.",
    "Keep private facts out of MEMORY.md, or give groups an agent of their own. "
    "From 2026.8.1 on, OpenClaw leaves the file out of groups.",
    review="review_config",
)

_GROUP_LISTS = ("groups", "guilds", "channels", "teams", "rooms", "groupAllowFrom")


def check_sandbox(ctx: CheckContext, setup: AgentConfig, memory: Memory) -> Iterator[Problem]:
    sandbox = setup.over_defaults("sandbox")
    if sandbox.get("workspaceAccess") != "rw":
        if sandbox.get("mode") == "all" and memory.has_notes:
            message = "The sandbox's workspaceAccess is not `rw`, so the agent's saves miss the workspace."
            yield Problem(DISABLED.as_info(), message, setup.install.config, key="sandbox")
    elif _is_shared(sandbox):
        own = ctx.disk.real(setup.agent.workspace)
        others = [
            other.host_id
            for other in agents_of(setup.install, ctx.environment, ctx.disk)
            if other.host_id != setup.agent.host_id
            and ctx.disk.real(other.workspace) != own
            and _is_shared(replace(setup, agent=other).over_defaults("sandbox"))
        ]
        if others:
            message = f"This agent shares a sandbox, which mounts only one workspace, with {sampled(others)}."
            yield Problem(SHARED_SANDBOX, message, setup.install.config)


def _is_shared(sandbox: dict[str, Any]) -> bool:
    scope = sandbox.get("scope") or ("shared" if sandbox.get("perSession") is False else "agent")
    return sandbox.get("mode") in ("all", "non-main") and scope == "shared"


def check_groups(ctx: CheckContext, setup: AgentConfig, memory: Memory) -> Iterator[Problem]:
    if setup.agent.release.keeps_memory_from_groups or injects_nothing(setup) or memory.index is None:
        return
    channels = [
        printable(name[:40])
        for name, channel in dict_of(setup.config.get("channels")).items()
        if name != "defaults" and _answers_on(setup, name) and _joins_groups(dict_of(channel))
    ]
    if channels and not holds_only_templates(ctx.disk, [memory.index]):
        message = f"MEMORY.md is loaded in group chats too, which are on for {sampled(channels)}."
        yield Problem(IN_GROUPS, message, memory.index.path)


def _answers_on(setup: AgentConfig, channel: str) -> bool:
    return setup.agent.is_default or any(
        dig(binding, "agentId") == setup.agent.host_id and dig(binding, "match", "channel") == channel
        for binding in list_of(setup.config.get("bindings"))
    )


def _joins_groups(channel: dict[str, Any]) -> bool:
    accounts = [channel | dict_of(account) for account in dict_of(channel.get("accounts")).values()]
    return channel.get("enabled") is not False and any(
        account.get("enabled") is not False
        and account.get("groupPolicy") != "disabled"
        and (account.get("groupPolicy") == "open" or any(map(account.get, _GROUP_LISTS)))
        for account in accounts or [channel]
    )
