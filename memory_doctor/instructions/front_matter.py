"""Reads the YAML frontmatter of a rule or a skill, as leniently as most hosts do."""

import json
from functools import lru_cache, partial
from typing import Any

from memory_doctor.files.parsers import Malformed, parse_yaml
from memory_doctor.patterns import lazy_pattern

_LONGEST = 20_000
_UNQUOTED_VALUE = lazy_pattern(r"(?m)^([A-Za-z_-]+:)[ \t]+([^\s\"'|>].*)$")
_FIELD_LINE = lazy_pattern(r"(?m)^([\w-]+):(.*(?:\n[ \t].*)*)")
_NEEDS_QUOTES = lazy_pattern(r"[{}\[\]*&#!|>%@`]|: |:$")


@lru_cache(maxsize=1024)
def fields_of(header: str, mends: tuple[str, ...] | None = None) -> dict[str, Any] | None:
    """The fields of the text between the dashes, or None if it has none that can be read.

    Where it is no valid YAML, hosts try again with quotes around the values that need them: those of
    every key, or only of those in `mends`.
    """
    header = header[:_LONGEST].replace("<<", "__")  # merge keys can take exponential time
    for text in (header, _UNQUOTED_VALUE.sub(partial(_quoted, mends), header)):
        try:
            fields = parse_yaml(text) or {}
        except Malformed:
            continue
        return fields if isinstance(fields, dict) else None
    return None


def fields_by_line(header: str) -> dict[str, Any]:
    """Each field as plain text, for a host that falls back on this where the YAML is broken."""
    return {key: value.strip() for key, value in _FIELD_LINE.findall(header[:_LONGEST])}


def text_in(fields: dict[str, Any] | None, key: str) -> str:
    """A field as one line of text. It is empty for a list or a table."""
    value = (fields or {}).get(key)
    return "" if value is None or isinstance(value, list | dict) else " ".join(str(value).split())


def is_set(fields: dict[str, Any] | None, key: str) -> bool:
    return text_in(fields, key).lower() == "true"


def _quoted(keys: tuple[str, ...] | None, match: Any) -> str:
    value = match[2].strip()
    return (
        f"{match[1]} {json.dumps(value, ensure_ascii=False)}"
        if _NEEDS_QUOTES.search(value) and (keys is None or match[1][:-1] in keys)
        else str(match[0])
    )
