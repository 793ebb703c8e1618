"""Makes untrusted names safe to show and to paste."""

import codecs
import time
import unicodedata
from collections.abc import Iterable

_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_MARKDOWN_SIGNS = "\\`*_[]()<>&#!|~$"
JOINERS = "\u200c\u200d"  # Persian, Indic scripts and emoji need them, and they reorder nothing
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def printable(text: str, keep: str = "") -> str:
    """Spell control, bidi and undecodable characters as escapes, except those in `keep`."""
    if text.isprintable():
        return text
    unsafe = [char for char in set(text) if _is_unsafe(char) and char not in keep]
    return text.translate({ord(char): _escape(char) for char in unsafe}) if unsafe else text


def clipped(text: str, most_bytes: int) -> str:
    """Like `printable`, but cut to this many bytes of UTF-8."""
    return printable(text[:most_bytes]).encode()[:most_bytes].decode(errors="ignore")


def printable_line(line: str) -> str:
    """Like `printable`, but tabs stay, as they belong to a line of text."""
    return printable(line, keep="\t")


def spelled_out(line: str) -> str:
    """Like `printable_line`, but joiners and every other character without a shape are escaped too."""
    return "".join(char if char.isprintable() or char == "\t" else _escape(char) for char in line)


def markdown_text(text: str, keep: str = "") -> str:
    """Text that stays plain in Markdown. `keep` lists signs that are harmless where it will stand."""
    return "".join(
        f"\\{char}" if char in _MARKDOWN_SIGNS and char not in keep else char for char in printable(text)
    )


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def line_range(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}-{last}"


def sampled(names: Iterable[str], most: int = 3) -> str:
    """The first few names in order, and how many more there are."""
    ordered = sorted(names)
    more = f" and {len(ordered) - most:,} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + more


def day_of(epoch_seconds: float) -> str:
    return iso_time(epoch_seconds).partition("T")[0]


def iso_time(epoch_seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch_seconds))


def _is_unsafe(char: str) -> bool:
    return unicodedata.category(char) in _UNSAFE_CATEGORIES and char not in JOINERS


def _escape(char: str) -> str:
    point = ord(char)
    if 0xDC80 <= point <= 0xDCFF:  # a byte of a file name that is not UTF-8
        return f"\\x{point - 0xDC00:02x}"
    if point < 0x80:
        return f"\\x{point:02x}"
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


def utf_16_codec(data: bytes) -> str | None:
    """Name the codec of a file that starts with a UTF-16 byte order mark."""
    return _UTF_16.get(data[:2])
