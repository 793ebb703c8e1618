import threading

from gateway.diagnoses.scans import Scans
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
