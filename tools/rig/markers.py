"""Compares a host's prompt with the doctor's sources, line for line.

Each line of a sample ends in a marker of its own, so a marker in the prompt proves that the line arrived.
"""

import re
from itertools import count

from memory_doctor import Diagnosis
from memory_doctor.report.prompt import loaded_lines

_MARKER = re.compile(r"QZ\d+ZQ")


class Markers:
    """Hands out markers, each once."""

    def __init__(self) -> None:
        self._numbers = count(1)

    def __call__(self) -> str:
        return f"QZ{next(self._numbers)}ZQ"


def markers_in(text: str) -> list[str]:
    """The markers in a prompt, in order. One that is there twice counts once."""
    return list(dict.fromkeys(_MARKER.findall(text)))


def markers_expected(diagnosis: Diagnosis) -> list[str]:
    """The markers that the doctor says are in the prompt at the start, in the order of its sources."""
    lines = (line for source in diagnosis.facts.sources for _, line in loaded_lines(diagnosis, source))
    return markers_in("\n".join(lines))
