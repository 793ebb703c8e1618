"""Which of the host's bundled hooks run."""

from typing import Any

from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import dict_of


def hook_entry(setup: AgentConfig, name: str) -> Any:
    return setup.config.get("hooks", "internal", "entries", name)


def hook_runs(setup: AgentConfig, name: str) -> bool:
    internal, entry = dict_of(setup.config.get("hooks", "internal")), hook_entry(setup, name)
    flag, rule = internal.get("enabled"), setup.agent.release.hook_rule
    if flag is False or dig(entry, "enabled") is False:
        return False
    if rule == "flag":
        return flag is True
    if entry is not None or rule == "flag or entry":
        return flag is True or entry is not None
    names_others = dict_of(internal.get("entries")) or dict_of(internal.get("installs"))
    return flag is True and (not names_others or bool(dig(internal, "load", "extraDirs")))
