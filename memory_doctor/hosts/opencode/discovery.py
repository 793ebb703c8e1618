"""Finds OpenCode's agents: one for the user, and one for the project in which it would start."""

from pathlib import Path

from memory_doctor.discovery.coding_hosts import CodingAgent, CodingHost
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.git import checkout_of

OWN_FOLDER = ".opencode"
CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
# Each hides those after it.
INSTRUCTION_NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
CLAUDES_FILE = ".claude/CLAUDE.md"
CLAUDES_SKILLS, SHARED_SKILLS = ".claude/skills", ".agents/skills"
_OWN_NAMES = (OWN_FOLDER, *CONFIG_NAMES)
_OTHER_NAMES = (*INSTRUCTION_NAMES, CLAUDES_SKILLS, SHARED_SKILLS)


def usual_folder(environment: Environment) -> Path:
    return (environment.path_in("XDG_CONFIG_HOME") or environment.home / ".config") / "opencode"


def searched_folders(agent: CodingAgent, disk: Disk) -> tuple[Path, ...]:
    """From the start folder up to the checkout's root. Outside a checkout, up to the top of the disk."""
    start = agent.start_folder
    return (start, *start.parents) if start and not checkout_of(disk, start) else agent.chain[::-1]


def _elsewhere(environment: Environment) -> list[Path]:
    in_the_home = (
        environment.home / name for name in (OWN_FOLDER, CLAUDES_FILE, CLAUDES_SKILLS, SHARED_SKILLS)
    )
    return [usual_folder(environment), *in_the_home, *filter(None, [environment.path_in("OPENCODE_CONFIG")])]


def _with_files_above(agent: CodingAgent, environment: Environment, disk: Disk) -> CodingAgent:
    above = searched_folders(agent, disk)[len(agent.chain) :]
    return agent.also_reading(above, (*_OWN_NAMES, *_OTHER_NAMES))


HOST = CodingHost(
    "opencode",
    "OpenCode",
    lambda environment: environment.path_in("OPENCODE_CONFIG_DIR") or usual_folder(environment),
    own_names=_OWN_NAMES,
    other_names=_OTHER_NAMES,
    project_settings=(*CONFIG_NAMES, *(f"{OWN_FOLDER}/{name}" for name in CONFIG_NAMES)),
    elsewhere=_elsewhere,
    complete=_with_files_above,
    variable_prefixes=("OPENCODE_", "XDG_CONFIG_HOME"),
).host()
