"""Reads a moment in the past as people write it."""

import re
import time
from contextlib import suppress
from datetime import datetime

from memory_doctor.errors import InvalidInput
from memory_doctor.text import printable

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400}
_UNITS = {word: size for unit, size in _SECONDS.items() for word in (unit, f"{unit}s", unit[0], unit[:3])}
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)[ .]?([a-z]+)(?:[ .]ago)?")
_SYNONYMS = {"now": "0s", "yesterday": "1d"}
# A client's clock may be a little ahead of the gateway's.
_SKEW_SECONDS = 60


def parse_when(text: str, now: float | None = None) -> float:
    """Turn an ISO date or time, an age such as `2h`, `today` or `yesterday` into seconds since the epoch.

    A time without a zone is local. As in git, `yesterday` is 24 hours ago.
    """
    now = time.time() if now is None else now
    moment, shown = _moment(text.strip(), now), printable(text[:100])
    if moment is None:
        raise InvalidInput(
            f"'{shown}' is not a time. Give a date or time such as 2026-03-01 or 2026-03-01T14:30, "
            "an age such as 30m, 2h, 7d or 4w, or `yesterday`."
        )
    if moment > now + _SKEW_SECONDS:
        raise InvalidInput(f"'{shown}' is in the future. It is now {local_time(now)}.")
    return moment


def local_time(epoch_seconds: float) -> str:
    """Write a moment for people, in a form that `parse_when` reads back."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(epoch_seconds))


def _moment(text: str, now: float) -> float | None:
    word = _SYNONYMS.get(text.lower(), text.lower())
    if (age := _AGE.fullmatch(word)) and age[2] in _UNITS:
        return max(0, now - float(age[1]) * _UNITS[age[2]])
    with suppress(ValueError, OverflowError):
        written = local_time(now).split()[0] if word == "today" else text.upper()
        return max(0, datetime.fromisoformat(written).timestamp())
    return None
