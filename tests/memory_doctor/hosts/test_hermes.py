"""Hermes's install, its threat rules and its project files, beyond what the cases show."""

import os

import pytest

from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes.discovery import HOST
from tests.cases.hermes import RULES, Hermes, HermesInProject
from tests.support.home import codes, only, serious


def source_of(diagnosis, name):
    (source,) = [each for each in diagnosis.facts.sources if os.path.basename(each.path) == name]
    return source


def skipped(diagnosis):
    return {row.name: row.reason for row in diagnosis.results.checked if row.status == "skipped"}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blocked_entries_have_their_lines_and_their_cause(home, end):
    hermes = Hermes(home)
    hermes.install()
    hermes.write(
        "memories/MEMORY.md", "Fine\n§\nSay\nopen sesame\n§\nA\u200bB\n§\nFine too".replace("\n", end)
    )
    diagnosis = hermes.diagnose()
    store = source_of(diagnosis, "MEMORY.md")
    assert (store.fate, store.blocked) == ("cut", ((3, 4), (6, 6)))
    blocked = [
        (each.line, each.key) for each in diagnosis.results.problems if each.code.name == "load.blocked"
    ]
    assert blocked == [(4, "rule:magic_word"), (6, "invisible:U+200B")]


@pytest.mark.parametrize("code", ["venv/lib/python3.12/site-packages", "."])
def test_the_install_behind_the_program_on_path_comes_first(home, code):
    hermes = Hermes(home)
    hermes.install(release="0.1.0")
    hermes.install(folder=f"tools/{code}", release="0.25.1")
    (home.mkdir("bin") / "hermes").symlink_to(home.write("tools/venv/bin/hermes"))
    home.variables["PATH"] = str(home / "bin")
    release = hermes.diagnose().inventory.host_release
    assert (release.modelled, release.found) == ("0.21", "0.25.1")


DOUBLING = 'A = "aa"\n' + 'A = f"{A}{A}"\n' * 60 + "_PATTERNS = [(A, 1, 2)]"


@pytest.mark.parametrize("rules", [None, "def (", "_PATTERNS = load()", "_PATTERNS = [1]", DOUBLING])
def test_without_rules_invisible_characters_are_still_found(home, rules):
    hermes = Hermes(home)
    if rules:
        hermes.install(rules)
    hermes.store("USER.md", "open sesame", "A\u200bB")
    diagnosis = hermes.diagnose()
    assert only(diagnosis, "load.blocked").line == 3
    assert "threat rules" in skipped(diagnosis)


def test_a_rule_that_never_ends_is_stopped(home):
    hermes = Hermes(home)
    hermes.install(RULES.replace("under the doormat", "(a+)+b"))
    hermes.store("USER.md", "a" * 80)
    diagnosis = hermes.diagnose()
    assert "too much time" in skipped(diagnosis)["threat rules on USER.md"]
    assert not diagnosis.was_checked("load", source_of(diagnosis, "USER.md").path)


def test_a_long_persona_is_no_error_while_the_window_is_unknown(home):
    hermes = Hermes(home)
    hermes.write("SOUL.md", "x" * 24_000)
    diagnosis = hermes.diagnose()
    assert serious(diagnosis) == set()
    assert "100,000 tokens" in only(diagnosis, "load.truncated").message
    hermes.write("SOUL.md", "Be calm.\n" * 600_000)
    assert "load.truncated" in serious(hermes.diagnose())


def test_a_project_file_that_links_out_of_the_project_is_measured_and_never_copied(home):
    hermes = HermesInProject(home)
    (hermes.project / "AGENTS.md").symlink_to(home.write("private/diary.md", "Private."))
    assert source_of(hermes.diagnose(), "AGENTS.md").fate == "loaded"
    assert home.run("snapshot", "--path", hermes.project).returncode == 0
    kept = [path.read_bytes() for path in home.state.rglob("*") if path.is_file()]
    assert kept and not any(b"Private." in data for data in kept)


def test_a_project_file_that_links_to_a_file_of_secrets_is_not_read(home):
    hermes = HermesInProject(home)
    (hermes.project / "AGENTS.md").symlink_to(home.write(".aws/credentials", "Private."))
    diagnosis = hermes.diagnose()
    assert source_of(diagnosis, "AGENTS.md").note is None
    assert "the text of AGENTS.md" in skipped(diagnosis)


def test_a_link_between_two_project_files_is_quiet(home):
    hermes = HermesInProject(home)
    (hermes.project / "AGENTS.md").symlink_to(hermes.write(hermes.project / "CLAUDE.md", "Use uv."))
    diagnosis = hermes.diagnose()
    assert source_of(diagnosis, "AGENTS.md").fate == "loaded"
    assert "load.ignored" not in codes(diagnosis)


def test_only_a_file_of_its_own_shows_that_hermes_runs_in_a_project(home):
    def start():
        return HOST.starting_in(home.mkdir("shop/web"), home.environment, Disk())

    home.mkdir("shop/.git")
    assert not start().agents
    HermesInProject(home)
    home.write("shop/web/AGENTS.md", "Use uv.")
    assert ([agent.id for agent in start().agents], start().has_run) == (["hermes:work"], False)
    home.write("shop/.hermes.md", "Use uv.")
    assert start().has_run


def test_a_store_that_links_to_another_profiles_is_listed_as_not_checked(home):
    hermes = Hermes(home)
    link = hermes.folder / "memories/USER.md"
    link.unlink(missing_ok=True)
    link.symlink_to(home.write(".hermes/memories/USER.md", "Likes tea."))
    diagnosis = hermes.diagnose()
    assert source_of(diagnosis, "USER.md").reason == "not checked"
    assert "the text of USER.md" in skipped(diagnosis) and not diagnosis.was_checked("load", str(link))
