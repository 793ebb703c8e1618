"""One caller cannot starve the others, fill the logs or pin memory. Each gateway runs under a cap on memory."""

import json
import re
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from pathlib import Path

import pytest

from repair_executor.audit.reading import list_records, verify
from tests.support.gateway import CONFIRMED, Gateway, eventually, reason, request
from tests.support.openclaw import Claw
from tests.support.programs import program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they read /proc, and cap the heap")

# An agent hangs for as long as the home holds `hold-ID`, and its rebuild for as long as it holds `hold-wiki`.
# Repairs fail while it holds `full`.
SERVER = """
import os, pathlib, resource, time
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from gateway.cli.main import main
from gateway.server.http import connections, protocol, sending
from gateway.installation import Installation
from gateway.server.rpc import callers, dispatch, refusals
from repair_executor import wiki
from repair_executor.creating import execution

def held(function, name_of):
    def wait(*arguments, **named):
        while os.path.exists(f"hold-{name_of(*arguments)}"):
            pathlib.Path(f"in-{name_of(*arguments)}").touch()
            time.sleep(0.05)
        return function(*arguments, **named)
    return wait

def create(*arguments, create=execution.create):
    if os.path.exists("full"):
        raise OSError(28, "No space left on device")
    create(*arguments)

execution.create = create
Installation._examine = held(Installation._examine, lambda self, agent, *rest: agent.id)
wiki._publish = held(wiki._publish, lambda *arguments: "wiki")
exec(os.environ["SHORTER"])
main()
"""
SLOW = [f"slow{number}" for number in range(16)]
EXECUTE = {"proposalIds": ["absent"]} | CONFIRMED
SCANNING = [
    "validate",
    "inventory",
    "findings",
    "brief",
    "status",
    "repair.preview",
    "wiki.status",
    "wiki.rebuild",
]


class Crowded(Gateway):
    """`shorter` is a line of Python that shortens the limits which a test would have to sit out."""

    def __init__(self, home, agents, shorter="", flags=()):
        paths = [home.write(f"{name}/MEMORY.md", "A fact.\n").parent for name in agents]
        flags = [*flags, *(word for path in paths for word in ("--path", str(path)))]
        variables = {"SHORTER": shorter, "MEMORY_DOCTOR_LIMITS_REQUESTS_PER_SECOND": "0"}
        super().__init__(home, *flags, code=SERVER, **variables)
        self.sockets = ExitStack()

    def __exit__(self, *error):
        self.sockets.close()
        super().__exit__(*error)
        assert "Traceback" not in self.log

    def send(self, data):
        """Send as much as the gateway takes, on a new connection, and read nothing."""
        connection = self.sockets.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 * 1024)
        connection.connect(("127.0.0.1", int(self.url.rpartition(":")[2])))
        connection.setblocking(False)
        with suppress(BlockingIOError):
            connection.sendall(data)
        connection.settimeout(30)
        return connection

    def begin(self, body, token):
        return self.send(posted(body, token))

    def figure(self, name):
        return int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])

    def open_sockets(self):
        return sum(fd.is_socket() for fd in Path(f"/proc/{self.process.pid}/fd").iterdir())

    def logged(self, reason):
        return sum(event.get("count", 1) for event in self.events if event.get("reason") == reason)


def posted(body, token):
    data, bearer = json.dumps(body), f"Authorization: Bearer {token}\r\n" if token else ""
    return f"POST /rpc HTTP/1.1\r\n{bearer}Content-Length: {len(data)}\r\n\r\n{data}".encode()


def answer_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return json.load(response)


def audited(home):
    return list_records(home.state, lambda record: True, 10_000)[0][::-1]


def test_calls_that_wait_for_scans_hold_no_thread_and_delay_nobody(home):
    with Crowded(home, ["quick", *SLOW], "protocol._STOPPING_SECONDS = 0.1") as gateway:
        greedy, roaming, scraper = (gateway.token("operator.admin", *SLOW) for _ in range(3))
        holds = [home.write(f"hold-{name}") for name in SLOW]
        bodies = [request(name, agentId="slow0") for name in SCANNING]
        bodies += [
            request("repair.execute", agentId="slow0", **EXECUTE),
            [request("validate", agentId="slow0")] * 3,
        ]
        on_one = [gateway.begin(body, greedy) for body in bodies for _ in range(8)]
        on_many = [gateway.begin(request("validate", agentId=name), roaming) for name in SLOW]
        for _ in range(12):
            gateway.send(f"GET /metrics HTTP/1.1\r\nAuthorization: Bearer {scraper}\r\n\r\n".encode())
        eventually(lambda: len(list(home.path.glob("in-*"))) >= 8)

        for method in ("validate", "status", "wiki.rebuild"):
            assert gateway.call(method, agentId="quick")["agentId"] == "quick"
        assert gateway.http.get("/healthz").json() == {"ok": True}
        assert len(gateway.call("agents", greedy)["agents"]) == len(SLOW)
        assert gateway.figure("Threads") < 32 and len(list(home.path.glob("in-*"))) <= 9

        for hold in holds[1:]:
            hold.unlink()
        assert [answer_on(each)["result"]["agentId"] for each in on_many[1:]] == SLOW[1:]
        gateway.process.terminate()
        assert {reason(answer_on(each)) for each in on_one[:-8]} == {(-32010, "abandoned")}
        gateway.process.wait(10)


def test_writers_wait_without_a_thread_and_open_requests_are_limited(home):
    with Crowded(home, ["quick", "slow"], "callers.LOCK_SECONDS = 0.5") as gateway:
        hold, rebuild = home.write("hold-wiki"), request("wiki.rebuild", agentId="slow")
        first = gateway.begin(rebuild, gateway.admin)
        eventually((home / "in-wiki").exists)
        queued = [gateway.begin(rebuild, gateway.admin) for _ in range(70)]
        assert reason(gateway.ask("repair.execute", agentId="quick", **EXECUTE))[1] == "unknown_proposal"
        assert {reason(answer_on(each)) for each in queued} == {(-32010, "busy")}
        assert gateway.figure("Threads") < 20
        hold.unlink()
        assert answer_on(first)["result"]["built"]

        home.write("hold-slow")
        heavy = posted(request("validate", "x" * 1_000_000, agentId="slow"), gateway.read)
        waiting = [gateway.send(b"") for _ in range(4)]
        for connection in waiting:
            connection.sendall(heavy)
        probe = request("agents", "x" * 300_000)
        eventually(lambda: gateway.post(probe, gateway.read).status_code == 429)
        assert gateway.post(probe, gateway.admin).status_code == 200
        for connection in waiting:  # a caller that hangs up gets its share back
            connection.close()
        eventually(lambda: gateway.post(probe, gateway.read).status_code == 200)
    assert sum(record.count or 1 for record in audited(home) if record.reason == "busy") == 70


def test_refusals_are_counted_however_they_vary_and_no_count_is_lost(home):
    junk, methods = "\x1b[2J\x7f\u202e\U000e0001😀" * 40, ["repair.execute", "wiki.rebuild", "audit.list"]
    with Crowded(home, ["main"], "refusals._FIRST_DELAY_SECONDS = 600") as gateway:
        varying = gateway.token("operator.read", subject="v" + "😀" * 300)
        for batch in range(2):
            numbers = range(100 * batch, 100 * batch + 100)
            gateway.post([request("wiki.rebuild", agentId="main")] * 100, gateway.read)
            gateway.post([request(methods[n % 3], agentId=f"{n}{junk}") for n in numbers], varying)
            gateway.post([request(f"{n}{junk}", junk, agentId=f"{n}{junk}") for n in numbers], varying)
            gateway.post(request("agents"), "not-a-token")
        stale = EXECUTE | {"acceptCurrentPreview": False, "acceptedPreviewFingerprint": junk[:200]}
        repairs = [request("repair.execute", executionId=f"ticket-{n}", **stale) for n in range(25)]
        gateway.post(repairs, gateway.token("operator.admin", subject="ops"))
        assert len(audited(home)) == 1 + 20 + 20

    records, log = audited(home), home.state / "audit/audit.jsonl"
    assert [(r.actor[:6], r.agent_id, r.count) for r in records if r.count] == [
        ("tester", "main", 199),
        *(("v" + "😀" * 5, None, 60) for _ in methods),
        ("ops", "main", 5),
    ]
    assert verify(home.state).ok and "199 times since 2" in home.run("audit", "list").stdout
    reasons = ["insufficient_scope", "unknown_method", "invalid_token", "stale_preview"]
    assert list(map(gateway.logged, reasons)) == [400, 200, 2, 25] and len(gateway.events) < 40
    for line in [*log.read_text().splitlines(), *map(json.dumps, gateway.events)]:
        assert len(line) < 2500 and all(str(value).isprintable() for value in json.loads(line).values())


def test_counts_outlast_a_failing_log_and_a_failing_repair_is_slowed_down(home):
    shorter = "refusals._FIRST_DELAY_SECONDS = refusals._POLL_SECONDS = 0.05"
    (Claw(home).workspace / "MEMORY.md").unlink()
    with Crowded(home, [], shorter) as gateway:
        gateway.ask("wiki.rebuild", gateway.read)
        log = home.state / "audit/audit.jsonl"
        aside = log.rename(log.with_name("aside"))
        log.mkdir()
        gateway.post([request("wiki.rebuild")] * 9, gateway.read)
        eventually(lambda: "audit_failed" in gateway.log)
        (link := log.with_name("link")).symlink_to(aside)
        log.rmdir()
        link.replace(log)
        eventually(lambda: sum(each.get("count", 0) for each in gateway.call("audit.list")["items"]) == 9)

        full, repair = home.write("full"), {"proposalIds": gateway.supported()} | CONFIRMED
        answers = gateway.post([request("repair.execute", **repair)] * 30, gateway.admin).json()
        assert [answer["result"]["status"] for answer in answers[:5]] == ["failure"] * 5
        assert {reason(answer) for answer in answers[5:]} == {(-32010, "keeps_failing")}
        full.unlink()
        another = gateway.token("operator.admin", subject="ops")
        assert gateway.call("repair.execute", another, **repair)["status"] == "success"
    assert sum(record.count or 1 for record in audited(home) if record.reason == "keeps_failing") == 25


def test_a_batchs_answers_are_bounded_and_pipelined_requests_are_all_answered(home):
    with Crowded(home, ["main"], "dispatch._BATCH_ANSWER_BYTES = 2**20") as gateway:
        batch = [request("rpc.discover", number) for number in range(100)]
        for token, most in ((None, 200_000), (gateway.read, 2**20 + 200_000)):
            response = gateway.post(batch, token)
            answers = response.json()
            assert [answer["id"] for answer in answers] == list(range(100))
            assert most / 4 < len(response.content) < most
            assert "result" in answers[0] and reason(answers[-1]) == (-32013, "answer_too_large")

        connection = gateway.send(b"")
        padded = [request("agents", f"{n}:" + "x" * (n % 7 * 500)) for n in range(60)]
        connection.sendall(b"".join(posted(body, gateway.read) for body in padded))
        connection.sendall(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
        with connection.makefile("rb") as stream:
            assert list(map(int, re.findall(rb'"id":"(\d+):', stream.read()))) == list(range(60))


def test_clients_that_do_not_read_pin_no_memory_and_are_cut_off(home):
    with Crowded(home, ["main"], "sending._CHECK_SECONDS = 0.1") as gateway:
        batch = [request("rpc.discover")] * 100
        floods = [
            posted(batch, gateway.read),
            posted(batch, None) * 40,
            b"GET /openapi.json HTTP/1.1\r\n\r\n" * 20_000,
            b"GET /web/app.js HTTP/1.1\r\n\r\n" * 20_000,
        ]
        for path in ("/openapi.json", "/healthz"):
            gateway.http.get(path)
        gateway.call("rpc.discover")
        memory, sockets = gateway.figure("VmHWM"), gateway.open_sockets()
        clients = [gateway.send(flood) for flood in floods for _ in range(10)]
        # Its answer is one piece, and is left behind on a connection that is already closing.
        echo = posted(request("agents", "x" * 1_000_000), gateway.read).replace(
            b"\r\n", b"\r\nConnection: close\r\n", 1
        )
        gateway.send(b"").sendall(echo)

        def are_all_cut_off():
            for sipping in clients[::2]:
                sipping.recv(1)
            return gateway.open_sockets() <= sockets

        eventually(are_all_cut_off)
        assert gateway.figure("VmHWM") - memory < 40 * 1024
        assert gateway.http.get("/healthz").json() == {"ok": True}
    assert gateway.logged("download_stalled") == 41


def test_idle_connections_and_unfinished_uploads_give_way_to_others(home):
    few_files = "resource.setrlimit(resource.RLIMIT_NOFILE, (64, 200)); connections._MOST_BYTES = 2**22"
    with Crowded(home, ["main"], few_files) as gateway:
        hold = home.write("hold-main")
        being_answered = gateway.begin(request("validate"), gateway.read)
        eventually((home / "in-main").exists)
        memory, large = gateway.figure("VmHWM"), request("rpc.discover", "x" * 1_000_000)
        uploads = [gateway.send(b"") for _ in range(60)]
        for connection in uploads:
            with suppress(ConnectionError):
                connection.sendall(posted(large, gateway.admin)[:-1])
        assert reason(answer_on(uploads[0])) == (-32029, "crowded")
        assert gateway.figure("VmHWM") - memory < 30 * 1024

        for start in [b"", b"POST /rpc HT", b"GET /healthz HTTP/1.1\r\n\r\n"] * 100:
            gateway.send(start)
        assert gateway.call("agents") and gateway.open_sockets() < 120
        hold.unlink()
        assert answer_on(being_answered)["result"]["agentId"] == "main"

        refused = gateway.post(large, None)
        assert (refused.status_code, refused.json()["id"]) == (401, None)
        assert b" 431 " in gateway.send(b"GET / HTTP/1.1\r\n" + b"a:\r\n" * 2000).recv(100)


def test_a_slow_client_gets_the_whole_of_a_large_answer_over_tls(home):
    certificate = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run([program("openssl"), *certificate.split()], cwd=home.path, check=True, capture_output=True)
    # Were the answer written at once, the connection would count as idle, and then as stalled.
    shorter = "sending._CHECK_SECONDS = 0.1; import functools, uvicorn; "
    shorter += "uvicorn.Config = functools.partial(uvicorn.Config, timeout_keep_alive=0.1)"
    with Crowded(home, ["main"], shorter, ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]) as gateway:
        trusting, received = ssl.create_default_context(cafile=home / "cert.pem"), b""
        trusting.check_hostname = False
        with trusting.wrap_socket(gateway.send(b"")) as connection, HTTPResponse(connection) as response:
            connection.sendall(posted(request("agents", "x" * 1_000_000), gateway.read))
            response.begin()
            while piece := response.read(16_000):
                received += piece
                time.sleep(0.04)
    assert len(json.loads(received)["id"]) == 1_000_000
