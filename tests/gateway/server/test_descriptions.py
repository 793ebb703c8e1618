import os
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

import gateway
import memory_doctor
import repair_executor
from gateway.server.rpc.methods import METHODS
from tests.support.gateway import CONFIRMED, Gateway, reason, request
from tests.support.openclaw import Claw
from tools.generate import ROOT, generated


def test_generated_files_are_current():
    stale = [path.name for path, text in generated().items() if not path.exists() or path.read_text() != text]
    assert stale == [], "run `make generate`"


def test_the_gateway_serves_the_same_descriptions(shared):
    paths = {"/rpc", "/metrics", "/healthz", *(f"/rpc/{name}" for name in METHODS)}
    assert shared.http.get("/openapi.json").json()["paths"].keys() == paths
    assert "doctor.memory.repair.execute" in {
        method["name"] for method in shared.call("rpc.discover")["methods"]
    }


def test_each_real_response_matches_exactly_one_schema_at_its_methods_path(home):
    (Claw(home).workspace / "MEMORY.md").unlink()
    with Gateway(home) as server:
        document = server.http.get("/openapi.json").json()

        def ask(name, **params):
            body = request("", **params) | {"method": name}
            headers = {"Authorization": f"Bearer {server.admin}"}
            answer = server.http.post(f"/rpc/{name}", json=body, headers=headers).json()
            content = document["paths"][f"/rpc/{name}"]["post"]["responses"]["200"]["content"]
            (match,) = (
                choice["$ref"]
                for choice in content["application/json"]["schema"]["oneOf"]
                if Draft202012Validator(choice | {"components": document["components"]}).is_valid(answer)
            )
            return match.rpartition("/")[2], answer

        lists = [f"doctor.memory.{name}" for name in ("audit.list", "history", "changes", "sessions.list")]
        assert [ask(name)[1] for name in lists] == [server.ask("audit.list")] * 4
        assert server.call("audit.list") == {"items": []}
        assert ask("doctor.memory.report.get", sessionId="latest")[0] == "ErrorResponse"
        (service := home.service()).record_pass(service.agent())
        params = {
            "doctor.memory.repair.execute": CONFIRMED | {"proposalIds": server.supported()},
            "doctor.memory.report.get": {"sessionId": "latest"},
        }
        types = {ask(name, **params.get(name, {}))[0] for name in METHODS}
    assert len(types - {"ErrorResponse"}) == len(METHODS)


def test_a_methods_path_takes_no_other_method_and_no_batch(shared):
    headers = {"Authorization": f"Bearer {shared.admin}"}
    for body in (request("audit.list"), [request("status")], "status"):
        assert (
            reason(shared.http.post("/rpc/doctor.memory.status", json=body, headers=headers).json())[0]
            == -32600
        )
    assert shared.http.post("/rpc/doctor.memory.status", json=request("status")).status_code == 401


def test_every_export_exists():
    assert all(
        getattr(package, name)
        for package in (memory_doctor, repair_executor, gateway)
        for name in package.__all__
    )


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(shared, tmp_path):
    is_long = os.environ.get("HYPOTHESIS_PROFILE") == "long"
    command = [
        *(
            Path(sys.executable).with_name("schemathesis"),
            "run",
            ROOT / "openapi/openapi.json",
            "--url",
            shared.url,
        ),
        *("--header", f"Authorization: Bearer {shared.admin}", "--suppress-health-check", "all"),
        "--exclude-path-regex=^/rpc/",  # these take the same calls as /rpc
        "--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
        *(["--max-examples=3000"] if is_long else ["--max-examples=60", "--seed=1", "--phases=fuzzing"]),
    ]
    done = subprocess.run(command, cwd=tmp_path, env=shared.home.variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "internal_error" not in shared.log
