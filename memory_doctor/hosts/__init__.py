"""The kinds of agent. A new host is one module and one line here."""

from collections import UserDict
from importlib import import_module
from typing import Any

from memory_doctor.core.host import Host


class _Hosts(UserDict[str, Any]):
    """Imports each host on first use, so that a hook, which is told its kind, pays for no other."""

    def __getitem__(self, kind: str) -> Host:
        if isinstance(place := self.data[kind], str):
            module, _, name = place.partition(".")
            self.data[kind] = getattr(import_module(f"{__name__}.{module}"), name)
        host: Host = self.data[kind]
        return host


# In the order in which a bare folder is offered to them: the most distinctive layout first.
HOSTS: UserDict[str, Host] = _Hosts(
    {
        "tyran": "tyran.HOST",
        "kernle": "kernle.HOST",
        "codex": "codex.HOST",
        "hermes": "hermes.HOST",
        "fased": "openclaw.FASED_HOST",
        "openclaw": "openclaw.HOST",
        "claude-code": "claude_code.HOST",
        "folder": "folder.HOST",
    }
)
