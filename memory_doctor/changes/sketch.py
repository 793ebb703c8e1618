"""A few hashes of a file's text: enough to know that text elsewhere, and too little to rebuild it.

A sketch is the hashes of some lines, four bytes each. Newer ones go on with samples of passages, and end in
a byte that counts those. That makes their length odd, which tells the two forms apart.
"""

import struct
import zlib

from memory_doctor.changes.lines import credential_lines, hash_of, keys_of, keys_without, utf8_of
from memory_doctor.markdown.parse import body_of
from memory_doctor.notes.facts import NoteFacts

_SAMPLED_LINES = 32
_DECORATION = b" \t\r-*+>\xef\xbb\xbf"
_SAMPLED_PASSAGES = 16
_PASSAGE_BYTES = 24
# A passage's first two bytes, by which it is looked up, and its hash.
_PASSAGE = struct.Struct(">2sI")
_MOST_TRIES = 20_000
_HASH_SIGN = ord("#")


def line_hashes(data: bytes) -> set[int]:
    """Hash each line, leaving out frontmatter, headings and list markers, which a move often changes."""
    lines = [
        bare for line in body_of(utf8_of(data)).split(b"\n") if line and (bare := line.strip(_DECORATION))
    ]
    # Recorded sketches were made by this test for a heading, so it cannot follow that of `markdown`.
    return set(map(zlib.crc32, [line for line in lines if line[0] != _HASH_SIGN] or lines))


def sketch_of(data: bytes, facts: NoteFacts | None = None) -> bytes:
    """What a store keeps of a text, so that its loss is noticed without a copy. Credentials are left out.

    The `facts` of these very bytes can spare a second search for credentials.
    """
    text = utf8_of(data)
    is_clean = facts and not facts.flaws and text == data and ord("\r") not in data
    if not is_clean and (secret := credential_lines(text)):
        text = b"\n".join(line for number, line in enumerate(text.split(b"\n"), 1) if number not in secret)
    sample, letters = sorted(line_hashes(text))[:_SAMPLED_LINES], _letters(body_of(text))
    step = max(_PASSAGE_BYTES, len(letters) // _SAMPLED_PASSAGES)
    starts = range(0, len(letters) - _PASSAGE_BYTES + 1, step)[:_SAMPLED_PASSAGES]
    passages = [_PASSAGE.pack(part := letters[at : at + _PASSAGE_BYTES], zlib.crc32(part)) for at in starts]
    return b"".join([struct.pack(f">{len(sample)}I", *sample), *passages, bytes([len(starts)])])


def sketched(sketch: bytes) -> frozenset[int]:
    """The hashes of the sampled lines."""
    lines, _ = _parts(sketch)
    return frozenset(struct.unpack_from(f">{len(lines) // 4}I", lines))


def share_of_passages(sketch: bytes, data: bytes) -> float:
    """How much of the sketched text is in this one, however it is wrapped and whatever its figures are."""
    passages, letters = list(_PASSAGE.iter_unpack(_parts(sketch)[1])), _letters(data)
    return sum(_holds(letters, *passage) for passage in passages) / max(1, len(passages))


def _parts(sketch: bytes) -> tuple[bytes, bytes]:
    if len(sketch) % 2 == 0:
        return sketch, b""
    border = len(sketch) - 1 - sketch[-1] * _PASSAGE.size
    return sketch[:border], sketch[border:-1]


def _letters(data: bytes) -> bytes:
    return keys_without(data, b"\n0123456789")


def _holds(letters: bytes, opening: bytes, checksum: int) -> bool:
    start = -1
    for _ in range(_MOST_TRIES):
        if (start := letters.find(opening, start + 1)) < 0:
            break
        if zlib.crc32(letters[start : start + _PASSAGE_BYTES]) == checksum:
            return True
    return False


def hashes_in(data: bytes) -> set[int]:
    """Every hash by which a loss could know a line of this text, with a copy or with only a sketch."""
    return {*map(hash_of, keys_of(data)), *line_hashes(data)}
