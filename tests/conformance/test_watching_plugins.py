"""The real Hermes and OpenClaw, from `setup` to `setup --remove`. A run is slow, so each host has one story."""

import time
from datetime import UTC, datetime

import pytest
import yaml

from gateway.hook import notices
from memory_doctor.report import brief, wording
from memory_doctor.watch.events import for_the_model
from tests.cases.hermes import HermesInProject
from tests.support.home import PROGRAM, only, serious
from tests.support.hook import settle
from tests.support.openclaw import Claw
from tools.rig import hermes, openai_chat, openclaw
from tools.rig.isolation import run_isolated
from tools.rig.packages import release_to_run

pytestmark = pytest.mark.slow_host

FACTS = [f"Service number {number} deploys from its own branch on day {number + 1}." for number in range(25)]
BRIEF = "Memory Doctor found"


def set_up(home, hosts_path, *flags):
    """Run `setup` in the rig's namespace, where the only programs on PATH are those of one host."""
    command = ["/usr/bin/env", f"PATH={hosts_path}", PROGRAM, "setup", "--yes", *flags]
    done = run_isolated(command, home.variables, home.path, openai_chat.mock(), 400)
    assert done.status == 0, done.stdout + done.stderr
    return done.stdout


def settled(home):
    """Wait for any check that the hook left running, and return a time after its snapshot."""
    settle(home)
    when = datetime.now(UTC).replace(microsecond=0)
    time.sleep(1)  # a time given in seconds covers all of that second
    return when


def restored(home, note, when):
    done = home.run("restore", note, "--at", when.isoformat(), "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    return note.read_text()


def test_hermes(home):
    program, profile = hermes.install(), HermesInProject(home)
    profile.store("MEMORY.md", *FACTS)
    profile.configure(yaml.safe_dump({"model": hermes.MODEL}))
    home.write(profile.project / "AGENTS.md", "Be brief.\n")
    note = profile.folder / "memories/MEMORY.md"

    def converse(*tool_calls):
        done = hermes.run(program, home.path, profile.project, tool_calls)
        assert openai_chat.prompts(done), done.stdout + done.stderr
        return openai_chat.prompts(done)[0]

    set_up(home, str(program.parent))
    assert profile.diagnose().inventory.watched
    save = ("memory", {"action": "add", "target": "memory", "content": "Saved by the model."})
    assert BRIEF not in converse(save)
    saved = note.read_text()
    assert "Saved by the model." in saved
    when = settled(home)
    assert BRIEF not in converse(("write_file", {"path": str(note), "content": ""}))
    assert note.read_text() == ""
    settled(home)
    assert BRIEF in converse()
    assert restored(home, note, when) == saved

    set_up(home, str(program.parent), "--remove")
    note.write_text("")
    assert "Memory Doctor" not in converse()
    assert not (profile.folder / "plugins/memory-doctor").exists()
    assert "hooks.watch_broken" not in serious(profile.diagnose())


def test_openclaw(home):
    claw, host = Claw(home), openclaw.OpenClaw(release_to_run(openclaw.PACKAGE), home.path)
    claw.configure(
        models=openclaw.MODELS,
        agents={"defaults": {"model": openclaw.MODEL}},
        memory={"search": {"enabled": False}},
        update={"checkOnStart": False},
    )
    grant = "config set plugins.entries.memory-doctor.hooks.allowConversationAccess true"
    assert f"`openclaw {grant}`" in set_up(home, host.search_path)
    assert grant in only(claw.diagnose(), "hooks.watch_broken").advice
    host.run(*grant.split())
    assert claw.diagnose().inventory.watched
    assert not serious(claw.diagnose())

    saved, note = "".join(f"- {fact}\n" for fact in FACTS), claw.workspace / "MEMORY.md"
    assert BRIEF not in host.prompt(tool_calls=[("write", {"path": str(note), "content": saved})])
    when = settled(home)
    note.write_text("")
    # As after a turn that wiped it. A busy machine may not finish a check within a conversation's start.
    home.shell(f'echo \'{{"hook_event_name": "agent_end", "cwd": "{claw.workspace}"}}\' | memory-doctor hook')
    settled(home)
    assert BRIEF in host.prompt()
    assert restored(home, note, when) == saved

    set_up(home, host.search_path, "--remove")
    note.write_text("")
    assert "Memory Doctor" not in host.prompt()
    assert "memory-doctor" not in (claw.state / "openclaw.json").read_text()
    assert not (claw.state / "extensions/memory-doctor").exists()


def test_hermes_finds_no_threat_in_the_words_of_a_brief(home):
    words = [
        value
        for module in (brief, wording, notices)
        for name, value in vars(module).items()
        if name.isupper()
    ]
    fixed = "\n".join(str(each) for each in words if isinstance(each, str | tuple | list | dict))
    text = "\n".join([fixed, for_the_model("", "A line."), for_the_model("A brief.", "")])
    script = "import sys; from tools.threat_patterns import scan_for_threats as scan; print(scan(sys.argv[1], 'strict'))"
    command = [hermes.install().with_name("python"), "-c", script, text]
    done = run_isolated(command, {"HOME": str(home.path)}, home.path, openai_chat.mock())
    assert done.stdout == "[]\n", done.stderr
