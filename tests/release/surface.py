"""Describes what the product offers, by looking at it from outside. The release's description is recorded."""

import dataclasses
import inspect
import re

from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

import gateway
import memory_doctor
import repair_executor
from tests.support.gateway import request
from tests.support.openclaw import Claw

PACKAGES = {package.__name__: package for package in (memory_doctor, repair_executor, gateway)}
ROUTES = ["GET /", "GET /healthz", "GET /openapi.json", "GET /metrics", "POST /rpc"]


def exports(home):
    """Each exported name's parameters and members. `home` needs an agent, to have a diagnosis to look at."""
    instances = [home.service(), home.diagnose(), memory_doctor.DoctorError("")]
    # `Diagnosis.results` is the checks' own working state, and no part of the promise.
    attributes = {type(each): [name for name in dir(each) if name != "exam"] for each in instances}
    return {
        f"{package_name}.{name}": _export(getattr(package, name), attributes)
        for package_name, package in PACKAGES.items()
        for name in package.__all__
    }


def _export(value, attributes):
    if not inspect.isclass(value):
        return {"parameters": _parameters(value), "members": {}}
    is_model = issubclass(value, BaseModel)
    names = {*attributes.get(value, dir(value)), *(value.model_fields if is_model else ())}
    if dataclasses.is_dataclass(value):
        names |= {field.name for field in dataclasses.fields(value)}
    names -= {
        *dir(BaseModel if is_model else object),
        *(dir(Exception) if issubclass(value, Exception) else ()),
    }
    public = sorted(name for name in names if not name.startswith("_") or name in ("__enter__", "__exit__"))
    is_only_received = is_model or value is memory_doctor.Diagnosis
    return {
        "parameters": None if is_only_received else _parameters(value),
        "members": {name: _parameters(getattr(value, name, None)) for name in public},
    }


def _parameters(value):
    """Each as "name kind", with "= default" if it has one. None for what cannot be called."""
    if not callable(value):
        return None
    return [
        f"{each.name} {each.kind.name}" + ("" if each.default is each.empty else f" = {each.default!r}")
        for each in inspect.signature(value).parameters.values()
    ]


def command_help(home, command):
    """The subcommands, arguments and flags that `--help` lists for a command such as "repair preview"."""
    done = home.run(*command.split(), "--help")
    assert done.returncode == 0, done.stderr
    return {
        "commands": [entry.split()[0] for entry in _entries(done.stdout, "Commands")],
        "arguments": [
            "required" if "[required]" in e else "optional" for e in _entries(done.stdout, "Arguments")
        ],
        "flags": dict(flag for entry in _entries(done.stdout, "Options") for flag in _flags(entry)),
    }


def _entries(text, heading):
    section = re.search(rf"^{heading}:\n((?: .*\n)+)", text, re.MULTILINE)
    return re.findall(r"^  (\S.*\n(?:   .*\n)*)", section[1], re.MULTILINE) if section else []


def _flags(entry):
    usage = re.split(r"  |\n", entry)[0]
    choices = re.search(r"[<\[]([^>\]]+\|[^>\]]+)[>\]]", usage)
    default = re.search(r"\[default: ([^;\]]+)", " ".join(entry.split()))
    facts = {
        "takesValue": not usage.split()[-1].startswith("-"),
        "required": "required]" in entry,
        "choices": choices[1].split("|") if choices else [],
        "default": default[1] if default else None,
    }
    return [(name, facts) for name in re.findall(r"--[\w-]+", usage)]


def routes(server):
    """Each route's status and media type, without a token and with one."""

    def answer(route, token):
        verb, path = route.split()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        body = request("agents") if verb == "POST" else None
        response = server.http.request(verb, path, headers=headers, json=body)
        return f"{response.status_code} {response.headers['content-type'].partition(';')[0]}"

    return {route: [answer(route, None), answer(route, server.read)] for route in ROUTES}


def errors(server):
    """The code and reason with which each of some wrong calls is refused."""
    execute = {"proposalIds": ["absent"], "confirm": "EXECUTE_MEMORY_REPAIR", "acceptCurrentAuditPlan": True}
    answers = {
        "not JSON": server.post(b"{", server.read).json(),
        "not a request": server.post({"id": 1}, server.read).json(),
        "no token": server.post(request("agents"), None).json(),
        "unknown method": server.ask("absent"),
        "unknown param": server.ask("status", absent=1),
        "unknown agent": server.ask("status", agentId="absent"),
        "unknown session": server.ask("report.get", sessionId="absent"),
        "scope too low": server.ask("audit.list", server.read),
        "unknown proposal": server.ask("repair.execute", **execute, acceptCurrentPreview=True),
        "stale preview": server.ask("repair.execute", **execute, acceptedPreviewFingerprint="sha256:0"),
    }
    return {name: [each["error"]["code"], each["error"]["data"]["reason"]] for name, each in answers.items()}


def metrics(server):
    """Each metric's type and labels. OpenClaw is given an index first, as one metric is about that."""
    Claw(server.home).index()
    server.call("agents")
    text = server.http.get("/metrics", headers={"Authorization": f"Bearer {server.read}"}).text
    return {
        family.name: [family.type, *sorted({label for sample in family.samples for label in sample.labels})]
        for family in text_string_to_metric_families(text)
        if family.name.startswith("memory_doctor_") and not family.name.endswith("_created")
    }


def severities(server):
    return {each["code"]: each["severity"] for each in server.call("codes")["codes"]}
