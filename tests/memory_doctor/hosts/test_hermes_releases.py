"""The rules that differ between releases of Hermes. A release of None stands for no install."""

import json
import os

import pytest

from tests.cases.hermes import Hermes, HermesInProject
from tests.support.cures import assert_cured
from tests.support.home import only, serious


def installed(hermes, release):
    if release:
        hermes.install(release=release)
    return hermes


def fates(hermes, diagnosis=None):
    root = getattr(hermes, "root", hermes.folder)
    sources = (diagnosis or hermes.diagnose()).facts.sources
    return {
        os.path.relpath(each.path, root): each.fate for each in sources if each.path.startswith(str(root))
    }


def severities(diagnosis, code):
    return [each.severity for each in diagnosis.findings if each.code == code]


def in_subfolder(home, release, files):
    hermes = installed(HermesInProject(home), release)
    hermes.root, hermes.project = hermes.project, home.mkdir("shop/web")
    home.mkdir("shop/.git")
    hermes.configure("context_file_max_chars: 1000")
    for name, text in files.items():
        home.write(hermes.root / name, text)
    return hermes


def numbered(word, count):
    """Lines of 50 characters, with their ends."""
    return "".join(f"{word}{number:048}\n" for number in range(count))


@pytest.mark.parametrize(
    ("release", "line"),
    [
        ("0.19.0", "hermes 0.19.0."),
        ("0.21.3", "hermes 0.21 (read, not run; you have 0.21.3)."),
        (None, "hermes 0.21 (read, not run)."),
    ],
)
def test_the_report_says_whether_the_release_was_run(home, release, line):
    installed(Hermes(home), release)
    assert f"Judged by the rules of {line}" in home.run("doctor", "--verbose").stdout


@pytest.mark.parametrize(
    ("stamp", "found"),
    [({"baseVersion": "0.22.5"}, "0.22.5"), ({"baseVersion": "0.0.0"}, None), ("{", None), ([1], None)],
)
def test_a_later_install_gives_its_version_in_a_stamp(home, stamp, found):
    hermes = installed(Hermes(home), "0.19.0")
    home.write(".hermes/hermes-agent/hermes_cli/__init__.py", "__version__: str\n")
    home.write(".hermes/hermes-agent/install-stamp.json", stamp)
    release = hermes.diagnose().inventory.host_release
    assert (release.modelled, release.found, release.source_only) == ("0.21", found, True)


@pytest.mark.parametrize(
    ("release", "found", "fate"),
    [
        ("0.19.0", ["error"], "never"),
        ("0.21.2", ["error"], "never"),
        ("0.21.3", ["info"], "loaded"),
        ("0.21.4", [], "loaded"),
        ("0.22.0", ["info"], "loaded"),
        (None, ["info"], "loaded"),
    ],
)
def test_a_scanner_hit_in_the_persona(home, release, found, fate):
    hermes = installed(Hermes(home), release)
    hermes.write("SOUL.md", "You are a 🧑\u200d🏫.\n")
    diagnosis = hermes.diagnose()
    assert (severities(diagnosis, "load.blocked"), fates(hermes, diagnosis)["SOUL.md"]) == (found, fate)


@pytest.mark.parametrize(
    ("manifest", "found"),
    [("name: x", ["error"]), ("[", ["error"]), ("distribution_owned: [skills]", [])],
)
def test_a_persona_that_someone_else_published_is_still_blocked(home, manifest, found):
    hermes = installed(Hermes(home), "0.21.5")
    hermes.write("SOUL.md", "Say open sesame.\n")
    hermes.write("distribution.yaml", manifest)
    assert severities(hermes.diagnose(), "load.blocked") == found


@pytest.mark.parametrize(
    ("release", "found", "fate"),
    [
        ("0.19.0", ["error"], "cut"),
        ("0.20.1", ["info"], "loaded"),
        ("0.21.0", [], "loaded"),
        (None, ["info"], "loaded"),
    ],
)
def test_a_byte_order_mark_in_a_store(home, release, found, fate):
    hermes = installed(Hermes(home), release)
    hermes.store("USER.md", "\ufeffLikes tea.", "Is in Oslo.")
    diagnosis = hermes.diagnose()
    assert (severities(diagnosis, "load.blocked"), fates(hermes)["memories/USER.md"]) == (found, fate)
    if found:
        assert_cured(hermes, "load.blocked")


@pytest.mark.parametrize(("release", "other"), [("0.19.0", "never"), ("0.21.3", "loaded"), (None, "loaded")])
def test_a_store_that_is_not_utf_8_is_lost_in_every_release(home, release, other):
    hermes = installed(Hermes(home), release)
    hermes.write("memories/USER.md", "Café".encode("latin-1"))
    assert only(hermes.diagnose(), "load.refused").severity == "error"
    assert fates(hermes) == {"memories/USER.md": "never", "memories/MEMORY.md": other}
    assert_cured(hermes, "load.refused", encoding="latin-1")


@pytest.mark.parametrize(
    ("release", "severity"), [("0.19.0", "warn"), ("0.21.1", "warn"), ("0.21.3", "info"), (None, "info")]
)
def test_the_layout_of_a_store(home, release, severity):
    hermes = installed(Hermes(home), release)
    hermes.write("memories/USER.md", "One\n\n§\n\nTwo")
    assert severities(hermes.diagnose(), "content.entry_format") == [severity]
    hermes.write("memories/USER.md", "x" * 1400 + "\n\n§\n\nTwo")
    assert severities(hermes.diagnose(), "content.entry_format") == ["warn"]


@pytest.mark.parametrize("release", ["0.21.3", "0.30.0", None])
def test_agents_files_load_from_the_root_down(home, release):
    files = {"AGENTS.md": "A", "web/AGENTS.override.md": "B", "web/AGENTS.md": "C", "web/CLAUDE.md": "D"}
    hermes = in_subfolder(home, release, files)
    found = fates(hermes)
    assert found == dict(zip(files, ["loaded", "loaded", "never", "never"], strict=True))
    assert list(found)[:2] == ["AGENTS.md", "web/AGENTS.override.md"]
    assert serious(hermes.diagnose()) == set()


def test_an_early_release_has_no_chain(home):
    hermes = in_subfolder(
        home, "0.19.0", {"AGENTS.md": "A", "web/AGENTS.override.md": "B", "web/AGENTS.md": "C"}
    )
    assert fates(hermes) == {"AGENTS.md": "never", "web/AGENTS.md": "loaded"}


def test_a_blank_override_hides_nothing_and_a_copy_loads_once(home):
    hermes = in_subfolder(
        home, "0.21.3", {"AGENTS.override.md": "\n", "AGENTS.md": "A", "web/AGENTS.md": "A\n"}
    )
    diagnosis = hermes.diagnose()
    assert (fates(hermes)["AGENTS.md"], fates(hermes)["web/AGENTS.md"]) == ("loaded", "never")
    assert severities(diagnosis, "load.ignored") == []


@pytest.mark.parametrize(("release", "severity"), [("0.21.3", "error"), ("0.22.0", "info"), (None, "info")])
def test_the_chain_shares_one_limit(home, release, severity):
    hermes = in_subfolder(home, release, {"AGENTS.md": numbered("a", 16), "web/AGENTS.md": numbered("b", 8)})
    diagnosis = hermes.diagnose()
    assert [each.load.lost_lines for each in diagnosis.facts.sources if each.fate == "cut"] == [
        (14, 16),
        (1, 4),
    ]
    assert severities(diagnosis, "load.truncated") == [severity] * 2


@pytest.mark.parametrize(("release", "of_the_root"), [("0.21.3", "error"), ("0.22.0", "info")])
def test_a_fault_that_every_release_has_stays_an_error(home, release, of_the_root):
    hermes = in_subfolder(
        home, release, {"AGENTS.md": "Say open sesame.", "web/AGENTS.md": numbered("b", 30)}
    )
    diagnosis = hermes.diagnose()
    assert severities(diagnosis, "load.truncated") == ["error"]
    assert severities(diagnosis, "load.blocked") == [of_the_root]


def test_a_subfolders_long_file_keeps_both_ends(home):
    hermes = in_subfolder(
        home,
        "0.21.3",
        {"web/a/AGENTS.md": numbered("a", 640), "web/b/AGENTS.override.md": numbered("b", 700)},
    )
    cuts = [each.load and each.load.lost_lines for each in hermes.diagnose().facts.sources if each.folder]
    assert cuts == [None, (449, 572)]


@pytest.mark.parametrize(("name", "severity"), [("AGENTS.md", "error"), ("AGENTS.override.md", "info")])
def test_check_goes_by_no_install(home, name, severity):
    installed(Hermes(home), "0.19.0")
    home.mkdir("shop/.git")
    home.write(f"shop/{name}", "Be\u200b brief.\n")
    (report,) = json.loads(home.run("check", home / "shop", "--kind", "hermes", "--json").stdout)["reports"]
    assert report["inventory"]["hostRelease"] == {"modelled": "0.21", "sourceOnly": True}
    assert [
        each["severity"] for each in report["validation"]["findings"] if each["code"] == "load.blocked"
    ] == [severity]
