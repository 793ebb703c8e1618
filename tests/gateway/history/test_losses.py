"""What is reported as lost, and what is not, through the real command and with no settings file."""

import json
import re
import textwrap

import pytest

from gateway.history.snapshots import take_snapshot
from tests.cases.codex import Codex
from tests.cases.history import GITHUB_KEY
from tests.support.claude import Claude
from tests.support.home import later, only
from tests.support.openclaw import Claw


def facts(topic, count=20):
    return "".join(f"- Point {n} about {topic} was agreed with the whole team.\n" for n in range(count))


def snapshot(home):
    done = home.run("snapshot")
    assert done.returncode == 0, done.stdout + done.stderr


def losses(subject):
    """The history findings, by the name of their file."""
    done = subject.home.run("doctor", "--json", "--agent", subject.agent)
    (report,) = json.loads(done.stdout)["reports"]
    found = [each for each in report["validation"]["findings"] if each["area"] in ("history", "check")]
    by_name = {each.get("path", "").rpartition("/")[2]: each for each in found}
    assert len(by_name) == len(found)
    return by_name


def codes(subject):
    return {name: each["code"] for name, each in losses(subject).items()}


def recovered(subject, finding, folder):
    """Run the proposed repairs, and return the text that they put beside the file."""
    subject.home.run("repair", "execute", "--agent", subject.agent, "--all", "--yes")
    (beside,) = folder.glob(finding["path"].rpartition("/")[2] + ".*.recovered")
    return beside.read_text()


@pytest.fixture
def claw(home):
    return Claw(home)


def test_three_replaced_files_are_each_restorable_and_stay_reported(home, claw):
    texts = {"MEMORY.md": facts("tea"), "SOUL.md": facts("manners"), "IDENTITY.md": facts("names")}
    for name, text in texts.items():
        claw.write(name, text)
    snapshot(home)
    for name in texts:
        claw.write(name, "# New\n\nNothing here yet.\n")
    found = losses(claw)
    assert {name: each["code"] for name, each in found.items()} == dict.fromkeys(texts, "history.shrunk")
    assert {name: recovered(claw, each, claw.workspace) for name, each in found.items()} == texts
    after = losses(claw)
    assert [each["id"] for each in after.values()] == [each["id"] for each in found.values()]
    assert all(each["fix"].startswith("memory-doctor fix ") for each in after.values())
    claw.write("SOUL.md", "Nothing here yet.\n" + texts["SOUL.md"])
    assert codes(claw).keys() == {"MEMORY.md", "IDENTITY.md"}


def test_a_stale_copy_loses_five_lines_and_the_command_shows_them(home):
    claude = Claude(home)
    files = {claude.memory / "plans.md": "plans", home / ".claude/CLAUDE.md": "style"}
    for path, topic in files.items():
        home.write(path, facts(topic))
    snapshot(home)
    for path, topic in files.items():
        home.write(path, facts(topic, 15))
    snapshot(home)
    reports = json.loads(home.run("doctor", "--json").stdout)["reports"]
    found = [
        each for report in reports for each in report["validation"]["findings"] if each["area"] == "history"
    ]
    assert sorted((each["path"], each["code"]) for each in found) == [
        (str(path), "history.lines_lost") for path in sorted(files)
    ]
    for each in found:
        assert re.search(r"lost 5 lines .* on \d{4}-\d\d-\d\d", each["message"])
        assert re.findall(r"(?m)^\+- Point (\d+)", home.shell(each["fix"]).stdout) == list(
            map(str, range(15, 20))
        )


def test_emptied_and_replaced_notes_have_shrunk(home, claw):
    text = facts("tea", 17)
    changes = {
        "emptied.md": "",
        "blanks.md": " " * len(text),
        "other.md": ("lorem ipsum\n" * 99)[: len(text)],
    }
    for name in changes:
        claw.write(f"memory/{name}", facts(name[:3], 17))
    snapshot(home)
    for name, new in changes.items():
        claw.write(f"memory/{name}", new)
    assert codes(claw) == dict.fromkeys(changes, "history.shrunk")


def test_a_slow_decline_adds_up_and_the_first_text_comes_back(home, claw):
    ids = []
    for count in (360, 240, 130, 70, 36, 19, 3):
        claw.write("memory/log.md", facts("tea", count))
        snapshot(home)
        ids += [each.id for each in claw.diagnose().findings if each.code == "history.shrunk"]
    (finding,) = losses(claw).values()
    assert ids == [finding["id"]] * 5 and "357 lines" in finding["message"]
    assert recovered(claw, finding, claw.workspace / "memory") == facts("tea", 360)
    (text,) = claw.diagnose().lost_text["memory/log.md"]
    assert text.numbers == tuple(range(4, 361))


def test_cutting_an_index_to_its_limit_is_a_loss(home):
    claude = Claude(home)
    claude.write("MEMORY.md", facts("tea", 260))
    snapshot(home)
    claude.write("MEMORY.md", facts("tea", 200))
    (finding,) = losses(claude).values()
    assert finding["code"] == "history.lines_lost" and "60 lines" in finding["message"]


@pytest.mark.parametrize("copies", [True, False])
def test_tidying_is_quiet_and_an_overwrite_is_not(home, claw, copies):
    if not copies:
        home.configure("[monitor]\nkeep_copies = false\n")
    chinese = "".join(f"- 第{n}项：用户希望每周二发布，并且先在测试环境验证。\n" for n in range(20))
    split = facts("split").splitlines(keepends=True)
    changes = {
        "repeats": (facts("repeats") * 4, facts("repeats")),
        "split": (facts("split"), "".join(split[:3])),
        "merged": (facts("merged"), None),
        "renamed": (facts("renamed"), None),
        "reordered": (facts("order"), "".join(reversed(facts("order").splitlines(keepends=True)))),
        "rewrapped": (facts("wrap"), textwrap.fill(facts("wrap"), 33)),
        "chinese": (chinese, textwrap.fill(chinese, 11)),
        "figures": (facts("4 cups on 2026-01-05"), facts("5 cups on 2026-02-11")),
        "boxes": (facts("box").replace("- ", "- [ ] "), facts("box").replace("- ", "- [x] ")),
        "encoding": (facts("thé"), facts("thé").replace("\n", "\r\n").encode("utf-16")),
        "overwritten": (facts("lost"), "lorem ipsum dolor sit amet\n" * 40),
    }
    for name, (old, _) in changes.items():
        claw.write(f"memory/{name}.md", old)
    snapshot(home)
    for name, (_, new) in changes.items():
        claw.write(f"memory/{name}.md", new) if new else (claw.workspace / f"memory/{name}.md").unlink()
    claw.write("memory/new-name.md", facts("renamed"))
    claw.write("USER.md", "".join(split[3:]) + facts("merged"))
    assert codes(claw) == {"overwritten.md": "history.shrunk"}


def test_a_removed_key_is_no_loss_but_lives_on_in_the_copies(home, claw):
    claw.write("memory/keys.md", f"- The token is {GITHUB_KEY}\n")
    snapshot(home)
    claw.write("memory/keys.md", "")
    snapshot(home)
    (finding,) = losses(claw).values()
    assert finding["code"] == "history.key_kept"
    assert home.shell(finding["fix"]).returncode == 0
    assert losses(claw) == {}


def test_an_old_loss_is_information_with_the_same_id_and_repair(home, claw):
    snapshot(home)
    (claw.workspace / "memory/2026-01-05.md").unlink()
    snapshot(home)
    new, old = (only(claw.diagnose(now=later(days=days)), "history.note_missing") for days in (29, 31))
    assert (new.severity, old.severity) == ("warn", "info")
    assert (old.id, old.fix, old.message) == (new.id, new.fix, new.message)


def test_a_damaged_copy_blocks_the_repair(home, claw):
    note = claw.write("memory/plans.md", facts("plans"))
    snapshot(home)
    (copy,) = [path for path in (home.state / "copies").iterdir() if path.read_bytes() == note.read_bytes()]
    copy.write_bytes(copy.read_bytes().upper())
    note.unlink()
    assert "damaged" in losses(claw)["plans.md"]["message"]
    assert claw.diagnose().proposals.supported == []
    assert "damaged" in json.dumps(claw.diagnose().preview().to_json())


@pytest.mark.parametrize("wiped", [False, True])
def test_a_note_that_outgrew_the_cap_is_unprotected_and_its_older_copy_is_offered(home, claw, wiped):
    home.configure("[monitor]\ncopy_max_megabytes = 1\n")
    note = claw.write("memory/big.md", facts("plans"))
    snapshot(home)
    claw.write("memory/big.md", facts("plans", 21_000))
    snapshot(home)
    assert codes(claw) == {"big.md": "history.unprotected"}
    note.write_text("Gone.\n") if wiped else note.unlink()
    snapshot(home)
    (finding,) = losses(claw).values()
    assert "older one" in finding["message"]
    assert home.run("repair", "execute", "--all", "--yes").returncode == 0
    assert facts("plans") in [path.read_text() for path in note.parent.glob("big.md*")]


def test_a_file_that_is_always_rewritten_carries_few_versions(home, claw):
    service, ids = home.service(), set()
    for letter in "abcdefghijklmn":
        claw.write("memory/status.md", "".join(f"{letter * (n + 30)}\n" for n in range(10)))
        diagnosis, _ = take_snapshot(service, service.agent(claw.agent))
        ids |= {each.id for each in diagnosis.findings if each.area == "history"}
    assert len(ids) == 1 and len(diagnosis.losses) == 8


@pytest.mark.parametrize(
    ("agent", "emptied", "beside"),
    [
        ("codex:user", ".codex/AGENTS.md", None),
        ("codex:user", ".codex/AGENTS.override.md", None),
        ("codex:user", ".codex/AGENTS.md", "AGENTS.override.md"),
        ("codex:shop", "code/shop/AGENTS.md", None),
        ("codex:shop", "code/shop/AGENTS.md", "AGENTS.override.md"),
    ],
)
def test_emptied_instructions_of_codex_are_a_version_and_a_loss(home, agent, emptied, beside):
    Codex(home)
    file = home.write(emptied, facts("style"))
    if beside:
        home.write(file.with_name(beside), "Be brief.\n")
    service = home.service()
    service.snapshot(service.agent(agent))
    file.write_text("")
    assert service.snapshot(service.agent(agent)).versions == 1
    assert only(service.diagnose(service.agent(agent)), "history.shrunk").path.endswith(file.name)
