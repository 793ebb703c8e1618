"""The gateway's log: one JSON object per line, never with a token or memory text in it."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memory_doctor.errors import DoctorError
from memory_doctor.text import clipped, iso_time

logger = logging.getLogger("gateway")

_LONGEST_TEXT_BYTES = 1024


def log_event(event: str, **fields: object) -> None:
    known = {
        name: clipped(value, _LONGEST_TEXT_BYTES) if isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None
    }
    logger.warning("%s", json.dumps({"at": iso_time(time.time()), "event": event, **known}))


@contextmanager
def logging_failure(event: str, part: str) -> Iterator[None]:
    """Log an exception and go on, for background work that has no caller to raise it to."""
    try:
        yield
    except Exception as error:
        log_event(event, part=part, cause=cause_to_log(error))


def cause_to_log(error: Exception) -> str:
    """Only our own errors are quoted: another's message could hold memory text."""
    return str(error) if isinstance(error, DoctorError) else type(error).__name__
