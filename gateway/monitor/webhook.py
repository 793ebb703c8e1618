"""Tells a receiver when errors and warnings appear or clear. A message waits in the store until sent."""

import hashlib
import hmac
import json
import os
import sqlite3
import threading
import time
import uuid
from urllib.parse import urlsplit

import httpx

from gateway.logs import log_event
from gateway.settings import MonitorSettings
from gateway.store.database import Database
from gateway.store.ledger import Changes
from memory_doctor import Finding
from memory_doctor.errors import InvalidInput, StateError
from memory_doctor.outbound import bounded_request
from memory_doctor.text import iso_time

SIGNATURE_HEADER = "X-Memory-Doctor-Signature"
_MOST_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 1.0
_SECONDS = 5.0
_MOST_LISTED = 50
_MOST_IN_TEXT = 5
# Look-alikes for what a chat tool would take as a mention, a link or code.
_INERT = str.maketrans("<>@[]`", "‹›＠［］'")


class Webhook:
    def __init__(self, settings: MonitorSettings, database: Database) -> None:
        self._url, self._secret = settings.webhook_url or "", (settings.webhook_secret or "").encode()
        if urlsplit(self._url).scheme not in ("http", "https") or not self._secret:
            raise InvalidInput(
                "A webhook needs an http(s) `webhook_url`, and a `webhook_secret` to sign with."
            )
        self._database = database
        self.waiting = threading.Event()

    def enqueue(
        self, connection: sqlite3.Connection, agent_id: str | None, changes: Changes, now: float
    ) -> None:
        connection.execute("INSERT INTO outbox (body) VALUES (?)", (_body(agent_id, changes, now),))

    def send_once(self, agent_id: str, changes: Changes) -> None:
        """For when the store, and with it the outbox, is what has broken."""
        if failure := self._post(_body(agent_id, changes, time.time())):
            log_event("webhook_failed", cause=failure, attempt=1, givenUp=True)

    def deliver(self, stop: threading.Event) -> None:
        """Runs until `stop`. Set `waiting` to have it look at the outbox."""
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
        """The seconds to pause before the next try; None when the outbox is empty."""
        with self._database.reading() as connection:
            row = connection.execute("SELECT seq, body, attempts FROM outbox ORDER BY seq LIMIT 1").fetchone()
        if row is None:
            return None
        seq, body, attempts = row
        failure = self._post(body)
        retry = failure is not None and attempts + 1 < _MOST_ATTEMPTS
        with self._database.writing() as connection:
            change = "UPDATE outbox SET attempts = attempts + 1" if retry else "DELETE FROM outbox"
            connection.execute(f"{change} WHERE seq = ?", (seq,))
        if failure:
            log_event("webhook_failed", cause=failure, attempt=attempts + 1, givenUp=not retry)
        return _FIRST_PAUSE_SECONDS * 3.0**attempts if retry else 0.0

    def _post(self, body: bytes) -> str | None:
        """Why it failed. The address is left out: for chat tools it is the credential."""
        signature = hmac.new(self._secret, body, hashlib.sha256).hexdigest()
        headers = {"Content-Type": "application/json", SIGNATURE_HEADER: f"sha256={signature}"}
        try:
            status, _ = bounded_request(
                "POST", self._url, seconds=_SECONDS, most_bytes=0, content=body, headers=headers
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return type(error).__name__
        return None if httpx.codes.is_success(status) else f"HTTP {status}"


def _body(agent_id: str | None, changes: Changes, now: float) -> bytes:
    body = {
        "id": uuid.uuid4().hex,
        "at": iso_time(now),
        **({"agentId": agent_id} if agent_id else {}),
        "text": _text(agent_id, changes).translate(_INERT),
        "appeared": list(map(_brief, changes.appeared[:_MOST_LISTED])),
        "cleared": list(map(_brief, changes.cleared[:_MOST_LISTED])),
        "counts": {"appeared": len(changes.appeared), "cleared": len(changes.cleared)},
    }
    return json.dumps(body).encode()


def _brief(finding: Finding) -> dict[str, object]:
    return finding.model_dump(
        include={"id", "severity", "code", "message", "path", "line"}, exclude_none=True
    )


def _text(agent_id: str | None, changes: Changes) -> str:
    counts = f"{len(changes.appeared)} new, {len(changes.cleared)} cleared"
    lines = [f"Memory Doctor, {agent_id or 'live checks'}: {counts}"]
    for finding in changes.appeared[:_MOST_IN_TEXT]:
        name = f" in {os.path.basename(finding.path)}" if finding.path else ""
        lines.append(f"{finding.severity}: {finding.code}{name}. {finding.message}")
    return "\n".join([*lines, *(f"cleared: {finding.code}" for finding in changes.cleared[:_MOST_IN_TEXT])])
