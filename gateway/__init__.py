"""Every way in: the JSON-RPC gateway, the command line and the dashboard."""

from memory_doctor.lazy import lazy_exports

TYPE_CHECKING = False  # importing `typing` would slow the hook down
if TYPE_CHECKING:
    from gateway.client import Client
    from gateway.monitoring.sessions import get_report, list_sessions, start_session
    from gateway.server.http.app import create_app
    from gateway.service import Service
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "client": ["Client"],
            "server.http.app": ["create_app"],
            "monitoring.sessions": ["get_report", "list_sessions", "start_session"],
            "service": ["Service"],
        },
    )

__all__ = ["Client", "Service", "create_app", "get_report", "list_sessions", "start_session"]
