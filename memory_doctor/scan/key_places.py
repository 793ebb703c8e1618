"""Finds every place of a known credential, also where nothing around it shows that it is one."""

import re
from collections.abc import Iterable, Iterator, Mapping

from memory_doctor.scan.secrets import Certainty, Credential, is_guessable
from memory_doctor.scan.vendor_keys import WORDS, key_matches

# A shorter password could be an ordinary word or number elsewhere.
_SHORTEST_DISTINCTIVE = 8


def values_of(data: bytes, found: Iterable[Credential]) -> dict[bytes, str]:
    """The text and kind of those credentials that mean nothing else wherever they stand."""
    values: dict[bytes, str] = {}
    for each in found:
        text = data[each.start : each.end]
        if not is_guessable(each.kind):
            values |= {match[0].removeprefix(b"bot"): each.kind for _, match in key_matches(text)}
        elif len(text) >= _SHORTEST_DISTINCTIVE and not WORDS.match(text):
            values[text] = each.kind
    return values


def places_of(data: bytes, found: Iterable[Credential], values: Mapping[bytes, str]) -> list[Credential]:
    """These credentials and every other place of these values, in order and without overlaps."""
    places: list[Credential] = []
    for each in sorted([*found, *_occurrences(data, values)]):
        if places and each.start < places[-1].end:
            places[-1] = places[-1]._replace(end=max(each.end, places[-1].end))
        else:
            places.append(each)
    return places


def _occurrences(data: bytes, values: Mapping[bytes, str]) -> Iterator[Credential]:
    for value, kind in values.items():
        for match in re.finditer(re.escape(value), data):
            yield Credential(*match.span(), kind, Certainty.CERTAIN)
