"""Reads a profile's config.yaml."""

from pathlib import Path
from typing import Any

from memory_doctor.checks.config import config_problem
from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking, Skipped
from memory_doctor.files.parsers import Malformed, parse_yaml, read_document

Config = dict[str, Any]


def config_path(ctx: CheckContext) -> Path:
    if ctx.agent.state_folder is None:
        raise Skipped("the host's config is not beside it")
    return ctx.agent.state_folder / "config.yaml"


def read_config(ctx: CheckContext) -> Checking[Config | None]:
    path = config_path(ctx)
    try:
        document = {} if ctx.disk.look(path).is_missing else read_document(ctx.disk, path, parse_yaml) or {}
        if not isinstance(document, dict) or not isinstance(document.get("memory"), dict | None):
            raise Malformed("of the wrong shape: it and its `memory` must be mappings")
    except (Malformed, OSError) as error:
        yield config_problem(path, error)
        return None
    return document


def memory_setting(config: Config | None, key: str, default: object) -> Any:
    """A value under `memory`. A key that is left empty gives None, and not the default."""
    return ((config or {}).get("memory") or {}).get(key, default)


def whole_number(value: object) -> int | None:
    """What Python's `int` makes of a setting, or None where it fails."""
    try:
        return int(value) if isinstance(value, str | int | float) else None
    except (ValueError, OverflowError):
        return None
