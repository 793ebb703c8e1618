"""Finds every place of a known credential, also where nothing around it shows that it is one."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from memory_doctor.secrets.detect import (
    BASE64_LINE,
    Certainty,
    Credential,
    find_credentials,
    is_guessable,
    masked,
    reported_credentials,
    text_of,
)
from memory_doctor.secrets.vendors import WORDS, vendor_matches

# A shorter password could be an ordinary word or number elsewhere.
_SHORTEST_DISTINCTIVE = 8
# Each value costs a search of the whole text.
_MOST_SOUGHT_BARE = 1000

# The text of each credential, with its kind. A private key has an entry for each of its long lines.
KnownSecrets = Mapping[bytes, str]


def secrets_in(data: bytes) -> dict[bytes, str]:
    """The credentials that would be reported in this UTF-8 text."""
    return values_of(data, reported_credentials(data))


def values_of(data: bytes, found: Iterable[Credential]) -> dict[bytes, str]:
    return {value: each.kind for each in found for value in _values(data, each)}


def distinctive(secrets: KnownSecrets) -> dict[bytes, str]:
    """Those that mean nothing else wherever they stand."""
    return dict(filter(_is_distinctive, secrets.items()))


def places_of(data: bytes, secrets: KnownSecrets) -> list[Credential]:
    """Every place of these credentials, in order and without overlaps."""
    if not (held := {value: kind for value, kind in secrets.items() if value in data}):
        return []
    found = (each for each in find_credentials(data) if any(map(held.__contains__, _values(data, each))))
    return _with_bare(data, found, distinctive(held))


def places_of_any(data: bytes, known: KnownSecrets) -> list[Credential]:
    """Every place of a credential that would be reported in this text, or that is `known`."""
    found = find_credentials(data)
    sought = _sought_bare(data, found, known)
    wanted = (each for each in found if each.is_reported or any(map(known.__contains__, _values(data, each))))
    return _with_bare(data, wanted, sought)


def places_to_mask(data: bytes, known: KnownSecrets | None = None) -> list[Credential]:
    """Like `places_of_any`, with all that only might be a credential."""
    sought = _sought_bare(data, find_credentials(data), known or {})
    return _with_bare(data, find_credentials(data, to_mask=True), sought)


def mask_everywhere(data: bytes, known: KnownSecrets | None = None) -> bytes:
    """Mask each credential, and also where one of them or a `known` one stands bare. Line numbers stay."""
    return masked(data, places_to_mask(data, known))


def masked_text(text: str, known: KnownSecrets | None = None) -> str:
    """Like `mask_everywhere`, for a file's decoded text. It loses its byte order mark."""
    return mask_everywhere(text.removeprefix("\ufeff").encode(errors="replace"), known).decode(
        errors="replace"
    )


def _values(data: bytes, credential: Credential) -> list[bytes]:
    text = text_of(data, credential)
    if credential.kind == "private key":
        lines = BASE64_LINE.findall(text.replace(b"\\n", b"\n"))
        return [line for line in lines if len(set(line)) > 3] or [text]
    inner = () if is_guessable(credential.kind) else vendor_matches(text)
    return [match[0].removeprefix(b"bot") for _, match in inner] or [text]


def _is_distinctive(secret: tuple[bytes, str]) -> bool:
    value, kind = secret
    return not is_guessable(kind) or (len(value) >= _SHORTEST_DISTINCTIVE and not WORDS.match(value))


def _sought_bare(data: bytes, found: Iterable[Credential], known: KnownSecrets) -> KnownSecrets:
    own = values_of(data, (each for each in found if each.is_reported))
    others = (each for each in known.items() if each[0] not in own)
    sought = filter(_is_distinctive, chain(own.items(), others))
    return {value: kind for value, kind in islice(sought, _MOST_SOUGHT_BARE) if value in data}


def _with_bare(data: bytes, found: Iterable[Credential], values: KnownSecrets) -> list[Credential]:
    """These credentials and every other place of these values, in order and without overlaps."""
    places: list[Credential] = []
    for each in sorted([*found, *_occurrences(data, values)], key=lambda each: each.start):
        if places and each.start < places[-1].end:
            places[-1] = places[-1]._replace(end=max(each.end, places[-1].end))
        else:
            places.append(each)
    return places


def _occurrences(data: bytes, values: KnownSecrets) -> Iterator[Credential]:
    for value, kind in values.items():
        end = 0
        while (start := data.find(value, end)) >= 0:
            end = start + len(value)
            yield Credential(start, end, kind, Certainty.CERTAIN)
