"""What an agent loads: its sources as payloads, and the text that reaches its prompt."""

from collections.abc import Iterator
from contextlib import suppress

from memory_doctor.core.source import Source
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.notes import note_text
from memory_doctor.scan.secrets import mask_secrets


def loaded_lines(diagnosis: Diagnosis, source: Source) -> Iterator[tuple[int, str]]:
    """The lines of a source that are whole in the prompt at the start, numbered, with credentials masked."""
    if source.note and source.fate in ("loaded", "cut"):
        with suppress(OSError):
            text = mask_secrets(note_text(Disk(diagnosis.fence), source.note).removeprefix("\ufeff"))
            for number, line in enumerate(text.removesuffix("\n").split("\n"), start=1):
                if source.loads_line(number):
                    yield number, line.removesuffix("\r")
