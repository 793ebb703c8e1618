"""How Copilot reads the frontmatter of a skill, a command or a custom agent: as strict YAML 1.2."""

import re
from typing import Any

from memory_doctor.instructions.front_matter import fields_by_line, fields_of
from memory_doctor.instructions.rules import Miss
from memory_doctor.instructions.skills.rules import Skill, unlisted
from memory_doctor.offsets import utf16_length

_HEADER = re.compile(r"---[ \t\r]*\n(.*?)^---[ \t\r]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"(?m)^([\w-]+):")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9 _.:-]{0,63}")
_LONGEST_DESCRIPTION = 1024
_TEXT, _SWITCH = ((str,), "text in quotes"), ((bool,), "true or false")
_SKILL_FIELDS = {
    "name": _TEXT,
    "description": _TEXT,
    "argument-hint": _TEXT,
    "allowed-tools": ((str, list), "text or a list"),
    "user-invocable": _SWITCH,
    "disable-model-invocation": _SWITCH,
}
_BAD_YAML = unlisted(
    "its frontmatter is no valid YAML",
    "Put quotes around each value that has a colon or brackets, and give each key only once.",
)
_NO_HEADER = unlisted("it does not begin with frontmatter between two lines of ---")
HIDDEN = Miss("switched off", "its frontmatter leaves it to the user to call")


def skill_in(head: bytes, name: str, *, is_command: bool) -> tuple[str, Skill | Miss]:
    """The name that the file takes, which is empty if Copilot refuses it, and what is listed of it."""
    text = head.decode("utf-8-sig", "replace")
    fields, body = ({}, text) if is_command and not text.lstrip().startswith("---") else _split(text)
    if isinstance(fields, Miss):
        return "", fields
    for key, (types, what) in _SKILL_FIELDS.items():
        if key in fields and not isinstance(fields[key], types):
            return "", unlisted(f"Copilot refuses the value of its {key}", f"Write {key} as {what}.")
    if not _NAME.fullmatch(name := fields.get("name", name)):
        advice = "Give it a name of up to 64 ASCII letters, digits and hyphens."
        return "", unlisted("Copilot refuses its name", advice)
    if utf16_length(fields.get("description", "")) > _LONGEST_DESCRIPTION:
        return "", unlisted(
            f"its description has over {_LONGEST_DESCRIPTION:,} characters", "Shorten the description."
        )
    name = "-".join(name.split())
    if fields.get("disable-model-invocation"):
        return name, HIDDEN
    if "description" in fields:
        return name, Skill(name, fields["description"])
    lines = [line for line in map(str.strip, body.split("\n")) if line and line[0] != "#"]
    remark = "it has no description, so Copilot lists its first lines"
    return name, Skill(name, " ".join(lines[:3])[:_LONGEST_DESCRIPTION], False, remark)


def custom_agent_in(head: bytes, name: str) -> Skill | Miss:
    fields, _ = _split(head.decode("utf-8-sig", "replace"))
    if isinstance(fields, Miss):
        return fields
    if not isinstance(description := fields.get("description"), str):
        return unlisted("its frontmatter has no description")
    if isinstance(fields.get("tools"), dict):
        return unlisted("Copilot refuses the value of its tools", "Write tools as a list.")
    is_hidden = fields.get("disable-model-invocation") is True or fields.get("infer") is False
    return HIDDEN if is_hidden else Skill(name, description)


def _split(text: str) -> tuple[dict[str, Any] | Miss, str]:
    if (found := _HEADER.match(text)) is None:
        return _NO_HEADER, ""
    fields, keys, written = fields_of(found[1], ()), _KEY.findall(found[1]), fields_by_line(found[1])
    if fields is None or len(keys) > len(set(keys)):
        return _BAD_YAML, ""
    return {key: _as_in_yaml_1_2(value, written.get(key, "")) for key, value in fields.items()}, text[
        found.end() :
    ]


def _as_in_yaml_1_2(value: object, written: str) -> object:
    """A date, `yes` and `off` are text there, though not to the doctor's parser."""
    is_word = isinstance(value, bool) and not written.lower().startswith(("true", "false"))
    return written if written and (is_word or hasattr(value, "year")) else value
