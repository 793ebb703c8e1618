"""Bounds the number of connections, and the bytes that their unfinished requests hold.

Room is made by closing a connection that waits for its request. To turn new ones away instead would let
whoever came first keep everybody else out.
"""

from collections import OrderedDict
from collections.abc import Callable

from gateway.server.rpc.errors import RateLimited
from memory_doctor import DoctorError
from memory_doctor.files import posix

_MOST_CONNECTIONS = 2048
_MOST_BYTES = 32 * 1024 * 1024

# Closes one connection, and tells its client why if it has begun a request.
Evict = Callable[[DoctorError], None]


def allow_open_files() -> None:
    """Raise the limit on open files as far as the connections need. It is often 256 or 1,024."""
    posix.open_file_limit(wanted=2 * _MOST_CONNECTIONS)


class ConnectionLimits:
    """The connections that are idle or whose request is still arriving, the longest waiting first."""

    def __init__(self) -> None:
        self._bytes: OrderedDict[Evict, int] = OrderedDict()
        self._total = 0

    def enter(self, connection: Evict, more_bytes: int = 0) -> None:
        """Add a connection, or bytes that it has received. If they are too many, the largest holder goes."""
        self._bytes[connection] = self._bytes.get(connection, 0) + more_bytes
        self._total += more_bytes
        while self._total > _MOST_BYTES:
            self._evict(max(self._bytes, key=self._bytes.__getitem__))

    def leave(self, connection: Evict) -> None:
        self._total -= self._bytes.pop(connection, 0)

    def make_room(self, connections: int) -> None:
        """Close the longest waiting if so many are too many. Half of the open files are left for scans."""
        if connections > _MOST_CONNECTIONS or posix.open_file_limit() < 2 * connections:
            self._evict(next(iter(self._bytes)))

    def _evict(self, connection: Evict) -> None:
        self.leave(connection)
        connection(RateLimited("The gateway has too many connections open. Try again.", reason="crowded"))
