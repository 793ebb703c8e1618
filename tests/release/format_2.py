"""The state folder that commit 65c4730 wrote, whose store has format 2, and the story that made it.

The agents:
    notes             A folder. MISSING, SHRUNK and THINNED are open losses, and THINNED's is established.
                      The loss in ACCEPTED is accepted, and a dead link is dismissed. It has a wiki.
    main              OpenClaw. One `fix` ended two losses: it refilled REFILLED and created RECREATED.
    shop              Claude Code. A `fix` corrected a link in its INDEX.
    codex:user, hermes:default
    hermes:work       Its profile has gone, with GONE in it.
    drafts            A folder. A `restore` of both DRAFTS was killed after it had exchanged the first.
`setup` has registered the hook with all four hosts, and the user has taken the steps that it left.
cache/ is not kept: it is tied to inodes and to the release's code, and the docs call it safe to delete.
"""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta
from typing import NamedTuple

from tests.release import state
from tests.release.commands import answer, run, run_until_killed
from tests.release.placeholders import sha256
from tests.support.home import Home

RELEASE = "65c4730"
MISSING, SHRUNK = "notes/memory/gone.md", "notes/memory/decisions.md"
THINNED, ACCEPTED = "notes/memory/people.md", "notes/memory/scrap.md"
REFILLED, RECREATED = ".openclaw/workspace/SOUL.md", ".openclaw/workspace/memory/plans.md"
INDEX = ".claude/projects/SHOP/memory/MEMORY.md"
GONE = ".hermes/profiles/work/memories/USER.md"
DRAFTS = ["drafts/memory/a.md", "drafts/memory/b.md"]


def _list(words, kept=slice(None)):
    """A note with one line for each word. No line is like another, so a removed one is lost."""
    return "".join(f"- {word.title()}: {' '.join([word] * 5)}.\n" for word in words.split()[kept]).encode()


_DECISIONS = "importer billing staging queues backups tracing invoices"
_PEOPLE = "amara bogdan chiyo dmitri esther farouk gudrun hamish"
_MANNERS = "tactful honest curious careful modest cheerful punctual"
_SCRAPS = "lanterns marbles needles oysters pebbles quinces ribbons"
# Each file's versions, oldest first. None is a removal. A snapshot saw each of the first three.
VERSIONS = {
    "notes/MEMORY.md": [b"What stays, and a [dead link](absent.md).\n"],
    "notes/memory/office.md": [b"# Office\n\nIt is on floor %d.\n" % floor for floor in (2, 3, 4)],
    MISSING: ["\ufeff# Café\r\n\r\nSaved with a BOM, CRLF and no last newline.".encode(), None],
    SHRUNK: [_list(_DECISIONS, slice(6)), _list(_DECISIONS), _list(_DECISIONS, slice(1))],
    THINNED: [_list(_PEOPLE), _list(_PEOPLE, slice(5))],
    ACCEPTED: [_list(_SCRAPS), _list(_SCRAPS, slice(1))],
    ".openclaw/workspace/AGENTS.md": [b"Be brief.\n", b"Be brief.\nAsk before you delete.\n"],
    ".openclaw/workspace/MEMORY.md": [b"- The user prefers tea.\n"],
    REFILLED: [_list(_MANNERS), _list(_MANNERS, slice(1)), _list(_MANNERS)],
    RECREATED: [plans := b"# Plans\n\nMove the importer to the new queue.\n", None, plans],
    "shop/CLAUDE.md": [b"Run the tests first.\n", b"Run the tests first.\nKeep commits small.\n"],
    INDEX: [b"- [Deploys](Deploys.md)\n", b"- [Deploys](deploys.md)\n"],
    INDEX.replace("MEMORY", "deploys"): [b"---\nname: deploys\ndescription: When\n---\nOn Tuesdays.\n"],
    ".codex/AGENTS.md": [b"Answer briefly.\n", b"Answer briefly.\nUse metric units.\n"],
    ".hermes/memories/MEMORY.md": [
        b"The shop opens at nine.",
        "The shop opens at nine.\n§\nIt shuts at six.".encode(),
    ],
    GONE: [b"The user works in Lisbon."],
    DRAFTS[0]: [b"A first draft.\n", b"A first draft.\n" + _list(_SCRAPS)],
    DRAFTS[1]: [b"A second draft.\n", b"A second draft.\n" + _list(_PEOPLE)],
    "drafts/MEMORY.md": [b"Drafts.\n"],
}
# The last version of these is the work of `fix`.
FIXED = [REFILLED, RECREATED, INDEX]
SETTINGS = """\
default_agent = "notes"

[agents.notes]
path = "~/notes"

[agents.drafts]
path = "~/drafts"
"""
KILLED_AFTER_ITS_FIRST_EXCHANGE = """
import os, signal
from gateway.cli.main import main
from repair_executor import places
exchange = places.exchange
places.exchange = lambda *arguments: (exchange(*arguments), os.kill(os.getpid(), signal.SIGKILL))
main()
"""


class Released(NamedTuple):
    home: Home
    # The ids that the release gave, by code and file name. Those of the accepted and the cured losses too.
    finding_ids: dict[str, str]
    # The execution ids of the edits: `losses`, `link` and `interrupted`.
    edits: dict[str, str]
    # What the release's `log --json` listed.
    log: list[dict]


def lay_out(folder, age=timedelta(hours=1)):
    """The folder's path must need no quoting, since it stands in the hooks' command lines."""
    home, noted = state.lay_out(RELEASE, folder, age)
    _link_python(home)
    _measure_manifests(home)
    return Released(home, noted["findingIds"], noted["edits"], noted["log"])


def path_of(home, name):
    """Where a file of VERSIONS is. Claude Code names a project's folder after the project's path."""
    return home / name.replace("SHOP", re.sub("[^A-Za-z0-9]", "-", str(home / "shop")))


def setup(home, *flags):
    """Run `setup` with the Python that the hooks name, and with a PATH on which there is no host."""
    programs = home.path.parent / "venv/bin"
    done = home.shell(
        f"PATH={home / 'no-programs'} {programs}/python {programs}/memory-doctor setup --json {' '.join(flags)}"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return {host["kind"]: host for host in json.loads(done.stdout)["hosts"]}


def _link_python(home):
    """The hooks run the Python in `venv`. So that is the release's then, and today's now: an upgrade in place."""
    (home.path.parent / "venv").symlink_to(sys.prefix)


def _measure_manifests(home):
    """The store has the size of each manifest and of its first line, and those hold paths."""
    with closing(sqlite3.connect(home.state / "history.sqlite")) as connection, connection:
        for path in (home.state / "manifests").iterdir():
            sizes = [len(line) for line in path.read_bytes().splitlines(keepends=True)]
            query = "UPDATE agents SET manifest_size = ?, manifest_base = ? WHERE agent_key = ?"
            connection.execute(query, (sum(sizes), sizes[0], path.stem))


def story(home, places):
    """Have the release use all that it added, and return what the tests need to know. Only record.py calls it."""
    write_versions(home)
    ids = places.learn_ids(home)
    register_hooks(home, places)
    edits = {
        "losses": fix(home, ids["history.shrunk SOUL.md"], ids["history.note_missing plans.md"]),
        "link": fix(home, "content.link_dead", "--agent", "shop"),
    }
    ids |= places.learn_ids(home)
    assert "accepted" in home.run("finding", "verdict", ids["history.shrunk scrap.md"], "dismissed").stderr
    run(
        home, "finding", "verdict", ids["history.lines_lost people.md"], "established", "--note", "Ask Amara."
    )
    (link,) = [each.id for each in home.diagnose("notes").findings if each.code == "content.link_dead"]
    run(home, "finding", "verdict", link, "dismissed", "--note", "It will be written.")
    run(home, "wiki", "rebuild")
    edits["interrupted"] = interrupt_an_edit(home)
    log = answer(home, "log")["items"]
    learn_hashed_paths(home, places)
    shutil.rmtree(home.state / "cache")
    return {"findingIds": ids | {"dismissed link": link}, "edits": edits, "log": log}


def write_versions(home):
    home.configure(SETTINGS)
    home.write(".openclaw/openclaw.json", {"meta": {"lastTouchedVersion": "2026.9.6"}})
    for turn in range(3):
        for name, texts in VERSIONS.items():
            for text in (texts[:-1] if name in FIXED else texts)[turn : turn + 1]:
                path_of(home, name).unlink() if text is None else home.write(path_of(home, name), text)
        if turn == 2:
            shutil.rmtree(home / ".hermes/profiles/work")
        answer(home, "snapshot")


def register_hooks(home, places):
    """Run `setup`, and write what each host would once the user has taken the remaining steps."""
    _link_python(home)
    setup(home, "--yes")

    name, market = "memory-doctor@memory-doctor", home.state / "setup/claude-code"
    copy = shutil.copytree(market / "memory-doctor", home / ".claude/plugins/cache/memory-doctor")
    home.write(
        ".claude/plugins/installed_plugins.json",
        {"plugins": {name: [{"scope": "user", "installPath": str(copy)}]}},
    )
    home.write(".claude/plugins/known_marketplaces.json", {"memory-doctor": {"installLocation": str(market)}})
    home.write(".claude/settings.json", {"enabledPlugins": {name: True}})
    hooks = (copy / "hooks/hooks.json").read_text()
    places.learn("plugin version", hooks, sha256(hooks)[:8])

    file, approvals = home / ".codex/hooks.json", ""
    for event, spelt in (("SessionStart", "session_start"), ("Stop", "stop")):
        (handler,) = json.loads(file.read_text())["hooks"][event][0]["hooks"]
        hook = {"event_name": spelt, "hooks": [handler | {"async": False}]}
        hashed = json.dumps(hook, sort_keys=True, separators=(",", ":"))
        places.learn(f"approval of {event}", hashed, sha256(hashed))
        approvals += f'[hooks.state."{file}:{spelt}:0:0"]\ntrusted_hash = "sha256:{sha256(hashed)}"\n'
    home.write(".codex/config.toml", approvals)

    home.write(".hermes/config.yaml", "plugins:\n  enabled:\n  - memory-doctor\n")

    config = json.loads((home / ".openclaw/openclaw.json").read_text())
    entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    home.write(".openclaw/openclaw.json", config | {"plugins": {"entries": {"memory-doctor": entry}}})


def fix(home, *arguments):
    (execution_id,) = {cure["executionId"] for cure in answer(home, "fix", *arguments, "--yes")["cures"]}
    return execution_id


def interrupt_an_edit(home):
    first = answer(home, "log", "--agent", "drafts")["items"][-1]["version"]
    restore = ["restore", "--agent", "drafts", "--version", str(first), "--yes"]
    run_until_killed(home, KILLED_AFTER_ITS_FIRST_EXCHANGE, *restore)
    (marker,) = (home.state / "unfinished").iterdir()
    return marker.name


def learn_hashed_paths(home, places):
    """A workspace's lock is named by a hash of its path, and so is each note in the wiki's manifest."""
    for folder in (home / "drafts", home / ".openclaw/workspace", path_of(home, INDEX).parent):
        places.learn(f"lock of {folder.name}", str(folder), sha256(str(folder))[:32])
    for note in sorted((home / "notes").rglob("*.md")):
        places.learn(f"path of {note.name}", str(note), sha256(str(note)))
