"""Background work goes on past an agent that hangs, and after an exception."""

import asyncio
import itertools
import json
import threading
from concurrent.futures import Future

import pytest

from gateway.models.announcements import Changes, webhook_body
from gateway.server import webhook
from gateway.server.rpc import refusals, rescans
from gateway.server.timer import Monitor
from gateway.store import outbox
from memory_doctor import Agent
from repair_executor.audit.log import AuditLog
from repair_executor.audit.reading import list_records
from repair_executor.audit.records import Refusal
from tests.support.gateway import eventually, receiver
from tests.support.openclaw import Claw


def failing_once(function):
    calls = itertools.count()

    def call(*arguments, **named):
        if next(calls) == 0:
            raise RuntimeError("memory text")
        return function(*arguments, **named)

    return call


def failures(caplog):
    assert "memory text" not in caplog.text
    events = map(json.loads, caplog.messages)
    return [(each["event"], each.get("part"), each["cause"]) for each in events if "cause" in each]


@pytest.fixture
def follow(home, monkeypatch):
    """`follow(start_scan, *ids)` polls for these agents until the last has been scanned three times."""
    for name, seconds in {"FRESH": 0, "IDLE": 0.01, "SLOW": 0.01, "FOLLOW": 0.2}.items():
        monkeypatch.setattr(rescans, f"_{name}_SECONDS", seconds)

    def poll(start_scan, *ids):
        started, agents = [], [Agent(each, "folder", home / each) for each in ids]
        following = rescans.Rescans(lambda agent: started.append(agent.id) or start_scan(agent))

        def has_had_its_turns():
            following.follow(agents)
            return started.count(ids[-1]) >= 3

        eventually(has_had_its_turns)
        return started

    return poll


def finished(agent):
    (scan := Future()).set_result(None)
    return scan


def test_agents_are_rescanned_in_turn_and_those_that_hang_are_passed_over(follow):
    hung = [f"hung{number}" for number in range(6)]
    started = follow(lambda agent: Future() if agent.id in hung else finished(agent), *hung, "a", "b")
    assert started[:12] == [*hung, *"ababab"]


def test_rescans_go_on_after_an_exception(follow, caplog):
    assert follow(failing_once(finished), "a", "b")[:4] == [*"abab"]
    assert failures(caplog) == [("task_failed", "rescans", "RuntimeError")]


def test_the_timer_goes_on_after_an_exception(home, caplog):
    Claw(home)
    home.configure("[monitor]\ninterval_seconds = 0.05\n")
    monitor = Monitor(service := home.service())
    service.agents = failing_once(service.agents)
    monitor.start()
    try:
        eventually(lambda: monitor.last_pass)
    finally:
        monitor.stop()
    assert failures(caplog) == [("pass_failed", "pass", "RuntimeError")]


def test_the_webhook_goes_on_past_a_damaged_message(home, monkeypatch, caplog):
    monkeypatch.setattr(webhook, "_FIRST_PAUSE_SECONDS", 0.01)
    sound, stop = webhook_body("main", Changes([], []), 0), threading.Event()
    with receiver(lambda path, body: (200 if body == sound else 400, {})) as hook:
        home.configure(f'[monitor]\nwebhook_url = "{hook.url}"\nwebhook_secret = "shared"\n')
        sender = Monitor(service := home.service()).webhook
        with service.database.writing() as connection:
            outbox.add(connection, b"{}")
            outbox.add(connection, sound)
        (thread := threading.Thread(target=sender.deliver, args=(stop,))).start()
        try:
            eventually(lambda: sender.backlog.count() == 1)
        finally:
            stop.set()
            thread.join()
    assert [body for _, _, body in hook.requests[:2]] == [b"{}", sound]
    assert failures(caplog)[0] == ("task_failed", "webhook", "KeyError")


@pytest.mark.parametrize(("owner", "step"), [(refusals.Repeats, "take"), (AuditLog, "append_refusal")])
def test_refusals_are_still_counted_after_an_exception(home, monkeypatch, caplog, owner, step):
    monkeypatch.setattr(refusals, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(refusals, "_FIRST_DELAY_SECONDS", 0.01)

    def counts():
        return [record.count for record in list_records(home.state, lambda record: True, 9)[0]]

    async def refuse_and_count():
        denials = refusals.Denials(home.state)
        for _ in range(4):
            await denials.record("tester", Refusal("repair.execute", "insufficient_scope"))
        monkeypatch.setattr(owner, step, failing_once(getattr(owner, step)))
        counting = asyncio.create_task(denials.keep_writing_counts())
        await asyncio.to_thread(eventually, lambda: counts() == [3, None])
        counting.cancel()
        await denials.write_counts(everything=True)  # waits for the write that may still be under way

    asyncio.run(refuse_and_count())
    assert [cause for _, _, cause in failures(caplog)] == ["RuntimeError"]
