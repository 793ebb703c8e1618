"""Projects of Claude Code that are repositories, have subagents, or have moved."""

import os
import subprocess
import time

from memory_doctor.hosts.claude_code.keys import key_of
from tests.support.claude import topic
from tests.support.programs import program

DAY = 86_400


def store_of(home, folder):
    return home / ".claude/projects" / key_of(folder) / "memory"


def id_of(folder):
    return f"claude-code:{key_of(folder)}"


def started_in(home, folder):
    """Leave what a first conversation leaves: a transcript and an empty memory folder."""
    home.write(store_of(home, folder).with_name("talk.jsonl"), "{}\n")
    return home.mkdir(store_of(home, folder))


def fill(home, store, name="billing", body="Invoices go out monthly."):
    home.write(store / "MEMORY.md", f"- [{name}]({name}.md)\n")
    home.write(store / f"{name}.md", topic(name, body))


def age(folder, days):
    """Backdate what is in a folder. The folder's own times stay, since they are a sign of a rename."""
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * DAY,) * 2)


def rename(old, new):
    time.sleep(0.02)  # a tick of the file system's clock
    new.parent.mkdir(parents=True, exist_ok=True)
    return old.rename(new)


def git(home, folder, *arguments):
    command = [program("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *map(str, arguments)]
    subprocess.run(command, cwd=folder, env=home.variables, check=True, capture_output=True)


def repository(home, folder):
    git(home, home.mkdir(folder), "init")
    git(home, home / folder, "commit", "--allow-empty", "-m", "Start")
    return home / folder


def definition(name="reviewer", memory="project", description="Reviews code"):
    fields = {"name": name, "description": description, "memory": memory}
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items() if value) + "---\nReview.\n"
