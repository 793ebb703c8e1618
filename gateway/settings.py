"""The doctor's own settings: flags beat `MEMORY_DOCTOR_*` variables, which beat the TOML file.

pydantic-settings is not used: importing it would take longer than all the rest of a local command.
"""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from memory_doctor import Environment, limits
from memory_doctor.errors import InvalidInput, errno_name
from memory_doctor.scan.disk import Disk
from memory_doctor.text import printable

PREFIX = "MEMORY_DOCTOR_"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class AgentSettings(Section):
    kind: str | None = None
    path: str | None = Field(default=None, min_length=1)
    project: str | None = Field(default=None, min_length=1)
    former: str | None = Field(default=None, min_length=1)
    operator_trust: float = Field(default=1.0, ge=0, le=1)


class MonitorSettings(Section):
    interval_seconds: float = Field(default=300, ge=0)
    retention_days: int = Field(default=90, ge=1)
    keep_copies: bool = True
    copy_max_age_days: int = Field(default=30, ge=1)
    copy_max_megabytes: int = Field(default=256, ge=1)
    webhook_url: str | None = Field(default=None, repr=False)
    webhook_secret: str | None = Field(default=None, repr=False)


class LimitSettings(Section):
    requests_per_second: int = Field(default=1000, ge=0)


class AuthSettings(Section):
    jwks_url: str | None = None
    issuer: str | None = None
    audience: str = "memory-doctor"


class Settings(Section):
    default_agent: str | None = None
    discover: bool = True
    ignore: list[str] = []
    probe: bool = False
    probe_origins: list[str] = []
    agents: dict[str, AgentSettings] = {}
    monitor: MonitorSettings = Field(default_factory=MonitorSettings.model_construct)
    limits: LimitSettings = Field(default_factory=LimitSettings.model_construct)
    auth: AuthSettings = Field(default_factory=AuthSettings.model_construct)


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
        return Settings.model_construct()  # with nothing to validate, no validator need be built
    try:
        return Settings.model_validate(values)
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
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = f"is not valid TOML: {error}"
    raise InvalidInput(printable(f"The settings file {path} {cause}."), reason="invalid_settings")


def _apply_variables(values: dict[str, Any], variables: Mapping[str, str]) -> dict[tuple[Any, ...], str]:
    """`MEMORY_DOCTOR_MONITOR_KEEP_COPIES` sets `[monitor] keep_copies`; lists are separated by commas."""
    applied: dict[tuple[Any, ...], str] = {}
    given = {
        name.replace("__", "_"): name for name in variables if name.startswith(PREFIX) and variables[name]
    }
    for keys, is_list in _plain_keys(Settings):
        if name := given.get(PREFIX + "_".join(keys).upper()):
            table = values.setdefault(keys[0], {}) if len(keys) > 1 else values
            if isinstance(table, dict):
                text = variables[name]
                table[keys[-1]] = [item.strip() for item in text.split(",")] if is_list else text
                applied[keys] = name
    return applied


def _plain_keys(section: type[Section]) -> Iterator[tuple[tuple[str, ...], bool]]:
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from (((name, *keys), is_list) for keys, is_list in _plain_keys(field.annotation))
        elif name != "agents":
            yield (name,), field.annotation == list[str]


def _describe(error: ErrorDetails) -> str:
    keys = [str(key) for key in error["loc"]]
    if error["type"] != "extra_forbidden":
        return f"{'.'.join(keys)}: {error['msg']}."
    siblings = [".".join([*keys[:-1], name]) for name in _section_at(keys[:-1]).model_fields]
    elsewhere = [".".join(known) for known, _ in _plain_keys(Settings) if known[-1] == keys[-1]]
    nearest = elsewhere or difflib.get_close_matches(".".join(keys), siblings, n=1, cutoff=0)
    return f"unknown key '{'.'.join(keys)}'. The nearest known key is '{nearest[0]}'."


def _section_at(keys: list[str]) -> type[Section]:
    annotation: Any = Settings.model_fields[keys[0]].annotation if keys else Settings
    section: type[Section] = get_args(annotation)[1] if len(keys) > 1 else annotation
    return section
