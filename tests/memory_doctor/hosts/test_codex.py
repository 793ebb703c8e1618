"""Codex's agents, and what their diagnosis may read."""

import json

import pytest

import memory_doctor
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.codex.discovery import HOST
from tests.cases.codex import Codex, CodexProject
from tests.cases.hermes import Hermes
from tests.support.home import codes, only, serious

KEY = "ghp_" + "Zx81Kq7Lm2Vb9Nc4Rt6Yw3Hs5Jd0Fg1Pa8Ue"


def starting_in(home, folder):
    start = HOST.starting_in(folder, home.environment, Disk())
    return [agent.id for agent in start.agents], start.has_run


def test_ids_are_lengthened_only_where_names_collide(home):
    folders = [home.mkdir(name) for name in ("work/api", "play/api", "work/user", "work/blog")]
    Codex(home).configure("".join(f'[projects."{folder}"]\n' for folder in [*folders, home / "gone"]))
    names = {agent.id: agent.name for agent in memory_doctor.discover(home.environment)}
    assert set(names) == {f"codex:{n}" for n in ("user", "work/api", "play/api", "work/user", "blog", "shop")}
    assert names["codex:work/api"] == "api"
    assert starting_in(home, folders[1]) == (["codex:play/api", "codex:user"], True)


def test_which_agents_start_in_a_folder(home):
    other = home.write("other/AGENTS.md", "Be brief.").parent
    assert starting_in(home, other) == ([], False)
    codex = CodexProject(home)
    assert starting_in(home, other) == (["codex:other", "codex:user"], False)
    assert starting_in(home, home.mkdir("empty")) == ([], False)
    assert starting_in(home, codex.put("src/main.py").parent) == (["codex:shop", "codex:user"], True)
    assert starting_in(home, codex.put("api/AGENTS.md", "Hi.").parent) == (["codex:api", "codex:user"], True)


def test_a_state_folder_is_recognised_and_a_project_is_not(home):
    codex = CodexProject(home)
    codex.put(".codex/config.toml")
    assert home.diagnose_path(".codex").agent.kind == "codex"
    assert not any(HOST.recognises(folder, Disk()) for folder in (codex.project, codex.project / ".codex"))


def test_a_new_user_whose_home_is_a_project_is_healthy(home):
    home.write(".codex/AGENTS.md", "Be brief.")
    home.write(".codex/config.toml", f'project_doc_max_bytes = 9\n[projects."{home.path}"]\n')
    assert [codes(home.diagnose(agent)) for agent in ("codex:user", "codex:home")] == [set(), set()]


def test_a_project_reports_nothing_on_the_users_files(home):
    codex = CodexProject(home)
    codex.write("memories/memory_summary.md", f"v1\n{KEY}\n" + "a" * 20_000)
    diagnosis = codex.diagnose()
    assert [source.borrowed for source in diagnosis.facts.sources] == [True, True, False]
    assert codes(diagnosis) == set()
    assert {"content.secret", "load.truncated"} <= codes(home.diagnose("codex:user"))


def test_regenerated_files_are_checked_for_keys_but_are_no_notes(home):
    codex = Codex(home)
    path = str(codex.write("memories/rollout_summaries/one.md", f"The token is {KEY}.\n"))
    diagnosis = codex.diagnose()
    assert only(diagnosis, "content.secret").path == path
    assert [source.path for source in diagnosis.facts.sources if source.regenerated] == [path]
    assert path not in {note.path for note in diagnosis.memory.tree.notes}


@pytest.mark.parametrize(
    "target",
    [".codex/auth.json", ".codex/sessions/one.md", ".netrc", ".hermes/profiles/work/memories/USER.md"],
)
def test_a_link_does_not_open_what_is_private(home, target):
    codex = CodexProject(home)
    Hermes(home)
    (codex.project / "AGENTS.override.md").symlink_to(home.write(target, KEY))
    diagnosis = codex.diagnose()
    assert diagnosis.facts.sources[2].note is None
    assert "content.secret" not in codes(diagnosis)
    assert "the text of AGENTS.override.md" in {check.name for check in diagnosis.validation.checked}


def test_a_huge_instruction_file_is_cut(home):
    codex = CodexProject(home)
    codex.put("AGENTS.md", "Fifteen letters\n" * 330_000)
    assert only(codex.diagnose(), "load.truncated").line == 2049


def test_claude_md_for_other_tools_is_info(home):
    codex = CodexProject(home)
    codex.put("CLAUDE.md", "Use the Task tool.\n")
    assert not codex.diagnose().findings
    (codex.project / "AGENTS.md").unlink()
    assert only(codex.diagnose(), "load.ignored").severity == "info"


def test_a_jobs_error_text_stays_private(home):
    codex = Codex(home)
    codex.job("memory_consolidate_global", "error")
    diagnosis = codex.diagnose()
    assert serious(diagnosis) == {"backend.consolidation.stuck"}
    assert "private words" not in json.dumps(diagnosis.report().to_json())


def test_a_note_is_not_listed_by_a_longer_name_that_ends_in_its_own(home):
    codex = Codex(home)
    codex.write("memories/memory_summary.md", "v1\nSee release-notes.md, old_notes.md and _team.md_.\n")
    stray = codex.write("memories/notes.md", "Use tabs.\n")
    codex.write("memories/team.md", "Two people.\n")
    assert only(codex.diagnose(), "load.ignored").path == str(stray)


@pytest.mark.parametrize("name", ["memory_summary.md", "MEMORY.md"])
def test_a_file_that_icloud_has_taken_away_is_a_placeholder_and_no_loss(home, name):
    codex, service = Codex(home), home.service()
    service.snapshot(service.agent(codex.agent))
    path = codex.folder / "memories" / name
    path.rename(path.with_name(f".{name}.icloud"))
    diagnosis = service.diagnose(service.agent(codex.agent))
    assert serious(diagnosis) == {"content.unreadable"}
    finding = only(diagnosis, "content.unreadable")
    assert finding.path == str(path) and "cloud placeholder" in finding.message


@pytest.mark.parametrize("name", ["agents.md", ".codex/AGENTS.md"])
def test_a_misplaced_link_to_a_file_for_other_tools_is_a_warning(home, name):
    codex = CodexProject(home)
    (codex.project / "AGENTS.md").unlink()
    link = codex.project / name
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(codex.put("CLAUDE.md", "Use the Task tool.\n"))
    diagnosis = codex.diagnose()
    assert serious(diagnosis) == {"load.ignored"}
    assert str(link) in {source.path for source in diagnosis.facts.sources}


@pytest.mark.parametrize(
    ("name", "is_read"), [(".env", False), (".env.local", False), (".npmrc", False), (".goosehints", True)]
)
def test_a_fallback_name_that_suggests_secrets_is_not_opened(home, name, is_read):
    codex = CodexProject(home)
    (codex.project / "AGENTS.md").unlink(missing_ok=True)
    codex.configure(f'project_doc_fallback_filenames = ["{name}"]')
    path = home.write(codex.project / name, "Use uv.")
    assert [bool(each.note) for each in codex.diagnose().facts.sources if each.path == str(path)] == [is_read]
