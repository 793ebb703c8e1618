"""The state folder that commit c072d82 wrote, whose store has format 1, and the story that made it.

The agents:
    notes   A folder. GONE is missing and SHRUNK has shrunk; both losses are carried, with copies. EDITED has
            a superseded copy. DISMISSED is missing too, and that finding is dismissed. It has a wiki and
            a session with excerpts. The repair ROLLED_BACK once restored GONE.
    main    OpenClaw. The repair FINISHED restored RESTORED and its folder.
    drafts  A folder. The repair INTERRUPTED was killed with one of three notes back, and one staged.
Each has one timer pass. A live check has failed, and the webhook's events are still unsent.
"""

import base64
import hmac
import json
import shutil
from datetime import timedelta
from typing import NamedTuple

from tests.release import state
from tests.release.commands import run, run_until_killed
from tests.release.placeholders import sha256
from tests.support.gateway import Gateway, eventually, receiver
from tests.support.home import Home
from tests.support.openclaw import Claw

RELEASE = "c072d82"
FINISHED, INTERRUPTED, ROLLED_BACK = "finished-repair", "interrupted-repair", "rolled-back-repair"
GONE, SHRUNK = "notes/memory/gone.md", "notes/memory/decisions.md"
EDITED, DISMISSED = "notes/memory/edited.md", "notes/memory/scrap.md"
RESTORED = ".openclaw/workspace/memory/plans/q1.md"
DRAFTS = [f"drafts/memory/{name}.md" for name in "abc"]
# What each note held at the first snapshot.
ORIGINAL = {
    GONE: "\ufeff# Café\r\n\r\nSaved with a BOM, CRLF and no last newline.".encode(),
    SHRUNK: "".join(
        f"- Decision {n} still stands, for the reasons given then.\n" for n in range(30)
    ).encode(),
    EDITED: b"# Office\n\nThe office is on the second floor.\n",
    DISMISSED: b"A scrap that was meant to go.\n",
    RESTORED: b"# First quarter\n\nMove the importer to the new queue.\n",
} | {name: f"The text of {name}.\n".encode() for name in DRAFTS}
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


class Released(NamedTuple):
    home: Home
    # By subject: `reader`, `admin`, `notes-only` and `revoked`. Each was issued for 365 days.
    tokens: dict[str, str]
    # The ids that the release gives here, by code and file name, as in "history.shrunk decisions.md".
    finding_ids: dict[str, str]
    session_id: str


def lay_out(folder, age=timedelta(hours=1)):
    home, noted = state.lay_out(RELEASE, folder, age)
    tokens = {subject: signed(*parts, state.SIGNING_KEY) for subject, parts in noted["tokens"].items()}
    return Released(home, tokens, noted["findingIds"], noted["sessionId"])


def signed(header, claims, key):
    """The HS256 token with this header and these claims, both given as JSON text."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = encoded(header.encode()) + b"." + encoded(claims.encode())
    return (body + b"." + encoded(hmac.digest(key.encode(), body, "sha256"))).decode()


def story(home, places):
    """Have the release use every stored format, and return what the tests need to know. Only record.py calls it."""
    lose_and_repair(home)
    ids = places.learn_ids(home)
    run(
        home,
        "finding",
        "verdict",
        ids["history.note_missing scrap.md"],
        "dismissed",
        "--note",
        "It was meant to go.",
    )
    pass_once(home)
    session = json.loads(run(home, "session", "start", "--access", "content", "--consent", "--json"))
    run(home, "wiki", "rebuild")
    key = places.others["signing key"] = json.loads((home.state / "token-key.json").read_text())["secret"]
    tokens = issue_tokens(home, key)
    repair = ["repair", "execute", "--agent", "drafts", "--all", "--yes", "--execution-id", INTERRUPTED]
    run_until_killed(home, KILLED_BEFORE_NAMING_ITS_SECOND_FILE, *repair)
    learn_repairs(home, places)
    return {"sessionId": session["sessionId"], "findingIds": ids, "tokens": tokens}


def lose_and_repair(home):
    home.configure(SETTINGS)
    home.write(
        home.config.with_name("feature-map.json"),
        {"features": [{"id": "fails", "behaviour": "It passes.", "live_check": ["false"]}]},
    )
    Claw(home)
    for name, data in (
        ORIGINAL
        | {"notes/MEMORY.md": "What stays, and a [dead link](absent.md).\n", "drafts/MEMORY.md": "Drafts.\n"}
    ).items():
        home.write(name, data)
    run(home, "snapshot")
    shutil.rmtree((home / RESTORED).parent)
    for name in (GONE, *DRAFTS):
        (home / name).unlink()
    for agent, execution in (("main", FINISHED), ("notes", ROLLED_BACK)):
        run(home, "repair", "execute", "--agent", agent, "--all", "--yes", "--execution-id", execution)
    run(home, "repair", "rollback", ROLLED_BACK, "--yes")
    (home / DISMISSED).unlink()
    home.write(SHRUNK, "- One entry is left.\n")
    home.write(EDITED, "# Office\n\nThe office has moved to the third floor.\n")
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
        assert signed(*tokens[subject], key) == token
    run(home, "token", "revoke", json.loads(tokens["revoked"][1])["jti"])
    return tokens


def learn_repairs(home, places):
    keys = {agent.real_workspace: agent.key for agent in home.service().agents()}
    for folder in sorted((home.state / "repairs").iterdir()):
        lock, stored = (json.loads((folder / name).read_text()) for name in ("lock.json", "result.json"))
        asked = [
            keys[lock["workspace"]],
            folder.name,
            sorted(stored["result"]["selectedProposalIds"]),
            [None, None],
        ]
        places.learn(f"request of {folder.name}", json.dumps(asked), lock["requestHash"])
        places.learn(f"lock of {folder.name}", lock["workspace"], sha256(lock["workspace"])[:32])
