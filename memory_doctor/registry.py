"""The list of hosts. A new host is one folder, or one file, and one line here.

A host's folder has a module for each of its parts, and a host that is one file holds them all there:

- `discovery`, with `HOST`: how its agents are found, and the variables that it reads;
- `examine`, with `examine`: an agent's sources and faults;
- `cures`, if it has any: its own `CureRule`s, which go before the shared ones;
- `setup`, with `SETUP`, and `hook_events`, with `EVENTS`, if it can be watched.

Each part is imported on first use, so that a hook pays for no other host and a diagnosis for no cure.
"""

import sys
from types import ModuleType

# In the order in which a bare folder is offered to them: the most distinctive layout first.
HOSTS = {
    "tyran": "memory_doctor.hosts.tyran",
    "kernle": "memory_doctor.hosts.kernle",
    "codex": "memory_doctor.hosts.codex",
    "gemini": "memory_doctor.hosts.gemini",
    "hermes": "memory_doctor.hosts.hermes",
    "fased": "memory_doctor.hosts.fased",
    "openclaw": "memory_doctor.hosts.openclaw",
    "claude-code": "memory_doctor.hosts.claude_code",
    "opencode": "memory_doctor.hosts.opencode",
    "copilot": "memory_doctor.hosts.copilot",
    "cursor": "memory_doctor.hosts.cursor",
    "folder": "memory_doctor.hosts.folder",
}


def part_of(kind: str, part: str) -> ModuleType | None:
    """The module that holds one part of a host, or None if there is no such host or part."""
    if kind not in HOSTS:
        return None
    host = _import(HOSTS[kind])
    if not hasattr(host, "__path__"):
        return host
    name = f"{host.__name__}.{part}"
    try:
        return _import(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        return None


def _import(name: str) -> ModuleType:
    __import__(name)  # `importlib` would slow the hook down
    return sys.modules[name]
