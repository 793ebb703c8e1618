"""Alerts arrive, whatever the receiver or the state disk does."""

import hmac
import json
import re
import sqlite3
import subprocess
import threading
import time
import tracemalloc
from contextlib import closing, contextmanager, suppress
from email.utils import formatdate
from functools import partial
from pathlib import Path

import pytest
import yaml

from gateway.history.recording import snapshot_lock
from gateway.installation import Installation
from gateway.models.announcements import Changes, webhook_body
from gateway.server import timer, webhook
from gateway.server.auth.local import LocalTokens
from gateway.server.timer import Monitor
from gateway.server.webhook import Receiver
from gateway.settings import MonitorSettings
from gateway.store import outbox
from memory_doctor import Finding
from memory_doctor.errors import Busy, StateError
from repair_executor import durable
from tests.cases.history import LONG
from tests.support.gateway import Gateway, eventually, receiver
from tests.support.home import PROGRAM
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.programs import program


@pytest.fixture
def hook(home, monkeypatch):
    """A receiver that answers with `hook.status(message)`, and keeps what it accepts in `hook.accepted`."""

    def respond(path, body):
        status = server.status(message := json.loads(body))
        server.accepted += [message] if status == 200 else []
        return status, {}, ("Location", "/elsewhere")

    monkeypatch.setattr(webhook, "_FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(webhook, "_LONGEST_PAUSE_SECONDS", 0.02)
    with receiver(respond) as server:
        server.status, server.accepted = lambda message: 200, []
        settings = f'interval_seconds = 0.05\nwebhook_url = "{server.url}"\nwebhook_secret = "shared"\n'
        home.configure(f"[monitor]\n{settings}")
        yield server


@contextmanager
def watching(home):
    monitor = Monitor(home.service())
    monitor.start()
    try:
        yield monitor
    finally:
        monitor.stop()


def more_passes(monitor, count=2):
    for _ in range(count):
        began = time.time()
        eventually(lambda began=began: (monitor.last_pass or 0) > began)


def story(messages):
    """Each message in a word, such as `+content.secret` or `-content.secret`."""
    signs = {"appeared": "+", "cleared": "-"}
    return [" ".join(sign + f["code"] for key, sign in signs.items() for f in each[key]) for each in messages]


def queue(home, *names, age=0):
    with home.service().database.writing() as connection:
        for name in names:
            outbox.add(connection, webhook_body(name, Changes([], []), time.time() - age))


def metric(gateway, name):
    text = gateway.http.get("/metrics", headers={"Authorization": f"Bearer {gateway.read}"}).text
    return float(found[1]) if (found := re.search(rf"^memory_doctor_{name} (\S+)", text, re.M)) else None


@pytest.mark.parametrize("status", [503, 404, 307])
def test_messages_outlast_an_outage_and_a_restart_in_order(home, hook, status):
    queue(home, "a", "b", "c", age=2 * 24 * 3600)
    hook.status = lambda message: status
    with watching(home) as monitor:
        eventually(lambda: len(hook.requests) > 6)
        assert monitor.webhook.backlog.count() == 3
    assert len({(path, body) for path, _, body in hook.requests}) == 1
    hook.status = lambda message: 200
    with watching(home) as monitor:
        eventually(lambda: monitor.webhook.backlog.count() == 0)
    assert [each["agentId"] for each in hook.accepted] == ["a", "b", "c"]


def test_a_refused_message_silences_no_other_and_is_kept_for_a_week(home, hook):
    queue(home, "refused and old", age=8 * 24 * 3600)
    queue(home, "refused", "fine")
    hook.status = lambda message: 400 if "refused" in message["agentId"] else 200
    with watching(home) as monitor:
        eventually(lambda: hook.accepted and monitor.webhook.backlog.count() == 1)
        hook.status = lambda message: 200
        eventually(lambda: monitor.webhook.backlog.count() == 0)
    assert [each["agentId"] for each in hook.accepted] == ["fine", "refused"]


def test_each_try_is_signed_with_its_time_and_reads_retry_after():
    asked = {
        "7": 7,
        "0.5": 0.5,
        "1e99": 3600,
        "-1": 0,
        "nan": 0,
        "soon": 0,
        formatdate(time.time() + 900): 900,
    }
    with receiver(lambda path, body: (429, {}, ("Retry-After", body.decode()))) as hook:
        target = Receiver(MonitorSettings(webhook_url=hook.url, webhook_secret="shared"))
        pauses = {value: target.post(value.encode()).asked_pause for value in asked}
    assert pauses == pytest.approx(asked, rel=0.1)
    _, headers, body = hook.requests[0]
    at, signature = re.fullmatch(r"t=(\d+),sha256=(\w+)", headers["X-Memory-Doctor-Timed-Signature"]).groups()
    assert signature == hmac.new(b"shared", f"{at}.".encode() + body, "sha256").hexdigest()
    assert int(at) == pytest.approx(time.time(), abs=60)


def test_a_hanging_receiver_holds_up_neither_passes_nor_shutdown(home, hook):
    Claw(home).write("SOUL.md", KEY)
    release = threading.Event()
    hook.status = lambda message: release.wait(60) and 503
    with watching(home) as monitor:
        eventually(lambda: hook.requests)
        more_passes(monitor)
    assert any(thread.name == "webhook" for thread in threading.enumerate())
    assert monitor.webhook.backlog.count() == 1
    release.set()


def test_the_outbox_and_what_is_held_in_memory_are_bounded(home, hook, monkeypatch):
    monkeypatch.setattr(outbox, "_MOST_MESSAGES", 3)
    monkeypatch.setattr(outbox, "_MOST_BYTES", 1000)
    backlog = Monitor(home.service()).webhook.backlog
    for body in (b"1", b"2", b"3", b"4"):
        backlog.hold(body)
    assert (backlog.count(), backlog.oldest(set())) == (3, b"2")
    backlog.save()
    for body, oldest in ((b"5", b"3"), (b"6" * 999, b"5")):
        backlog.hold(body)
        backlog.save()
        assert backlog.oldest(set()) == oldest
    assert backlog.count() == 2


def test_a_hundred_megabytes_of_messages_stay_under_a_cap_on_memory(home, hook):
    backlog = Monitor(home.service()).webhook.backlog
    tracemalloc.start()
    try:
        for number in range(100):
            backlog.hold(bytes([number]) * (1 << 20))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 24 << 20 and backlog.count() == 16


def test_what_a_hook_or_a_snapshot_recorded_between_passes_is_announced(home, hook):
    claw, service = Claw(home), home.service()
    note = claw.write("memory/plans.md", LONG)
    service.record_pass(agent := service.agent())
    for text in (KEY, "Be kind.\n"):
        claw.write("SOUL.md", text)
        service.record_turn(agent)
    service.record_pass(agent)
    note.write_text("")
    service.snapshot(agent)
    service.record_pass(agent)
    note.write_text(LONG)
    service.record_turn(agent)
    with watching(home) as monitor:
        more_passes(monitor)
        eventually(lambda: monitor.webhook.backlog.count() == 0)
    told = [word for word in " ".join(story(hook.accepted)).split() if re.search(r"\.(secret|shrunk)$", word)]
    assert told == ["+content.secret", "-content.secret", "+history.shrunk", "-history.shrunk"]


@contextmanager
def locked(store, monkeypatch):
    with closing(sqlite3.connect(store, isolation_level=None, timeout=30)) as connection:
        monkeypatch.setattr(durable, "LOCK_SECONDS", 0.01)
        connection.execute("BEGIN EXCLUSIVE")
        yield
        monkeypatch.setattr(durable, "LOCK_SECONDS", 10)


@contextmanager
def damaged(store, monkeypatch):
    with locked(store, monkeypatch):
        sound = store.rename(store.with_name("sound"))
        store.write_text("garbage" * 100)
    yield
    sound.replace(store)


@pytest.mark.parametrize("fault", [locked, damaged])
def test_a_pass_that_cannot_record_alerts_once_goes_on_announcing_and_recovers(
    home, hook, monkeypatch, fault
):
    claw, monitor = Claw(home), Monitor(service := home.service())

    def two_passes():
        for agent in 2 * [service.agent()]:
            with suppress(StateError):
                monitor.record_pass(agent)
            with suppress(StateError):
                monitor.finish_pass([agent])

    claw.write("memory/known.md", KEY)
    two_passes()
    last_pass = monitor.last_pass
    with fault(service.database.path, monkeypatch):
        two_passes()
        claw.write("memory/stays.md", KEY[:-1] + "1")
        two_passes()
        fleeting = claw.write("memory/goes.md", KEY[:-1] + "2")
        two_passes()
        fleeting.unlink()
        assert (monitor.last_pass, monitor.outage.agent_ids) == (last_pass, {"main"})
    two_passes()
    assert monitor.last_pass > last_pass
    with watching(home) as restarted:
        eventually(lambda: restarted.webhook.backlog.count() == 0)
    del hook.accepted[0]  # the first pass's own
    assert story(hook.accepted) == [
        *("+history.unavailable", "+content.secret", "+content.secret"),
        *("-content.secret", "-history.unavailable"),
    ]
    assert hook.accepted[3]["cleared"] == hook.accepted[2]["appeared"]


def test_a_store_that_recovers_in_the_middle_of_a_pass_keeps_the_order(home, hook, monkeypatch):
    claw, monitor = Claw(home), Monitor(service := home.service())
    monitor.record_pass(agent := service.agent())
    note = claw.write("memory/key.md", KEY)
    with damaged(service.database.path, monkeypatch), pytest.raises(StateError):
        monitor.record_pass(agent)
    note.unlink()
    monitor.record_pass(agent)
    bodies = []
    while body := monitor.webhook.backlog.oldest(set(bodies)):
        bodies.append(body)
    assert story(map(json.loads, bodies)) == ["+history.unavailable", "+content.secret", "-content.secret"]


def test_a_snapshot_lock_is_an_outage_only_when_two_passes_in_a_row_meet_it(home, hook, monkeypatch):
    Claw(home)
    monitor, agent = Monitor(service := home.service()), service.agent()
    monkeypatch.setattr(durable, "locked", partial(durable.locked, seconds=0.05))
    for passes, unrecorded in ((1, set()), (1, set()), (2, {"main"})):
        monitor.record_pass(agent)
        with snapshot_lock(service, agent.key):
            for _ in range(passes):
                with pytest.raises(Busy):
                    monitor.record_pass(agent)
        assert monitor.outage.agent_ids == unrecorded


def test_a_pass_that_hangs_from_the_start_is_announced_and_so_is_its_end(home, hook, monkeypatch):
    Claw(home)
    stuck, examine = threading.Event(), Installation._examine
    monkeypatch.setattr(Installation, "_examine", lambda *a, **named: stuck.wait(30) and examine(*a, **named))
    monkeypatch.setattr(timer, "_HUNG_SECONDS", 0.1)
    monkeypatch.setattr(timer, "_SLOW_SECONDS", 0.05)
    with watching(home):
        eventually(lambda: story(hook.accepted) == ["+history.unavailable"])
        stuck.set()
        eventually(lambda: "-history.unavailable" in story(hook.accepted))
    assert "has not ended" in hook.accepted[0]["text"]


def test_a_scrape_does_not_wait_out_a_locked_store(home, hook):
    Claw(home)
    with Gateway(home, interval=600) as gateway:
        eventually(lambda: metric(gateway, "last_pass_age_seconds"))
        home.service().snapshot(home.service().agent())
        with closing(sqlite3.connect(home.state / "history.sqlite", isolation_level=None)) as holder:
            holder.execute("BEGIN EXCLUSIVE")
            gateway.http.timeout = 9
            assert metric(gateway, "live_findings") == 0


def test_a_really_full_disk_is_announced_and_shows_in_the_metrics(home, hook):
    claw, inside = Claw(home), [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*inside, "mount", "-t", "tmpfs", "none", home.path]).returncode:
        pytest.skip("this user may not mount a tmpfs in a namespace")
    LocalTokens(home.state).secret()
    script = (
        'cp -a "$0" "$0.old" && mount -t tmpfs -o size=1m none "$0" && cp -a "$0.old/." "$0" && exec "$@"'
    )
    command = [*inside, "sh", "-c", script, home.state, PROGRAM]
    with Gateway(home, interval=0.1, command=command) as gateway:
        eventually(lambda: metric(gateway, "last_pass_age_seconds"))
        filler = Path(f"/proc/{gateway.process.pid}/root{home.state}/filler")
        hook.status = lambda message: 503
        with filler.open("wb", buffering=0) as file:

            def is_full():
                with suppress(OSError):
                    file.write(bytes(1 << 20))
                return metric(gateway, "unrecorded_agents")

            eventually(is_full)
            claw.write("SOUL.md", KEY)
            eventually(lambda: is_full() and metric(gateway, "webhook_undelivered") == 2)
            hook.status = lambda message: 200
            eventually(lambda: len(hook.accepted) == 2)
        filler.unlink()
        eventually(lambda: "-history.unavailable" in story(hook.accepted))
        assert metric(gateway, "unrecorded_agents") == 0
    assert story(hook.accepted)[:2] == ["+history.unavailable", "+content.secret"]
    assert "disk is full" in hook.accepted[0]["text"]
    assert " ".join(story(hook.accepted)).count("+content.secret ") == 1


def test_the_text_suits_slack_and_discord():
    name = "<!channel> @everyone &lt; *b* _i_ __u__ ~s~ ||x|| `c` [a](https://b.example) :tada: \\.\n# h"
    finding = Finding(
        id="a", severity="warn", code="history.note_missing", area="a", message=name * 50, path=name, fix=""
    )
    body = json.loads(webhook_body(name * 9, Changes([finding] * 60, [finding] * 60), 0))
    assert len(body["text"]) <= 2000 and body["text"].count("\n") == 10
    assert not re.search(r"[<>&@*~|`\[\]]|://|:tada:|\b_|_\b|\\\.", body["text"])
    assert "warn: history.note_missing" in body["text"] and body["appeared"][0]["path"] == name


def test_the_rules_fire_on_what_lasts(scratch):
    def case(alert, series, values, fires):
        return {
            "interval": "1m",
            "input_series": [{"series": f"memory_doctor_{series}", "values": values}],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})',
                    "eval_time": "12m",
                    "exp_samples": [{"labels": "{}", "value": 1}] if fires else [],
                }
            ],
        }

    rules = {
        "MemoryDoctorAlertsUndelivered": "webhook_undelivered",
        "MemoryDoctorNotRecording": "unrecorded_agents",
    }
    courses = {"2x12": True, "0x9 2x3": False, "2x11 0": False}
    cases = [case(*rule, *course) for rule in rules.items() for course in courses.items()]
    accidents = {
        ("error", "history.shrunk"): True,
        ("warn", "history.lines_lost"): True,
        ("info", "history.note_missing"): False,
        ("warn", "history.unprotected"): False,
        ("error", "load.truncated"): False,
    }
    for (severity, code), fires in accidents.items():
        series = f'findings{{agent="main", severity="{severity}", code="{code}"}}'
        cases.append(case("AgentMemoryAccident", series, "0x10 1x2", fires))
    tests = {"rule_files": [str(Path("deploy/alerts.yml").resolve())], "tests": cases}
    (scratch / "rules.yml").write_text(yaml.safe_dump(tests))
    subprocess.run([program("promtool"), "test", "rules", scratch / "rules.yml"], check=True)
