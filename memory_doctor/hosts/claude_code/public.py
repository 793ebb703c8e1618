"""What other hosts may ask about Claude Code. They import nothing else from this package."""

from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.context import CheckContext
from memory_doctor.hosts.claude_code.agents import KIND, RULES_FOLDER, ClaudeAgent, config_folder
from memory_doctor.hosts.claude_code.body import MOST_BYTES
from memory_doctor.hosts.claude_code.import_mending import with_import_mended
from memory_doctor.hosts.claude_code.index_load import read_index
from memory_doctor.hosts.claude_code.instructions import files_in_rules
from memory_doctor.hosts.claude_code.new_index import Caption, caption_of, index_text, link_destination
from memory_doctor.hosts.claude_code.settings import project_settings, settings_in_force, user_settings
from memory_doctor.hosts.claude_code.topics import is_listable

__all__ = [
    "KIND",
    "Caption",
    "caption_of",
    "index_text",
    "is_listable",
    "link_destination",
    "with_import_mended",
]


def user_instruction_file(ctx: CheckContext) -> Path:
    """The file that Claude Code loads in every project. It need not exist."""
    return config_folder(ctx.environment) / "CLAUDE.md"


def project_rule_files(ctx: CheckContext, project: Path) -> list[Path]:
    """The instruction files in a project's rules folder."""
    files = files_in_rules(ctx.disk, project / RULES_FOLDER, lambda path: not ctx.disk.look(path).is_link)
    return sorted(file for file in files if file.suffix == ".md" and ctx.disk.look(file).is_file)


def events_hooked_to(ctx: CheckContext, program: str, project: Path | None) -> set[str]:
    """The events whose hooks mention a program, in the user's settings or the project's.

    A settings file that the host drops is passed over: Claude Code's own agents report it.
    """
    events: set[str] = set()
    for path in (
        user_settings(config_folder(ctx.environment)),
        *(project_settings(project) if project else ()),
    ):
        hooks = settings_in_force(ctx.disk, path).get("hooks")
        if isinstance(hooks, dict):
            events.update(event for event, each in hooks.items() if program in str(each).lower())
    return events


def loads_index_verbatim(agent: Agent) -> bool:
    """Whether the frontmatter and comments of this agent's index count against its limits."""
    return isinstance(agent, ClaudeAgent) and agent.role == "subagent"


def index_fits(agent: Agent, data: bytes, share: float) -> bool:
    """Whether an index would take no more than this share of any of its limits."""
    if len(data) > share * MOST_BYTES:
        return False
    load = read_index(Path("MEMORY.md"), data.decode(), verbatim=loads_index_verbatim(agent)).load
    return load.size <= share * load.limit


def is_left_by_its_project(agent: Agent) -> bool:
    """Whether this is the store of a project whose folder no longer exists."""
    return isinstance(agent, ClaudeAgent) and agent.project_gone
