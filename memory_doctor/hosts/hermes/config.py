"""Reads a profile's config.yaml."""

from pathlib import Path
from typing import Any

from memory_doctor.checks.config import config_problem
from memory_doctor.examine.steps import Checking, Skipped
from memory_doctor.examine.visit import Visit
from memory_doctor.scan.documents import Malformed, parse_yaml, read_document

Config = dict[str, Any]


def config_path(visit: Visit) -> Path:
    if visit.agent.state_folder is None:
        raise Skipped("the host's config is not beside it")
    return visit.agent.state_folder / "config.yaml"


def read_config(visit: Visit) -> Checking[Config | None]:
    path = config_path(visit)
    try:
        document = (
            {} if visit.disk.look(path).is_missing else read_document(visit.disk, path, parse_yaml) or {}
        )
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
