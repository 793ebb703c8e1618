"""An OpenClaw or Fased install, with indexes in the layouts that the real releases write."""

import hashlib
import json
import os
import sqlite3
import time
from contextlib import closing

VERSIONS = {"early": "2026.3.13", "middle": "2026.6.11", "current": "2026.9.6"}
HOUR_AGO = time.time() - 3600


def text_hash(path):
    return hashlib.sha256(path.read_bytes().decode(errors="replace").encode()).hexdigest()


def damage(path):
    """Keep the header and the schema, and ruin the pages of the tables."""
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


def extra_files(*paths, **internal):
    """The `hooks` section of a config that adds these files to the prompt."""
    return {"internal": {"entries": {"bootstrap-extra-files": {"paths": list(paths)}}, **internal}}


class Claw:
    def __init__(self, home, release="current", product="openclaw", **config):
        self.home, self.release, self.product = home, release, product
        self.state = home / f".{product}"
        self.workspace = self.state / "workspace"
        self.agent = "main" if product == "openclaw" else "fased:main"
        self.configure(**config)
        self.write("AGENTS.md", "# Rules\n\nBe brief.\n")
        self.write("MEMORY.md", "# Memory\n\n- The user prefers tea.\n")
        self.write("memory/2026-01-05.md", "# Monday\n\n- Shipped the importer.\n")

    def configure(self, **config):
        document = {"meta": {"lastTouchedVersion": VERSIONS[self.release]}} | config
        return self.home.write(self.state / f"{self.product}.json", document)

    def search(self, **settings):
        if self.release == "current":
            return self.configure(memory={"search": settings})
        return self.configure(agents={"defaults": {"memorySearch": settings}})

    def write(self, name, content=""):
        """As of an hour ago, which is past the index's grace period."""
        path = self.home.write(self.workspace / name, content)
        os.utime(path, (HOUR_AGO, HOUR_AGO))
        return path

    def notes(self):
        return [
            path
            for path in (self.workspace / "MEMORY.md", *self.workspace.glob("memory/**/*.md"))
            if path.is_file()
        ]

    @property
    def database(self):
        early = self.state / "memory" / "main.sqlite"
        return early if self.release == "early" else self.state / "agents/main/agent/openclaw-agent.sqlite"

    @property
    def qmd_database(self):
        return self.state / "agents/main/qmd/xdg-cache/qmd/index.sqlite"

    def index(self, notes=None, provider="ollama", model="nomic-embed-text", **metadata):
        early = self.release == "early"
        files, chunks, meta = (
            ("files", "chunks", "meta")
            if early
            else (f"memory_index_{name}" for name in ("sources", "chunks", "meta"))
        )
        rows = [
            (os.path.relpath(path, self.workspace), text_hash(path))
            for path in (self.notes() if notes is None else notes)
        ]
        with self._new(self.database, "delete" if early else "wal") as db:
            db.execute(f"CREATE TABLE {files} (path TEXT PRIMARY KEY, source, hash)")
            db.execute(f"CREATE TABLE {chunks} (path, text)")
            db.execute(f"CREATE TABLE {meta} (key, value)")
            db.executemany(f"INSERT INTO {files} VALUES (?, 'memory', ?)", rows)
            db.executemany(f"INSERT INTO {chunks} VALUES (?, ?)", rows)
            if provider:
                built = json.dumps({"provider": provider, "model": model, **metadata})
                db.execute(f"INSERT INTO {meta} VALUES ('memory_index_meta_v1', ?)", (built,))
        return self.database

    def use_qmd(self, root=None, embedded=True, **settings):
        self.configure(memory={"backend": "qmd", "qmd": settings})
        root = root or self.workspace
        with self._new(self.qmd_database, "wal") as db:
            db.execute("CREATE TABLE documents (collection, path, hash, active)")
            db.execute("CREATE TABLE store_collections (name, path, pattern)")
            db.execute("CREATE TABLE content_vectors (hash, seq, model, embed_fingerprint, total_chunks)")
            for name, folder in (("memory-root-main", ""), ("memory-dir-main", "memory")):
                db.execute("INSERT INTO store_collections VALUES (?, ?, '')", (name, str(root / folder)))
            for note in self.notes():
                collection = "memory-root-main" if note.name == "MEMORY.md" else "memory-dir-main"
                db.execute(
                    "INSERT INTO documents VALUES (?, ?, ?, 1)", (collection, note.name, text_hash(note))
                )
                db.execute(
                    "INSERT INTO content_vectors VALUES (?, 0, 'm', 'f', ?)", (text_hash(note), 2 - embedded)
                )
        return self.qmd_database

    def diagnose(self, **options):
        return self.home.diagnose(self.agent, **options)

    def _new(self, path, journal):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        connection = sqlite3.connect(path, isolation_level=None)
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute(f"PRAGMA journal_mode = {journal}")
        return closing(connection)
