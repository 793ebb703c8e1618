"""Sends the waiting messages to the webhook's receiver, in order, and tries again until each has arrived."""

import hashlib
import hmac
import threading
import time
from collections.abc import Set
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from gateway.logs import log_event, logging_failure
from gateway.models.announcements import time_of
from gateway.settings import MonitorSettings
from gateway.store import outbox
from gateway.store.database import Database
from memory_doctor.errors import InvalidInput, StateError
from memory_doctor.outbound import open_request

# Threads must not pile up behind one that waits for a locked store.
_QUEUE_SECONDS = 1.0

SIGNATURE_HEADER = "X-Memory-Doctor-Signature"
TIMED_SIGNATURE_HEADER = "X-Memory-Doctor-Timed-Signature"
_SECONDS = 5.0
_LONGEST_ASKED_PAUSE_SECONDS = 3600.0
# These blame the message. Any other status, such as 401, 404 or a redirect, would meet the next one too.
_REFUSALS = (400, 409, 413, 422)

_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 300.0
_KEEP_REFUSED_SECONDS = 7 * 24 * 3600


class Backlog:
    """Keeps the messages in order, and works on without the store. A message is known by its body."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # `_lock` is never held while the store is waited for.
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._held: list[bytes] = []
        # Messages that are done with, but that the store could not be made to delete yet.
        self._done: set[bytes] = set()
        self._stored = 0

    def hold(self, body: bytes) -> None:
        """Add a message without touching the disk."""
        with self._lock:
            self._held.append(body)
            dropped = outbox.excess([len(each) for each in self._held])
            del self._held[:dropped]
        if dropped:
            log_event("webhook_dropped", messages=dropped)

    def oldest(self, but: Set[bytes]) -> bytes | None:
        with self._lock:
            skipped, held = self._done | but, list(self._held)
        with suppress(StateError), self._database.reading() as connection:
            if body := outbox.oldest(connection, skipped):
                return body
        return next((body for body in held if body not in skipped), None)

    def remove(self, body: bytes) -> None:
        with self._saving, self._lock:
            if body in self._held:
                self._held.remove(body)
                return
            self._done.add(body)
        self.save()

    def save(self) -> bool:
        """Bring the outbox up to date with what is only in memory, and return whether that worked."""
        if not (self._held or self._done):
            return True
        if not self._saving.acquire(timeout=_QUEUE_SECONDS):
            return False
        try:
            self._write_out()
        except StateError:
            return False
        finally:
            self._saving.release()
        return True

    def count(self, seconds: float | None = None) -> int:
        """How many messages wait. If the store cannot be read within `seconds`, its last count stands."""
        with self._lock:
            done, held = set(self._done), set(self._held)
        with suppress(StateError), self._database.reading(seconds) as connection:
            self._stored = outbox.count(connection, done | held)
        return self._stored + len(held)

    def _write_out(self) -> None:
        with self._lock:
            held, done = list(self._held), set(self._done)
        with self._database.writing() as connection:
            outbox.remove(connection, done)
            for body in held:
                outbox.add(connection, body)
        with self._lock:
            saved = set(held)
            self._held = [body for body in self._held if body not in saved]
            self._done -= done


class Failure(NamedTuple):
    # It never holds the address, which may be a secret.
    cause: str
    is_refusal: bool = False
    asked_pause: float = 0.0


class Receiver:
    def __init__(self, settings: MonitorSettings) -> None:
        self._url, self._secret = settings.webhook_url or "", (settings.webhook_secret or "").encode()
        if urlsplit(self._url).scheme not in ("http", "https") or not self._secret:
            raise InvalidInput(
                "A webhook needs an http(s) `webhook_url`, and a `webhook_secret` to sign with."
            )

    def post(self, body: bytes) -> Failure | None:
        """Sign a message and post it. The answer's body is not waited for, as its status says all."""
        now = int(time.time())
        headers = {
            "Content-Type": "application/json",
            SIGNATURE_HEADER: self._signature(body),
            TIMED_SIGNATURE_HEADER: f"t={now},{self._signature(b'%d.%b' % (now, body))}",
        }
        try:
            with open_request("POST", self._url, seconds=_SECONDS, content=body, headers=headers) as answer:
                if answer.is_success:
                    return None
                pause = _seconds_in(answer.headers.get("Retry-After", ""))
                return Failure(f"HTTP {answer.status_code}", answer.status_code in _REFUSALS, pause)
        except Exception as error:  # a bad proxy, CA file or host name raises more than httpx's errors
            return Failure(type(error).__name__)

    def _signature(self, signed: bytes) -> str:
        return f"sha256={hmac.new(self._secret, signed, hashlib.sha256).hexdigest()}"


def _seconds_in(retry_after: str) -> float:
    """Read a Retry-After header, which is a number of seconds or a date. Anything else counts as 0."""
    seconds = 0.0
    with suppress(ValueError, OverflowError):
        seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    with suppress(ValueError):
        seconds = float(retry_after)
    return min(seconds, _LONGEST_ASKED_PAUSE_SECONDS) if seconds > 0 else 0.0


class Webhook:
    """A message that the receiver refuses is set aside and tried later, so that it silences no other."""

    def __init__(self, receiver: Receiver, backlog: Backlog) -> None:
        self._receiver, self.backlog = receiver, backlog
        self.waiting = threading.Event()
        self._failures = 0
        self._refused: set[bytes] = set()
        self._rounds_refused = 0
        self._refused_due = 0.0

    def hold(self, body: bytes) -> None:
        """Send a message that the store could not take."""
        self.backlog.hold(body)
        self.waiting.set()

    def deliver(self, stop: threading.Event) -> None:
        """Send messages until `stop` is set. Set `waiting` after adding one to the outbox."""
        while not stop.is_set():
            pause = _FIRST_PAUSE_SECONDS
            with logging_failure("task_failed", "webhook"):
                pause = self._send_next()
            stop.wait(pause)

    def _send_next(self) -> float:
        """Try the oldest message or wait for one, and return the seconds to pause afterwards."""
        self.waiting.clear()
        if body := self.backlog.oldest(but=self._refused):
            return self._send(body)
        if not self._refused:
            self._rounds_refused = 0
            self.waiting.wait()
        elif (left := self._refused_due - time.monotonic()) > 0:
            self.waiting.wait(left)
        else:
            self._refused.clear()
        return 0.0

    def _send(self, body: bytes) -> float:
        """Try a message, and return the seconds to pause before the next try."""
        failure = self._receiver.post(body)
        if failure is None:
            self._failures = 0
            self.backlog.remove(body)
            return 0.0
        if failure.is_refusal:
            self._set_aside(body, failure)
            return max(_FIRST_PAUSE_SECONDS, failure.asked_pause)
        self._failures += 1
        log_event("webhook_failed", cause=failure.cause, attempt=self._failures, givenUp=False)
        return max(_pause_after(self._failures), failure.asked_pause)

    def _set_aside(self, body: bytes, failure: Failure) -> None:
        if not self._refused:
            self._rounds_refused += 1
            self._refused_due = time.monotonic() + _pause_after(self._rounds_refused)
        self._refused.add(body)
        gives_up = time.time() - time_of(body) > _KEEP_REFUSED_SECONDS
        log_event("webhook_failed", cause=failure.cause, attempt=self._rounds_refused, givenUp=gives_up)
        if gives_up:
            self.backlog.remove(body)
            self._refused.remove(body)


def _pause_after(failures: int) -> float:
    return min(_LONGEST_PAUSE_SECONDS, _FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 32))
