"""A host's settings file that cannot be used, and a memory plugin that it names and the host cannot find."""

from pathlib import Path

from memory_doctor.checks.paths import read_failure
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.errors import errno_name
from memory_doctor.files.disk import OffLimits
from memory_doctor.files.parsers import Malformed

CONFIG_INVALID = declare(
    "config.invalid",
    "error",
    "A host's settings file does not parse, or has a shape that the host refuses. "
    "Checks that need it are skipped.",
    "Correct the file at the line given.",
    review="review_config",
)
CONFIG_UNREADABLE = declare(
    "config.unreadable",
    "error",
    "A host's settings file cannot be read, or is larger than 2 MiB. Checks that need it are skipped.",
    "Give the agent's user and the doctor access to the file.",
    review="review_config",
)
CONFIG_IGNORED = declare(
    "config.ignored",
    "error",
    "One wrong value makes the host drop this whole settings file, with its memory settings and hooks.",
    "Correct the value that the finding names.",
    review="review_config",
)
VARIABLE_UNSET = declare(
    "config.variable_unset",
    "warn",
    "The workspace's path in a host's config uses a variable that the doctor lacks, so nothing was checked.",
    "Set the variable in the doctor's environment, or in the .env file of the host's state folder.",
    review="review_config",
)

PLUGIN_UNAVAILABLE = declare(
    "plugin.memory.unavailable",
    "warn",
    "The selected memory plugin or provider is denied, disabled or provably absent, so the host runs "
    "without it.",
    "Install or allow the plugin, or select another one in the host's settings.",
    review="review_plugin",
)


def config_problem(path: Path, error: Malformed | OSError) -> Problem:
    if isinstance(error, Malformed):
        return Problem(CONFIG_INVALID, f"{path.name} is {error}.", path, error.line)
    if isinstance(error, OffLimits):  # the doctor's own refusal, which no setting of the system lifts
        return Problem(CONFIG_UNREADABLE, f"{path.name} cannot be read ({errno_name(error)}).", path)
    code, clause = read_failure(CONFIG_UNREADABLE, error.errno or 0)
    return Problem(code, f"{path.name} {clause}.", path)
