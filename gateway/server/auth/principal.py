"""What a verified token grants."""

import math
import time
from dataclasses import dataclass
from typing import Any, Literal

from memory_doctor.errors import Denied, DoctorError
from memory_doctor.files.parsers import is_strings

Scope = Literal["operator.read", "operator.admin"]
READ: Scope = "operator.read"
ADMIN: Scope = "operator.admin"
AUDIENCE = "memory-doctor"
CLOCK_SKEW_SECONDS = 60


class Unauthenticated(DoctorError):
    """`cause` is for the gateway's log alone. It holds no word of the token's own."""

    reason = "invalid_token"

    def __init__(self, message: str, *, reason: str | None = None, cause: str | None = None) -> None:
        super().__init__(message, reason=reason)
        self.cause = cause


class Forbidden(Denied):
    reason = "forbidden"


@dataclass(frozen=True, slots=True)
class Principal:
    subject: str
    scopes: frozenset[str]
    expires: float
    # The ids of the agents that it is confined to; None for all.
    agents: frozenset[str] | None = None
    # Of a local token, by which it can be revoked.
    token_id: str | None = None

    def require(self, scope: Scope) -> None:
        if scope not in self.scopes and ADMIN not in self.scopes:
            raise Forbidden(f"This needs a token with the scope {scope}.", reason="insufficient_scope")

    @classmethod
    def from_claims(
        cls, claims: dict[str, Any], token_id: str | None = None, scope_claim: str | None = None
    ) -> "Principal":
        """Check the claims more strictly than python-jose, which allows a time as text or a future `iat`."""
        subject, expires, issued = claims.get("sub"), claims.get("exp"), claims.get("iat", 0)
        scopes = _claim_at(claims, scope_claim or ("scope" if "scope" in claims else "scp"))
        scopes = scopes.split() if isinstance(scopes, str) else scopes
        is_sound = {
            "sub": isinstance(subject, str) and subject,
            "exp": _is_time(expires),
            "iat": _is_time(issued) and issued <= time.time() + CLOCK_SKEW_SECONDS,
            scope_claim or "scope": is_strings(scopes),
            "agents": is_strings(claims.get("agents", [])),
        }
        if bad := [name for name in is_sound if not is_sound[name]]:
            raise Unauthenticated("The token has a malformed claim.", cause=f"Bad claim: {', '.join(bad)}")
        agents = frozenset(claims["agents"]) if "agents" in claims else None
        return cls(claims["sub"], frozenset(scopes), claims["exp"], agents, token_id)


ANONYMOUS = Principal("", frozenset(), math.inf, frozenset())


def _claim_at(claims: Any, path: str) -> Any:
    """The value at a dotted path, or an empty list. Names may hold dots, so the longest that fits wins."""
    if not isinstance(claims, dict):
        return []
    if path in claims:
        return claims[path]
    name = max((name for name in claims if path.startswith(f"{name}.")), key=len, default=None)
    return [] if name is None else _claim_at(claims[name], path.removeprefix(f"{name}."))


def _is_time(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**53
