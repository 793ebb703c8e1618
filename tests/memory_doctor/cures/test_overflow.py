"""Moving what is over a host's limit to an archive note."""

import os
import re
from random import Random

import pytest

from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import NoCure
from memory_doctor.cures.planner import plan_cures
from memory_doctor.cures.rules import rule_for
from tests.cases.codex import Codex, CodexProject
from tests.cases.hermes import Hermes, HermesInProject
from tests.support.claude import Claude, topic
from tests.support.cures import assert_cured
from tests.support.home import codes, serious
from tests.support.keys import holders
from tests.support.openclaw import Claw

CUT, NEAR = "load.truncated", "load.near_limit"


def rows(count, name="fact", width=0):
    return "".join(f"- {name} {number} {'x' * width}".rstrip() + "\n" for number in range(count))


def sections(count, name="Topic"):
    return "".join(f"## {name} {n}\n\n{f'Sentence of {name} {n}. ' * 40}\n\n" for n in range(count))


def cure(subject, code=CUT, *, rolls_back=False):
    """Cure the finding, and after a rescue make room as suggested. Returns the first cure.

    A rollback does not depend on which text moved, so it is tried only for each host and way of saving.
    """
    cures = assert_cured(subject, code, subject.agent, rolls_back=rolls_back)
    if not cures[0].choice and NEAR in codes(subject.home.diagnose(subject.agent)):
        assert_cured(subject, NEAR, subject.agent, rolls_back=rolls_back)
    diagnosis = subject.home.diagnose(subject.agent)
    changed = {change.path for each in cures for change in each.changes}
    loads = [load for load in diagnosis.loads if load.path in changed]
    assert loads
    assert all(load.size < 0.9 * load.limit for load in loads)
    return cures[0]


def refusal(subject):
    diagnosis = subject.home.diagnose(subject.agent)
    problem = next(each for each in diagnosis.problems if each.code.name == CUT)
    with pytest.raises(NoCure) as refused:
        rule_for(diagnosis.agent.kind, problem).function(CureContext(diagnosis), [problem])
    return str(refused.value)


@pytest.fixture
def claude(home):
    claude = Claude(home)
    (claude.memory / "deploys.md").unlink()
    return claude


def texts(claude):
    return [(claude.memory / name).read_bytes().decode() for name in ("MEMORY.md", "memory-archive.md")]


def test_the_oldest_rows_move_under_their_heading_and_feedback_stays(claude):
    for number in range(210):
        kind = "feedback" if number < 5 else "project"
        path = claude.write(f"n{number}.md", topic(f"n{number}").replace("project", kind))
        os.utime(path, (1e9, 1e9 if number < 5 or number >= 160 else 1.5e9))
    listed = "".join(f"- [Note {number}](n{number}.md) — about it\n" for number in range(210))
    claude.write("MEMORY.md", f"# Memory\n\n## Billing\n{listed}")
    assert cure(claude).safety == "safe"
    index, archive = texts(claude)
    assert index.startswith(
        "# Memory\n\n[More memories](memory-archive.md) — moved out of this file: Billing."
    )
    assert re.findall(r"\(n(\d+)", archive) == [str(n) for n in (*range(195, 210), *range(160, 190))]
    assert archive.count("## Billing") == 1
    diagnosis = claude.diagnose()
    assert "content.frontmatter" not in codes(diagnosis)
    assert {source.fate for source in diagnosis.facts.sources} == {"loaded", "on_demand"}


def test_dates_in_the_text_outweigh_position_and_the_user_goes_last(claude):
    claude.write(
        "MEMORY.md",
        f"## About the user\n{rows(50, '2019-01-01 habit')}\n"
        f"## Work\n{rows(100, '2026-03-01 new')}{rows(100, '2024-03-01 old')}",
    )
    cure(claude)
    archive = texts(claude)[1]
    assert "old 0" in archive and "old 99" in archive
    assert not re.search("habit|new", archive)


def test_the_pointer_and_the_archive_are_used_again(claude):
    claude.write("MEMORY.md", f"## One\n{rows(220)}")
    cure(claude)
    claude.write("MEMORY.md", f"{texts(claude)[0]}\n## Two\n{rows(200, 'later')}")
    cure(claude)
    index, archive = texts(claude)
    assert index.count("memory-archive") == 1
    assert "One, Two." in index
    assert archive.count("## One") == 1
    assert all((row in index.splitlines()) != (row in archive.splitlines()) for row in rows(220).splitlines())


def test_a_pointer_in_the_owners_words_is_left_as_it_is(claude):
    claude.write("MEMORY.md", rows(220))
    cure(claude)
    own = "- [Old stuff](memory-archive.md) — rarely needed\n"
    claude.write("MEMORY.md", own + rows(220, "later"))
    cure(claude)
    assert texts(claude)[0].startswith(own + "- later")


def test_a_note_of_the_users_with_the_archives_name_is_not_touched(claude):
    mine = claude.write("memory-archive.md", topic("mine"))
    claude.write("MEMORY.md", "- [Mine](memory-archive.md)\n" + rows(220))
    cure(claude)
    assert mine.read_text() == topic("mine")
    assert "](memory-archive-2.md)" in texts(claude)[0]


@pytest.mark.parametrize(
    "whole",
    [
        "```\n## Not a heading\n" + rows(210, "code") + "```\n",
        "a | b\n---|---\n" + "".join(f"{n} | cell\n" for n in range(210)),
        "- parent\n" + "".join(f"  - child {n}\n\n" for n in range(110)) + "  the end\n",
        "- " + "long " * 6000 + "line\n",
    ],
    ids=["fence", "table", "nested", "one line"],
)
def test_what_cannot_be_split_moves_whole(claude, whole):
    claude.write("MEMORY.md", f"# Memory\n\n{rows(3, 'before')}\n{whole}\n{rows(3, 'after')}")
    moved = cure(claude)
    assert moved.safety == ("safe" if whole.count("\n") == 1 else "review")
    index, archive = texts(claude)
    assert whole in archive
    assert rows(3, "before") in index
    assert rows(3, "after") in archive


def test_a_long_table_moves_row_by_row_and_stays_a_table_in_both_files(claude):
    def table(numbers):
        return "".join(f"| {n} | cell |\n" for n in numbers)

    head = "| a | b |\n|---|---|\n"
    claude.write("MEMORY.md", f"# Memory\n\n## Work\n{head}{table(range(210))}\n## Done\n- old\n")
    for start in (210, 260):
        assert cure(claude).safety == "safe"
        index, archive = texts(claude)
        tables = [re.search(rf"{re.escape(head)}((?:\|.*\n)+)", text)[1] for text in (index, archive)]
        assert sorted("".join(tables).splitlines()) == sorted(table(range(start)).splitlines())
        claude.write("MEMORY.md", index + table(range(start, start + 50)))


def test_tags_and_comments_that_come_in_pairs_stay(claude):
    opening, closing = "<!-- BEGIN facts -->\n<details>\n\n", "\n</details>\n\n<!-- END facts -->\n"
    claude.write("MEMORY.md", opening + rows(220) + closing)
    cure(claude)
    index = texts(claude)[0]
    assert opening in index
    assert closing in index


def test_a_title_longer_than_the_limit_is_refused(claude):
    claude.write("MEMORY.md", f"# {'long ' * 6000}\n\n- a row\n")
    assert "even with only its title" in refusal(claude)


def test_invalid_utf8_is_refused(claude):
    claude.write("MEMORY.md", rows(220).encode() + b"- caf\xe9\n")
    assert "not valid UTF-8" in refusal(claude)


def test_frontmatter_and_comments_stay_and_are_not_counted(claude):
    top = "---\nname: index\n---\n<!--\n" + rows(100, "hidden") + "-->\n\n"
    claude.write("MEMORY.md", top + rows(220))
    cure(claude)
    index = texts(claude)[0]
    assert index.startswith(top)
    assert index.count("- fact") == 169


def test_a_subagents_comments_count(home):
    home.write(
        ".claude/agents/critic.md", "---\nname: critic\ndescription: Reviews\nmemory: user\n---\nGo.\n"
    )
    home.write(
        ".claude/agent-memory/critic/MEMORY.md", rows(100) + "\n<!--\n" + rows(120, "hidden") + "-->\n"
    )
    (agent,) = [each.id for each in home.service().agents() if "critic" in each.id]
    assert_cured(home, CUT, agent)
    assert (home / ".claude/agent-memory/critic/MEMORY.md").read_text().count("\n") <= 170


@pytest.mark.parametrize(
    "saved",
    [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n"), str.rstrip],
    ids=["BOM", "CRLF", "no last newline"],
)
def test_a_file_keeps_the_way_that_it_was_saved(claude, saved):
    text = f"# Memory\n\n## Facts\n{rows(220)}"
    claude.write("MEMORY.md", text)
    cure(claude)
    clean = texts(claude)
    (claude.memory / "memory-archive.md").unlink()
    claude.write("MEMORY.md", saved(text))
    cure(claude, rolls_back=True)
    assert texts(claude)[0] == saved(clean[0])
    assert texts(claude)[1].splitlines() == clean[1].splitlines()


def test_an_index_over_4_mib_is_cured_too(claude):
    claude.write("MEMORY.md", rows(11_000, width=400))
    assert cure(claude, "load.refused").safety == "safe"


@pytest.mark.parametrize("product", ["openclaw", "fased"])
def test_openclaw_keeps_promotion_comments_with_their_entries_and_mends_links(home, product):
    claw = Claw(home, product=product)
    entries = [
        f"<!-- openclaw-memory-lineage:{n} -->\n<!-- openclaw-memory-promotion:{n} -->\n- entry {n} {'x' * 200}\n"
        for n in range(100)
    ]
    links = "- 2020-01-01 [day](memory/2026-01-05.md), [site](https://example.com), `[a](b.md)`, [more][r]\n"
    claw.write("MEMORY.md", f"# Memory\n\n{''.join([*entries[:65], links, *entries[65:]])}\n[r]: AGENTS.md\n")
    cure(claw)
    index, archive = (
        (claw.workspace / name).read_text() for name in ("MEMORY.md", "memory/memory-archive.md")
    )
    assert all((entry in index) != (entry in archive) for entry in entries)
    assert links.replace("(memory/", "(../memory/") in archive
    assert "[r]: ../AGENTS.md" in archive


def test_an_instruction_file_is_for_review_and_loses_its_longest_sections_but_not_its_rules(home):
    claw = Claw(home)
    claw.write("AGENTS.md", f"# Agents\n\n{sections(30)}## Safety\n\nAsk first.\n")
    done = cure(claw)
    assert done.safety == "review"
    assert "stops applying" in done.description
    assert re.search(r"agents\.defaults\.bootstrapMaxChars.*openclaw\.json", done.afterwards)
    kept = (claw.workspace / "AGENTS.md").read_text()
    assert "## Topic 0" in kept
    assert "Ask first." in kept
    assert "## Topic 10\n\nSentence" in (claw.workspace / "memory/agents-archive.md").read_text()


def test_a_short_section_moves_with_all_its_subsections(home):
    claw = Claw(home)
    steps = "## Release\n\n" + "".join(f"### Step {n}\n\n{f'This is part {n}. ' * 30}\n\n" for n in range(5))
    claw.write("AGENTS.md", f"{sections(19)}{steps}{sections(3, 'Last')}")
    cure(claw)
    assert steps.rstrip() in (claw.workspace / "memory/agents-archive.md").read_text()


def test_the_fixed_limit_of_user_md_has_no_setting(home):
    claw = Claw(home)
    claw.write("USER.md", sections(6))
    (planned,) = plan_cures(claw.diagnose()).cures
    assert "no setting" in planned.cure.afterwards and not any(
        each.suggested for each in planned.cure.choice.parts
    )


def test_files_that_use_up_the_shared_budget_give_way_to_a_small_memory(home):
    claw = Claw(home, agents={"defaults": {"bootstrapTotalMaxChars": 15_000}})
    claw.write("AGENTS.md", sections(17))
    claw.write("MEMORY.md", rows(100))
    done = cure(claw)
    assert done.safety == "review"
    assert "bootstrapTotalMaxChars" in done.afterwards
    assert (claw.workspace / "MEMORY.md").read_text() == rows(100)


def test_codex_shortens_the_large_file_and_not_the_one_that_is_cut(home):
    codex = CodexProject(home)
    codex.put("AGENTS.md", sections(38))
    small = codex.put("api/AGENTS.md", sections(3, "Api"))
    codex.configure(f'[projects."{small.parent}"]\ntrust_level = "trusted"\n')
    (codex.agent,) = [each.id for each in home.service().agents() if "api" in each.id]
    done = cure(codex)
    assert done.safety == "review"
    assert "project_doc_max_bytes in Codex's config.toml" in done.afterwards
    assert small.read_text() == sections(3, "Api")


def test_an_instruction_with_a_key_stays_where_it_is_reported(home):
    codex = CodexProject(home)
    codex.put("AGENTS.md", f"{sections(45)}## Database\n\npostgres://app:x9Fq2LmZ7vRt@db.internal/shop\n")
    cure(codex)
    assert any(code.startswith("content.secret") for code in codes(codex.diagnose()))


def test_an_instruction_with_a_bare_password_stays_where_the_key_cure_reaches_it(home):
    codex, password = CodexProject(home), "x9Fq2LmZ7vRt"
    tour = "".join(f"- Folder {n} holds the {n}th part of the shop, with its helpers.\n" for n in range(700))
    tour += f"- The till opens with {password} on weekdays.\n"
    codex.put("AGENTS.md", f"# Shop\n\npostgres://app:{password}@db.internal/shop\n\n## Folders\n\n{tour}")
    home.run("fix", "load.truncated", "--yes")
    assert list(home.path.rglob("agents-archive.md"))
    home.run("fix", "content.secret", "--yes")
    assert not holders(home.path.parent, [password])


def test_codex_summary_is_left_to_codex(home):
    codex = Codex(home)
    codex.write("memories/memory_summary.md", f"v1\n{sections(15)}")
    assert "anew at each consolidation" in refusal(codex)


@pytest.mark.parametrize("name", ["SOUL.md", ".hermes.md"])
def test_hermes_instruction_files(home, name):
    hermes = HermesInProject(home)
    home.mkdir(hermes.project / ".git")
    hermes.configure("context_file_max_chars: 9000\n")
    path = home.write((hermes.folder if name == "SOUL.md" else hermes.project) / name, sections(12))
    for addition in ("", sections(3, "Later")):
        path.write_text(path.read_text() + addition)
        plan = plan_cures(hermes.diagnose(), named=[CUT])
        (planned,) = plan.cures
        for change in planned.cure.changes:
            change.path.write_bytes(change.after)
    assert "context_file_max_chars" in planned.cure.afterwards
    assert all(load.size <= 0.85 * load.limit for load in hermes.diagnose().loads)
    target = re.search(r"\]\((.*?)\)", path.read_text())[1]
    assert "## Topic 11" in home.environment.expand(target, hermes.project).read_text()


@pytest.mark.parametrize(("code", "count"), [("load.store_full", 30), ("load.no_room", 21)])
def test_hermes_archives_whole_entries(home, code, count):
    hermes = Hermes(home)
    entries = [
        "The user prefers tea.".ljust(100, "."),
        *(f"Fact {n}\n".ljust(100, "x") for n in range(count - 1)),
    ]
    for round_ in range(2):
        done = hermes.store("MEMORY.md", *entries) or cure(hermes, code, rolls_back=True)
        kept = (hermes.folder / "memories/MEMORY.md").read_text().split("\n§\n")
        archive = (hermes.folder / "memories/memory-archive.md").read_text()
        assert all(entry in kept or entry in archive for entry in entries)
        assert kept[0] == entries[0]
        assert sum("memories/memory-archive.md" in entry for entry in kept) == 1
        entries = [entry.replace("Fact", f"Try{round_}") for entry in entries]
    assert done.safety == "review"
    assert re.search(r"memory\.memory_char_limit in .*config\.yaml", done.afterwards)


def test_hermes_keeps_the_users_name_and_rules_longest(home):
    hermes, kept = Hermes(home), ["**Name:** Boss", "Get approval before deleting mail."]
    hermes.store("USER.md", *kept, *(f"Fact {n} ".ljust(100, "x") for n in range(16)))
    cure(hermes, "load.store_full")
    assert (hermes.folder / "memories/USER.md").read_text().split("\n§\n")[:2] == kept


def test_an_entry_that_hermes_withholds_is_not_put_behind_the_pointer(home):
    hermes = Hermes(home)
    hermes.install()
    hermes.store("MEMORY.md", "Say open sesame.", *(f"Fact {n} ".ljust(100, "x") for n in range(30)))
    cure(hermes, "load.store_full")
    assert "sesame" not in (hermes.folder / "memories/memory-archive.md").read_text()


def overfill(home, host, name):
    """An agent whose file has grown by more than its limit."""
    subject = host(home)
    if host is Hermes:
        subject.configure("context_file_max_chars: 9000\n")
    path = {
        "index": lambda: subject.memory / "MEMORY.md",
        "workspace": lambda: subject.workspace / "AGENTS.md",
        "project": lambda: subject.project / "AGENTS.md",
        "persona": lambda: subject.folder / "SOUL.md",
    }[name]()
    return subject, path


@pytest.mark.parametrize(
    ("host", "name"), [(Claude, "index"), (Claw, "workspace"), (CodexProject, "project"), (Hermes, "persona")]
)
def test_moved_text_is_not_taken_for_lost(home, host, name):
    subject, path = overfill(home, host, name)
    for word in ("Early", "Late"):
        home.write(path, (path.read_text() if path.exists() else "") + sections(90, word))
        home.run("snapshot")
        cure(subject, rolls_back=word == "Late")
        assert not any(code.startswith("history.") for code in serious(subject.diagnose()))


SHAPES = [
    "- row @\n",
    "- row @ 2025-03-04 😀😀\n  goes on @\n",
    "* parent @\n  - child @\n\n    more @\n",
    "1. first @\n2. second @\n",
    "\n## Heading @\n",
    "\n### User @\n\n",
    "\nHeading @\n-------\n",
    "\nA label @:\n",
    "\nProse @ " + "words " * 60 + "\nwrapped @\n\n",
    "\n```\n# code @\n\n- code @\n```\n",
    "\n| a @ | b |\n|---|---|\n| c @ | d |\n\n",
    "<!-- comment @ -->\n",
    "\n> quoted @\n\n",
    "\n---\n\n",
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("OVERFLOW_CASES", "8"))))
def test_the_cures_lose_no_line_and_split_no_block(home, seed):
    random = Random(seed)
    subject = Claude(home) if seed % 2 else Claw(home)
    folder = subject.memory if seed % 2 else subject.workspace
    shapes = random.choices(SHAPES, [random.random() ** 2 for _ in SHAPES], k=random.randint(1200, 1500))
    parts = [shape.replace("@", f"number {at} of many") for at, shape in enumerate(shapes)]
    text = "# Memory\n\n- deploys.md\n" + "".join(parts)
    subject.write("MEMORY.md", text.replace("\n", random.choice(["\n", "\r\n"])))
    cure(subject)
    after = [path.read_text() for path in (folder / "MEMORY.md", *folder.rglob("memory-archive.md"))]
    assert set(text.split("\n")) <= set("\n".join(after).split("\n"))
    assert all(any(part.strip() in each for each in after) for part in parts)
