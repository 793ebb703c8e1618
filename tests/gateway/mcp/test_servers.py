"""The two real servers: no tool writes, and none sees past its token."""

import re
import subprocess
from itertools import count

import pytest

from gateway.server.auth.local import LocalTokens
from tests.support.claude import Claude, topic
from tests.support.gateway import Gateway, eventually, reason, request
from tests.support.home import PROGRAM, tree_state
from tests.support.mcp import HELLO, local_tools, message, post, remote_tools

REMOTE = ["check_memory", "memory_load", "memory_changes"]
PING = message("ping")


@pytest.fixture
def mine(home):
    """An agent with a recorded loss, an unrecorded one, and a fault that a repair could cure."""
    claude = Claude(home)
    for name in ("a.md", "b.md"):
        claude.write(name, topic(name, "".join(f"- Zebra {name} has {n * 7} stripes.\n" for n in range(20))))
    home.run("snapshot")
    claude.write("a.md", "")
    home.run("snapshot")
    (claude.memory / "b.md").unlink()
    return claude


def test_no_local_tool_writes(home, mine):
    before = tree_state(home.path.parent)
    with local_tools(home, "--kind", "claude-code", folder=mine.project) as tools:
        listed = tools.listed()
        answers = [tools.text(name) for name in REMOTE] + [tools.text("why_forgotten", words="zebra 49")]
        tools.error("check_memory", agent="nobody")
    assert list(listed) == [*REMOTE, "why_forgotten"]
    assert all(tool["annotations"]["readOnlyHint"] for tool in listed.values())
    assert all('"a.md"' in answers[at] for at in (0, 2, 3)) and "1 file lost much text" in answers[0]
    assert tree_state(home.path.parent) == before


def test_a_bad_start_is_told_on_standard_error(home):
    for arguments in (["--kind", "nothing"], ["/no/such/folder"], [".", "--agent", "main"]):
        done = home.run("mcp", *arguments)
        assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith("memory-doctor: ")


def test_no_other_command_imports_the_sdk(home):
    variables = home.variables | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run([PROGRAM, "--help"], env=variables, capture_output=True, text=True, check=True)
    assert "mcp" in done.stdout and not re.search(r"\| +mcp", done.stderr)


def test_a_gateways_tools_write_nothing_and_stay_within_the_token(home, mine):
    theirs = Claude(home, "code/takeover")
    theirs.write("merger.md", topic("merger"))
    home.run("snapshot", "--agent", theirs.agent)
    with Gateway(home, command=[PROGRAM], PYTHONPROFILEIMPORTTIME="1") as gateway:
        limited, revoked = (
            gateway.token("operator.read", mine.agent),
            gateway.token("operator.read", subject="x"),
        )
        tokens = LocalTokens(home.state)
        nobodys, scopeless = tokens.issue(["operator.read"], "t", 60, []), tokens.issue([], "t", 60)
        assert reason(post(gateway, None, PING).json())[0] == -32001
        assert post(gateway, None, request("rpc.discover")).status_code == 401
        assert post(gateway, scopeless, PING).status_code == 403
        assert not re.search(r"\| +mcp", gateway.log)
        assert post(gateway, revoked, message("initialize", **HELLO)).json()["result"]["serverInfo"]
        before = tree_state(home.path), tree_state(home.state)

        tools, admins = remote_tools(gateway, limited), remote_tools(gateway, gateway.admin)
        assert list(admins.listed()) == REMOTE
        assert "error" in admins.ask(
            message("tools/call", name="why_forgotten", arguments={"words": "zebra"})
        )
        for name in REMOTE:
            assert "merger.md" in admins.text(name, project=str(theirs.project))
            own = tools.text(name)
            assert own == tools.text(name, project=str(mine.project)) and '"my_app"' in own
            refusals = [
                {tools.error(name, agent=each) for each in (theirs.agent, "takeover", "nobody")},
                {tools.error(name, project=each) for each in (str(theirs.project), "/no/where")},
                {remote_tools(gateway, nobodys).error(name)},
            ]
            assert all(len(alike) == 1 for alike in refusals)
            assert not re.search("takeover|merger|Zebra", f"{own} {refusals}")
        assert (tree_state(home.path), tree_state(home.state)) == before

        (jti,) = re.findall(r"^(\S+) .*\bx\b", home.run("token", "list").stdout, re.MULTILINE)
        home.run("token", "revoke", jti)
        assert reason(post(gateway, revoked, PING).json())[1] == "revoked_token"
        metrics = gateway.http.get("/metrics", headers={"Authorization": f"Bearer {gateway.read}"}).text
    assert 'method="mcp.check_memory"' in metrics
    assert "agent_forbidden" in {event.get("reason") for event in gateway.events}
    assert not re.search(r"\| +(repair_executor\.editing|gateway\.mcp\.why|gateway\.why)", gateway.log)


def test_the_limits_of_rpc_hold_and_bad_messages_stay_out_of_the_log(home):
    with Gateway(home, MEMORY_DOCTOR_LIMITS_REQUESTS_PER_SECOND="1") as gateway:
        tokens = (gateway.token("operator.read", subject=f"caller {number}") for number in count())
        initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        assert post(gateway, next(tokens), initialized).status_code == 202
        assert gateway.http.get("/mcp").status_code == 405
        assert post(gateway, next(tokens), b" " * (2**20 + 1)).status_code == 413
        assert reason(post(gateway, next(tokens), b"[" * 33 + b"]" * 33).json())[1] == "nesting_too_deep"
        for bad in (b"", b"\xffzebra", [PING, PING], message("zebra"), message("tools/call", name=["zebra"])):
            assert post(gateway, next(tokens), bad).json()["error"]["code"] in (
                -32700,
                -32600,
                -32601,
                -32602,
            )

        def after_a_call_of_rpc(token):
            assert "result" in gateway.ask("agents", token)
            return post(gateway, token, PING)

        assert eventually(lambda: after_a_call_of_rpc(next(tokens)).status_code == 429)
        assert post(gateway, next(tokens), PING).status_code == 200
    assert "zebra" not in gateway.log and "Traceback" not in gateway.log
