import os
import sqlite3
import subprocess
import sys
import unicodedata

import pytest

import memory_doctor
from memory_doctor.checks import content
from memory_doctor.core import code as registry
from memory_doctor.errors import InvalidInput
from memory_doctor.hosts.claude_code.keys import project_key
from memory_doctor.report.excerpts import with_text
from tests.cases.hermes import Hermes
from tests.support.claude import Claude, topic
from tests.support.claude_projects import definition
from tests.support.home import codes, later, only, serious, tree_state
from tests.support.keys import KEY, vendor_keys
from tests.support.openclaw import Claw

WRITER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("PRAGMA wal_autocheckpoint = 0")
db.execute("INSERT INTO memory_index_sources VALUES ('memory/only-in-the-wal.md', 'memory', 'x')")
print(flush=True)
while sys.argv[2] == "busy":
    db.execute("INSERT INTO memory_index_chunks VALUES ('a', 'b')")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
sys.stdin.read()
"""


def test_the_python_api_gives_a_typed_report(home):
    Claw(home)
    (agent,) = memory_doctor.discover(home.environment)
    report = memory_doctor.diagnose(agent, environment=home.environment).report()
    assert (report.agent_id, report.validation.ok, report.inventory.notes.count) == ("main", True, 2)


def test_every_agent_of_a_machine_is_found_under_its_id(home):
    claude = Claude(home)
    Hermes(home)
    Claw(home, product="fased", release="early")
    Claw(home, agents={"entries": {"Main": {"default": True}, "Ops Bot": {}}})
    home.write(".openclaw-work/openclaw.json", "{}")
    home.write(".claude/agent-memory/reviewer/MEMORY.md", "Be kind.")
    home.write(claude.project / ".claude/agent-memory/reviewer/MEMORY.md", "Be strict.")
    home.write(".claude/agents/reviewer.md", definition(memory="user"))
    home.write(claude.project / ".claude/agents/reviewer.md", definition())
    service = home.service()
    assert {agent.id for agent in service.agents()} == {
        *(
            "main",
            "ops-bot",
            "openclaw-work:main",
            "fased:main",
            "hermes:default",
            "hermes:work",
            claude.agent,
        ),
        *("claude-code:user", "claude-code:agent:reviewer", f"claude-code:agent:{claude.key}:reviewer"),
    }
    assert [service.agent(name).id for name in (None, "main", "work")] == ["main", "main", "hermes:work"]
    assert not any(serious(service.diagnose(agent)) for agent in service.agents())
    with pytest.raises(InvalidInput, match="could mean"):
        service.agent("reviewer")


def test_a_long_project_key_leads_back_to_its_folder(home):
    project = home.mkdir("/".join(["🙂 folder" * 8] * 4))
    home.write(f".claude/projects/{project_key(str(project))}/memory/MEMORY.md", "A fact.")
    assert [agent.project for agent in home.service().agents()] == [None, project]


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({"MEMORY.md": "A fact.", "memory/a.md": "Another."}, "folder"),
        ({"AGENTS.md": "Rules.", "MEMORY.md": "A fact."}, "openclaw"),
        ({"MEMORY.md": "- [A](a.md)", "a.md": topic("a")}, "claude-code"),
        ({"hooks/hooks.json": '{"hooks": {}}'}, "claude-code"),
        ({"MEMORY.md": "One\n§\nTwo"}, "hermes"),
        ({"SOUL.md": "Calm.", "memories/USER.md": "Tea."}, "hermes"),
    ],
)
def test_a_bare_folder_is_recognised_and_quiet(home, files, kind):
    for name, text in files.items():
        home.write(f"copy/{name}", text)
    diagnosis = home.diagnose_path("copy")
    assert (diagnosis.agent.id, diagnosis.agent.kind, serious(diagnosis)) == ("copy", kind, set())


def test_a_plugins_hooks_are_checked(home):
    hook = {"type": "command", "command": '"${CLAUDE_PLUGIN_ROOT}/gate.mjs"'}
    home.write(
        "plugin/hooks/hooks.json",
        {"hooks": {"Stop": [{"hooks": [hook, {"type": "prompt", "prompt": "Done?"}]}]}},
    )
    diagnosis = home.diagnose_path("plugin")
    assert only(diagnosis, "hooks.script_missing").subject == "hooks.Stop[0].hooks[0]"
    assert any(
        "hooks[1]" in check.name and check.status == "skipped" for check in diagnosis.validation.checked
    )


@pytest.mark.parametrize(
    ("release", "size", "head", "loaded"),
    [("early", 30_000, 14_000, 18_000), ("current", 30_000, 14_917, 19_889)],
)
def test_openclaw_loses_the_middle(home, release, size, head, loaded):
    claw = Claw(home, release)
    claw.write("MEMORY.md", ("x" * 99 + "\n") * (size // 100 - 1) + "x" * 100)
    load = claw.diagnose().inventory.load[-1]
    assert (load.size, load.lost_from, load.loaded) == (size, head, loaded)
    assert load.lost_lines == (head // 100 + 1, (size - (loaded - head) - 1) // 100 + 1)


def test_claude_code_loses_the_tail_and_names_its_headings_only_with_content_access(home):
    claude = Claude(home)
    claude.write(
        "MEMORY.md", "<!-- not counted -->\n" + "- deploys.md\n" * 200 + f"## Billing {KEY}\n- More\n"
    )
    diagnosis = claude.diagnose()
    assert diagnosis.inventory.load[0].lost_lines == (202, 203)
    (finding,) = [f for f in with_text(diagnosis, "content").findings if f.code == "load.truncated"]
    assert (finding.line, finding.cut_headings) == (202, ["## Billing [masked]"])
    assert only(diagnosis, "load.truncated").cut_headings is None


def test_a_full_excerpt_runs_from_heading_to_heading(home):
    claw, entry = Claw(home), "## Two\n#tag\nHidden \u202e.\n```\n# code\n```"
    claw.write("MEMORY.md", f"## One\nBefore.\n{entry}\nThree\n-----\nAfter.\n")
    (finding,) = [f for f in with_text(claw.diagnose(), "full").findings if f.code == "content.invisible"]
    assert finding.excerpt == entry.replace("\u202e", "\\u202e")


@pytest.mark.parametrize("vendor", vendor_keys())
def test_each_vendors_key_is_found_once_and_never_shown(home, vendor):
    key = vendor_keys()[vendor]
    claw = Claw(home)
    for number, around in enumerate(["# A\nkey: `{}`.", "# A\n密钥是{}。", '# A\n"{}"', "Again:\n\n{}\n"]):
        claw.write(f"memory/{number}.md", around.format(key))
    diagnosis = claw.diagnose()
    assert "4 places" in only(diagnosis, "content.secret").message
    secret_part = key[17:27] if vendor == "url" else key[-12:]
    assert secret_part not in with_text(diagnosis, "full").model_dump_json()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        str.rstrip,
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_notes_as_people_save_them_give_the_same_findings(home, saved):
    claude = Claude(home)
    notes = {
        "MEMORY.md": "- [Café](<café au lait.md>)\n- [Gone](gone.md)\n- deploys.md\n",
        "café au lait.md": topic(
            "café", f"[[café]] [[nothing]]\n\n{KEY}\n\n{'<' * 7} a\nb\n{'=' * 7}\nc\n{'>' * 7} d\n"
        ),
        "stray.md": "---\nname: stray\n---\n",
    }
    seen = []
    for change in (str, saved):
        for name, text in notes.items():
            claude.write(name, change(text))
        seen.append([(f.id, f.line, f.message) for f in claude.diagnose().findings])
    assert seen[0] == seen[1] and len(seen[0]) == 6


@pytest.mark.parametrize(
    "piece", ["[", "[[a", "[a](", "`", "<!--", "a.md", "sk-", "://a:", "token:", "> ", "\0", "@", "a\n"]
)
def test_a_megabyte_of_one_piece_is_diagnosed(home, piece):
    claude = Claude(home)
    flood = piece * (1_000_000 // len(piece))
    claude.write("MEMORY.md", f"[[a]] [a](deploys.md) {flood}")
    home.write(claude.project / "CLAUDE.md", flood)
    assert "load.truncated" in codes(diagnosis := claude.diagnose()) and "check.failed" not in codes(
        diagnosis
    )


@pytest.mark.parametrize("mode", ["idle", "killed", "killed without shm", "busy"])
def test_a_live_index_is_read_with_its_wal_and_left_as_it_was(home, mode):
    claw = Claw(home)
    database = claw.index()
    with subprocess.Popen([sys.executable, "-c", WRITER, database, mode], stdin=-1, stdout=-1) as writer:
        try:
            writer.stdout.readline()
            if mode.startswith("killed"):
                writer.kill()
                writer.wait()
            if mode.endswith("shm"):
                os.unlink(f"{database}-shm")
            before = tree_state(home.path)
            diagnoses = [claw.diagnose(now=later(hours=1)) for _ in range(20 if mode == "busy" else 1)]
            after = tree_state(home.path)
        finally:
            writer.kill()
    assert set().union(*map(serious, diagnoses)) == {"backend.index.dirty"}
    assert after.keys() == before.keys() and (mode == "busy" or after == before)


def test_an_unknown_index_layout_is_skipped(home):
    claw = Claw(home, "early")
    connection = sqlite3.connect(claw.index(), isolation_level=None)
    connection.execute("ALTER TABLE files RENAME TO documents")
    connection.close()
    diagnosis = claw.diagnose()
    assert serious(diagnosis) == set()
    assert "layout" in next(check.reason for check in diagnosis.validation.checked if check.name == "index")


@pytest.mark.parametrize("state", ["no AGENTS.md", "onboarding", "emptied", "lowercase"])
def test_scaffolding_is_blocked_where_it_would_do_harm(home, state):
    claw = Claw(home, "early")
    if state == "emptied":
        claw.index()
    for note in claw.notes():
        note.unlink()
    if state == "no AGENTS.md":
        (claw.workspace / "AGENTS.md").unlink()
    claw.write({"onboarding": "BOOTSTRAP.md", "lowercase": "memory.md"}.get(state, "README.md"), "Text.")
    (proposal,) = [row for row in claw.diagnose().preview().proposals if row.would_mutate]
    assert not proposal.supported and proposal.block_reason


def test_a_config_cannot_make_the_doctor_read_or_name_what_is_not_the_agents(home):
    claw = Claw(home)
    home.write("other/MEMORY.md", KEY)
    home.write(claw.state / "agents/main/sessions/export.md", KEY)
    home.write("private/notes/a.md", "Text.")
    home.variables |= {"CANARY": "canary-value", "AWS_SECRET": "secret-value"}
    search = {
        "extraPaths": ["~/other", "../agents", "~/private/notes", "${AWS_SECRET}"],
        "model": "${CANARY}",
    }
    claw.configure(
        agents={"entries": {"main": {"default": True}, "b": {"workspace": "~/other"}}},
        memory={"search": search},
    )
    report = claw.diagnose().report()
    assert [path.markdown_files for path in report.inventory.backend.extra_paths] == [0, 0, 1, None]
    assert "[redacted:notes]" in (text := report.model_dump_json())
    assert not any(leak in text for leak in ("private", "canary-value", "secret-value"))


def test_ids_survive_moved_lines_and_only_fifty_of_a_code_are_listed(home):
    claude = Claude(home)
    links = "deploys.md\n" + "".join(f"[a](gone-{number}.md)\n" for number in range(60))
    claude.write("MEMORY.md", links)
    before = {finding.id for finding in claude.diagnose().findings}
    claude.write("MEMORY.md", "A new first line.\n" + links)
    diagnosis = claude.diagnose()
    assert {finding.id for finding in diagnosis.findings} == before
    validation = diagnosis.validation
    assert (len(validation.findings), validation.omitted, validation.summary.warnings) == (
        50,
        {"content.link_dead": 10},
        60,
    )


def test_files_beyond_the_limit_are_reported(home, monkeypatch):
    monkeypatch.setattr(memory_doctor.limits, "FILES_PER_AGENT", 3)
    claw = Claw(home)
    for number in range(5):
        claw.write(f"memory/{number}.md", f"Note {number}.")
    assert serious(claw.diagnose()) == {"scan.limit"}


def test_a_check_that_raises_is_a_finding_and_the_others_still_run(home, monkeypatch):
    claude = Claude(home)
    claude.write("MEMORY.md", "deploys.md [a](gone.md)")
    monkeypatch.setattr(content, "check_flaws", lambda notes: {}["note text"])
    diagnosis = claude.diagnose()
    assert serious(diagnosis) == {"check.failed", "content.link_dead"}
    assert "note text" not in diagnosis.report().model_dump_json()


def test_a_failure_in_the_shared_load_check_is_a_finding(home, monkeypatch):
    claude = Claude(home)
    claude.write("MEMORY.md", "deploys.md [a](gone.md)")
    monkeypatch.setattr("memory_doctor.checks.load.UNIT_NAMES", {})
    assert serious(claude.diagnose()) == {"check.failed", "content.link_dead"}


def test_a_code_cannot_be_declared_twice():
    with pytest.raises(ValueError, match="twice"):
        registry.declare("content.secret", "info", "", "")


def test_one_hosts_setting_does_not_open_another_hosts_transcripts(home):
    exports = home.write(Claw(home).state / "agents/main/qmd/sessions/export.md", KEY).parent
    claude = Claude(home)
    claude.settings(autoMemoryDirectory=str(exports))
    diagnosis = claude.diagnose()
    assert "content.secret" not in codes(diagnosis)
    assert any("transcripts" in (check.reason or "") for check in diagnosis.validation.checked)


@pytest.mark.parametrize(("given", "note"), [("", "debugging.md"), ("memory", "memory/2026-01-05.md")])
def test_no_note_under_a_path_goes_unread(home, given, note):
    home.write("copy/MEMORY.md", "A fact.")
    home.write(f"copy/{note}", KEY)
    assert serious(home.diagnose_path(f"copy/{given}")) == {"content.secret"}


@pytest.mark.parametrize("folder", ["notes", "\ud800\0"])
def test_a_custom_folder_that_no_project_uses_is_an_agent(home, folder):
    home.write(".claude/settings.json", {"autoMemoryDirectory": f"~/{folder}"})
    home.write("notes/MEMORY.md", "A fact.\n" * 300)
    assert serious(home.diagnose("claude-code:user:memory")) == (
        {"load.truncated"} if folder == "notes" else set()
    )


def test_a_key_in_a_files_name_is_masked(home):
    claw = Claw(home)
    claw.index()
    claw.write(f"memory/{KEY}.md", b"\xff")
    assert KEY[20:40] not in claw.diagnose().report().model_dump_json()


def test_a_key_in_a_setting_or_in_the_name_of_a_script_or_import_is_masked(home):
    claude, hermes, claw = Claude(home), Hermes(home), Claw(home, "middle")
    claude.hook(str(home.write(claude.project / f"{KEY}.sh", "#!/bin/sh\n")))
    home.write(claude.project / "CLAUDE.md", f"@{home.write(claude.project / f'{KEY}.env').name}\n")
    hermes.configure(f"memory: {{provider: {KEY}}}")
    diagnoses = [claude.diagnose(), hermes.diagnose()]
    claw.use_qmd(paths=[{"path": "notes", "name": KEY}])
    diagnoses.append(claw.diagnose())
    for setting in ({"memory": {"search": {"model": KEY}}}, {"plugins": {"slots": {"memory": KEY}}}):
        claw.configure(**setting)
        diagnoses.append(claw.diagnose())
    for diagnosis in diagnoses:
        report = diagnosis.report().model_dump_json()
        assert "[masked]" in report and KEY[20:40] not in report


def test_a_broken_config_allows_no_scaffolding_in_a_guessed_workspace(home):
    claw = Claw(home)
    (claw.workspace / "MEMORY.md").unlink()
    home.write(claw.state / "openclaw.json", "{")
    assert claw.diagnose().proposals.supported == []
