"""Has a release write its folder in recorded/. It refuses to run with any other code.

    git worktree add ../release 65c4730 && rm -r ../release/tests/release
    cp -r tests/release ../release/tests/ && cd ../release
    python -m venv .venv && .venv/bin/pip install -c constraints.txt -e '.[test]'
    .venv/bin/python -m tests.release.record 65c4730

Then copy that folder back. Unlike the tests, this and the stories reach into the release's modules.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import memory_doctor
from tests.release import documented, format_1, format_2
from tests.release.placeholders import RECORDED, Placeholders, bare, map_texts
from tests.release.scenes import SCENES
from tests.support.home import Home

CHECKOUT = Path(memory_doctor.__file__).parents[1]
# The columns whose bytes are no text.
BINARY = {"sketch", "lines"}


def files_under(root, places):
    paths = [
        path
        for part in ("home", "config", "state")
        for path in (root / part, *sorted((root / part).rglob("*")))
    ]
    by_inode = {
        str(path.lstat().st_ino): bare(places.hide(str(path.relative_to(root))))
        for path in paths
        if path.is_relative_to(root / "home")
    }

    def creation(match):
        name = by_inode.get(match[2])
        return f"[{match[1]},${{inode {name}}},{match[3]},${{mtime {name}}}]" if name else match[0]

    def staged(match):
        name = by_inode.get(match[2])
        return f"{match[1]}${{inode {name}}}" if name else match[0]

    def entry(path):
        mode = {"mode": f"{path.lstat().st_mode:o}"}
        if path.is_symlink() or path.is_dir():
            return mode | ({"target": os.readlink(path)} if path.is_symlink() else {})
        text = "" if path.name == "history.sqlite" else places.hide(path.read_bytes().decode())
        if path.name == "created.jsonl":
            text = re.sub(r"\[(\d+),(\d+),(\d+,\d+),\d+\]", creation, text)
        if path.name == "edit.json":
            text = re.sub(r'(\.tmp":)(\d+)', staged, text)
        return mode | {"mtime": path.stat().st_mtime, "lines": text.splitlines(keepends=True)}

    return {places.hide(str(path.relative_to(root))): entry(path) for path in paths}


def database_at(path, places):
    def cell(column, value):
        if isinstance(value, bytes):
            return {"hex": value.hex()} if column in BINARY else {"utf8": places.hide(value.decode())}
        return places.hide(value) if isinstance(value, str) else value

    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        objects = connection.execute(
            "SELECT * FROM sqlite_master WHERE sql NOT NULL ORDER BY name = 'sqlite_sequence', rowid"
        ).fetchall()
        tables = {
            each["name"]: connection.execute(f"SELECT * FROM {each['name']}").fetchall()
            for each in objects
            if each["type"] == "table"
        }
        return {
            "userVersion": connection.execute("PRAGMA user_version").fetchone()[0],
            "schema": [each["sql"] for each in objects if each["name"] != "sqlite_sequence"],
            "rows": {
                name: [{k: cell(k, v) for k, v in dict(row).items()} for row in rows]
                for name, rows in tables.items()
            },
        }


def record_state(story, root):
    home, places = Home(root), Placeholders(root)
    noted = story(home, places)
    return {
        "recordedAt": int(time.time()),
        **map_texts(places.hide, noted),
        "recipes": places.recipes,
        "files": files_under(root, places),
        "database": database_at(home.state / "history.sqlite", places),
    }


def record_ids(scene, root):
    home, places = Home(root), Placeholders(root)
    scene(home)
    return {"ids": [places.hide(each) for each in places.learn_ids(home).values()], "recipes": places.recipes}


def records_of(release, fresh):
    """Each file's name and content. `fresh` makes an empty folder."""
    if release == format_1.RELEASE:
        yield "state.json", record_state(format_1.story, fresh())
        yield "finding-ids.json", {scene.__name__: record_ids(scene, fresh()) for scene in SCENES}
    if release == format_2.RELEASE:
        yield "state.json", record_state(format_2.story, fresh())
    if release == documented.RELEASE:
        yield "documented.json", documented.read_docs(CHECKOUT, Home(fresh()))
        yield "openrpc.json", documented.read_openrpc(CHECKOUT)


def as_text(value, margin="\n"):
    """JSON in which a short object or list, such as a table's row, takes one line."""
    if len(line := json.dumps(value)) <= 400 or not isinstance(value, dict | list):
        return line
    inner = margin + " "
    if isinstance(value, list):
        return "[" + ",".join(inner + as_text(each, inner) for each in value) + margin + "]"
    pairs = (f"{inner}{json.dumps(key)}: {as_text(each, inner)}" for key, each in value.items())
    return "{" + ",".join(pairs) + margin + "}"


def main(release):
    code = ["memory_doctor", "repair_executor", "gateway", "docs", "openapi", "README.md", "tests/support"]
    if subprocess.run(["git", "diff", "--quiet", release, "--", *code], cwd=CHECKOUT).returncode:
        sys.exit(f"Only {release} may write its record. The top of {__file__} says how.")
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="recording") as scratch:
        for name, document in records_of(release, lambda: Path(tempfile.mkdtemp(dir=scratch)).resolve()):
            text = as_text(document)
            for here in (tempfile.gettempdir(), "-recording", str(CHECKOUT), sys.prefix):
                assert here not in text, f"{name} has a path of this machine"
            (RECORDED / release / name).write_text(text + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
