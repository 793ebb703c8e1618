"""The client, and the commands that use it, against a gateway that is newer than they are."""

import json

import pytest
from pydantic import ValidationError

from gateway import Client
from gateway.server.rpc.descriptions import openrpc_document
from memory_doctor import DoctorError, Finding, Validation
from repair_executor import RepairRequest
from tests.support.gateway import Gateway, receiver
from tests.support.openclaw import Claw


def closed_sets(schema):
    """Every word of every closed set in a JSON schema."""
    if isinstance(schema, dict):
        yield from schema.get("enum", ())
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from closed_sets(part)


WORDS = set(closed_sets(openrpc_document()))


def newer(value, key=""):
    """An answer with a new word in place of each of a closed set's, and a new field in each object."""
    if isinstance(value, dict) and key not in ("omitted", "records"):
        return {name: newer(each, name) for name, each in value.items()} | {"novelty": [{"a": 1}]}
    if isinstance(value, list):
        return list(map(newer, value))
    return f"new-{value}" if isinstance(value, str) and value in WORDS else value


@pytest.fixture
def newer_gateway(home):
    """A real gateway, behind a server that makes its answers those of a later release."""
    claw = Claw(home)
    claw.write("MEMORY.md", "".join(f"- Fact {number}: see [it](memory/it.md).\n" for number in range(900)))
    service = home.service()
    service.record_pass(service.agent())
    claw.write("memory/empty.md", "")
    with (
        Gateway(home) as real,
        receiver(lambda _, body: (200, newer(real.post(body, real.admin).json()))) as server,
    ):
        server.real = real
        yield server


@pytest.mark.filterwarnings("error")
def test_the_client_keeps_new_words_and_drops_new_fields(newer_gateway):
    with (
        Client(newer_gateway.url, "token") as client,
        Client(newer_gateway.real.url, newer_gateway.real.admin) as plain,
    ):
        for method in ("inventory", "validate", "findings", "preview", "changes", "sessions"):
            answer, known = getattr(client, method)(), getattr(plain, method)()
            assert type(answer) is type(known) and answer != known
            assert newer(answer.to_json()) == newer(known.to_json())
            assert "novelty" not in json.dumps(answer.to_json())
        validation = client.report().validation
        assert (type(validation.findings[0]), validation.findings[0].severity) == (Finding, "new-error")
        assert client.session_report("latest").access_level == "new-structural"
        with pytest.raises(DoctorError) as raised:
            client.execute(None, RepairRequest(("memory-repair-preview-1",), "sha256:0"))
        assert raised.value.reason == "stale_preview"
        assert plain.validate() == Validation.model_validate(newer_gateway.real.call("validate"))
    with pytest.raises(ValidationError):  # the gateway's own models stay exact
        Validation.model_validate(validation.to_json())


def test_commands_print_a_newer_gateways_words(home, newer_gateway):
    for command, word in {
        "doctor --fail-on never": "new-utf16",
        "doctor --fail-on never --format sarif": "load.truncated",
        "context": "new-cut",
        "context --json": "new-cut",
        "log": "new-added",
        "repair preview --json": "new-manual_review",
        "repair preview": "load.truncated",
    }.items():
        done = home.run(*command.split(), "--url", newer_gateway.url, MEMORY_DOCTOR_TOKEN="token")
        assert (done.returncode, done.stderr) == (0, "") and word in done.stdout


@pytest.mark.parametrize("result", [{"codes": [{"code": "a.b"}]}, {"codes": "none"}, []])
def test_an_answer_of_the_wrong_shape_is_still_refused(result):
    with (
        receiver(lambda *_: (200, {"result": result})) as server,
        Client(server.url, "token") as client,
        pytest.raises(DoctorError) as raised,
    ):
        client.codes()
    assert raised.value.reason == "bad_response"
