import json

import pytest

from tests.support.gateway import receiver
from tests.support.home import serious
from tests.support.openclaw import Claw

ANSWERS = {"/api/embeddings": {"embedding": [0.1]}, "/v1/embeddings": {"data": [{"embedding": [0.1]}]}}


@pytest.fixture
def provider():
    with receiver(lambda path, body: (200, ANSWERS[path]) if path in ANSWERS else (404, {})) as server:
        yield server


@pytest.mark.parametrize(("name", "path"), [("ollama", ""), ("openai-compatible", "/v1")])
def test_the_provider_is_called_only_when_asked_and_once_a_minute(home, provider, name, path):
    claw = Claw(home)
    claw.search(provider=name, model="small", remote={"baseUrl": provider.url + path, "apiKey": "agents-own"})
    assert not claw.diagnose().results.embedding.checked and not provider.requests
    assert claw.diagnose(probe=True).results.embedding.ok
    calls = len(provider.requests)
    assert claw.diagnose(probe=True).results.embedding.ok and len(provider.requests) == calls
    _, headers, body = provider.requests[-1]
    assert headers["Authorization"] == "Bearer agents-own"
    assert json.loads(body)["model"] == "small" and b"ping" in body


@pytest.mark.parametrize(
    "answer", [(401, {"error": "the key is wrong"}), (200, {"data": []}), (307, {}, ("Location", "/x"))]
)
def test_a_failure_is_a_finding_and_no_redirect_is_followed(home, answer):
    with receiver(lambda path, body: answer) as server:
        claw = Claw(home)
        claw.search(provider="openai-compatible", model="small", remote={"baseUrl": server.url})
        diagnosis = claw.diagnose(probe=True)
    assert serious(diagnosis) == {"backend.semantic.unavailable"} and len(server.requests) == 1
    assert "the key is wrong" not in diagnosis.report().model_dump_json()


@pytest.mark.parametrize(
    "remote",
    [{}, {"apiKey": "${OPENAI_API_KEY}"}, {"apiKey": "${CANARY}"}, {"headers": {"X-Mine": "a ${CANARY}"}}],
)
def test_the_doctors_environment_goes_only_to_a_listed_origin(home, provider, remote):
    claw = Claw(home)
    home.variables |= {"OPENAI_API_KEY": "from-the-doctor", "CANARY": "from-the-doctor"}
    claw.search(provider="openai", remote={"baseUrl": f"{provider.url}/v1"} | remote)
    diagnosis = claw.diagnose(probe=True)
    assert (diagnosis.results.embedding.checked, serious(diagnosis), provider.requests) == (False, set(), [])
    home.configure(f'probe_origins = ["{provider.url}"]')
    assert claw.diagnose(probe=True).results.embedding.ok
    assert "from-the-doctor" in str(provider.requests[0][1])


def test_another_provider_is_not_checked(home):
    claw = Claw(home)
    claw.search(provider="gemini")
    assert not claw.diagnose(probe=True).results.embedding.checked
