"""What the hook says, to whom, and how often."""

import os
import shutil
import subprocess

import pytest

from tests.cases.codex import Codex
from tests.support.claude import topic
from tests.support.home import serious
from tests.support.hook import CUT_INDEX, HASTY, NOTE, brief, clock_moved, eventually, line, store_busy

REVIEW = ". Run `memory-doctor review` to keep that or take it back."
ROW = "- [Deploys](deploys.md) — when they go out\n"


def rules(subject, count=12):
    return "".join(
        f"- {subject}{n} {subject}ward{n * 7} needs the {subject}-{n} zebra.\n" for n in range(count)
    )


def versions(hooked, name):
    service = hooked.home.service()
    return service.changes(service.locate(str(hooked.memory / name), service.agents())).items


def test_a_dropped_note_is_one_line_to_the_user_and_nothing_to_the_model(hooked):
    assert hooked.run() is None
    (hooked.memory / "deploys.md").unlink()
    hooked.write("MEMORY.md", "- Nothing is planned.\n")
    assert hooked.stop() == f'Memory Doctor: "deploys.md" was deleted{REVIEW}'
    assert hooked.stop() == "" and hooked.run() is None

    record = hooked.home.state / "hook/items.told"
    os.utime(record, (0, 0))
    assert hooked.run(before=clock_moved(400)) is None
    assert record.exists()


def test_a_few_lines_are_not_told_but_half_a_note_is_and_so_is_the_next_half(hooked):
    parts = [rules("kiwi", 5), rules("plum", 8), rules("fig", 20), rules("date", 2)]
    said = []
    for count in (4, 3, 2, 1):
        hooked.write("deploys.md", topic("deploy-days", "".join(parts[:count]) + "\nThe end"))
        said.append(hooked.stop())
    half = f'Memory Doctor: "deploys.md" lost half or more of the text{REVIEW}'
    assert said == ["", "", half, half]
    assert hooked.run() is None


def test_the_model_hears_of_an_accident_in_one_conversation_and_the_same_one_again_is_news(hooked):
    hooked.wipe()
    assert hooked.stop(clock_moved(400)) == f'Memory Doctor: "deploys.md" was wiped{REVIEW}'
    said = hooked.run()
    assert 'Lost text: all of "deploys.md"' in brief(said) and "Tell the user" not in brief(said)
    assert line(said) == "" and hooked.run() is None

    assert hooked.restore().returncode == 0
    hooked.write("deploys.md", "")
    assert "was wiped" in hooked.stop()
    assert brief(hooked.run())


def test_many_files_between_conversations_are_one_line_at_the_start(hooked):
    names = [f"old-{number:02}.md" for number in range(38)]
    hooked.write("MEMORY.md", ROW + "".join(f"- [Old]({name})\n" for name in names))
    notes = [hooked.write(name, topic(name, rules(name[:6]))) for name in names]
    assert hooked.run() is None
    for note in notes:
        note.unlink()
    hooked.write("MEMORY.md", ROW)
    hooked.write("deploys.md", "")
    said = hooked.run()
    assert line(said).startswith(
        'Memory Doctor: "deploys.md" was wiped; "old-00.md" and 37 more files were deleted'
    )
    assert "old-" not in brief(said) and hooked.run() is None


def test_a_memory_folder_that_is_deleted_is_told_each_time(hooked):
    for _ in range(2):
        assert hooked.run() is None
        shutil.rmtree(hooked.memory)
        assert '"memory" went missing' in hooked.stop()
        assert 'all of "memory" (the user can bring it back)' in brief(hooked.run())
        assert hooked.run() is None
        hooked.write("MEMORY.md", ROW), hooked.write("deploys.md", NOTE)


def test_each_change_of_a_protected_file_is_told_once(hooked):
    hooked.home.configure('protect = ["deploys.md"]')
    hooked.run()
    for more in ("Always.\n", "Always.\nNever.\n"):
        hooked.write("deploys.md", NOTE + more)
        assert hooked.stop() == f'Memory Doctor: "deploys.md" was changed{REVIEW}'
        assert hooked.stop() == ""
    assert "not yet reviewed" in brief(hooked.run()) and hooked.run() is None


def test_an_ignored_code_is_not_told(hooked):
    hooked.home.configure('ignore = ["history.shrunk"]')
    assert hooked.wipe().stop() == ""


def test_a_file_that_two_hosts_keep_is_told_once(hooked):
    Codex(hooked.home)
    shared, codex = hooked.home.write(hooked.project / "AGENTS.md", rules("kiwi")), {"transcript_path": None}
    assert hooked.stop() == hooked.stop(**codex) == ""
    shared.write_text("")
    assert '"AGENTS.md" was wiped' in hooked.stop(**codex)
    assert hooked.stop() == ""


def test_codexs_consolidation_takes_a_snapshot_and_leaves_the_news_to_the_user(hooked):
    codex = Codex(hooked.home)
    job = hooked.given(transcript_path=None, cwd=str(codex.folder / "memories"))
    assert hooked.run(job) is None
    codex.write("memories/MEMORY.md", "")
    assert hooked.run(job) is None
    said = hooked.run(hooked.given(transcript_path=None))
    assert "was wiped" in line(said) and "Lost text" in brief(said)


def test_a_standing_fault_stays_in_the_brief_and_is_news_again_only_after_it_went(hooked):
    hooked.write("MEMORY.md", CUT_INDEX)
    assert hooked.stop() == ""
    answers = [hooked.run(before=clock_moved(days)) for days in (0, 0, 400)]
    assert all("Cut from the prompt" in brief(each) for each in answers)
    assert ["Tell the user" in brief(each) for each in answers] == [True, False, False]
    assert ["cut from the prompt" in line(each) for each in answers] == [True, False, False]

    hooked.write("MEMORY.md", CUT_INDEX.replace("\n", " ", 200).replace(" fact 0", "\nfact 0"))
    assert hooked.stop() == ""
    hooked.write("MEMORY.md", CUT_INDEX)
    assert "cut from the prompt" in line(hooked.run())


def test_only_what_the_end_of_a_turn_first_sees_is_the_conversations(hooked):
    hooked.run()
    for event, token in (("SessionStart", "early"), ("Stop", "0b5e-77_A"), ("Stop", "no\ntoken")):
        hooked.write("deploys.md", f"{(hooked.memory / 'deploys.md').read_text()}More, at {event}.\n")
        hooked.run(hooked.given(event, session_id=token))
    made = [(each.by, each.conversation_id) for each in reversed(versions(hooked, "deploys.md"))]
    assert made == [(None, None), (None, None), ("conversation", "0b5e-77_A"), ("conversation", None)]


def test_a_late_check_says_so_and_tells_its_result_when_the_turn_ends(hooked):
    hooked.wipe().write("MEMORY.md", CUT_INDEX)
    with store_busy(hooked):
        said = hooked.run(before=HASTY)
    assert set(said) == {"systemMessage"} and "is late" in line(said)
    result = hooked.stop()
    assert '"deploys.md" was wiped' in result and "cut from the prompt" in result
    assert hooked.stop() == ""


def test_a_late_check_is_mentioned_once_a_day_and_again_only_if_it_fails(hooked):
    hooked.run()
    for settings in ("", "ignore = ["):
        hooked.write("deploys.md", f"{NOTE}More.\n")
        with store_busy(hooked):
            assert ("is late" in line(hooked.run(before=HASTY))) == (not settings)
        hooked.home.configure(settings)
        assert "has failed" in hooked.stop() if settings else hooked.stop() == ""
        assert hooked.stop() == ""
        hooked.write("deploys.md", NOTE)
        hooked.stop()


def test_a_folder_that_is_always_late_says_so_once_and_its_losses_a_turn_later(hooked):
    hooked.run()
    said = []
    for text in [f"{NOTE}One.\n", f"{NOTE}One.\nTwo.\n", "", "Three.\n", "Three.\nFour.\n"]:
        hooked.write("deploys.md", text)
        with store_busy(hooked):
            said.append(hooked.stop(HASTY))
            eventually(lambda: list(hooked.home.state.glob("hook/*.unfinished")))
    assert "is late" in said[0] and "was wiped" in said[3]
    assert said[1] == said[2] == said[4] == ""


def test_only_one_worker_waits_and_it_sees_the_last_change(hooked):
    def workers():
        found = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True).stdout
        return found.count(str(hooked.memory))

    hooked.run()
    hooked.write("deploys.md", f"{NOTE}More.\n")
    with store_busy(hooked):
        for _ in range(6):
            hooked.stop(f"{HASTY}{str(hooked.memory)!r}; ")
        assert eventually(lambda: workers() == 2)
        hooked.write("deploys.md", "")
    assert versions(hooked, "deploys.md")[0].accident == "wiped"


@pytest.mark.parametrize("host", [{}, {"transcript_path": None}], ids=["claude-code", "codex"])
def test_a_branch_switch_and_back_and_a_removed_worktree_are_silent(hooked, host):
    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=hooked.project, env=hooked.home.variables, check=True)

    def commit(**texts):
        for name, text in texts.items():
            hooked.home.write(hooked.project / name, text)
        git("add", "."), git("commit", "-qm", "Rules")

    def said(folder=hooked.project):
        return [
            hooked.run(hooked.given(event, cwd=str(folder), **host)) for event in ("Stop", "SessionStart")
        ]

    hooked.home.mkdir(".codex")
    git("init", "-qb", "main")
    commit(**{"AGENTS.md": rules("kiwi")})
    git("switch", "-qc", "other")
    commit(**{"AGENTS.md": rules("plum"), ".claude/rules/payments.md": rules("fig")})
    for branch in ("main", "other", "main"):
        git("switch", "-q", branch)
        assert said() == [None, None]

    tree = hooked.project / ".worktrees/other"
    git("worktree", "add", "-q", str(tree), "other")
    assert said(tree) == [None, None]
    git("worktree", "remove", str(tree))
    assert said() == [None, None]
    service = hooked.home.service()
    assert not any(serious(service.diagnose(agent)) for agent in service.agents())

    hooked.home.write(hooked.project / "AGENTS.md", "")
    assert '"AGENTS.md" was wiped' in hooked.stop(**host)
