"""Respells JSON5 as JSON, line for line, so that the standard library can parse it.

Of the libraries, pyjson5 has no wheel for the newest Python, and json5 takes 20 seconds a megabyte.
"""

import re
from collections.abc import Iterator
from itertools import islice

from memory_doctor.patterns import lazy_pattern

_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_GAP = rf"(?:[{_SPACE}]++|//[^\n\r\u2028\u2029]*+|/\*.*?\*/)*+"
_TOKEN = lazy_pattern(
    rf"""(?P<gap>{_GAP})(?:
        (?P<string>"(?:[^"\\\n\r]++|\\\r\n|\\.)*+"|'(?:[^'\\\n\r]++|\\\r\n|\\.)*+')
        |(?P<word>[^{_SPACE}"'/\[\]{{}}:,]++)(?P<key>(?={_GAP}:))?
        |(?P<trailing>,(?={_GAP}[\]}}]))
        |(?P<sign>.)
        |\Z
    )""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = lazy_pattern(r'"|\\(?:x[0-9a-fA-F]{2}|0[0-9]|\r\n|.)', re.DOTALL)
# JSON reads these as JSON5 does, or refuses them as JSON5 does.
_KEPT_ESCAPES = frozenset('"\\bfnrtux0123456789')
_RESPELT = {'"': '\\"', "\\v": "\v", "\\0": "\0"} | dict.fromkeys(
    ("\\\n", "\\\r", "\\\r\n", "\\\u2028", "\\\u2029"), ""
)
_CODE_POINT = lazy_pattern(r"\\u([0-9a-fA-F]{4})")
_NUMBER = lazy_pattern(
    r"(?:\+|(?P<minus>-))?(?:(?P<name>Infinity|NaN)|0[xX](?P<hex>[0-9a-fA-F]{1,256})"
    r"|(?=\.?[0-9])(?P<whole>[0-9]*+)(?P<fraction>\.[0-9]*+)?(?P<exponent>[eE][+-]?[0-9]++)?)"
)
# Stands where the text stops being JSON5, so that the parser fails there or at an earlier fault.
_FAULT = "?"


def as_json(text: str, most_nesting: int) -> str:
    """The same values for `json.loads` with `strict=False`, which fails if the text is no JSON5."""
    return "".join(_pieces(text, most_nesting))


def _pieces(text: str, most_nesting: int) -> Iterator[str]:
    depth, last = 0, ""
    # A comma or an opening bracket brings at most four more tokens, so a text with more has a fault by then.
    for token in islice(_TOKEN.finditer(text), 5 * sum(map(text.count, ",[{")) + 2):
        yield "\n" * token["gap"].count("\n") or " "
        last = _respelt(token, last)
        depth += (last in ("[", "{")) - (last in ("]", "}"))
        if last == _FAULT or depth > most_nesting:
            yield _FAULT
            return
        yield last


def _respelt(token: re.Match[str], last: str) -> str:
    if string := token["string"]:
        # A string that goes on over several lines keeps them behind it.
        return f'"{_ESCAPE.sub(_escape, string[1:-1])}"' + "\n" * string.count("\n")
    if word := token["word"]:
        return _value(word) if token["key"] is None else _key(word)
    if token["trailing"]:
        return _FAULT if last in ("[", "{") else ""
    sign = token["sign"] or ""
    return sign if sign in "[]{}:," else _FAULT


def _escape(found: re.Match[str]) -> str:
    escape = found[0]
    if escape in _RESPELT:
        return _RESPELT[escape]
    if len(escape) == len(r"\xff"):
        return f"\\u00{escape[2:]}"
    return escape if escape[1] in _KEPT_ESCAPES else escape[1]


def _key(word: str) -> str:
    name = _CODE_POINT.sub(lambda found: chr(int(found[1], 16)), word)
    return f'"{name}"' if name.replace("$", "_").isidentifier() else _FAULT


def _value(word: str) -> str:
    if not (number := _NUMBER.fullmatch(word)):
        return word if word in ("true", "false", "null") else _FAULT
    if number["name"] == "NaN":
        return "NaN"
    sign = number["minus"] or ""
    if number["name"] or number["hex"]:
        return f"{sign}{number['name'] or int(number['hex'], 16)}"
    fraction = f"{number['fraction']}0" if number["fraction"] else ""
    return f"{sign}{number['whole'] or 0}{fraction}{number['exponent'] or ''}"
