"""Takes a request body apart, and puts responses together."""

import json
import math
import re
from itertools import accumulate
from typing import Any, NamedTuple

from gateway.server.rpc.errors import InvalidRequest, ParseError, TooLarge, to_rpc
from memory_doctor.errors import DoctorError
from memory_doctor.files.parsers import refuse_constant

LARGEST_BODY_BYTES = 1024 * 1024
LARGEST_BATCH = 100
DEEPEST_NESTING = 32

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_MEMBERS = {"jsonrpc", "method", "params", "id"}

Id = str | int | float | None


class Call(NamedTuple):
    """With `fault`, it is not a request at all, and is answered with that."""

    id: Id = None
    method: str = ""
    params: Any = None
    is_notification: bool = False
    fault: DoctorError | None = None


_DECODER = json.JSONDecoder(parse_constant=refuse_constant)


def parse(body: bytes, only: str | None = None) -> tuple[list[Call], bool]:
    """The calls, and whether they came as a batch. With `only`, the body must be one call of that method."""
    require_shallow(body)
    try:
        document = _DECODER.decode(body.decode().removeprefix("\ufeff"))
    except ValueError:
        raise ParseError("The body is not valid JSON in UTF-8.") from None
    if only is not None and not (isinstance(document, dict) and document.get("method") == only):
        raise InvalidRequest("This path takes one call of the method that it names. Send others to /rpc.")
    if not isinstance(document, list):
        return [_call(document)], False
    if not document:
        raise InvalidRequest("A batch needs at least one call.")
    if len(document) > LARGEST_BATCH:
        raise TooLarge(f"A batch may hold {LARGEST_BATCH} calls.", reason="batch_too_large")
    return list(map(_call, document)), True


def success(call_id: Id, result: bytes) -> bytes:
    spelled = b"%d" % call_id if isinstance(call_id, int) else json.dumps(call_id).encode()
    return b'{"jsonrpc":"2.0","id":%s,"result":%s}' % (spelled, result)


def failure(call_id: Id, error: DoctorError) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": call_id, "error": to_rpc(error).to_json()}).encode()


def require_shallow(body: bytes) -> None:
    if body.count(b"[") + body.count(b"{") <= DEEPEST_NESTING:
        return
    brackets = _STRING.sub(b"", body).translate(None, _NOT_BRACKETS)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    if any(depth > DEEPEST_NESTING for depth in depths):
        raise TooLarge(f"JSON may nest {DEEPEST_NESTING} levels deep.", reason="nesting_too_deep")


def _call(document: Any) -> Call:
    if not isinstance(document, dict):
        return Call(fault=InvalidRequest("A call must be an object."))
    call_id, method, params = document.get("id"), document.get("method"), document.get("params", {})
    if type(call_id) not in (str, int, type(None)) and not (
        type(call_id) is float and math.isfinite(call_id)
    ):
        return Call(fault=InvalidRequest("`id` must be a string, a number or null."))
    if document.get("jsonrpc") != "2.0" or not isinstance(method, str) or not document.keys() <= _MEMBERS:
        message = 'A call has `"jsonrpc": "2.0"` and a `method`, and may have `params` and an `id`.'
        return Call(call_id, fault=InvalidRequest(message))
    if not isinstance(params, dict | list):
        return Call(call_id, fault=InvalidRequest("`params` must be an object."))
    return Call(call_id, method, params or {}, "id" not in document)
