"""An admin and a poller on another machine, against a gateway over TLS that has a state folder of its own."""

import json
import os
import re
import ssl

import pytest

from gateway.client import Client
from tests.gateway.history.test_losses import facts
from tests.support.claude import Claude
from tests.support.gateway import Gateway, eventually, self_signed
from tests.support.home import Home, tree_state
from tests.support.openclaw import Claw

ELSEWHERE = ("--state-dir", "its own state")


class Site:
    def __init__(self, gateway, laptop):
        self.gateway, self.home, self.laptop = gateway, gateway.home, laptop
        self.certificate = self.home / "cert.pem"

    def local(self, *words):
        done = self.home.run(*words, *ELSEWHERE)
        assert done.returncode < 2, done.stderr
        return done.stdout

    def token(self, scope, *more):
        return self.local("token", "issue", "--scope", f"operator.{scope}", *more).strip()

    def variables(self, token):
        return {"MEMORY_DOCTOR_TOKEN": token, "SSL_CERT_FILE": str(self.certificate)}

    def remote(self, token, *words):
        return self.laptop.run(*words, "--url", self.gateway.url, **self.variables(token))

    def client(self, token):
        return Client(self.gateway.url, token, verify=ssl.create_default_context(cafile=self.certificate))

    def paste_there(self, line):
        done = self.home.shell(f"cd / && {line}", PATH=os.defpath)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def serve(home, scratch):
    (scratch / "laptop").mkdir()
    flags = (*self_signed(home), *ELSEWHERE)
    return lambda: Site(Gateway(home, *flags), Home(scratch / "laptop"))


def after(label, text):
    return re.search(rf"{label}:\s+(?:\$ )?(.+)", text)[1]


def test_from_a_wipe_to_a_recovered_note_and_back_into_the_prompt(home, serve):
    claw = Claw(home)
    memory = claw.write("MEMORY.md", facts("tea"))
    site = serve()
    site.local("snapshot")
    admin, read = site.token("admin"), site.token("read")
    with site.gateway, site.client(read) as poller:
        assert poller.status().ok and eventually(lambda: poller.overview().ok)
        memory.write_text("")
        report = site.remote(admin, "doctor")
        assert report.returncode == 1 and "Run this, on the gateway's machine" in report.stdout
        assert not poller.status().ok and not poller.overview().ok
        metrics = poller._http.get(f"{site.gateway.url}/metrics").text
        assert 'findings{agent="main",code="history.shrunk",kind="openclaw",severity="error"} 1.0' in metrics

        preview = site.laptop.shell(after("from here", report.stdout), **site.variables(admin)).stdout
        execute = after("exactly this", preview)
        assert site.laptop.shell(execute, **site.variables(read)).returncode == 1
        done = site.laptop.shell(execute, **site.variables(admin))
        assert done.returncode == 0 and "by searching" in done.stdout and "not in the prompt" in done.stdout
        (note,) = claw.workspace.glob("memory/*.recovered.md")
        assert note.read_text().endswith(facts("tea")) and memory.read_text() == ""
        assert poller.status().ok and poller.overview().ok and poller.status().summary.warnings == 1

        report = site.remote(read, "doctor").stdout
        assert "delete" not in report
        site.paste_there(after("Run this, on the gateway's machine", report) + " --yes")
        assert memory.read_text() == facts("tea")
        assert "You can delete it." in site.remote(read, "doctor").stdout
        assert note.name in site.paste_there(after("To undo it, on the gateway's machine", done.stdout))
    assert not any(path.is_file() for path in site.laptop.path.parent.rglob("*"))


def test_every_read_answers_as_on_the_gateways_machine_and_changes_nothing(home, serve):
    claw, claude = Claw(home), Claude(home)
    claude.write("MEMORY.md", "- [Gone](gone.md)\n")
    site = serve()
    site.local("snapshot")
    site.local("session", "start", "--agent", "main")
    site.local("wiki", "rebuild")
    admin = site.token("admin")
    finding = json.loads(site.local("finding", "list", "--json"))["items"][0]["finding"]["id"]
    reads = (
        "audit list --limit 1",
        "audit verify",
        "session list --json",
        f"finding measure {finding}",
        "finding measure load.truncated",
        "explain workspace.no_match",
    )
    with site.gateway:
        before = tree_state(claw.workspace)
        for read in map(str.split, reads):
            assert site.remote(admin, *read).stdout == site.local(*read) != "", read
        listed = (site.remote(admin, "finding", "list").stdout, site.local("finding", "list"))
        here, there = ([line.split()[:4] for line in each.splitlines()] for each in listed)
        assert here == there and len(here) > 3
        assert site.remote(admin, "report", "latest").stdout.startswith("main  session")
        task = site.remote(admin, "finding", "task", finding).stdout
        measure = re.search(r".* finding measure .*", task)[0]
        assert site.laptop.shell(measure, **site.variables(admin)).stdout == f"{finding} 1\n"
        assert tree_state(claw.workspace) == before

        limited = site.token("admin", "--agent", "main")
        assert finding not in site.remote(limited, "finding", "list").stdout
        assert site.remote(limited, "audit", "verify").returncode == 1

        (claude.memory / "MEMORY.md").unlink()
        previews = json.loads(site.remote(admin, "repair", "preview", "--json").stdout)
        assert previews["agentId"] == "main" and any(
            each["summary"]["supported"] for each in previews["others"]
        )
        assert f"--agent={claude.agent}" in site.remote(admin, "repair", "preview").stdout

        refused = site.remote(admin, "diff", "--agent", claude.agent)
        assert refused.returncode == 2 and "gone.md" in site.paste_there(after("own machine", refused.stderr))
