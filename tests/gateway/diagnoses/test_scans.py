import gc
import threading
import weakref

import pytest

from gateway.diagnoses.latest import LatestSummaries
from gateway.diagnoses.scans import Scans
from tests.support.gateway import eventually
from tests.support.keys import KEY
from tests.support.openclaw import Claw


def test_waiting_callers_share_one_scan_that_began_after_they_asked(home):
    diagnosis = Claw(home).diagnose()
    began, proceed, runs = threading.Event(), threading.Event(), []

    def examine(agent, previous):
        runs.append(previous)
        began.set()
        proceed.wait()
        return diagnosis

    scans = Scans()
    running = scans.fresh(diagnosis.agent, examine)
    began.wait()
    waiting = {scans.fresh(diagnosis.agent, examine) for _ in range(10)}
    proceed.set()
    assert len(waiting) == 1 and running not in waiting
    assert waiting.pop().result() is diagnosis and runs == [None, diagnosis]


def test_an_agent_is_scanned_again_after_its_thread_could_not_start(home, monkeypatch):
    diagnosis, scans = Claw(home).diagnose(), Scans()

    def refuse(thread):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(threading.Thread, "start", refuse)
        scans.fresh(diagnosis.agent, lambda *_: diagnosis)
    assert scans.fresh(diagnosis.agent, lambda *_: diagnosis).result(30) is diagnosis


def test_an_agent_is_scanned_again_after_a_parsers_panic(home):
    diagnosis, scans = Claw(home).diagnose(), Scans()

    class Panic(BaseException):
        pass

    def panic(agent, previous):
        raise Panic

    assert isinstance(scans.fresh(diagnosis.agent, panic).exception(30), Panic)
    assert scans.fresh(diagnosis.agent, lambda *_: diagnosis).result(30) is diagnosis


def test_the_latest_summaries_keep_a_pass_apart_from_a_request_and_hold_no_diagnosis(home):
    claw, service = Claw(home), home.service()
    summaries, agent = LatestSummaries(service.scans), service.agent()
    service.diagnose(agent, run_git=True)
    assert summaries.of(agent) is None
    claw.write("SOUL.md", KEY)
    diagnosis = weakref.ref(service.diagnose(agent))
    assert (summaries.of(agent, run_git=True).status.ok, summaries.of(agent).status.ok) == (True, False)
    service.scans.discard(agent)
    eventually(lambda: gc.collect() >= 0 and diagnosis() is None)
