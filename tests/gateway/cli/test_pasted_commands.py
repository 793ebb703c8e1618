"""The commands that the dashboard copies, run in a real shell for each way of serving."""

import os
import re
import shlex
from pathlib import Path

import pytest

from tests.support.gateway import CONFIRMED, Gateway
from tests.support.home import PROGRAM
from tests.support.openclaw import Claw

FACTS = "".join(f"- Parcel {number} left by boat {number * 37}.\n" for number in range(20))
WAYS = {
    "--path": ("--path", "it's here"),
    "--config and --state-dir": ("--config", "other.toml", "--state-dir", "other state"),
}


class Terminal:
    """Another terminal of the gateway's user: in another folder, and without `memory-doctor` on its PATH."""

    def __init__(self, gateway):
        self.gateway = gateway
        self.prefix = gateway.http.get("/web/gateway.json").json()["commandPrefix"]

    def attempt(self, command):
        line = re.sub("^memory-doctor", self.prefix, command)
        return self.gateway.home.shell(f"cd / && {line}", PATH=os.defpath)

    def run(self, command):
        done = self.attempt(command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def sign_in(self):
        self.gateway.admin = self.run("memory-doctor token issue --scope operator.admin").strip()


def loss_of(gateway, agent, note):
    losses = gateway.call("findings", agentId=agent, code="history.shrunk")["items"]
    return next(each for each in losses if each["path"].endswith(note.name))


def assert_every_kind_runs(terminal, agent, workspace):
    gateway, which = terminal.gateway, f"--agent {shlex.quote(agent)}"
    note = workspace / "memory" / "decisions.md"
    note.write_text(FACTS)
    terminal.run("memory-doctor snapshot")
    changes = gateway.call("changes", agentId=agent)["items"]
    version = next(each["version"] for each in changes if each["path"].endswith("decisions.md"))
    note.write_text("- Nothing.\n")
    loss = loss_of(gateway, agent, note)
    assert "Parcel 7" in terminal.run(loss["fix"])
    assert "Parcel 7" in terminal.run(f"memory-doctor diff memory/decisions.md --version {version} {which}")
    terminal.run(f"memory-doctor finding verdict {loss['id']} dismissed {which}")
    restored = terminal.run(f"memory-doctor restore memory/decisions.md --version {version} {which} --yes")
    assert note.read_text() == FACTS
    terminal.run(re.search(r"\$ (.* undo .*)", restored)[1])
    assert note.read_text() == "- Nothing.\n"
    note.write_text(FACTS)

    terminal.run("memory-doctor snapshot")
    note.unlink()
    ids = gateway.supported(agentId=agent)
    execution = gateway.call("repair.execute", agentId=agent, proposalIds=ids, **CONFIRMED)["executionId"]
    record = gateway.call("audit.list", agentId=agent)["items"][0]
    assert record["executionId"] == execution
    assert any(target.endswith("decisions.md") for target in record["targets"])
    terminal.run(f"memory-doctor repair rollback {execution} --yes")
    assert not note.exists()

    gateway.call("wiki.rebuild", agentId=agent)
    assert Path(re.search("Start at (.*)", terminal.run(f"memory-doctor wiki status {which}"))[1]).is_file()


@pytest.mark.parametrize("way", WAYS)
def test_commands_run_as_pasted(home, way):
    home.write("it's here/MEMORY.md", "# Memory\n")
    home.write("it's here/memory/one.md", "# One\n")
    settings = '[agents.notes]\nkind = "folder"\npath = "~/it\'s here"\n'
    home.write("other.toml", settings)
    with Gateway(home, *WAYS[way], PATH=os.defpath) as gateway:
        terminal = Terminal(gateway)
        terminal.sign_in()
        overview = gateway.call("overview")
        assert overview["commandPrefix"] == terminal.prefix
        assert re.fullmatch(r"~/\.cache/memory-doctor/run-\w+ --gateway \w+", terminal.prefix)
        (agent,) = overview["agents"]
        assert_every_kind_runs(terminal, agent["agentId"], home / "it's here")


def test_the_demos_commands_never_reach_the_users_agent_of_the_same_name(home):
    real = Claw(home).workspace
    before = {path: path.read_bytes() for path in real.rglob("*.md")}
    home.variables["OPENCLAW_STATE_DIR"] = str(real.parent)
    with Gateway(home, "--demo") as demo:
        terminal = Terminal(demo)
        terminal.sign_in()
        agents = demo.call("overview")["agents"]
        assert any(each.get("gone") for each in agents)
        assert "codex" in {each["kind"] for each in agents}
        report = terminal.attempt("memory-doctor doctor --agent main").stdout
        assert "backend.index.dirty" in report
        assert f"$ {terminal.prefix.split()[0]} fix " in report
        assert not re.search("[$] openclaw|`memory-doctor", report)
        demo_home = Path(re.search(r"home is (\S+)\. ", demo.log)[1])
        assert_every_kind_runs(terminal, "main", demo_home / ".openclaw" / "workspace")
    stale = terminal.attempt("memory-doctor fix --agent main --yes")
    assert (stale.returncode, "nothing was done" in stale.stderr) == (2, True)
    assert {path: path.read_bytes() for path in real.rglob("*.md")} == before
    assert not list((home / ".cache/memory-doctor/gateways").iterdir())


def test_a_killed_gateways_commands_are_refused_and_its_record_holds_no_secret(home):
    Claw(home)
    with Gateway(home, OPENCLAW_GATEWAY_TOKEN="hush-hush") as gateway:
        terminal = Terminal(gateway)
        gateway.process.kill()
    (record,) = (home / ".cache/memory-doctor/gateways").iterdir()
    assert (record.stat().st_mode & 0o777, "hush-hush" in record.read_text()) == (0o600, False)
    assert "nothing was done" in terminal.attempt("memory-doctor snapshot").stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read another user's record")
def test_root_is_refused_another_users_gateway(home):
    Claw(home)
    with Gateway(home, PATH=os.defpath) as gateway:
        (record,) = (home / ".cache/memory-doctor/gateways").iterdir()
        os.chown(record, 12345, -1)
        assert "nothing was done" in Terminal(gateway).attempt("memory-doctor snapshot").stderr


def test_a_plain_gateway_off_the_path_is_reached_by_its_prefix(home):
    Claw(home)
    with Gateway(home, PATH=os.defpath) as gateway:
        terminal = Terminal(gateway)
        terminal.sign_in()
        assert [each["agentId"] for each in gateway.call("overview")["agents"]] == ["main"]


def test_a_plain_gateway_on_the_path_needs_no_prefix(home):
    Claw(home)
    home.variables = {"HOME": str(home.path), "PATH": f"{Path(PROGRAM).parent}:{os.defpath}"}
    with Gateway(home) as gateway:
        assert Terminal(gateway).prefix == "memory-doctor"
    assert not (home / ".cache").exists()


@pytest.mark.parametrize(
    ("product", "variable"), [("fased", "FASED_STATE_DIR"), ("openclaw", "CLAWDBOT_STATE_DIR")]
)
def test_a_command_finds_the_agents_that_a_hosts_variable_gave_the_gateway(home, product, variable):
    claw = Claw(home, product=product)
    moved = home / "elsewhere"
    (home / f".{product}").rename(moved)
    with Gateway(home, **{variable: str(moved)}) as gateway:
        assert [each["agentId"] for each in gateway.call("agents")["agents"]] == [claw.agent]
        report = Terminal(gateway).attempt("memory-doctor doctor --json")
    assert f'"agentId": "{claw.agent}"' in report.stdout
