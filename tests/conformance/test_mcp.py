"""Real hosts call the MCP tools, after the line in the docs has added the server."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.claude import Claude, topic
from tests.support.home import PROGRAM
from tests.support.openclaw import Claw
from tests.support.programs import host_program
from tools.rig import claude_code, codex, copilot, gemini, openclaw, opencode

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "reference/mcp.md").read_text()
GUIDE = (DOCS / "guide/writing-an-agent.md").read_text()
FACTS = "".join(
    f"- Customer {n} is billed on day {n} of the month, in currency {n * 7}.\n" for n in range(20)
)
# Starts a gateway in the host's own network namespace, and then the host.
WITH_GATEWAY = """#!/bin/sh
{program} serve > {log} 2>&1 &
until grep -q curl {log}; do kill -0 $! || exit 1; sleep 0.1; done
exec {host} "$@"
"""


def documented(host):
    """The arguments of a host's line, with the full path as the command."""
    _, *words = shlex.split(re.search(f"`({host} mcp add .*?)`", PAGE)[1])
    last = max(at for at, word in enumerate(words) if word == "memory-doctor")
    return [*words[:last], str(PROGRAM), *words[last + 1 :]]


def results(done):
    """By the order of the calls, what Claude Code gave its model as each tool's result."""
    *_, last = (request.body for request in done.requests if request.body and request.body.get("tools"))
    blocks = [
        block for each in last["messages"] if isinstance(each["content"], list) for block in each["content"]
    ]
    return [block["content"][0]["text"] for block in blocks if block["type"] == "tool_result"]


def test_claude_code_gets_a_true_answer_from_each_tool_locally_and_at_a_gateway(home):
    binary, claude = host_program(claude_code), Claude(home)
    claude.write(
        "MEMORY.md",
        "- [Deploys](deploys.md)\n" + "".join(f"- Shelf {n} holds part{n}x\n" for n in range(2, 211)),
    )
    claude.write("deploys.md", topic("deploy-days", FACTS))
    home.run("snapshot")
    claude.write("deploys.md", "")
    variables = home.variables | {"PATH": "/usr/bin:/bin", "MEMORY_DOCTOR_MONITOR_INTERVAL_SECONDS": "0"}

    def run(program, arguments, calls=()):
        done = claude_code.run(program, home.path, claude.project, arguments, calls, variables)
        assert done.status == 0, done.stdout + done.stderr
        return done

    run(binary, documented("claude"))
    token = home.run("token", "issue", "--scope", "operator.read", "--agent", claude.agent).stdout.strip()
    line = re.search("^claude (mcp add --transport http .*)", GUIDE, re.MULTILINE)[1]
    run(binary, shlex.split(line.replace("$TOKEN", token).replace("memory-doctor", "remote")))
    script = WITH_GATEWAY.format(program=PROGRAM, log=home.path.parent / "gateway.log", host=binary)
    tools = ["check_memory", "memory_load", "memory_changes"]
    calls = [(f"mcp__{server}__{tool}", {}) for server in ("memory-doctor", "remote") for tool in tools]
    calls.append(("mcp__memory-doctor__why_forgotten", {"words": "part202x"}))
    allowed = ["-p", "hi", "--allowedTools", "mcp__memory-doctor,mcp__remote"]
    done = run(home.write("../with-gateway", script, mode=0o755), allowed, calls)

    start = claude_code.prompts(done)[0]
    assert "part200x" in start and "part202x" not in start  # its own warning quotes line 201
    *answers, why = results(done)
    for check, load, changes in (answers[:3], answers[3:]):
        assert 'lines 201-210 of "MEMORY.md"' in check and 'all of "deploys.md" (the user can bring' in check
        assert "210 of 200 lines. No room: the host cuts lines 201-210" in load
        assert re.search('"deploys.md" in the memory folder: edited.* the file was wiped', changes)
    assert 'line 202: cut from the prompt. It reads: "- Shelf 202 holds part202x"' in why
    assert "mcp__remote__why_forgotten" not in json.dumps([request.body for request in done.requests])


@pytest.fixture
def project(home):
    for name in ("AGENTS.md", "GEMINI.md"):
        home.write(f"shop/{name}", "Use tabs.\n")
    home.write("shop/.git/HEAD", "ref: refs/heads/main\n")
    return home / "shop"


def answer_in(done, kind):
    sent = json.dumps([request.body for request in done.requests])
    assert done.status == 0, done.stdout + done.stderr
    return re.search(rf"About [^.]*\({kind}\).*", sent)[0]


@pytest.mark.slow_host
def test_codex(home, project):
    binary = host_program(codex)
    home.mkdir(".codex")
    codex.run(binary, home.path, home.path, documented("codex"))
    call = {
        "type": "function_call",
        "call_id": "call_1",
        "namespace": "mcp__memory_doctor",
        "name": "memory_load",
    }
    done = codex.run(binary, home.path, project, tool_calls=[call | {"arguments": "{}"}])
    assert "in the project: 10 of 32,768 bytes" in answer_in(done, "codex")


@pytest.mark.slow_host
def test_copilot(home, project):
    binary = host_program(copilot)
    copilot.run(binary, home.path, home.path, documented("copilot"))
    done = copilot.run(binary, home.path, project, tool_calls=[("memory-doctor-memory_load", {})])
    assert "in the project: loads whole" in answer_in(done, "copilot")


@pytest.mark.slow_host
def test_gemini(home, project):
    home.write(".gemini/settings.json", gemini.SETTINGS)
    home.write(".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
    gemini.run_command(home.path, project, documented("gemini"))
    done = gemini.run(home.path, project, [("mcp_memory-doctor_memory_load", {})])
    assert "in the project: loads whole" in answer_in(done, "gemini")


@pytest.mark.slow_host
def test_opencode(home, project):
    program = opencode.install()
    opencode.run(program, home.path, home.path, documented("opencode"))
    done = opencode.run(program, home.path, project, ["run", "hi"], [("memory-doctor_memory_load", {})])
    assert "in the project: loads whole" in answer_in(done, "opencode")


@pytest.mark.slow_host
def test_openclaw(home):
    defaults = {"defaults": {"model": openclaw.MODEL}}
    Claw(home, "current", models=openclaw.MODELS, agents=defaults, update={"checkOnStart": False})
    host = openclaw.OpenClaw(openclaw.PACKAGE, home.path)
    host.run(*documented("openclaw"))
    done = host.converse(tool_calls=[("tool_call", {"id": "memory-doctor__memory_load", "args": {}})])
    assert "of 20,000 UTF-16 units. Room left" in answer_in(done, "openclaw")
