"""Cuts stretches out of a file's bytes."""

from collections.abc import Iterable


def without(data: bytes, spans: Iterable[tuple[int, int]], gap: bytes = b"") -> bytes:
    """The bytes outside these spans, which may overlap, with `gap` in the place of each stretch."""
    parts, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            parts += [data[position:start], gap]
        position = max(position, end)
    return b"".join([*parts, data[position:]])
