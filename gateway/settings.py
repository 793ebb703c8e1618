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
    """A table of the settings. A field's `metadata` holds the bounds that pydantic checks.

    The string below a field is its description in docs/reference/settings.md.
    """

    __pydantic_config__: ClassVar["ConfigDict"] = {"extra": "forbid", "allow_inf_nan": False}


@dataclass(frozen=True)
class AgentSettings(Section):
    kind: str | None = None
    """The kind of agent in `path`. By default it is detected."""
    path: str | None = field(default=None, metadata={"min_length": 1})
    """Adds the agent in this folder, with the id `NAME`, or those in each folder that this pattern matches.
    A relative path starts at the settings file's folder."""
    project: str | None = field(default=None, metadata={"min_length": 1})
    """The project folder that a Kernle stack or a Claude Code memory belongs to."""
    former: str | None = field(default=None, metadata={"min_length": 1})
    """Where the agent's memory used to be: a folder of notes or, for a Claude Code project that moved,
    its old folder, name or agent id."""
    paths: dict[str, str] = field(default_factory=dict)
    """A table from a container's folders to this machine's."""
    protect: list[str] = field(default_factory=list)
    """Further patterns of protected files, for this agent only."""
    operator_trust: float = field(default=1.0, metadata={"ge": 0, "le": 1})
    """The agent's trust in its operator, from 0 to 1. An `operator_initiated` session needs 0.85."""


@dataclass(frozen=True)
class MonitorSettings(Section):
    interval_seconds: float = field(default=300, metadata={"ge": 0})
    """The time between the passes of the gateway's timer. 0 turns the timer off."""
    retention_days: int = field(default=90, metadata={"ge": 1})
    """How long passes, sessions and resolved findings are kept."""
    keep_copies: bool = True
    """Whether to keep copies of the agents' files, so that lost text can be restored."""
    copy_max_age_days: int = field(default=30, metadata={"ge": 1})
    """How long a version is kept after newer text took its place. A file's last text has no age limit."""
    copy_max_megabytes: int = field(default=256, metadata={"ge": 1})
    """The limit on the total size of the copies."""
    webhook_url: str | None = field(default=None, repr=False)
    """The address that is told when errors and warnings appear or clear."""
    webhook_secret: str | None = field(default=None, repr=False)
    """The secret that signs the webhook's messages. `webhook_url` needs it."""


@dataclass(frozen=True)
class LimitSettings(Section):
    requests_per_second: int = field(default=1000, metadata={"ge": 0})
    """How many RPC calls each token subject may make in a second. A batch with more calls than this is
    always refused. 0 turns the limit off."""


@dataclass(frozen=True)
class AuthSettings(Section):
    jwks_url: str | None = None
    """The address of an OIDC provider's public keys. Set it together with `issuer`."""
    issuer: str | None = None
    """The issuer that the provider's tokens must name."""
    audience: str = "memory-doctor"
    """The audience that the provider's tokens must name."""
    scope_claim: str | None = None
    """The claim of the provider's tokens that holds the scopes, as a name or a dotted path.
    By default it is `scope`, or else `scp`."""


@dataclass(frozen=True)
class Settings(Section):
    default_agent: str | None = None
    """The agent to use when a command or method needs one and none is named."""
    discover: bool = True
    """Whether to search for agents in the hosts' usual folders."""
    ignore: list[str] = field(default_factory=list)
    """Finding codes to leave out. Reports list them as skipped."""
    protect: list[str] = field(default_factory=list)
    """Patterns of files in which every change needs a review."""
    max_tokens: int = field(default=limits.TOKENS_AT_THE_START, metadata={"ge": 1})
    """How many tokens may load at every start before `load.heavy` warns."""
    check_programs: bool = True
    """Whether the hosts' programs are where the doctor runs. If not, the checks of them are skipped."""
    probe: bool = False
    """Whether to test each agent's embedding provider. A gateway does so at most once a minute for each."""
    probe_origins: list[str] = field(default_factory=list)
    """Origins, besides the vendor's own, to which the probe may send a key from the doctor's environment."""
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
