"""Whether the agent is told to use its stack: the instruction file, and the host's hook."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memory_doctor.commands import shell_command
from memory_doctor.core.code import Code, declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.examine.examination import Examination, Skipped
from memory_doctor.hosts.claude_code.agents import config_folder
from memory_doctor.hosts.claude_code.instructions import rule_files
from memory_doctor.hosts.claude_code.settings import project_settings, read_settings, user_settings
from memory_doctor.hosts.openclaw.config import BadConfig, read_config
from memory_doctor.hosts.openclaw.installs import find_installs
from memory_doctor.hosts.openclaw.releases import OPENCLAW
from memory_doctor.models.validation import Severity
from memory_doctor.scan.documents import Malformed, dig
from memory_doctor.scan.notes import note_text, read_note

_INSTRUCTIONS = """## Memory (Kernle)

- When a session starts, run `{kernle} load`, and then `{kernle} anxiety`.
- On every message, run `{kernle} anxiety -b`.
- Before the session ends, run `{kernle} checkpoint save "what you were doing"`.
"""
_ADVICE = "Use the proposed repair, or add these lines to the instruction file:\n\n" + _INSTRUCTIONS.format(
    kernle="kernle -s STACK"
)
_COMMAND = r"kernle(?:_|\s+(?:(?:-[sa]|--stack)[\s=]+\S{1,200}\s+)?)"
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".cursorrules", ".clinerules")
_HOOKED_EVENTS = ("SessionStart", "PreToolUse", "PreCompact", "SessionEnd")


def _instruction(name: str, severity: Severity, what: str, pattern: str) -> tuple[Code, str, re.Pattern[str]]:
    level = "requires" if severity == "warn" else "recommends"
    code = declare(
        f"kernle.{name}", severity, f"The instruction file lacks {what}, which Kernle {level}.", _ADVICE
    )
    return code, what, re.compile(pattern, re.IGNORECASE)


INSTRUCTION_FILE = declare(
    "kernle.instruction_file",
    "warn",
    "The project has no instruction file, so the agent never loads its stack.",
    _ADVICE,
)
_WANTED = (
    _instruction("load_instruction", "warn", "the instruction to load the stack", f"{_COMMAND}load"),
    _instruction("anxiety_instruction", "warn", "the health check", rf"{_COMMAND}anxiety|health\s*check"),
    _instruction(
        "per_message_health",
        "info",
        "a health check on each message",
        r"(?:every\s+|per.?|health\s+check.{1,200})message|before\s+(?:processing|any)\s+request|anxiety\s+-b",
    ),
    _instruction(
        "checkpoint_instruction", "info", "the instruction to save a checkpoint", f"{_COMMAND}checkpoint"
    ),
    _instruction(
        "memory_section",
        "info",
        "a section on memory",
        r"##\s*(?:memory|kernle|every\s+session|boot\s*sequence)",
    ),
)
HOOKS = declare(
    "kernle.hooks",
    "info",
    "Neither Claude Code nor OpenClaw has Kernle's hooks in full, so nothing loads the stack by itself.",
    "Run `kernle setup claude-code` or `kernle setup openclaw`.",
)


def examine_instructions(exam: Examination) -> Iterator[Problem]:
    project, disk = exam.agent.project, exam.disk
    if project is None:
        raise Skipped("no project is known; set `project` for this agent in the doctor's settings")
    if not disk.look(project).is_directory:
        yield Problem(INSTRUCTION_FILE, "The project's folder does not exist.", project)
        return
    own = [path for name in _INSTRUCTION_FILES if disk.look(path := project / name).exists]
    own += rule_files(exam, project / ".claude")
    texts = [_text_of(exam, path) for path in own]
    if None in texts:
        raise Skipped("an instruction file cannot be read")
    text = "\n".join(filter(None, [*texts, _text_of(exam, config_folder(exam.environment) / "CLAUDE.md")]))
    lacking = [(code, what) for code, what, pattern in _WANTED if not pattern.search(text)]
    creations = _new_file(exam, project, own)
    if not own and len(lacking) == len(_WANTED):
        yield Problem(INSTRUCTION_FILE, "The project has no instruction file.", project, creations=creations)
        return
    for code, what in lacking:
        yield Problem(code, f"The instructions lack {what}.", own[0] if own else project, creations=creations)


def examine_hooks(exam: Examination) -> Iterator[Problem]:
    project = exam.agent.project
    events: set[str] = set()
    for path in (
        user_settings(config_folder(exam.environment)),
        *(project_settings(project) if project else ()),
    ):
        with suppress(Malformed, OSError):  # the Claude Code agents report a broken file
            hooks = read_settings(exam.disk, path).get("hooks")
            events.update(event for event in _HOOKED_EVENTS if "kernle" in str(dig(hooks, event)).lower())
    if len(events) == len(_HOOKED_EVENTS) or _openclaw_loads_it(exam):
        return
    missing = ", ".join(event for event in _HOOKED_EVENTS if event not in events)
    yield Problem(
        HOOKS, f"Claude Code lacks Kernle's hooks for {missing}." if events else "No host has Kernle's hooks."
    )


def _text_of(exam: Examination, path: Path) -> str | None:
    entry = exam.disk.look(path)
    note = read_note(exam.disk, entry, exam.agent.workspace, exam.owner)
    if note and note.facts:
        return note_text(exam.disk, note)
    return "" if entry.is_directory else None


def _new_file(exam: Examination, project: Path, existing: list[Path]) -> tuple[Creation, ...]:
    """A CLAUDE.md beside an AGENTS.md would hide it from Claude Code, so that takes a rules file."""
    uses_claude = any(exam.disk.look(project / name).exists for name in ("CLAUDE.md", ".claude"))
    target = project / ".claude" / "rules" / "kernle.md" if existing else project / "CLAUDE.md"
    if (existing and not uses_claude) or not exam.disk.look(target).is_missing:
        return ()
    text = _INSTRUCTIONS.format(kernle=shell_command(["kernle", "-s", exam.agent.partition]))
    return (
        Creation(
            target, f"Create {target.name} with Kernle's instructions.", Content.of(text.encode()), project
        ),
    )


def _openclaw_loads_it(exam: Examination) -> bool:
    for install in find_installs(OPENCLAW, exam.environment, exam.disk):
        with suppress(BadConfig):
            config = read_config(install, exam.environment, exam.disk)
            entry: Any = config.get("hooks", "internal", "entries", "kernle-load")
            folders = (
                install.state / "hooks",
                install.home / ".config/openclaw/hooks",
                install.home / "openclaw/src/hooks/bundled",
            )
            if dig(entry, "enabled") and any(
                exam.disk.look(folder / "kernle-load").target for folder in folders
            ):
                return True
    return False
