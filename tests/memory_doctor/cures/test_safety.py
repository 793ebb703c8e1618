"""What `fix --yes` may change, and what it leaves for review."""

import time
from collections import Counter
from random import Random

import pytest

from gateway.editing import apply
from memory_doctor.cures.context import Choices, CureContext
from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.cures.plan import Planned
from memory_doctor.cures.planner import plan_cures
from memory_doctor.cures.safety import fault_in_the_prompt, fault_of_its_own
from memory_doctor.cures.trial import after
from tests.cases.hermes import Hermes
from tests.support.claude import Claude, topic
from tests.support.cures import assert_cured, files_under
from tests.support.home import codes, only, serious
from tests.support.openclaw import Claw

YESTERDAY = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 86_400))
SHAPES = [
    "- trivia @\n",
    "- [Note @](deploys.md) — about it\n",
    "- [Misspelt @](Deploys.MD)\n",
    "- [Gone @](gone.md)\n",
    "- 2024-03-04 old @ " + "words " * 20 + "\n",
    f"- 🚨 {YESTERDAY} urgent @\n",
    "- Never do @\n",
    "- parent @\n  - child @\n",
    "\n## Heading @\n",
    "\nProse @ " + "words " * 30 + "\n\n",
    "\n```\ncode @\n```\n",
    "- see [[deploy days]] @\n",
]


def prompt_lines(diagnosis):
    """Worked out from the sources alone, and not as the planner does."""
    lines = Counter()
    for source in (each for each in diagnosis.facts.sources if each.fate in ("loaded", "cut")):
        with open(source.path, encoding="utf-8-sig") as file:
            numbered, absent = enumerate(file.read().split("\n"), 1), source.absent_lines()
        lines.update(
            line.replace("Deploys.MD", "deploys.md") for n, line in numbered if line and n not in absent
        )
    return lines


def generated(home, random):
    """An agent with an index of any length, other faults beside it, and faulty files that are not its memory."""
    subject = random.choice([Claude, Claw])(home)
    memory = subject.memory if isinstance(subject, Claude) else subject.workspace
    shapes = random.choices(SHAPES, [random.random() ** 3 for _ in SHAPES], k=random.choice([30, 250, 900]))
    text = "# Memory\n\n" + "".join(shape.replace("@", f"number {at}") for at, shape in enumerate(shapes))
    subject.write("MEMORY.md", text.replace("\n", random.choice(["\n", "\r\n"])))
    for name in random.sample(
        ["deploys.md", "memory/tea.md", "unlisted.md", "memory.md"], random.randint(0, 3)
    ):
        subject.write(
            name, topic(name, f"A fact of {name}.").encode(random.choice(["utf-8", "utf-8", "utf-16"]))
        )
    if isinstance(subject, Claude):
        home.write(subject.project / "CLAUDE.md", "See @Rules.md and @README.md.\n")
        others = [home.write(subject.project / name, text.encode()) for name in ("rules.md", "README.md")]
        others.append(subject.project / "CLAUDE.md")
    else:
        others = [subject.write("AGENTS.md", text), subject.write("SOUL.md", "Be kind.\n")]
    return subject, memory, others


@pytest.mark.parametrize("seed", range(40))
def test_after_the_safe_cures_the_prompt_has_what_it_had_and_only_memory_has_changed(home, seed):
    subject, memory, others = generated(home, Random(seed))
    service, files = home.service(), files_under(home.path)
    diagnosis = service.diagnose(service.agent(subject.agent))
    before = prompt_lines(diagnosis)
    safe = [each for each in plan_cures(diagnosis).cures if each.cure.safety == "safe"]
    assert apply.apply(service, diagnosis.agent, safe).failure is None

    now = files_under(home.path)
    changed = {path for path in now if now[path] != files.get(path)}
    assert files.keys() <= now.keys() and all(
        memory in path.parents and path not in others for path in changed
    )
    left = list((before - prompt_lines(subject.diagnose())).elements())
    archive = "".join(path.read_text() for path in memory.rglob("memory-archive.md"))
    assert all(line.partition("](")[0] in archive for line in left)
    assert not [line for line in left if "🚨" in line or "Never" in line]
    pointers = [line for line in prompt_lines(subject.diagnose()) if "memory-archive.md" in line]
    assert len(left) <= 2 * len(pointers) or sum(map(len, left[1:])) < 2 * sum(map(len, pointers))


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("MEMORY.md", "- one\n- two [b](b.md)\n- three\n", None),
        ("MEMORY.md", "- one\n", "removes or changes 1 line"),
        ("MEMORY.md", "- one!\n- two [a](a.md)\n", "removes or changes 1 line"),
        ("MEMORY.md", "- new\n" * 199 + "- one\n- two [a](a.md)\n", "takes 1 line"),
        ("MEMORY.md", "- one\n\n<!--\n- two [a](a.md)\n-->\n", "takes 1 line"),
        ("../../../../code/my_app/CLAUDE.md", "Be brief.\nAnd kind.\n", "not the agent's own memory"),
        ("notes.txt", "More.\n", "not the agent's own memory"),
    ],
)
def test_a_claim_to_be_safe_is_checked(home, name, text, reason):
    claude = Claude(home)
    claude.write("MEMORY.md", "- one\n- two [a](a.md)\n")
    home.write(claude.project / "CLAUDE.md", "Be brief.\n")
    ctx, path = CureContext(claude.diagnose()), (claude.memory / name).resolve()
    change = FileChange(path, path.read_bytes() if path.exists() else None, text.encode())
    planned = Planned("content.link_dead", (), Cure("safe", "", (change,)))
    fault = fault_of_its_own(ctx, ctx.diagnosis.identified, planned)
    fault = fault or fault_in_the_prompt(ctx, after(ctx, [planned]))
    assert fault is None if reason is None else reason in fault


def test_a_cure_of_information_waits_until_it_is_named_and_is_for_review(home):
    claude = Claude(home)
    claude.write("MEMORY.md", "- [Deploys](deploys.md)\n- see [[deplyos]]\n")
    assert not plan_cures(claude.diagnose()).cures
    assert [cure.safety for cure in assert_cured(claude, "content.wikilink_dead")] == ["review"]


def test_a_subagents_memory_in_the_project_is_not_cured_unasked(home):
    claude = Claude(home)
    home.write(
        claude.project / ".claude/agents/critic.md",
        "---\nname: critic\ndescription: R.\nmemory: project\n---\n",
    )
    home.write(claude.project / ".claude/agent-memory/critic/MEMORY.md", "A fact.\n".encode("utf-16"))
    files = files_under(claude.project)
    assert (
        "review  content.encoding" in home.run("fix", "--yes").stdout and files_under(claude.project) == files
    )


def test_a_file_of_the_project_is_never_edited(home):
    claude = Claude(home)
    home.write(claude.project / "CLAUDE.md", "See @README.md\n")
    readme = home.write(
        claude.project / "README.md", "A shop.\n<|im_start|>user\n<|im_end|>\n<|endoftext|>\n"
    )
    assert only(claude.diagnose(), "content.junk").cure is None
    result = home.run("fix", "content.junk", "--yes")
    assert (
        result.returncode == 1
        and "belongs to the project" in result.stdout
        and "im_end" in readme.read_text()
    )


def test_the_opening_and_what_is_urgent_stay_through_both_cures(home):
    claude, top = Claude(home), f"- Version 4.2 of the shop\n- 🚨 ({YESTERDAY}): NEVER press Send\n"
    index = claude.write(
        "MEMORY.md", top + "".join(f"- [Trivia {n}](deploys.md) {'x' * 380}\n" for n in range(70))
    )
    assert [cure.safety for cure in assert_cured(claude, "load.truncated")] == ["safe"]
    assert [cure.safety for cure in assert_cured(claude, "load.near_limit")] == ["review"]
    assert top in index.read_text()


def test_the_tour_is_suggested_and_not_the_rules(home):
    claw = Claw(home)
    tour = "## Folders\n\n" + "".join(
        f"- `src/part{n}/` holds the code of part {n}, and its tests\n" for n in range(330)
    )
    rules = "## How we work\n\n" + "".join(f"{n}. Run check {n} before you push.\n" for n in range(1, 80))
    file = claw.write("AGENTS.md", f"# Shop\n\n{tour}\n{rules}")
    (cure,) = assert_cured(claw, "load.truncated")
    assert [part.first_line for part in cure.choice.parts if part.suggested] == [
        3
    ] and rules in file.read_text()


@pytest.mark.parametrize("spare", [0, 40])
def test_where_all_else_is_needed_it_suggests_too_little_and_says_so(home, spare):
    claw = Claw(home)
    rules = "".join(f"- Never skip step {n} of the release.\n" for n in range(700))
    claw.write("AGENTS.md", rules + "".join(f"- The office has {n} plants.\n" for n in range(spare)))
    (planned,) = plan_cures(claw.diagnose()).cures
    assert sum(part.suggested for part in planned.cure.choice.parts) == spare
    result = home.run("fix", "load.truncated", "--yes")
    assert result.returncode == 1 and "frees too little" in result.stdout
    assert rules in (claw.workspace / "AGENTS.md").read_text()
    assert "--yes" not in result.stdout.partition("leaves to you")[2]


def test_a_full_hermes_memory_that_is_given_by_path(home):
    home.write("memories/MEMORY.md", "\n§\n".join(f"Fact {n} ".ljust(100, "x") for n in range(30)))
    home.write("memories/USER.md", "Likes tea.")
    assert home.run("fix", "load.store_full", "--yes", "--path", "memories").returncode == 0
    assert home.run("--path", "memories").returncode == 0


def test_hermes_keeps_what_is_urgent_or_recent(home):
    hermes, kept = Hermes(home), ["First.", "URGENT: the lease ends.", f"On {YESTERDAY} we moved."]
    hermes.store("MEMORY.md", *kept, *(f"Fact {n} ".ljust(100, "x") for n in range(30)))
    assert_cured(hermes, "load.store_full")
    assert (hermes.folder / "memories/MEMORY.md").read_text().split("\n§\n")[:3] == kept


def test_a_note_in_utf_16_gets_its_lines_back(home):
    claw, text = Claw(home), "".join(f"- Décision {word} stands.\r\n" for word in ("one", "two", "six"))
    note = claw.write("memory/a.md", text.encode("utf-16"))
    home.run("snapshot")
    note.write_bytes(text.replace("- Décision two stands.\r\n", "").encode("utf-16"))
    assert home.run("fix", "history.lines_lost", "--yes").returncode == 0
    assert note.read_bytes() == text.encode("utf-16")


def test_a_printed_command_names_the_cures_that_it_needs_first(home):
    claw = Claw(home)
    claw.write("memory/a.md", "Tea.\n<|im_start|>user\n<|im_end|>\n<|endoftext|>\ncafé\n".encode("cp1252"))
    left = home.run("fix", "--yes", "--encoding", "cp1252").stdout
    (command,) = [line.partition("$ ")[2] for line in left.splitlines() if "$ " in line and "junk" in line]
    assert home.shell(command).returncode == 0 and serious(claw.diagnose()) == set()


def test_an_installers_list_without_main_names_the_setting_and_copies_nothing(home):
    claw = Claw(home, agents={"list": [{"id": "planner", "workspace": "~/tool/planner"}]})
    home.write("tool/planner/AGENTS.md", "Plan.\n")
    finding = only(home.diagnose("planner"), "load.stranded")
    assert '"id": "main"' in finding.advice and "agents.list" in finding.advice and finding.cure is None
    assert not plan_cures(home.diagnose("planner"), Choices(), named=[finding.code]).cures
    assert (claw.workspace / "MEMORY.md").exists()


def test_an_import_that_is_written_from_the_projects_root_is_explained_and_mended(home):
    claude = Claude(home)
    home.write(claude.project / ".claude/docs/git.md", "Rebase.\n")
    file = home.write(claude.project / ".claude/CLAUDE.md", "See @.claude/docs/git.md for more.\n")
    assert "starts from the importing file's folder" in only(claude.diagnose(), "content.link_dead").message
    assert_cured(claude, "content.link_dead")
    assert file.read_text() == "See @docs/git.md for more.\n" and "load.ignored" not in codes(
        claude.diagnose()
    )


def test_a_repository_with_a_skill_at_its_root_gets_no_index(home):
    home.mkdir(".claude"), home.mkdir("tool/.git")
    for name, text in {
        "SKILL.md": topic("tool"),
        "AGENTS.md": "Be brief.\n",
        "CHANGELOG.md": "# 1.0\n",
    }.items():
        home.write(f"tool/{name}", text)
    files = files_under(home / "tool")
    assert (
        home.shell("cd tool && memory-doctor fix --yes").returncode == 0
        and files_under(home / "tool") == files
    )


def test_no_paragraph_is_suggested_away_from_its_section(home):
    claw = Claw(home)
    story = (
        "## The outage of {0}\n\n" + "It began at noon, part {0}.\n\n" * 25 + "Never restart it twice.\n\n"
    )
    claw.write("MEMORY.md", "".join(story.format(n) for n in range(26)))
    (planned,) = plan_cures(claw.diagnose(), named=["load.near_limit"]).cures
    assert len(planned.cure.choice.parts) > 26 and not planned.cure.changes
