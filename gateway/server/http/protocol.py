"""Limits what one connection can hold: its headers, its queued requests, and the time to send and receive.

uvicorn has no setting for these with httptools, and an ASGI app sees a request only once its headers are in.
So this extends uvicorn's protocol class, which is not public, and pyproject.toml bounds uvicorn's version.
"""

import asyncio
from http import HTTPStatus
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from starlette.types import Scope
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from gateway.server.http.connections import ConnectionLimits
from gateway.server.http.sending import SendingWatch
from gateway.server.rpc import envelope
from gateway.server.rpc.context import Closing
from gateway.server.rpc.errors import TooLarge, UploadStalled
from gateway.server.rpc.refusals import log_refusal
from memory_doctor import DoctorError

_LARGEST_HEAD_BYTES = 64 * 1024
# A header costs about 100 bytes, however short it is.
_MOST_HEADERS = 500
_ARRIVAL_SECONDS = 10
# Each request that the parser is shown costs kilobytes until it is answered, however short it is.
_PARSED_AT_ONCE_BYTES = 2048
_STOPPING_SECONDS = 2
_CLOSING = "memory_doctor.closing"
_SENDING = "memory_doctor.sending"
_waiting = ConnectionLimits()


def closing_of(scope: Scope) -> Closing | None:
    """What tells a request that its connection is ending. Under another server there is nothing."""
    return scope["state"].get(_CLOSING) if "state" in scope else None


def sending_of(scope: Scope) -> SendingWatch | None:
    return scope["state"].get(_SENDING) if "state" in scope else None


class _Flow(FlowControl):
    """Reads no more from the socket while earlier bytes have not been parsed."""

    unparsed = memoryview(b"")

    def resume_reading(self) -> None:
        if self.read_paused and not self.unparsed:
            super().resume_reading()


class BoundedProtocol(HttpToolsProtocol):
    """One connection. It answers 431 to headers that are too long, and 408 to a request that stalls."""

    flow: _Flow
    _answering: RequestResponseCycle | None = None
    _deadline: asyncio.TimerHandle | None = None
    _head_bytes = 0
    _in_body = False
    _request_complete = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow, self._sending = _Flow(transport), SendingWatch(transport)
        self._closing: Closing = self.loop.create_future()
        self.app_state = self.app_state | {_CLOSING: self._closing, _SENDING: self._sending}
        self._start_clock()
        _waiting.enter(self._evict)
        _waiting.make_room(len(self.connections))

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        _waiting.leave(self._evict)
        self._sending.stop()
        self._abandon_requests()
        self.flow.unparsed = memoryview(b"")
        if self._answering:  # uvicorn tells only the last of the pipelined requests
            self._answering.disconnected = True
        super().connection_lost(exc)

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(_STOPPING_SECONDS, self._abandon_requests)

    def resume_writing(self) -> None:
        self._sending.note_progress()
        super().resume_writing()

    def data_received(self, data: bytes) -> None:
        if len(data) <= _PARSED_AT_ONCE_BYTES and not self.pipeline and not self.flow.unparsed:
            self._parse(data)
        else:
            self.flow.unparsed = memoryview(bytes(self.flow.unparsed) + data)
            self._parse_until_a_request_waits()

    def on_response_complete(self) -> None:
        if not self.pipeline and not self._closing.done():
            _waiting.enter(self._evict)
        super().on_response_complete()
        if self.flow.unparsed:
            self._parse_until_a_request_waits()
            self.flow.resume_reading()

    def send_400_response(self, msg: str) -> None:
        log_refusal("invalid_http")
        super().send_400_response(msg)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        super()._start_asgi_task(cycle, app)

    def _abandon_requests(self) -> None:
        if not self._closing.done():
            self._closing.set_result(None)

    def _parse_until_a_request_waits(self) -> None:
        flow = self.flow
        while flow.unparsed and not self.pipeline and not self.transport.is_closing():
            piece, flow.unparsed = (
                flow.unparsed[:_PARSED_AT_ONCE_BYTES],
                flow.unparsed[_PARSED_AT_ONCE_BYTES:],
            )
            self._parse(bytes(piece))
        if flow.unparsed and not self.transport.is_closing():
            flow.pause_reading()
            self._stop_clock()  # the delay is ours now

    def _parse(self, data: bytes) -> None:
        self._request_complete = False
        self._unset_keepalive_if_required()
        self._feed(data)
        if self._request_complete:  # nearly every request arrives in one piece
            return
        self._start_clock()
        self._head_bytes += 0 if self._in_body else len(data)
        if self._head_bytes > _LARGEST_HEAD_BYTES or len(self.headers or ()) > _MOST_HEADERS:
            message = f"A request may have {_MOST_HEADERS} headers, of 64 KiB in all."
            self._refuse_and_close(431, TooLarge(message, reason="headers_too_large"))
        else:
            _waiting.enter(self._evict, len(data))

    def _feed(self, data: bytes) -> None:
        """Parse bytes, and pass over an offer to upgrade, which Java's client makes with every request.

        The parser would skip such a request's body, so a new one is given the request without the offer.
        """
        try:
            self.parser.feed_data(data)
        except HttpParserUpgrade as upgrade:
            if self._offers_upgrade():  # and not CONNECT
                again = self._head_without_offer() + data[upgrade.args[0] :]
                self.parser = HttpRequestParser(self)  # the old one is done after `Connection: close`
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's has
                self._feed(again)
        except HttpParserError:
            self.send_400_response("Invalid HTTP request received.")

    def _offers_upgrade(self) -> bool:
        return self.parser.should_upgrade() and any(name == b"upgrade" for name, _ in self.headers)

    def _head_without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)
        lines = (b"%b: %b" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([start, *lines, b"", b""])

    def on_message_begin(self) -> None:
        self._request_complete = False
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._offers_upgrade():
            return
        self._in_body, self._head_bytes = True, 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        if self._offers_upgrade():
            return
        self._in_body, self._request_complete = False, True
        self._stop_clock()
        _waiting.leave(self._evict)
        if self.cycle.response_complete:  # it was refused before its body had come
            _waiting.enter(self._evict)
        super().on_message_complete()

    def _evict(self, error: DoctorError) -> None:
        if self._is_owed_an_answer():
            self._refuse_and_close(429, error)
        else:
            log_refusal(error.reason)
        self.transport.abort()  # with TLS, `close` would wait for the client

    def _is_owed_an_answer(self) -> bool:
        """Whether a request has begun to arrive, and its answer has not begun to leave."""
        return not (self.cycle and self.cycle.response_started) if self._in_body else bool(self._head_bytes)

    def _time_out(self) -> None:
        if not self._is_owed_an_answer():
            self.transport.close()
        else:
            self._refuse_and_close(
                408, UploadStalled(f"The request did not arrive within {_ARRIVAL_SECONDS} seconds.")
            )

    def _refuse_and_close(self, status: int, error: DoctorError) -> None:
        if not self.transport.is_closing():
            log_refusal(error.reason)
            body = envelope.failure(None, error)
            head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
            head += f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
            self.transport.write(head.encode() + body)
            self.transport.close()

    def _start_clock(self) -> None:
        if self._deadline is None:
            self._deadline = asyncio.get_running_loop().call_later(_ARRIVAL_SECONDS, self._time_out)

    def _stop_clock(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None
