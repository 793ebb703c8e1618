"""A throwaway home with planted faults, and two weeks of history, for `serve --demo`."""

import hashlib
import json
import os
import secrets
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gateway.service import Service
from memory_doctor import Environment, Options

_DAYS = 14
_SETTINGS = """[agents.research]
kind = "folder"
path = "~/research"
[agents.shop]
project = "~/code/shop"
[agents.blog]
project = "~/code/blog"
[monitor]
interval_seconds = 60
keep_copies = true
"""
_TOPICS = ("Deploys", "Billing", "Search", "On-call", "Imports", "Reviews", "Travel")
_LIVE_CHECKS = {
    "notes-readable": ("MEMORY.md can be read.", "open('../home/.openclaw/workspace/MEMORY.md')"),
    "nightly-backup": ("Last night's backup exists.", "raise SystemExit('FAIL: no backup of last night')"),
}


@contextmanager
def demo_service() -> Iterator[Service]:
    """Yield a service for the demo. It has its own state folder, and reads none of the user's settings."""
    with tempfile.TemporaryDirectory(prefix="memory-doctor-demo-") as folder:
        root = Path(folder).resolve()
        home, config = root / "home", root / "config" / "config.toml"
        _write(config, _SETTINGS)
        _write(config.with_name("feature-map.json"), json.dumps({"features": list(_features())}))
        environment = Environment(home, {"HOME": str(home), "PATH": os.defpath})
        service = Service(environment, config=config, state=root / "state", options=Options(wall_clock=True))
        for day in range(1, _DAYS, 2):  # a pass for every day would double the wait at the start
            at = time.time() - timedelta(days=_DAYS - day).total_seconds()
            _write_one_day(home, day, at)
            for agent in service.agents():
                service.record_pass(agent, at)
        _plant_faults(home)
        for agent in service.agents():
            service.record_pass(agent)
        service.start_session(service.agent("main"))
        yield service


def _features() -> Iterator[dict[str, object]]:
    for name, (behaviour, program) in _LIVE_CHECKS.items():
        yield {"id": name, "behaviour": behaviour, "live_check": ["python", "-c", program]}


def _write(path: Path, text: str, at: float | None = None) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o600)
    if at:
        os.utime(path, (at, at))


def _facts(topic: str, count: int) -> str:
    return "".join(
        f"- {topic}, decision {n}: agreed in the weekly review, and still in force.\n" for n in range(count)
    )


def _write_one_day(home: Path, day: int, at: float) -> None:
    date = datetime.fromtimestamp(at, UTC).date()
    workspace = home / ".openclaw" / "workspace"
    config = {"memory": {"search": {"provider": "none"}}, "hooks": {"internal": {"enabled": True}}}
    _write(workspace.parent / "openclaw.json", json.dumps(config))
    _write(workspace / "AGENTS.md", "# Working rules\n\n" + _facts("Rule", 70))
    _write(workspace / "USER.md", "# The user\n\n" + _facts("Preference", 20))
    sections = (f"## {topic}\n\n{_facts(topic, 14 + 3 * day)}\n" for topic in _TOPICS)
    _write(workspace / "MEMORY.md", "# Memory\n\n" + "".join(sections), at)
    _write(workspace / "memory" / f"{date}.md", f"# {date}\n\n{_facts(f'Day {day}', 4)}See [[MEMORY]].\n", at)
    _write(workspace / "memory" / "projects.md", "# Projects\n\n" + _facts("Project", 30), at)
    for client in ("acme", "globex"):
        _write(workspace / "memory" / client / "notes.md", f"# {client}\n\n{_facts(client.title(), 12)}", at)
    _write_search_index(workspace)

    shop = _project_memory(home, "shop")
    _write(shop / "deploys.md", _topic("deploys"))
    _write(
        shop / "MEMORY.md",
        "- [Deploys](deploys.md) — how a release goes out\n" + _facts("Shop", 95 + 10 * day),
    )
    _write(home / ".claude" / "CLAUDE.md", "# Habits\n\n" + _facts("Manner", 6))
    _write(home / "code" / "shop" / "CLAUDE.md", "# The shop\n\n" + _facts("Convention", 10))
    for skills in (workspace / "skills", home / "code" / "shop" / ".claude" / "skills"):
        for name in ("release", "triage"):
            _write(skills / name / "SKILL.md", _topic(name))
    _write(_project_memory(home, "blog") / "style.md", _topic("style"))
    _write(home / ".hermes" / "memories" / "MEMORY.md", "\n§\n".join(_facts("Setup", 20 + day).splitlines()))
    _write(home / ".hermes" / "memories" / "USER.md", "Prefers short answers.\n§\nWorks in UTC+1.")
    _write(home / "research" / "MEMORY.md", "# Research\n\n- [Sources](memory/sources.md)\n")
    _write(home / "research" / "memory" / "sources.md", "# Sources\n\n" + _facts("Source", 10 + day))
    _write(home / "research" / "memory" / "interviews.md", "# Interviews\n\n" + _facts("Interview", 20 + day))
    _write(_project_memory(home, "prototype") / "MEMORY.md", "# Onboarding\n\n" + _facts("Lesson", 5 + day))
    _write(home / ".codex" / "config.toml", "")
    _write(home / ".codex" / "AGENTS.md", "# Habits\n\n" + _facts("Habit", 12))


def _plant_faults(home: Path) -> None:
    secret = "sk-or-v1-" + secrets.token_hex(32)
    note = home / ".openclaw" / "workspace" / "memory" / "providers.md"
    _write(note, f"# Providers\n\nThe router key is {secret}\n", time.time() - 3600)
    note.with_name("projects.md").unlink()
    (home / "research" / "memory" / "interviews.md").unlink()
    _write(note.parent / "acme" / "notes.md", "# acme\n\n" + _facts("Acme", 2))
    (note.parent / "globex" / "notes.md").unlink()
    _write(max(note.parent.glob("2*.md")), "# Today\n\n- Started afresh.\n")
    _write(note.parent.with_name("skills") / "expenses" / "SKILL.md", "Ask for the receipt first.\n")
    _write(note.parent / "contacts.MD", "# Contacts\n\n" + _facts("Contact", 4))
    _write(_project_memory(home, "shop") / "refunds.md", _topic("refunds"))
    _write(home / ".codex" / "AGENTS.override.md", "Answer in one line, just for today.\n")
    shutil.rmtree(_project_memory(home, "prototype").parent)
    hook = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/save-memory.sh'}
    settings = json.dumps({"hooks": {"PreCompact": [{"hooks": [hook]}]}})
    _write(home / "code" / "shop" / ".claude" / "settings.json", settings)


def _project_memory(home: Path, name: str) -> Path:
    project = home / "code" / name
    project.mkdir(parents=True, exist_ok=True)
    return home / ".claude" / "projects" / name / "memory"


def _topic(name: str) -> str:
    return f"---\nname: {name}\ndescription: What was agreed about {name}\n---\n\n{_facts(name.title(), 5)}"


def _write_search_index(workspace: Path) -> None:
    """Write as much of OpenClaw's search index as the doctor reads. It is the only SQL outside the store."""
    path = workspace.parent / "agents" / "main" / "agent" / "openclaw-agent.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    notes = [workspace / "MEMORY.md", workspace / "USER.md", *workspace.glob("memory/**/*.md")]
    rows = [
        (str(note.relative_to(workspace)), hashlib.sha256(note.read_bytes()).hexdigest()) for note in notes
    ]
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE memory_index_sources (path, source, hash)")
        connection.executemany("INSERT INTO memory_index_sources VALUES (?, 'memory', ?)", rows)
        connection.execute("CREATE TABLE memory_index_chunks AS SELECT path FROM memory_index_sources")
        connection.execute("CREATE TABLE memory_index_meta (key, value)")
        built_with = json.dumps({"provider": "none", "model": "fts-only"})
        connection.execute("INSERT INTO memory_index_meta VALUES ('memory_index_meta_v1', ?)", (built_with,))
