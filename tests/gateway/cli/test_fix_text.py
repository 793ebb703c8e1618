"""The cures of text, and all the safe cures together, through the real command."""

import random

import pytest

from memory_doctor.wiki.site import Site
from tests.cases.hermes import Hermes
from tests.support.claude import Claude, topic
from tests.support.home import codes
from tests.support.keys import KEY, holders, noise, vendor_keys
from tests.support.openclaw import Claw
from tests.support.versions import kept_texts


def output_of(home, *arguments, exits=(0,)):
    result = home.run(*arguments)
    assert result.returncode in exits, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_afterwards_nothing_holds_the_key(home):
    claw, password, private = Claw(home), noise(14), vendor_keys()["private key"]
    secrets = [KEY, password, *private.split("\n")[1:]]
    claw.write("memory/former.md", f"The key was {KEY}\n")
    output_of(home, "snapshot")
    claw.write("memory/former.md", "The key was moved.\n")
    claw.write("memory/keys.md", f"# Keys\ntoken: {KEY}\npg://app:{password}@db/a\n\n{private}\n")
    claw.write("memory/bare.md", f"# Shop\nType {password} to get in.<|im_end|>\nAnd {KEY}\n")
    output_of(home, "snapshot")
    output_of(home, "wiki", "rebuild")
    output_of(home, "session", "start", "--access", "content", "--consent", exits=(1,))

    shown = output_of(home, "fix", "content.secret") + output_of(home, "fix", "content.secret", "--json")
    shown += output_of(home, "fix", "content.secret", "--yes")

    assert not [secret for secret in secrets if secret in shown]
    assert "+token: REDACTED-Anthropic-key" in shown and "Rotate the key" in shown
    assert not holders(home.path, secrets)
    assert not holders(home.state, secrets)
    assert kept_texts(home)["memory/former.md"][0] == b"The key was REDACTED-Anthropic-key\n"
    assert not {code for code in codes(claw.diagnose()) if code.startswith("history.")}


def test_a_suspected_secret_is_replaced_only_when_named(home):
    password = noise(12) + "7"
    note = Claw(home).write("memory/note.md", f"Password: {password}\n")
    assert "$ memory-doctor fix content.secret_suspected\n" in output_of(home, "fix", "--yes")
    assert password in note.read_text()
    output_of(home, "fix", "content.secret_suspected", "--yes")
    assert note.read_text() == "Password: REDACTED-labelled-password-or-token\n"
    assert not holders(home.state, [password])


def test_a_key_is_removed_where_it_can_be(home):
    claw = Claw(home)
    note, linked = claw.write("memory/a.md", f"A {KEY}\n"), claw.write("memory/b.md", f"B {KEY}\n")
    (home / "twin.md").hardlink_to(linked)
    assert "b.md has several hard links" in output_of(home, "fix", "content.secret", "--yes", exits=(1,))
    assert KEY not in note.read_text() and KEY in linked.read_text()


def test_the_diff_shows_invisible_characters(home):
    Hermes(home).store("MEMORY.md", "Codes 👩\u200d💻", "a\u200bb", "Hidden\U000e0041\U000e0002")
    shown = output_of(home, "fix")
    assert all(
        line in shown for line in ("-Codes 👩\\u200d💻", "-a\\u200bb", "-Hidden\\U000e0041\\U000e0002")
    )


class Writer:
    """Makes up notes with the faults that safe cures mend, saved in the ways that users save them."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def sentence(self, words):
        vocabulary = ("deploy", "ledger", "café", "東京", "retry", "🙂", "invoice", "`uv`", "Tuesday")
        return " ".join(self.random.choices(vocabulary, k=words)) + f" no. {self.random.randrange(10**9)}."

    def prose(self, count):
        blocks = []
        for _ in range(count):
            choices = [
                self.sentence(30),
                self.sentence(30),
                f"## Part {self.random.randrange(4)}",
                f"### Detail {self.random.randrange(4)}\n{self.sentence(25)}",
                f"- {self.sentence(5)}\n  - {self.sentence(20)}",
                f"```\n## {self.sentence(2)}\n\n{self.sentence(25)}\n```",
                f"<!-- {self.sentence(3)} -->",
                *blocks[-3:],
            ]
            blocks.append(self.random.choice(choices))
        return "\n\n".join(blocks) + "\n"

    def saved(self, text):
        text = text.removesuffix("\n") if self.random.random() < 0.3 else text
        text = text.replace("\n", "\r\n") if self.random.random() < 0.3 else text
        return text.encode(self.random.choice(["utf-8", "utf-8", "utf-8", "utf-8-sig", "utf-16"]))

    def claude(self, claude):
        names = [f"note_{number}" for number in range(6)]
        for name in names:
            claude.write(f"{name}.md", self.saved(topic(name, "") + "\n" + self.prose(8)))
        rows = [f"- [{name}]({name}.md) — {self.sentence(4)}" for name in names[:4]]
        rows += [f"- {self.sentence(6)}" for _ in range(self.random.choice([5, 193, 260]))]
        rows += [f"\n## Topic {number}\n" for number in range(3)]
        self.random.shuffle(rows)
        claude.write("MEMORY.md", self.saved("# Memory\n\n" + "\n".join(rows) + "\n"))

    def openclaw(self, claw):
        claw.write("MEMORY.md", self.saved(self.prose(self.random.choice([10, 300]))))
        claw.write("memory.md", self.saved(self.prose(6)))
        for number in range(3):
            claw.write(f"memory/{number}.md", self.saved(self.prose(15)))

    def hermes(self, hermes):
        entries = [self.sentence(25) for _ in range(4)]
        gaps = ["\n§\n", "\n\n§\n\n", " \n§\n\n"]
        text = "".join(entry + self.random.choice(gaps) for entry in self.random.choices(entries, k=7))
        hermes.write("memories/MEMORY.md", self.saved(text))


def lines_in(folder):
    files = (path.read_bytes() for path in folder.rglob("*.md"))
    texts = (data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8-sig") for data in files)
    return {line.strip() for text in texts for line in text.split("\n")} - {"", "§"}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.md")}


@pytest.mark.parametrize("seed", range(4))
def test_safe_cures_lose_no_line_and_settle(home, seed):
    writer = Writer(seed)
    writer.openclaw(Claw(home))
    writer.hermes(Hermes(home))
    projects = [Claude(home, f"code/app{number}") for number in range(3)]
    for project in projects:
        writer.claude(project)
    projects[0].write("MEMORY.md", "- [Deploys](Deploys.md) — miscased\n")
    folders = [home / ".openclaw", home / ".hermes", *(project.memory for project in projects)]
    original, before = files_in(home.path), [lines_in(folder) for folder in folders]

    output_of(home, "fix", "--yes")

    cured = files_in(home.path)
    assert cured != original
    lost = {line for folder, lines in zip(folders, before, strict=True) for line in lines - lines_in(folder)}
    assert lost <= {"- [Deploys](Deploys.md) — miscased"}
    assert "Nothing was changed." in output_of(home, "fix", "--yes")
    assert files_in(home.path) == cured


@pytest.mark.parametrize("arguments", [("--yes",), ("content.unlisted",)])
def test_a_bare_password_is_masked_in_the_diff_of_another_cure(home, arguments):
    claude, password = Claude(home), noise(16)
    claude.write("MEMORY.md", f"- [Deploys](deploys.md) — log in with {password}\n")
    claude.write("database.md", topic("database", f"It is at postgres://app:{password}@db.internal/app."))
    shown = home.run("fix", *arguments).stdout
    assert "log in with" in shown and password not in shown


def test_a_bare_password_is_masked_wherever_text_is_shown(home):
    claude, password, former = Claude(home), noise(16), noise(17)[::-1]
    claude.write("database.md", topic("database", f"It is at postgres://app:{password}@db.internal/app."))
    claude.write("MEMORY.md", f"Once postgres://app:{former}@db.internal/app\nFirst log in with {former}\n")
    output_of(home, "snapshot")
    index = claude.write("MEMORY.md", f"- [Gone](gone.md) — log in with {password}\nNot {former}\n")
    output_of(home, "snapshot")
    service = home.service()
    diagnosis = claude.diagnose()
    newest = service.changes(service.locate(str(index), [diagnosis.agent])).items[0].version
    claude.write("deploys.md", topic("deploys", f"To deploy, log in with {password}"))
    outputs = [
        output_of(home, *arguments, exits=(0, 1))
        for arguments in (
            ("diff", index),
            ("show", index, "--version", str(newest)),
            ("why", "log in with"),
            ("context", claude.project, "--text"),
            ("doctor", "--access", "content", "--json"),
        )
    ]
    outputs.append("".join(text for _, text in Site(claude.diagnose()).pages()))
    for output in outputs:
        assert "log in with" in output and password not in output
    assert "Not [masked]" in outputs[0] and former not in outputs[0]
