"""A client of the released gateway keeps working. Things may be added, and nothing documented may go or change."""

import hmac
import json

import pytest
from jsonschema import Draft202012Validator
from prometheus_client.parser import text_string_to_metric_families

from tests.release import documented, format_1
from tests.release.commands import answer
from tests.release.placeholders import filled, read_record, values_for
from tests.release.scenes import SCENES
from tests.support.gateway import CONFIRMED, Gateway, eventually, reason, receiver, request
from tests.support.keys import KEY
from tests.support.openclaw import Claw

DOCS = read_record(documented.RELEASE, "documented.json")
RPC = read_record(documented.RELEASE, "openrpc.json")
METHODS = {method["name"]: method for method in RPC["methods"]}
# A set of values may grow, so answers are not held to the released ones. Unknown keys pass anyway.
OPEN_COMPONENTS = json.loads(
    json.dumps(RPC["components"]), object_hook=lambda schema: {k: v for k, v in schema.items() if k != "enum"}
)
# How severe a loss is depends on the loss.
LOSSES = {"history.note_missing", "history.shrunk", "history.lines_lost", "history.agent_missing"}


@pytest.fixture(scope="module")
def webhook():
    with receiver(lambda path, body: (200, {})) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, webhook):
    """A gateway that has something to say for every method and every metric."""
    home = format_1.lay_out(tmp_path_factory.mktemp("released")).home
    Claw(home).index()
    home.write("notes/memory/keys.md", KEY)  # so that the webhook has news
    variables = {
        "MEMORY_DOCTOR_MONITOR_WEBHOOK_URL": webhook.url,
        "MEMORY_DOCTOR_MONITOR_WEBHOOK_SECRET": "ours",
    }
    with Gateway(home, interval=3600, **variables) as running:
        eventually(lambda: len(running.call("history")["items"]) == 6)
        yield running


def assert_valid(payload, method):
    schema = METHODS[method]["result"]["schema"] | {"components": OPEN_COMPONENTS}
    Draft202012Validator(schema).validate(payload)


def fields(schema, document, path="", required=True):
    """Flatten a schema to the rules for each place in it, such as `.findings[].severity`."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]] | schema
    choices = schema.get("anyOf", [schema])
    values = [[each["const"]] if "const" in each else each.get("enum") for each in choices]
    rules = {
        key: value for key, value in schema.items() if key.startswith(("min", "max", "pattern", "default"))
    }
    rules["types"] = {each.get("type") for each in choices}
    # None stands for any value.
    rules["values"] = {value for each in values for value in each} if all(values) else None
    found = {path: rules | {"required": required}}
    for name, each in schema.get("properties", {}).items():
        found |= fields(each, document, f"{path}.{name}", name in schema.get("required", ()))
    for key, mark in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            found |= fields(schema[key], document, path + mark)
    return found


def params_of(method, document):
    found = {}
    for param in method["params"]:
        found |= fields(param["schema"], document, param["name"], param["required"])
    return found


def method_today(server, name):
    document = server.call("rpc.discover")
    return {method["name"]: method for method in document["methods"]}[name], document


@pytest.mark.parametrize("name", METHODS)
def test_a_method_takes_what_it_took(server, name):
    method, document = method_today(server, name)
    released, today = params_of(METHODS[name], RPC), params_of(method, document)
    assert method["x-scope"] == METHODS[name]["x-scope"]
    assert [
        each["name"] for each in method["params"] if each["required"] and each["name"] not in released
    ] == []
    for place, was in released.items():
        now = today[place]
        assert now["required"] <= was["required"], place
        assert now["types"] >= was["types"] and now.get("default") == was.get("default"), place
        assert now.get("pattern") in (None, was.get("pattern")), place
        assert now["values"] is None or set() < (was["values"] or set()) <= now["values"], place
        assert all(now[key] <= was.get(key, 0) for key in now if key.startswith("min")), place
        assert all(now[key] >= was.get(key, float("inf")) for key in now if key.startswith("max")), place


@pytest.mark.parametrize("name", METHODS)
def test_a_result_keeps_its_fields_and_their_values(server, name):
    method, document = method_today(server, name)
    today = fields(method["result"]["schema"], document)
    for place, was in fields(METHODS[name]["result"]["schema"], RPC).items():
        now = today[place]
        assert now["types"] == was["types"] and now["required"] >= was["required"], place
        assert now["values"] is None or (was["values"] or set()) <= now["values"], place


@pytest.mark.parametrize("name", METHODS)
def test_a_methods_own_path_gives_an_answer_of_the_released_shape(server, name):
    method, params = name.removeprefix("doctor.memory."), {}
    if method == "repair.execute":
        params = CONFIRMED | {"agentId": "drafts", "proposalIds": server.supported(agentId="drafts")}
    elif method == "report.get":
        params = {"sessionId": "latest"}
    headers = {"Authorization": f"Bearer {server.admin}"}
    result = server.http.post(f"/rpc/{name}", json=request(method, **params), headers=headers).json()[
        "result"
    ]
    assert result.get("items") != []
    assert_valid(result, name)


@pytest.mark.parametrize("scene", SCENES)
def test_a_fault_keeps_its_id_and_its_report_has_the_released_shape(home, scene):
    scene(home)
    record = read_record(format_1.RELEASE, "finding-ids.json")[scene.__name__]
    values = values_for(home.path.parent, record["recipes"])
    reports = answer(home, "doctor", "--fail-on", "never")["reports"]
    today = {finding["id"] for report in reports for finding in report["validation"]["findings"]}
    assert record["ids"] and {filled(each, values) for each in record["ids"]} - today == set()
    for report in reports:
        assert_valid(report["inventory"], "doctor.memory.inventory")
        assert_valid(report["validation"], "doctor.memory.validate")
        assert_valid(report["repairPreview"], "doctor.memory.repair.preview")


def test_the_routes_answer_and_generated_clients_keep_their_operations(server):
    statuses = [
        server.http.get(path).status_code for path in ("/", "/healthz", "/web/gateway.json", "/metrics")
    ]
    assert statuses == [200, 200, 200, 401]
    paths = server.http.get("/openapi.json").json()["paths"]
    for route, operation in DOCS["operations"].items():
        verb, path = route.split()
        assert paths[path][verb.lower()]["operationId"] == operation


def test_the_finding_codes_stay_with_their_severities(server):
    today = {each["code"]: each["severity"] for each in server.call("codes")["codes"]}
    assert DOCS["codes"].keys() - today.keys() == set()
    assert {code for code, severity in DOCS["codes"].items() if today[code] != severity} <= LOSSES


def test_the_error_codes_stay(server):
    today = server.call("rpc.discover")["components"]["errors"]
    assert {each["code"] for each in RPC["components"]["errors"].values()} <= {
        each["code"] for each in today.values()
    }


def test_a_wrong_request_keeps_its_status_code_and_reason(server):
    """The docs call every reason a stable word, also those that they do not list."""

    def refusal(body, token=server.read):
        response = server.post(body, token)
        return response.status_code, *reason(response.json())

    revoked = server.token("operator.read", subject="revoked here")
    (jti,) = [
        each["jti"]
        for each in answer(server.home, "token", "list")["items"]
        if each["subject"] == "revoked here"
    ]
    server.home.run("token", "revoke", jti)
    assert refusal(b"{") == (200, -32700, "parse_error")
    assert refusal({"id": 1}) == (200, -32600, "invalid_request")
    assert refusal(request("absent")) == (200, -32601, "unknown_method")
    assert refusal(request("status", absent=1)) == (200, -32602, "invalid_params")
    assert refusal(request("agents"), None) == (401, -32001, "missing_token")
    assert refusal(request("agents"), revoked) == (401, -32001, "revoked_token")
    assert refusal(request("audit.list")) == (200, -32003, "insufficient_scope")
    assert refusal(request("status", agentId="absent")) == (200, -32004, "unknown_agent")
    assert refusal(request("status", project="/absent")) == (200, -32004, "unknown_project")
    assert refusal(request("report.get", sessionId="absent")) == (200, -32004, "unknown_session")
    assert refusal([request("agents")] * 101)[:2] == (413, -32013)
    assert reason(server.post([request("rpc.discover")] * 5, None).json()[-1]) == (-32013, "answer_too_large")


def test_a_denied_repair_keeps_its_reason(server):
    def denial(**params):
        asked = CONFIRMED | {"proposalIds": server.supported()} | params
        return reason(server.ask("repair.execute", **{k: v for k, v in asked.items() if v is not None}))

    advice = [row["id"] for row in server.call("repair.preview")["proposals"] if not row["supported"]]
    assert denial(proposalIds=["absent"]) == (-32009, "unknown_proposal")
    assert denial(proposalIds=advice) == (-32009, "unsupported_proposal")
    assert denial(executionId=format_1.ROLLED_BACK) == (-32009, "execution_id_reused")
    assert denial(acceptCurrentPreview=None, acceptedPreviewFingerprint="sha256:0") == (
        -32009,
        "stale_preview",
    )
    assert denial(acceptCurrentAuditPlan=None, acceptedAuditPlanFingerprint="sha256:0") == (
        -32009,
        "stale_audit_plan",
    )


def test_the_metrics_keep_their_names_and_labels(server):
    (server.home / format_1.RESTORED).unlink()
    server.call("repair.execute", agentId="main", proposalIds=server.supported(agentId="main"), **CONFIRMED)
    text = server.http.get("/metrics", headers={"Authorization": f"Bearer {server.read}"}).text
    today = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            today[family.name if family.type == "histogram" else sample.name] = sample.labels
    assert {
        name: [each for each in labels if each in today[name]] for name, labels in DOCS["metrics"].items()
    } == DOCS["metrics"]


def test_the_webhook_keeps_its_fields_and_signatures(server, webhook):
    _, headers, body = eventually(
        lambda: [each for each in webhook.requests if b"content.secret" in each[2]]
    )[0]
    message, (time, timed) = json.loads(body), headers["X-Memory-Doctor-Timed-Signature"].split(",")
    assert message.keys() >= {"id", "at", "agentId", "text", "appeared", "cleared", "counts"}
    assert message["appeared"][0].keys() >= {"id", "severity", "code", "message", "path"}
    assert headers["X-Memory-Doctor-Signature"] == "sha256=" + hmac.digest(b"ours", body, "sha256").hex()
    signed = time.removeprefix("t=").encode() + b"." + body
    assert timed == "sha256=" + hmac.digest(b"ours", signed, "sha256").hex()
