"""The test that every cure must pass."""

from memory_doctor.cures.plan import Choices, Patient
from memory_doctor.cures.registry import remedy_for
from tests.support.home import codes, serious


def assert_cured(subject, code, agent=None, **choices):
    """Diagnose, fix and diagnose: the finding is gone and nothing new appears.

    `subject` is a `Home`, or has one as `home`. `choices` are `encoding` and `new_home`. The files are left
    cured, and the cures are returned.
    """
    home = getattr(subject, "home", subject)
    agent = agent or getattr(subject, "agent", None)
    before = now = home.diagnose(agent)
    assert code in codes(before)
    cures = []
    while problems := [each for each in now.problems if each.code.name == code]:
        assert len(cures) < 50, "the cure does not settle"
        remedy, first = remedy_for(problems[0]), problems[0]
        alike = [each for each in problems if remedy_for(each) is remedy]
        groups = {"code": alike, "file": [p for p in alike if p.path == first.path], "finding": [first]}
        cures.append(remedy.function(Patient(now, Choices(**choices)), groups[remedy.per]))
        for change in cures[-1].changes:
            assert change.before == (change.path.read_bytes() if change.path.exists() else None)
            change.path.parent.mkdir(parents=True, exist_ok=True)
            change.path.write_bytes(change.after)
        now = home.diagnose(agent)
    assert serious(now) <= serious(before)
    return cures
