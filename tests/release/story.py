"""What record.py has the release do, so that every stored format comes into use."""

import base64
import json
import shutil
import signal
import subprocess
import sys

from tests.release import state
from tests.support.gateway import Gateway, eventually, receiver
from tests.support.openclaw import Claw

SETTINGS = """\
default_agent = "notes"
discover = true
ignore = ["content.duplicate"]
probe = false
probe_origins = []

[agents.notes]
kind = "folder"
path = "~/notes"
operator_trust = 0.9

[agents.drafts]
kind = "folder"
path = "../../home/drafts"

[monitor]
interval_seconds = 300
retention_days = 90
keep_copies = true
copy_max_age_days = 30
copy_max_megabytes = 256
webhook_secret = "for the tests only"

[limits]
requests_per_second = 1000

[auth]
audience = "memory-doctor"
"""
KILLED_BEFORE_NAMING_ITS_SECOND_FILE = """
import os, signal
from gateway.cli.main import main
from repair_executor import places
turns = [places.publish, lambda *arguments: os.kill(os.getpid(), signal.SIGKILL)]
places.publish = lambda *arguments: turns.pop(0)(*arguments)
main()
"""


def run(home, *arguments):
    done = home.run(*arguments)
    assert done.returncode in (0, 1) and not done.stderr, done.stderr
    return done.stdout.strip()


def lose_and_repair(home):
    home.configure(SETTINGS)
    home.write(
        home.config.with_name("feature-map.json"),
        {"features": [{"id": "fails", "behaviour": "It passes.", "live_check": ["false"]}]},
    )
    Claw(home)
    for name, data in (
        state.ORIGINAL
        | {"notes/MEMORY.md": "What stays, and a [dead link](absent.md).\n", "drafts/MEMORY.md": "Drafts.\n"}
    ).items():
        home.write(name, data)
    run(home, "snapshot")
    shutil.rmtree((home / state.RESTORED).parent)
    for name in (state.GONE, *state.DRAFTS):
        (home / name).unlink()
    for agent, execution in (("main", state.FINISHED), ("notes", state.ROLLED_BACK)):
        run(home, "repair", "execute", "--agent", agent, "--all", "--yes", "--execution-id", execution)
    run(home, "repair", "rollback", state.ROLLED_BACK, "--yes")
    (home / state.DISMISSED).unlink()
    home.write(state.SHRUNK, "- One entry is left.\n")
    home.write(state.EDITED, "# Office\n\nThe office has moved to the third floor.\n")
    run(home, "snapshot")


def pass_once(home):
    def has_passed():
        return len(server.call("history")["items"]) == 3 and "ranAt" in server.call("live.status")

    with (
        receiver(lambda path, body: (503, {})) as hook,
        Gateway(home, interval=3600, MEMORY_DOCTOR_MONITOR_WEBHOOK_URL=hook.url) as server,
    ):
        eventually(has_passed)


def issue_tokens(home, key):
    """Returns each token's header and claims."""
    tokens = {}
    for subject in ("reader", "admin", "notes-only", "revoked"):
        scope = "operator.admin" if subject == "admin" else "operator.read"
        limit = ["--agent", "notes"] if subject == "notes-only" else []
        token = run(home, "token", "issue", "--scope", scope, "--subject", subject, "--ttl", "365d", *limit)
        tokens[subject] = [base64.urlsafe_b64decode(part + "==").decode() for part in token.split(".")[:2]]
        assert state.signed(*tokens[subject], key) == token
    run(home, "token", "revoke", json.loads(tokens["revoked"][1])["jti"])
    return tokens


def interrupt_a_repair(home):
    arguments = [
        "repair",
        "execute",
        "--agent",
        "drafts",
        "--all",
        "--yes",
        "--execution-id",
        state.INTERRUPTED,
    ]
    command = [sys.executable, "-c", KILLED_BEFORE_NAMING_ITS_SECOND_FILE, *arguments]
    assert subprocess.run(command, env=home.variables, cwd=home.path).returncode == -signal.SIGKILL
