"""The closed sets of words that a diagnosis and its payloads share.

They stand apart from the payloads because importing pydantic costs as much as all the rest of a hook's check.
"""

from typing import Any, Literal

# A part of a payload, by the names of its fields. It is validated when the payload is made.
Fields = dict[str, Any]

Severity = Literal["error", "warn", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warn", "info")
Access = Literal["structural", "content", "full"]
CureKind = Literal["create", "edit", "command"]

PathKind = Literal["file", "directory", "symlink", "other", "missing", "error"]
Unit = Literal["utf16", "codepoints", "lines", "bytes"]
Role = Literal["instructions", "index", "note"]
# Whole in the prompt at the start; there in part; not there, but within the agent's reach; out of its reach.
Fate = Literal["loaded", "cut", "on_demand", "never"]

# Who made a change, where that is known, and the signs that it was not meant.
Author = Literal["git", "doctor", "conversation"]
ChangeKind = Literal["added", "edited", "removed"]
Accident = Literal["wiped", "garbled", "rolled_back", "log_overwritten", "gutted"]
LossKind = Literal["missing", "shrunk", "lines"]

CreateAction = Literal["create_file", "create_directory"]
CreationKind = Literal[
    "directory", "empty_file", "restored_file", "recovered_copy", "recovered_note", "new_file"
]
ReviewAction = Literal[
    "rebuild_index", "seed_memory", "review_backend", "review_config", "review_plugin", "manual_review"
]
