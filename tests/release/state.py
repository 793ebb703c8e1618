"""Lays out a state folder that a release wrote, with its settings and its agents' home.

No product code has a part in this, so the result is in the release's formats whatever today's are. Only what
is tied to a place or a moment differs from what was written: paths and the hashes of them, times, inodes,
the signing key, and the seals, sizes and signatures that follow from those.
"""

import json
import os
import re
import sqlite3
import stat
import time
from contextlib import closing
from datetime import datetime, timedelta

from tests.release.placeholders import bare, filled, map_texts, read_record, sha256, values_for
from tests.support.home import Home
from tests.support.keys import noise

SIGNING_KEY = noise(64, "0123456789abcdef")

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_EPOCH_TIME = re.compile(r'("(?:issuedAt|expiresAt|iat|exp|builtAt(Ms))": ?)(\d+)')
# The lists of losses in manifests/ and ended-losses/ have times without a name.
_BARE_TIME = re.compile(r"\b\d{10}(?=\.\d)")


def lay_out(release, folder, age):
    """Fill an empty folder as if the release had last run there `age` ago.

    Returns the `Home`, and what the release's story noted for the tests.
    """
    record, root = read_record(release, "state.json"), folder.resolve()
    home = Home(root)
    shift = int(time.time() - age.total_seconds()) - record["recordedAt"]
    values = values_for(root, record["recipes"]) | {"signing key": SIGNING_KEY}

    def moved(text):
        return filled(_shifted(text, shift), values)

    # The home comes before the state folder, whose repair records name its inodes.
    for name, entry in record["files"].items():
        path = root / filled(name, values)
        _create(path, entry, moved, shift)
        found = path.lstat()
        values |= {f"inode {bare(name)}": str(found.st_ino), f"mtime {bare(name)}": str(found.st_mtime_ns)}
    _fill_database(home.state / "history.sqlite", record["database"], moved, shift)
    _seal_again(home.state / "audit")
    noted = {key: record[key] for key in record.keys() - {"recordedAt", "recipes", "files", "database"}}
    return home, map_texts(moved, noted)


def _shifted(text, seconds):
    """The text with every time in it moved."""
    step = timedelta(seconds=seconds)
    text = _ISO_TIME.sub(lambda match: (datetime.fromisoformat(match[0]) + step).isoformat(), text)
    text = _BARE_TIME.sub(lambda match: str(int(match[0]) + seconds), text)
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
