"""From an Authorization header to a principal. No error of python-jose's gets past here."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from jose import ExpiredSignatureError, jwk, jwt

from gateway.server.auth import local
from gateway.server.auth.jwks import ALGORITHMS, KeySet, PinnedKey
from gateway.server.auth.principal import AUDIENCE, CLOCK_SKEW_SECONDS, Principal, Unauthenticated
from gateway.settings import AuthSettings
from memory_doctor.errors import InvalidInput

_BEARER = re.compile(rb"(?i:bearer) +([\w-]+\.[\w-]+\.[\w-]+) *")
_REQUIRED = {"require_exp": True, "require_aud": True, "require_sub": True, "verify_at_hash": False}
# By words in python-jose's message, which can quote the token and so is never logged.
_CAUSES = {
    "Signature verification failed": "Its signature does not match the key",
    "alg value": "Its algorithm is not the key's",
    "not yet valid": "Its `nbf` is in the future",
    "Invalid audience": "Its `aud` is not this gateway's audience",
    "Invalid issuer": "Its `iss` is not the issuer in [auth]",
    "missing required key": "It lacks `exp`, `aud` or `sub`",
}
_MOST_REMEMBERED = 4096
# So that a key which the provider withdraws stops working for tokens that were already seen.
_REMEMBERED_SECONDS = 60.0


class Verifier:
    def __init__(self, state_dir: Path, settings: AuthSettings) -> None:
        if bool(settings.jwks_url) != bool(settings.issuer):
            raise InvalidInput("[auth] needs both `jwks_url` and `issuer`.", reason="invalid_settings")
        self._settings = settings
        self._tokens = local.LocalTokens(state_dir)
        self._key = PinnedKey(jwk.construct(self._tokens.secret(), local.ALGORITHM), local.ALGORITHM)
        self._provider = KeySet(settings.jwks_url) if settings.jwks_url else None
        self._remembered: dict[bytes, tuple[Principal, float]] = {}

    async def verify(self, header: bytes | None) -> Principal:
        if not header:
            raise Unauthenticated(
                "Send a token: `memory-doctor token issue` makes one.", reason="missing_token"
            )
        principal, until = self._remembered.get(header, (None, 0.0))
        now = time.time()
        if principal is None or now >= until:
            principal = await self._verify_anew(header)
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[header] = principal, now + _REMEMBERED_SECONDS
        if now >= principal.expires:
            raise _expired()
        # The one disk access on the event loop: a single lstat, which makes a revocation take effect at once.
        if principal.token_id and self._tokens.is_revoked(principal.token_id):
            raise Unauthenticated("The token has been revoked.", reason="revoked_token")
        return principal

    async def _verify_anew(self, header: bytes) -> Principal:
        match = _BEARER.fullmatch(header)
        if match is None or len(match[1]) > local.LONGEST_TOKEN:
            raise Unauthenticated("The Authorization header must be `Bearer` and a JWT of at most 8 KiB.")
        token = match[1].decode()
        with _as_invalid_token():
            described = jwt.get_unverified_header(token)
        algorithm, kid = described.get("alg"), described.get("kid")
        if "crit" in described:
            raise _invalid("It has a `crit` header")
        if algorithm != local.ALGORITHM:
            return await self._verify_providers(token, algorithm, kid)
        claims = _claims(token, self._key, AUDIENCE, None, 0)
        if not local.TOKEN_ID.fullmatch(str(claims.get("jti"))):
            raise _invalid("Bad claim: jti")
        return Principal.from_claims(claims, claims["jti"])

    async def _verify_providers(self, token: str, algorithm: object, kid: object) -> Principal:
        if self._provider is None:
            raise _invalid("It is not from `token issue`, and [auth] names no provider")
        if algorithm not in ALGORITHMS.values():
            raise _invalid("It is signed with neither RS256 nor ES256")
        if not isinstance(kid, str) or (key := await self._provider.get(kid)) is None:
            raise _invalid("The provider has no key with its `kid`")
        claims = _claims(token, key, self._settings.audience, self._settings.issuer, CLOCK_SKEW_SECONDS)
        principal = Principal.from_claims(claims, scope_claim=self._settings.scope_claim)
        return replace(principal, expires=principal.expires + CLOCK_SKEW_SECONDS)


def _claims(token: str, pinned: PinnedKey, audience: str, issuer: str | None, leeway: int) -> dict[str, Any]:
    with _as_invalid_token():
        options = _REQUIRED | {"leeway": leeway}
        return jwt.decode(token, pinned.key, [pinned.algorithm], options, audience, issuer)


@contextmanager
def _as_invalid_token() -> Iterator[None]:
    try:
        yield
    except ExpiredSignatureError:
        raise _expired() from None
    except Exception as error:  # a hostile token also raises TypeError, OverflowError and RecursionError
        causes = (cause for words, cause in _CAUSES.items() if words in str(error))
        raise _invalid(next(causes, "It is malformed")) from None


def _invalid(cause: str) -> Unauthenticated:
    return Unauthenticated("The token is not valid for this gateway.", cause=cause)


def _expired() -> Unauthenticated:
    return Unauthenticated("The token has expired. Issue a new one.", reason="expired_token")
