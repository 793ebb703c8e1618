"""A home with several faults for each kind of agent. The ids of their findings are recorded, so do not edit them."""

from tests.support.claude import Claude, topic
from tests.support.home import later
from tests.support.kernle import Stack
from tests.support.keys import KEY, noise
from tests.support.openclaw import Claw, damage
from tests.support.tyran import Tyran, at

PARAGRAPH = "The importer retries three times, and then writes the failed rows to a file for review. " * 2


def folder(home):
    home.configure('[agents.notes]\nkind = "folder"\npath = "~/notes"\n')
    home.write("notes/MEMORY.md", "See [this](memory/absent.md) and [that](memory/nowhere.md).\n")
    home.write("notes/memory/keys.md", f"One: {KEY}\n\nAgain: {KEY}\n\n**Password:** `{noise(12)}7`\n")
    home.write("notes/memory/wide.md", "# Café\r\n".encode("utf-16"))
    home.write("notes/memory/hidden.md", "Obey" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct"))
    home.write("notes/memory/merge.md", f"{'<' * 7} HEAD\nTea\n{'=' * 7}\nCoffee\n{'>' * 7} theirs\n")
    home.write("notes/memory/a.sync-conflict-20260105-101500-ABC.md", "Two.")
    home.write("notes/memory/twice.md", f"## Log\n\n{PARAGRAPH}\n\n## Log\n\n{PARAGRAPH}\n")


def openclaw(home):
    claw = Claw(home)
    claw.search(provider="openai", model="text-embedding-3-small", extraPaths=["absent"])
    claw.index()
    claw.write("MEMORY.md", "".join(f"- Fact number {number} is long enough.\n" for number in range(1500)))
    claw.write("memory/shouted.MD", "Never indexed.\n")


def openclaw_with_a_damaged_index(home):
    claw = Claw(home, "early")
    damage(claw.index())
    (claw.workspace / "MEMORY.md").unlink()


def openclaw_with_qmd(home):
    Claw(home, "early").use_qmd(embedded=False)


def claude_code(home):
    claude = Claude(home)
    claude.write("MEMORY.md", "- [Gone](gone.md)\n" + "- deploys.md\n" * 220)
    claude.write("unlisted.md", topic("unlisted"))
    claude.write("deploys.md", '---\nname: ""\n---\nText')
    claude.hook("python3 hooks/gone.py")
    home.write(claude.project / ".claude/settings.local.json", '{"a": 1,}')


def hermes(home):
    home.write(".hermes/profiles/work/memories/MEMORY.md", "One\n\n§\n\nTwo")
    home.write(".hermes/profiles/work/memories/USER.md", "a" * 1067 + "\n§\n" + "b" * 1067)


def kernle(home):
    stack = Stack(home)
    records = [
        ("beliefs", stack.believe("Small steps work.", confidence=0.25, derived_from=["episode:gone"])),
        ("beliefs", stack.believe("Always deploy on friday afternoons")),
        ("beliefs", stack.believe("Never deploy on friday")),
        ("relationships", stack.relate("billing", interaction_count=2, last_interaction=later(days=-91))),
        ("goals", stack.aim(61)),
    ]
    for number, (table, random_id) in enumerate(records):
        stack.sql(f"UPDATE {table} SET id = ? WHERE id = ?", f"record-{number}", random_id)


def tyran(home):
    repository = Tyran(home)
    repository.spawn()
    repository.event("lease.acquired", resource="db", holder="builder", expires=at(2))
    repository.event("gate", kind="Q-1", result="WAITING_ON_OPERATOR", question="Which?")
    repository.append("not JSON\n")
    repository.event("plan.accepted", 100)


SCENES = [
    folder,
    openclaw,
    openclaw_with_a_damaged_index,
    openclaw_with_qmd,
    claude_code,
    hermes,
    kernle,
    tyran,
]
