"""`serve`."""

import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gateway.auth.principal import ADMIN, READ
from gateway.cli.output import say, warn
from gateway.cli.scope import Scope, command, group
from gateway.service import Service
from memory_doctor import Options
from memory_doctor.commands import PROGRAM, Command
from memory_doctor.errors import InvalidInput
from memory_doctor.text import counted, sampled

commands = group()

_LOOPBACK = "127.0.0.1"
_LINK_SECONDS = 3600
_DEMO_SECONDS = 12 * 3600


@command(commands, "serve", ("path", "kind"))
def serve(
    scope: Scope,
    host: Annotated[
        str, typer.Option(envvar="MEMORY_DOCTOR_HOST", help="The address to listen on.")
    ] = _LOOPBACK,
    port: Annotated[
        int, typer.Option(envvar="MEMORY_DOCTOR_PORT", min=0, max=65535, help="0 picks one.")
    ] = 8787,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Serve a throwaway home with planted faults.")] = False,
    demo_if_empty: Annotated[
        bool, typer.Option("--demo-if-empty", help="The same, if no agent is found.")
    ] = False,
) -> None:
    """Run the gateway: JSON-RPC, metrics, the dashboard and the timer."""
    from gateway.demo import demo_service
    from gateway.http.app import create_app
    from gateway.http.server import Listener, Tls

    if (tls_cert is None) != (tls_key is None):
        raise InvalidInput("Give both --tls-cert and --tls-key.")
    service = None if demo else scope.service(Options(wall_clock=True))
    if service and not service.agents():
        say(service.absence(), *(["Serving the demo instead."] if demo_if_empty else []))
        service = None if demo_if_empty else service
    if service is None and host != _LOOPBACK:
        warn(f"memory-doctor: the demo listens on {_LOOPBACK} only.")
    listener = Listener(
        host if service else _LOOPBACK, port, Tls(tls_cert, tls_key) if tls_cert and tls_key else None
    )
    if listener.is_exposed:
        warn("memory-doctor: warning: listening beyond loopback without TLS, so tokens can be read.")
    with ExitStack() as throwaway:
        served = service or throwaway.enter_context(demo_service())
        app = create_app(served)
        _greet(served, listener.url, scope, is_demo=service is None)
        listener.serve(app)


def _greet(service: Service, url: str, scope: Scope, *, is_demo: bool) -> None:
    """Print the address, the dashboard's link and a first call to try.

    A real token is printed only on a terminal: anywhere else it would end up in a log.
    """
    from gateway.auth.local import LocalTokens

    tokens, ids = LocalTokens(service.state_dir), [agent.id for agent in service.agents()]
    say(
        f"Memory Doctor is serving {counted(len(ids), 'agent')} at {url}"
        + (f" ({sampled(ids)})" if ids else "")
    )
    if is_demo:
        token = bearer = tokens.issue([ADMIN], "demo", _DEMO_SECONDS)
    else:
        token = tokens.issue([READ], "dashboard", _LINK_SECONDS) if sys.stdout.isatty() else ""
        program = PROGRAM if shutil.which(PROGRAM) else str(Path(sys.executable).with_name(PROGRAM))
        bearer = f"$({Command.of(program, 'token', 'issue', '--scope', READ, *scope.flags())})"
    say(f"Dashboard: {url}/" + (f"#token={token}" if token else ""), "")
    first = "main" if "main" in ids else next(iter(ids), None)
    call = (
        {"method": "doctor.memory.validate", "params": {"agentId": first}}
        if first
        else {"method": "doctor.memory.agents"}
    )
    body = Command.of("-d", json.dumps({"jsonrpc": "2.0", "id": 1, **call}))
    curl = Command.of("curl", "-s", f"{url}/rpc")
    # The header is in double quotes, so that the shell runs the `token issue` inside it.
    say("Try:", f'  {curl} -H "Authorization: Bearer {bearer}" {body}', "")
    sys.stdout.flush()
