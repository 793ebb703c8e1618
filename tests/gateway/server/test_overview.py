import pytest

from gateway.client import Client
from memory_doctor.errors import NotFound
from tests.gateway.history.test_losses import facts
from tests.support.gateway import Gateway, eventually
from tests.support.keys import KEY


def folders(home, *names):
    for name in names:
        home.write(f"{name}/MEMORY.md", "# Memory\n\n- [One](memory/one.md)\n")
        home.write(f"{name}/memory/one.md", "# One\n\nA fact.\n")
    home.configure("".join(f'[agents.{name}]\nkind = "folder"\npath = "~/{name}"\n' for name in names))


def row(gateway, agent_id):
    return next(each for each in gateway.call("overview")["agents"] if each["agentId"] == agent_id)


def test_polling_follows_the_disk_with_the_timer_off(home):
    folders(home, "a", "b")
    with Gateway(home, MEMORY_DOCTOR_LIMITS_REQUESTS_PER_SECOND="0") as gateway:
        eventually(lambda: gateway.call("overview")["pending"] == 0)
        a, b = row(gateway, "a"), row(gateway, "b")
        (home / "a/memory/one.md").unlink()
        eventually(lambda: row(gateway, "a")["summary"] != a["summary"])
        assert row(gateway, "a")["revision"] != a["revision"]
        assert row(gateway, "b")["revision"] == b["revision"]


def test_the_first_answer_comes_from_the_last_pass_and_keeps_to_the_token(home):
    folders(home, "a", "b")
    check = {"id": "backup", "behaviour": "It exists.", "live_check": ["python", "-c", "raise SystemExit(1)"]}
    home.write(home.config.with_name("feature-map.json"), {"features": [check]}, 0o600)
    service = home.service()
    for agent in service.agents():
        service.record_pass(agent)
    service.run_live_checks()
    with Gateway(home) as gateway, Client(gateway.url, gateway.read) as client:
        first = client.overview()
        assert (first.pending, first.live.failed, first.live.total) == (0, 1, 1)
        assert [len(agent.trend) for agent in first.agents] == [1, 1]
        limited = gateway.call("overview", gateway.token("operator.read", "b"))
        assert [agent["agentId"] for agent in limited["agents"]] == ["b"]
        assert "live" not in limited


def test_findings_reach_past_the_fiftieth_of_a_code(home):
    folders(home, "a")
    for number in range(70):
        home.write(f"a/memory/n{number}.md", f"# Caf\xe9 {number}\n".encode("latin-1"))
    with Gateway(home) as gateway, Client(gateway.url, gateway.read) as client:
        code = next(iter(client.validate("a").omitted))
        first = client.findings("a", code=code)
        rest = client.findings("a", cursor=first.next_cursor, code=code)
        assert len({finding.id for finding in first.items + rest.items}) == first.total == 70
        assert rest.next_cursor is None
        with pytest.raises(NotFound):
            client.findings("a", code="no.such")


def test_the_machines_verdict_is_the_command_lines_and_never_ok_of_an_unchecked_agent(home):
    home.write("code/shop/AGENTS.md", f"Deploy with {KEY}.\n")
    home.write("well/MEMORY.md", "A fact.\n")
    entries = {"codex": "code/shop", "opencode": "code/shop", "folder": "well"}
    home.configure("".join(f'[agents.{k}]\nkind = "{k}"\npath = "~/{at}"\n' for k, at in entries.items()))
    with Gateway(home, MEMORY_DOCTOR_LIMITS_REQUESTS_PER_SECOND="0") as gateway:
        limited = gateway.token("operator.read", "folder")
        first = gateway.call("overview", limited)
        assert first["ok"] == (not first["pending"])
        eventually(lambda: gateway.call("overview")["pending"] == 0)
        whole = gateway.call("overview")
        assert sum(each["summary"]["errors"] for each in whole["agents"]) == 2
        assert (whole["ok"], whole["summary"]["errors"]) == (False, 1)
        assert f"1 error, {whole['summary']['warnings']} warning" in home.run("doctor").stdout
        assert gateway.call("overview", limited)["ok"]


def test_a_poller_that_calls_seldom_is_not_told_the_verdict_from_before_a_wipe(home):
    folders(home, "a")
    home.write("a/MEMORY.md", facts("tea"))
    service = home.service()
    assert service.record_pass(service.agent("a"))
    home.write("a/MEMORY.md", "")
    with Gateway(home) as gateway:
        first = gateway.call("overview")
        assert first["stale"] or not first["ok"]
        eventually(lambda: not gateway.call("overview")["stale"])
        assert not gateway.call("overview")["ok"]
