"""`why`: where words are, and what becomes of them."""

import json

import pytest

from memory_doctor.search.words import Words, searchable
from tests.cases.hermes import Hermes
from tests.support.claude import Claude, topic
from tests.support.home import tree_state
from tests.support.keys import KEY
from tests.support.openclaw import Claw

ROW = "- [Deploys](deploys.md)\n"
FILLER = "".join(f"- fact {number}\n" for number in range(2, 231))


@pytest.fixture
def shop(home):
    claude = Claude(home, "code/storefront")
    home.mkdir(claude.project / ".git")
    return claude


def why(home, *words):
    done = home.run("why", *words, "--json")
    answer = json.loads(done.stdout)
    assert done.returncode == (0 if answer["reachable"] else 1), done.stderr
    return answer


def fates(answer):
    return [(m["path"].rpartition("/")[2], m["line"], m["fate"], m.get("reason")) for m in answer["matches"]]


@pytest.mark.parametrize(
    ("words", "text", "passages"),
    [
        ("ZURICH cafe", "x\nThe café in Zürich.", [(2, 2)]),
        ("Łódź straße", "lodz STRASSE", [(1, 1)]),
        ("port staging", "- Staging listens\r\n  on port 6543.\r\n", [(1, 2)]),
        ("port staging", "Staging\n\nport\n- staging\n- port\n# staging\nport", []),
        ("port staging", "staging\nport of staging", [(2, 2)]),
        ("deploy", "Deploys, redeploy\nredeploy", [(1, 1)]),
        ("tea 80", "team 80\n\ntea 8080\n\ntea:80", [(5, 5)]),
        ("星期二 部署", "我们在星\n期二部署。", [(1, 2)]),
        ("postgres数据库", "数据库是ＰＯＳＴＧＲＥＳ的", [(1, 1)]),
        ("かき", "がき", []),
        ("화요일", "배포는 화요일에", [(1, 1)]),
        ("a.*(b", "b a", [(1, 1)]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_how_words_match(words, text, passages, encoding):
    assert list(Words(words).passages(searchable(text.encode(encoding)))) == passages


def test_each_place_has_the_fate_of_its_own_line_and_nothing_is_written(home, shop):
    shop.write("MEMORY.md", ROW + FILLER + "- blue heron\n- [Late](late.md)\n")
    shop.write("late.md", topic("late", "A heron, blue."))
    shop.write("deploys.md", topic("deploys", "Blue heron."))
    home.write(shop.project / "CLAUDE.md", "Blue heron.\n\n<!-- blue heron -->\n")
    home.run("snapshot")
    before = tree_state(home.path.parent)
    answer = why(home, "heron blue", shop.project)
    assert fates(answer) == [
        ("CLAUDE.md", 1, "loaded", None),
        ("deploys.md", 8, "on_demand", "listed"),
        ("CLAUDE.md", 3, "never", "stripped"),
        ("MEMORY.md", 231, "never", "cut"),
        ("late.md", 8, "never", "unlisted"),
    ]
    assert all("fix load.truncated/" in match["fix"] for match in answer["matches"][3:])
    assert "past the cut" in answer["matches"][4]["explanation"]
    assert tree_state(home.path.parent) == before


def test_a_blocked_entry_and_a_note_that_is_not_indexed(home):
    hermes, claw = Hermes(home), Claw(home)
    hermes.install()
    hermes.store("MEMORY.md", "Uses uv.", "The heron is under the doormat.")
    claw.index()
    claw.write("memory/new.md", "A heron.\n")
    assert set(fates(why(home, "heron"))) == {
        ("MEMORY.md", 3, "never", "blocked"),
        ("new.md", 1, "never", "not indexed"),
    }


def test_words_under_another_project_or_an_old_key(home, shop):
    Claude(home, "code/blog").write("deploys.md", topic("deploys", "Blue heron."))
    assert fates(why(home, "heron", shop.project)) == [("deploys.md", 8, "never", "another agent")]
    shop.write("deploys.md", topic("deploys", "Grey wagtail."))
    moved = shop.project.rename(home.mkdir("elsewhere") / "storefront")
    answer = why(home, "wagtail", moved)
    assert fates(answer) == [("deploys.md", 8, "never", "former home")]
    assert home.shell(answer["matches"][0]["fix"] + " --yes").returncode == 0
    assert why(home, "wagtail", moved)["reachable"]


@pytest.mark.parametrize(("now", "noticed"), [(None, True), ("", False), ("Kept as it was.\n", True)])
def test_lost_words_come_back_by_the_command_given(home, shop, now, noticed):
    note = shop.write("deploys.md", "Kept as it was.\n\nThe blue heron nests by the weir.\n")
    home.run("snapshot")
    note.unlink() if now is None else note.write_text(now)
    if noticed:
        home.run("snapshot")
    (match,) = why(home, "heron weir", shop.project)["matches"]
    assert (match["fate"], match["line"]) == ("lost", 3)
    assert match["explanation"].startswith("Lost on 2" if noticed else "Lost since")
    assert home.shell(match["fix"].replace(" --yes", "") + " --yes").returncode == 0
    assert [match["fate"] for match in why(home, "heron weir", shop.project)["matches"]] == ["on_demand"]


def test_words_that_were_never_saved_get_the_nearest_line(home, shop):
    done = home.run("why", "deploys tuesdays zeppelin", shop.project)
    assert done.returncode == 1 and done.stdout.startswith("Never saved")
    assert "Looked in 2 files" in done.stdout and "Deploys go out on Tuesdays." in done.stdout
    assert "nearest" not in why(home, "zeppelin", shop.project)
    assert "at least one word" in home.run("why", " ?! ").stderr


def test_lines_are_masked_safe_short_and_capped(home, shop):
    shop.write("deploys.md", f"heron {KEY} \x1b[2J\n\n{'x ' * 900}heron{' y' * 900}\n\n" + "- heron\n" * 30)
    shown = home.run("why", "heron", shop.project).stdout
    assert KEY not in shown and "\x1b" not in shown and "x heron y" in shown and len(shown) < 4000
    assert "And 22 more places" in shown


def test_a_damaged_store_is_named_and_the_files_are_still_searched(home, shop):
    home.run("snapshot")
    (home.state / "history.sqlite").write_bytes(b"garbage" * 1000)
    answer = why(home, "tuesdays", shop.project)
    assert answer["reachable"] and answer["searched"]["unread"] == ["the history store"]
