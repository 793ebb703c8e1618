"""Which prompt files the host leaves out by design."""

import re
import sqlite3
from contextlib import suppress

from memory_doctor.core.context import CheckContext
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.files.sqlite import DatabaseUnreadable, column_names, read_database
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.releases import Release

_STATE_FILES = ("openclaw-workspace-state.json", ".openclaw/workspace-state.json")
_NO_TIME = re.compile(r"\s*0+\s*(?:ms|[smhd])?\s*")


def injects_nothing(setup: AgentConfig) -> bool:
    shared = setup.config.get("agents", "defaults", "contextInjection")
    return bool((setup.entry.get("contextInjection") or shared) == "never")


def withheld_files(ctx: CheckContext, release: Release, setup: AgentConfig | None) -> dict[str, str]:
    """The names of the workspace's files that are left out, each with the reason."""
    withheld = {}
    if release.withholds_idle_files and _is_set_up(ctx, setup):
        withheld["BOOTSTRAP.md"] = "set-up is complete, and the host loads this file only until then"
    if release.withholds_idle_files and setup and setup.agent.is_default and _is_heartbeat_off(setup):
        withheld["HEARTBEAT.md"] = "the heartbeat, or its section of the prompt, is turned off"
    return withheld


def _is_set_up(ctx: CheckContext, setup: AgentConfig | None) -> bool:
    """Whether the host has recorded that set-up is complete, or will conclude so on its next run."""
    names = ctx.disk.names_or_none(ctx.agent.workspace)
    concludes = not (setup and setup.config.get("agents", "defaults", "skipBootstrap") is True)
    if concludes and ("BOOTSTRAP.md" not in names or names & {"MEMORY.md", "memory"}):
        return True
    for name in _STATE_FILES:
        with suppress(OSError, Malformed):
            state = read_document(ctx.disk, ctx.agent.workspace / name, parse_json)
            return bool(dig(state, "setupCompletedAt") or dig(state, "onboardingCompletedAt"))
    if setup:
        with suppress(DatabaseUnreadable):
            database = setup.install.state / "state" / "openclaw.sqlite"
            return ctx.disk.real(ctx.agent.workspace) in read_database(ctx.disk, database, _completed)
    return False


def _completed(connection: sqlite3.Connection) -> set[str]:
    """The workspaces whose set-up is complete. Nothing else is selected: the file also holds secrets."""
    if not {"workspace_path", "setup_completed_at"} <= column_names(connection, "workspace_setup_state"):
        return set()
    query = "SELECT workspace_path FROM workspace_setup_state WHERE setup_completed_at <> ''"
    return {path for (path,) in connection.execute(query)}


def _is_heartbeat_off(setup: AgentConfig) -> bool:
    heartbeat = setup.over_defaults("heartbeat")
    never = _NO_TIME.fullmatch(str(heartbeat.get("every")))
    return bool(never) or heartbeat.get("includeSystemPromptSection") is False
