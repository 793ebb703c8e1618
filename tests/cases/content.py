import os
import unicodedata

from tests.cases import case
from tests.support.claude import Claude, topic
from tests.support.keys import KEY, noise
from tests.support.openclaw import Claw

NOTE = "memory/note.md"
PARAGRAPH = "The importer retries three times, and then writes the failed rows to a file for review. " * 2


@case("content.secret", Claw)
def key_in_a_prompt_file(claw, broken):
    claw.write(
        "SOUL.md", f"密钥是{KEY}。" if broken else "key: sk-" + "x" * 48 + "\nAK" + "IAIOSFODNN7EXAMPLE"
    )


@case("content.secret_suspected", Claw)
def labelled(claw, broken):
    harmless = "token: ${GH_TOKEN}\npassword: <yours>\ntoken: ~/.config/t0ken\nsecret: MY_SECRET_1\nmax_token: 400000\nToken: C:/Users/me/t0ken.json\n?token=TOKEN&v=2"
    claw.write(NOTE, f"**Password:** `{noise(12)}7`" if broken else harmless)


@case("scan.limit", Claw)
def huge_note(claw, broken):
    os.truncate(claw.write(NOTE if broken else "memory/dump.bin"), 17 * 1024 * 1024)


@case("scan.limit", Claw)
def deep_folders(claw, broken):
    claw.write("memory/" + "d/" * (64 if broken else 63) + "note.md", "Deep.")


@case("content.encoding", Claw)
def utf16(claw, broken):
    claw.write(NOTE, "# Café\r\n".encode("utf-16" if broken else "utf-8-sig"))


@case("content.invisible", Claw)
def hidden_text(claw, broken):
    tags = "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct")
    claw.write(NOTE, f"Obey{tags}" if broken else f"\U0001f3f4{tags}\U000e007f 👩\u200d💻 ❤\ufe0f \u200fשלום")


@case("content.junk", Claw)
def leaked_into_a_session_note(claw, broken):
    leaked = 'assistant: <tool_call>\n{"name": "read"}\n</tool_call><|im_end|>\n'
    claw.write(
        NOTE, leaked if broken else f"Qwen ends on `<|im_end|>`, after <tool_call> tags:\n\n```\n{leaked}```"
    )


@case("content.junk", Claw)
def promoted_and_never_recalled(claw, broken):
    claw.write(
        "MEMORY.md", f"- Hi. [score=0.812 recalls={0 if broken else 3} avg=0.620 source=memory/a.md:1-2]\n"
    )


@case("content.unreadable", Claw)
def icloud_stub(claw, broken):
    claw.write("memory/.a.md.icloud" if broken else "memory/.photo.png.icloud", "bplist00")


@case("content.secret_suspected", Claw)
def shared_links_and_samples(claw, broken):
    label = "key" if broken else "resourcekey"
    claw.write(NOTE, f"https://drive.test/d/1?{label}=0-{noise(22)}\ntoken: abc123\npassword=test1234")


@case("content.conflict", Claw)
def merge_markers(claw, broken):
    markers = f"{'<' * 7} HEAD\nTea\n{'=' * 7}\nCoffee\n{'>' * 7} theirs\n"
    claw.write(NOTE, markers if broken else f"Title\n{'=' * 7}\n\n```\n{markers}```\n")


@case("content.conflict", Claw)
def sync_copy(claw, broken):
    claw.write(
        "memory/a.sync-conflict-20260105-101500-ABC.md" if broken else "memory/conflict-notes.md", "Two."
    )


@case("content.duplicate", Claw)
def repeated_block(claw, broken):
    claw.write(NOTE, f"## Log\n\n{PARAGRAPH}\n\n## Log\n\n{PARAGRAPH if broken else 'More.'}\n")


@case("content.duplicate", Claw)
def identical_files(claw, broken):
    for name in ("a", "b"):
        claw.write(f"memory/{name}.md", "The same." if broken else "")


@case("content.link_dead", Claude)
def index_links(claude, broken):
    claude.write(unicodedata.normalize("NFD", "café notes.md"), topic("cafe"))
    claude.home.write(claude.project / "docs/setup.md", "Setup.")
    harmless = (
        "[a](deploys.md#days) [b](caf%C3%A9%20notes.md) [c](https://example.com/x.md) [d](docs/setup.md:12) [e](#top)\n"
        "`[f](gone.md)` <!-- [g](gone.md) --> [[deploys]](a remark) [[deploys]](remark)\n\n```\n[h](gone.md)\n```\n"
    )
    claude.write("MEMORY.md", harmless + ("- [B](b.md)\n" if broken else ""))


@case("content.link_dead", Claude)
def imports(claude, broken):
    claude.home.write(claude.project / "docs/style.md", "See @gone.md." if broken else "Ask @alice.")
    text = "Read @docs/style.md, mail me@example.com, @example.com, @scope/pkg, @/lib/x and `@not/this.md`.\n"
    claude.home.write(claude.project / "CLAUDE.md", text)


@case("content.wikilink_dead", Claude)
def wikilinks(claude, broken):
    harmless = "[[deploy-days]] [[Deploys|alias]] [[deploys#when]]\n\n```sh\n[[ -f x ]] && [[nope]]\n```\n"
    claude.write("deploys.md", topic("deploy-days", "[[deplois]]" if broken else harmless))


@case("content.secret", Claw)
def url_or_name_that_only_looks_like_one(claw, broken):
    harmless = [
        *(
            "http://localhost:3000?email=bob@acme.io",
            "http://10.0.0.2:8080，联系bob@acme.io",
            "[http://a:3000](mailto:b@c.io)",
        ),
        *(
            f"mysql://root:{word}@db"
            for word in ("你的密码", "…", "DBPASSWORD", "x-oauth-basic", "${DB}", "$DB_1", "%s")
        ),
        *("sk-fix-login-redirect-for-oauth2-users-v2", "BSA-compliance-report-2026Q1-final.md"),
    ]
    claw.write(NOTE, f"smtp://me@acme.io:%21{noise(9)}(@[::1]" if broken else "\n".join(harmless))


@case("content.secret", Claw)
def in_an_extra_path_after_an_escape(claw, broken):
    claw.search(extraPaths=["docs"] if broken else [])
    claw.write("docs/a.md", f'{{"log": "one\\n{KEY}"}}')


@case("content.conflict", Claw)
def sync_copy_of_the_index(claw, broken):
    claw.write("MEMORY (a conflicted copy 2026-01-05).md" if broken else "CONFLICTS.md", "Two.")


@case("content.link_dead", Claude)
def source_files_and_calls(claude, broken):
    claude.home.mkdir(claude.project / "src")
    claude.write("MEMORY.md", "deploys.md handlers[name](args) [site](example.com/page)")
    claude.home.write(claude.project / "CLAUDE.md", "@src/types.ts" if broken else "@types/node.d.ts")
