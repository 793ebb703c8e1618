"""Measures the memory summary against Codex's limit, which counts bytes."""

from pathlib import Path

from memory_doctor.core.source import Load
from memory_doctor.instructions.cuts import lines_losing_text

SUMMARY_BYTES = 10_000


def keeping_both_ends(path: Path, data: bytes) -> Load:
    """The memory summary, which is trimmed and then loses its middle."""
    text = data.decode()
    start, size = len(data) - len(text.lstrip().encode()), len(text.strip().encode())
    half = SUMMARY_BYTES // 2
    lost = lines_losing_text(data, start + half, start + size - half) if size > SUMMARY_BYTES else None
    loaded = min(size, SUMMARY_BYTES)
    name = "Codex's fixed limit for the summary"
    return Load(
        path, "bytes", size if lost else loaded, SUMMARY_BYTES, loaded, name, False, lost, lost and half
    )
