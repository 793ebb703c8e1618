"""Git's changes are git's, in real repositories."""

import json
import os
import shutil
import subprocess

import pytest

from gateway.models.changes import Files
from tests.cases.codex import Codex
from tests.support.claude import Claude
from tests.support.gateway import Gateway
from tests.support.openclaw import Claw


def rules(topic):
    return "".join(f"- The {topic * n} rule is binding on {topic}.\n" for n in range(1, 40))


class Repository:
    """A Claude Code project whose branch `other` rewrites CLAUDE.md and adds a rule."""

    def __init__(self, home):
        self.home, self.claude = home, Claude(home)
        self.folder, self.file = self.claude.project, self.claude.project / "CLAUDE.md"
        self.git("init", "-b", "main")
        self.commit({"CLAUDE.md": rules("tea")})
        self.git("switch", "-c", "other")
        self.commit({"CLAUDE.md": "Pay on time.\n", ".claude/rules/payments.md": rules("pay")})
        self.git("switch", "main")
        self.snapshot()

    def git(self, *words, check=True):
        who = ("-c", "user.name=T", "-c", "user.email=t@example.test", "-c", "protocol.file.allow=always")
        return subprocess.run(
            ["git", *who, *map(str, words)],
            cwd=self.folder,
            env=self.home.variables,
            capture_output=True,
            check=check,
        )

    def commit(self, files):
        for name, text in files.items():
            self.home.write(self.folder / name, text)
        self.git("add", "-A")
        self.git("commit", "-m", "A change")

    def snapshot(self):
        service = self.home.service()
        service.snapshot(service.agent(self.claude.agent))

    def found(self):
        """The history's findings, which must be the same before and after a snapshot."""
        before = history_findings(self.claude.diagnose())
        self.snapshot()
        assert history_findings(self.claude.diagnose()) == before
        return before


def history_findings(diagnosis):
    return [(each.code, each.severity) for each in diagnosis.findings if each.area in ("history", "check")]


WIPED = [("history.shrunk", "warn")]


@pytest.fixture
def repo(home):
    return Repository(home)


@pytest.mark.parametrize("setting", [None, "index.version=4", "core.autocrlf=true", "gc"])
@pytest.mark.parametrize("copies", [True, False])
def test_switching_to_a_branch_and_back_is_quiet_and_needs_no_review(repo, setting, copies):
    repo.home.configure(f"[monitor]\nkeep_copies = {str(copies).lower()}\n")
    if setting == "gc":
        repo.git("gc")
    elif setting:
        repo.git("config", *setting.split("="))
        (repo.folder / ".git/index").unlink()
        repo.git("reset", "--hard")
    for branch in ("other", "main", "other", "main"):
        repo.git("switch", branch)
        assert repo.found() == [] and not repo.claude.diagnose().history.unreviewed
    service = repo.home.service()
    newest = service.changes([Files(service.agent(repo.claude.agent))]).items[0]
    assert (newest.by, newest.reviewed, newest.loss) == ("git", True, False)


def test_a_pull_and_a_rebase_that_stops_at_a_conflict_are_quiet(repo):
    repo.commit({"CLAUDE.md": rules("tea") + "One more.\n"})
    repo.git("switch", "other")
    assert repo.found() == []
    assert repo.git("rebase", "main", check=False).returncode and repo.found() == []
    repo.git("rebase", "--abort")
    repo.git("switch", "-c", "behind", "main~1")
    assert repo.found() == []
    repo.git("pull", "--ff-only", ".", "other")
    assert repo.found() == []


def test_a_rule_that_was_seen_only_before_its_commit_leaves_with_its_branch(repo):
    repo.git("switch", "-c", "new")
    repo.home.write(repo.folder / ".claude/rules/new.md", rules("new"))
    repo.snapshot()
    repo.commit({})
    repo.git("switch", "main")
    assert repo.found() == []


def test_an_edit_just_after_a_switch_loses_only_what_the_edit_took(repo):
    repo.git("switch", "other")
    repo.file.write_text("Pay on time.\nAnd in full.\n")
    assert repo.found() == []


def test_an_edit_that_comes_back_from_the_stash_is_no_rollback(repo):
    repo.file.write_text(rules("tea").replace("The tea rule is binding on tea", "Drink coffee"))
    assert repo.found() == [("history.lines_lost", "info")]
    repo.git("stash")
    assert repo.found() == []
    repo.git("stash", "pop")
    assert repo.found() == [("history.lines_lost", "info")]


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_rule_that_a_sparse_checkout_leaves_out_is_not_lost(repo, index):
    repo.git("switch", "other")
    repo.snapshot()
    repo.git("sparse-checkout", "set", index, "src")
    assert not (repo.folder / ".claude").exists() and repo.found() == []


def test_a_file_of_which_git_has_only_the_name_can_be_wiped(repo):
    rule = repo.home.write(repo.folder / ".claude/rules/new.md", rules("new"))
    repo.snapshot()
    repo.git("add", "--intent-to-add", rule)
    rule.write_text("")
    assert repo.found() == WIPED


def test_an_uncommitted_wipe_warns_until_it_is_committed(repo):
    repo.file.write_text("")
    assert repo.found() == WIPED
    repo.commit({})
    assert repo.found() == [] and not repo.claude.diagnose().options.baseline.reviewed


@pytest.mark.parametrize("name", ["CLAUDE.md", "CLAUDE.local.md"])
def test_a_deletion_that_is_not_gits_is_listed(repo, name):
    repo.home.write(repo.folder / "CLAUDE.local.md", rules("mine"))
    repo.snapshot()
    (repo.folder / name).unlink()
    assert repo.found() == [("history.note_missing", "info")]


def test_a_protected_file_warns_of_gits_change_too_while_it_differs(repo):
    repo.home.configure('protect = ["CLAUDE.md"]')
    repo.git("switch", "other")
    assert repo.found() == [("history.protected_changed", "warn")]
    repo.git("switch", "main")
    assert repo.found() == []


def test_a_backup_job_that_commits_a_wipe_excuses_nothing(repo):
    claw, service = Claw(repo.home), repo.home.service()
    repo.folder = claw.workspace
    repo.git("init")
    repo.commit({"MEMORY.md": rules("tea"), "SOUL.md": rules("soul")})
    service.snapshot(service.agent("main"))
    repo.commit({"MEMORY.md": "", "SOUL.md": ""})
    assert history_findings(claw.diagnose()) == [("history.shrunk", "error"), *WIPED]


def test_a_subagents_memory_follows_a_branch_but_a_committed_wipe_of_it_is_an_accident(repo):
    name, service = ".claude/agent-memory/rev/MEMORY.md", repo.home.service()
    repo.commit({name: rules("old")})
    repo.git("switch", "-c", "learnt")
    repo.commit({name: rules("old") + rules("new")})
    agent = next(each for each in service.agents() if each.workspace.name == "rev")
    service.snapshot(agent)
    repo.git("switch", "main")
    assert history_findings(service.diagnose(agent)) == []
    service.snapshot(agent)
    repo.commit({name: ""})
    assert history_findings(service.diagnose(agent)) == [("history.shrunk", "error")]


@pytest.mark.parametrize("how", ["staged after a switch", "committed before a switch"])
def test_a_switch_that_did_not_write_a_subagents_memory_excuses_no_accident(repo, how):
    name, service = ".claude/agent-memory/rev/MEMORY.md", repo.home.service()
    repo.commit({name: rules("old")})
    agent = next(each for each in service.agents() if each.workspace.name == "rev")
    service.snapshot(agent)
    if how == "staged after a switch":
        repo.git("switch", "-c", "new")
        later = (repo.folder / ".git/logs/HEAD").stat().st_mtime + 1
        os.utime(repo.home.write(repo.folder / name, "Junk.\n"), (later, later))
        repo.git("add", "-A")
    else:
        repo.commit({name: ""})
        repo.git("switch", "-c", "new")
    severity = "warn" if how == "staged after a switch" else "error"
    assert history_findings(service.diagnose(agent)) == [("history.shrunk", severity)]


@pytest.mark.parametrize("where", ["tree", "code/my_app/.trees/one"])
@pytest.mark.parametrize("kind", ["codex", "claude-code"])
def test_a_worktree_that_comes_and_goes_is_quiet(repo, kind, where):
    Codex(repo.home)
    repo.commit({"AGENTS.md": rules("all")})
    tree, service = repo.home / where, repo.home.service()
    repo.git("worktree", "add", tree)
    for agent in service.agents_starting_in(kind, tree):
        service.record_turn(agent)
    repo.git("worktree", "remove", tree)
    assert [found for agent in service.agents() for found in history_findings(service.diagnose(agent))] == []


def test_a_deleted_project_is_information(repo):
    Codex(repo.home)
    repo.commit({"AGENTS.md": rules("all")})
    service = repo.home.service()
    for agent in service.agents_starting_in("codex", repo.folder):
        service.record_turn(agent)
    shutil.rmtree(repo.folder)
    found = [each for agent in service.agents() for each in history_findings(service.diagnose(agent))]
    assert found == [("history.agent_missing", "info")]


def test_no_program_runs_and_every_surface_agrees_without_git_on_the_path(repo):
    repo.git("switch", "other")
    trap = repo.home.write("trap.sh", f"#!/bin/sh\ntouch {repo.home.path}/ran\n", mode=0o755)
    repo.home.write(repo.folder / ".gitattributes", "* filter=x\n")
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge"):
        repo.git("config", key, trap)
    local = json.loads(
        repo.home.run("doctor", "--json", "--agent", repo.claude.agent, PATH="/nowhere").stdout
    )
    with Gateway(repo.home) as gateway:
        remote = gateway.call("validate", agentId=repo.claude.agent)
    assert local["reports"][0]["validation"]["findings"] == remote["findings"] == []
    assert not (repo.home / "ran").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("garbage", "damaged"), ("cut", "damaged"), ("split", "split"), ("fifo", "EINVAL"), ("huge", "EFBIG")],
)
def test_an_index_that_gives_no_answer_is_named_and_the_loss_is_kept(repo, fault, cause):
    repo.git("switch", "other")
    index = repo.folder / ".git/index"
    if fault == "split":
        repo.git("update-index", "--split-index")
    elif fault == "fifo":
        index.unlink(), os.mkfifo(index)
    elif fault == "garbage":
        index.write_bytes(b"DIRC" + b"\xff" * 200)
    else:
        os.truncate(index, 70 if fault == "cut" else 2**30)
    diagnosis = repo.claude.diagnose()
    assert any(cause in (each.reason or "") for each in diagnosis.validation.checked if "git" in each.name)
    assert history_findings(diagnosis) == WIPED


@pytest.mark.parametrize("form", ["shallow", "submodule", "sparse", "another user's"])
def test_other_kinds_of_checkout_get_the_same_answers(repo, form):
    origin = repo.folder.rename(repo.home / "origin")
    repo.folder = repo.home.mkdir("code")
    if form == "submodule":
        repo.git("init")
        repo.git("submodule", "add", origin, "my_app")
    else:
        repo.git("clone", "--depth=1", "--no-single-branch", f"file://{origin}", "my_app")
    repo.folder = repo.claude.project
    if form == "sparse":
        repo.git("sparse-checkout", "set", "--sparse-index", "src")
    repo.snapshot()
    repo.git("switch", "other")
    if form == "another user's" and os.geteuid() == 0:
        subprocess.run(["chown", "-R", "12345", repo.folder / ".git"], check=True)
    assert repo.found() == []
    repo.file.write_text("")
    assert repo.found() == WIPED


@pytest.mark.parametrize("is_recorded", [False, True])
def test_after_a_switch_and_an_edit_review_shows_and_reverts_only_the_edit(home, is_recorded):
    repository = Repository(home)
    repository.git("switch", "other")
    repository.file.write_text("Pay on time.\nPay in cash.\n")
    if is_recorded:
        repository.snapshot()
    (item,) = json.loads(home.run("review", repository.file, "--json").stdout)["items"]
    assert (item["linesAdded"], item["linesRemoved"]) == (1, 0)
    assert home.run("review", repository.file, "--revert").returncode == 0
    assert repository.git("status", "--porcelain").stdout == b""
