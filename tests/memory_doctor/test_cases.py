"""Holds every case to the same promises."""

import json
import re

import pytest

from memory_doctor.catalog import all_codes
from memory_doctor.report.brief import brief_of, items_of
from memory_doctor.report.wording import user_line
from repair_executor import Actor, RepairRequest, execute
from tests.cases import CASES
from tests.support.home import codes, serious, tree_state

EXECUTABLE_KEYS = {
    *(
        "fix",
        "command",
        "method",
        "params",
        "request",
        "route",
        "url",
        "href",
        "endpoint",
        "handler",
        "token",
    ),
    *("content", "body", "transcript", "backupPath", "auditPath", "rollbackPath"),
}
# Their fixtures need a server, another user or a failing check, and are in the test files named.
TESTED_ELSEWHERE = {
    "backend.semantic.unavailable": "test_probe.py",
    "check.failed": "test_diagnosis.py",
    "feature-regressed": "test_live.py",
    "live.entry_invalid": "test_live.py",
    "live.map_invalid": "test_live.py",
    "live.map_refused": "test_live.py",
    "scan.denied": "test_macos.py",
    "workspace.edit_unfinished": "test_unfinished.py",
    "workspace.home_moved": "test_moved_home.py",
}


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_every_code_has_a_case():
    assert {code.name for code in all_codes()} == {case.code for case in CASES.values()} | set(
        TESTED_ELSEWHERE
    )


@pytest.mark.parametrize("name", CASES)
def test_look_alike_is_quiet(home, name):
    case = CASES[name]
    subject = case.subject(home)
    diagnosis = subject.diagnose(**case.arrange(subject, False) or {})
    assert case.code not in codes(diagnosis)
    assert serious(diagnosis) == set()


@pytest.mark.parametrize("name", CASES)
def test_fault_is_found_without_a_trace_and_its_repair_settles(home, name):
    case = CASES[name]
    subject = case.subject(home)
    options = case.arrange(subject, True) or {}
    before = tree_state(home.path.parent)
    diagnosis = subject.diagnose(**options)

    assert case.code in codes(diagnosis)
    assert serious(diagnosis) - {case.code} == case.also
    assert tree_state(home.path.parent) == before
    assert not keys_of(diagnosis.preview().to_json()) & EXECUTABLE_KEYS
    assert json.dumps(subject.diagnose(**options).report().to_json()) == json.dumps(
        diagnosis.report().to_json()
    )
    paths = [source.path for source in diagnosis.facts.sources]
    assert len(paths) == len(set(paths)) and {note.path for note in diagnosis.facts.files} <= set(paths)
    for finding in diagnosis.findings:
        assert str(home.path) not in finding.message
        assert not re.search(r"\b(rm|mv)\b|[<>]", finding.fix)
        assert finding.advice and "explain" not in finding.advice
        assert not re.search(r"`memory-doctor[^`]* [A-Z]{2,}[ `]", finding.advice)
        assert not (finding.cure and finding.fix.startswith("memory-doctor explain"))
        # A fault gives one next step, so its advice names no other command than its own.
        named = set(re.findall(r"`memory-doctor (\w+)", finding.advice))
        assert finding.severity == "info" or not finding.cure or named <= {finding.fix.split()[1]}
    brief = brief_of([diagnosis])
    line = user_line([item for item in items_of([diagnosis]) if item.heading])
    assert bool(brief.text) == bool(line) == bool(serious(diagnosis))
    assert not re.search(r"\b(fix|repair|restore)\b", brief.text)

    if any(repair.code.name == case.code for repair in diagnosis.proposals.supported):
        request = RepairRequest(tuple(repair.id for repair in diagnosis.proposals.supported))
        result = execute(
            diagnosis.agent, request, lambda: subject.diagnose(**options), home.state, Actor.local()
        )
        after = subject.diagnose(**options)
        assert result.status == "success"
        # The earlier text beside a shrunk note is not yet back in it.
        assert (case.code in codes(after)) == (case.code == "history.shrunk")
        assert serious(after) <= serious(diagnosis)
        assert after.proposals.supported == []
