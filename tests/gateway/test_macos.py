"""What a Mac does otherwise, simulated on Linux. No real Mac has run these."""

import ctypes
import errno
import os
import plistlib
import re
import subprocess
from pathlib import Path

import httpx
import pytest

from gateway.cli.scope import working_directory
from memory_doctor import DoctorError
from memory_doctor.core.host import host_of
from memory_doctor.discovery.agents import discovery_disk
from tests.cases.codex import Codex
from tests.cases.history import LONG
from tests.cases.project import skill
from tests.support import mac
from tests.support.claude import Claude
from tests.support.claude_projects import definition, rename
from tests.support.edits import Move
from tests.support.gateway import eventually
from tests.support.gemini import Gemini
from tests.support.home import PROGRAM, codes, only, serious
from tests.support.openclaw import Claw


def snapshot_all(home):
    service = home.service()
    for agent in service.agents():
        service.snapshot(agent)


def diagnoses(home):
    service = home.service()
    return {agent.id: service.diagnose(agent) for agent in service.agents()}


def faults(home):
    return [
        each
        for diagnosis in diagnoses(home).values()
        for each in diagnosis.findings
        if each.severity != "info"
    ]


def history_codes(home):
    return {code for each in diagnoses(home).values() for code in codes(each) if code.startswith("history.")}


@pytest.mark.parametrize(
    ("project", "old", "new"),
    [
        ("code/Shop", "code/Shop", "code/shop"),
        ("Code/shop", "Code", "code"),
        ("code/Caf\xe9", "code/Caf\xe9", "code/cafe\u0301"),
    ],
)
def test_a_project_renamed_in_letter_case_keeps_its_memory_and_its_history(
    home, monkeypatch, project, old, new
):
    claude = Claude(home, project)
    home.write(claude.project / "CLAUDE.md", LONG)
    snapshot_all(home)
    before = home.service().agent(claude.agent)
    rename(home / old, home / new)
    folder = home / project.replace(old, new)
    assert "load.project_gone" in codes(claude.diagnose())

    mac.ignore_case(monkeypatch, home.path)
    found = diagnoses(home)
    assert found.keys() == {"claude-code:user", claude.agent}
    assert "load.project_gone" not in codes(found[claude.agent])
    assert faults(home) == [] and history_codes(home) == set()
    hooked = host_of("claude-code").hooked_in(folder, home.environment, discovery_disk(home.environment))[0]
    for agent in (hooked, found[claude.agent].agent):
        assert (agent.id, agent.workspace, agent.project) == (before.id, before.workspace, folder)


def test_a_deleted_project_is_gone_where_case_is_ignored_too(home, monkeypatch):
    claude = Claude(home, "code/Shop")
    claude.project.rmdir()
    mac.ignore_case(monkeypatch, home.path)
    assert "load.project_gone" in codes(claude.diagnose())


def claude_project(home):
    home.write(Claude(home, "Documents/shop").project / "CLAUDE.md", LONG)


def claude_project_without_notes(home):
    claude = Claude(home, "Documents/shop")
    rename(claude.memory, home / "elsewhere")
    home.write(claude.project / "CLAUDE.md", LONG)


def codex_project(home):
    codex = Codex(home)
    codex.project = rename(codex.project, home / "Documents/shop")
    codex.configure()


def gemini_project(home):
    gemini = Gemini(home, "Documents/shop", git=False)
    gemini.put("GEMINI.md", LONG)
    home.write(gemini.memory / "MEMORY.md", LONG)


def openclaw_workspace(home):
    claw = Claw(home)
    claw.configure(agents={"defaults": {"workspace": str(rename(claw.workspace, home / "Documents/claw"))}})


def imported_file(home):
    Claude(home)
    home.write("Documents/style.md", LONG)
    home.write(".claude/CLAUDE.md", "See @~/Documents/style.md\n")


def linked_skills(home):
    Claude(home)
    home.write("Documents/skills/sign/SKILL.md", skill("sign"))
    (home / ".claude/skills").symlink_to(home / "Documents/skills")


@pytest.mark.parametrize("looks", [False, True])
@pytest.mark.parametrize(
    "arrange",
    [
        claude_project,
        claude_project_without_notes,
        codex_project,
        gemini_project,
        openclaw_workspace,
        imported_file,
        linked_skills,
    ],
)
def test_a_folder_that_the_privacy_settings_close_is_reported_and_no_loss(home, monkeypatch, arrange, looks):
    arrange(home)
    snapshot_all(home)
    assert faults(home) == []
    mac.deny(monkeypatch, home / "Documents", looks=looks)
    found = faults(home)
    assert found and all(
        "privacy settings" in each.message and "System Settings" in each.advice for each in found
    )
    snapshot_all(home)
    assert history_codes(home) == set()
    assert not any("load.project_gone" in codes(each) for each in diagnoses(home).values())
    monkeypatch.undo()
    assert faults(home) == [] and history_codes(home) == set()


def test_the_closed_folder_is_named_and_a_project_beside_it_stays_healthy(home, monkeypatch):
    inside, beside = Claude(home, "Documents/shop"), Claude(home, "Documents-old")
    mac.deny(monkeypatch, home / "Documents", looks=False)
    assert "~/Documents" in only(inside.diagnose(), "scan.denied").message
    assert serious(beside.diagnose()) == set()


def test_a_closed_working_directory_is_refused_with_the_step(monkeypatch):
    def refused():
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    with monkeypatch.context() as patch, pytest.raises(DoctorError, match="System Settings"):
        patch.setattr(os, "getcwd", refused)
        working_directory()


def test_an_apple_double_file_counts_only_where_the_host_takes_it_for_text(home):
    claude, claw = Claude(home), Claw(home)
    home.write(claude.project / ".claude/agents/reviewer.md", definition(memory=""))
    home.write(claude.project / ".claude/skills/sign/SKILL.md", skill("sign"))
    home.write(claude.project / ".kiro/steering/style.md", LONG)

    def seen():
        each = (claude.diagnose(), claw.diagnose())
        return [(codes(one), [s.path for s in one.facts.sources], one.results.unchecked) for one in each]

    before = seen()
    for path in list(home.path.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(mac.APPLE_DOUBLE)
    assert seen() == before

    rule = home.write(claude.project / ".claude/rules/._style.md", mac.APPLE_DOUBLE)
    (finding,) = faults(home)
    assert finding.path == str(rule) and "dot_clean" in finding.advice and not finding.cure


def test_an_evicted_file_is_neither_downloaded_nor_lost(home, monkeypatch):
    claude, claw = Claude(home), Claw(home)
    files = [
        claude.memory / "MEMORY.md",
        claude.memory / "deploys.md",
        home.write(claude.project / "CLAUDE.md", LONG),
        home.write(claude.project / ".claude/rules/style.md", "Be brief.\n"),
        home.write(claude.project / ".claude/skills/sign/SKILL.md", skill("sign")),
        claude.settings(model="opus"),
        claw.workspace / "MEMORY.md",
    ]
    snapshot_all(home)
    downloaded = mac.evict(monkeypatch, *files)
    snapshot_all(home)
    found = faults(home)
    assert {each.path for each in found} == set(map(str, files))
    assert all("cloud placeholder" in each.message for each in found)
    assert downloaded == [] and history_codes(home) == set()


def test_an_evicted_index_is_not_opened(home, monkeypatch):
    claw = Claw(home)
    claw.index()
    mac.evict(monkeypatch, claw.database)
    (finding,) = faults(home)
    assert finding.path == str(claw.database) and "cloud placeholder" in finding.message


def test_an_edit_keeps_finders_tags(home, monkeypatch):
    class Libc(ctypes.CDLL):
        def fcopyfile(self, source, target, state, flags):
            assert (state, flags) == (None, 0x5)  # COPYFILE_ACL and COPYFILE_XATTR, with no data and no times
            for name in os.listxattr(source):
                os.setxattr(target, name, os.getxattr(source, name))
            return 0

    move, tags = Move(home), "user.com.apple.metadata:_kMDItemUserTags"
    os.setxattr(move.index, tags, b"Red")
    mac.evict(monkeypatch)
    monkeypatch.setattr(ctypes, "CDLL", Libc)
    move.edit()
    assert move.files() == move.after and os.getxattr(move.index, tags) == b"Red"
    move.roll_back()
    assert move.files() == move.before and os.getxattr(move.index, tags) == b"Red"


def test_the_launch_agent_starts_the_gateway(home):
    file = Path(__file__).parents[2] / "deploy/local.memory-doctor.plist"
    job, log = plistlib.loads(file.read_bytes()), home.write("Library/Logs/memory-doctor.log")
    (home.mkdir(".local/bin") / "memory-doctor").symlink_to(PROGRAM)
    assert job["Label"] == file.stem
    variables = home.variables | job["EnvironmentVariables"] | {"MEMORY_DOCTOR_PORT": "0"}
    with subprocess.Popen(job["ProgramArguments"], env=variables, cwd="/", umask=job["Umask"]) as gateway:
        try:
            url = eventually(lambda: re.search(r" at (http://[\d.:]+)", log.read_text()))[1]
            assert httpx.get(f"{url}/healthz", trust_env=False).status_code == 200
        finally:
            gateway.terminate()
    # The shell has made way for the gateway, so launchd's signal reaches it.
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{url}/healthz", trust_env=False)
