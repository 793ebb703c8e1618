"""Whether a profile runs the doctor's own plugin."""

from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.hermes.config import Config, config_path
from memory_doctor.watch.status import PLUGIN, Watch, broken, judge_plugin


def plugin_folder(home: Path) -> Path:
    return home / "plugins" / PLUGIN


def is_enabled(config: object) -> bool:
    return _is_listed(config, "enabled") and not _is_listed(config, "disabled")


def _is_listed(config: object, key: str) -> bool:
    names = dig(config, "plugins", key)
    return isinstance(names, list) and PLUGIN in names


def check_watch(ctx: CheckContext, config: Config) -> Checking[bool]:
    path = config_path(ctx)
    folder = plugin_folder(path.parent)
    if is_enabled(config):
        watch = judge_plugin(ctx, folder, "plugin.yaml", "__init__.py")
    else:
        watch = broken("its plugin is not enabled", path) if ctx.disk.look(folder).exists else Watch()
    return (yield from watch.report())
