"""Installs the pinned releases of the hosts that `make test` runs."""

from tools.rig import claude_code, codex, copilot
from tools.rig.packages import install_with_npm

for host in (claude_code, codex, copilot):
    if host.program() is None:
        install_with_npm(host.PACKAGE)
