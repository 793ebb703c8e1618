"""Finds hooks that print more than Claude Code passes on to the model."""

from collections.abc import Mapping

from memory_doctor.core.code import Code
from memory_doctor.core.context import CheckContext
from memory_doctor.files.parsers import Malformed, dig, parse_json
from memory_doctor.hosts.claude_code.hook_codes import OUTPUT_TOO_LONG
from memory_doctor.hosts.claude_code.hook_shapes import Hook
from memory_doctor.hosts.claude_code.hook_shell import printed_by
from memory_doctor.offsets import JS_WHITESPACE, utf16_length

_LONGEST_OUTPUT = 10_000
_FEED_THE_PROMPT = ("SessionStart", "UserPromptSubmit")


def output_fault(ctx: CheckContext, hook: Hook, variables: Mapping[str, str]) -> tuple[Code, str] | None:
    keys = hook.keys
    is_plain_command = keys["type"] == "command" and keys.get("shell", "bash") == "bash"
    if (
        hook.group.event not in _FEED_THE_PROMPT
        or not is_plain_command
        or keys.get("async")
        or keys.get("if")
    ):
        return None
    command = [keys["command"], *keys["args"]] if "args" in keys else keys["command"]
    length = utf16_length(_context_in(printed_by(ctx.disk, command, variables).strip(JS_WHITESPACE)))
    if length <= _LONGEST_OUTPUT:
        return None
    return OUTPUT_TOO_LONG, (
        f"it prints at least {length:,} characters, and past {_LONGEST_OUTPUT:,} "
        "only a short preview reaches the model"
    )


def _context_in(output: str) -> str:
    """What is meant for the model: all of plain output, and one field of a JSON object."""
    if not output.startswith("{"):
        return output
    try:
        context = dig(parse_json(output), "hookSpecificOutput", "additionalContext")
    except Malformed:  # perhaps only because a part of it is not known here
        return ""
    return context if isinstance(context, str) else ""
