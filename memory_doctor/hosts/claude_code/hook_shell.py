"""Reads a plain shell command to tell what it is sure to print. Nothing is run.

It follows `cat`, `head`, `tail` and `echo`, variables, file tests, `if`, `for` and small scripts. Any other
program counts as printing nothing, and any other syntax ends the reading, so the result is a lower bound.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from memory_doctor.files.disk import Disk
from memory_doctor.patterns import lazy_pattern

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)"
_PIECE = rf"""{_SUBSTITUTION}|\\.|'[^']*+'|"(?:{_SUBSTITUTION}|[^"\\]|\\.)*+"|[^\s;&|<>()'"\\`]"""
_TOKEN = lazy_pattern(rf"#[^\n]*+|2>>?[ ]*+(?:&1|/dev/null)|&&|\|\||[<>]&?|(?:{_PIECE})++|\S|\n", re.DOTALL)
_REFERENCE = r"\$\{[^{}]*+\}|\$\w++"
_WORD_PIECE = lazy_pattern(rf"{_REFERENCE}|{_PIECE}", re.DOTALL)
_EXPANSION = lazy_pattern(rf"{_SUBSTITUTION}|{_REFERENCE}|\\.|.", re.DOTALL)
_VARIABLE = lazy_pattern(r"\$(\w+)|\$\{(\w+)(?::?-.*)?\}")
_SHELL = lazy_pattern(r"(?:ba|z|da)?sh")
_SHEBANG = lazy_pattern(r"#![^\n]*[/ ](?:ba|z|da)?sh\b")
_NOT_FOLLOWED = {"exit", "exec", "return", "break", "continue", "case", "while", "until", "function", "eval"}
_MOST_STEPS = 5000
_MOST_DEPTH = 12
_MOST_BYTES = 500_000
_LONGEST_PROGRAM = 20_000

# Whether a command succeeds, or None where that cannot be told.
Status = bool | None


class _Stop(Exception):
    """What follows cannot be told by reading."""


@dataclass
class _Budget:
    steps: int = _MOST_STEPS
    characters: int = 4 * _MOST_BYTES

    def spend(self, text: str = "") -> str:
        self.steps -= 1
        self.characters -= len(text)
        if self.steps < 0 or self.characters < 0:
            raise _Stop
        return text


def printed_by(disk: Disk, command: str | list[str], variables: Mapping[str, str]) -> str:
    """What a command line, or a list of arguments, is sure to print in the folder CLAUDE_PROJECT_DIR."""
    shell = _Shell(disk, dict(variables), _Budget())
    if "CLAUDE_PROJECT_DIR" in variables:
        shell.variables["PWD"] = variables["CLAUDE_PROJECT_DIR"]
    if isinstance(command, list):
        command = " ".join(f'"{word}"' if '"' not in word else "$?" for word in command)
    return shell.output_of(command)


@dataclass
class _Shell:
    disk: Disk
    variables: dict[str, str]
    budget: _Budget
    depth: int = 0
    printed: str = ""

    def output_of(self, program: str) -> str:
        """What a program prints in a shell of its own."""
        inner = _Shell(self.disk, dict(self.variables), self.budget, self.depth + 1)
        if len(program) <= _LONGEST_PROGRAM:
            tokens = _TOKEN.findall(program.replace("\\\n", " "))
            with suppress(_Stop):
                inner._block([token for token in reversed(tokens) if not token.startswith(("#", "2>"))], True)
        return inner.printed

    def _block(self, tokens: list[str], runs: Status, *ends: str) -> Status:
        """Take commands off the end of `tokens`, up to one of `ends`. `runs` says if they run."""
        self.depth += 1
        status: Status = True
        gate = runs
        while tokens and tokens[-1] not in ends:
            self.budget.spend()
            if self.depth > _MOST_DEPTH:
                raise _Stop
            if tokens[-1] in ("&&", "||"):
                wanted = tokens.pop() == "&&"
                gate = _both(runs, None if status is None else status == wanted)
            elif tokens[-1] in (";", "\n"):
                tokens.pop()
            else:
                result = self._command(tokens, gate)
                status, gate = status if gate is False else gate and result, runs
        self.depth -= 1
        return status

    def _command(self, tokens: list[str], runs: Status) -> Status:
        before = self.printed
        words = [tokens.pop()]
        if words[0] in ("if", "for", "{", "("):
            self._compound(words[0], tokens, runs)
            words = ["true"]
        while tokens and tokens[-1] not in (";", "\n", "&&", "||", ")"):
            words.append(tokens.pop())
        if words[:2] == ["cat", "<"]:
            del words[1]
        if {"|", ">", ">&", "<", "<&", "&", "("} & {*words}:  # its output goes elsewhere
            self.printed = before
            if words.count("<") > 1 or {"(", "exec", "while"} & {*words}:
                raise _Stop
            return None
        if words[0] in _NOT_FOLLOWED and (runs is not False or words[0] not in ("exit", "continue")):
            raise _Stop
        if runs is None:
            self.variables.pop("PWD" if words[0] == "cd" else words[-1].partition("=")[0], None)
        return self._simple(words) if runs else None

    def _compound(self, opener: str, tokens: list[str], runs: Status) -> None:
        before = self.printed
        try:
            if opener == "if":
                self._if(tokens, runs)
            elif opener == "for":
                self._for(tokens, runs)
            else:
                self._block(tokens, runs, "}", ")")
            _take(tokens)
        except _Stop:
            self.printed = before  # the whole of it may yet be sent elsewhere
            raise

    def _if(self, tokens: list[str], runs: Status) -> None:
        holds = self._block(tokens, runs, "then")
        _take(tokens)
        self._block(tokens, _both(runs, holds), "elif", "else", "fi")
        otherwise = _both(runs, None if holds is None else not holds)
        while tokens[-1:] != ["fi"]:
            if _take(tokens) == "elif":
                self._block(tokens, _both(otherwise, None), "then")
                _take(tokens)
                otherwise = _both(otherwise, None)
            self._block(tokens, otherwise, "elif", "else", "fi")

    def _for(self, tokens: list[str], runs: Status) -> None:
        if tokens[-2:-1] != ["in"]:
            raise _Stop
        name, _, *words = _take(tokens), _take(tokens), *iter(lambda: _take(tokens), "do")
        for value in self._values([word for word in words if word not in (";", "\n")]) if runs else ():
            self._assign(name, value)
            self._block(list(tokens), True, "done")
        self._block(tokens, False, "done")

    def _simple(self, words: list[str]) -> Status:
        name, equals, value = words[-1].partition("=")
        if equals and name.isidentifier() and words[:-1] in ([], ["export"], ["readonly"]):
            self._assign(name, self._expand(value))
            return True
        program, *arguments = self._values(words) or [None]
        name = os.path.basename(program or "")
        if name in ("[", "[[", "test"):
            return self._test([each for each in arguments if each not in ("]", "]]")])
        if name in ("cat", "head", "tail"):
            return self._print_files(name, arguments)
        if name == "echo" or (name == "printf" and arguments[:1] in (["%s"], ["%s\\n"])):
            shown = arguments[name == "printf" or arguments[:1] in (["-e"], ["-n"]) :]
            self.printed += " ".join(filter(None, shown)) + "\n"
        elif name == "pwd":
            self.printed += self.variables.get("PWD", "")
        elif name == "cd":
            self._assign("PWD", self._path(arguments[0]) if arguments else None)
            return self._test(["-d", "."])
        elif _SHELL.fullmatch(name) and arguments:
            source = arguments[-1] if arguments[0] in ("-c", "-lc") else self._read(arguments[0])
            self.printed += self.output_of(source or "")
        elif program and "/" in program and _SHEBANG.match(script := self._read(program) or ""):
            self.printed += self.output_of(script)
        return True if name in ("echo", "true", ":") else None

    def _print_files(self, program: str, arguments: list[str | None]) -> Status:
        lines = None
        if program != "cat":
            option = re.fullmatch(r"-(?:n ?)?(\d{1,9})", " ".join(filter(None, arguments[:-1])))
            if not option or not int(option[1]):
                return None
            lines = slice(int(option[1])) if program == "head" else slice(-int(option[1]), None)
            arguments = arguments[-1:]
        texts = [self._read(each) for each in arguments if each != "--"]
        for text in filter(None, texts):
            self.printed += "".join(text.splitlines(keepends=True)[lines]) if lines else text
        found = [self._test(["-f", each]) for each in arguments]
        return False if False in found else None if None in texts else True

    def _test(self, words: list[str | None]) -> Status:
        if words[:1] == ["!"] and len(words) == 3:
            holds = self._test(words[1:])
            return None if holds is None else not holds
        if len(words) == 2 and words[0] in ("-n", "-z") and words[1]:
            return words[0] == "-n"
        path = self._path(words[1]) if len(words) == 2 else None
        if path is None or words[0] not in ("-e", "-f", "-r", "-s", "-d"):
            return None
        entry = self.disk.look(path)
        return {"-d": entry.is_directory, "-f": entry.is_file}.get(words[0], entry.target is not None)

    def _values(self, words: list[str]) -> list[str | None]:
        """The words as the shell would pass them on, with None for one that is not known."""
        return [each for word in words for each in self._matches(word, self._expand(word))]

    def _matches(self, word: str, value: str | None) -> Iterator[str | None]:
        path = self._path(value) if "*" in re.split("[\"']", word)[-1] else None
        if path is None:
            yield value
            return
        folder, pattern = os.path.split(path)
        for name in sorted(self.disk.names_or_none(folder)):
            if not self.budget.spend(name).startswith(".") and fnmatchcase(name, pattern[:255]):
                yield os.path.join(folder, name)

    def _expand(self, word: str) -> str | None:
        parts: list[str | None] = []
        self.budget.spend(word)
        for piece in _WORD_PIECE.findall(re.sub("^~(?=/|$)", "${HOME}", word)):
            if piece.startswith("'"):
                parts.append(piece[1:-1])
            else:
                parts += map(self._value_of, _EXPANSION.findall(piece[1:-1] if piece[0] == '"' else piece))
        return None if None in parts else "".join(filter(None, parts))

    def _value_of(self, piece: str) -> str | None:
        if piece.startswith("$("):
            return self.budget.spend(self.output_of(piece[2:-1]).rstrip("\n")) or None
        if variable := _VARIABLE.fullmatch(piece):
            value = self.variables.get(variable[1] or variable[2])
            return value and self.budget.spend(value)
        if piece.startswith("$"):
            return None
        return piece[1] if piece[0] == "\\" and piece[1:] in (*' "$\\',) else piece

    def _assign(self, name: str, value: str | None) -> None:
        self.variables.pop(name, None)
        if value is not None:
            self.variables[name] = value

    def _path(self, written: str | None) -> str | None:
        path = os.path.join(self.variables.get("PWD", ""), written) if written else ""
        return path if path.startswith("/") else None

    def _read(self, written: str | None) -> str | None:
        if path := self._path(written):
            with suppress(OSError), self.disk.open(path, follow=True) as stream:
                return self.budget.spend(stream.read(_MOST_BYTES).decode(errors="replace"))
        return None


def _take(tokens: list[str]) -> str:
    if not tokens:
        raise _Stop
    return tokens.pop()


def _both(first: Status, second: Status) -> Status:
    return False if False in (first, second) else first and second
