"""The one mapping between our errors and JSON-RPC's codes, used in both directions."""

from typing import NamedTuple

from gateway.server.auth.principal import Forbidden, Unauthenticated
from memory_doctor.errors import Busy, DoctorError, InvalidInput, NotFound, RepairDenied
from memory_doctor.models.base import Payload


class ParseError(DoctorError):
    reason = "parse_error"


class InvalidRequest(DoctorError):
    reason = "invalid_request"


class UploadStalled(InvalidRequest):
    reason = "upload_stalled"


class UnknownMethod(DoctorError):
    reason = "unknown_method"


class TooLarge(DoctorError):
    reason = "too_large"


class RateLimited(DoctorError):
    reason = "rate_limited"


class NotStarted(Busy):
    """The gateway gave up on a call before its operation began, so no operation has recorded it."""


class ErrorData(Payload):
    """`reason` is a stable word."""

    reason: str


class RpcError(Payload):
    code: int
    message: str
    data: ErrorData


class Mapped(NamedTuple):
    code: int
    status: int
    meaning: str


# The first that fits applies.
ERRORS: dict[type[DoctorError], Mapped] = {
    ParseError: Mapped(-32700, 200, "The body is not JSON."),
    UploadStalled: Mapped(-32600, 408, "The request did not arrive within 10 seconds."),
    InvalidRequest: Mapped(-32600, 200, "The body is not a JSON-RPC 2.0 request."),
    UnknownMethod: Mapped(-32601, 200, "There is no such method."),
    InvalidInput: Mapped(-32602, 200, "A param is unknown, missing or wrong; `confirm` too."),
    Unauthenticated: Mapped(-32001, 401, "The token is missing, invalid, expired or revoked."),
    Forbidden: Mapped(-32003, 200, "The scope is too low, or the agent is outside the token's `agents`."),
    NotFound: Mapped(-32004, 200, "There is no such agent, session or report."),
    RepairDenied: Mapped(-32009, 200, "The repair was denied, and nothing was created."),
    Busy: Mapped(
        -32010,
        200,
        "Not run: the lock was held for 10 seconds, it keeps failing, or the gateway is stopping.",
    ),
    TooLarge: Mapped(-32013, 413, "The body, the batch, its answers or the nesting is over its limit."),
    RateLimited: Mapped(-32029, 429, "Too many calls a second, or at once; see `Retry-After`."),
    DoctorError: Mapped(-32603, 200, "The gateway failed, or its state folder cannot be used."),
}


def mapped(error: DoctorError) -> Mapped:
    return next(entry for kind, entry in ERRORS.items() if isinstance(error, kind))


def to_rpc(error: DoctorError) -> RpcError:
    return RpcError(code=mapped(error).code, message=str(error), data=ErrorData(reason=error.reason))


def from_rpc(error: RpcError) -> DoctorError:
    kind = next((kind for kind, entry in reversed(ERRORS.items()) if entry.code == error.code), DoctorError)
    return kind(error.message, reason=error.data.reason)
