"""One agent's view of the config: its own entry over the defaults."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from memory_doctor.environment import Environment
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw.config import Config, dict_of, merged, text_of
from memory_doctor.hosts.openclaw.discovery import ClawAgent, entry_of
from memory_doctor.hosts.openclaw.installs import Install


@dataclass(frozen=True)
class AgentConfig:
    agent: ClawAgent
    install: Install
    config: Config
    environment: Environment

    @cached_property
    def entry(self) -> dict[str, Any]:
        return entry_of(self.config, self.agent.host_id)

    @cached_property
    def search(self) -> dict[str, Any]:
        """The search settings. Both spellings of the keys count, since the host migrates the old ones."""
        layers = (
            self.config.get("agents", "defaults", "memorySearch"),
            self.config.get("memory", "search"),
            self.entry.get("memorySearch"),
            dig(self.entry, "memory", "search"),
        )
        settings: dict[str, Any] = {}
        for layer in layers:
            settings = merged(settings, dict_of(layer))
        return settings

    @property
    def provider(self) -> str | None:
        """The embedding provider, or None where the config leaves the choice to the host."""
        provider = text_of(self.search.get("provider"))
        return None if provider == "auto" else provider

    @property
    def rebuild_command(self) -> tuple[str, ...]:
        return self.install.command("memory", "index", "--force", "--agent", self.agent.host_id)

    def over_defaults(self, section: str) -> dict[str, Any]:
        """One section of the agent's own settings, laid over that of `agents.defaults`."""
        return dict_of(self.config.get("agents", "defaults", section)) | dict_of(self.entry.get(section))

    def path(self, value: str) -> Path:
        """Expand a configured path. A relative one starts at the workspace."""
        return self.environment.expand(value, self.agent.workspace)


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
