"""What commit 65c4730 stored opens whole, and each part of it can be used.

Only documented commands and methods are used, so these tests also hold for a later format of the store. How
severe a loss is, is not part of what was stored.
"""

import json
import shlex
import subprocess
from datetime import timedelta

import pytest

from gateway.models.changes import AtVersion
from tests.release import format_2
from tests.release.commands import answer, run
from tests.release.format_2 import DRAFTS, VERSIONS, lay_out, path_of
from tests.support.gateway import CONFIRMED, Gateway, eventually, reason
from tests.support.home import tree_state
from tests.support.keys import KEY

# Each open loss, with its file and the text that it lost.
LOSSES = {
    "history.note_missing gone.md": (format_2.MISSING, VERSIONS[format_2.MISSING][-2]),
    "history.shrunk decisions.md": (format_2.SHRUNK, VERSIONS[format_2.SHRUNK][-2]),
    "history.lines_lost people.md": (format_2.THINNED, VERSIONS[format_2.THINNED][-2]),
    "history.agent_missing memories": (format_2.GONE, VERSIONS[format_2.GONE][-1]),
}
# For each host: where its command is registered, its name for a conversation's start, and a file that it loads.
HOOKS = {
    "claude-code": (
        "../state/setup/claude-code/memory-doctor/hooks/hooks.json",
        "SessionStart",
        "shop/CLAUDE.md",
    ),
    "codex": (".codex/hooks.json", "SessionStart", ".codex/AGENTS.md"),
    "hermes": (".hermes/plugins/memory-doctor/hook.json", "pre_llm_call", ".hermes/memories/MEMORY.md"),
    "openclaw": (
        ".openclaw/extensions/memory-doctor/hook.json",
        "before_prompt_build",
        ".openclaw/workspace/MEMORY.md",
    ),
}


@pytest.fixture
def released(scratch):
    return lay_out(scratch)


@pytest.fixture(params=["as it was left", "after a snapshot"])
def either(released, request):
    """Commands that only read work on an old store as it is, and the first that writes upgrades it."""
    if request.param == "after a snapshot":
        answer(released.home, "snapshot")
    return released


def reports(home):
    return answer(home, "doctor", "--fail-on", "never")["reports"]


def findings(home):
    return {each["id"]: each for report in reports(home) for each in report["validation"]["findings"]}


def history_findings(home):
    return {name for name, each in findings(home).items() if each["code"].startswith("history.")}


def open_losses(released):
    return {released.finding_ids[name] for name in LOSSES}


def version_numbers(home, name):
    return [each["version"] for each in reversed(answer(home, "log", path_of(home, name))["items"])]


def audit(home):
    items = answer(home, "audit", "list")["items"]
    return [(each["action"], each.get("executionId"), each["outcome"]) for each in reversed(items)]


def test_the_open_losses_keep_their_ids_and_no_other_is_reported(either):
    assert history_findings(either.home) == open_losses(either)


def test_log_lists_the_versions_as_the_release_did(either):
    # Whether a change counts as a loss is a judgement, and the rest are facts.
    facts = ("agentId", "path", "version", "at", "change", "linesAdded", "linesRemoved", "kept")
    today = {each["version"]: each for each in answer(either.home, "log")["items"]}
    assert len(either.log) == sum(map(len, VERSIONS.values()))
    for was in either.log:
        assert [today[was["version"]].get(key) for key in facts] == [was.get(key) for key in facts]


def test_every_version_has_its_exact_text(either):
    home, service = either.home, either.home.service()
    agents = service.agents()
    for name, texts in VERSIONS.items():
        path = str(path_of(home, name))
        files, listed = service.locate(path, agents), [each for each in either.log if each["path"] == path]
        assert [
            None if each["change"] == "removed" else service.earlier_text(files, AtVersion(each["version"]))
            for each in reversed(listed)
        ] == texts


def test_show_diff_and_restore_take_a_released_version(released):
    home, name = released.home, "notes/memory/office.md"
    first, second, _ = version_numbers(home, name)
    assert home.run("show", name, "--version", second).stdout.encode() == VERSIONS[name][1]
    assert "\n-It is on floor 2.\n+It is on floor 4." in run(home, "diff", name, "--version", first)
    answer(home, "restore", name, "--version", first, "--yes")
    assert (home / name).read_bytes() == VERSIONS[name][0]


@pytest.mark.parametrize("days", [0, 400])
def test_each_loss_is_restored_byte_for_byte_however_old(scratch, days):
    released = lay_out(scratch, timedelta(days=days, hours=1))
    home = released.home
    home.service().prune()
    answer(home, "fix", *open_losses(released), "--yes")
    assert {name: (home / name).read_bytes() for name, _ in LOSSES.values()} == dict(LOSSES.values())
    assert (home / format_2.ACCEPTED).read_bytes() == VERSIONS[format_2.ACCEPTED][-1]
    assert history_findings(home) == set()


def test_a_gateway_lists_the_versions_and_brings_back_what_has_gone(released):
    home = released.home
    with Gateway(home) as server:
        assert len(server.call("changes")["items"]) == len(released.log)
        assert [each["agentId"] for each in server.call("agents")["agents"] if each.get("gone")] == [
            "hermes:work"
        ]
        for agent in ("notes", "hermes:work"):
            server.call(
                "repair.execute", agentId=agent, proposalIds=server.supported(agentId=agent), **CONFIRMED
            )
        refused = server.ask("repair.execute", agentId="drafts", proposalIds=["any"], **CONFIRMED)
    for name in (format_2.MISSING, format_2.GONE):
        assert (home / name).read_bytes() == dict(LOSSES.values())[name]
    assert reason(refused) == (-32009, "edit_unfinished")


def test_the_accepted_loss_keeps_its_text_and_hides_no_later_one(released):
    home, note = released.home, released.home / format_2.ACCEPTED
    answer(home, "snapshot")
    first, _ = version_numbers(home, format_2.ACCEPTED)
    assert home.run("show", note, "--version", first).stdout.encode() == VERSIONS[format_2.ACCEPTED][0]
    note.unlink()
    (later,) = history_findings(home) - open_losses(released)
    answer(home, "fix", later, "--yes")
    assert note.read_bytes() == VERSIONS[format_2.ACCEPTED][-1]


def test_the_verdicts_still_apply(released):
    home, ids = released.home, released.finding_ids
    listed = answer(home, "finding", "list")["items"]
    assert {
        each["finding"]["id"]: (each["verdict"], each["note"]) for each in listed if "verdict" in each
    } == {
        ids["dismissed link"]: ("dismissed", "It will be written."),
        ids["history.lines_lost people.md"]: ("established", "Ask Amara."),
    }
    assert [name for name, each in findings(home).items() if each.get("dismissed")] == [ids["dismissed link"]]


def test_an_edit_rolls_back_and_that_is_no_loss(released):
    home = released.home
    assert answer(home, "repair", "rollback", released.edits["link"], "--yes")["status"] == "completed"
    assert path_of(home, format_2.INDEX).read_bytes() == VERSIONS[format_2.INDEX][0]
    assert history_findings(home) == open_losses(released)


def test_the_losses_that_an_edit_ended_return_with_its_rollback(either):
    home, ids = either.home, either.finding_ids
    refilled, recreated = home / format_2.REFILLED, home / format_2.RECREATED
    assert answer(home, "repair", "rollback", either.edits["losses"], "--yes")["status"] == "completed"
    assert refilled.read_bytes() == VERSIONS[format_2.REFILLED][1] and not recreated.exists()
    returned = {ids["history.shrunk SOUL.md"], ids["history.note_missing plans.md"]}
    assert history_findings(home) == open_losses(either) | returned
    answer(home, "fix", *returned, "--yes")
    assert refilled.read_bytes() == VERSIONS[format_2.REFILLED][0]
    assert recreated.read_bytes() == VERSIONS[format_2.RECREATED][0]


def test_the_interrupted_edit_is_undone(either):
    home, edit = either.home, either.edits["interrupted"]
    assert sum((home / name).read_bytes() == VERSIONS[name][0] for name in DRAFTS) == 1
    answer(home, "repair", "rollback", edit, "--yes")
    assert {path: path.read_bytes() for path in (home / "drafts/memory").iterdir()} == {
        home / name: VERSIONS[name][-1] for name in DRAFTS
    }
    assert ("restore", edit, "failure") in audit(home)
    assert history_findings(home) == open_losses(either)


def test_the_agents_are_watched_and_setup_leaves_the_approved_hook_alone(released):
    home = released.home

    def watched():
        return {each["inventory"]["name"] for each in reports(home) if each["inventory"].get("watched")}

    agents = {"claude-code:user", "shop", "codex:user", "hermes:default", "main"}
    assert watched() == agents
    plans = format_2.setup(home, "--yes")
    # The plugin's code is newer than the release's. No approval or grant is asked for again.
    restart = "Restart OpenClaw's gateway, if one is running, so that it loads the plugin."
    assert [step for kind in HOOKS for step in plans[kind]["steps"]] == [restart]
    assert watched() == agents


@pytest.mark.parametrize("kind", HOOKS)
def test_a_registered_command_takes_a_snapshot_and_gives_the_brief(released, kind):
    home, (file, event, name) = released.home, HOOKS[kind]
    registered = json.loads((home / file).read_text())
    line = (
        shlex.join(registered["command"])
        if "command" in registered
        else registered["hooks"][event][0]["hooks"][0]["command"]
    )
    home.write(name, VERSIONS[name][-1] + f" The key is {KEY}".encode())
    folder = home / (".openclaw/workspace" if kind == "openclaw" else "shop")

    def said():
        # The host has none of the doctor's variables. On a busy machine the first answer comes too late.
        done = subprocess.run(
            line,
            shell=True,
            input=json.dumps({"hook_event_name": event, "cwd": str(folder)}),
            env={each: value for each, value in home.variables.items() if each != "MEMORY_DOCTOR_STATE_DIR"},
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout if "Memory Doctor found" in done.stdout else ""

    output = json.loads(eventually(said))
    brief = (
        output.get("context")
        or output.get("prependContext")
        or output["hookSpecificOutput"]["additionalContext"]
    )
    assert name.rpartition("/")[2] in brief
    assert len(version_numbers(home, name)) == len(VERSIONS[name]) + 1


def test_the_wiki_is_current_and_goes_when_one_of_its_notes_is_forgotten(released):
    home = released.home
    wiki = answer(home, "wiki", "status")
    assert wiki["built"] and not wiki["stale"] and "Office" in (home.state / wiki["indexPath"]).read_text()
    assert home.run("forget", home / "notes/memory/office.md", "--yes").returncode == 0
    assert not answer(home, "wiki", "status")["built"]
    assert not any(b"on floor" in path.read_bytes() for path in home.state.rglob("*") if path.is_file())


def test_the_manifests_bring_the_history_back_without_the_store(released):
    home = released.home
    (home.state / "history.sqlite").unlink()
    answer(home, "snapshot")
    assert history_findings(home) == open_losses(released)
    today = [(each["path"], each["at"], each["change"]) for each in answer(home, "log")["items"]]
    assert {(each["path"], each["at"], each["change"]) for each in released.log} <= set(today)


def test_the_audit_chain_holds_and_goes_on(released):
    home, edits = released.home, released.edits
    before = audit(home)
    done = [
        *[("setup", None)] * len(HOOKS),
        ("fix", edits["losses"]),
        ("fix", edits["link"]),
        ("wiki.rebuild", None),
    ]
    assert before == [
        *((*each, outcome) for each in done for outcome in ("intent", "success")),
        ("restore", edits["interrupted"], "intent"),
    ]
    assert answer(home, "audit", "verify")["records"] == len(before)
    answer(home, "wiki", "rebuild")
    assert answer(home, "audit", "verify")["records"] > len(before)


def test_reading_changes_nothing(released):
    before = tree_state(released.home.state)
    for command in (["doctor", "--fail-on", "never"], ["log"], ["why", "importer"]):
        assert released.home.run(*command).returncode == 0
    assert tree_state(released.home.state) == before
