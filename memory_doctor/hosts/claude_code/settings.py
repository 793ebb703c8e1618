"""The host's settings files, and what they say together."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.hosts.claude_code.hook_shapes import hook_parts
from memory_doctor.hosts.claude_code.settings_types import ShapeFault, wrong_values

_MANAGED_FILE, _MANAGED_MORE = "managed-settings.json", "managed-settings.d"
_MANAGED_FOLDER = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def user_settings(config: Path) -> Path:
    return config / "settings.json"


def project_settings(project: Path) -> list[Path]:
    """A project's settings files, of which the later wins."""
    return [project / ".claude" / name for name in ("settings.json", "settings.local.json")]


def managed_folder(environment: Environment) -> Path:
    """Where an administrator keeps the settings of every user. The variable moves it for the doctor alone."""
    return environment.path_in("MEMORY_DOCTOR_CLAUDE_MANAGED_DIR") or environment.expand(_MANAGED_FOLDER)


def managed_settings(disk: Disk, environment: Environment) -> tuple[Path, ...]:
    """The administrator's files that exist. They win over all others, and the later file wins."""
    folder = managed_folder(environment)
    main, more = folder / _MANAGED_FILE, folder / _MANAGED_MORE
    names = sorted(name for name in disk.names_or_none(more) if name.endswith(".json") and name[0] != ".")
    return tuple(path for path in (main, *(more / name for name in names)) if disk.look(path).exists)


def read_settings(disk: Disk, path: Path) -> dict[str, Any]:
    """Parse a settings file. It is empty where there is none. Raises `Malformed` or `OSError`."""
    document = {} if disk.look(path).is_missing else read_document(disk, path, _parse)
    if not isinstance(document, dict):
        raise Malformed("not a JSON object", 1)
    return document


def voiding_faults(disk: Disk, path: Path) -> list[ShapeFault]:
    """The faults for which the host drops a file that parses. Raises as `read_settings` does."""
    document = read_settings(disk, path)
    if path.name == _MANAGED_FILE or path.parent.name == _MANAGED_MORE:
        return []  # the host keeps an administrator's other values

    def find() -> list[ShapeFault]:
        parts = [*wrong_values(document), *hook_parts(document)]
        return [part for part in parts if isinstance(part, ShapeFault) and part.voids]

    return disk.derive((voiding_faults, path), [path], find) if document else []


def settings_in_force(disk: Disk, path: Path) -> dict[str, Any]:
    """What the host takes from a file: nothing from one that it cannot read, parse or accept."""
    with suppress(Malformed, OSError):
        if not voiding_faults(disk, path):
            return read_settings(disk, path)
    return {}


def effective(disk: Disk, paths: Iterable[Path], *keys: str) -> tuple[Any, Path | None]:
    """The value that wins, and the file that it is from. The host passes over a file that it cannot use."""
    found: tuple[Any, Path | None] = None, None
    for path in paths:
        if (value := dig(settings_in_force(disk, path), *keys)) is not None:
            found = value, path
    return found


def _parse(text: str) -> Any:
    return parse_json(text) if text.strip() else {}
