"""Measures a file against Codex's limits, which count bytes."""

from pathlib import Path

from memory_doctor.core.source import Lines, Load

SUMMARY_BYTES = 10_000


def keeping_head(path: Path, data: bytes, room: int, limit_name: str) -> Load:
    """A file of which the first `room` bytes load."""
    lost = _lines_losing_text(data, room, len(data))
    size = len(data) if lost else min(len(data), room)
    return Load(path, "bytes", size, room, min(size, room), limit_name, False, lost, room if lost else None)


def keeping_both_ends(path: Path, data: bytes) -> Load:
    """The memory summary, which is trimmed and then loses its middle."""
    text = data.decode()
    start, size = len(data) - len(text.lstrip().encode()), len(text.strip().encode())
    half = SUMMARY_BYTES // 2
    lost = _lines_losing_text(data, start + half, start + size - half) if size > SUMMARY_BYTES else None
    loaded = min(size, SUMMARY_BYTES)
    name = "Codex's fixed limit for the summary"
    return Load(
        path, "bytes", size if lost else loaded, SUMMARY_BYTES, loaded, name, False, lost, lost and half
    )


def _lines_losing_text(data: bytes, start: int, end: int) -> Lines | None:
    """The first and last line that lose more than white space when these bytes are taken out."""
    lost = data[start:end]
    if not lost.strip():
        return None
    first, last = start + len(lost) - len(lost.lstrip()), start + len(lost.rstrip())
    return data.count(b"\n", 0, first) + 1, data.count(b"\n", 0, last) + 1
