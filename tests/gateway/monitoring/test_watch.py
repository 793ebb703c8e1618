import hmac
import json
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import yaml

from tests.cases.hermes import Hermes
from tests.cases.history import LONG
from tests.support.gateway import Gateway, eventually, receiver, request
from tests.support.home import Home
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.programs import program


def passes(gateway, more=0):
    """The agent's passes, once `more` of them have been added."""

    def now():
        return gateway.call("history", agentId="main", limit=1000)["items"]

    wanted = len(now()) + more
    return eventually(lambda: len(items := now()) >= wanted and (items or [None]))


def test_a_loss_gives_one_finding_one_session_and_one_webhook_call(home):
    claw = Claw(home)
    claw.write("MEMORY.md", LONG)
    with receiver(lambda path, body: (200, {})) as hook:
        home.configure(f'[monitor]\nwebhook_url = "{hook.url}"\nwebhook_secret = "shared"\n')
        with Gateway(home, interval=0.2) as gateway:
            passes(gateway, 1)
            home.write("next", "- One entry.\n").replace(claw.workspace / "MEMORY.md")
            assert passes(gateway, 2)[0]["summary"]["warnings"] == 1
            assert "history.shrunk" in gateway.codes()
            eventually(lambda: hook.requests)
            passes(gateway, 2)
        with Gateway(home, interval=0.2) as gateway:
            passes(gateway, 3)
            assert sorted(s["sessionType"] for s in gateway.call("sessions.list")["items"]) == [
                "anomaly_triggered",
                "routine",
            ]
            ((_, headers, body),) = hook.requests
            home.write("next", LONG).replace(claw.workspace / "MEMORY.md")
            eventually(lambda: len(hook.requests) == 2)
    assert headers["X-Memory-Doctor-Signature"] == "sha256=" + hmac.new(b"shared", body, "sha256").hexdigest()
    assert "history.shrunk in MEMORY.md" in json.loads(body)["text"] and b"Decision" not in body
    assert json.loads(hook.requests[1][2])["counts"] == {"appeared": 0, "cleared": 1}


def test_a_failing_receiver_is_retried_and_logged_without_its_address(home):
    Claw(home).write("SOUL.md", KEY)
    with receiver(lambda path, body: (500, {})) as hook:
        home.configure(f'[monitor]\nwebhook_url = "{hook.url}/credential"\nwebhook_secret = "shared"\n')
        with Gateway(home, interval=0.2) as gateway:
            eventually(lambda: sum("attempt" in e for e in gateway.events) >= 2)
            assert gateway.call("status")["ok"] is False
    assert [(e["event"], e["attempt"]) for e in gateway.events if "attempt" in e][:2] == [
        ("webhook_failed", 1),
        ("webhook_failed", 2),
    ]
    assert hook.requests[0][2] == hook.requests[1][2] and "credential" not in gateway.log


def test_the_timer_finds_new_agents_and_metrics_have_bounded_labels(home):
    Claw(home).index()
    with Gateway(home, interval=0.2) as gateway:
        eventually(lambda: gateway.call("history")["items"])
        Hermes(home)
        gateway.post([request(f"made.up.{number}") for number in range(20)], gateway.read)
        headers = {"Authorization": f"Bearer {gateway.read}"}
        text = eventually(
            lambda: "hermes:work" in (text := gateway.http.get("/metrics", headers=headers).text) and text
        )
        assert gateway.http.get("/metrics").status_code == 401
    assert (
        'memory_doctor_requests_total{method="unknown",outcome="-32601"} 20.0' in text
        and "made.up" not in text
    )
    assert 'memory_doctor_index_coverage_ratio{agent="main"} 1.0' in text
    assert 'memory_doctor_load_headroom_ratio{agent="main",file="MEMORY.md"} 0.99' in text


def test_a_real_prometheus_alerts_on_the_broken_agent_only(scratch):
    prometheus, promtool = program("prometheus"), program("promtool")
    subprocess.run([promtool, "check", "rules", "deploy/alerts.yml"], check=True)
    homes = {}
    for name in ("healthy", "broken"):
        (scratch / name).mkdir()
        homes[name] = Home(scratch / name)
        Claw(homes[name]).write("SOUL.md", KEY if name == "broken" else "")
    config = yaml.safe_load(Path("deploy/prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    config |= {"global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"}, "scrape_configs": []}
    config["rule_files"] = [str(Path("deploy", name).resolve()) for name in config["rule_files"]]
    with Gateway(homes["healthy"], interval=0.5) as healthy, Gateway(homes["broken"], interval=0.5) as broken:
        for name, gateway in (("healthy", healthy), ("broken", broken)):
            (scratch / f"{name}.token").write_text(gateway.read)
            own = {
                "authorization": {"credentials_file": f"{name}.token"},
                "static_configs": [{"targets": [gateway.url[7:]]}],
            }
            config["scrape_configs"].append(job | own | {"job_name": f"memory-doctor-{name}"})
        (scratch / "prometheus.yml").write_text(yaml.safe_dump(config))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
        ]

        def query(expression):
            with suppress(httpx.HTTPError, ValueError):
                answer = httpx.get(
                    f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False
                )
                return [series["metric"] for series in answer.json()["data"]["result"]]
            return []

        with subprocess.Popen([prometheus, *flags], cwd=scratch, stderr=subprocess.DEVNULL) as server:
            try:
                eventually(lambda: len(query('memory_doctor_findings{severity="error"}')) == 2, 90)
                firing = eventually(lambda: query('ALERTS{alertstate="firing"}'))
            finally:
                server.terminate()
    assert [(a["alertname"], a["job"], a["agent"]) for a in firing] == [
        ("AgentMemoryBroken", "memory-doctor-broken", "main")
    ]


def test_a_damaged_store_is_announced_once(home):
    Claw(home)
    home.write(home.state / "history.sqlite", "garbage" * 100)
    with receiver(lambda path, body: (200, {})) as hook:
        home.configure(f'[monitor]\nwebhook_url = "{hook.url}"\nwebhook_secret = "shared"\n')
        with Gateway(home, interval=0.2) as gateway:
            eventually(lambda: sum(event.get("part") == "agent main" for event in gateway.events) >= 3)
    assert [json.loads(body)["appeared"][0]["code"] for _, _, body in hook.requests] == [
        "history.unavailable"
    ]
