"""The settings that keep memory from being loaded or saved."""

from collections.abc import Iterator

from memory_doctor.checks.load import DISABLED
from memory_doctor.core.problem import Problem
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.settings import effective

_OFF_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def check_switch(visit: Visit, agent: ClaudeAgent) -> Iterator[Problem]:
    if agent.state_folder is None:
        return
    variable, source = effective(visit.disk, agent.settings_files, "env", _OFF_SWITCH)
    switch = str(visit.environment.variables.get(_OFF_SWITCH, "") if variable is None else variable).lower()
    enabled, file = effective(visit.disk, agent.settings_files, "autoMemoryEnabled")
    if switch in ("1", "true", "yes", "on"):
        yield Problem(DISABLED, f"{_OFF_SWITCH} is set, so these notes are not loaded.", source)
    elif enabled is False and switch not in ("0", "false", "no", "off"):
        yield Problem(DISABLED, "autoMemoryEnabled is false, so these notes are not loaded.", file)
    for path in agent.settings_files:
        denied, _ = effective(visit.disk, [path], "permissions", "deny")
        if isinstance(denied, list) and "Write" in denied:
            yield Problem(
                DISABLED, "permissions.deny holds Write, so no note can be saved.", path, key="write"
            )
