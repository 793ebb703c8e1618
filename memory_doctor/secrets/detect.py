"""Finds credentials in UTF-8 bytes, and masks them. Working on bytes makes CJK text a word boundary."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from memory_doctor.offsets import spliced
from memory_doctor.patterns import lazy_pattern
from memory_doctor.secrets.vendors import VENDORS, WORDS, vendor_matches

MASK = "[masked]"
MARKER_START = b"REDACTED-"


class Certainty(IntEnum):
    """How sure it is that a value is a credential.

    A `POSSIBLE` value is masked, since that costs nothing, but not reported.
    """

    POSSIBLE = 0
    SUSPECTED = 1
    CERTAIN = 2


class Credential(NamedTuple):
    start: int
    end: int
    kind: str
    certainty: Certainty

    @property
    def is_reported(self) -> bool:
        return self.certainty > Certainty.POSSIBLE


_PRIVATE_KEY = lazy_pattern(rb"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
_KEY_BODY = lazy_pattern(rb"(?:[\s>\"',]|\\[nr]|[A-Za-z-]{4,12}: [^\n]{0,80}\n|[A-Za-z0-9+/=]{4,})++")
BASE64_LINE = lazy_pattern(rb"[A-Za-z0-9+/]{40,}")
_FOOTER = lazy_pattern(rb"(?:\s|\\[nr])*-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
_BREAK = rb"(?:[\s>\"',]|\\[nr])"
# The long lines of a private key, and a last short one that is no word.
_KEY_LINES = lazy_pattern(
    rb"[A-Za-z0-9+/=]{40,}+(?:%b++[A-Za-z0-9+/=]{40,}+)*+" % _BREAK
    + rb"(?:%b++(?![A-Z]?[a-z]+\s*$)[A-Za-z0-9+/=]++(?=[ \t\r]*$))?" % _BREAK,
    re.MULTILINE,
)
_URL_PASSWORD = lazy_pattern(rb"://([^\s:/]{0,100}):([^\s/]{3,200})@([\w.\[-]{1,100})")
# A port with more of the URL or sentence after it, a variable, a placeholder, or the word itself.
_NO_PASSWORD = lazy_pattern(
    rb"\d{2,5}[^\w!@$%^*+=-]|[<{\[]|\$[{(]|\$[A-Za-z_]+\Z|\$?[A-Z][A-Z0-9]*_\w+\Z|%(?:\w+%|s|\(\w+\)s)\Z"
    rb"|.*(?:[\x80-\xff]|\]\(|(?i:passw|x-oauth-basic))"
)
_VALUE = rb"[\"'`* \t]{0,8}([!#-&(-_a-~]{4,})"
_SEPARATORS = (b":", b"=", b"\xef\xbc\x9a", b" is ")
# A search stops at each occurrence of its last byte, so that should be no space.
_SEPARATOR_STARTS = tuple(map(bytes.rstrip, _SEPARATORS))
_SEPARATOR = rb"[\"'`* ]{0,4}(?:%b)" % b"|".join(_SEPARATORS)
# A pattern per label, tried only where its first word occurs: a choice of labels is many times slower.
_LABELLED = {
    b"pass": lazy_pattern(b"pass(?:word|wd|phrase)" + _SEPARATOR + _VALUE),
    **{label: lazy_pattern(label + _SEPARATOR + _VALUE) for label in (b"pwd", b"secret", b"token", b"key")},
}
# Lowering bytes leaves Cyrillic as it is, so each of its spellings is listed.
_OTHER_LABELS = "(?:密码|密碼|密钥|令牌|パスワード|비밀번호|пароль|Пароль|ПАРОЛЬ)".encode()
_IN_OTHER_SCRIPTS = lazy_pattern(_OTHER_LABELS)
_LABELLED_IN_OTHER_SCRIPTS = lazy_pattern(_OTHER_LABELS + _SEPARATOR + _VALUE)
# A word that is no part of a path, an address or a file's name.
_LONG_WORD = lazy_pattern(rb"(?<![\w/.@+-])\w[\w+-]{19,}+=*+(?![/@]|\.\w)")
_ONLY_SIGNS = lazy_pattern(rb"[\"'`*(\[,;/| \t]*\Z")
_DIGIT = lazy_pattern(rb"\d")
_MOST_BYTES_AFTER_A_VALUE = 200
_BEARER = lazy_pattern(b"bearer " + _VALUE)
_OTHER_KINDS = ("private key", "password in a URL", "signed token", "labelled password or token")
_LONGEST_LABEL = 20
_MOST_SEPARATORS = 1000
_KINDS_OF_KEY = lazy_pattern(rb"(?:api|access|secret|private)[ _-]?key")
# Part of a link that Google Drive or Dropbox makes to be shared.
_SHARING_KEY = lazy_pattern(rb"(?:resource|rl)key=")

_PLACEHOLDER = lazy_pattern(
    rb"(?i)xxxx|example|your|placeholder|redacted|masked|dummy|changeme|replace|\*\*\*|\.\.\.|(.)\1{7}"
    rb"|abc-?123|abcd1234|xyz-?(?:123|789)|a1b2c3d4"
)
_SAMPLE_WORD = lazy_pattern(
    rb"(?i)(?:[a-z]{1,8}[-_]){0,3}(?:test|fake|sample|foo|bar|token|key)[-_]?123\d*\Z"
)
_COUNTING = lazy_pattern(rb"(?i)1234567890|0123456789|abcdefghij")
# A branch or file name that happens to begin as a key does.
_SLUG = lazy_pattern(
    rb"(?:(?:[A-Za-z][a-z]{0,14}\d{0,2}|[A-Z]{2,5}|\d{1,4}(?:[A-Za-z]\d?)?)(?:[-_]|\Z)){4,}+\Z"
)
_REFERENCE = lazy_pattern(
    rb"[$<{\[(%~/.\\@]|[A-Z][A-Z0-9]*_[A-Z0-9_]+\Z|[a-z]+://|[A-Za-z]:[/\\]|[A-Z_]+&|env:|.*\w[(\[]"
)
_STOCK_PASSWORDS = frozenset(b"pass password passwd pwd secret token key postgres root admin guest".split())
# The first digits of the SHA-256 of keys that vendors print in their own manuals.
_DOCUMENTED = frozenset(
    """0b5dd075ccdd 97663138e666 2cafc0970149 f2d6ca165150 3543c50b0cb9
    bc3ae723f57c 82e74299544e 797c0ce41458 ac9265e56c79 02f7ce3c263f""".split()  # noqa: SIM905
)


def find_credentials(data: bytes, *, to_mask: bool = False) -> list[Credential]:
    """Find the credentials, in order. Where two overlap, one covers both with the higher certainty.

    A private key ends with its END line, or else its last line. `to_mask` takes all that may be its body,
    and also a key that is joined to the word before it.
    """
    found = list(_vendor_keys(data, to_mask))
    if labelled := sorted(_labelled(data)):
        found += [*labelled, *_further_values(data, labelled)]
    if ord("@") in data:
        found += _url_passwords(data)
    if ord("Y") in data:  # one byte is searched for many times faster than "PRIVATE KEY"
        found += _private_keys(data, to_mask)
    return _merged(data, found) if found else []


def _merged(data: bytes, found: list[Credential]) -> list[Credential]:
    merged: list[Credential] = []
    for each in sorted(each for each in found if not _is_marker(data[each.start : each.end])):
        if merged and each.start < merged[-1].end:
            last = merged.pop()
            surer = max(last, each, key=lambda credential: credential.certainty)
            each = surer._replace(start=last.start, end=max(last.end, each.end))
        merged.append(each)
    return merged


def reported_credentials(data: bytes) -> list[Credential]:
    return [each for each in find_credentials(data) if each.is_reported]


def text_of(data: bytes, credential: Credential) -> bytes:
    """A credential's text. After a label, that is without the signs which may as well end its sentence."""
    text = data[credential.start : credential.end]
    return _without_ending(text) if credential.kind == "labelled password or token" else text


def identity(data: bytes, credential: Credential) -> str:
    """A hash that names a credential, however a label or its lines are laid out around it."""
    text = text_of(data, credential)
    keys = (match for _, match in vendor_matches(text))
    inner = next(keys, None) if credential.kind in VENDORS else BASE64_LINE.search(text)
    return hashlib.sha256(inner[0].removeprefix(b"bot") if inner else text).hexdigest()


def is_guessable(kind: str) -> bool:
    """Whether a hash of such a value could be cracked, and so must stay out of a finding's id."""
    return kind not in VENDORS and kind != "private key"


def mask_secrets(text: str, at_least: Certainty = Certainty.POSSIBLE) -> str:
    """Replace each credential by a marker. Line numbers stay as they were."""
    return mask_bytes(text.encode(errors="replace"), at_least).decode(errors="replace")


def mask_bytes(data: bytes, at_least: Certainty = Certainty.POSSIBLE) -> bytes:
    """Like `mask_secrets`, for bytes that need not be valid UTF-8. All other bytes stay."""
    found = [each for each in find_credentials(data, to_mask=True) if each.certainty >= at_least]
    return masked(data, found)


def marker_for(kind: str) -> bytes:
    """What stands in a file where a credential was. No sign in it means anything in Markdown or YAML."""
    return MARKER_START + re.sub(r"\W+", "-", kind).encode()


def masked(data: bytes, found: Iterable[Credential], by_kind: bool = False) -> bytes:
    """Replace these credentials by `MASK` or their kinds' markers. Every other byte and line number stays."""
    return spliced(data, ((each.start, each.end, mask_for(data, each, by_kind)) for each in found))


def mask_for(data: bytes, credential: Credential, by_kind: bool = False) -> bytes:
    marker = marker_for(credential.kind) if by_kind else MASK.encode()
    return marker + b"\n" * data.count(b"\n", credential.start, credential.end)


def _is_marker(value: bytes) -> bool:
    return value.startswith(MARKER_START) and value in map(marker_for, (*VENDORS, *_OTHER_KINDS))


def _vendor_keys(data: bytes, to_mask: bool) -> Iterator[Credential]:
    for kind, match in vendor_matches(data, in_words=to_mask):
        before = data[max(0, match.start() - 24) : match.start()]
        inside_blob = BASE64_LINE.fullmatch(before + match[0]) and len(before) == 24 and not before.islower()
        is_name = WORDS.match(match[0]) or WORDS.match(match[1]) or _SLUG.match(match[0])
        if not is_name and not inside_blob:
            yield Credential(*match.span(), kind, _key_certainty(match[0], kind))


def _key_certainty(key: bytes, kind: str) -> Certainty:
    if _is_sample(key) or len(set(key[-20:])) < 4:
        return Certainty.POSSIBLE
    doubtful = kind not in VENDORS or b"k_test_" in key or _COUNTING.search(key.rpartition(b":")[2][-32:])
    return Certainty.SUSPECTED if doubtful else Certainty.CERTAIN


def _is_sample(value: bytes) -> bool:
    return bool(_PLACEHOLDER.search(value)) or hashlib.sha256(value).hexdigest()[:12] in _DOCUMENTED


def _private_keys(data: bytes, to_mask: bool) -> Iterator[Credential]:
    headers = list(_PRIVATE_KEY.finditer(data))
    # A body ends at the next header at the latest, or a run of headers would be read once for each.
    ends = [*(header.start() for header in headers), len(data)][1:]
    for header, end in zip(headers, ends, strict=True):
        body = _KEY_BODY.match(data, header.end(), end)
        if body and (line := BASE64_LINE.search(body[0])):
            # A key's own padding can be a long run of one letter, so only a line of nothing else is a sample.
            certainty = Certainty.CERTAIN if len(set(line[0])) > 3 else Certainty.POSSIBLE
            stop = body.start() + len(body[0].rstrip())
            last = (
                None if to_mask else _FOOTER.match(data, stop) or _KEY_LINES.search(data, body.start(), end)
            )
            yield Credential(header.start(), last.end() if last else stop, "private key", certainty)


def _url_passwords(data: bytes) -> Iterator[Credential]:
    for match in _URL_PASSWORD.finditer(data):
        user, password, host = match.groups()
        stock = password == user or password.lower().removeprefix(b"my") in _STOCK_PASSWORDS
        if stock or _is_sample(password) or _NO_PASSWORD.match(password):
            certainty = Certainty.POSSIBLE
        else:
            weak = WORDS.match(password) and host in (b"localhost", b"127.0.0.1", b"host")
            certainty = Certainty.SUSPECTED if weak else Certainty.CERTAIN
        yield Credential(*match.span(2), "password in a URL", certainty)


def _labelled(data: bytes) -> Iterator[Credential]:
    lowered = data.lower()
    for match in _label_matches(lowered):
        start, end = match.span(1)
        value = _without_ending(data[start:end])
        in_prose = b" is " in match[0] or match[0].startswith(b"bearer")
        label = lowered[max(0, match.start() - 8) : start]
        # "Key" alone labels all sorts of things, so it takes a long, random value.
        if match[0].startswith(b"key") and not _KINDS_OF_KEY.search(label) and not _is_long_key(label, value):
            continue
        if _looks_random(value) and not _SHARING_KEY.search(label):
            yield Credential(start, end, "labelled password or token", Certainty.SUSPECTED)
        elif not (in_prose and value.isalpha()):
            yield Credential(start, end, "labelled password or token", Certainty.POSSIBLE)


def _without_ending(value: bytes) -> bytes:
    return value.rstrip(b".,;)*") or value


def _further_values(data: bytes, labelled: Sequence[Credential]) -> Iterator[Credential]:
    """The long random words that share a value's line, and so its label, as in `Token: ID (SECRET)`."""
    for value, next_start in zip(labelled, [*(each.start for each in labelled), len(data)][1:], strict=True):
        end = min(next_start, value.end + _MOST_BYTES_AFTER_A_VALUE)
        line_end = data.find(b"\n", value.end, end)
        for opening in _LONG_WORD.finditer(data, value.end, end if line_end < 0 else line_end):
            word = _LONG_WORD.match(data, opening.start(), next_start)
            if word and _DIGIT.search(word[0]) and _looks_random(word[0]) and not _SLUG.match(word[0]):
                # With other words before it, it may as well be a commit or an id.
                is_next = _ONLY_SIGNS.match(data, value.end, word.start())
                certainty = Certainty.SUSPECTED if is_next else Certainty.POSSIBLE
                yield Credential(*word.span(), value.kind, certainty)


def _label_matches(lowered: bytes) -> list[re.Match[bytes]]:
    """Find each label with the value after it.

    A label stands just before its separator, so only those few bytes decide which patterns to try.
    """
    tails = []
    for separator in _SEPARATOR_STARTS:
        if separator[0] in lowered:
            pieces = lowered.split(separator, _MOST_SEPARATORS)[:-1]
            tails += [lowered] if len(pieces) == _MOST_SEPARATORS else [p[-_LONGEST_LABEL:] for p in pieces]
    labels = b" ".join(tails)
    patterns = [pattern for label, pattern in _LABELLED.items() if labels.find(label) >= 0]
    if lowered.rfind(b"bearer ") >= 0:  # backwards, the search skips on "b", which is rarer than a space
        patterns.append(_BEARER)
    if not labels.isascii() and _IN_OTHER_SCRIPTS.search(labels):
        patterns.append(_LABELLED_IN_OTHER_SCRIPTS)
    return [match for pattern in patterns for match in pattern.finditer(lowered)]


def _is_long_key(label: bytes, value: bytes) -> bool:
    return len(value) >= 24 and b"pub" not in label and b":" not in value and _looks_random(value)


def _looks_random(value: bytes) -> bool:
    if len(value) < 6 or _is_sample(value) or _SAMPLE_WORD.match(value) or _REFERENCE.match(value[:200]):
        return False
    is_long_mixture = len(value) >= 16 and not value.islower() and not value.isupper()
    has_digit = any(digit in value for digit in b"0123456789")
    has_letter = value.lower() != value.upper()
    is_phrase = WORDS.match(value) and not (has_digit and len(value) >= 12)
    return has_letter and (has_digit or is_long_mixture) and not is_phrase
