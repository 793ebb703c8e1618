"""Finds every place of a known credential, also where nothing around it shows that it is one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from memory_doctor.secrets.detect import (
    Certainty,
    Credential,
    find_credentials,
    is_guessable,
    masked,
    reported_credentials,
)
from memory_doctor.secrets.vendors import WORDS, vendor_matches

# A shorter password could be an ordinary word or number elsewhere.
_SHORTEST_DISTINCTIVE = 8
# Each value costs a search of the whole text.
_MOST_MASKED_BARE = 1000

# The text of each credential, with its kind.
KnownSecrets = Mapping[bytes, str]


def values_of(data: bytes, found: Iterable[Credential]) -> dict[bytes, str]:
    """The text and kind of those credentials that mean nothing else wherever they stand."""
    values: dict[bytes, str] = {}
    for each in found:
        text = data[each.start : each.end]
        if not is_guessable(each.kind):
            values |= {match[0].removeprefix(b"bot"): each.kind for _, match in vendor_matches(text)}
        elif len(text) >= _SHORTEST_DISTINCTIVE and not WORDS.match(text):
            values[text] = each.kind
    return values


def places_of(data: bytes, found: Iterable[Credential], values: KnownSecrets) -> list[Credential]:
    """These credentials and every other place of these values, in order and without overlaps."""
    places: list[Credential] = []
    for each in sorted([*found, *_occurrences(data, values)]):
        if places and each.start < places[-1].end:
            places[-1] = places[-1]._replace(end=max(each.end, places[-1].end))
        else:
            places.append(each)
    return places


def secrets_in(data: bytes) -> dict[bytes, str]:
    """The `values_of` the credentials that would be reported in this text."""
    return values_of(data, reported_credentials(data))


def mask_everywhere(data: bytes, known: KnownSecrets | None = None) -> bytes:
    """Mask each credential, and also where one of them or a `known` one stands bare. Line numbers stay."""
    found = find_credentials(data)
    own = values_of(data, (each for each in found if each.is_reported))
    sought = islice({**own, **(known or {})}.items(), _MOST_MASKED_BARE)
    return masked(data, places_of(data, found, {value: kind for value, kind in sought if value in data}))


def masked_text(text: str, known: KnownSecrets | None = None) -> str:
    """Like `mask_everywhere`, for a file's decoded text. It loses its byte order mark."""
    return mask_everywhere(text.removeprefix("\ufeff").encode(errors="replace"), known).decode(
        errors="replace"
    )


def _occurrences(data: bytes, values: KnownSecrets) -> Iterator[Credential]:
    for value, kind in values.items():
        for match in re.finditer(re.escape(value), data):
            yield Credential(*match.span(), kind, Certainty.CERTAIN)
