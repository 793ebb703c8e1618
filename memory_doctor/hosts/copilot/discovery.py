"""Finds Copilot's agents: the user's, and one for each project that it trusts or could start in."""

from collections.abc import Iterator
from pathlib import Path

from memory_doctor.discovery.coding_hosts import CodingAgent, CodingHost
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of
from memory_doctor.hosts.copilot.settings import RULES_VARIABLE, SKILLS_VARIABLE, folders_in, trusted_folders

OWN_FILE = ".github/copilot-instructions.md"
OWN_RULES = ".github/instructions"
SKILLS = (".github/skills", ".agents/skills", ".claude/skills")
AGENTS = (".github/agents", ".claude/agents")
COMMANDS = ".claude/commands"


def shared_skills(environment: Environment) -> list[Path]:
    """The user's skills for all hosts. Copilot passes over them once its own folder is moved."""
    return [] if environment.path_in("COPILOT_HOME") else [environment.home / ".agents/skills"]


def folders_above(agent: CodingAgent, environment: Environment, disk: Disk) -> list[Path]:
    """Outside a repository, Copilot looks for skills and custom agents in each folder up to the home."""
    if not (start := agent.start_folder) or checkout_of(disk, start):
        return []
    is_at_home = start.is_relative_to(environment.home)
    return [each for each in start.parents if not is_at_home or each.is_relative_to(environment.home)]


def _with_folders_above(agent: CodingAgent, environment: Environment, disk: Disk) -> CodingAgent:
    return agent.also_reading(folders_above(agent, environment, disk), (*SKILLS, *AGENTS, COMMANDS))


def _elsewhere(environment: Environment) -> Iterator[Path]:
    yield from shared_skills(environment)
    for variable in (RULES_VARIABLE, SKILLS_VARIABLE):
        yield from folders_in(environment, variable, None)


HOST = CodingHost(
    kind="copilot",
    title="Copilot CLI",
    state_folder=lambda environment: environment.path_in("COPILOT_HOME") or environment.home / ".copilot",
    own_names=(OWN_FILE, OWN_RULES, ".github/skills", ".github/agents", ".github/copilot"),
    other_names=("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".agents", ".claude", ".github/prompts"),
    private_names=(
        *("session-state", "history-session-state", "session-store.db", "command-history-state.json"),
        *("logs", "mcp-oauth-config", "mcp-secrets"),
    ),
    elsewhere=_elsewhere,
    complete=_with_folders_above,
    known_projects=trusted_folders,
    variable_prefixes=("COPILOT_HOME", RULES_VARIABLE, SKILLS_VARIABLE, "SKILL_CHAR_BUDGET"),
).host()
