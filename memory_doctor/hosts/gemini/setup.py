"""Gemini CLI runs the hook from an extension, which needs no change to its settings and no approval."""

from contextlib import suppress

from memory_doctor.files.parsers import Malformed
from memory_doctor.hosts.gemini.extensions import MANIFEST
from memory_doctor.hosts.gemini.hook_events import EVENTS
from memory_doctor.hosts.gemini.settings import Settings, read_layer, state_folder
from memory_doctor.hosts.gemini.watch import HOOKS, extension_folder, switch_against
from memory_doctor.watch.plan import TIMEOUT_SECONDS, HostSetup, Plan, SetupContext, as_text
from memory_doctor.watch.status import PLUGIN


def _is_installed(ctx: SetupContext) -> bool:
    return bool(ctx.program("gemini")) or ctx.disk.look(state_folder(ctx.environment)).is_directory


def _register(ctx: SetupContext) -> Plan:
    state = state_folder(ctx.environment)
    hook = {"name": PLUGIN, "type": "command", "command": str(ctx.hook), "timeout": TIMEOUT_SECONDS * 1000}
    documents = {
        HOOKS: {"hooks": {event: [{"hooks": [hook]}] for event in (EVENTS.start, EVENTS.end)}},
        MANIFEST: {"name": PLUGIN, "version": "1.0.0", "description": "Written by `memory-doctor setup`."},
    }
    texts = {extension_folder(state) / name: as_text(each) for name, each in documents.items()}
    settings = Settings(())
    with suppress(Malformed, OSError):  # the diagnosis reports that
        settings = Settings((read_layer(ctx.disk, state / "settings.json"),))
    off = switch_against(ctx.disk, state, settings, state.parent) if settings.layers else None
    files = {path: text for path, text in texts.items() if not ctx.holds(path, text)}
    return Plan(files, steps=(off.problem.code.advice,) if off and off.problem else ())


def _remove(ctx: SetupContext) -> Plan:
    folder = extension_folder(state_folder(ctx.environment))
    return Plan(deletions=(folder,) if ctx.disk.look(folder).exists else ())


SETUP = HostSetup(_is_installed, _register, _remove)
