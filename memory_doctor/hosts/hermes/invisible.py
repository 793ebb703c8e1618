"""The invisible characters, one of which makes Hermes withhold an entry or a whole file."""

# Zero-width characters, invisible operators, bidi controls and the BOM.
_RANGES = ((0x200B, 0x200D), (0x202A, 0x202E), (0x2060, 0x2060), (0x2062, 0x2064), (0x2066, 0x2069))
INVISIBLE = frozenset(chr(point) for first, last in _RANGES for point in range(first, last + 1)) | {"\ufeff"}


def first_invisible(text: str, characters: frozenset[str] = INVISIBLE) -> int | None:
    """The offset of the first such character, if there is one."""
    return min(map(text.index, characters.intersection(text)), default=None)
