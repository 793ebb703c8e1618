"""Parses the subset of YAML that Tyran reads.

A YAML library would be wrong both ways: Tyran refuses anchors, block scalars and flow mappings, and it
accepts plain values with a colon in them.
"""

import re
from typing import Any, NamedTuple

from memory_doctor.files.parsers import Malformed, check_size

_QUOTED = r"'(?:[^']|'')*+'|\"[^\"]*+\""
_BEFORE_COMMENT = re.compile(r"(?:'[^']*+'?|\"[^\"]*+\"?|(?<=\S)#|[^'\"#]++)*+")
_PAIR = re.compile(rf"({_QUOTED}|(?:[^:'\"\[]|:(?=\S))(?:[^:]++|:(?=\S))*+) *:(?:\s+(.*)|)")
_FLOW_ITEM = re.compile(rf"(?:{_QUOTED}|[^,])++")
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MOST_LEVELS = 50


class _Line(NamedTuple):
    number: int
    indent: int
    text: str

    def fault(self, what: str) -> Malformed:
        return Malformed(f"not in the YAML subset that Tyran reads: {what}", self.number)


def parse_plain_yaml(text: str) -> Any:
    check_size(text)
    lines = [
        line for number, raw in enumerate(text.split("\n"), start=1) if (line := _line(number, raw)).text
    ]
    lines = lines[1:] if lines and lines[0].text == "---" else lines
    lines.reverse()
    document = _block(lines, 0) if lines else None
    if lines:
        raise lines[-1].fault("unexpected indentation")
    return document


def _line(number: int, raw: str) -> _Line:
    content = _BEFORE_COMMENT.match(raw.rstrip())
    kept = content[0].rstrip() if content else ""
    line = _Line(number, len(kept) - len(kept.lstrip()), kept.lstrip())
    if line.text and ("\t" in kept[: line.indent] or line.indent % 2):
        raise line.fault("indent by pairs of spaces")
    return line


def _block(lines: list[_Line], level: int) -> Any:
    """`lines` are in reverse, and those that are used are taken off."""
    if level > _MOST_LEVELS:
        raise lines[-1].fault("nested too deeply")
    return (_sequence if _is_item(lines[-1]) else _mapping)(lines, lines[-1].indent, level)


def _is_item(line: _Line) -> bool:
    return line.text == "-" or line.text.startswith("- ")


def _sequence(lines: list[_Line], indent: int, level: int) -> list[Any]:
    items = []
    while lines and lines[-1].indent == indent and _is_item(lines[-1]):
        line = lines.pop()
        rest = line.text[1:].strip()
        if _PAIR.fullmatch(rest):
            lines.append(_Line(line.number, indent + 2, rest))
            items.append(_mapping(lines, indent + 2, level + 1))
        else:
            items.append(_value(lines, line, rest, level))
    return items


def _mapping(lines: list[_Line], indent: int, level: int) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    while lines and lines[-1].indent == indent:
        line = lines.pop()
        pair = _PAIR.fullmatch(line.text)
        if pair is None or _is_item(line):
            raise line.fault("expected `key: value`")
        key = _unquoted(pair[1].strip(), line)
        if key in mapping:
            raise line.fault("a key is repeated")
        mapping[key] = _value(lines, line, pair[2] or "", level)
    return mapping


def _value(lines: list[_Line], line: _Line, text: str, level: int) -> Any:
    if text.startswith("["):
        if not text.endswith("]"):
            raise line.fault("a list in brackets must end its line")
        return [_scalar(item.strip(), line) for item in _FLOW_ITEM.findall(text[1:-1].strip())]
    if text:
        return _scalar(text, line)
    return _block(lines, level + 1) if lines and lines[-1].indent > line.indent else None


def _scalar(text: str, line: _Line) -> Any:
    if text.startswith(("&", "*", "!", "{", "[")) or re.fullmatch(r"[|>][-+\d]*", text):
        raise line.fault("no anchors, tags, block scalars, flow mappings or nested lists")
    if re.fullmatch(r"-?\d{1,100}", text):
        return int(text)
    if re.fullmatch(r"-?\d*\.\d+", text):
        return float(text)
    return None if text in ("null", "~") else _WORDS.get(text.lower(), _unquoted(text, line))


def _unquoted(text: str, line: _Line) -> str:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    if text[0] == '"' and "\\" in text:
        raise line.fault("no backslash inside double quotes")
    return text[1:-1].replace("''", "'") if text[0] == "'" else text[1:-1]
