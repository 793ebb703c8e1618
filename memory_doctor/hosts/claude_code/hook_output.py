"""Finds hooks that print more than Claude Code passes on to the model."""

import os
import shlex
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import groupby, takewhile
from string import Template

from memory_doctor.core.code import Code
from memory_doctor.core.context import CheckContext
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig, parse_json
from memory_doctor.hosts.claude_code.hook_codes import OUTPUT_TOO_LONG
from memory_doctor.hosts.claude_code.hook_shapes import Hook
from memory_doctor.offsets import JS_WHITESPACE, utf16_length
from memory_doctor.path_map import PathMap
from memory_doctor.patterns import lazy_pattern

_LONGEST_OUTPUT = 10_000
_FEED_THE_PROMPT = ("SessionStart", "UserPromptSubmit")
_SEPARATORS = (";", "&&", "\n")
_OPERATORS = "();<>|&\n"
_HOME = lazy_pattern(r"\A~(?=/)")
_HARMLESS = lazy_pattern(r" 2> ?/dev/null| 2>&1|\|\| ?true\b")
_SINGLE_QUOTED = lazy_pattern(r"'[^']*'")
_QUOTED = lazy_pattern(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*+"?""")
# Reading stops after this much, which is far past the limit.
_MOST_BYTES = 100 * _LONGEST_OUTPUT
_LONGEST_COMMAND = 2 * _LONGEST_OUTPUT
_LONGEST_PATTERN = 255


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
    printed = printed_by(ctx.disk, command, variables, ctx.agent.paths)
    length = utf16_length(_text_for_the_model(printed.strip(JS_WHITESPACE)))
    if length <= _LONGEST_OUTPUT:
        return None
    return OUTPUT_TOO_LONG, (
        f"it prints at least {length:,} characters, and past {_LONGEST_OUTPUT:,} "
        "only a short preview reaches the model"
    )


def _text_for_the_model(output: str) -> str:
    """What is meant for the model: all of plain output, and one field of a JSON object."""
    if not output.startswith("{"):
        return output
    try:
        text = dig(parse_json(output), "hookSpecificOutput", "additionalContext")
    except Malformed:  # perhaps only because a part of it is not known here
        return ""
    return text if isinstance(text, str) else ""


def printed_by(disk: Disk, command: str | list[str], variables: Mapping[str, str], paths: PathMap) -> str:
    """What a command is sure to print, if it is a row of plain `cat`s and `echo`s. Nothing is run."""
    commands = [command] if isinstance(command, list) else _plain_commands(command, variables)
    # Only a shell expands a star, and only outside quotes.
    expands = isinstance(command, str) and not any("*" in each for each in _QUOTED.findall(command))
    printed = ""
    for program, *arguments in commands:
        if program == "echo":
            printed += " ".join(each for each in arguments if each not in ("-e", "-n")) + "\n"
            continue
        for path in _files(disk, arguments, variables, paths, expands) if program == "cat" else [None]:
            if path is None or len(printed) > _MOST_BYTES:
                return printed  # the rest may not run
            printed += disk.start_of(path, _MOST_BYTES, follow=True).decode(errors="replace")
    return printed


def _plain_commands(line: str, variables: Mapping[str, str]) -> list[list[str]]:
    """The words of each command before any `||`, or none where there is more syntax than known variables."""
    if len(line) > _LONGEST_COMMAND or "`" in line or _may_quote_a_variable(line):
        return []
    lexer = shlex.shlex(_HARMLESS.sub("", line), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split = " \t", True
    try:
        sure = takewhile(lambda word: word != "||", lexer)
        words = [Template(_HOME.sub("${HOME}", word)).substitute(variables) for word in sure]
    except (KeyError, ValueError):
        return []
    if any(word and not word.strip(_OPERATORS) and word not in _SEPARATORS for word in words):
        return []
    return [list(run) for is_separator, run in groupby(words, _SEPARATORS.__contains__) if not is_separator]


def _may_quote_a_variable(line: str) -> bool:
    return "$" in line and ("\\" in line or any("$" in quoted for quoted in _SINGLE_QUOTED.findall(line)))


def _files(
    disk: Disk, arguments: list[str], variables: Mapping[str, str], paths: PathMap, expands: bool
) -> Iterator[str | None]:
    """The files that these arguments name, with None for an argument that names none."""
    for argument in arguments:
        folder, pattern = os.path.split(os.path.join(variables.get("CLAUDE_PROJECT_DIR", ""), argument))
        folder = str(paths.outside(folder)) if os.path.isabs(folder) else folder
        names = [pattern]
        if expands and "*" in pattern and os.path.isabs(folder):
            visible = sorted(name for name in disk.names_or_none(folder) if not name.startswith("."))
            names = [name for name in visible if fnmatchcase(name, pattern[:_LONGEST_PATTERN])] or names
        for path in (os.path.join(folder, name) for name in names):
            yield path if os.path.isabs(path) and disk.look(path).is_file else None
