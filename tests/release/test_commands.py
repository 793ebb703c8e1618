"""A script that follows the released docs keeps working: commands, flags, JSON, exit codes, settings, variables."""

import json
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from jose import jwk, jwt

from tests.release import documented, format_2
from tests.release.commands import answer, command_help
from tests.release.placeholders import read_record
from tests.support.claude import Claude
from tests.support.gateway import Gateway, reason, receiver, request
from tests.support.kernle import Stack
from tests.support.openclaw import Claw

DOCS = read_record(documented.RELEASE, "documented.json")
# A value for each documented key.
SETTINGS = {
    "default_agent": "notes",
    "discover": False,
    "ignore": ["content.duplicate"],
    "probe": False,
    "probe_origins": ["https://embeddings.invalid"],
    "agents.NAME.path": "~/notes",
    "agents.NAME.kind": "folder",
    "agents.NAME.project": "~/shop",
    "agents.NAME.former": "~/old-notes",
    "agents.NAME.operator_trust": 0.9,
    "monitor.interval_seconds": 0,
    "monitor.retention_days": 90,
    "monitor.keep_copies": True,
    "monitor.copy_max_age_days": 30,
    "monitor.copy_max_megabytes": 256,
    "monitor.webhook_url": "https://receiver.invalid",
    "monitor.webhook_secret": "any",
    "limits.requests_per_second": 1000,
    "auth.jwks_url": "https://login.invalid/keys",
    "auth.issuer": "https://login.invalid",
    "auth.audience": "memory-doctor",
    "auth.scope_claim": "roles",
}


def assert_keys(document, keys):
    assert set(keys.split()) - document.keys() == set()


@pytest.mark.parametrize("command", DOCS["commands"])
def test_a_command_keeps_its_arguments_and_flags(home, command):
    released, today = DOCS["commands"][command], command_help(home, command)
    assert len(today["arguments"]) >= len(released["arguments"])
    assert today["arguments"].count("required") <= released["arguments"].count("required")
    assert released["flags"].keys() - today["flags"].keys() == set()
    for name, was in released["flags"].items():
        now = today["flags"][name]
        assert now["takesValue"] == was.get("takesValue", False), name
        assert all(now[fact] == was[fact] for fact in ("default", "variable") if fact in was), name
        assert not now["choices"] or set() < set(was.get("choices", ())) <= set(now["choices"]), name
    for name, now in today["flags"].items():
        assert not now["required"] or released["flags"].get(name, {}).get("required"), name


def test_json_keeps_the_keys_that_the_docs_give(scratch):
    home = format_2.lay_out(scratch).home
    (agent,) = answer(home, "context", "--agent", "notes")["agents"]
    assert_keys(agent, "agentId name kind workspace sources")

    why = answer(home, "why", "importer", "--agent", "notes")
    assert_keys(why, "reachable matches omitted searched")
    assert_keys(why["matches"][0], "agentId path line fate explanation text")
    assert_keys(why["searched"], "agentIds files versions otherAgents unread")

    assert_keys(answer(home, "finding", "list", "--agent", "notes")["items"][0], "finding agentId firstSeen")

    home.write("notes/memory/latin.md", "Café au lait\n".encode("cp1252"))
    home.write("notes/memory/wide.md", "Tea at four\n".encode("utf-16"))
    fix = answer(home, "fix", "--agent", "notes")
    assert_keys(fix, "fingerprint cures refusals")
    assert_keys(fix["cures"][0], "agentId findingIds code safety description paths applied")
    assert_keys(fix["refusals"][0], "agentId findingIds code reason")

    setup = answer(home, "setup", PATH=str(home / "no-programs"))
    assert_keys(setup, "hosts snapshots")
    assert_keys(setup["hosts"][0], "kind files commands deletions steps applied")


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (0, "doctor --fail-on error"),
        (0, "repair execute --agent shop --all --yes"),
        (1, ""),
        (1, "session start --agent shop"),
        (1, "why absent"),
        (2, "--agent absent"),
        (2, "--path absent"),
        (2, "repair execute --agent shop --all"),
    ],
)
def test_an_exit_code_keeps_its_meaning(home, code, line):
    Claude(home, "shop").write("unlisted.md", "A note that no index names.\n")
    assert home.run(*line.split()).returncode == code


def test_every_settings_key_is_taken_from_the_file_that_the_variable_names(home):
    home.write("notes/MEMORY.md", "Tea.\n")
    lines = [f"{key.replace('NAME', 'notes')} = {json.dumps(SETTINGS[key])}\n" for key in DOCS["settings"]]
    file = home.write("doctor.toml", "".join(lines))
    assert answer(home, "wiki", "status", MEMORY_DOCTOR_CONFIG=str(file))["agentId"] == "notes"


@pytest.mark.parametrize("key", [key for key in DOCS["settings"] if isinstance(SETTINGS[key], int)])
def test_the_variable_for_a_number_or_a_switch_is_read(home, key):
    name = "MEMORY_DOCTOR_" + key.replace(".", "_").upper()
    assert home.run(**{name: json.dumps(SETTINGS[key])}).returncode == 0
    assert home.run(**{name: "wrong"}).returncode == 2


@pytest.mark.parametrize(
    ("variables", "settings", "state"),
    [
        ({}, ".config", ".local/state"),
        ({"XDG_CONFIG_HOME": "etc", "XDG_STATE_HOME": "var"}, "etc", "var"),
    ],
)
def test_the_settings_and_the_state_folder_stay_where_they_were(home, variables, settings, state):
    del home.variables["XDG_CONFIG_HOME"], home.variables["MEMORY_DOCTOR_STATE_DIR"]
    home.variables |= {name: str(home / folder) for name, folder in variables.items()}
    home.write("notes/MEMORY.md", "Tea.\n")
    home.write(f"{settings}/memory-doctor/config.toml", '[agents.notes]\npath = "~/notes"\n')
    answer(home, "snapshot", "--agent", "notes")
    assert (home / state / "memory-doctor/history.sqlite").is_file()


def test_the_variables_for_a_gateway_and_its_client_are_read(home):
    Claw(home), Claw(home, product="fased")
    home.write(".fased/workspace/MEMORY.md", "See [this](absent.md).\n")
    key = jwk.construct(ec.generate_private_key(ec.SECP256R1()), "ES256")
    keys = {"keys": [key.public_key().to_dict() | {"kid": "one"}]}
    claims = {
        "iss": "issuer",
        "aud": "ours",
        "sub": "a",
        "exp": time.time() + 600,
        "roles": ["operator.read"],
    }
    token = jwt.encode(claims, key, "ES256", {"kid": "one"})
    with receiver(lambda path, body: (200, keys)) as provider:
        variables = {
            "DEFAULT_AGENT": "fased:main",
            "IGNORE": "content.duplicate,content.link_dead",
            "LIMITS_REQUESTS_PER_SECOND": "50",
            "AUTH_JWKS_URL": provider.url,
            "AUTH_ISSUER": "issuer",
            "AUTH_AUDIENCE": "ours",
            "AUTH_SCOPE_CLAIM": "roles",
        }
        with Gateway(home, **{f"MEMORY_DOCTOR_{name}": value for name, value in variables.items()}) as server:
            status = server.call("status", token)
            assert (status["agentId"], status["summary"]["warnings"]) == ("fased:main", 0)
            assert (
                answer(home, "wiki", "status", "--url", server.url, MEMORY_DOCTOR_TOKEN=token)["agentId"]
                == "fased:main"
            )
            refused = server.post([request("agents")] * 51, token)
            assert (refused.status_code, reason(refused.json())[0]) == (429, -32029)


def test_the_hosts_variables_move_their_folders(home):
    Claw(home), Claw(home, product="fased"), Claude(home), Stack(home)
    home.write(".codex/AGENTS.md", "Be brief.\n")
    home.write(".hermes/memories/MEMORY.md", "Tea.")
    folders = {
        "OPENCLAW_STATE_DIR": "openclaw",
        "FASED_STATE_DIR": "fased",
        "CLAUDE_CONFIG_DIR": "claude",
        "CODEX_HOME": "codex",
        "HERMES_HOME": "hermes",
        "KERNLE_DATA_DIR": "kernle",
    }
    variables = {name: str((home / f".{each}").rename(home / each)) for name, each in folders.items()}
    managed = home.write("managed/CLAUDE.md", "A rule of the company.\n")
    agents = answer(home, "context", MEMORY_DOCTOR_CLAUDE_MANAGED_DIR=str(managed.parent), **variables)[
        "agents"
    ]
    assert {each["kind"] for each in agents} == {
        "openclaw",
        "fased",
        "claude-code",
        "codex",
        "hermes",
        "kernle",
    }
    assert any(
        "CLAUDE.md" in source["path"] and source["fate"] == "loaded"
        for each in agents
        for source in each["sources"]
    )
