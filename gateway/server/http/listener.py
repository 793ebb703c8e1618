"""Runs the app on uvicorn."""

import ipaddress
import logging
import socket
import ssl
import sys
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from gateway.server.http.connections import allow_open_files
from gateway.server.http.protocol import BoundedProtocol
from memory_doctor.errors import InvalidInput
from memory_doctor.files import posix
from memory_doctor.text import printable

_SHUTDOWN_SECONDS = 15
# Left to itself, the kernel would keep megabytes for each client that does not read.
_SEND_BUFFER_BYTES = 128 * 1024
# A scan is a busy thread. The default of 5 ms would be added to a poller's call several times over.
_THREAD_SWITCH_SECONDS = 0.0005


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path


class Listener:
    """The gateway's socket. It binds at once, so a port in use is a clear error and port 0 is resolved."""

    def __init__(self, host: str, port: int, tls: Tls | None) -> None:
        self._tls = tls
        try:
            if tls:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.certificate, tls.key, lambda: b"")
        except OSError as error:
            raise InvalidInput(
                f"The TLS certificate and key cannot be loaded: {error.strerror or error}."
            ) from None
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except (OSError, ValueError, TypeError) as error:
            message = f"Cannot listen on {host} port {port} ({error}). Choose another with --host or --port."
            raise InvalidInput(printable(message)) from None
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        bound, self._port = self._socket.getsockname()[:2]
        self._address = ipaddress.ip_address(bound)

    @property
    def is_exposed(self) -> bool:
        """Whether tokens would cross a network in the clear."""
        return self._tls is None and not self._address.is_loopback

    @property
    def url(self) -> str:
        address = self._address
        host = (
            "localhost"
            if address.is_unspecified
            else f"[{address}]"
            if address.version == 6
            else str(address)
        )
        return f"{'https' if self._tls else 'http'}://{host}:{self._port}"

    def serve(self, app: ASGIApp) -> None:
        logging.basicConfig(format="%(message)s", level=logging.WARNING)
        sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
        allow_open_files()
        posix.share_one_heap()
        config = uvicorn.Config(
            app,
            loop="uvloop",
            http=BoundedProtocol,
            ws="none",
            log_config=None,
            log_level=logging.ERROR,  # its warnings are one line for each malformed request
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            ssl_certfile=self._tls.certificate if self._tls else None,
            ssl_keyfile=self._tls.key if self._tls else None,
        )
        uvicorn.Server(config).run(sockets=[self._socket])
