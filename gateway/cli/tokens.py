"""`token issue`, `token list` and `token revoke`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.output import say, say_json, say_table
from gateway.cli.scope import AsJson, Scope, command, group
from gateway.server.auth.principal import ADMIN, READ
from memory_doctor.errors import InvalidInput
from memory_doctor.text import iso_time, printable

if TYPE_CHECKING:
    from gateway.server.auth.local import IssuedToken

commands = group("token", "Issue, list and revoke the gateway's own tokens.")


@command(commands, "issue", ("path", "kind"))
def issue(
    scope: Scope,
    granted: Annotated[list[str], typer.Option("--scope", metavar="SCOPE", help=f"{READ} or {ADMIN}.")],
    subject: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who it is for. By default, you.")
    ] = None,
    agents: Annotated[
        list[str] | None, typer.Option("--agent", metavar="ID", help="Confine it to this agent. Repeatable.")
    ] = None,
    ttl: Annotated[str, typer.Option(help="How long it lasts, such as 15m, 24h or 365d.")] = "24h",
) -> None:
    """Print a new token, and nothing else."""
    from gateway.server.auth.local import LocalTokens, lifetime_seconds
    from repair_executor import Actor

    names = set(" ".join(granted).split())
    if not names or not names <= {READ, ADMIN}:
        raise InvalidInput(f"--scope must be {READ} or {ADMIN}.")
    service = scope.service()
    ids = list(dict.fromkeys(service.agent(name).id for name in agents)) if agents else None
    name = Actor.local().name if subject is None else printable(subject)
    scopes = [each for each in (READ, ADMIN) if each in names]
    say(LocalTokens(service.state_dir).issue(scopes, name, lifetime_seconds(ttl), ids))


@command(commands, "list")
def list_tokens(scope: Scope, as_json: AsJson = False) -> None:
    """List the tokens that were issued here, by id. Their text is not kept."""
    from gateway.server.auth.local import LocalTokens

    issued = LocalTokens(scope.service().state_dir).issued()
    if as_json:
        say_json({"items": [token.to_json() for token in issued]})
        return
    say_table(["JTI", "SUBJECT", "SCOPE", "AGENTS", "EXPIRES", "STATE"], map(_row, issued))


@command(commands, "revoke")
def revoke(
    scope: Scope, jti: Annotated[str, typer.Argument(help="The token's id, from `token list`.")]
) -> None:
    """Revoke a token by its id. A running gateway refuses it from the next request on."""
    from gateway.server.auth.local import LocalTokens

    LocalTokens(scope.service().state_dir).revoke(jti)
    say(f"Revoked {jti}.")


def _row(token: "IssuedToken") -> list[str]:
    state = "revoked" if token.revoked else "expired" if token.expires_at <= time.time() else "active"
    agents = "all" if token.agents is None else ", ".join(token.agents)
    return [token.jti, token.subject, " ".join(token.scopes), agents, iso_time(token.expires_at), state]
