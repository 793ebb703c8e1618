import json
import os
from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st

from memory_doctor.markdown import parse
from memory_doctor.wiki.body import rewrite
from tests.support.keys import KEY
from tests.support.openclaw import Claw


def rebuild(home):
    status = json.loads(home.run("wiki", "rebuild", "--json").stdout)
    folder = (home.state / status["outputDir"]).resolve()
    return status, {path: path.read_text() for path in folder.rglob("*.md")}


def links_of(text):
    return [link.target for link in parse.links(text.encode()) if not link.target.startswith("https://")]


def test_every_link_resolves_and_hostile_names_stay_text(home):
    claw = Claw(home)
    names = [
        "记忆.md",
        "記憶.md",
        "Plan.md",
        "plan.md",
        "a/plan.md",
        "é" * 120 + ".md",
        "<img src=x>[a](b)\u202e*.md",
    ]
    for number, name in enumerate(names):
        claw.write(
            f"memory/{name}",
            f"# <b>Title</b> [x](y)\n\n{number} [[plan]] [up](../MEMORY.md) [[nothing]] ![i](gone.png)",
        )
    claw.write(
        "MEMORY.md",
        f"[a](memory/%E8%AE%B0%E5%BF%86.md#top) [b][r] [c](/etc/passwd) <a href=x>{KEY}\n\n[r]: memory/plan.md\n",
    )
    home.write("outside.md", "OUTSIDE")
    (claw.workspace / "memory/link.md").symlink_to(home / "outside.md")
    status, pages = rebuild(home)

    assert (status["sources"], status["pages"], len(pages)) == (9, 11, 11)
    assert (
        len({path.name.lower() for path in pages}) == 11
        and max(len(os.fsencode(p.name)) for p in pages) < 100
    )
    for path, text in pages.items():
        assert all((path.parent / unquote(target)).is_file() for target in links_of(text))
        assert KEY[10:40] not in text and "OUTSIDE" not in text and "\u202e" not in text
        assert not any(
            kind in event for event, _ in parse._events(text.encode()) for kind in ("Html", "InlineHtml")
        )
    by_name = {path.name.partition("-")[0]: text for path, text in pages.items()}
    assert len(links_of(by_name["index.md"])) == 10
    assert "## 2026-01-05" in by_name["timeline.md"]
    assert by_name["memory"].count("\n- [") == len(names)


def test_a_change_makes_it_stale_and_a_rebuild_drops_deleted_notes(home):
    claw = Claw(home)
    assert "no wiki yet" in home.run("wiki", "status").stdout
    assert rebuild(home)[0]["stale"] is False
    (claw.workspace / "memory/2026-01-05.md").unlink()
    os.truncate(claw.write("memory/huge.md"), 17 << 20)
    assert "stale" in home.run("wiki", "status").stdout
    status, pages = rebuild(home)
    assert (status["unreadable"], status["stale"]) == (["memory/huge.md"], False)
    assert not any("importer" in text for text in pages.values())
    assert home.run("audit", "list").stdout.count("wiki.rebuild") == 4


@given(
    st.lists(
        st.sampled_from([*"[]()!<>`\\\n :|#", "[[", "]]", "a", "a.md", "[a]: b", "---\n", "<!--", "    "])
    ).map("".join)
)
def test_no_link_survives_that_leads_to_no_page(text):
    body, _ = rewrite(text, lambda target, is_wikilink: "page.md" if target in ("a", "a.md") else None)
    assert set(links_of(body)) <= {"page.md"}
