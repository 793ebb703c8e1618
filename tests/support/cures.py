"""The test that every cure must pass."""

from gateway.editing import apply
from memory_doctor.cures.context import Choices
from memory_doctor.cures.planner import plan_cures
from memory_doctor.cures.trial import LOSSES
from tests.support.home import codes, serious


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fix(home, code, agent=None, **choices):
    """Plan and write the cures of one code, as `fix CODE --yes` does. Returns the outcome."""
    service = home.service()
    plan = plan_cures(service.diagnose(service.agent(agent)), Choices(**choices), named=[code])
    assert plan.cures and not plan.refusals, plan.refusals
    outcome = apply.apply(service, plan.diagnosis.agent, plan.cures)
    assert outcome.failure is None and not outcome.recording.failures, outcome
    return outcome


def assert_cured(subject, code, agent=None, *, rolls_back=True, **choices):
    """Diagnose, fix and diagnose: the finding is gone, nothing new appears, and a rollback undoes it all.

    An erased secret does not come back, so such a cure is not rolled back.
    `subject` is a `Home`, or has one as `home`. `choices` may name an `encoding`. The files are left
    cured, and the cures are returned.
    """
    home = getattr(subject, "home", subject)
    agent = agent or getattr(subject, "agent", None)
    before, original = home.diagnose(agent), files_under(home.path)
    assert code in codes(before)
    outcome = fix(home, code, agent, **choices)
    now, cured = home.diagnose(agent), files_under(home.path)
    assert code not in codes(now), [each.cure.afterwards for each in outcome.cures]
    if not any(each.cure.inherits_faults for each in outcome.cures):
        assert serious(now) <= serious(before)
    assert codes(now) & LOSSES <= codes(before)
    assert not plan_cures(now, Choices(**choices), named=[code]).cures

    if outcome.edit_id and rolls_back and not outcome.erases_secrets:
        assert apply.rollback(home.service(), outcome.edit_id).status == "completed"
        # The lock files that a host shares with the executor stay.
        assert {
            p: d for p, d in files_under(home.path).items() if p in original or p.suffix != ".lock"
        } == original
        assert codes(home.diagnose(agent)) & LOSSES <= codes(before)
        _cure_again(home, agent, outcome)
        assert files_under(home.path) == cured
    return [each.cure for each in outcome.cures]


def _cure_again(home, agent, outcome):
    service = home.service()
    assert apply.apply(service, service.agent(agent), outcome.cures).failure is None
