import json
import os
import pty
import re
import subprocess
import sys

import pytest

from tests.support.claude import Claude
from tests.support.gateway import Gateway, request, self_signed
from tests.support.home import PROGRAM, tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.programs import program


def findings(done):
    return [
        finding
        for report in json.loads(done.stdout)["reports"]
        for finding in report["validation"]["findings"]
    ]


def test_no_agent_is_exit_0_and_says_where_it_looked(home):
    done = home.run()
    assert done.returncode == 0 and str(home / ".openclaw") in done.stdout
    assert json.loads(home.run("--json").stdout) == {"reports": []}
    assert not home.state.exists()


def test_the_text_report(home):
    Claude(home)
    claw = Claw(home)
    claw.write("MEMORY.md", "A fact.\n" * 3000)
    claw.write("memory/\x1b[2J\u202e.md", f"The key {KEY} is mine.")
    before = tree_state(home.path.parent)
    done = home.run()
    lines = done.stdout.splitlines()
    assert done.returncode == 1 and tree_state(home.path.parent) == before
    assert lines[:3] == ["ok  claude-code:user", "ok  my_app  claude-code, 2 notes", ""]
    assert "█xxxx█" in done.stdout and "memory/\\x1b[2J\\u202e.md:1" in done.stdout
    assert "\x1b" not in done.stdout and "is mine" not in done.stdout
    assert lines[-2] == "Needs attention: 1 of 3 agents, 2 errors, 0 warnings, 2 info."
    assert lines[-1] == "To see the cures: memory-doctor fix"
    assert "> The key [masked] is mine." in home.run("--access", "content").stdout


def test_colour_is_for_a_terminal(home):
    Claw(home)
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM], env=home.variables, stdout=theirs, check=True)
    assert b"\x1b[" in os.read(ours, 65536)


def test_fail_on_and_ignore(home):
    Claw(home).write("memory/a.md", b"\xff")
    assert [home.run("--fail-on", level).returncode for level in ("warn", "error", "never")] == [1, 0, 0]
    home.configure('ignore = ["content.encoding"]')
    done = home.run()
    assert done.returncode == 0 and "Skipped: content.encoding (ignored in the settings)" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--agent nobody", "no agent 'nobody'"),
        ("--agent main --agent main", "more than once"),
        ("--nothing", "No such option"),
        ("doctor gone", "does not exist"),
        ("--path . --kind other", "no kind 'other'"),
        ("--now yesterday", "not a time"),
        ("--config gone.toml", "does not exist"),
        ("--url http://127.0.0.1:1", "MEMORY_DOCTOR_TOKEN"),
        ("explain load.truncate", "Did you mean load.truncated"),
        ("repair execute --all", "--yes"),
        ("repair rollback execution-1", "--yes"),
        ("token issue --scope root", "--scope must be"),
        ("token issue --scope operator.read --ttl soon", "no lifetime"),
        ("session start --access content", "--consent"),
        ("serve --tls-cert a.pem", "both"),
    ],
)
def test_bad_usage_is_exit_2_with_its_cause(home, arguments, cause):
    Claw(home)
    done = home.run(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[monitor]\nkeep_copy = true", "monitor.keep_copies"),
        ("discover = ", "not valid TOML"),
        ('ignore = ["a.b"]', "no finding code"),
    ],
)
def test_bad_settings_name_their_cause(home, settings, cause):
    home.configure(settings)
    done = home.run()
    assert done.returncode == 2 and cause in done.stderr


def test_variables_beat_the_settings_file(home):
    Claw(home)
    home.configure("\ufeffdiscover = false\r\n")
    assert home.service().agents() == []
    home.variables["MEMORY_DOCTOR_DISCOVER"] = "true"
    assert home.service().agent().id == "main"


def test_every_kind_of_fix_runs_as_printed(home):
    claw = Claw(home)
    claw.index()
    claw.write("memory/new.md", b"\xff")
    script = Claude(home, "it's $(here)").hook()
    script.chmod(0o644)
    odd = home.write("-a 'b' $c \x1b\udcff/memory.md", "The real memory.").parent
    home.write("bin/openclaw", '#!/bin/sh\necho "$@" > "$HOME/asked"\n', mode=0o755)
    home.variables["PATH"] += f":{home / 'bin'}"
    fixes = {
        f["fix"]
        for arguments in ([], ["--path", odd, "--state-dir", "my state"])
        for f in findings(home.run("--json", *arguments))
    }
    assert {" ".join(fix.split()[:2]) for fix in fixes} == {
        "memory-doctor fix",
        "memory-doctor explain",
        "memory-doctor repair",
        "openclaw memory",
        "chmod u+x",
    }
    for fix in sorted(fixes):
        assert home.shell(f"cd / && {fix}").returncode == 0, fix
    assert (home / "asked").read_text() == "memory index --force --agent main\n"
    assert os.access(script, os.X_OK) and (odd / "MEMORY.md").read_text() == "The real memory."
    assert (home / "my state/audit").is_dir()


def test_url_gives_the_same_output_and_repairs(home):
    claw = Claw(home)
    (claw.workspace / "MEMORY.md").unlink()
    with Gateway(home) as gateway:

        def remote(*arguments, token=gateway.admin):
            return home.run(*arguments, "--url", gateway.url, MEMORY_DOCTOR_TOKEN=token)

        for arguments in (["doctor"], ["doctor", "--json"], ["repair", "preview"], ["wiki", "status"]):
            said = re.sub(
                r" --(url|gateway) [^\s\"`]+|,? on the gateway's machine", "", remote(*arguments).stdout
            )
            said = re.sub(r" *(Run this:|To see what can be repaired from here:.*)\n", "", said)
            assert (
                re.sub(r"~/.cache/memory-doctor/run-\w+", "memory-doctor", said)
                == home.run(*arguments).stdout
            )
        assert remote("doctor", token="wrong").returncode == 2
        assert remote("repair", "execute", "--all", "--yes", token=gateway.read).returncode == 1
        printed = remote("repair", "preview").stdout.splitlines()[-1].removeprefix("$ ")
        assert home.shell(printed, MEMORY_DOCTOR_TOKEN=gateway.admin).returncode == 0
        assert remote("wiki", "rebuild").returncode == 0
    assert (claw.workspace / "MEMORY.md").exists()
    assert "cannot be reached" in remote("doctor").stderr


def test_sarif_has_a_rule_and_a_relative_place_for_each_finding(home):
    home.write("notes/memory/a b.md", f"One\n{KEY}\n")
    log = json.loads(home.run("doctor", "notes", "--format", "sarif").stdout)
    (run,) = log["runs"]
    assert log["version"] == "2.1.0"
    assert {result["ruleId"] for result in run["results"]} == {
        rule["id"] for rule in run["tool"]["driver"]["rules"]
    }
    place = {"artifactLocation": {"uri": "notes/memory/a%20b.md"}, "region": {"startLine": 2}}
    assert (run["results"][0]["level"], run["results"][0]["locations"]) == (
        "error",
        [{"physicalLocation": place}],
    )


def test_sarif_leaves_out_dismissed_findings(home):
    Claw(home).write("memory/a.md", f"One\n{KEY}\n")
    (report,) = json.loads(home.run("doctor", "--json").stdout)["reports"]
    (secret,) = [each["id"] for each in report["validation"]["findings"] if each["code"] == "content.secret"]
    assert secret in home.run("doctor", "--format", "sarif").stdout
    assert home.run("finding", "verdict", secret, "dismissed").returncode == 0
    assert "content.secret" not in home.run("doctor", "--format", "sarif").stdout


def test_a_local_command_never_imports_the_server(home):
    Claw(home)
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gateway"],
        env=home.variables,
        capture_output=True,
        text=True,
    ).stderr
    assert "memory_doctor.engine" in imported
    assert not any(f" {name}\n" in imported for name in ("fastapi", "uvicorn", "httpx", "jose", "filelock"))


def test_serve_prints_a_request_that_works_and_falls_back_to_the_demo(home):
    def printed_request(gateway):
        line = next(line for line in gateway.log.splitlines() if "curl" in line)
        return json.loads(home.shell(line).stdout)["result"]

    program("curl")
    with Gateway(home, "--demo-if-empty") as demo:
        assert "No agent was found" in demo.log
        assert printed_request(demo)["ok"] is False
        demo_token = demo.log.partition("#token=")[2].split()[0]
        assert demo.supported(token=demo_token, agentId="research")
    Claw(home)
    with Gateway(home, "--demo-if-empty") as real:
        assert "eyJ" not in real.log
        assert printed_request(real)["ok"]
        assert real.post(request("agents"), demo_token).status_code == 401


def test_tls(home):
    Claw(home)
    with Gateway(home, *self_signed(home)) as gateway:
        assert gateway.url.startswith("https://")
        assert home.run("--url", gateway.url, MEMORY_DOCTOR_TOKEN=gateway.read).returncode == 2
        assert (
            home.run(
                "--url", gateway.url, MEMORY_DOCTOR_TOKEN=gateway.read, SSL_CERT_FILE="cert.pem"
            ).returncode
            == 0
        )
        assert "in use" in home.run("serve", "--port", gateway.url.rpartition(":")[2]).stderr


def test_listening_beyond_loopback_without_tls_warns(home):
    with Gateway(home, "--host", "0.0.0.0") as gateway:
        assert "without TLS" in gateway.log


def test_a_pipe_that_nobody_reads_any_more_is_no_failure(home):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = subprocess.run([PROGRAM, "--json"], env=home.variables, stdout=closed, stderr=subprocess.PIPE)
    assert done.returncode == 0 and b"BrokenPipeError" not in done.stderr
