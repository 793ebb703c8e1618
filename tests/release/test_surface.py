"""A program written against the release keeps working. Things may be added, and nothing changed or removed."""

import json

import pytest
from jsonschema import Draft202012Validator

from tests.release import surface
from tests.release.placeholders import filled, read_record, values_for
from tests.release.scenes import SCENES, diagnoses
from tests.release.state import lay_out
from tests.support.gateway import CONFIRMED, Gateway

RELEASED = read_record("surface.json")
RPC = read_record("openrpc.json")
METHODS = {method["name"]: method for method in RPC["methods"]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Gateway(lay_out(tmp_path_factory.mktemp("released")).home) as running:
        yield running


@pytest.fixture(scope="module")
def exports(server):
    return surface.exports(server.home)


def assert_callable_as_before(name, released, today):
    """Released parameters keep their kinds, defaults and positions, and a new one is optional."""
    if released is None:
        return
    assert today is not None, f"{name} can no longer be called"
    positional = [each for each in released if "POSITIONAL" in each]
    assert today[: len(positional)] == positional, name
    assert set(released) <= set(today), name
    assert [
        each for each in today if each not in released and " = " not in each and " VAR_" not in each
    ] == [], name


def assert_valid(payload, method):
    """The released result schemas let unknown keys pass, as a released client does."""
    schema = METHODS[method]["result"]["schema"] | {"components": RPC["components"]}
    Draft202012Validator(schema).validate(payload)


def fields(schema, document, path="", required=True):
    """Flatten a schema to the rules for each place in it, such as `.findings[].severity`."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]] | schema
    rules = {key: schema[key] for key in ("type", "pattern", "default") if key in schema}
    rules |= {key: value for key, value in schema.items() if key.startswith(("min", "max"))}
    rules |= {"required": required, "values": [schema["const"]] if "const" in schema else schema.get("enum")}
    found = {path: rules}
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


@pytest.mark.parametrize("name", RELEASED["exports"])
def test_an_export_keeps_its_signature_and_members(exports, name):
    released, today = RELEASED["exports"][name], exports[name]
    assert_callable_as_before(name, released["parameters"], today["parameters"])
    assert released["members"].keys() - today["members"].keys() == set()
    for member, parameters in released["members"].items():
        assert_callable_as_before(member, parameters, today["members"][member])
        assert parameters is not None or today["members"][member] is None, f"{member} has become a method"


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_arguments_and_flags(home, command):
    released, today = RELEASED["commands"][command], surface.command_help(home, command)
    assert set(released["commands"]) <= set(today["commands"])
    assert len(today["arguments"]) >= len(released["arguments"])
    assert today["arguments"].count("required") <= released["arguments"].count("required")
    for name, was in released["flags"].items():
        now = today["flags"][name]
        assert now["takesValue"] == was["takesValue"], name
        assert was["default"] in (None, now["default"]), name
        assert not now["choices"] or set() < set(was["choices"]) <= set(now["choices"]), name
    required = [
        {name for name, flag in each["flags"].items() if flag["required"]} for each in (today, released)
    ]
    assert required[0] <= required[1]


@pytest.mark.parametrize("part", ["routes", "errors", "metrics", "severities"])
def test_the_gateway_keeps_its(server, part):
    today = getattr(surface, part)(server)
    assert {name: today.get(name) for name in RELEASED[part]} == RELEASED[part]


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
        assert (now.get("type"), now.get("default")) == (was.get("type"), was.get("default")), place
        assert now.get("pattern") in (None, was.get("pattern")), place
        assert now["values"] is None or set() < set(was["values"] or ()) <= set(now["values"]), place
        assert all(now[key] <= was.get(key, 0) for key in now if key.startswith("min")), place
        assert all(now[key] >= was.get(key, float("inf")) for key in now if key.startswith("max")), place


@pytest.mark.parametrize("name", METHODS)
def test_a_result_keeps_its_fields_and_no_closed_set_grows(server, name):
    method, document = method_today(server, name)
    today = fields(method["result"]["schema"], document)
    for place, was in fields(METHODS[name]["result"]["schema"], RPC).items():
        now = today[place]
        assert now.get("type") == was.get("type") and now["required"] >= was["required"], place
        assert was["values"] is None or set() < set(now["values"] or ()) <= set(was["values"]), place


@pytest.mark.parametrize("name", METHODS)
def test_an_answer_is_valid_for_a_released_client(server, name):
    method, params = name.removeprefix("doctor.memory."), {}
    if method == "repair.execute":
        params = CONFIRMED | {"agentId": "drafts", "proposalIds": server.supported(agentId="drafts")}
    elif method == "report.get":
        params = {"sessionId": "latest"}
    result = server.call(method, **params)
    assert result.get("items") != []
    assert_valid(result, name)


@pytest.mark.parametrize("scene", SCENES)
def test_a_fault_keeps_its_id_and_its_report_is_valid_for_a_released_client(home, scene):
    scene(home)
    record = read_record("finding-ids.json")[scene.__name__]
    values = values_for(home.path.parent, record["recipes"])
    today = {finding.id for diagnosis in diagnoses(home) for finding in diagnosis.findings}
    assert record["ids"] and {filled(each, values) for each in record["ids"]} - today == set()

    for report in json.loads(home.run("doctor", "--json").stdout)["reports"]:
        assert_valid(report["inventory"], "doctor.memory.inventory")
        assert_valid(report["validation"], "doctor.memory.validate")
        assert_valid(report["repairPreview"], "doctor.memory.repair.preview")
