import json
import subprocess
from pathlib import Path

import pytest

from gateway.monitoring.live_checks import run_live_checks
from tests.support.gateway import Gateway, eventually
from tests.support.keys import KEY
from tests.support.openclaw import Claw

HANGS = (
    "import subprocess as s; p = s.Popen(['sleep', '600']); open('child', 'w').write(f'{p.pid} '); p.wait()"
)


def feature(name, program="", **more):
    return {"id": name, "behaviour": f"{name} works.", "live_check": ["python", "-c", program]} | more


def write_map(home, *features):
    path = home.write(home.config.with_name("feature-map.json"), {"features": features}, mode=0o644)
    path.parent.chmod(0o755)
    return path


def has_ended(home):
    process = home.config.with_name("child").read_text().strip()
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True).stdout
    return state[:1] in ("", "Z")


def test_a_regression_has_the_operators_words_and_the_last_six_lines(home):
    program = f"import sys; [print('line', n) for n in range(9)]; print('a \\t b', 'x' * 400); sys.exit('key {KEY[:9]}' + '{KEY[9:]}')"
    order = {"operator_words": "Keep it so.", "ordered_at": "2026-10-25", "ledger_item": "ledger:t853"}
    write_map(home, feature("door", program, **order), feature("fine"), {"id": "no check"})
    done = home.run("live", "run", "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["id"], finding["message"]) == (
        1,
        "feature-regressed/door",
        "feature door regressed: door works.",
    )
    words, ordered, check, *output = finding["evidence"]
    assert (words, ordered) == ("operator words: Keep it so.", "ordered 2026-10-25 in ledger:t853")
    assert check.startswith("live check python -c") and check.endswith("exited 1")
    assert output == [
        *(f"output: line {n}" for n in range(5, 9)),
        "output: a b " + "x" * 296,
        "output: key [masked]",
    ]
    assert "Keep it so." in home.shell(finding["fix"]).stdout

    write_map(home, feature("door"))
    assert home.run("finding", "measure", finding["id"]).stdout == "feature-regressed/door 0\n"
    assert home.run("finding", "measure", "feature-regressed/fine").returncode == 2


def test_each_bad_entry_is_its_own_finding_and_the_rest_run(home):
    home.variables["MEMORY_DOCTOR_TOKEN"] = "the gateway's"
    clean = "import os, fastapi; assert 'MEMORY_DOCTOR_TOKEN' not in os.environ and os.path.exists('feature-map.json')"
    flood = "import sys\nwhile True: sys.stdout.write('x' * 100000)"
    entries = [feature("hangs", HANGS), feature("floods", flood), feature("absent", live_check=["./gone"])]
    write_map(home, 5, feature("shell", live_check="true"), {"live_check": ["true"]}, *entries)
    status = run_live_checks(home.service(), seconds=1)
    assert [finding.code for finding in status.findings] == ["live.entry_invalid"] * 3 + [
        "feature-regressed"
    ] * 3
    assert [check.ending[:24] for check in status.checks] == ["timed out after 1 second"] * 2 + [
        "could not run: FileNotFo"
    ]
    eventually(lambda: has_ended(home))
    write_map(home, feature("clean", clean))
    assert run_live_checks(home.service()).ok


@pytest.mark.parametrize(
    "fault", ["malformed", "no features", "writable", "writable folder", "in a workspace"]
)
def test_a_bad_map_runs_nothing(home, fault):
    path = write_map(home, feature("marks", "open('ran', 'w')"))
    if fault in ("malformed", "no features"):
        path.write_text("{" if fault == "malformed" else "[]")
    elif fault == "in a workspace":
        home.configure('[agents.mine]\npath = ".."')
    else:
        (path if fault == "writable" else path.parent).chmod(0o777)
    (finding,) = run_live_checks(home.service()).findings
    assert finding.code == (
        "live.map_invalid" if fault in ("malformed", "no features") else "live.map_refused"
    )
    assert not path.with_name("ran").exists()


def test_the_example_map_tells_an_agent_that_writes_from_one_that_does_not(home):
    write_map(home, *json.loads(Path("deploy/feature-map.json").read_text())["features"])
    assert home.run("live", "run").returncode == 1
    Claw(home)
    assert home.run("live", "run").returncode == 0


def test_no_request_runs_a_check_and_stopping_mid_pass_leaves_nothing(home):
    Claw(home)
    child = write_map(home, feature("hangs", HANGS)).with_name("child")
    with Gateway(home) as gateway:
        assert gateway.call("live.status") == {"configured": True, "ok": True, "checks": [], "findings": []}
    assert not child.exists()
    with Gateway(home, interval=0.2) as gateway:
        eventually(lambda: child.exists() and child.read_text())
        eventually(lambda: len(gateway.call("history")["items"]) >= 3)
    assert has_ended(home)
    assert "active" not in home.run("session", "list").stdout


def test_path_does_not_lift_the_guard_on_the_map(home):
    path = write_map(home, feature("marks", "open('ran', 'w')"))
    home.configure('[agents.mine]\npath = ".."')
    assert "live.map_refused" in home.run("live", "run", "--path", home.mkdir("other")).stdout
    assert not path.with_name("ran").exists()


def test_results_are_printed_with_a_damaged_store_and_after_a_progress_bar(home):
    write_map(home, feature("bar", "print('step\\r' * 3000, end=''); print('FAIL: the', 'reason'); exit(1)"))
    home.write(home.state / "history.sqlite", "garbage" * 100)
    done = home.run("live", "run")
    assert done.returncode == 1 and "output: FAIL: the reason" in done.stdout and "damaged" in done.stderr
