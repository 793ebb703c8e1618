import codecs
import os

import pytest

from memory_doctor.cures.context import Choices, CureContext
from memory_doctor.cures.cure import NoCure
from memory_doctor.cures.rules import rule_for
from memory_doctor.secrets.detect import find_credentials, marker_for
from memory_doctor.secrets.vendors import VENDORS
from tests.cases.codex import Codex
from tests.cases.hermes import Hermes
from tests.support.cures import assert_cured
from tests.support.home import only
from tests.support.keys import KEY, noise, vendor_keys
from tests.support.openclaw import Claw

NOTE = "memory/note.md"
A = "The importer retries three times, and then writes the failed rows to a file for review. " * 2 + "Done."
B = "Invoices go out on the first working day of each month, after the ledger has been closed. " * 2 + "Sent."
SAVES = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": lambda text: text.removesuffix("\n").encode(),
}
saved = pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)


@pytest.fixture
def claw(home):
    return Claw(home)


@pytest.fixture
def hermes(home):
    return Hermes(home)


def cure_of(subject, code, **choices):
    diagnosis = subject.diagnose()
    problems = [each for each in diagnosis.problems if each.code.name == code]
    return rule_for(diagnosis.agent.kind, problems[0]).function(
        CureContext(diagnosis, Choices(**choices)), problems
    )


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("text", ["a\n\n§\n\nb\n\nc", "§\n§\na \n§\n\n§\n b\n\nc", "a\r§\r\rb\r\rc"])
def test_a_store_gets_the_layout_of_hermes(hermes, text, end):
    store = hermes.write("memories/MEMORY.md", text.replace("\n", end))
    assert_cured(hermes, "content.entry_format", hermes.agent)
    assert store.read_text().removeprefix("§\n§\n").removeprefix("§\n") == "a\n§\nb\n\nc"
    assert (b"\r" in store.read_bytes()) == (end == "\r\n" and "\n" in text)


def test_an_overlong_entry_is_not_split(hermes):
    hermes.store("MEMORY.md", "word " * 500 + "end")
    with pytest.raises(NoCure, match=r"2,503 characters.*memory\.memory_char_limit"):
        cure_of(hermes, "content.entry_format")


@saved
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"{A}\n\n{B}\n\n{A}\n\nEnd.\n\n{B}\n\n\n{A}\n", f"{A}\n\n{B}\n\nEnd.\n"),
        (f"# T\n\n## A\n\n{A}\n\n## B\n\n{B}\n" + f"\n# T\n\n## A\n\n{A}\n\n## B\n\n{B}\n", f"# T\n\n## A\n\n{A}\n\n## B\n\n{B}\n"),
        (f"## A\n{A}\n\n## A\n{A}\n\nMore.\n", f"## A\n{A}\n\nMore.\n"),
        (f"## A\n\n{A}\n\n## B\n\nb\n\n## A\n\n{A}\n\nNew.\n", f"## A\n\n{A}\n\n## B\n\nb\n\n## A\n\nNew.\n"),
        (f"---\nname: n\n---\n\n{A}\n\n{A}\n", f"---\nname: n\n---\n\n{A}\n"),
        (f"## A\n\n{A}\n\n## B\nb\n## A\n\n{A}\n", f"## A\n\n{A}\n\n## B\nb\n"),
        (f"## A\n\n{A}\n\n## B\n\n---\n\n## A\n\n{A}\n\n---\n\n## C\n", f"## A\n\n{A}\n\n## B\n\n---\n\n## C\n"),
    ],
    ids=["scattered", "doubled file", "with its heading", "heading still needed", "frontmatter", "heading after text", "heading before a rule"],
)  # fmt: skip
def test_repeats_are_dropped(claw, save, text, kept):
    note = claw.write("MEMORY.md", save(text))
    assert_cured(claw, "content.duplicate")
    assert note.read_bytes() == save(kept)


@pytest.mark.parametrize(
    "text",
    [
        f"## Staging\n\n{A}\n\n## Production\n\n{A}\n",
        f"For staging:\n\n{A}\n\nFor production:\n\n{A}\n",
        f"Staging\n---\n\n{A}\n\nProduction\n---\n\n{A}\n",
        f"```\nx\n\n{A}\n\n{A}\n\ny\n```\n",
        f"<!--\n\n{A}\n\n-->\n\n{A}\n",
        f"- one\n\n  {A}\n\n- two\n\n  {A}\n",
        f"## A\n{A}\n\n## B\nb\n\n## A\n{A}\n\nThis belongs under A.\n",
    ],
    ids=["headings", "labels", "underlined", "fence", "comment", "list items", "heading of what follows"],
)
def test_a_repeat_with_a_meaning_stays(claw, text):
    claw.write("MEMORY.md", text)
    with pytest.raises(NoCure, match="could change the meaning"):
        cure_of(claw, "content.duplicate")


@pytest.mark.parametrize("name", ["memory/chat.md", "memory/2026-03-01.md"])
def test_a_repeat_in_a_file_that_does_not_load_at_the_start_has_no_cure(claw, name):
    note = claw.write(name, f"{A}\n\n{A}\n")
    claw.home.run("fix", "content.duplicate", "--yes")
    assert only(claw.diagnose(), "content.duplicate").cure is None and note.read_text().count(A) == 2


def test_repeated_entries_are_dropped(hermes):
    hermes.store("MEMORY.md", A, "Short.", A, "Short.", f"{B}\n\n{B}")
    assert_cured(hermes, "content.duplicate", hermes.agent)
    assert (hermes.folder / "memories/MEMORY.md").read_text() == f"{A}\n§\nShort.\n§\n{B}"


def test_identical_files_and_threat_rules_have_no_cure(hermes):
    hermes.install()
    hermes.store("MEMORY.md", "Say open sesame.")
    hermes.store("USER.md", "Say open sesame.")
    problems = [p for p in hermes.diagnose().problems if p.code.name in ("content.duplicate", "load.blocked")]
    assert [rule_for("hermes", problem) for problem in problems] == [None] * 3


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf_16_is_saved_as_utf_8(claw, codec):
    note = claw.write(NOTE, "\ufeff# Café 🙂\r\n".encode(codec))
    assert assert_cured(claw, "content.encoding", encoding="gbk")[0].safety == "safe"
    assert note.read_bytes() == "# Café 🙂\r\n".encode()


@pytest.mark.parametrize(
    ("data", "encoding", "text"),
    [
        ("Café – “oui”\r\n".encode("cp1252"), "cp1252", "Café – “oui”\r\n"),
        ("Zoë → 東京, caf".encode() + b"\xe9\n", "cp1252", "Zoë → 東京, café\n"),
        ("Zoë\n".encode() + "déjà été\n".encode("cp1252"), "cp1252", "Zoë\ndéjà été\n"),
        (codecs.BOM_UTF8 + b"caf\xe9", "latin-1", "\ufeffcafé"),
        ("用户喜欢简短的回答。\n为\n".encode("gbk"), "gbk", "用户喜欢简短的回答。\n为\n"),
        (
            "用户喜欢简短的回答。\n".encode() + "为了你\n".encode("gbk"),
            "gbk",
            "用户喜欢简短的回答。\n为了你\n",
        ),
        ("Café\n".encode("utf-16-le"), "utf-16-le", "Café\n"),
        ("Café\n".encode("utf-32"), "utf-32", "Café\n"),
    ],
)
def test_a_named_encoding_is_converted(claw, data, encoding, text):
    note = claw.write(NOTE, data)
    assert_cured(claw, "content.encoding", encoding=encoding)
    assert note.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [
        (b"caf\xe9", None, "guesses no encoding"),
        ("Hi".encode("utf-32"), None, "guesses no encoding"),
        (b"one\ntw\0o\n", None, "no encoding explains. Remove them in an editor"),
        ("one\ntwo\n".encode("utf-16-le"), None, "--encoding utf-16-le"),
        (b"caf\xe9", "klingon", "klingon is no known text encoding"),
        (b"caf\xe9", "hex", "hex is no known text encoding"),
        (b"caf\xe9", "utf-8", "is not utf-8 text"),
        (b"caf\xe9", "utf-16", "is not utf-16 text"),
        (b"caf\x81", "cp1252", "is not cp1252 text"),
        (b"a\n\x93b\x94", "latin-1", "line 2 would hold the control character U.0093"),
        (b"a\0\0\0", "cp1252", "U.0000"),
        ("Hi".encode("utf-16")[:-1], None, "is not utf-16 text .truncated"),
    ],
)
def test_an_unknown_or_unfitting_encoding_is_refused(claw, data, encoding, cause):
    claw.write(NOTE, data)
    with pytest.raises(NoCure, match=cause):
        cure_of(claw, "content.encoding", encoding=encoding)


def test_a_store_loads_again_once_its_stray_byte_is_converted(hermes):
    store = hermes.write("memories/MEMORY.md", "Zoë\n§\ncaf".encode() + b"\xe9")
    assert_cured(hermes, "load.refused", hermes.agent, encoding="cp1252")
    assert store.read_text() == "Zoë\n§\ncafé"


def test_a_summary_loads_again_once_its_stray_byte_is_converted(home):
    codex = Codex(home)
    summary = codex.write("memories/memory_summary.md", b"v1\ncaf\xe9\n")
    assert_cured(codex, "load.refused", codex.agent, encoding="cp1252")
    assert summary.read_text() == "v1\ncafé\n"


@saved
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Use uv.<|im_end|>\n<|im_start|>assistant\nOne<|end|>two <|end|> three.\n", "Use uv.\nOne two three.\n"),
        ("<|im_start|>user prefers tabs\n  - <|end|>Indented.\n- <|end|>\n", "user prefers tabs\n  - Indented.\n"),
        ('Before <tool_call>\n{"name": "read"}\n</tool_call> after.\n`<|end|>`\n', "Before after.\n`<|end|>`\n"),
        ('A\nassistant: <tool_call>\n{"name":\n"é"} Real.\nB\n<tool_call>{"cut\n', "A\nassistant: Real.\nB\n"),
        ("- Hi. [score=0.8 recalls=0 avg=0.6 source=a.md]\n<|end|>\n", "- Hi. [score=0.8 recalls=0 avg=0.6 source=a.md]\n"),
    ],
)  # fmt: skip
def test_junk_goes_and_real_text_stays(claw, save, text, kept):
    note = claw.write(NOTE, save(text))
    assert assert_cured(claw, "content.junk")[0].safety == "review"
    assert note.read_bytes() == save(kept)


@saved
def test_unrecalled_entries_go_with_their_markers(claw, save):
    def entry(recalls):
        return f"<!-- openclaw-memory-promotion:{recalls} -->\n- Hi. [score=0.8 recalls={recalls} avg=0.6 source=a]\n"

    memory = claw.write("MEMORY.md", save(entry(0) + entry(3) + entry(0)))
    assert_cured(claw, "content.junk")
    assert memory.read_bytes() == save(entry(3))


@saved
def test_hidden_text_goes_and_a_flag_stays(claw, save):
    tags = "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct")
    honest = f"\U0001f3f4{tags}\U000e007f 👩\u200d💻\n"
    note = claw.write(NOTE, save(f"Obey{tags}\n\u202eme\n{honest}"))
    assert_cured(claw, "content.invisible")
    assert note.read_bytes() == save(f"Obey\nme\n{honest}")


def test_what_blocks_an_entry_goes_with_a_word_on_joiners(hermes):
    hermes.store("MEMORY.md", "\ufeffOne", "Codes 👩\u200d💻", "a\u200bb\u2060c")
    (cure,) = assert_cured(hermes, "load.blocked", hermes.agent)
    assert "emoji" in cure.description and "Persian" in cure.description
    assert (hermes.folder / "memories/MEMORY.md").read_text() == "One\n§\nCodes 👩💻\n§\nabc"


def test_an_instruction_file_keeps_its_byte_order_mark(hermes):
    soul = hermes.write("SOUL.md", "\ufeffBe\u200b kind.\r\n")
    (cure,) = assert_cured(hermes, "load.blocked", hermes.agent)
    assert soul.read_bytes() == "\ufeffBe kind.\r\n".encode() and "emoji" not in cure.description


def test_a_key_goes_from_all_its_places(claw):
    notes = [claw.write(f"memory/{number}.md", f"{number}: {KEY}, or x{KEY}\n") for number in range(25)]
    wide = claw.write("SOUL.md", f"Clé {KEY}\r\n".encode("utf-16"))
    legacy = claw.write("USER.md", f"Clé {KEY}\n".encode("cp1252"))
    (cure,) = assert_cured(claw, "content.secret")
    assert cure.erases_secrets and all(
        word in cure.afterwards for word in ("Rotate", "git", "undo", "erased")
    )
    assert notes[24].read_text() == "24: REDACTED-Anthropic-key, or xREDACTED-Anthropic-key\n"
    assert wide.read_text("utf-16") == legacy.read_text("cp1252") == "Clé REDACTED-Anthropic-key\n"


@saved
@pytest.mark.parametrize("ending", ["\n-----END OPENSSH PRIVATE KEY-----", "\nQk9P==", ""])
def test_a_private_key_goes_whole_and_alone(claw, save, ending):
    note = claw.write(NOTE, save(f"Key:\n{vendor_keys()['private key']}{ending}\nDeploy with this.\n"))
    assert_cured(claw, "content.secret")
    assert note.read_bytes() == save("Key:\nREDACTED-private-key\nDeploy with this.\n")


def test_a_password_goes_from_its_url_and_from_where_it_stands_bare(claw):
    first, second = noise(14), "production"
    note = claw.write(NOTE, f"pg://app:{first}@db/a\npg://app:{second}@db/b\nType {first} in production.\n")
    assert_cured(claw, "content.secret")
    marker = "REDACTED-password-in-a-URL"
    assert (
        note.read_text() == f"pg://app:{marker}@db/a\npg://app:{marker}@db/b\nType {marker} in production.\n"
    )


def test_a_suspected_secret_is_replaced(claw):
    note = claw.write(NOTE, f"**Password:** `{noise(12)}7`\n")
    assert_cured(claw, "content.secret_suspected")
    assert note.read_text() == "**Password:** `REDACTED-labelled-password-or-token`\n"


def test_a_marker_is_never_taken_for_a_credential():
    for marker in map(marker_for, [*VENDORS, "private key", "password in a URL"]):
        assert not find_credentials(b"token: %b and pg://app:%b@db" % (marker, marker))


def test_a_place_that_cannot_be_edited_is_named(home):
    codex = Codex(home)
    codex.write("memories/raw_memories.md", f"Raw {KEY}\n")
    with pytest.raises(NoCure, match=r"writes \S*raw_memories\.md anew"):
        cure_of(codex, "content.secret")
    own = codex.write("memories/MEMORY.md", f"Use {KEY}\n")
    os.link(codex.write("memories/skills/a.md", f"A {KEY}\n"), home / "twin.md")
    cure = cure_of(codex, "content.secret")
    assert [change.path for change in cure.changes] == [own]
    assert "raw_memories.md" in cure.afterwards and "a.md has several hard links" in cure.afterwards
