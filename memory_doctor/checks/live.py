"""The codes of live checks: the operator's own commands, which the gateway runs."""

from memory_doctor.core.code import declare

FEATURE_REGRESSED = declare(
    "feature-regressed",
    "error",
    "A live check of the feature map did not exit zero: it failed, timed out or could not start.",
    "Read the evidence, or run the check by hand in the map's folder. `memory-doctor finding task` prints "
    "a fix task for the finding.",
    area="live",
)
MAP_INVALID = declare(
    "live.map_invalid",
    "error",
    "feature-map.json cannot be read, does not parse or has no `features` list, so no live check ran.",
    "Correct the file.",
)
MAP_REFUSED = declare(
    "live.map_refused",
    "error",
    "feature-map.json lies in an agent's workspace, or others can write to it. It names commands to run, so "
    "none was run.",
    "Keep the map and the settings file in a folder that only you can write to.",
)
ENTRY_INVALID = declare(
    "live.entry_invalid",
    "error",
    "One entry of the feature map lacks a key or has one of the wrong type. The other entries still ran.",
    "Give it a unique `id`, a `behaviour`, and a `live_check` that is a list of strings.",
)
