"""Works out which script a hook's command runs, and whether it can run."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.core.code import Code
from memory_doctor.core.context import CheckContext
from memory_doctor.hosts.claude_code import hook_codes as codes
from memory_doctor.patterns import lazy_pattern

_INTERPRETER = lazy_pattern(r"(?:ba|z|da)?sh|python[\d.]*|node|bun|deno|ruby|perl|php|tsx|uv")
_QUOTED = lazy_pattern(r"\\.|'[^']*+'|\"(?:[^\"\\]|\\.)*+\"", re.DOTALL)
_REDIRECTION = lazy_pattern(r"\s+(?:\d|&)?>>?\s*(?:&\d|/dev/null)")
_VARIABLE = lazy_pattern(r"\$(?:\{(\w+)\}|(\w+))")
_ASSIGNMENT = lazy_pattern(r"\w+=")
# In or around these, an unquoted variable may well be safe.
_NO_SPLITTING = lazy_pattern(r"\$\(|\[\[|`|(?:^|\s)\w+=\$")
_SCRIPT = lazy_pattern(r".*(?:/|\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|rb|pl|php)\Z)")
_LONGEST_COMMAND = 4000
_SHEBANG_BYTES = 256


class Guess(Exception):
    """The command's target cannot be told without running it. The message says why."""


class OverLimit(Guess):
    """Judging the hook would pass a limit on time, memory or size."""


class ScriptFault(NamedTuple):
    code: Code
    what: str
    fix: tuple[str, ...] | None = None


def script_fault(
    ctx: CheckContext, command: str, args: Any, variables: Mapping[str, str]
) -> ScriptFault | None:
    if len(command) > _LONGEST_COMMAND:
        raise Guess("it is a shell program")
    if isinstance(args, list):  # run with no shell, so nothing is split
        words = [command, *map(str, args)]
    else:
        bare = _QUOTED.sub("_", _REDIRECTION.sub("", command))
        for braced, plain in _VARIABLE.findall("" if _NO_SPLITTING.search(command) else bare):
            if " " in variables.get(braced or plain, ""):
                return ScriptFault(codes.PATH_UNQUOTED, f"${braced or plain} is unquoted and holds a space")
        words = _words(command, bare)
    written, is_direct = _script_of(words)
    path = _resolved(ctx, written, variables)
    entry = ctx.disk.look(path)
    if entry.target is None and (why := ctx.why_unseen(path)):
        raise Guess(why)
    if entry.target is None and (entry.is_missing or entry.is_link) and ctx.disk.can_see(path):
        return ScriptFault(codes.SCRIPT_MISSING, f"its script {path.name} does not exist")
    if entry.target is None:
        raise Guess("its script cannot be looked up")
    return _direct_call_fault(ctx, path, entry.is_file, entry.target.mode) if is_direct else None


def _words(command: str, bare: str) -> list[str]:
    if re.search(r"[;|&<>()\n*?]", bare.strip()) or "$(" in command or "`" in command:
        raise Guess("it is a shell program, whose target would be a guess")
    try:
        words = shlex.split(_REDIRECTION.sub("", command))
    except ValueError:
        raise Guess("its quotes do not pair up") from None
    while words and (_ASSIGNMENT.match(words[0]) or words[0] in ("env", "exec", "/usr/bin/env")):
        del words[0]
    return words


def _script_of(words: list[str]) -> tuple[str, bool]:
    """The script, and whether it is called directly and not through an interpreter."""
    program = words[0] if words else ""
    if _INTERPRETER.fullmatch(os.path.basename(program)):
        script = next((word for word in words[1:] if word not in ("run", "-u", "-eu", "--script")), "-")
        if not script.startswith("-") and _SCRIPT.match(script):
            return script, False
    elif "/" in program:
        return program, True
    raise Guess("it runs a program from the host's PATH, or inline code")


def _resolved(ctx: CheckContext, written: str, variables: Mapping[str, str]) -> Path:
    if "$" in _VARIABLE.sub(lambda match: "" if (match[1] or match[2]) in variables else "$", written):
        raise Guess("its path needs a variable whose value is not known here")
    text = _VARIABLE.sub(lambda match: variables[match[1] or match[2]], written)
    project = variables.get("CLAUDE_PROJECT_DIR")
    if not text.startswith(("/", "~/")) and project is None:
        raise Guess("its path is relative to whichever project is open")
    return ctx.environment.expand(text, Path(project or "/"))


def _direct_call_fault(ctx: CheckContext, path: Path, is_file: bool, mode: int) -> ScriptFault | None:
    if not is_file:
        return ScriptFault(codes.SCRIPT_NOT_RUNNABLE, f"{path.name} is not a file")
    if not mode & 0o111:
        fix = ("chmod", "u+x", str(path)) if ctx.namer.is_public(path) else None
        return ScriptFault(codes.SCRIPT_NOT_RUNNABLE, f"{path.name} has no execute bit", fix)
    shebang = ctx.disk.start_of(path, _SHEBANG_BYTES, follow=True).partition(b"\n")[0]
    if not shebang.startswith(b"#!"):
        return None  # a binary, or a script that the shell then runs itself
    if shebang.endswith(b"\r"):
        return ScriptFault(codes.SCRIPT_NOT_RUNNABLE, f"the first line of {path.name} ends in CRLF")
    if _lacks_interpreter(ctx, os.fsdecode(shebang[2:]).split()):
        return ScriptFault(
            codes.SCRIPT_NOT_RUNNABLE, f"the interpreter that {path.name} names does not exist"
        )
    return None


def _lacks_interpreter(ctx: CheckContext, words: list[str]) -> bool:
    if not words or not words[0].startswith("/") or not ctx.disk.can_see(words[0]):
        return False
    if why := ctx.why_programs_are_unseen:
        raise Guess(f"its interpreter was not looked for, as {why}")
    if ctx.disk.look(words[0]).target is None:
        return True
    name = next((word for word in words[1:] if not word.startswith("-") and "=" not in word), None)
    if os.path.basename(words[0]) != "env" or name is None:
        return False
    folders = [*ctx.environment.variables.get("PATH", os.defpath).split(os.pathsep), "/usr/local/bin"]
    if any(ctx.disk.look(os.path.join(folder, name)).is_file for folder in folders if folder):
        return False
    if _INTERPRETER.fullmatch(name):  # version managers put these on the host's PATH, and not on a service's
        raise Guess(f"{name} is not on the doctor's PATH, but may be on the host's")
    return True
