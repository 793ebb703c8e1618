"""Tells a receiver when errors and warnings appear or clear. A message waits in the store until sent."""

import hashlib
import hmac
import threading
import time
from urllib.parse import urlsplit

import httpx

from gateway.logs import log_event
from gateway.models.announcements import Changes, webhook_body
from gateway.settings import MonitorSettings
from gateway.store import outbox
from gateway.store.database import Database
from memory_doctor.errors import InvalidInput, StateError
from memory_doctor.outbound import bounded_request

SIGNATURE_HEADER = "X-Memory-Doctor-Signature"
_MOST_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 1.0
_SECONDS = 5.0


class Webhook:
    def __init__(self, settings: MonitorSettings, database: Database) -> None:
        self._url, self._secret = settings.webhook_url or "", (settings.webhook_secret or "").encode()
        if urlsplit(self._url).scheme not in ("http", "https") or not self._secret:
            raise InvalidInput(
                "A webhook needs an http(s) `webhook_url`, and a `webhook_secret` to sign with."
            )
        self._database = database
        self.waiting = threading.Event()

    def send_once(self, agent_id: str, changes: Changes) -> None:
        """Post a message now, with no retry. For when the store, which holds the outbox, is broken."""
        if failure := self._post(webhook_body(agent_id, changes, time.time())):
            log_event("webhook_failed", cause=failure, attempt=1, givenUp=True)

    def deliver(self, stop: threading.Event) -> None:
        """Send the messages in the outbox until `stop` is set. Set `waiting` after adding one."""
        while not stop.is_set():
            self.waiting.clear()
            try:
                pause = self._send_oldest()
            except StateError as error:
                log_event("webhook_failed", cause=str(error))
                pause = None
            if pause is None:
                self.waiting.wait()
            else:
                stop.wait(pause)

    def _send_oldest(self) -> float | None:
        """Try the oldest message. Returns the seconds to pause next, or None if the outbox is empty."""
        with self._database.reading() as connection:
            row = outbox.oldest(connection)
        if row is None:
            return None
        seq, body, attempts = row
        failure = self._post(body)
        retry = failure is not None and attempts + 1 < _MOST_ATTEMPTS
        with self._database.writing() as connection:
            if retry:
                outbox.count_attempt(connection, seq)
            else:
                outbox.remove(connection, seq)
        if failure:
            log_event("webhook_failed", cause=failure, attempt=attempts + 1, givenUp=not retry)
        return _FIRST_PAUSE_SECONDS * 3.0**attempts if retry else 0.0

    def _post(self, body: bytes) -> str | None:
        """Post a message, and return why that failed. The address may be a secret, so is left out."""
        signature = hmac.new(self._secret, body, hashlib.sha256).hexdigest()
        headers = {"Content-Type": "application/json", SIGNATURE_HEADER: f"sha256={signature}"}
        try:
            status, _ = bounded_request(
                "POST", self._url, seconds=_SECONDS, most_bytes=0, content=body, headers=headers
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return type(error).__name__
        return None if httpx.codes.is_success(status) else f"HTTP {status}"
