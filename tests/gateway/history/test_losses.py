"""What is reported as lost, and what is not, through the real command and with no settings file."""

import json
import re
import textwrap

import pytest

from gateway.history.retention import prune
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
    """Run the proposed repairs, and return the text that they recover, without a note's title."""
    subject.home.run("repair", "execute", "--agent", subject.agent, "--all", "--yes")
    (made,) = folder.rglob(finding["path"].rpartition("/")[2] + ".*.recovered*")
    return made.read_text().split("\n", 2)[2] if made.suffix == ".md" else made.read_text()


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
    assert codes(claw).pop(next(claw.workspace.glob("memory/SOUL.*")).name) == "history.recovered_spare"
    assert {name for name in codes(claw) if "recovered" not in name} == {"MEMORY.md", "IDENTITY.md"}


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
        assert re.search(r"on \d{4}-\d\d-\d\d, and has lost 5 lines", each["message"])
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


def test_a_slow_decline_is_one_finding_and_all_of_it_comes_back(home, claw):
    for count in (360, 240, 130, 70, 36, 19, 3):
        note = claw.write("memory/tea.md", facts("tea", count))
        snapshot(home)
    (finding,) = losses(claw).values()
    assert "357 lines" in finding["message"] and finding["severity"] == "info"
    assert home.run("fix", finding["id"], "--yes").returncode == 0
    assert note.read_text() == facts("tea", 360)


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


def test_a_loss_is_the_same_at_any_age(home, claw):
    snapshot(home)
    (claw.workspace / "MEMORY.md").unlink()
    snapshot(home)
    new, old = (only(claw.diagnose(now=later(days=days)), "history.note_missing") for days in (0, 400))
    assert new == old and new.severity == "error"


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


def test_a_note_that_is_overwritten_in_every_turn_keeps_all_its_lost_lines_at_any_age(home, claw):
    service, ids, lines = home.service(), set(), set()
    for letter in "abcdefghijklmn":
        note = claw.write("memory/status.md", "".join(f"{letter * (n + 30)}\n" for n in range(10)))
        lines.update(note.read_text().split())
        diagnosis, _ = take_snapshot(service, service.agent(claw.agent))
        ids |= {each.id for each in diagnosis.findings if each.area == "history"}
    prune(service, later(days=400).timestamp())
    (finding,) = losses(claw).values()
    assert ids == {finding["id"]} and "130 lines" in finding["message"]
    assert home.run("fix", finding["id"], "--yes").returncode == 0
    assert set(note.read_text().split()) == lines and losses(claw) == {}


@pytest.mark.parametrize("how", ["fix", "repair", "by hand"])
def test_restoring_one_note_leaves_the_loss_of_its_look_alike_open(home, claw, how):
    form = "{0} pays within thirty days.\n{0} has its office in {1}.\nWrite to {0} on Mondays.\n"
    acme = claw.write("memory/acme.md", form.format("Acme", "Oslo"))
    globex = claw.write("memory/globex.md", form.format("Globex", "Lima"))
    snapshot(home)
    acme.unlink(), globex.unlink()
    snapshot(home)
    before = losses(claw)
    if how == "by hand":
        acme.write_text(form.format("Acme", "Oslo"))
    else:
        home.run("fix", before["acme.md"]["id"], "--yes") if how == "fix" else home.shell(
            before["acme.md"]["fix"]
        )
    snapshot(home)
    assert acme.exists() and losses(claw) == {"globex.md": before["globex.md"]}


def test_lines_in_a_file_that_the_host_passes_over_are_not_back(home, claw):
    note = claw.write("memory/plans.md", facts("plans"))
    snapshot(home)
    note.unlink()
    snapshot(home)
    claw.write("agents.md.txt", facts("plans"))
    snapshot(home)
    assert codes(claw) == {"plans.md": "history.note_missing"}


def test_many_notes_that_go_at_once_are_one_piece_of_information_with_one_cure(home, claw):
    notes = {
        claw.write(f"memory/old-{n}.md", facts("x" * (n + 3), 3)): facts("x" * (n + 3), 3) for n in range(38)
    }
    snapshot(home)
    for note in notes:
        note.unlink()
    snapshot(home)
    (finding,) = losses(claw).values()
    assert (finding["severity"], len(finding["places"])) == ("info", 38)
    assert home.run("fix", finding["id"], "--yes").returncode == 0
    assert {note: note.read_text() for note in notes} == notes and losses(claw) == {}


def test_at_the_cap_information_gives_up_its_copy_before_an_accident_and_stays_listed(home, claw):
    home.configure("[monitor]\ncopy_max_megabytes = 1\n")
    wiped = claw.write("MEMORY.md", facts("tea", 4000))
    snapshot(home)
    wiped.write_text("")
    for topic in ("apples", "bridges", "clouds", "drums", "engines", "forests"):
        claw.write(
            "memory/status.md",
            "".join(f"{topic} {topic * (n % 7)} {n * 7919}{topic[0] * n}\n" for n in range(700)),
        )
        snapshot(home)
        assert sum(path.stat().st_size for path in (home.state / "copies").iterdir()) <= 2**20
    found = losses(claw)
    assert "was pruned" in found["status.md"]["message"] and "3,500 lines" in found["status.md"]["message"]
    assert recovered(claw, found["MEMORY.md"], claw.workspace) == facts("tea", 4000)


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
