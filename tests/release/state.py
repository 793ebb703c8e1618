"""Lays out a state folder that the release wrote, with its settings and its agents' home.

No product code has a part in this, so the result is in the release's formats whatever today's are. Only what
is tied to a place or a moment differs from what was written: paths and the hashes of them, times, inodes,
the signing key, and the seals and signatures over those.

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
import os
import re
import sqlite3
import stat
import time
from contextlib import closing
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.release.placeholders import filled, read_record, sha256, values_for
from tests.support.home import Home
from tests.support.keys import noise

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

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_EPOCH_TIME = re.compile(r'("(?:issuedAt|expiresAt|iat|exp|builtAt(Ms))": ?)(\d+)')


class Released(NamedTuple):
    home: Home
    # By subject: `reader`, `admin`, `notes-only` and `revoked`. Each was issued for 365 days.
    tokens: dict[str, str]
    # The ids that the release gives here, by code and file name, as in "history.shrunk decisions.md".
    finding_ids: dict[str, str]
    session_id: str


def lay_out(folder, age=timedelta(hours=1)):
    """Fill an empty folder as if the release had last run there `age` ago."""
    record, root = read_record("state.json"), folder.resolve()
    home = Home(root)
    shift = int(time.time() - age.total_seconds()) - record["recordedAt"]
    values = values_for(root, record["recipes"]) | {"signing key": noise(64, "0123456789abcdef")}

    def moved(text):
        return filled(_shifted(text, shift), values)

    # The home comes before the state folder, whose repair records name its inodes.
    for name, entry in record["files"].items():
        path = root / filled(name, values)
        _create(path, entry, moved, shift)
        found = path.lstat()
        values |= {f"inode {name}": str(found.st_ino), f"mtime {name}": str(found.st_mtime_ns)}
    _fill_database(home.state / "history.sqlite", record["database"], moved, shift)
    _seal_again(home.state / "audit")
    return Released(
        home,
        {name: signed(*map(moved, parts), values["signing key"]) for name, parts in record["tokens"].items()},
        {name: filled(each, values) for name, each in record["findingIds"].items()},
        record["sessionId"],
    )


def signed(header, claims, key):
    """The HS256 token with this header and these claims, both given as JSON text."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = encoded(header.encode()) + b"." + encoded(claims.encode())
    return (body + b"." + encoded(hmac.digest(key.encode(), body, "sha256"))).decode()


def _shifted(text, seconds):
    """The text with every time in it moved."""
    step = timedelta(seconds=seconds)
    text = _ISO_TIME.sub(lambda match: (datetime.fromisoformat(match[0]) + step).isoformat(), text)
    return _EPOCH_TIME.sub(lambda m: f"{m[1]}{int(m[3]) + seconds * (1000 if m[2] else 1)}", text)


def _create(path, entry, moved, shift):
    mode = int(entry["mode"], 8)
    if stat.S_ISLNK(mode):
        path.symlink_to(entry["target"])
        return
    if stat.S_ISDIR(mode):
        path.mkdir(exist_ok=True)
    else:
        path.write_bytes(moved("".join(entry["lines"])).encode())
        os.utime(path, (entry["mtime"] + shift,) * 2)
    path.chmod(stat.S_IMODE(mode))


def _fill_database(path, database, moved, shift):
    def cell(value):
        match value:
            case float():  # every REAL column holds a time
                return value + shift
            case str():
                return moved(value)
            case {"utf8": text}:
                return moved(text).encode()
            case {"hex": digits}:
                return bytes.fromhex(digits)
        return value

    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("BEGIN")
        for statement in database["schema"]:
            connection.execute(statement)
        for table, rows in database["rows"].items():
            connection.execute(f"DELETE FROM {table}")  # sqlite_sequence, the last, has filled itself
            for row in rows:
                marks = ", ".join("?" * len(row))
                connection.execute(f"INSERT INTO {table} VALUES ({marks})", list(map(cell, row.values())))
        connection.execute(f"PRAGMA user_version = {database['userVersion']}")
        connection.execute("COMMIT")


def _seal_again(audit):
    """Renew the hash chain. A record's hash is of its line without the last key, `hash`."""
    log, head = audit / "audit.jsonl", audit / "head.json"
    lines, old, new = [], "", ""
    for line in log.read_bytes().decode().splitlines():
        body = line.replace(old, new).rpartition(',"hash":')[0]
        old, new = json.loads(line)["hash"], sha256(body + "}")
        lines.append(f'{body},"hash":"{new}"}}\n')
    log.write_bytes("".join(lines).encode())
    head.write_text(head.read_text().replace(old, new))
