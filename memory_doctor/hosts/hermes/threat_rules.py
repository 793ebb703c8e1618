"""What makes Hermes withhold a text: invisible characters, and the rules in an install's source code."""

import ast
from contextlib import suppress
from typing import Any, NamedTuple

from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes.install import Install

# Zero-width characters, invisible operators, bidi controls and the BOM.
_RANGES = ((0x200B, 0x200D), (0x202A, 0x202E), (0x2060, 0x2060), (0x2062, 0x2064), (0x2066, 0x2069))
INVISIBLE = frozenset(chr(point) for first, last in _RANGES for point in range(first, last + 1)) | {"\ufeff"}
_MODULE = "tools/threat_patterns.py"
_MODULE_BYTES = 256 * 1024
# Strings that are built from one another could otherwise double in size with every line.
_LONGEST_STRING = 4096
_SCANNED_CHARACTERS = 65_536


class Rule(NamedTuple):
    pattern: str
    name: str
    # A "strict" rule applies to the memory files alone, and any other to every file.
    scope: str


class ThreatRules(NamedTuple):
    rules: tuple[Rule, ...] = ()
    invisible: frozenset[str] = INVISIBLE
    # Hermes scans only this much of a text.
    reach: int = _SCANNED_CHARACTERS
    # Why there are no rules.
    lacking: str | None = None


def first_invisible(text: str, characters: frozenset[str] = INVISIBLE) -> int | None:
    """The offset of the first such character, if there is one."""
    return min(map(text.index, characters.intersection(text)), default=None)


def read_threat_rules(install: Install | None, disk: Disk) -> ThreatRules:
    if install is None:
        return ThreatRules(lacking="no install of Hermes was found to read them from")
    path = install.folder / _MODULE
    try:
        return disk.derive(
            (_parse, path), [path], lambda: _parse(disk.read(path, limit=_MODULE_BYTES, follow=True))
        )
    except OSError:
        return ThreatRules(lacking=f"the install's {_MODULE} cannot be read")


def _parse(source: bytes) -> ThreatRules:
    with suppress(SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        values = _constants(ast.parse(source))
        rules = tuple(Rule(*row) for row in values["_PATTERNS"])
        reach = values.get("MAX_SCAN_CHARS", _SCANNED_CHARACTERS)
        if isinstance(reach, int) and all(isinstance(field, str) for rule in rules for field in rule):
            return ThreatRules(rules, frozenset(values.get("INVISIBLE_CHARS", INVISIBLE)), reach)
    return ThreatRules(lacking=f"the install's {_MODULE} is not in the form that the doctor can read")


def _constants(module: ast.Module) -> dict[str, Any]:
    """The module's names that are assigned plain data."""
    values: dict[str, Any] = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                with suppress(ValueError):
                    values[name] = _value(value, values)
    return values


def _value(node: ast.expr, known: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) | ast.FormattedValue(ast.Name(name), -1, None) if isinstance(
            known.get(name), str
        ):
            return known[name]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return tuple(_value(item, known) for item in items)
        case ast.Call(ast.Name("frozenset"), [items]):
            return _value(items, known)
        case ast.JoinedStr(parts):
            return _joined([_value(part, known) for part in parts])
        case ast.BinOp(left, ast.Add(), right):
            return _joined([_value(left, known), _value(right, known)])
    raise ValueError("not plain data")


def _joined(parts: list[Any]) -> str:
    if not all(isinstance(part, str) for part in parts) or sum(map(len, parts)) > _LONGEST_STRING:
        raise ValueError("not a short string")
    return "".join(parts)
