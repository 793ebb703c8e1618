"""Reads the YAML frontmatter of a rule or a skill, as leniently as most hosts do."""

import json
from functools import lru_cache
from typing import Any

from memory_doctor.files.parsers import Malformed, parse_yaml
from memory_doctor.patterns import lazy_pattern

_LONGEST = 20_000
_UNQUOTED_VALUE = lazy_pattern(r"(?m)^([A-Za-z_-]+:)[ \t]+([^\s\"'|>].*)$")
_NEEDS_QUOTES = lazy_pattern(r"[{}\[\]*&#!|>%@`]|: |:$")


@lru_cache(maxsize=1024)
def fields_of(header: str) -> dict[str, Any] | None:
    """The fields of the text between the dashes, or None if it has none that can be read.

    Where it is no valid YAML, hosts try again with quotes around the values that need them.
    """
    header = header[:_LONGEST].replace("<<", "__")  # merge keys can take exponential time
    for text in (header, _UNQUOTED_VALUE.sub(_quoted, header)):
        try:
            fields = parse_yaml(text) or {}
        except Malformed:
            continue
        return fields if isinstance(fields, dict) else None
    return None


def text_in(fields: dict[str, Any] | None, key: str) -> str:
    """A field as one line of text. It is empty for a list or a table."""
    value = (fields or {}).get(key)
    return "" if value is None or isinstance(value, list | dict) else " ".join(str(value).split())


def is_set(fields: dict[str, Any] | None, key: str) -> bool:
    return text_in(fields, key).lower() == "true"


def _quoted(match: Any) -> str:
    value = match[2].strip()
    return (
        f"{match[1]} {json.dumps(value, ensure_ascii=False)}"
        if _NEEDS_QUOTES.search(value)
        else str(match[0])
    )
