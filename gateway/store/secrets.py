"""Finds the secrets in a copy, and takes them out of it."""

from collections.abc import Mapping

from memory_doctor.secrets.detect import (
    Certainty,
    Credential,
    find_credentials,
    identity,
    is_guessable,
    masked,
)
from memory_doctor.secrets.known import places_of, values_of
from memory_doctor.text import utf_16_codec


def secret_identities(data: bytes) -> set[str]:
    """Return the identities of the vendors' keys and private keys that are certainly in this text."""
    text, found = _certain_credentials(data)
    return {identity(text, each) for each in found if not is_guessable(each.kind)}


def without_secrets(data: bytes, known: Mapping[bytes, str]) -> bytes:
    """Replace each certain credential and `known` value by a marker. The encoding and line numbers stay."""
    text, certain = _certain_credentials(data)
    found = places_of(text, certain, {**known, **values_of(text, certain)})
    if not found:
        return data
    wide, clean = utf_16_codec(data), masked(text, found, by_kind=True)
    return clean.decode().encode(wide) if wide else clean


def _certain_credentials(data: bytes) -> tuple[bytes, list[Credential]]:
    wide = utf_16_codec(data)
    text = data.decode(wide, errors="replace").encode() if wide else data
    return text, [each for each in find_credentials(text) if each.certainty == Certainty.CERTAIN]
