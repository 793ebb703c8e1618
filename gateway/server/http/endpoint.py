"""`POST /rpc` as a plain ASGI endpoint: FastAPI's request objects would cost more than a status call does."""

from collections.abc import Awaitable

from starlette.types import Receive, Scope, Send

from gateway.server.auth.principal import Principal
from gateway.server.http.protocol import closing_of, sending_of
from gateway.server.http.sending import SendingWatch, send_body
from gateway.server.rpc.dispatch import Dispatcher, Reply, SendPart
from gateway.server.rpc.envelope import LARGEST_BODY_BYTES
from gateway.server.rpc.errors import TooLarge
from memory_doctor import DoctorError

# Without a valid token, a longer body is neither kept nor parsed. No batch of `rpc.discover` needs more.
_LARGEST_ANONYMOUS_BODY_BYTES = 64 * 1024
_COMMON_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_JSON = (b"content-type", b"application/json")
_HEADERS_BY_STATUS = {
    401: [(b"www-authenticate", b'Bearer realm="memory-doctor"')],
    429: [(b"retry-after", b"1")],
}


class RpcEndpoint:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, response = dict(scope["headers"]), _Response(send, sending_of(scope))
        identity = await self._dispatcher.identify(headers.get(b"authorization"))
        keep = _LARGEST_ANONYMOUS_BODY_BYTES if isinstance(identity, DoctorError) else LARGEST_BODY_BYTES
        try:
            body = await _read_body(receive, int(headers.get(b"content-length", 0)), keep)
        except TooLarge as error:
            await response.finish(self._dispatcher.refuse(error))
            return
        if body is None:
            return
        if isinstance(identity, DoctorError) and len(body) > keep:
            reply = self._dispatcher.refuse(identity)
        else:
            reply = await self._answer(scope, identity, body, response.send_part)
        await response.finish(reply)

    def _answer(
        self, scope: Scope, identity: Principal | DoctorError, body: bytes, send_part: SendPart
    ) -> Awaitable[Reply]:
        only = scope.get("path_params", {}).get("method")
        return self._dispatcher.answer(identity, body, send_part, closing_of(scope), only)


def reply_headers(reply: Reply) -> list[tuple[bytes, bytes]]:
    content = [_JSON, (b"content-length", b"%d" % len(reply.body))]
    return [*_COMMON_HEADERS, *(content if reply.body else ()), *_HEADERS_BY_STATUS.get(reply.status, ())]


class _Response:
    """Sends a reply whole and with its length, or chunked once a part of it has gone ahead."""

    _has_started = False

    def __init__(self, send: Send, watch: SendingWatch | None) -> None:
        self._send, self._watch = send, watch

    async def send_part(self, part: bytes) -> None:
        if not self._has_started:
            self._has_started = True
            await self._send(
                {"type": "http.response.start", "status": 200, "headers": [*_COMMON_HEADERS, _JSON]}
            )
        await send_body(self._send, self._watch, part, is_last=False)
        # This waits until the part has been taken, so that no further answer is built meanwhile.
        await self._send({"type": "http.response.body", "more_body": True})

    async def finish(self, reply: Reply) -> None:
        if not self._has_started:
            await self._send(
                {"type": "http.response.start", "status": reply.status, "headers": reply_headers(reply)}
            )
        await send_body(self._send, self._watch, reply.body, is_last=True)


async def _read_body(receive: Receive, declared: int, keep: int) -> bytes | None:
    """Read the request's body, but keep no more once it is longer than `keep`.

    Returns None if the caller hung up, or was cut off.
    """
    body, size = bytearray(), 0
    while max(declared, size) <= LARGEST_BODY_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            return None
        size += len(piece := message.get("body", b""))
        body += piece[: keep + 1 - len(body)]
        if not message.get("more_body") and size <= LARGEST_BODY_BYTES:
            return bytes(body)
    raise TooLarge("A request body may be 1 MiB.", reason="body_too_large")
