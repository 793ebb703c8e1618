"""Kernle and Tyran, beyond one case per code."""

import json
import random
import re
from datetime import timedelta

import pytest
from kernle.structural import run_structural_checks

from gateway import start_session
from memory_doctor.errors import Denied
from memory_doctor.report.excerpts import with_text
from tests.support.gateway import Gateway
from tests.support.home import codes, serious, tree_state
from tests.support.kernle import Stack, days_ago
from tests.support.tyran import START, Tyran


def test_kernles_own_doctor_names_the_same_records(home):
    stack, chance = Stack(home), random.Random(7)
    words = [*(f"word{number}" for number in range(120)), *["never", "always", "should", "not", "the"] * 8]
    for number in range(120):
        sources = [f"episode:{chance.choice([stack.episode, stack.episode, 'gone'])}"]
        stack.believe(
            " ".join(chance.sample(words, 7)),
            confidence=chance.random(),
            derived_from=sources,
            is_active=number % 9 > 0,
        )
    for number in range(12):
        stack.relate(
            f"team{number}", interaction_count=number % 3, last_interaction=days_ago(number * 20 + 1)
        )
        stack.aim(number * 11)
    theirs = run_structural_checks(stack.kernle)
    ours = [finding for finding in stack.diagnose().findings if finding.subject]

    def pairs(messages):
        return {
            frozenset(re.findall(r"[#:]([0-9a-f]{8}-...)", text)) for text in messages if "contradict" in text
        }

    assert len({finding.check for finding in theirs}) == 5
    assert {(f.code.removesuffix("_idle"), f.severity[:4], f.subject) for f in ours} == {
        (f"kernle.{f.check}", f.severity[:4], f"{f.memory_type}:{f.memory_id}") for f in theirs
    }
    assert pairs(f.message for f in ours) == pairs(f.message for f in theirs)


def test_every_row_of_every_stack_is_checked_and_text_needs_content_access(home):
    other, stack = Stack(home, "other"), Stack(home)
    other.believe("Elsewhere.", confidence=0.1)
    raw = stack.kernle.raw("Something noticed.")
    stack.believe("A private statement.", confidence=0.1, derived_from=[f"raw:{raw}", "kernle:seed-beliefs"])
    stack.sql(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 700)
           INSERT INTO beliefs (id, stack_id, statement, confidence, created_at, local_updated_at)
           SELECT 'b' || i, 'work', 'A private statement.', 0.1, '2026-01-01', '2026-01-01' FROM n"""
    )
    diagnosis = stack.diagnose()
    assert (serious(diagnosis), diagnosis.summary.warnings) == ({"kernle.low_confidence_belief"}, 701)
    assert "private" not in diagnosis.report().model_dump_json()
    assert with_text(diagnosis, "content").findings[0].excerpt == "A private statement."


def test_an_operators_session_takes_its_trust_from_the_stack(home):
    stack = Stack(home)
    service = home.service()
    with pytest.raises(Denied, match="own memory"):
        start_session(service, service.agent("work"), "operator_initiated")
    stack.kernle.seed_trust()
    before = tree_state(home.path)
    assert start_session(service, service.agent("work"), "operator_initiated").agent_id == "kernle:work"
    assert tree_state(home.path) == before
    stack.sql("UPDATE trust_assessments SET dimensions = ?", json.dumps({"general": {"score": 0.84}}))
    assert home.run("session", "start", "--type", "operator_initiated").returncode == 1


def test_no_new_file_hides_an_agents_md_and_explain_prints_the_lines(home):
    stack = Stack(home)
    (stack.project / "CLAUDE.md").unlink()
    home.write(stack.project / "AGENTS.md", "Be brief.")
    assert stack.diagnose().proposals.supported == []
    assert "`kernle -s STACK load`" in home.run("explain", "kernle.load_instruction").stdout


def test_tyran_goes_by_the_journals_clock_and_the_gateway_by_the_real_one(home):
    tyran = Tyran(home)
    tyran.spawn()
    tyran.commit("MISTAKES.md")
    assert "tyran.spawn-open" in codes(tyran.diagnose())
    assert "tyran.spawn-stale" in codes(tyran.diagnose(now=START + timedelta(hours=1), stale_hours=0.5))
    assert "tyran-dir-untracked" in home.run("doctor", "repo/.tyran").stdout
    with Gateway(home) as gateway:
        validation = gateway.call("validate")
    assert {f["code"] for f in validation["findings"] if f["severity"] == "warn"} == {"tyran.spawn-stale"}
    assert {"git tracking", "limit-*"} <= {
        c["name"] for c in validation["checked"] if c["status"] == "skipped"
    }


def test_git_runs_nothing_that_the_repository_configures_and_writes_nothing(home):
    tyran = Tyran(home)
    tyran.commit()
    trap = home.write("repo/bin/git", f"#!/bin/sh\ntouch {home / 'ran'}\ncat\n", mode=0o755)
    for key in ("core.fsmonitor", "filter.trap.clean", "filter.trap.process", "core.pager", "gpg.program"):
        tyran.git("config", key, str(trap))
    home.write("repo/.gitattributes", "* filter=trap\n")
    home.write("repo/.git/hooks/post-index-change", trap.read_text(), mode=0o755)
    home.variables["PATH"] = f"{trap.parent}:{home.variables['PATH']}"
    tyran.event("plan.accepted")
    before = tree_state(home.path)
    assert "tyran.initiative-uncommitted" in codes(tyran.diagnose())
    assert tree_state(home.path) == before


def test_a_flood_of_bad_lines_is_counted_and_not_kept(home):
    tyran = Tyran(home)
    tyran.append("garbage\n" * 5000)
    messages = [f.message for f in tyran.diagnose().findings if f.code == "tyran.journal-invalid"]
    assert len(messages) == 1001 and "4,000 more" in messages[0]
