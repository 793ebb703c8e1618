"""Limits the size of a request's headers, and how long a request may take to arrive.

uvicorn has no setting for either with httptools, and an ASGI app sees a request only once its headers are in.
So this extends uvicorn's protocol class, which is not public, and pyproject.toml bounds uvicorn's version.
"""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from gateway.logs import log_event
from gateway.rpc import envelope
from gateway.rpc.errors import TooLarge, UploadStalled
from memory_doctor import DoctorError

_LARGEST_HEAD_BYTES = 64 * 1024
_ARRIVAL_SECONDS = 10


class BoundedProtocol(HttpToolsProtocol):
    """One connection. It answers 431 to headers that are too long, and 408 to a request that stalls."""

    _deadline: asyncio.TimerHandle | None = None
    _head_bytes = 0
    _in_body = False
    _request_complete = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._request_complete = False
        super().data_received(data)
        if self._request_complete:  # nearly every request arrives in one piece
            return
        self._start_clock()
        self._head_bytes += 0 if self._in_body else len(data)
        if self._head_bytes > _LARGEST_HEAD_BYTES:
            self._refuse_and_close(
                431, TooLarge("A request's headers may be 64 KiB.", reason="headers_too_large")
            )

    def on_message_begin(self) -> None:
        self._request_complete = False
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_body, self._head_bytes = True, 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_body, self._request_complete = False, True
        self._stop_clock()
        super().on_message_complete()

    def _time_out(self) -> None:
        was_answered = self._in_body and self.cycle and self.cycle.response_started
        if was_answered or not (self._in_body or self._head_bytes):
            self.transport.close()
        else:
            self._refuse_and_close(
                408, UploadStalled(f"The request did not arrive within {_ARRIVAL_SECONDS} seconds.")
            )

    def _refuse_and_close(self, status: int, error: DoctorError) -> None:
        if not self.transport.is_closing():
            log_event("refused", reason=error.reason)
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
