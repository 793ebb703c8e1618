"""Finds Gemini CLI's agents: the user's, each start folder's, and the memories of folders that have gone."""

import os
from collections.abc import Iterator
from dataclasses import replace

from memory_doctor.core.agent import Agent
from memory_doctor.core.redaction import shown_setting
from memory_doctor.discovery.coding_hosts import CodingAgent, CodingHost
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.gemini.projects import read_projects
from memory_doctor.hosts.gemini.settings import USUAL, home_of, state_folder

KIND = "gemini"
# Each memory lies in `tmp` too, beside the transcripts. An agent's own workspace is open to it all the same.
_PRIVATE = (
    "tmp",
    "history",
    ".env",
    "oauth_creds.json",
    "google_accounts.json",
    "mcp-oauth-tokens.json",
    "a2a-oauth-tokens.json",
)


def _with_memory(agent: CodingAgent, environment: Environment, disk: Disk) -> CodingAgent:
    """Give a start folder's agent its private memory, and those in which its notes may be stranded."""
    folder, state = agent.workspace, agent.state_folder
    projects = read_projects(state, disk)
    if folder not in projects.slugs:
        return agent
    moved = {
        projects.memory(state, each): f"the memory of a former folder named {shown_setting(each.name)}"
        for each in projects.moved_to(disk, folder)
    }
    in_use = {
        projects.memory(
            state, each
        ): f"the memory for a start in {shown_setting(os.path.relpath(each, folder))}/"
        for each in projects.in_same_checkout(disk, folder, environment.home)
    }
    return replace(
        agent,
        workspace=projects.memory(state, folder),
        project=folder,
        partition="",
        live=True,
        former_homes=tuple((moved | in_use).items()),
        homes_in_use=tuple(in_use),
    )


def _gone(environment: Environment, disk: Disk) -> Iterator[Agent]:
    state = state_folder(environment)
    projects = read_projects(state, disk)
    for folder, slug in projects.slugs.items():
        memory = projects.memory(state, folder)
        if not disk.look(folder).may_be_directory and disk.names_or_none(memory):
            yield Agent(
                f"{KIND}:gone:{slug}",
                KIND,
                memory,
                state,
                folder,
                transcripts=tuple(state / name for name in _PRIVATE),
                name=folder.name,
                live=False,
                secondary=True,
                project_gone=True,
            )


_HOST = CodingHost(
    KIND,
    "Gemini CLI",
    state_folder,
    # A .gemini folder alone may hold only the settings of Gemini Code Assist.
    own_names=(USUAL, f".gemini/{USUAL}", ".gemini/settings.json", ".gemini/skills"),
    other_names=(".agents/skills",),
    project_settings=(".gemini/settings.json",),
    private_names=_PRIVATE,
    elsewhere=lambda environment: [home_of(environment) / ".agents/skills"],
    known_projects=lambda state, disk: read_projects(state, disk).slugs,
    complete=_with_memory,
    variable_prefixes=("GEMINI_CLI_", "GEMINI_RESTRICTED_MODE"),
).host()
HOST = replace(
    _HOST, discover=lambda environment, disk: [*_HOST.discover(environment, disk), *_gone(environment, disk)]
)
