"""Parses a host's JSON, JSON5 and YAML files. No error quotes the file: it may hold keys or memory."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from memory_doctor.files.disk import AnyPath, Disk
from memory_doctor.files.json5 import as_json
from memory_doctor.text import utf_16_codec

_MAX_NESTING = 100
_MOST_SEPARATORS = 100_000
# An alias counts as all the values that it stands for.
_MOST_YAML_VALUES = 50_000
_JSON_STRING = r'"(?:[^"\\]|\\.)*+"?'


class Malformed(Exception):
    def __init__(self, what: str, line: int | None = None) -> None:
        super().__init__(what)
        self.line = line


def read_document(disk: Disk, path: AnyPath, parse: Callable[[str], Any]) -> Any:
    """Read and parse a config file, which may be a link.

    Raises `Malformed` or `OSError`. The result is shared with later diagnoses, so do not edit it.
    """
    return disk.derive((parse, path), [path], lambda: parse(_decode(disk.read(path, follow=True))))


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=refuse_constant)
    except json.JSONDecodeError as error:
        raise Malformed("not valid JSON", error.lineno) from None
    except (RecursionError, ValueError):
        raise Malformed("not valid JSON") from None


def parse_jsonc(text: str) -> Any:
    """JSON with comments and trailing commas, and none of JSON5's other liberties."""
    check_size(text)
    for extra in (r"//[^\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*[\]}])"):
        text = re.sub(
            rf"(?s)({_JSON_STRING})|{extra}",
            lambda found: found[1] or " " + "\n" * found[0].count("\n"),
            text,
        )
    return parse_json(text)


def parse_json5(text: str) -> Any:
    check_size(text)
    try:
        return json.loads(as_json(text, _MAX_NESTING).rstrip(), strict=False)
    except json.JSONDecodeError as error:
        raise Malformed("not valid JSON5", error.lineno) from None
    except ValueError:  # a number with thousands of digits
        raise Malformed("not valid JSON5") from None


def parse_yaml(text: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_yaml_size(yaml.parse(text, Loader=loader))
        return yaml.load(text, Loader=loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise Malformed("not valid YAML", mark.line + 1 if mark else None) from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        # Impossible dates and ill-fitting tags escape PyYAML as plain Python errors.
        raise Malformed("not valid YAML") from None


def check_size(text: str) -> None:
    """Refuse a config with so many values that parsing or walking it would cost many times its size."""
    if sum(map(text.count, ",.[{\n")) > _MOST_SEPARATORS:
        raise Malformed(f"too large: it has over {_MOST_SEPARATORS:,} commas, dots, brackets and line breaks")


def _check_yaml_size(events: Iterable[Any]) -> None:
    """Refuse YAML that would overflow the loader's stack, or that its aliases blow up."""
    import yaml

    values = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            # 1:2:3 is a number in base 60, which is converted in quadratic time.
            values += 1 + (event.value.count(":") if event.value.lstrip("+-")[:1].isdigit() else 0)
        if len(open_collections) > _MAX_NESTING:
            raise Malformed(f"nested over {_MAX_NESTING} levels deep", event.start_mark.line + 1)
        if values > _MOST_YAML_VALUES:
            raise Malformed(f"too large: it has over {_MOST_YAML_VALUES:,} values", event.start_mark.line + 1)


def dig(document: Any, *keys: str) -> Any:
    """The value under nested keys, or None where the document has another shape."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _decode(data: bytes) -> str:
    if utf_16_codec(data):
        raise Malformed("saved as UTF-16, not UTF-8", 1)
    return data.decode("utf-8-sig", errors="replace")


def refuse_constant(name: str) -> None:
    raise ValueError(name)
