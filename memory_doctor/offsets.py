"""Measures text as JavaScript hosts do, and replaces stretches of it."""

from collections.abc import Iterable

# What `String.prototype.trim` removes: unlike `str.strip`, a BOM, and no C0 separators or NEL.
JS_WHITESPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def lines_between(text: str, start: int, end: int) -> tuple[int, int]:
    """The first and last line, counted from 1, that lose text when these UTF-16 units are taken out."""
    units = text.encode("utf-16-le", "surrogatepass")
    before, lost = (
        part.decode("utf-16-le", "replace") for part in (units[: 2 * start], units[2 * start : 2 * end])
    )
    first = before.count("\n") + 1
    # A line that loses only its line break has been read whole.
    spared = before[-1:] not in ("", "\n") and lost.startswith(("\n", "\r\n"))
    return first + spared, max(first + spared, first + lost[:-1].count("\n"))


def spliced(data: bytes, edits: Iterable[tuple[int, int, bytes]]) -> bytes:
    """The data with each start and end replaced by its bytes. Of edits that overlap, the first gives them."""
    parts, position = [], 0
    for start, end, new in sorted(edits):
        if start >= position:
            parts += [data[position:start], new]
        position = max(position, end)
    return b"".join([*parts, data[position:]])


def without(data: bytes, spans: Iterable[tuple[int, int]], gap: bytes = b"") -> bytes:
    """The bytes outside these spans, which may overlap, with `gap` in the place of each stretch."""
    return spliced(data, ((start, end, gap) for start, end in spans))
