"""Reads Codex's config.toml, and says which settings hold where several files apply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from memory_doctor.files.disk import Disk
from memory_doctor.files.layers import Layer, last_set
from memory_doctor.files.parsers import Malformed, check_size, dig, is_strings, read_document

MEMORY_FOLDERS = {"v1": "memories", "v2": "memories_v2"}
OVERRIDE, USUAL = "AGENTS.override.md", "AGENTS.md"

_Shape = tuple[str, Callable[[Any], bool]]
_SWITCH: _Shape = ("true or false", lambda value: isinstance(value, bool))
_NAMES: _Shape = ("a list of strings", is_strings)
# Codex refuses to start if one of these has another shape.
_SHAPES: dict[str, _Shape] = {
    "project_doc_max_bytes": ("a whole number", lambda value: type(value) is int and value >= 0),
    "project_doc_fallback_filenames": _NAMES,
    "project_root_markers": _NAMES,
    "projects": ("a table", lambda value: isinstance(value, dict)),
    "memories": ("a table", lambda value: isinstance(value, dict)),
    "features.memories": _SWITCH,
    "memories.use_memories": _SWITCH,
    "memories.generate_memories": _SWITCH,
    "memories.version": ("v1 or v2", lambda value: value in ("v1", "v2")),
}


@dataclass(frozen=True)
class Config:
    """The user's file, and then a project's from its root down. The last that sets a key decides."""

    layers: tuple[Layer, ...]

    @property
    def user(self) -> Layer:
        return self.layers[0]

    def get(self, key: str, default: Any = None) -> Any:
        return last_set(self.layers, key, default)

    @property
    def projects(self) -> dict[str, dict[str, Any]]:
        return dig(self.user.values, "projects") or {}

    @property
    def root_markers(self) -> list[str]:
        markers: list[str] = self.user.values.get("project_root_markers", [".git"])
        return markers

    @property
    def instruction_names(self) -> list[str]:
        """The names that a project's folder is asked for, in order. Codex passes over a path among them."""
        fallbacks = map(str.strip, self.get("project_doc_fallback_filenames", ()))
        return list(
            dict.fromkeys([OVERRIDE, USUAL, *(name for name in fallbacks if name and "/" not in name)])
        )

    @property
    def has_memories(self) -> bool:
        return self.get("features.memories", self.get("features.memory_tool")) is True

    @property
    def has_hooks(self) -> bool:
        return self.get("features.hooks", self.get("features.codex_hooks")) is not False

    def memory_folder(self, disk: Disk) -> Path:
        """The folder in use. With no version set, Codex keeps to the first if that has its folder."""
        folders = {version: self.user.path.with_name(name) for version, name in MEMORY_FOLDERS.items()}
        return folders[self.get("memories.version", "v1" if disk.look(folders["v1"]).is_directory else "v2")]


def read_layer(disk: Disk, folder: Path) -> Layer:
    """The config.toml in a folder. Raises `Malformed` or `OSError`."""
    path = folder / "config.toml"
    return Layer(path, {} if disk.look(path).is_missing else read_document(disk, path, _parse))


def config_or_defaults(disk: Disk, state_folder: Path) -> Config:
    """The user's config, or the defaults if it cannot be used."""
    try:
        return Config((read_layer(disk, state_folder),))
    except (Malformed, OSError):
        return Config((Layer(state_folder / "config.toml", {}),))


# Every project's diagnosis needs the user's file, which grows with the number of projects.
@lru_cache(maxsize=4)
def _parse(text: str) -> dict[str, Any]:
    import tomli  # Codex accepts TOML 1.1, which tomllib refuses

    check_size(text)
    try:
        values = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise Malformed("not valid TOML", getattr(error, "lineno", None)) from None
    for key, (shape, fits) in _SHAPES.items():
        if (value := dig(values, *key.split("."))) is not None and not fits(value):
            raise Malformed(f"of the wrong shape: {key} must be {shape}")
    for project in values.get("projects", {}).values():
        if not isinstance(project, dict) or project.get("trust_level") not in (None, "trusted", "untrusted"):
            raise Malformed("of the wrong shape: a project's trust_level must be trusted or untrusted")
    return values
