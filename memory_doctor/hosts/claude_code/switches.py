"""The settings that keep memory from being loaded or saved."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.load import DISABLED
from memory_doctor.core.problem import Problem
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.settings import effective

_NO_MEMORY = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_NOTHING_LOADS = ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


class _Switch(NamedTuple):
    clause: str
    # None for a variable of the doctor's own environment.
    file: Path | None


def memory_switch(visit: Visit, agent: ClaudeAgent) -> str | None:
    """A clause that says what keeps MEMORY.md from loading, if anything does."""
    switch = _memory_switch(visit, agent)
    return switch.clause if switch else None


def instructions_switch(visit: Visit, agent: ClaudeAgent) -> str | None:
    """A clause that says what keeps every instruction file from loading, if anything does."""
    switch = _first_set(visit, agent, *_NOTHING_LOADS)
    return switch.clause if switch else None


def check_switch(visit: Visit, agent: ClaudeAgent) -> Iterator[Problem]:
    if agent.state_folder is None:
        return
    if switch := _memory_switch(visit, agent):
        yield Problem(DISABLED, f"{switch.clause}, so these notes are not loaded.", switch.file)
    for path in agent.settings_files:
        denied, _ = effective(visit.disk, [path], "permissions", "deny")
        if isinstance(denied, list) and "Write" in denied:
            yield Problem(
                DISABLED, "permissions.deny holds Write, so no note can be saved.", path, key="write"
            )


def _memory_switch(visit: Visit, agent: ClaudeAgent) -> _Switch | None:
    if switch := _first_set(visit, agent, _NO_MEMORY, *_NOTHING_LOADS):
        return switch
    enabled, file = effective(visit.disk, agent.settings_files, "autoMemoryEnabled")
    if enabled is False and _variable(visit, agent, _NO_MEMORY)[0] not in _OFF:
        return _Switch("autoMemoryEnabled is false", file)
    return None


def _first_set(visit: Visit, agent: ClaudeAgent, *names: str) -> _Switch | None:
    for name in names:
        value, file = _variable(visit, agent, name)
        if value in _ON:
            return _Switch(f"{name} is set", file)
    return None


def _variable(visit: Visit, agent: ClaudeAgent, name: str) -> tuple[str, Path | None]:
    """A variable's value in lower case, and the settings file that sets it.

    The doctor's own environment stands in for the host's, except for a folder that belongs to no install.
    """
    value, file = effective(visit.disk, agent.settings_files, "env", name)
    if value is None:
        value = visit.environment.variables.get(name, "") if agent.state_folder else ""
    return str(value).strip().lower(), file
