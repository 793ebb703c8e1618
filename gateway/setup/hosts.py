"""The hosts that `setup` knows. A new host is one module and one line here."""

from gateway.setup import claude_code, codex, hermes, openclaw
from gateway.setup.plan import HostSetup

HOSTS: list[HostSetup] = [
    claude_code.SETUP,
    codex.SETUP,
    hermes.SETUP,
    openclaw.SETUP,
]
