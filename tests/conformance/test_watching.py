"""`setup` with the real Claude Code and Codex: what they send afterwards, and what is kept."""

import json
import shutil

import pytest

from tests.cases.codex import Codex
from tests.support.claude import Claude, topic
from tests.support.home import PROGRAM, only, serious
from tests.support.hook import PATIENT, settle
from tests.support.programs import host_program
from tools.rig import claude_code, codex

PLUGIN = "memory-doctor@memory-doctor"
FACTS = "".join(
    f"- Customer {n} is billed on day {n} of the month, in currency {n * 7}.\n" for n in range(20)
)


LINE = 'Memory Doctor: "{}" was deleted. Run `memory-doctor review` to keep that or take it back.'


class Machine:
    """A scratch home whose PATH holds one scratch host, and nothing by which to find another."""

    def __init__(self, home, rig, name, project):
        self.home, self.rig, self.binary, self.project = home, rig, host_program(rig), project
        folder = home.mkdir("bin")
        (folder / name).symlink_to(self.binary)
        for tool in ("sh", "unshare", "mount"):  # the rig's own
            (folder / tool).symlink_to(shutil.which(tool))
        self.variables = home.variables | {"PATH": str(folder)}

    def setup(self, *flags):
        arguments = ["setup", "--yes", "--json", *flags]
        done = claude_code.run(PROGRAM, self.home.path, self.home.path, arguments, variables=self.variables)
        assert done.status == 0, done.stdout + done.stderr
        (host,) = json.loads(done.stdout)["hosts"]
        return host

    def run(self, *arguments, **more):
        done = self.rig.run(self.binary, self.home.path, self.project, *arguments, **more)
        assert done.status == 0, done.stdout + done.stderr
        settle(self.home)  # a slow check ends after the host does
        return done

    def allow_slow_checks(self):
        """Lift the deadlines of the registered hook, so that a busy machine cannot make it late."""
        for file in [*self.home.state.rglob("hooks.json"), *self.home.path.rglob("hooks.json")]:
            file.write_text(file.read_text().replace("from gateway.hook", f"{PATIENT}from gateway.hook"))

    def prompt(self, **more):
        return self.rig.prompts(self.run(**more))[0]

    def brief(self):
        """The brief in this conversation or, on a machine too busy for the hook's deadline, in the next."""
        prompt = self.prompt()
        return (self.prompt() if is_silent(prompt) else prompt).partition("Memory Doctor")[2][:1500]

    def restore_previous(self, note):
        _, previous, *_ = json.loads(self.home.run("log", note, "--json").stdout)["items"]
        done = self.home.run("restore", note, "--version", previous["version"], "--yes")
        assert done.returncode == 0, done.stderr


def is_silent(prompt):
    return "Memory Doctor" not in prompt and "memory-doctor" not in prompt


@pytest.fixture
def claude(home):
    return Claude(home)


@pytest.fixture
def machine(home, claude):
    return Machine(home, claude_code, "claude", claude.project)


def test_claude_code_is_silent_until_a_note_is_wiped_and_again_after_removal(machine, claude):
    claude.write("deploys.md", topic("deploy-days", FACTS))
    assert machine.setup()["applied"]
    assert not machine.setup()["applied"]
    assert claude.diagnose().inventory.watched is True
    assert is_silent(machine.prompt())

    claude.write("deploys.md", "")
    assert "deploys.md" in machine.brief()

    assert machine.setup("--remove")["applied"]
    assert not machine.setup("--remove")["applied"]
    prompt = machine.prompt()
    assert is_silent(prompt) and "[Deploys](deploys.md)" in prompt
    assert claude.diagnose().inventory.watched is False
    assert not (machine.home.state / "setup/claude-code").exists()


def test_a_note_that_claude_code_saves_and_then_overwrites_is_restored(machine, claude):
    machine.setup()
    note = claude.memory / "billing.md"
    save = ("Write", {"file_path": str(note), "content": topic("billing", FACTS)})
    machine.run(tool_calls=[save])
    saved = note.read_text()
    overwrite = ("Write", {"file_path": str(note), "content": topic("billing", "Nothing.")})
    machine.run(tool_calls=[("Read", {"file_path": str(note)}), overwrite])
    assert FACTS in saved and FACTS not in note.read_text()

    machine.restore_previous(note)
    assert note.read_text() == saved


@pytest.mark.parametrize("fault", ["disabled", "folder is gone", "program is gone"])
def test_setup_mends_a_plugin_that_claude_code_no_longer_runs(machine, claude, home, fault):
    claude.write("deploys.md", topic("deploy-days", FACTS))
    machine.setup()
    if fault == "disabled":
        machine.run(["plugin", "disable", PLUGIN])
    elif fault == "folder is gone":
        shutil.rmtree(home.state / "setup")
    else:
        for file in [*home.state.rglob("hooks.json"), *home.path.rglob("hooks.json")]:
            file.write_text(file.read_text().replace(str(PROGRAM.parent), str(home / "moved")))
    claude.write("deploys.md", "")
    assert is_silent(machine.prompt())
    assert fault in only(home.diagnose("claude-code:user"), "hooks.watch_broken").message

    machine.setup()
    assert "deploys.md" in machine.brief()
    assert not serious(home.diagnose("claude-code:user"))


def approve(machine, config):
    """Do what the user does in /hooks."""
    hashes = codex.hook_hashes(machine.binary, machine.home.path)
    states = "".join(f'[hooks.state."{key}"]\ntrusted_hash = "{value}"\n' for key, value in hashes.items())
    config.write_text(config.read_text() + states)


def test_codex_is_watched_once_the_user_approves(home):
    user = Codex(home)
    machine = Machine(home, codex, "codex", user.project)
    note, config = user.write("memories/MEMORY.md", FACTS), user.folder / "config.toml"
    settings = config.read_text()
    assert "/hooks" in machine.setup()["steps"][0]
    assert config.read_text() == settings
    assert "not been approved" in only(user.diagnose(), "hooks.watch_broken").message

    approve(machine, config)
    assert machine.setup()["steps"] == []
    assert user.diagnose().inventory.watched is True
    assert is_silent(machine.prompt())

    saved = FACTS + "- Refunds take a week.\n"
    note.write_text(saved)
    assert is_silent(machine.prompt())
    note.write_text("")
    assert "MEMORY.md" in machine.brief()

    assert machine.setup("--remove")["applied"]
    prompt = machine.prompt()
    assert is_silent(prompt) and "Run the tests first." in prompt
    machine.restore_previous(note)
    assert note.read_text() == saved


def last_change(home, note):
    return json.loads(home.run("log", note, "--json").stdout)["items"][0]


def test_claude_code_shows_one_line_after_a_turn_that_drops_a_note(machine, claude, home):
    note, index = claude.write("deploys.md", topic("deploy-days", FACTS)), claude.memory / "MEMORY.md"
    machine.setup()
    machine.allow_slow_checks()
    # The host then gives the hook another `cwd`, which would stand for another memory.
    drop = f"cd {home.mkdir(claude.project / 'src')} && rm {note} && echo '- No plans.' > {index}"
    flags = ["-p", "hi", "--output-format", "stream-json", "--verbose", "--allowedTools=Bash"]
    done = machine.run(flags, tool_calls=[("Bash", {"command": drop})])
    events = [json.loads(each) for each in done.stdout.splitlines()]
    (shown,) = [each for each in events if "Memory Doctor" in str(each)]
    assert LINE.format("deploys.md") in shown["content"]
    prompts = claude_code.prompts(done)
    assert len(prompts) == 2 and all(map(is_silent, prompts))
    change = last_change(home, note)
    assert (change["by"], change["conversationId"]) == ("conversation", events[0]["session_id"])

    done = machine.run(flags[:-1])
    assert "Memory Doctor" not in done.stdout and is_silent(claude_code.prompts(done)[0])


def test_codex_shows_one_line_after_a_turn_that_drops_a_note(home):
    user = Codex(home)
    machine, note = (
        Machine(home, codex, "codex", user.project),
        user.write("memories/skills/billing/SKILL.md", FACTS),
    )
    machine.setup()
    machine.allow_slow_checks()
    approve(machine, user.folder / "config.toml")

    done = codex.run_on_terminal(machine.binary, home.path, user.project, f"rm {note}", "take it back")
    # The host draws the end of a turn more than once.
    after_the_answer = done.stdout.rpartition("• ok")[2]
    assert (
        after_the_answer.count("Hook ·") == 1
        and LINE.format("memories/skills/billing/SKILL.md") in after_the_answer
    )
    # The host's requests for a title and for consolidation list no tools.
    assert sum(bool(request.body.get("tools")) for request in done.requests) == 2
    assert all(map(is_silent, codex.prompts(done)))
    assert last_change(home, note)["conversationId"]

    done = codex.run_on_terminal(machine.binary, home.path, user.project, "true", "• ok")
    assert "• ok" in done.stdout and "Memory Doctor" not in done.stdout
    assert all(map(is_silent, codex.prompts(done)))
