"""Reads the host's JSON5 config, with its includes and variables."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import UnionType
from typing import Any

from memory_doctor import limits
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.parsers import Malformed, dig, parse_json5, read_document
from memory_doctor.hosts.openclaw.installs import Install
from memory_doctor.patterns import lazy_pattern

VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_SECRET_NAME = lazy_pattern(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|^MEMORY_DOCTOR_")
_DOTENV_LINE = lazy_pattern(r"^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(\"[^\"]*\"|'[^']*'|[^#\r\n]*)", re.M)
_MOST_INCLUDE_LEVELS = 10
_MOST_INCLUDES = 500
_MOST_INCLUDED_MIB = 4
_MOST_EXPANDED_MIB = 4
_MOST_VALUES = 200_000
_SHAPES: dict[tuple[str, ...], type | UnionType] = {
    ("agents",): dict,
    ("agents", "defaults"): dict,
    ("agents", "defaults", "workspace"): str,
    ("agents", "defaults", "bootstrapMaxChars"): int | float,
    ("agents", "defaults", "bootstrapTotalMaxChars"): int | float,
    ("agents", "list"): list,
    ("agents", "entries"): dict,
    ("memory",): dict,
    ("plugins",): dict,
    ("hooks",): dict,
}


class _Plain(dict[str, Any]):
    """An object with no include or variable at any depth, which so needs no walk. It holds `size` values."""

    size: int


# Every agent's diagnosis keeps the parsed file, which grows with the number of agents.
@lru_cache(maxsize=4)
def _parse(text: str) -> Any:
    return _marked(parse_json5(text))[0]


def _marked(value: Any) -> tuple[Any, int]:
    """The value with its plain objects marked, and its number of values, or 0 if it is not plain itself."""
    if not isinstance(value, dict | list):
        return value, int(not (isinstance(value, str) and "${" in value))
    members = list(map(_marked, value.values() if isinstance(value, dict) else value))
    inner, sizes = [member for member, _ in members], [size for _, size in members]
    size = 1 + sum(sizes) if all(sizes) else 0
    if isinstance(value, list):
        return inner, size
    if not size or "$include" in value:
        return dict(zip(value, inner, strict=True)), 0
    plain = _Plain(zip(value, inner, strict=True))
    plain.size = size
    return plain, size


class FromEnvironment(str):
    """A config string into which a value of the doctor's own environment went."""

    written: str


class BadConfig(Exception):
    def __init__(self, path: Path, cause: Malformed | OSError) -> None:
        self.path, self.cause = path, cause


@dataclass(frozen=True)
class Config:
    document: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # From the state folder's .env and the config itself, which the agent can read anyway.
    own_variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    def get(self, *keys: str) -> Any:
        return dig(self.document, *keys)


def as_written(value: str | None) -> str | None:
    """The value with its variables unexpanded, so that no report gives away the doctor's environment."""
    return value.written if isinstance(value, FromEnvironment) else value


def text_of(value: Any) -> str | None:
    if not isinstance(value, str) or not value.strip():
        return None
    return value if value == value.strip() or isinstance(value, FromEnvironment) else value.strip()


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def dict_of(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def merged(base: Any, over: Any) -> Any:
    if isinstance(base, list) and isinstance(over, list):
        return base + over
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: merged(base.get(key), value) for key, value in over.items()}
    return over


def read_config(install: Install, environment: Environment, disk: Disk) -> Config:
    """Read the config, or raise `BadConfig`. A missing file means the host's defaults."""
    if disk.look(install.config).is_missing:
        return Config()
    environment = environment.inside(install.paths)
    document = _Includes(install, environment, disk).read(install.config, ())
    if not isinstance(document, dict):
        raise BadConfig(install.config, Malformed("not an object", 1))
    for keys, shape in _SHAPES.items():
        if not isinstance(dig(document, *keys), shape | None):
            raise BadConfig(install.config, Malformed(f"of the wrong shape at {'.'.join(keys)}"))
    declared = dict_of(document.get("env")) | dict_of(dig(document, "env", "vars"))
    own = {name: value for name, value in declared.items() if isinstance(value, str)} | _dotenv(install, disk)
    # Keys stay unexpanded here: only the probe has a use for them, and it knows where they may go.
    outer = {name: value for name, value in environment.variables.items() if not _SECRET_NAME.search(name)}
    try:
        return Config(_Expander(outer, own).expanded(document), own)
    except Malformed as error:
        raise BadConfig(install.config, error) from None


def _dotenv(install: Install, disk: Disk) -> dict[str, str]:
    with suppress(OSError):
        text = disk.read(install.state / ".env", follow=True).decode("utf-8-sig", errors="replace")
        return {name: value.strip().strip("\"'") for name, value in _DOTENV_LINE.findall(text)}
    return {}


class _Expander:
    """Puts in the values of `${VARIABLES}`. The doctor's `outer` ones come before the config's `own`."""

    def __init__(self, outer: Mapping[str, str], own: Mapping[str, str]) -> None:
        self._outer, self._own = outer, own
        self._added = 0

    def expanded(self, value: Any) -> Any:
        if isinstance(value, _Plain):
            return value
        if isinstance(value, dict):
            return {key: self.expanded(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.expanded(each) for each in value]
        if not isinstance(value, str) or "${" not in value:
            return value
        text = VARIABLE.sub(self._value_of, value)
        if not any(self._outer.get(name) and not escaped for escaped, name in VARIABLE.findall(value)):
            return text
        marked = FromEnvironment(text)
        marked.written = value
        return marked

    def _value_of(self, match: re.Match[str]) -> str:
        escaped, name = match.groups()
        text = match[0][1:] if escaped else self._outer.get(name) or self._own.get(name) or match[0]
        self._added += len(text)
        if self._added > _MOST_EXPANDED_MIB * 1024 * 1024:
            raise Malformed(f"too large: its variables expand to more than {_MOST_EXPANDED_MIB} MiB")
        return text


class _Includes:
    def __init__(self, install: Install, environment: Environment, disk: Disk) -> None:
        self._disk, self._paths = disk, install.paths
        self._files_read = self._bytes_included = self._values = 0
        extra = environment.variables.get(install.product.variable("INCLUDE_ROOTS"), "").split(os.pathsep)
        folders = [install.config.parent, Path(disk.real(install.config)).parent]
        self._roots = [disk.real(root) for root in (*folders, *map(environment.expand, filter(None, extra)))]

    def read(self, path: Path, chain: tuple[str, ...]) -> Any:
        self._files_read += 1
        try:
            document = read_document(self._disk, path, _parse)
            return self._resolved(document, path, (*chain, self._disk.real(path)))
        except (Malformed, OSError) as error:
            raise BadConfig(path, error) from None
        except RecursionError:
            raise BadConfig(path, Malformed("nested too deeply")) from None

    def _resolved(self, value: Any, file: Path, chain: tuple[str, ...]) -> Any:
        self._values += value.size if isinstance(value, _Plain) else 1
        if self._values > _MOST_VALUES:
            raise Malformed(f"too large: with its includes the config has over {_MOST_VALUES:,} values")
        if isinstance(value, list):
            return [self._resolved(each, file, chain) for each in value]
        if isinstance(value, _Plain) or not isinstance(value, dict):
            return value
        siblings = {
            key: self._resolved(each, file, chain) for key, each in value.items() if key != "$include"
        }
        if "$include" not in value:
            return siblings
        included: Any = {}
        for name in value["$include"] if isinstance(value["$include"], list) else [value["$include"]]:
            included = merged(included, self.read(self._vetted(name, file, chain), chain))
        return merged(included, siblings) if siblings else included

    def _vetted(self, name: Any, file: Path, chain: tuple[str, ...]) -> Path:
        if not isinstance(name, str):
            raise Malformed("wrong: an $include is not a path")
        path = self._paths.outside(os.path.normpath(file.parent / name))
        real = self._disk.real(path)
        if not any(is_within(real, root) for root in self._roots):
            raise Malformed("wrong: an $include leaves the config folder")
        if real in chain:
            raise Malformed("wrong: its includes form a circle")
        if len(chain) > _MOST_INCLUDE_LEVELS or self._files_read > _MOST_INCLUDES:
            raise Malformed("wrong: its includes are too deep or too many")
        # A file counts each time that it is included. One that is too large by itself is refused when read.
        target = self._disk.look(path).target
        self._bytes_included += min(target.size, limits.CONFIG_BYTES) if target else 0
        if self._bytes_included > _MOST_INCLUDED_MIB * 1024 * 1024:
            raise Malformed(f"too large: its includes add up to more than {_MOST_INCLUDED_MIB} MiB")
        return path
