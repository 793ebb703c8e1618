"""Quotes what someone else wrote, short and without markup, so that it is safe in a model's prompt."""

import re
import unicodedata

from memory_doctor.core.redaction import shown

NAME_CHARACTERS = 48
TEXT_CHARACTERS = 240
_NAME_SIGNS = " ._-/"
_TEXT_SIGNS = f"{_NAME_SIGNS},:;!?'()=+%@#…–—，。、"
# Links, emphasis and quotes are common in notes, which would be hard to read with a `?` for each.
_TAMED = str.maketrans('[]"’', "()''", "`*")
_PLAIN_PATH = re.compile(r"[\w./-]{1,160}", re.ASCII)
_PLAIN_ID = re.compile(r"[\w./:@-]{1,160}", re.ASCII)


def quoted_name(name: str) -> str:
    """A file's name in quotes, shortened, with a `?` for each sign that could be markup or end the quote."""
    return _quoted(shown(name), _NAME_SIGNS, NAME_CHARACTERS)


def quoted_text(masked: str) -> str:
    """Like `quoted_name`, for some lines of a note whose credentials are masked. They become one line."""
    return _quoted(shown(" ".join(masked.split()).translate(_TAMED)), _TEXT_SIGNS, TEXT_CHARACTERS)


def quoted_folder(path: str) -> str:
    """A folder's whole path in quotes. It is empty unless the path is plain enough for a prompt."""
    return _quoted_whole(path, _PLAIN_PATH)


def quoted_id(agent_id: str) -> str:
    """Like `quoted_folder`, for an agent's id, which is of no use once it is shortened."""
    return _quoted_whole(agent_id, _PLAIN_ID)


def _quoted_whole(text: str, plain: re.Pattern[str]) -> str:
    return f'"{text}"' if plain.fullmatch(text) and shown(text) == text else ""


def _quoted(text: str, signs: str, most: int) -> str:
    plain = "".join(char if char in signs or unicodedata.category(char)[0] in "LMN" else "?" for char in text)
    if len(plain) > most:
        plain = f"{plain[: most // 2 - 1]}…{plain[-(most // 2) :]}"
    return f'"{plain}"'
