"""The files of the plugin that runs the hook inside Hermes or OpenClaw. Their sources are in plugins/."""

import json
from pathlib import Path

from gateway.setup.plan import SetupContext
from memory_doctor.checks.watch import COMMAND_FILE

_SOURCES = Path(__file__).with_name("plugins")
# Under its installed name, this file would make a package of its folder here.
_INSTALLED_AS = {"plugin.py": "__init__.py"}


def files_to_write(ctx: SetupContext, kind: str, folder: Path) -> dict[Path, str]:
    """Those of the plugin's files that are missing from `folder`, or differ there."""
    sources = filter(Path.is_file, sorted((_SOURCES / kind).iterdir()))
    texts = {_INSTALLED_AS.get(each.name, each.name): each.read_text("utf-8") for each in sources}
    texts[COMMAND_FILE] = json.dumps({"command": ctx.hook.words}, indent=2) + "\n"
    return {folder / name: text for name, text in texts.items() if not ctx.holds(folder / name, text)}
