"""Finds the scripts and targets that a piece of shell runs. A doubtful command is passed over."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memory_doctor.patterns import lazy_pattern

Runner = Literal["npm", "make", "just"]

# A comment, or one command up to the next operator. Quoted text belongs to its command.
_COMMAND = lazy_pattern(r"""#.*+|(?:"[^"]*+"|'[^'\n]*+'|\\\n|[^\s;&|#]|[ \t](?!#))++""")
_ASSIGNMENT = lazy_pattern(r"\w+=")
_NAME = lazy_pattern(r"[a-z][A-Za-z0-9_-]{0,40}(?::[A-Za-z0-9_-]{1,40}){0,5}")
_PLACEHOLDER = lazy_pattern(
    r"(?:^|[:_-])(?:foo|bar|baz|[xyz]+|my|your|some|something|name|[A-Z_]+)(?:$|[:_-])"
    r"|^(?:script|target|task|command|cmd|recipe)s?$"
)
# npm runs these without a script of that name.
_BUILT_IN = ("env", "start", "restart")
_WORKSPACE_FLAGS = ("-r", "--recursive", "-w", "--workspace-root", "-s", "--silent")
_FILTERS = ("--filter", "-F", "--workspace")


class Script(NamedTuple):
    """A script or target. `npm` stands for every runner of package.json's scripts."""

    runner: Runner
    name: str
    # Where the commands before it have gone with `cd`, or nothing.
    folder: str = ""


def scripts_in(code: str, *, may_be_prose: bool) -> Iterator[tuple[Script, int]]:
    """Each script with the offset of its command."""
    folder = ""
    for command in _COMMAND.finditer(code):
        words = command[0].split()
        start = next((at for at, word in enumerate(words) if word != "$" and not _ASSIGNMENT.match(word)), 0)
        program, *arguments = words[start:] or [""]
        if program in ("cd", "pushd"):
            folder = posixpath.normpath(arguments[0]) if arguments else "~"
        for runner, name in _run_by(program, arguments, may_be_prose):
            if _NAME.fullmatch(name) and not _PLACEHOLDER.search(name):
                yield Script(runner, name, folder), command.start()


def _run_by(program: str, arguments: list[str], may_be_prose: bool) -> list[tuple[Runner, str]]:
    if program in ("npm", "pnpm", "yarn", "bun"):
        name = _package_script(program, arguments)
        return [("npm", name)] if name else []
    words = [each for each in arguments if not _ASSIGNMENT.match(each) and not re.fullmatch(r"-j\d*", each)]
    # "make sure that" and "just run it" are English.
    if may_be_prose and len(words) > 1:
        return []
    if program == "make" and all(map(_NAME.fullmatch, words)):
        return [("make", word) for word in words]
    return [("just", words[0])] if program == "just" and words and ":" not in words[0] else []


def _package_script(program: str, arguments: list[str]) -> str | None:
    pending, words = iter(arguments), []
    for word in pending:
        if word in _FILTERS:
            next(pending, None)
        elif word not in _WORKSPACE_FLAGS and word.partition("=")[0] not in _FILTERS:
            words.append(word)
    says_run = words[:1] in (["run"], ["run-script"])
    name = next(iter(words[says_run:]), None)
    if name is None or name in _BUILT_IN or {"--if-present", "--prefix", "--cwd", "--dir", "-C"} & set(words):
        return None
    # Any other form also runs a subcommand or a dependency's program, whose names have no colon.
    return name if (says_run and program in ("npm", "pnpm")) or (":" in name and program != "npm") else None
