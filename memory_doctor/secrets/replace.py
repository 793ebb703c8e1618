"""Replaces the credentials in a file's bytes, in whichever encoding it has. Every other byte stays."""

from array import array
from collections.abc import Callable, Sequence
from itertools import compress

from memory_doctor.offsets import spliced
from memory_doctor.secrets.detect import Credential, marker_for, mask_for
from memory_doctor.secrets.known import KnownSecrets, places_of, places_of_any, places_to_mask
from memory_doctor.text import utf_16_codec

# Gives the start, the end and the new bytes of each stretch to replace in a UTF-8 text.
_Edits = Callable[[bytes], Sequence[tuple[int, int, bytes]]]


def without_secrets(data: bytes, secrets: KnownSecrets) -> bytes:
    """Put a marker in every place of these credentials. A private key leaves no empty lines."""
    return _edited(data, lambda text: _markers(places_of(text, secrets)))


def without_any_secret(data: bytes, known: KnownSecrets) -> bytes:
    """Like `without_secrets`, for the file's own credentials and the `known` ones."""
    return _edited(data, lambda text: _markers(places_of_any(text, known)))


def masked_file(data: bytes, known: KnownSecrets | None = None) -> bytes:
    """Mask all that may be a credential, and the `known` ones. Line numbers stay."""
    return _edited(
        data, lambda text: [(at.start, at.end, mask_for(text, at)) for at in places_to_mask(text, known)]
    )


def _markers(places: Sequence[Credential]) -> list[tuple[int, int, bytes]]:
    return [(each.start, each.end, marker_for(each.kind)) for each in places]


def _edited(data: bytes, edits: _Edits) -> bytes:
    if not (codec := utf_16_codec(data)):
        return _edited_between_nuls(data, edits)
    # Damaged UTF-16 keeps its lone surrogates and its odd last byte.
    even = len(data) - len(data) % 2
    text = data[:even].decode(codec, "surrogatepass").encode(errors="surrogatepass")
    wide = _edited_between_nuls(text, edits).decode(errors="surrogatepass").encode(codec, "surrogatepass")
    # A program that appends to the file may have written UTF-8.
    data = wide + data[even:]
    return spliced(data, edits(data))


def _edited_between_nuls(data: bytes, edits: _Edits) -> bytes:
    """Edit the text as it reads without its NUL bytes, which UTF-16 without a byte order mark has."""
    found = edits(data.replace(b"\0", b""))
    if not found or 0 not in data:
        return spliced(data, found)
    offsets, spread = array("L", compress(range(len(data)), data)), []
    for start, end, new in found:
        gap = b"\0" * (offsets[start + 1] - offsets[start] == 2)
        spread.append((offsets[start], offsets[end - 1] + 1, gap.join(b"%c" % each for each in new)))
    return spliced(data, spread)
