"""The user's extensions, which can add instructions, skills and hooks."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.hosts.gemini.settings import USUAL, Settings, strings_in

MANIFEST = "gemini-extension.json"


class Extension(NamedTuple):
    folder: Path
    context_files: list[Path]


def active_extensions(disk: Disk, state: Path, start: Path) -> Iterator[Extension]:
    for name in sorted(disk.names_or_none(state / "extensions")):
        folder = state / "extensions" / name
        origin = json_in(disk, folder / ".gemini-extension-install.json")
        if dig(origin, "type") == "link":
            folder = Path(folder, *strings_in(dig(origin, "source")))
        manifest = json_in(disk, folder / MANIFEST)
        if (
            dig(manifest, "name")
            and dig(manifest, "version")
            and is_enabled(disk, state, str(manifest["name"]), start)
        ):
            names = strings_in(manifest.get("contextFileName") or USUAL)
            inside = (each for each in map(Path, names) if not each.is_absolute() and ".." not in each.parts)
            yield Extension(folder, [folder / each for each in inside])


def is_enabled(disk: Disk, state: Path, name: str, start: Path) -> bool:
    """The last rule that covers the start folder decides. One that begins with `!` disables."""
    rules = strings_in(dig(json_in(disk, state / "extensions/extension-enablement.json"), name, "overrides"))
    patterns = ((rule, glob.escape(rule.removeprefix("!")).replace("[*]", "*")) for rule in reversed(rules))
    return next((rule[0] != "!" for rule, pattern in patterns if fnmatchcase(f"{start}/", pattern)), True)


def allows_only_listed(settings: Settings) -> bool:
    """Whether an extension needs a source that `security.allowedExtensions` matches."""
    return bool(settings.get("security.allowedExtensions"))


def json_in(disk: Disk, path: Path) -> Any:
    """The document, or None where Gemini CLI would pass over the file."""
    with suppress(Malformed, OSError):
        return read_document(disk, path, parse_json)
    return None
