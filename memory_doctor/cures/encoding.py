"""Saves a file as UTF-8. Only a byte order mark or the user says what it was before."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from memory_doctor.checks.content import ENCODING
from memory_doctor.checks.load import REFUSED
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.rules import cure_for
from memory_doctor.text import printable, utf_16_codec

# What `surrogateescape` makes of the bytes that are not UTF-8.
_STRAY = re.compile("[\udc80-\udcff]+")
_PROPER = re.compile("[^\x00-\x7f\udc80-\udcff]")
# Text has none of these. They come out where a file is read in an encoding that is not its own.
_CONTROL = re.compile("[\x00\x80-\x9f]")


@cure_for(ENCODING, REFUSED, applies=lambda p: p.code.name == ENCODING.name or "UTF-8" in p.message)
def save_as_utf_8(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    path = Path(str(problems[0].path))
    data, name, named = ctx.read(path), ctx.name(path), ctx.choices.encoding
    if utf_16_codec(data) and not data.startswith(codecs.BOM_UTF32_LE):
        change = FileChange(path, data, _recoded(data, "utf-16", name))
        return Cure("safe", "The file is marked as UTF-16, and the host reads only UTF-8.", (change,))
    if named is None:
        # Only UTF-16 and UTF-32 text has zero bytes, and there every line break has one beside it.
        if 0 in data and data.count(b"\n") > max(data.count(b"\n\0"), data.count(b"\0\n")):
            raise NoCure(f"{name} holds NUL bytes, which no encoding explains. Remove them in an editor.")
        fault, example = ("holds NUL bytes", "utf-16-le") if 0 in data else ("is not UTF-8", "cp1252")
        raise NoCure(
            f"{name} {fault}, and the doctor guesses no encoding. "
            f"Name it, as in `memory-doctor fix --encoding {example}`, or correct it in an editor."
        )
    return Cure(
        "review",
        f"The host reads only UTF-8, so what is not UTF-8 is converted from {printable(named)}.",
        (FileChange(path, data, _recoded(data, named, name)),),
        afterwards="Check that the converted characters read right: a wrong encoding can fit the bytes too.",
    )


def _recoded(data: bytes, encoding: str, name: str) -> bytes:
    unfitting = f"{name} is not {printable(encoding)} text"
    try:
        text = _decoded(data, encoding)
        recoded = text.encode()
    except UnicodeError as error:
        reason = getattr(error, "reason", "it cannot be decoded")
        raise NoCure(f"{unfitting} ({reason}). Name another encoding, or correct it in an editor.") from None
    except (LookupError, ValueError):
        raise NoCure(
            f"{printable(encoding)} is no known text encoding. Name one such as cp1252, gbk or shift_jis."
        ) from None
    is_marked = utf_16_codec(data) is not None
    if (control := _CONTROL.search(text)) and (control[0] == "\0" or not is_marked):
        raise NoCure(
            f"{unfitting}: line {text.count(chr(10), 0, control.start()) + 1} would hold the control "
            f"character U+{ord(control[0]):04X}. Name another encoding, or correct it in an editor."
        )
    return recoded


def _decoded(data: bytes, encoding: str) -> str:
    """Decode strictly. Where the file is UTF-8 in part, as when two programs wrote it, that part stays."""
    if b"\n".decode(encoding, errors="replace") != "\n":  # UTF-16 or UTF-32, which cannot be mixed with UTF-8
        if 0 not in data and not utf_16_codec(data):
            raise UnicodeDecodeError(encoding, data, 0, 1, "it has neither a byte order mark nor a zero byte")
        return data.decode(encoding).removeprefix("\ufeff")
    is_mixed, lines = _is_mostly_utf_8(data), data.split(b"\n")
    if len(bytes(range(128, 256)).decode(encoding, errors="replace")) == 128:  # one byte is one character
        return "\n".join(
            _mended(line, encoding) if is_mixed or _is_mostly_utf_8(line) else line.decode(encoding)
            for line in lines
        )
    if not is_mixed:
        return data.decode(encoding)
    # Within a line, some characters of a multi-byte encoding look like UTF-8 by chance.
    return "\n".join(line.decode(encoding if _STRAY.search(_escaped(line)) else "utf-8") for line in lines)


def _is_mostly_utf_8(data: bytes) -> bool:
    text = _escaped(data)
    return len(_PROPER.findall(text)) >= sum(map(len, _STRAY.findall(text)))


def _mended(line: bytes, encoding: str) -> str:
    return _STRAY.sub(
        lambda stray: stray[0].encode(errors="surrogateescape").decode(encoding), _escaped(line)
    )


def _escaped(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
