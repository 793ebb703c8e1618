"""Has the release write the files in recorded/. It refuses to run with any other code.

    git worktree add ../release c072d82 && cp -r tests/release ../release/tests/ && cd ../release
    python -m venv .venv && .venv/bin/pip install -c constraints.txt -e '.[test]'
    .venv/bin/python -m tests.release.record

Then copy tests/release/recorded/ back. Unlike the tests, this and story.py reach into the release's modules.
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
from tests.release import state, story, surface
from tests.release.placeholders import RECORDED, values_for
from tests.release.scenes import SCENES, diagnoses
from tests.support.gateway import Gateway
from tests.support.home import Home

RELEASE = "c072d82"


class Placeholders:
    """Learns which values depend on the folder, and takes them out of texts."""

    def __init__(self, root):
        self.root, self.recipes, self.others = root, {}, {}

    def hide(self, text):
        for name, value in (values_for(self.root, self.recipes) | self.others).items():
            text = text.replace(value, f"${{{name}}}")
        return text

    def learn(self, name, hashed, value):
        assert name not in self.recipes
        self.recipes[name] = {"hashed": self.hide(hashed), "digits": len(value)}
        assert values_for(self.root, self.recipes)[name] == value, name

    def learn_ids(self, diagnosis):
        """Returns the findings' ids by code and file name, each with its placeholder."""
        agent, ids, seen = diagnosis.agent, {}, []
        self.learn(
            f"key of {agent.id.rpartition('-')[2]}",
            f"{agent.kind}\0{agent.real_workspace}\0{agent.partition}",
            agent.key,
        )
        for finding_id, problem, _ in diagnosis.identified:
            identity = f"{agent.key}\0{problem.code.name}\0{problem.path}\0{problem.subject}\0{problem.key}"
            seen.append(identity.replace(str(agent.workspace), "", 1))
            name = f"id {len(self.recipes)}"
            self.learn(name, f"{seen[-1]}\0{seen.count(seen[-1])}", finding_id.partition("/")[2])
            label = f"{problem.code.name} {Path(problem.path or agent.workspace).name}"
            ids[f"{label} ({name})" if label in ids else label] = self.hide(finding_id)
        return ids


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
        places.learn(f"lock of {folder.name}", lock["workspace"], state.sha256(lock["workspace"])[:32])


def files_under(root, places):
    paths = [
        path
        for part in ("home", "config", "state")
        for path in (root / part, *sorted((root / part).rglob("*")))
    ]
    by_inode = {
        str(path.lstat().st_ino): path.relative_to(root)
        for path in paths
        if path.is_relative_to(root / "home")
    }

    def creation(match):
        name = by_inode.get(match[2])
        return f"[{match[1]},${{inode {name}}},{match[3]},${{mtime {name}}}]" if name else match[0]

    def entry(path):
        mode = {"mode": f"{path.lstat().st_mode:o}"}
        if path.is_symlink() or path.is_dir():
            return mode | ({"target": os.readlink(path)} if path.is_symlink() else {})
        text = "" if path.name == "history.sqlite" else places.hide(path.read_bytes().decode())
        if path.name == "created.jsonl":
            text = re.sub(r"\[(\d+),(\d+),(\d+,\d+),\d+\]", creation, text)
        return mode | {"mtime": path.stat().st_mtime, "lines": text.splitlines(keepends=True)}

    return {places.hide(str(path.relative_to(root))): entry(path) for path in paths}


def database_at(path, places):
    def cell(column, value):
        if isinstance(value, bytes):
            return {"hex": value.hex()} if column == "sketch" else {"utf8": places.hide(value.decode())}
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
        assert all(tables.values()), "a table is not in use"
        return {
            "userVersion": connection.execute("PRAGMA user_version").fetchone()[0],
            "schema": [each["sql"] for each in objects if each["name"] != "sqlite_sequence"],
            "rows": {
                name: [{k: cell(k, v) for k, v in dict(row).items()} for row in rows]
                for name, rows in tables.items()
            },
        }


def record_state(root):
    home, places = Home(root), Placeholders(root)
    story.lose_and_repair(home)
    ids = {name: each for diagnosis in diagnoses(home) for name, each in places.learn_ids(diagnosis).items()}
    (scrap,) = [f.id for f in home.diagnose("notes").findings if f.path == str(home / state.DISMISSED)]
    story.run(home, "finding", "verdict", scrap, "dismissed", "--note", "It was meant to go.")
    story.pass_once(home)
    session = json.loads(story.run(home, "session", "start", "--access", "content", "--consent", "--json"))
    story.run(home, "wiki", "rebuild")
    key = places.others["signing key"] = json.loads((home.state / "token-key.json").read_text())["secret"]
    tokens = story.issue_tokens(home, key)
    story.interrupt_a_repair(home)
    learn_repairs(home, places)
    return {
        "recordedAt": int(time.time()),
        "sessionId": session["sessionId"],
        "findingIds": ids,
        "tokens": tokens,
        "recipes": places.recipes,
        "files": files_under(root, places),
        "database": database_at(home.state / "history.sqlite", places),
    }


def record_ids(scene, root):
    home, places = Home(root), Placeholders(root)
    scene(home)
    ids = [each for diagnosis in diagnoses(home) for each in places.learn_ids(diagnosis).values()]
    return {"ids": ids, "recipes": places.recipes}


def commands_from(home, command):
    found = {command: surface.command_help(home, command)}
    for name in found[command]["commands"]:
        found |= commands_from(home, f"{command} {name}".strip())
    return found


def record_surface(root):
    home = state.lay_out(root).home
    with Gateway(home) as server:
        save("openrpc.json", server.call("rpc.discover"))
        return {
            "exports": surface.exports(home),
            "commands": commands_from(home, ""),
            "routes": surface.routes(server),
            "errors": surface.errors(server),
            "metrics": surface.metrics(server),
            "severities": surface.severities(server),
        }


def save(name, document):
    (RECORDED / name).write_text(json.dumps(document, indent=1) + "\n")


def main():
    unchanged = ["git", "diff", "--quiet", RELEASE, "--", *surface.PACKAGES, "tests/support"]
    if subprocess.run(unchanged, cwd=Path(memory_doctor.__file__).parents[1]).returncode:
        sys.exit(f"Only {RELEASE} may write the record. The top of {__file__} says how.")
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as scratch:

        def fresh():
            return Path(tempfile.mkdtemp(dir=scratch)).resolve()

        save("state.json", record_state(fresh()))
        save("surface.json", record_surface(fresh()))
        save("finding-ids.json", {scene.__name__: record_ids(scene, fresh()) for scene in SCENES})


if __name__ == "__main__":
    main()
