"""A program that follows the released docs/python.md keeps working. Only what that page shows is held."""

import importlib
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from fastapi import FastAPI
from pydantic import ValidationError

import gateway
import memory_doctor
from gateway.models.changes import AtTime, Changes, Comparison, Files
from tests.release import documented, format_2
from tests.release.placeholders import read_record
from tests.support.claude import Claude
from tests.support.gateway import Gateway
from tests.support.home import Home, later
from tests.support.openclaw import Claw

DOCS = read_record(documented.RELEASE, "documented.json")
NOTE = "memory/2026-01-05.md"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It serves a healthy `main`, and a project whose index is too long."""
    home = Home(tmp_path_factory.mktemp("examples").resolve())
    Claw(home)
    Claude(home, "shop").write("MEMORY.md", "- deploys.md\n" * 220)
    with Gateway(home) as running:
        yield running


@pytest.fixture
def lost(home):
    """The note that `main` has lost since its snapshot."""
    note, service = Claw(home).workspace / NOTE, home.service()
    service.snapshot(service.agent("main"))
    note.unlink()
    return note


def example(heading, home, server=None):
    """Run the example under this heading as a program of its own, and return what it prints."""
    code, variables, folder = "\n".join(DOCS["examples"][heading]), home.variables, home.path
    if server:
        # The one change: this gateway has a port of its own.
        code, folder = code.replace("http://127.0.0.1:8787", server.url), home / "shop"
        variables = variables | {"MEMORY_DOCTOR_URL": server.url, "MEMORY_DOCTOR_TOKEN": server.read}
    done = subprocess.run(
        [sys.executable, "-c", code], env=variables, cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_example_that_diagnoses(server):
    assert "-shop error load.truncated " in example("Diagnose", server.home)


def test_the_example_that_repairs(home, lost):
    status, execution_id = example("Repair", home).split()
    assert status == "success" and "Shipped the importer" in lost.read_text()
    assert home.service().rollback(execution_id).status == "completed" and not lost.exists()


def test_the_example_of_sessions(home):
    Claw(home)
    assert example("Sessions", home) == "['completed']\n"


def test_the_example_that_calls_a_gateway(server):
    assert "errors=0 warnings=0" in example("Call a gateway", server.home, server)


def test_the_example_that_tells_an_agent(server):
    opening, brief = example("Tell your own agent what is wrong", server.home, server).split("\n\n", 1)
    assert opening == "You are a helpful assistant." and "MEMORY.md" in brief


@pytest.mark.parametrize("name", DOCS["exports"])
def test_a_package_keeps_its_public_names(name):
    package = importlib.import_module(name)
    assert [
        each for each in DOCS["exports"][name] if each not in package.__all__ or not hasattr(package, each)
    ] == []


def test_the_service_keeps_the_methods_of_the_table(home):
    service = home.service()
    assert [name for name in DOCS["serviceMethods"] if not callable(getattr(service, name, None))] == []
    assert isinstance(gateway.create_app(service), FastAPI)


def test_diagnose_takes_options_and_an_environment_and_gives_frozen_payloads(home, monkeypatch):
    workspace = Claw(home).workspace
    for name, value in home.variables.items():
        monkeypatch.setenv(name, value)
    (agent,) = memory_doctor.agents_at([str(workspace)])
    options = memory_doctor.Options(now=later(days=1), probe=False)
    report = memory_doctor.diagnose(agent, options, home.environment).report()
    assert (
        report.to_json()["repairPreview"]["previewFingerprint"] == report.repair_preview.preview_fingerprint
    )
    with pytest.raises(ValidationError):
        report.agent_id = "another"


def test_repair_all_returns_none_once_nothing_is_left(home, lost):
    service = home.service()
    assert service.repair_all(service.agent("main")).status == "success" and lost.exists()
    assert service.repair_all(service.agent("main")) is None


def test_the_service_refuses_to_roll_back_an_edit(scratch):
    released = format_2.lay_out(scratch)
    with pytest.raises(memory_doctor.DoctorError):
        released.home.service().rollback(released.edits["link"])
    assert (
        format_2.path_of(released.home, format_2.INDEX).read_bytes() == format_2.VERSIONS[format_2.INDEX][-1]
    )


def test_the_methods_for_versions_take_and_give_the_types_of_the_named_module(home, lost):
    service = home.service()
    (files,) = service.locate(str(lost), service.agents())
    assert isinstance(files, Files) and isinstance(service.changes([files]), Changes)
    assert isinstance(service.compare([files]), Comparison)
    assert b"Shipped the importer" in service.earlier_text([files], AtTime(datetime.now(UTC).timestamp() + 1))


def test_the_client_takes_an_id_or_a_project_and_raises_a_doctor_error(server):
    with gateway.Client(server.url, server.read) as client:
        assert client.brief("main").text == ""
        assert client.status(project=str(server.home / "shop")).summary.errors == 1
        with pytest.raises(memory_doctor.DoctorError) as raised:
            client.brief(project="/absent")
    assert raised.value.reason == "unknown_project"
