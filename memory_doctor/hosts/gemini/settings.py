"""Reads Gemini CLI's settings, and says whether it trusts a folder."""

import codecs
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.layers import Layer, last_set
from memory_doctor.files.parsers import Malformed, check_size, dig, parse_json, read_document
from memory_doctor.patterns import lazy_pattern

USUAL = "GEMINI.md"
_STRING_OR_COMMENT = lazy_pattern(r'(?s)("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)')
_TRUST_LEVELS = ("TRUST_FOLDER", "TRUST_PARENT", "DO_NOT_TRUST")


def home_of(environment: Environment) -> Path:
    return environment.path_in("GEMINI_CLI_HOME") or environment.home


def state_folder(environment: Environment) -> Path:
    return home_of(environment) / ".gemini"


@dataclass(frozen=True)
class Settings:
    """The user's file, and then that of a trusted start folder. The last that sets a key decides."""

    layers: tuple[Layer, ...]
    is_trusted: bool = True

    def get(self, key: str) -> Any:
        return last_set(self.layers, key)

    def joined(self, key: str) -> list[str]:
        """A list to which each file adds."""
        return [each for layer in self.layers for each in strings_in(dig(layer.values, *key.split(".")))]

    @property
    def names(self) -> list[str]:
        """The names of the instruction files, in order. The setting adds to GEMINI.md."""
        named = filter(None, map(str.strip, strings_in(self.get("context.fileName"))))
        return list(dict.fromkeys([*map(os.path.normpath, named), USUAL]))

    @property
    def root_markers(self) -> list[str]:
        markers = self.get("context.memoryBoundaryMarkers")
        markers = [".git"] if markers is None else strings_in(markers)
        return [each for each in markers if not os.path.isabs(each) and ".." not in each]


def strings_in(value: Any) -> list[str]:
    """A string, or those in a list."""
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str) and each.isprintable()]


def parse_settings(text: str) -> dict[str, Any]:
    """Parse a JSON object that may have comments, but no trailing comma."""
    check_size(text)
    values = parse_json(
        _STRING_OR_COMMENT.sub(lambda each: each[1] or " " + "\n" * each[0].count("\n"), text)
    )
    if not isinstance(values, dict):
        raise Malformed("not a JSON object")
    return values


def parse_trust(text: str) -> dict[str, Any]:
    rules = parse_settings(text)
    if any(level not in _TRUST_LEVELS for level in rules.values()):
        raise Malformed(f"of the wrong shape: each value must be one of {', '.join(_TRUST_LEVELS)}")
    return rules


def read_layer(disk: Disk, path: Path, parse: Callable[[str], dict[str, Any]] = parse_settings) -> Layer:
    """Raises `Malformed` or `OSError`."""
    if disk.look(path).target is None:
        return Layer(path, {})
    if disk.start_of(path, len(codecs.BOM_UTF8), follow=True) == codecs.BOM_UTF8:
        raise Malformed("saved with a byte order mark", 1)
    return Layer(path, read_document(disk, path, parse))


def trust_file(environment: Environment) -> Path:
    named = environment.path_in("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    return named or state_folder(environment) / "trustedFolders.json"


def trust_by_switch(environment: Environment, user: Layer) -> bool | None:
    """The trust in every folder, where a variable or a setting decides it."""
    variable = environment.variables.get("GEMINI_CLI_TRUST_WORKSPACE")
    if variable == "false" or environment.variables.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    is_off = dig(user.values, "security", "folderTrust", "enabled") is False
    return True if variable == "true" or is_off else None


def trust_by_rules(disk: Disk, rules: Layer, folder: Path) -> bool:
    """The longest rule that covers a folder decides. With none, Gemini CLI asks, and a yes is assumed."""
    covering = (
        path
        for path, level in rules.values.items()
        if strings_in(path)
        and os.path.isabs(path)
        and is_within(folder, disk.real(os.path.dirname(path) if level == "TRUST_PARENT" else path))
    )
    return rules.values.get(max(covering, key=len, default="")) != "DO_NOT_TRUST"
