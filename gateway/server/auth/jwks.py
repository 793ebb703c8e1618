"""An OIDC provider's public keys, by `kid`. Each is pinned to one algorithm."""

import asyncio
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
from jose import jwk
from jose.backends.base import Key
from jose.exceptions import JOSEError

from gateway.logs import log_event
from memory_doctor.errors import InvalidInput
from memory_doctor.outbound import LOOPBACK_HOSTS, bounded_request

ALGORITHMS = {"RSA": "RS256", "EC": "ES256"}
_FRESH_SECONDS = 300.0
_SECONDS_BETWEEN_FETCHES = 5.0
_FETCH_SECONDS = 3.0
_LARGEST_SET_BYTES = 1024 * 1024


class PinnedKey(NamedTuple):
    key: Key
    algorithm: str


class KeySet:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme != "https" and (parts.scheme != "http" or parts.hostname not in LOOPBACK_HOSTS):
            raise InvalidInput("`jwks_url` must be https, or http on loopback.", reason="invalid_settings")
        self._url = url
        self._keys: dict[str, PinnedKey] = {}
        self._fetched = self._tried = -math.inf
        self._thread = ThreadPoolExecutor(1, "jwks")
        self._fetching: asyncio.Future[None] | None = None

    async def get(self, kid: str) -> PinnedKey | None:
        """Return a key, fetching the set if need be. A known key never waits for another caller's fetch."""
        is_unknown, now = kid not in self._keys, time.monotonic()
        is_due = is_unknown or now - self._fetched > _FRESH_SECONDS
        if self._fetching is None and is_due and now - self._tried >= _SECONDS_BETWEEN_FETCHES:
            self._fetching = asyncio.wrap_future(self._thread.submit(self._fetch))
            self._fetching.add_done_callback(self._end_fetch)
            await asyncio.shield(self._fetching)
        elif self._fetching and is_unknown:
            await asyncio.shield(self._fetching)
        return self._keys.get(kid)

    def _end_fetch(self, fetch: asyncio.Future[None]) -> None:
        self._fetching, self._tried = None, time.monotonic()

    def _fetch(self) -> None:
        """Fetch the provider's keys. On any failure the keys that are known stay in use."""
        try:
            status, body = bounded_request(
                "GET", self._url, seconds=_FETCH_SECONDS, most_bytes=_LARGEST_SET_BYTES
            )
            listed = json.loads(body)["keys"] if status == httpx.codes.OK else None
            if not isinstance(listed, list):
                log_event("jwks_failed", cause=f"HTTP {status}, and no key set")
                return
        except Exception as error:  # a bad proxy or CA file raises more than httpx's errors
            log_event("jwks_failed", cause=type(error).__name__)
            return
        self._keys = dict(filter(None, map(_pinned, listed)))
        self._fetched = time.monotonic()


def _pinned(described: Any) -> tuple[str, PinnedKey] | None:
    with suppress(JOSEError, ValueError, TypeError, KeyError, AttributeError):
        algorithm = ALGORITHMS[described["kty"]]
        signs = described.get("use", "sig") == "sig" and described.get("alg", algorithm) == algorithm
        if signs and described.get("crv", "P-256") == "P-256" and isinstance(described["kid"], str):
            return described["kid"], PinnedKey(jwk.construct(described, algorithm), algorithm)
    return None
