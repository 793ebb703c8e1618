"""The doctor's own settings: flags beat `MEMORY_DOCTOR_*` variables, which beat the TOML file.

pydantic is imported only when there is a value to validate, and pydantic-settings is not used: importing
the first doubles the cost of a hook's check, and the second that of a local command.
"""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, get_args

from memory_doctor import Environment, limits
from memory_doctor.errors import InvalidInput, errno_name
from memory_doctor.files.disk import Disk
from memory_doctor.text import printable

if TYPE_CHECKING:
    from pydantic import ConfigDict
    from pydantic_core import ErrorDetails

PREFIX = "MEMORY_DOCTOR_"


@dataclass(frozen=True)
class Section:
    """A table of the settings. A field's `metadata` holds the bounds that pydantic checks."""

    __pydantic_config__: ClassVar["ConfigDict"] = {"extra": "forbid", "allow_inf_nan": False}


@dataclass(frozen=True)
class AgentSettings(Section):
    kind: str | None = None
    path: str | None = field(default=None, metadata={"min_length": 1})
    project: str | None = field(default=None, metadata={"min_length": 1})
    former: str | None = field(default=None, metadata={"min_length": 1})
    paths: dict[str, str] = field(default_factory=dict)
    protect: list[str] = field(default_factory=list)
    operator_trust: float = field(default=1.0, metadata={"ge": 0, "le": 1})


@dataclass(frozen=True)
class MonitorSettings(Section):
    interval_seconds: float = field(default=300, metadata={"ge": 0})
    retention_days: int = field(default=90, metadata={"ge": 1})
    keep_copies: bool = True
    copy_max_age_days: int = field(default=30, metadata={"ge": 1})
    copy_max_megabytes: int = field(default=256, metadata={"ge": 1})
    webhook_url: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class LimitSettings(Section):
    requests_per_second: int = field(default=1000, metadata={"ge": 0})


@dataclass(frozen=True)
class AuthSettings(Section):
    jwks_url: str | None = None
    issuer: str | None = None
    audience: str = "memory-doctor"
    scope_claim: str | None = None


@dataclass(frozen=True)
class Settings(Section):
    default_agent: str | None = None
    discover: bool = True
    ignore: list[str] = field(default_factory=list)
    protect: list[str] = field(default_factory=list)
    max_tokens: int = field(default=limits.TOKENS_AT_THE_START, metadata={"ge": 1})
    check_programs: bool = True
    probe: bool = False
    probe_origins: list[str] = field(default_factory=list)
    agents: dict[str, AgentSettings] = field(default_factory=dict)
    monitor: MonitorSettings = field(default_factory=MonitorSettings)
    limits: LimitSettings = field(default_factory=LimitSettings)
    auth: AuthSettings = field(default_factory=AuthSettings)


def config_path(flag: Path | None, environment: Environment) -> Path:
    """A file that the user names must exist; the default one need not."""
    named = environment.expand(str(flag)) if flag else environment.path_in(f"{PREFIX}CONFIG")
    if named and not named.exists():
        raise InvalidInput(f"The settings file '{printable(str(named))}' does not exist.")
    return named or _xdg_folder(environment, "XDG_CONFIG_HOME", ".config") / "config.toml"


def state_dir(flag: Path | None, environment: Environment) -> Path:
    named = environment.expand(str(flag)) if flag else environment.path_in(f"{PREFIX}STATE_DIR")
    return named or _xdg_folder(environment, "XDG_STATE_HOME", ".local/state")


def load_settings(path: Path, variables: Mapping[str, str]) -> Settings:
    values = _read_toml(path)
    from_variables = _apply_variables(values, variables)
    if not values:
        return Settings()
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Settings).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        source = from_variables.get(first["loc"], str(path))
        raise InvalidInput(printable(f"{source}: {_describe(first)}"), reason="invalid_settings") from None


def _xdg_folder(environment: Environment, variable: str, default: str) -> Path:
    return (environment.path_in(variable) or environment.home / default) / "memory-doctor"


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Disk().read(path, limit=limits.CONFIG_BYTES, follow=True).decode("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        cause = f"cannot be read ({errno_name(error)})"
    except UnicodeDecodeError:
        cause = "is not UTF-8; save it in that encoding"
    except (ValueError, RecursionError) as error:
        cause = f"is not valid TOML: {error}"
    raise InvalidInput(printable(f"The settings file {path} {cause}."), reason="invalid_settings")


def _apply_variables(values: dict[str, Any], variables: Mapping[str, str]) -> dict[tuple[Any, ...], str]:
    """`MEMORY_DOCTOR_MONITOR_KEEP_COPIES` sets `[monitor] keep_copies`; lists are separated by commas."""
    applied: dict[tuple[Any, ...], str] = {}
    for keys, is_list in _plain_keys(Settings):
        name = PREFIX + "_".join(keys).upper()
        if text := variables.get(name):
            table = values.setdefault(keys[0], {}) if len(keys) > 1 else values
            if isinstance(table, dict):
                table[keys[-1]] = [item.strip() for item in text.split(",")] if is_list else text
                applied[keys] = name
    return applied


def _plain_keys(section: type[Section]) -> Iterator[tuple[tuple[str, ...], bool]]:
    for name, kind in _types_in(section).items():
        if isinstance(kind, type) and issubclass(kind, Section):
            yield from (((name, *keys), is_list) for keys, is_list in _plain_keys(kind))
        elif name != "agents":
            yield (name,), kind == list[str]


def _types_in(section: type[Section]) -> dict[str, Any]:
    return {each.name: each.type for each in fields(section)}


def _describe(error: "ErrorDetails") -> str:
    keys = [str(key) for key in error["loc"]]
    if error["type"] == "dataclass_type":
        return f"{'.'.join(keys)}: Input should be a table."
    if error["type"] != "unexpected_keyword_argument":
        return f"{'.'.join(keys)}: {error['msg']}."
    siblings = [".".join([*keys[:-1], name]) for name in _types_in(_section_at(keys[:-1]))]
    elsewhere = [".".join(known) for known, _ in _plain_keys(Settings) if known[-1] == keys[-1]]
    nearest = elsewhere or difflib.get_close_matches(".".join(keys), siblings, n=1, cutoff=0)
    return f"unknown key '{'.'.join(keys)}'. The nearest known key is '{nearest[0]}'."


def _section_at(keys: list[str]) -> type[Section]:
    annotation: Any = _types_in(Settings)[keys[0]] if keys else Settings
    section: type[Section] = get_args(annotation)[1] if len(keys) > 1 else annotation
    return section
