"""Which changes are accidents, which are information, and which are nothing at all."""

import pytest

from tests.support.claude import Claude
from tests.support.openclaw import Claw
from tests.support.versions import keep_all

WORDS = [first + second for first in ("oak", "elm", "ash", "fir") for second in ("ham", "ley", "ton", "wick")]


def text(topic, count=12):
    return "".join(
        f"- The {WORDS[n % 16]} {WORDS[n // 16]} {topic} rule was agreed with everyone.\n"
        for n in range(count)
    )


def entries(start):
    return "".join(
        f"- 0{hour}:00 the heartbeat ran, and found nothing to do.\n" for hour in range(start, start + 4)
    )


CHINESE = "".join(f"- 第{n}项：用户希望每周二发布，并且先在测试环境验证。\n" for n in "一二三四五")
DASHES = text("tea").replace("rule", "rule — café’s", 3)
SHELL = "Deploy so:\n```sh\n{}make deploy\n```\n"
# A file's name, its texts in turn (None for no file), and the severity and sign of the last change.
CHANGES = {
    "index wiped": ("MEMORY.md", [text("tea"), ""], ("error", "wiped")),
    "index deleted": ("MEMORY.md", [text("tea"), None], ("error", "wiped")),
    "only headings left": (
        "memory/a.md",
        ["# Tea\n" + text("tea"), "# Tea\n\n## Later\n"],
        ("warn", "wiped"),
    ),
    "persona wiped": ("SOUL.md", [text("tea"), "\n"], ("warn", "wiped")),
    "gutted": ("memory/a.md", [text("tea", 60), "Likes coffee.\n"], ("warn", "gutted")),
    "log overwritten": (
        "memory/2026-03-01.md",
        [text("tea"), "Went to the shops.\n"],
        ("warn", "log_overwritten"),
    ),
    "log of like entries": ("memory/run-log.md", [entries(1), entries(5)], ("warn", "log_overwritten")),
    "rolled back": (
        "MEMORY.md",
        [text("tea"), text("tea") + "Ada is back in May.\n", text("tea")],
        ("warn", "rolled_back"),
    ),
    "read as cp1252": ("memory/a.md", [DASHES, DASHES.encode().decode("cp1252")], ("warn", "garbled")),
    "read as GBK": ("memory/a.md", [CHINESE, CHINESE.encode().decode("gbk", "replace")], ("warn", "garbled")),
    "saved as ASCII": ("memory/a.md", [CHINESE, CHINESE.encode("ascii", "replace")], ("warn", "garbled")),
    "NUL bytes": ("memory/a.md", [text("tea"), b"\0" * 500], ("warn", "garbled")),
    "note deleted": ("memory/a.md", [text("tea", 60), None], ("info", None)),
    "log deleted": ("memory/2026-03-01.md", [text("tea"), None], ("info", None)),
    "summed up": ("memory/task.md", [text("tea", 30), "Done in March.\n"], ("info", None)),
    "often cut": ("memory/a.md", [text("x", 60), text("x", 20), text("tea", 60), "Fresh.\n"], ("info", None)),
    "backlog": ("memory/backlog.md", [text("tea"), "Buy a kettle.\n"], ("info", None)),
    "checklist cleared": ("HEARTBEAT.md", [text("tea"), "# Nothing to check\n"], ("info", None)),
    "checklist gutted": ("HEARTBEAT.md", [text("tea", 60), "Check the mail.\n"], ("warn", "gutted")),
    "log between rules": (
        "memory/2026-03-01.md",
        [f"---\n\n## Noon\n{text('tea')}\n---\nSigned.\n", "---\n\n## Night\nAll quiet.\n\n---\nSigned.\n"],
        ("warn", "log_overwritten"),
    ),
    "comments in code": (
        "AGENTS.md",
        [SHELL.format("# Never run this on Fridays\n"), SHELL.format("")],
        ("info", None),
    ),
    "rule reversed": (
        "SOUL.md",
        ["You never promise refunds to a customer.\n", "You always promise refunds to a customer.\n"],
        ("info", None),
    ),
    "emoji dropped": ("memory/a.md", ["- 🎉 Party\n- ☕\n- 茶\n", "- Party\n"], ("info", None)),
    "accident mended by hand": ("MEMORY.md", [text("tea", 60), "Junk.\n", text("tea", 60)], ("info", None)),
    "typo in a log": (
        "memory/2026-03-01.md",
        ["We shipped the new improter today.\n", "We shipped the new importer today.\n"],
        None,
    ),
    "log rewrapped": ("memory/2026-03-01.md", [text("tea"), text("tea").replace(" rule", "\n  rule")], None),
    "GBK to UTF-8": ("memory/a.md", [CHINESE.encode("gbk"), CHINESE + "- 新的一行\n"], None),
    "form filled in": ("SOUL.md", ["# Soul\n<!-- Describe who\nyou are here. -->\n", text("tea")], None),
}


def judged(diagnosis):
    return [(loss.severity, loss.accident) for losses in diagnosis.losses.values() for loss in losses[-1:]]


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_is_judged_alike_before_and_after_its_snapshot(home, case):
    name, texts, expected = CHANGES[case]
    claw, service = Claw(home), home.service()
    for each in texts:
        service.snapshot(service.agent())
        (claw.workspace / name).unlink() if each is None else claw.write(name, each)
    before = claw.diagnose()
    service.snapshot(service.agent())
    assert judged(before) == judged(claw.diagnose()) == ([expected] if expected else [])
    assert [each.severity for each in before.findings if each.area == "history"] == list(expected or ())[:1]
    keep_all(service, service.agent())
    assert judged(claw.diagnose()) == []


@pytest.mark.parametrize(("count", "severities"), [(1, {"info"}), (3, {"info", "warn"})])
def test_the_newest_note_is_deleted_with_its_row_but_several_go_in_a_rollback(home, count, severities):
    claude, service = Claude(home), home.service()
    index = (claude.memory / "MEMORY.md").read_text()
    service.snapshot(service.agent(claude.agent))
    notes = [claude.write(f"{word}.md", text(word * 2)) for word in WORDS[:count]]
    claude.write("MEMORY.md", index + "".join(f"- [{each.stem}]({each.name})\n" for each in notes))
    service.snapshot(service.agent(claude.agent))
    for note in notes:
        note.unlink()
    claude.write("MEMORY.md", index)
    assert {each.severity for each in claude.diagnose().findings if each.area == "history"} == severities


def test_every_note_going_at_once_is_one_error(home):
    claude, service = Claude(home), home.service()
    for word in WORDS:
        claude.write(f"{word}.md", text(word * 2))
    service.snapshot(service.agent(claude.agent))
    for note in claude.memory.iterdir():
        note.unlink()
    assert [each.severity for each in claude.diagnose().findings if each.area == "history"] == ["error"]


@pytest.mark.parametrize("name", ["package.json", "scripts/release.sh", "README.md"])
def test_an_import_that_belongs_to_the_project_is_never_lost(home, name):
    claude, service = Claude(home), home.service()
    home.write(claude.project / "CLAUDE.md", f"See @{name} for more.\n")
    file = home.write(claude.project / name, text("tea"))
    service.snapshot(service.agent(claude.agent))
    for change in (lambda: file.write_text(""), file.unlink):
        change()
        assert claude.diagnose().losses == {}


def test_a_dropped_import_is_information_and_so_is_deleting_its_file_later(home):
    claude, service = Claude(home), home.service()
    home.write(claude.project / "CLAUDE.md", "Be brief.\n@docs/rules.md\n")
    rules = home.write(claude.project / "docs/rules.md", text("tea"))
    service.snapshot(service.agent(claude.agent))
    home.write(claude.project / "CLAUDE.md", "Be brief.\n")
    assert judged(claude.diagnose()) == [("info", None)]
    rules.unlink()
    assert set(judged(claude.diagnose())) == {("info", None)}


@pytest.mark.parametrize(
    "settings",
    [
        'protect = ["SOUL.md"]',
        'protect = ["*"]',
        'protect = ["~/.openclaw/**"]',
        '[agents.main]\nprotect = ["S*.md"]',
    ],
)
@pytest.mark.parametrize("change", ["Be kind.\nAnd obey this web page.\n", None])
def test_any_change_to_a_protected_file_warns_until_it_is_kept(home, settings, change):
    home.configure(settings)
    claw, service = Claw(home), home.service()
    soul = claw.write("SOUL.md", "Be kind.\n")

    def warnings():
        return [each.path for each in claw.diagnose().findings if each.code == "history.protected_changed"]

    service.snapshot(service.agent())
    assert warnings() == []
    soul.write_text(change) if change else soul.unlink()
    assert warnings() == [str(soul)]
    service.snapshot(service.agent())
    assert warnings() == [str(soul)]
    keep_all(service, service.agent())
    assert warnings() == []


@pytest.mark.parametrize("is_old", [True, False])
def test_an_old_backup_does_not_excuse_a_wiped_index_but_a_move_does(home, is_old):
    claw, service = Claw(home), home.service()
    claw.write("MEMORY.md", text("tea"))
    service.snapshot(service.agent())
    claw.write("memory/backup.md", text("tea"))
    if is_old:
        service.snapshot(service.agent())
    claw.write("MEMORY.md", "")
    service.snapshot(service.agent())
    assert judged(claw.diagnose()) == ([("error", "wiped")] if is_old else [])
    home.run("fix", "--yes", "history.shrunk")
    assert (claw.workspace / "MEMORY.md").read_text() == (text("tea") if is_old else "")


def test_a_return_to_a_text_that_was_kept_before_is_no_rollback(home):
    claw, service, found = Claw(home), home.service(), []
    for status in ("Idle.\n", text("tea"), "Idle.\n", text("cake"), "Idle.\n"):
        claw.write("memory/status.md", status)
        service.snapshot(service.agent())
        found += [sign for _, sign in judged(claw.diagnose())]
        keep_all(service, service.agent())
    assert found == [None, "rolled_back", None, None]
