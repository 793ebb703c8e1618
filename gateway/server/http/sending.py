"""Cuts off a client that does not take its answer, which would otherwise stay in memory for good."""

import asyncio
from typing import ClassVar

from starlette.types import Send

from gateway.server.rpc.refusals import log_refusal

_CHECK_SECONDS = 1.0
# A client must take this much, or all that there is, within so many checks.
_LEAST_PROGRESS_BYTES = 64 * 1024
_MOST_STALLED_CHECKS = 10
# While more than this waits on all connections together, it has only one check.
_CROWDED_BYTES = 16 * 1024 * 1024


async def send_body(send: Send, watch: "SendingWatch | None", body: bytes, *, is_last: bool) -> None:
    """Send a body in pieces, each once the one before has been taken.

    With TLS the transport does not tell how much of one write is left, so a slow client would look stalled.
    """
    start = 0
    while watch and len(body) - start > _LEAST_PROGRESS_BYTES:
        watch.held_back, end = len(body) - start, start + _LEAST_PROGRESS_BYTES
        await send({"type": "http.response.body", "body": body[start:end], "more_body": True})
        start = end
    if watch:
        watch.held_back = 0
    await send({"type": "http.response.body", "body": body[start:], "more_body": not is_last})


class SendingWatch:
    """Looks at one connection's unsent bytes every second, which costs a request nothing."""

    _unsent_by_all: ClassVar[int] = 0

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        # With TLS the default is larger, and progress shows only when writing resumes.
        transport.set_write_buffer_limits(_LEAST_PROGRESS_BYTES)
        self._unsent = 0
        # The bytes of an answer that are ready, but have not been given to the transport yet.
        self.held_back = 0
        # How much was unsent when the client last made progress, and the checks since then.
        self._mark = self._stalled_checks = 0
        self._check_later()

    def note_progress(self) -> None:
        self._mark = 0

    def stop(self) -> None:
        self._timer.cancel()
        self._report(0)

    def _check_later(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_CHECK_SECONDS, self._check)

    def _check(self) -> None:
        unsent = self._transport.get_write_buffer_size() + self.held_back
        self._report(unsent)
        if not unsent or not self._mark or self._mark - unsent >= _LEAST_PROGRESS_BYTES:
            self._mark, self._stalled_checks = unsent, 0
        else:
            self._stalled_checks += 1
        is_crowded = SendingWatch._unsent_by_all > _CROWDED_BYTES
        if self._stalled_checks < (1 if is_crowded else _MOST_STALLED_CHECKS):
            self._check_later()
            return
        log_refusal("download_stalled")
        self.stop()
        self._transport.abort()

    def _report(self, unsent: int) -> None:
        SendingWatch._unsent_by_all += unsent - self._unsent
        self._unsent = unsent
