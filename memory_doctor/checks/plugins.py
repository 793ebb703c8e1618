"""The plugin or provider that a host has been told to keep its memory with."""

from memory_doctor.core.code import declare

PLUGIN_UNAVAILABLE = declare(
    "plugin.memory.unavailable",
    "warn",
    "The selected memory plugin or provider is denied, disabled or provably absent, so the host runs "
    "without it.",
    "Install or allow the plugin, or select another one in the host's settings.",
    review="review_plugin",
)
