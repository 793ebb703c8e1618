"""A few hashes of a note's lines: enough to know its text elsewhere, and too little to rebuild it."""

import struct
import zlib

from memory_doctor.scan.markdown import body_of

_SAMPLED_LINES = 32
_DECORATION = b" \t\r-*+>\xef\xbb\xbf"


def line_hashes(data: bytes) -> set[int]:
    """Hash each line, leaving out frontmatter, headings and list markers, which a move often changes."""
    lines = {line.strip(_DECORATION) for line in body_of(data).split(b"\n")} - {b""}
    return set(map(zlib.crc32, {line for line in lines if not line.startswith(b"#")} or lines))


def sketch_of(data: bytes) -> bytes:
    sample = sorted(line_hashes(data))[:_SAMPLED_LINES]
    return struct.pack(f">{len(sample)}I", *sample)


def sketched(sketch: bytes) -> frozenset[int]:
    return frozenset(struct.unpack_from(f">{len(sketch) // 4}I", sketch))
