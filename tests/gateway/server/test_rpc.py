import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway import Client
from gateway.server.rpc import methods
from gateway.server.rpc.descriptions import openapi_document
from memory_doctor.errors import NotFound
from repair_executor import RepairRequest
from tests.support.gateway import CONFIRMED, Gateway, eventually, reason, request
from tests.support.home import tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw

NEEDED = {
    "doctor.memory.repair.execute": {"proposalIds": ["memory-repair-preview-99"]} | CONFIRMED,
    "doctor.memory.report.get": {"sessionId": "latest"},
}
RESPONSE = jsonschema.Draft202012Validator({"$ref": "#/components/schemas/Response"} | openapi_document())


@pytest.mark.parametrize("method", methods.METHODS.values(), ids=lambda method: method.name)
def test_each_method_with_each_kind_of_token(shared, method):
    has_agent = "agent_id" in method.params.model_fields
    params = NEEDED.get(method.name, {}) | ({"agentId": "main"} if has_agent else {})

    def outcome(token):
        response = shared.post({"jsonrpc": "2.0", "id": 1, "method": method.name, "params": params}, token)
        RESPONSE.validate(response.json())
        assert (response.status_code == 401) == ("WWW-Authenticate" in response.headers)
        return response.json().get("error", {}).get("code")

    allowed = {"doctor.memory.repair.execute": -32009, "doctor.memory.report.get": -32004}.get(method.name)
    assert outcome(None) == (-32001 if method.scope else None)
    assert outcome(shared.read) == (-32003 if method.scope == "operator.admin" else allowed)
    assert outcome(shared.admin) == allowed
    confined = has_agent or method.name.endswith(("live.status", "audit.verify"))
    assert outcome(shared.token("operator.admin", "hermes:work")) == (-32003 if confined else None)


def test_a_method_without_a_scope_cannot_be_registered():
    with pytest.raises(ValueError, match="needs a scope"):
        methods.method("doctor.memory.reset", None, "")


def test_a_limited_token_learns_nothing_of_other_agents(shared):
    token = shared.token("operator.admin", "hermes:work")
    assert shared.call("agents", token)["agents"] == [{"agentId": "hermes:work", "kind": "hermes"}]
    assert (
        shared.call("status", token)["agentId"]
        == shared.call("status", token, agentId="work")["agentId"]
        == "hermes:work"
    )
    assert {reason(shared.ask("status", token, agentId=name)) for name in ("main", "nobody", "../main")} == {
        (-32003, "agent_forbidden")
    }
    shared.call("wiki.rebuild")
    assert all(record["agentId"] == "hermes:work" for record in shared.call("audit.list", token)["items"])
    metrics = shared.http.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
    assert "hermes:work" in metrics and '"main"' not in metrics and "requests_total" not in metrics
    assert reason(shared.ask("status", agentId="nobody")) == (-32004, "unknown_agent")


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"{", 200, -32700),
        (b"", 200, -32700),
        (b'{"id": NaN}', 200, -32700),
        (b"\xff\xfe{}", 200, -32700),
        (b"9" * 5000, 200, -32700),
        ([], 200, -32600),
        ("text", 200, -32600),
        (request("status") | {"jsonrpc": "1.0"}, 200, -32600),
        (request("status") | {"id": True}, 200, -32600),
        (request("status") | {"params": 7}, 200, -32600),
        (request("repair.preflight"), 200, -32601),
        (request("status") | {"params": ["main"]}, 200, -32602),
        (request("status", agent_id="main"), 200, -32602),
        (request("status", agentId=7), 200, -32602),
        (request("status", agentId="\ud800"), 200, -32602),
        (request("history", limit="5"), 200, -32602),
        (request("repair.execute", proposalIds=[], **CONFIRMED), 200, -32602),
        (request("repair.execute", proposalIds=["a"], executionId="../../x-1234", **CONFIRMED), 200, -32602),
        (
            request("repair.execute", proposalIds=["a"], acceptedPreviewFingerprint="f", **CONFIRMED),
            200,
            -32602,
        ),
        (b"[" * 33 + b"]" * 33, 413, -32013),
        ([request("status")] * 101, 413, -32013),
        (b" " * (2**20 + 1), 413, -32013),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_the_contracts_error(shared, body, status, code):
    response = shared.post(body, shared.admin)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


def test_batches_and_notifications(shared):
    notification = {"jsonrpc": "2.0", "method": "doctor.memory.status"}
    answers = shared.post(
        [request("agents", "a"), notification, 5, request("nothing", None), request("status", 1.5)],
        shared.read,
    ).json()
    assert [(a["id"], a.get("error", {}).get("code")) for a in answers] == [
        ("a", None),
        (None, -32600),
        (None, -32601),
        (1.5, None),
    ]
    execute = request("repair.execute", proposalIds=shared.supported(), **CONFIRMED)
    del execute["id"]
    response = shared.post([notification, execute], shared.admin)
    assert (response.status_code, response.content) == (204, b"")
    assert shared.supported()
    assert shared.post(request("status", "[" * 100), shared.read).json()["id"] == "[" * 100


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
params = st.dictionaries(
    st.sampled_from(["agentId", "limit", "cursor", "proposalIds", "sessionId"]),
    json_values | st.lists(st.text()),
)
calls = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0")},
    optional={
        "id": json_values,
        "method": st.sampled_from(sorted(methods.METHODS)) | json_values,
        "params": params | json_values,
    },
)


@given(
    body=st.binary()
    | (calls | st.lists(calls | json_values, max_size=3)).map(lambda value: json.dumps(value).encode())
)
def test_any_body_gets_an_answer_within_the_schema(shared, body):
    response = shared.post(body, shared.read)
    assert response.status_code in (200, 204, 413)
    answers = response.json() if response.content else []
    for answer in answers if isinstance(answers, list) else [answers]:
        RESPONSE.validate(answer)
        assert answer.get("error", {}).get("code") != -32603


def test_a_confirmed_repair_end_to_end_and_each_refusal_writes_nothing(home, shared):
    claw = Claw(home)
    (claw.workspace / "MEMORY.md").unlink()
    claw.write("memory.md", f"The real memory. {KEY}")
    with Gateway(home) as gateway:
        preview = gateway.call("repair.preview", gateway.read)
        assert preview == json.loads(home.run("repair", "preview", "--json").stdout)
        assert "real memory" not in json.dumps(preview)
        good = {
            "proposalIds": gateway.supported(),
            "confirm": "EXECUTE_MEMORY_REPAIR",
            "acceptedPreviewFingerprint": preview["previewFingerprint"],
            "acceptedAuditPlanFingerprint": preview["auditPlanFingerprint"],
        }
        before, foreign_token = tree_state(home.path), shared.admin
        refusals = [
            gateway.ask("repair.execute", **good | {"acceptedPreviewFingerprint": "sha256:0"}),
            gateway.ask("repair.execute", gateway.read, **good),
            gateway.ask("repair.execute", foreign_token, **good),
            gateway.ask("repair.execute", **{key: value for key, value in good.items() if key != "confirm"}),
        ]
        assert [reason(answer)[0] for answer in refusals] == [-32009, -32003, -32001, -32602]
        assert tree_state(home.path) == before

        assert gateway.call("status")["summary"]["warnings"] == 1
        assert gateway.call("repair.execute", **good)["status"] == "success"
        assert gateway.call("status")["summary"]["warnings"] == 0
        assert "load.shadowed" not in gateway.codes()
        audit = gateway.call("audit.list")["items"]
    assert [(r["outcome"], r["actor"], r["surface"]) for r in audit] == [
        (o, "tester", "rpc") for o in ("success", "intent", "denied", "denied", "denied")
    ]
    assert [event["event"] for event in gateway.events] == ["admin_call"] * 2 + ["refused"] + [
        "admin_call"
    ] * 3
    assert not any(secret in gateway.log for secret in (gateway.admin, gateway.read, foreign_token, KEY))


def test_the_client_is_typed_and_raises_the_gateways_errors(shared):
    with Client(shared.url, shared.admin) as client:
        assert client.status().summary == client.report().validation.summary
        assert client.history().items == client.sessions().items == []
        assert client.audit(limit=1) and "load.truncated" in {entry.code for entry in client.codes()}
        with pytest.raises(NotFound):
            client.session_report("latest")
        with pytest.raises(Exception, match="Preview again") as raised:
            client.execute(None, RepairRequest(("memory-repair-preview-1",), "sha256:0"))
    assert (type(raised.value).__name__, raised.value.reason) == ("RepairDenied", "stale_preview")


def test_the_rate_limit_counts_each_call_of_a_batch_per_subject(home):
    Claw(home)
    with Gateway(home, MEMORY_DOCTOR_LIMITS_REQUESTS_PER_SECOND="5") as gateway:
        response = gateway.post([request("agents")] * 6, gateway.read)
        assert (response.status_code, response.headers["Retry-After"], reason(response.json())[0]) == (
            429,
            "1",
            -32029,
        )
        eventually(lambda: gateway.post([request("agents")] * 5, gateway.read).status_code == 429)
        assert gateway.call("agents", gateway.token("operator.read", subject="another"))


def test_floods_are_cut_off_and_stalled_requests_time_out(shared):
    def connect(start):
        connection = socket.create_connection(("127.0.0.1", int(shared.url.rpartition(":")[2])), timeout=30)
        connection.sendall(b"POST /rpc HTTP/1.1\r\nHost: x\r\n" + start)
        return connection

    with connect(b"Content-Length: 50\r\n\r\n{") as mid_body, connect(b"X-Slow: 1") as mid_head:
        with connect(b"Content-Length: 99999999999\r\n\r\n") as declared:
            assert b" 413 " in declared.recv(100)
        with connect(
            b"Transfer-Encoding: chunked\r\n\r\n" + (b"10000\r\n" + b" " * 65536 + b"\r\n") * 17
        ) as streamed:
            assert b" 413 " in streamed.recv(100)
        with connect(b"X-Long: " + b"a" * 66_000) as long_head:
            assert b" 431 " in long_head.recv(100)
        assert shared.http.get("/healthz").json() == {"ok": True}
        assert b" 408 " in mid_body.recv(100)
        assert b" 408 " in mid_head.recv(100)


@pytest.mark.parametrize("size", [1, 100_000])
@pytest.mark.parametrize("connection", ["Upgrade, HTTP2-Settings", "Upgrade, close"])
def test_an_offer_to_upgrade_is_passed_over_and_the_body_is_read(shared, size, connection):
    headers = {"Authorization": f"Bearer {shared.read}", "Connection": connection, "Upgrade": "h2c"}
    for _ in range(2):
        answer = shared.http.post("/rpc", json=request("agents", "x" * size), headers=headers).json()
        assert "result" in answer and len(answer["id"]) == size


SLOW = """
import pathlib, time
from gateway.cli.main import main
from memory_doctor import engine
from repair_executor.creating import execution

def held(function, name):
    def wait(*arguments):
        while pathlib.Path(name).exists():
            pathlib.Path(f"in-{name}").touch()
            time.sleep(0.01)
        return function(*arguments)
    return wait

engine._examine = held(engine._examine, "scan")
execution.create = held(execution.create, "create")
main()
"""


def test_status_is_stale_during_a_slow_scan_and_sigterm_lets_a_repair_finish(home):
    claw = Claw(home)
    with Gateway(home, code=SLOW) as gateway, ThreadPoolExecutor() as pool:
        first = gateway.call("status")
        (claw.workspace / "MEMORY.md").unlink()
        hold = home.write("scan")
        assert gateway.call("status") == first
        time.sleep(5)
        assert gateway.call("status") == first | {"stale": True}
        hold.unlink()

        hold = home.write("create")
        answer = pool.submit(gateway.call, "repair.execute", proposalIds=gateway.supported(), **CONFIRMED)
        eventually((home / "in-create").exists)
        gateway.process.terminate()
        time.sleep(0.5)
        hold.unlink()
        assert answer.result()["status"] == "success"
    assert (claw.workspace / "MEMORY.md").exists()
