"""Issues, lists and revokes the HS256 tokens that this machine's own key signs."""

import os
import re
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from jose import jwt
from pydantic import Field

from gateway.server.auth.principal import AUDIENCE, Scope
from memory_doctor.errors import InvalidInput, NotFound, StateError
from memory_doctor.text import printable
from repair_executor import documents, durable

ALGORITHM = "HS256"
TOKEN_ID = re.compile(r"[0-9a-f]{32}")
LONGEST_TOKEN = 8 * 1024
_LIFETIME = re.compile(r"([0-9]{1,9})([smhdw]?)")
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST_LIFETIME_SECONDS = 3653 * 86400
_LISTED_AFTER_EXPIRY_SECONDS = 30 * 86400


class SigningKey(documents.Record):
    secret: str = Field(min_length=32, repr=False)


class IssuedToken(documents.Record):
    """The record of an issued token. The token itself is kept nowhere."""

    jti: str
    subject: str
    scopes: list[str]
    agents: list[str] | None = None
    issued_at: int
    expires_at: int
    revoked: bool | None = None


def lifetime_seconds(text: str) -> int:
    match = _LIFETIME.fullmatch(text)
    seconds = int(match[1]) * _UNIT_SECONDS[match[2]] if match else 0
    if not 0 < seconds <= _LONGEST_LIFETIME_SECONDS:
        raise InvalidInput(
            f"'{printable(text)}' is no lifetime. Give one like 15m, 24h or 365d, up to ten years."
        )
    return seconds


class LocalTokens:
    def __init__(self, state_dir: Path) -> None:
        self._key_path = state_dir / "token-key.json"
        self._issued = state_dir / "tokens"
        self._revoked = f"{state_dir}/revoked/"

    def secret(self) -> str:
        """Return the signing key, generating it on first use. Processes that race get the same key."""
        if not self._key_path.exists():
            durable.create_file(
                self._key_path, documents.encode_record(SigningKey(secret=secrets.token_hex(32)))
            )
        key = documents.read_record(self._key_path, SigningKey)
        if key is None or self._key_path.stat().st_mode & 0o077:
            raise StateError(
                printable(f"{self._key_path} must be a file that only its owner can read (0600).")
            )
        return key.secret

    def issue(
        self, scopes: Sequence[Scope], subject: str, seconds: int, agents: Sequence[str] | None = None
    ) -> str:
        now = int(time.time())
        record = IssuedToken(
            jti=secrets.token_hex(16),
            subject=subject,
            scopes=list(scopes),
            agents=None if agents is None else list(agents),
            issued_at=now,
            expires_at=now + seconds,
        )
        claims = {"sub": subject, "aud": AUDIENCE, "iat": now, "exp": record.expires_at, "jti": record.jti}
        claims |= {"scope": " ".join(scopes)} | ({} if agents is None else {"agents": record.agents})
        token = jwt.encode(claims, self.secret(), ALGORITHM)
        if len(token) > LONGEST_TOKEN or not subject:
            raise InvalidInput("A token needs a subject, and may not be longer than 8 KiB.")
        self._drop_long_expired()
        documents.write_record(self._issued / f"{record.jti}.json", record)
        return token

    def issued(self) -> list[IssuedToken]:
        records = filter(
            None, (documents.read_record(path, IssuedToken) for path in self._issued.glob("*.json"))
        )
        marked = (record.model_copy(update={"revoked": self.is_revoked(record.jti)}) for record in records)
        return sorted(marked, key=lambda record: -record.issued_at)

    def revoke(self, jti: str) -> None:
        if not TOKEN_ID.fullmatch(jti) or not (self._issued / f"{jti}.json").exists():
            message = (
                f"No token '{printable(jti[:80])}' was issued here. `memory-doctor token list` shows the ids."
            )
            raise NotFound(message, reason="unknown_token")
        documents.write_record(Path(self._revoked + jti), documents.Record())

    def is_revoked(self, jti: str) -> bool:
        """Whether the token has been revoked. If the state folder cannot be read, it counts as revoked."""
        try:
            os.lstat(self._revoked + jti)
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return True

    def _drop_long_expired(self) -> None:
        with suppress(StateError):
            for record in self.issued():
                if record.expires_at + _LISTED_AFTER_EXPIRY_SECONDS < time.time():
                    durable.remove_file(self._issued / f"{record.jti}.json")
                    durable.remove_file(Path(self._revoked + record.jti))
