"""Copilot's settings, as far as they bear on its prompt, and the folders that it trusts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.config import CONFIG_IGNORED, config_problem
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.files.parsers import Malformed, dig, is_strings, parse_jsonc, read_document

RULES_VARIABLE, SKILLS_VARIABLE = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS", "COPILOT_SKILLS_DIRS"
_DISABLED, _FOLDERS, _IGNORED = "disabledSkills", "skillDirectories", "ignoredSkillsLocations"
_OLDER_KEYS = {_DISABLED: "disabled_skills", _FOLDERS: "skill_directories"}
_PROJECT_FILES = (".github/copilot/settings.json", ".github/copilot/settings.local.json")


class Settings(NamedTuple):
    disabled_skills: Sequence[str] = ()
    users_skill_folders: Sequence[Path] = ()
    projects_skill_folders: Sequence[Path] = ()
    ignored_skill_folders: Sequence[Path] = ()


def read_settings(ctx: CheckContext, state: Path, chain: Sequence[Path]) -> Checking[Settings]:
    """The settings in force. Copilot starts without a file that it cannot use, and so does this."""
    user = yield from _lists_in(ctx.disk, state / "settings.json", reports=not chain)
    if not chain:
        yield from _lists_in(ctx.disk, state / "config.json", reports=True)
    project: dict[str, list[str]] = {}
    if chain and (
        ctx.options.repository or any(map(chain[-1].is_relative_to, trusted_folders(state, ctx.disk)))
    ):
        for name in _PROJECT_FILES:
            project |= yield from _lists_in(ctx.disk, chain[0] / name, reports=True)
    environment = ctx.environment
    relative = [each for each in project.get(_FOLDERS, ()) if not each.startswith("/")]
    own = _resolved(environment, relative, chain[0] if chain else None)
    return Settings(
        user.get(_DISABLED, ()),
        _resolved(environment, user.get(_FOLDERS, ()), chain[-1] if chain else None),
        [each for each in own if is_within(ctx.disk.real(each), chain[0])],
        _resolved(environment, user.get(_IGNORED, ()), None),
    )


def trusted_folders(state: Path, disk: Disk) -> list[Path]:
    with suppress(Malformed, OSError):
        listed = dig(read_document(disk, state / "config.json", parse_jsonc), "trustedFolders")
        if is_strings(listed):
            return [Path(disk.real(each)) for each in _resolved(Environment(state), listed, None)]
    return []


def folders_in(environment: Environment, variable: str, start: Path | None) -> list[Path]:
    """The folders that a variable lists, with commas between them."""
    return _resolved(
        environment, [each.strip() for each in environment.variables.get(variable, "").split(",")], start
    )


def _resolved(environment: Environment, paths: Sequence[str], base: Path | None) -> list[Path]:
    """The absolute paths, and with a `base` the relative ones. To Copilot, `~` is a folder's name."""
    usable = (each for each in paths if each.startswith("/") or (each and base))
    return [environment.expand(each if each[0] == "/" else f"./{each}", base) for each in usable]


def _lists_in(disk: Disk, path: Path, *, reports: bool) -> Checking[dict[str, list[str]]]:
    if disk.look(path).is_missing:
        return {}
    try:
        document = read_document(disk, path, _parse)
    except (Malformed, OSError) as error:
        yield from [config_problem(path, error)] if reports else []
        return {}
    found = {
        key: dig(document, key) or dig(document, _OLDER_KEYS.get(key, key))
        for key in (_DISABLED, _FOLDERS, _IGNORED)
    }
    lists = {key: value for key, value in found.items() if value is not None}
    faults = list(_wrong_values(path, lists))
    yield from faults if reports else []
    return {} if faults else lists


def _parse(text: str) -> object:
    return parse_jsonc(text) if text.strip() else {}


def _wrong_values(path: Path, lists: dict[str, object]) -> Iterator[Problem]:
    for key, value in lists.items():
        if not is_strings(value):
            message = f"{key} must be a list of strings, so Copilot ignores all of {path.name}."
            yield Problem(CONFIG_IGNORED, message, path, key=key)
