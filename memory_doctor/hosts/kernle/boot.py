"""Whether the agent is told to use its stack: the instruction file, and the host's hook."""

import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.commands import Command
from memory_doctor.core.code import Code, declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.core.steps import Blocked, Outcome, Skipped, Unread
from memory_doctor.hosts.claude_code import public as claude_code
from memory_doctor.hosts.openclaw import public as openclaw
from memory_doctor.notes.tree import note_text, read_note
from memory_doctor.terms import Severity

_INSTRUCTIONS = """## Memory (Kernle)

- When a session starts, run `{kernle} load`, and then `{kernle} anxiety`.
- On every message, run `{kernle} anxiety -b`.
- Before the session ends, run `{kernle} checkpoint save "what you were doing"`.
"""
_ADVICE = "Add these lines to the instruction file:\n\n" + _INSTRUCTIONS.format(kernle="kernle -s STACK")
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
        # As Kernle's own doctor seeks it: anywhere, and not only in a heading.
        r"##\s*(?:memory|kernle|every\s+session|boot\s*sequence)",
    ),
)
HOOKS = declare(
    "kernle.hooks",
    "info",
    "Neither Claude Code nor OpenClaw has Kernle's hooks in full, so nothing loads the stack by itself.",
    "Run `kernle setup claude-code` or `kernle setup openclaw`.",
)


def examine_instructions(ctx: CheckContext) -> Iterator[Outcome]:
    project, disk = ctx.agent.project, ctx.disk
    if project is None:
        raise Skipped("no project is known; set `project` for this agent in the doctor's settings")
    if not disk.look(project).is_directory:
        yield Problem(INSTRUCTION_FILE, "The project's folder does not exist.", project)
        return
    own = [path for name in _INSTRUCTION_FILES if disk.look(path := project / name).exists]
    own += claude_code.project_rule_files(ctx, project)
    texts = [_text_of(ctx, path) for path in own]
    if None in texts:
        yield from (Unread(path) for path, text in zip(own, texts, strict=True) if text is None)
        raise Blocked("an instruction file cannot be read")
    text = "\n".join(filter(None, [*texts, _text_of(ctx, claude_code.user_instruction_file(ctx))]))
    lacking = [(code, what) for code, what, pattern in _WANTED if not pattern.search(text)]
    creations = _new_file(ctx, project, own)
    if not own and len(lacking) == len(_WANTED):
        yield Problem(INSTRUCTION_FILE, "The project has no instruction file.", project, creations=creations)
        return
    for code, what in lacking:
        yield Problem(code, f"The instructions lack {what}.", own[0] if own else project, creations=creations)


def examine_hooks(ctx: CheckContext) -> Iterator[Problem]:
    hooked = claude_code.events_hooked_to(ctx, "kernle", ctx.agent.project)
    events = hooked.intersection(_HOOKED_EVENTS)
    if len(events) == len(_HOOKED_EVENTS) or openclaw.is_hook_enabled(ctx, "kernle-load"):
        return
    missing = ", ".join(event for event in _HOOKED_EVENTS if event not in events)
    yield Problem(
        HOOKS, f"Claude Code lacks Kernle's hooks for {missing}." if events else "No host has Kernle's hooks."
    )


def _text_of(ctx: CheckContext, path: Path) -> str | None:
    """The text of an instruction file, or None if it cannot be read."""
    entry = ctx.disk.look(path)
    note = read_note(ctx.disk, entry, ctx.agent.workspace, ctx.owner)
    if note and note.facts:
        return note_text(ctx.disk, note)
    return "" if entry.is_directory else None


def _new_file(ctx: CheckContext, project: Path, existing: list[Path]) -> tuple[Creation, ...]:
    """Propose a file with Kernle's instructions.

    Beside existing instructions it is a rules file, since a new CLAUDE.md would hide an AGENTS.md.
    """
    uses_claude = any(ctx.disk.look(project / name).exists for name in ("CLAUDE.md", ".claude"))
    target = project / ".claude" / "rules" / "kernle.md" if existing else project / "CLAUDE.md"
    if (existing and not uses_claude) or not ctx.disk.look(target).is_missing:
        return ()
    text = _INSTRUCTIONS.format(kernle=Command.of("kernle", "-s", ctx.agent.partition))
    return (
        Creation(
            target, f"Create {target.name} with Kernle's instructions.", Content.of(text.encode()), project
        ),
    )
