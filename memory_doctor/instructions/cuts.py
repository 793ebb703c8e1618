"""Measures a file against a limit that counts bytes."""

from pathlib import Path

from memory_doctor.core.source import Lines, Load


def keeping_head(path: Path, data: bytes, room: int, limit_name: str) -> Load:
    """A file of which the first `room` bytes load."""
    lost = lines_losing_text(data, room, len(data))
    size = len(data) if lost else min(len(data), room)
    return Load(path, "bytes", size, room, min(size, room), limit_name, False, lost, room if lost else None)


def lines_losing_text(data: bytes, start: int, end: int) -> Lines | None:
    """The first and last line that lose more than white space when these bytes are taken out."""
    lost = data[start:end]
    if not lost.strip():
        return None
    first, last = start + len(lost) - len(lost.lstrip()), start + len(lost.rstrip())
    return data.count(b"\n", 0, first) + 1, data.count(b"\n", 0, last) + 1
