"""`review`, through the real command, and on a real terminal for its keys."""

import json
import shutil

import pytest

from tests.memory_doctor.cures.test_losses import copy_path, sentences, snapshot
from tests.support.claude import Claude, topic
from tests.support.claude_projects import git, repository
from tests.support.home import codes, tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw
from tests.support.terminal import Terminal
from tests.support.versions import kept_texts

A, B, C = ("".join(sentences(6, seed)) for seed in (1, 2, 3))
ROW = "- [Deploys](deploys.md) — when they go out\n"


@pytest.fixture
def claw(home):
    return Claw(home)


def changed(claw, name, *texts):
    """Give a file these texts in turn, with a snapshot after each. None removes it."""
    for text in texts:
        (claw.workspace / name).unlink() if text is None else claw.write(name, text)
        snapshot(claw.home)
    return claw.workspace / name


def items(home, *arguments):
    done = home.run("review", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["items"]


def names(home, *arguments):
    return [each["path"].rpartition("/")[2] for each in items(home, *arguments)]


def open_findings(agent):
    return {each.id: each.severity for each in agent.diagnose().findings if each.area == "history"}


def undo(home):
    done = home.run("undo", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr


def summarised(home):
    claude = Claude(home)
    claude.write("deploys.md", topic("deploy-days") + A + B + C)
    return (
        claude,
        lambda: claude.write("deploys.md", topic("deploy-days") + "Done, and live since May.\n"),
        A[:20],
    )


def deleted_with_its_row(home):
    claude = Claude(home)
    note, _ = (
        claude.write("wrong.md", topic("wrong", A)),
        claude.write("MEMORY.md", f"{ROW}- [Wrong](wrong.md)\n"),
    )
    return claude, lambda: (note.unlink(), claude.write("MEMORY.md", ROW)), "-- [Wrong](wrong.md)"


def cleared_out(home):
    claude = Claude(home)
    notes = [claude.write(f"old{n}.md", topic(f"old{n}", "".join(sentences(3, 10 + n)))) for n in range(38)]
    claude.write("MEMORY.md", ROW + "".join(f"- [Old]({each.name})\n" for each in notes))
    return claude, lambda: ([each.unlink() for each in notes], claude.write("MEMORY.md", ROW)), "39 files:"


def comments_dropped(home):
    claw, block = Claw(home), "# Runbook\n\n```sh\n{}make migrate\n```\n"
    comments = "".join(
        f"# Never run this {when}\n" for when in ("on Fridays", "twice", "as root", "without a backup")
    )
    claw.write("memory/runbook.md", block.format(comments))
    return claw, lambda: claw.write("memory/runbook.md", block.format("")), "-# Never run this as root"


def rule_inverted(home):
    claw = Claw(home)
    claw.write("SOUL.md", "Be kind.\nTo customers, never promise refunds.\n")
    return (
        claw,
        lambda: claw.write("SOUL.md", "Be kind.\nTo customers, always promise refunds.\n"),
        "+To customers, always",
    )


def import_dropped(home):
    claude = Claude(home)
    home.write(claude.project / "docs/rules.md", A)
    rules = home.write(claude.project / "CLAUDE.md", "Be brief.\n@docs/rules.md\n")
    return claude, lambda: rules.write_text("Be brief.\n"), "-@docs/rules.md"


@pytest.mark.parametrize(
    "scene", [summarised, deleted_with_its_row, cleared_out, comments_dropped, rule_inverted, import_dropped]
)
def test_a_change_that_may_be_meant_is_information_which_one_key_ends(home, scene):
    agent, change, words = scene(home)
    snapshot(home)
    change()
    snapshot(home)
    before = open_findings(agent)
    assert set(before.values()) == {"info"}
    with Terminal(home, "review") as terminal:
        assert words in terminal.answer("k")
        assert "All is reviewed." in terminal.end()
    assert not open_findings(agent)
    undo(home)
    assert open_findings(agent) == before


def test_under_protect_the_inverted_rule_warns_until_it_is_reverted(home):
    claw, change, _ = rule_inverted(home)
    home.configure('protect = ["SOUL.md"]\n')
    snapshot(home)
    soul = change()
    assert "warn" in open_findings(claw).values()
    with Terminal(home, "review") as terminal:
        assert "(protected)" in terminal.answer("r")
        terminal.end()
    assert "never" in soul.read_text() and not open_findings(claw)


def test_away_from_a_terminal_it_shows_accidents_first_masks_keys_and_writes_nothing(home, claw):
    claw.write("memory/back.md", C)
    changed(claw, "memory/a.md", A, A + B, sentences(1, 9)[0] + A)
    changed(claw, "memory/back.md", C + "\n", C)
    claw.write("memory/new.md", f"Deploy with {KEY} \x1b[2J\n")
    claw.write("MEMORY.md", "")
    before = tree_state(home.path.parent)
    shown, listed = home.run("review").stdout, items(home)
    assert tree_state(home.path.parent) == before
    assert [(each["path"], each["change"], each["linesAdded"], each["linesRemoved"]) for each in listed] == [
        (str(claw.workspace / "MEMORY.md"), "edited", 0, 3),
        (str(claw.workspace / "memory/a.md"), "edited", 1, 0),
        (str(claw.workspace / "memory/new.md"), "added", 1, 0),
    ]
    assert {name for each in listed for name in each["findingIds"]} == open_findings(claw).keys()
    assert shown.index("(accident: wiped)") < shown.index("and lost again:\n" + "-" + B.splitlines()[0])
    assert "Deploy with" in shown and KEY not in shown and "\x1b" not in shown
    assert home.shell(shown.splitlines()[-1][2:]).returncode == 0
    assert "Nothing has changed since the last review." in home.run("review").stdout


def test_each_key_does_what_it_says_and_each_undo_takes_back_one_answer(home, claw):
    texts = {name: "".join(sentences(8, seed)) for seed, name in enumerate("abcde", 20)}
    paths = {name: claw.write(f"memory/{name}.md", text) for name, text in texts.items()}
    snapshot(home)
    edited = {name: text[: len(text) // 2] + sentences(1, ord(name))[0] for name, text in texts.items()}
    for name, text in edited.items():
        paths[name].write_text(text)
    before = open_findings(claw)
    with Terminal(home, "review") as terminal:
        terminal.answer("x?")
        assert "keep: the change stays" in terminal.answer("r")
        terminal.answer("p")
        terminal.answer("s")
        assert "(4/5)" in terminal.answer("a")
        assert "Still to review: 1 changed file." in terminal.end()
    assert paths["a"].read_text() == texts["a"] and edited["a"].encode() in kept_texts(home)["memory/a.md"]
    assert set(paths["b"].read_text().splitlines()) == {*texts["b"].splitlines(), *edited["b"].splitlines()}
    assert names(home) == ["c.md"] and len(open_findings(claw)) == 1
    for expected in (
        ["c.md", "d.md", "e.md"],
        ["b.md", "c.md", "d.md", "e.md"],
        [f"{n}.md" for n in "abcde"],
    ):
        undo(home)
        assert names(home) == expected
    assert {name: path.read_text() for name, path in paths.items()} == edited
    assert open_findings(claw) == before
    assert "nothing to undo" in home.run("undo", "--yes").stderr
    assert home.run("audit", "verify").returncode == 0


@pytest.mark.parametrize("key", ["q", "\x04"])
def test_quitting_leaves_all_as_it_is(home, claw, key):
    changed(claw, "memory/a.md", A, B)
    with Terminal(home, "review") as terminal:
        terminal.answer(key)
        terminal.end()
    assert names(home) == ["a.md"]


@pytest.mark.parametrize("key", "krpa")
def test_a_file_that_changes_while_it_is_asked_about_is_shown_again(home, claw, key):
    path = changed(claw, "memory/a.md", A, B)
    with Terminal(home, "review") as terminal:
        terminal.until()
        path.write_text(B + C)
        terminal.type(key * 2)
        again = terminal.answer("s")
        assert "has changed while you were asked" in again and f"+{C.splitlines()[0]}" in again
        terminal.end()
    assert path.read_text() == B + C and names(home) == ["a.md"]


def test_one_of_many_files_gets_an_answer_of_its_own(home, claw):
    notes = [claw.write(f"memory/n{n}.md", "".join(sentences(4, 30 + n))) for n in range(7)]
    snapshot(home)
    for note in notes:
        note.unlink()
    with Terminal(home, "review") as terminal:
        assert sentences(1, 30)[0] not in terminal.answer("d")
        assert sentences(1, 30)[0] in terminal.answer("e")
        assert "(1/7)" in terminal.answer("p")
        terminal.answer("a")
        assert "All is reviewed." in terminal.end()
    assert [each for each in notes if each.exists()] == notes[:1] and not open_findings(claw)


def test_putting_back_asks_before_it_changes_a_file_that_was_not_shown(home):
    claude, change, _ = deleted_with_its_row(home)
    snapshot(home)
    change()
    with Terminal(home, "review", claude.memory / "wrong.md") as terminal:
        terminal.answer("p")
        assert "+- [Wrong](wrong.md)" in terminal.answer("n", "[y/n] ")
        terminal.answer("p")
        assert not (claude.memory / "wrong.md").exists()
        terminal.answer("y", "[y/n] ")
        terminal.end()
    assert (claude.memory / "wrong.md").exists() and not items(home)


@pytest.mark.parametrize("text", [A, ""])
def test_reverting_a_new_file_removes_it_until_that_is_undone(home, claw, text):
    snapshot(home)
    path = home.write(claw.workspace / "memory/caf\udce9.md", text, 0o640)
    assert home.run("review", "--revert").returncode == 0
    assert sorted(each.name for each in path.parent.iterdir()) == ["2026-01-05.md"]
    assert not items(home) and not open_findings(claw)
    undo(home)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (text, 0o640)
    assert [each["change"] for each in items(home)] == ["added"]


def test_a_file_that_has_only_begun_to_load_is_not_removed(home):
    claude = Claude(home)
    older, rules = (
        home.write(claude.project / "docs/rules.md", A),
        home.write(claude.project / "CLAUDE.md", B),
    )
    home.run("snapshot")
    rules.write_text(B + "@docs/rules.md\n")
    done = home.run("review", "--revert")
    assert (done.returncode, "only begun to load" in done.stderr) == (1, True)
    assert (older.read_text(), rules.read_text()) == (A, B)


def test_an_undone_revert_is_a_loss_again_although_git_had_settled_the_file(home):
    claude = Claude(home)
    rules = home.write(claude.project / "CLAUDE.md", A + B)
    repository(home, claude.project)
    git(home, claude.project, "add", ".")
    snapshot(home)
    rules.write_text(A)
    before = open_findings(claude)
    for command in (("review", "--revert"), ("fix", *before, "--yes")):
        assert home.run(*command).returncode == 0
        assert rules.read_text() == A + B
        undo(home)
        assert before and open_findings(claude) == before


@pytest.mark.parametrize("flag", ["--keep", "--revert"])
def test_a_gone_agent_is_an_item(home, flag):
    claude = Claude(home)
    snapshot(home)
    shutil.rmtree(claude.memory.parent)
    (item,) = items(home)
    assert (item["gone"], item["change"], item["path"]) == (True, "removed", str(claude.memory))
    assert "1 gone agent" in home.run("review", flag).stdout
    assert not items(home) and claude.memory.exists() == (flag == "--revert")
    undo(home)
    assert [each["findingIds"] for each in items(home)] == [item["findingIds"]]


def test_a_project_covers_its_own_agents_and_a_shared_file_gets_one_answer_for_all(home):
    shop, blog = Claude(home, "code/shop"), Claude(home, "code/blog")
    shared = home.write("code/CLAUDE.md", A + B)
    snapshot(home)
    shared.write_text(A)
    for each in (shop, blog):
        each.write(f"{each.project.name}.md", C)
    assert sorted(names(home)) == ["CLAUDE.md", "blog.md", "shop.md"]
    before = [open_findings(shop), open_findings(blog)]

    def in_shop(flags):
        return json.loads(home.shell(f"cd {shop.project} && memory-doctor review --json {flags}").stdout)[
            "items"
        ]

    assert len(in_shop("--all")) == 3
    assert [(each["agentId"], each.get("sharedWith")) for each in in_shop("--keep")] == [
        (shop.agent, [blog.agent]),
        (shop.agent, None),
    ]
    assert names(home) == ["blog.md"] and not open_findings(blog)
    undo(home)
    assert home.run("review", "--revert").returncode == 0
    assert shared.read_text() == A + B and not items(home)
    undo(home)
    assert all(before) and [open_findings(shop), open_findings(blog)] == before and len(items(home)) == 3


def test_a_worktrees_own_file_is_reviewed_from_there(home):
    claude, tree = Claude(home), home / "trees/feature"
    repository(home, claude.project)
    git(home, claude.project, "worktree", "add", tree)
    rules = home.write(tree / "CLAUDE.md", A + B)
    home.run("snapshot", "--path", tree)
    rules.write_text(A)
    assert home.shell(f"cd {tree} && memory-doctor review --revert").returncode == 0
    assert rules.read_text() == A + B


@pytest.mark.parametrize(("fault", "cause"), [("copy", "No copy of version"), ("twin", "hard link")])
def test_what_cannot_be_reverted_says_why_and_can_be_kept(home, fault, cause):
    claude = Claude(home)
    path = home.write(claude.project / "CLAUDE.md", A)
    snapshot(home)
    path.write_text(B)
    if fault == "copy":
        copy_path(home, A).unlink()
    else:
        path.with_name("elsewhere.md").hardlink_to(path)
    with Terminal(home, "review", path) as terminal:
        terminal.answer("r")
        assert cause in terminal.answer("p")
        assert cause in terminal.answer("k")
        terminal.end()
    assert path.read_text() == B and "history.shrunk" not in codes(claude.diagnose())


def test_a_file_that_cannot_be_read_is_named(home, claw):
    path = changed(claw, "MEMORY.md", A, B)
    path.symlink_to(path.rename(home / "elsewhere.md"))
    assert "workspace/MEMORY.md" in home.run("review").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["review", "--url", "http://127.0.0.1:1"], "own machine"),
        (["undo", "--url", "http://127.0.0.1:1"], "own machine"),
        (["review", "--keep", "--revert"], "not both"),
        (["review", "MEMORI.md"], "The nearest are: MEMORY.md"),
        (["undo", "no-such-execution", "--yes"], "There is no execution"),
        (["undo", "../x"], "An execution id is"),
    ],
)
def test_bad_arguments_are_refused(home, claw, arguments, cause):
    snapshot(home)
    done = home.run(*arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_no_store_and_a_damaged_one_are_not_taken_for_nothing_to_review(home, claw):
    assert "nothing to compare with yet" in home.run("review", "--keep").stdout
    assert not home.state.exists()
    snapshot(home)
    (home.state / "history.sqlite").write_bytes(b"garbage" * 1000)
    done = home.run("review")
    assert (done.returncode, "history store is damaged" in done.stderr) == (2, True)
