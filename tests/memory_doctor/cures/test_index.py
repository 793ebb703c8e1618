"""The cures that add rows, merge hidden files and mend links."""

import pytest

from memory_doctor.cures.planner import plan_cures
from tests.support.claude import Claude, topic
from tests.support.cures import assert_cured
from tests.support.home import codes, serious
from tests.support.keys import KEY
from tests.support.openclaw import Claw

ROW = "- [Deploys](deploys.md) — when they go out\n"
TEA = "---\nname: Tea\ndescription: no milk\ntype: user\n---\nLikes tea.\n"
NEW = "- [Tea](tea.md) — no milk\n"


@pytest.fixture
def app(home):
    return Claude(home)


def index_of(app):
    return (app.memory / "MEMORY.md").read_bytes().decode()


def offers_a_cure(subject, code):
    diagnosis = subject.diagnose()
    (problem,) = [each for each in diagnosis.problems if each.code.name == code]
    assert problem.is_curable == bool(plan_cures(diagnosis, named=[code]).cures)
    return problem.is_curable


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ROW, ROW + NEW),
        ("* **[deploys.md](./deploys.md)**: when\n", "{}* **[tea.md](./tea.md)**: no milk\n"),
        ("1. `deploys.md` - when\n", "{}2. `tea.md` - no milk\n"),
        ("- [[deploys]]; when\n  and how\n", "{}- [[tea]]; no milk\n"),
        ("| a | b |\n|---|---|\n| [D](deploys.md) | when |\n", "{}| [Tea](tea.md) | no milk |\n"),
        (f"# Index\n\n{ROW}\nKeep it short.\n", f"# Index\n\n{ROW}{NEW}\nKeep it short.\n"),
        (f"# Index\n\n## Releases\n{ROW}", "{}\n## Other notes\n\n" + NEW),
        (f"{ROW}\n<!--\n{ROW}-->\n\n```\n{ROW}```\n", f"{ROW}{NEW}\n<!--\n{ROW}-->\n\n```\n{ROW}```\n"),
        ("See deploys.md.\n\n```\nopen\n", f"See deploys.md.\n\n{NEW}\n```\nopen\n"),
        ("---\na: b\n---\nSee deploys.md.\n", "{}\n" + NEW),
        ("\ufeff" + ROW.replace("\n", "\r\n"), "{}" + NEW.replace("\n", "\r\n")),
        (ROW.strip(), ROW + NEW.strip()),
    ],
)
def test_a_new_row_is_in_the_style_of_the_index(app, before, after):
    app.write("MEMORY.md", before)
    app.write("tea.md", TEA)
    assert_cured(app, "content.unlisted")
    assert index_of(app) == after.format(before)


def test_rows_go_to_their_sections_in_one_cure(app):
    app.write("MEMORY.md", f"## User\n- [Name](user_name.md)\n\n## Releases\n{ROW}")
    app.write("user_name.md", "Goes by a nickname.\n")
    app.write("tea.md", TEA)
    app.write("deploys_staging.md", "# Staging [old]\n\nGoes first.\n")
    assert len(assert_cured(app, "content.unlisted")) == 1
    staging = "- [Staging \\[old\\]](deploys_staging.md)\n"
    assert index_of(app) == f"## User\n- [Name](user_name.md)\n{NEW}\n## Releases\n{ROW}{staging}"


@pytest.mark.parametrize(("index", "code"), [(ROW, "content.unlisted"), ("\n", "load.no_index")])
def test_no_key_is_copied_into_a_row(app, index, code):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    app.write("MEMORY.md", index)
    app.write("one.md", f"---\nname: One\ndescription: {'word ' * 26}{key}\n---\nText.\n")
    app.write("two.md", f"# Use {key}\n")
    (cure,) = plan_cures(app.diagnose(), named=[code]).cures
    (change,) = cure.cure.changes
    assert b"(one.md)" in change.after
    assert b"(two.md)" in change.after
    assert b"a1B2c3" not in change.after


def test_a_blank_index_is_filled(app):
    app.write("MEMORY.md", "")
    assert_cured(app, "load.no_index")
    assert index_of(app) == "- [deploy-days](deploys.md) — About deploy-days: the basics\n"


def test_a_row_that_was_commented_out_is_left_so(app):
    app.write("MEMORY.md", f"Nothing yet to say here.\n\n<!--\n{ROW}-->\n")
    assert not offers_a_cure(app, "content.unlisted")


def test_a_hidden_file_is_merged_by_section_and_without_repeats(home):
    claw = Claw(home)
    index = claw.write("MEMORY.md", "# Memory\r\n\r\n## Food\r\n- Tea.\r\n\r\n## Work\r\n- Ships early.\r\n")
    fence = "```\n## Work\n- Tea.\n```\n"
    claw.write("memory.md", f"\ufeff# Memory\n## Food\n- Tea.\n- Rice.\n## Tools\n\n{fence}")
    assert_cured(claw, "load.shadowed")
    merged = f"# Memory\n\n## Food\n- Tea.\n- Rice.\n\n## Work\n- Ships early.\n\n## Tools\n\n{fence}"
    assert index.read_bytes().decode() == merged.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("index", "hidden", "merged"),
    [
        ("## Do\n- a\n", "## Never\n- b\n", "## Do\n- a\n\n## Never\n- b\n"),
        ("## Do\n- a\n", "## Never\n### Live\n- b\n", "## Do\n- a\n\n## Never\n\n### Live\n- b\n"),
        (
            "## Test\n### Rules\n- a\n## Live\n### Rules\n- b\n",
            "## New\n- e\n## Live\n### Rules\n- c\n### Disks\n- f\n## Test\n### Hosts\n- d\n",
            "## Test\n### Rules\n- a\n\n### Hosts\n- d\n\n## Live\n### Rules\n- b\n- c\n\n### Disks\n- f\n\n## New\n- e\n",
        ),
        ("# One\n## Do\n- a\n", "## Do\n- b\n", "# One\n## Do\n- a\n- b\n"),
        ("# One\n\n## Do\n- a\n", "### Aside\n- b\n", "# One\n\n### Aside\n- b\n\n## Do\n- a\n"),
    ],
    ids=["heading in another note", "parent in another note", "like subheadings", "no title", "deep heading"],
)  # fmt: skip
def test_merged_text_stays_under_its_own_headings(home, index, hidden, merged):
    claw = Claw(home)
    claw.write("memory/2026-01-06.md", "## Never\n- Skip the tests.\n")
    claw.write("MEMORY.md", index)
    claw.write("memory.md", hidden)
    (planned,) = plan_cures(claw.diagnose(), named=["load.shadowed"]).cures
    assert planned.cure.changes[0].after.decode() == merged


def test_no_safe_cure_takes_a_hidden_key_into_the_prompt(app):
    app.write("memory.md", f"- The token is {KEY}\n- Tea at nine.\n")
    cures = plan_cures(app.diagnose()).cures
    assert [(each.code, each.cure.safety) for each in cures] == [
        ("content.secret", "review"),
        ("load.shadowed", "review"),
    ]
    assert KEY.encode() not in cures[1].cure.changes[0].after


def test_a_hidden_file_that_is_not_utf8_is_refused(app):
    app.write("memory.md", b"caf\xe9 at nine\n")
    (refusal,) = plan_cures(app.diagnose(), named=["load.shadowed"]).refusals
    assert "not valid UTF-8" in str(refusal)


@pytest.mark.parametrize("stray", ["workspace/soul.md", "agents/main/agent/SOUL.md"])
@pytest.mark.parametrize("present", [None, "Be kind.\n"])
def test_a_misplaced_file_is_copied_to_the_one_that_loads(home, stray, present):
    claw = Claw(home)
    home.write(claw.state / stray, "Speak plainly to everyone.\n")
    if present:
        claw.write("SOUL.md", present)
    assert_cured(claw, "load.ignored")
    expected = f"{present}\n" * bool(present) + "Speak plainly to everyone.\n"
    assert (claw.workspace / "SOUL.md").read_text() == expected


def test_a_retired_tools_file_joins_the_rules(home):
    claw = Claw(home)
    claw.write("TOOLS.md", "# Tools\n\nThe printer is on the second floor.\n")
    assert_cured(claw, "load.ignored")
    assert (
        (claw.workspace / "AGENTS.md")
        .read_text()
        .endswith("# Tools\n\nThe printer is on the second floor.\n")
    )


def test_a_misplaced_soul_of_hermes_is_merged(home):
    home.write(".hermes/config.yaml", "model: x\n")
    home.write(".hermes/memories/SOUL.md", "Speak plainly to everyone.\n")
    soul = home.write(".hermes/SOUL.md", "Be kind.\n")
    assert_cured(home, "load.ignored")
    assert soul.read_text() == "Be kind.\n\nSpeak plainly to everyone.\n"


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Test-Rules.md", "test_rules.md"),
        ("test-rules", "test_rules.md"),
        ("testing.md", "feedback_testing.md"),
        ("user-first.md", "feedback_user-first.md"),
        ("testing.md", "old/testing.md"),
        ("memory/testing.md", "testing.md"),
        ("tesitng.md", "testing.md"),
        ("testng.md", "testing.md"),
    ],
)
def test_a_link_that_can_mean_one_file_is_mended(app, written, name):
    app.write(name, topic("other"))
    app.write("MEMORY.md", f"{ROW}- [Tests]({written}#top) — see `[x]({written})`\n")
    assert_cured(app, "content.link_dead")
    assert index_of(app) == f"{ROW}- [Tests]({name}#top) — see `[x]({written})`\n"
    assert serious(app.diagnose()) == set()


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("2026-01-05", ["2026-01-06"]),
        ("release-notes-1", ["release-notes-11"]),
        ("client-maria", ["client-mario"]),
        ("client-daniel", ["client-daniela"]),
        ("phase-ii", ["phase-iii"]),
        ("testing", ["feedback_testing", "project_testing"]),
        ("user_testing", ["project_testing"]),
    ],
)
def test_a_link_is_not_bent_to_another_file(app, written, names):
    for name in names:
        app.write(f"{name}.md", topic("other", name))
    app.write("MEMORY.md", f"{ROW}\nRead [this]({written}.md) and [[{written}]] first.\n")
    assert not offers_a_cure(app, "content.link_dead")
    assert not offers_a_cure(app, "content.wikilink_dead")


def test_a_dead_row_is_dropped_for_review(app):
    app.write("MEMORY.md", f"- [Gone](gone.md) — what it said\n{ROW}")
    (planned,) = plan_cures(app.diagnose()).cures
    assert planned.cure.safety == "review"
    assert_cured(app, "content.link_dead")
    assert index_of(app) == ROW


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# I\n\n## Old\n\n{gone}\n## Work\n{row}", "# I\n\n## Work\n{row}"),
        ("## Work\n{row}\n## Old\n### A\n{gone}\n## Older\n- [B](b.md)\n", "## Work\n{row}"),
        ("## Work\n{row}{gone}\n## Later\n", "## Work\n{row}\n## Later\n"),
        ("## Work\n{gone}### Now\n{row}", "## Work\n### Now\n{row}"),
        ("{row}\n# Index\n{gone}", "{row}\n# Index\n"),
    ],
)
def test_a_heading_goes_with_its_last_dead_row(app, before, after):
    app.write("MEMORY.md", before.format(row=ROW, gone="- [Gone](gone.md)\n"))
    assert_cured(app, "content.link_dead")
    assert index_of(app) == after.format(row=ROW)


@pytest.mark.parametrize(
    "line",
    [
        "- [Gone](gone.md) says to ask first",
        "- [Gone](gone.md) — and [D](deploys.md)",
        "- [Gone](gone.md)\n  more",
        "- [Gone](gone.md) — old\r- Ask first.",
    ],
)
def test_a_line_that_is_more_than_a_row_stays(app, line):
    app.write("MEMORY.md", f"{ROW}{line}\n")
    assert not offers_a_cure(app, "content.link_dead")


def test_the_row_of_a_lost_note_stays_and_that_of_a_renamed_one_follows_it(home, app):
    assert home.run("snapshot").returncode == 0
    text = (app.memory / "deploys.md").read_text()
    (app.memory / "deploys.md").unlink()
    assert not offers_a_cure(app, "content.link_dead")
    app.write("shipping.md", text)
    assert_cured(app, "content.link_dead")
    assert index_of(app) == ROW.replace("deploys.md", "shipping.md")


def test_a_wikilink_is_mended_everywhere_but_in_code(app):
    app.write("feedback_testing.md", topic("other"))
    note = app.write("deploys.md", "[[testing#How|the tests]], `[[testing]]`\r\nand [[Testing]]")
    assert_cured(app, "content.wikilink_dead")
    assert (
        note.read_bytes() == b"[[feedback_testing#How|the tests]], `[[testing]]`\r\nand [[feedback_testing]]"
    )


@pytest.mark.parametrize(
    ("line", "mended", "code"),
    [
        ("Read @docs/my_rules.txt, then start.", "Read @docs/my_rules.txt , then start.", "load.ignored"),
        ("Rules (@docs/style.md) apply.", "Rules ( @docs/style.md ) apply.", "load.ignored"),
        ("见@docs/style.md。", "见 @docs/style.md 。", "load.ignored"),
        ("@docs/My-Rules.txt", "@docs/my_rules.txt", "content.link_dead"),
    ],
)
def test_an_import_is_mended(home, app, line, mended, code):
    home.write(app.project / "docs/my_rules.txt", "Ask first.\n")
    home.write(app.project / "docs/style.md", "Be brief.\n")
    file = home.write(app.project / "CLAUDE.md", f"# Rules\n\n{line}\n")
    assert_cured(app, code)
    assert file.read_text() == f"# Rules\n\n{mended}\n"
    assert codes(app.diagnose()) == set()


@pytest.mark.parametrize(("name", "code"), [("tea.md", "content.unlisted"), ("memory.md", "load.shadowed")])
def test_a_full_index_is_split_to_make_room(app, name, code):
    app.write("MEMORY.md", ROW + "".join(f"- Fact {number}.\n" for number in range(199)))
    app.write(name, TEA)
    assert_cured(app, code)
    assert serious(app.diagnose()) == set()


@pytest.mark.parametrize(
    ("index", "hidden", "merged"),
    [
        ("A\n-\n- a\n\nB\n-\n- b\n", "A\n-\n- new\n", "A\n-\n- a\n- new\n\nB\n-\n- b\n"),
        ("## A\n- a\n", "B\n---\n- new\n", "## A\n- a\n\nB\n---\n- new\n"),
        ("## A\n- a\n", "A\n---\n- a\n", "## A\n- a\n\nA\n---\n"),
        ("## A\n1. a\n", "## A\n2. new\n", "## A\n1. a\n2. new\n"),
    ],
)
def test_a_merge_knows_underlined_headings_and_numbered_lists(home, index, hidden, merged):
    claw = Claw(home)
    path = claw.write("MEMORY.md", index)
    claw.write("memory.md", hidden)
    assert_cured(claw, "load.shadowed")
    assert path.read_text() == merged
