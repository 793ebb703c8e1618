"""The values that Claude Code demands under the commonly used keys of a settings file.

One wrong value makes it drop the whole file. A key is listed only if the real host was seen to do so: it
tolerates unknown keys, and wrong values under some known ones, such as `theme` and `effortLevel`.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from memory_doctor.files.parsers import dig, is_strings


class Kind(NamedTuple):
    words: str
    accepts: Callable[[Any], bool]


class ShapeFault(NamedTuple):
    """A JSON path, and what is wrong there. One that `voids` makes the host drop the whole file."""

    where: str
    what: str
    voids: bool = True


def one_of(*values: str) -> Kind:
    return Kind(" or ".join(f'"{value}"' for value in values), lambda value: value in values)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


TEXT = Kind("a string", lambda value: isinstance(value, str))
TEXTS = Kind("a list of strings", is_strings)
FLAG = Kind("true or false, without quotes", lambda value: isinstance(value, bool))
_OBJECT = Kind("an object", lambda value: isinstance(value, dict))
_LIST = Kind("a list", lambda value: isinstance(value, list))
_NUMBER = Kind("a number, without quotes", is_number)
_COUNT = Kind(
    "a whole number above zero, without quotes",
    lambda value: is_number(value) and value > 0 and value % 1 == 0,
)
_MODE = one_of("default", "manual", "acceptEdits", "auto", "bypassPermissions", "dontAsk", "plan")
_PLUGINS = Kind(
    "an object whose values are true or false",
    lambda value: isinstance(value, dict) and all(isinstance(each, bool | list) for each in value.values()),
)

_KEYS_BY_KIND = {
    TEXT: """$schema agent apiKeyHelper attribution.commit attribution.pr autoMemoryDirectory awsAuthRefresh
        awsCredentialExport language minimumVersion model otelHeadersHelper outputStyle plansDirectory
        statusLine.command""",
    FLAG: """alwaysThinkingEnabled autoCompactEnabled autoDreamEnabled autoMemoryEnabled disableAllHooks
        fastMode includeCoAuthoredBy includeGitInstructions prefersReducedMotion promptSuggestionEnabled
        respectGitignore sandbox.enabled showThinkingSummaries showTurnDuration spinnerTipsEnabled
        syntaxHighlightingDisabled verbose voiceEnabled""",
    TEXTS: """availableModels claudeMdExcludes companyAnnouncements disabledMcpjsonServers
        enabledMcpjsonServers permissions.additionalDirectories sandbox.excludedCommands""",
    _OBJECT: "env fileSuggestion permissions sandbox spinnerVerbs statusLine worktree",
    _LIST: "permissions.allow permissions.ask permissions.deny",
    _NUMBER: "feedbackSurveyRate statusLine.padding",
    _COUNT: "cleanupPeriodDays",
    _MODE: "permissions.defaultMode",
    _PLUGINS: "enabledPlugins",
    Kind("true, false or an object", lambda value: isinstance(value, bool | dict)): "attribution",
    Kind(FLAG.words, lambda value: isinstance(value, bool | None)): """allowManagedHooksOnly
        enableAllProjectMcpServers skipDangerousModePermissionPrompt skipWebFetchPreflight""",
    one_of("latest", "stable", "rc"): "autoUpdatesChannel",
    one_of("bash", "powershell"): "defaultShell",
    one_of("disable"): "permissions.disableBypassPermissionsMode",
    one_of("command"): "statusLine.type",
}
KINDS = {key: kind for kind, keys in _KEYS_BY_KIND.items() for key in keys.split()}
_REQUIRED = ("statusLine.type", "statusLine.command")


def wrong_values(document: dict[str, Any]) -> Iterator[ShapeFault]:
    for where, kind in KINDS.items():
        *parents, key = where.split(".")
        holder = dig(document, *parents)
        is_judged = isinstance(holder, dict) and (key in holder or where in _REQUIRED)
        if is_judged and not kind.accepts(holder.get(key)):
            yield ShapeFault(where, f"it must be {kind.words}")
