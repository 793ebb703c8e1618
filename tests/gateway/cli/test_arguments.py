import json

import pytest

from gateway.cli.running import command_first
from tests.support.openclaw import Claw


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("", "doctor"),
        ("--json some/dir", "doctor --json some/dir"),
        ("--path repair", "doctor --path repair"),
        ("--fail-on never", "doctor --fail-on never"),
        ("--state-dir", "doctor --state-dir"),
        ("--json -- repair", "doctor --json -- repair"),
        ("--json wiki", "doctor --json wiki"),
        ("--path wiki wiki status", "wiki status --path wiki"),
        ("--json doctor a", "doctor --json a"),
        ("--config=c --agent serve report latest", "report --config=c --agent serve latest"),
        ("--url u repair --json execute --all", "repair execute --url u --json --all"),
        ("--state-dir s forget -- -a.md", "forget --state-dir s -- -a.md"),
        ("--state-dir s repair --help", "repair --help"),
        ("wiki", "wiki"),
        ("repiar preview", "repiar preview"),
    ],
)
def test_the_command_is_found(given, meant, tmp_path, monkeypatch):
    (tmp_path / "wiki").mkdir()
    monkeypatch.chdir(tmp_path)
    assert command_first(given.split()) == meant.split()


def test_shared_flags_work_before_the_command(home):
    (Claw(home).workspace / "MEMORY.md").unlink()
    before = home.run("--state-dir", "elsewhere", "repair", "preview")
    assert before.returncode == 0 and f"--state-dir {home / 'elsewhere'}" in before.stdout
    assert before.stdout == home.run("repair", "preview", "--state-dir", "elsewhere").stdout
    taken = home.run("--json", "--agent=main", "--state-dir", "elsewhere", "snapshot")
    assert json.loads(taken.stdout)["snapshots"][0]["agentId"] == "main"
    assert (home / "elsewhere").is_dir() and not home.state.exists()
