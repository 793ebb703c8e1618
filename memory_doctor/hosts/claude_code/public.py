"""What other hosts may ask about Claude Code. They import nothing else from this package."""

from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.hosts.claude_code.agents import RULES_FOLDER, config_folder
from memory_doctor.hosts.claude_code.settings import project_settings, settings_in_force, user_settings
from memory_doctor.instructions.rule_folders import files_in_rules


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
