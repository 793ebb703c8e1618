"""`serve`."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.gateways import Served, command_prefix, placing_variables
from gateway.cli.output import say, warn
from gateway.cli.scope import Scope, command, group
from gateway.server.auth.principal import ADMIN, READ
from gateway.service import Service
from memory_doctor import Options
from memory_doctor.commands import Command
from memory_doctor.errors import InvalidInput
from memory_doctor.text import counted, printable, sampled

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
        int, typer.Option(envvar="MEMORY_DOCTOR_PORT", min=0, max=65535, help="The port. 0 picks a free one.")
    ] = 8787,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Serve a throwaway home with planted faults.")] = False,
    demo_if_empty: Annotated[
        bool, typer.Option("--demo-if-empty", help="The same, if no agent is found.")
    ] = False,
) -> None:
    """Serve the dashboard, JSON-RPC, MCP and metrics.

    Its timer takes a snapshot of every agent every five minutes.
    """
    from gateway.server.demo import demo_service
    from gateway.server.http.app import create_app, with_direct_rpc
    from gateway.server.http.listener import Listener, Tls

    if (tls_cert is None) != (tls_key is None):
        raise InvalidInput("Give both --tls-cert and --tls-key.")
    service = None if demo else scope.service(Options(wall_clock=True), in_any_folder=True)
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
    with ExitStack() as cleanup:
        served = service or cleanup.enter_context(demo_service())
        prefix = cleanup.enter_context(command_prefix(_as_started(scope) if service else _as_demo(served)))
        app = create_app(served, prefix, is_demo=service is None)
        _print_banner(served, listener.url, prefix, is_demo=service is None)
        listener.serve(with_direct_rpc(app))


def _as_started(scope: Scope) -> Served:
    variables = placing_variables(os.environ)
    # A relative path would mean another place in the folder where a command is pasted.
    for name, value in variables.items():
        if name.endswith(("_DIR", "_HOME", "_CONFIG", "_CONFIG_PATH")) and value and value[0] != "~":
            variables[name] = os.path.abspath(value)
    return Served(
        process=os.getpid(),
        variables=variables,
        path=list(map(_absolute, scope.path)) if scope.path else None,
        kind=scope.kind,
        config=_absolute(scope.config) if scope.config else None,
        state_dir=_absolute(scope.state_dir) if scope.state_dir else None,
    )


def _absolute(path: Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _as_demo(demo: Service) -> Served:
    """The demo's commands run in its home, so that none takes the user's working directory for a project."""
    return Served(
        process=os.getpid(),
        variables=placing_variables(demo.environment.variables),
        config=str(demo.config_path),
        state_dir=str(demo.state_dir),
        demo_home=str(demo.environment.home),
    )


def _print_banner(service: Service, url: str, prefix: str, *, is_demo: bool) -> None:
    """Print the address, the dashboard's link and a first call to try.

    A real token is printed only on a terminal: anywhere else it would end up in a log.
    """
    from gateway.server.auth.local import LocalTokens

    tokens, ids = LocalTokens(service.state_dir), [agent.id for agent in service.agents()]
    say(
        f"Memory Doctor is serving {counted(len(ids), 'agent')} at {url}"
        + (f" ({sampled(ids)})" if ids else "")
    )
    if is_demo:
        token = bearer = tokens.issue([ADMIN], "demo", _DEMO_SECONDS)
        say(f"The demo's home is {printable(str(service.environment.home))}. It is removed on exit.")
    else:
        token = tokens.issue([READ], "dashboard", _LINK_SECONDS) if sys.stdout.isatty() else ""
        bearer = f"$({prefix} token issue --scope {READ})"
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
