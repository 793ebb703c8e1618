"""Whether Gemini CLI will run the doctor's hook, which comes as an extension."""

from pathlib import Path
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.gemini.extensions import MANIFEST, allows_only_listed, is_enabled, json_in
from memory_doctor.hosts.gemini.hook_events import EVENTS
from memory_doctor.hosts.gemini.settings import Settings
from memory_doctor.watch.status import PLUGIN, Watch, broken, is_own_command, judge_command

HOOKS = "hooks/hooks.json"


def extension_folder(state: Path) -> Path:
    return state / "extensions" / PLUGIN


def watch_of(ctx: CheckContext, state: Path, settings: Settings, start: Path) -> Watch:
    disk, folder = ctx.disk, extension_folder(state)
    if not disk.look(folder).exists:
        return Watch()
    if switched_off := switch_against(disk, state, settings, start):
        return switched_off
    if dig(json_in(disk, folder / MANIFEST), "name") != PLUGIN:
        return broken(f"its extension lacks a usable {MANIFEST}", folder)
    hooks = json_in(disk, folder / HOOKS)
    lines = [
        dig(_first(dig(_first(dig(hooks, "hooks", event)), "hooks")), "command")
        for event in (EVENTS.start, EVENTS.end)
    ]
    if not all(map(is_own_command, lines)):
        return broken(f"its extension lacks a usable {HOOKS}", folder)
    return judge_command(ctx, lines[0], folder / HOOKS)


def switch_against(disk: Disk, state: Path, settings: Settings, start: Path) -> Watch | None:
    """The fault where something that only the user can change keeps the hook from running."""
    file = settings.layers[-1].path
    if settings.get("hooksConfig.enabled") is False:
        return broken("hooksConfig.enabled is false", file, "Remove hooksConfig.enabled from settings.json.")
    if PLUGIN in settings.joined("hooksConfig.disabled"):
        return broken(
            "it is switched off", file, f"Take {PLUGIN} out of hooksConfig.disabled in settings.json."
        )
    if allows_only_listed(settings):
        advice = (
            "Remove security.allowedExtensions from settings.json, or run `memory-doctor setup --remove`."
        )
        return broken("security.allowedExtensions bars its extension", file, advice)
    if not is_enabled(disk, state, PLUGIN, start):
        return broken(
            "its extension is disabled", extension_folder(state), f"Run `gemini extensions enable {PLUGIN}`."
        )
    return None


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else None
