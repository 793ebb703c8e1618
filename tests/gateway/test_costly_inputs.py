"""Each input here once took minutes or gigabytes. It is diagnosed under a cap on memory and processor time."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.claude import Claude, topic
from tests.support.gateway import Gateway
from tests.support.keys import KEY
from tests.support.openclaw import Claw

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")

UNDER_A_CAP = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20, 400 * 2**20))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from gateway.cli.main import main
main()
"""
MB = 1_000_000


def capped(home, *words):
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *words, "--json"],
        env=home.variables,
        cwd=home.path,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)


def messages(home, *codes):
    """By file name, the messages of the findings with these codes. No check may have failed."""
    found = {}
    for report in capped(home, "doctor", "--access", "content")["reports"]:
        for finding in report["validation"]["findings"]:
            assert finding["code"] != "check.failed", finding
            if finding["code"] in codes:
                name = finding.get("path", "").rpartition("/")[2]
                found[name] = f"{found.get(name, '')} {finding['message']}"
    return found


def numbered(form, count):
    return "".join(map(form.format, range(count)))


def test_a_dense_note_is_reported_and_still_searched_for_keys_exported_and_cured(home):
    claude = Claude(home)
    claude.write("MEMORY.md", "- [[deploys]]\n" * 20_000)
    claude.write("brackets.md", f"{KEY}\n" + "[" * 10 * MB)
    claude.write("links.md", "[[deploys]] `a` " * 200_000)
    claude.write("lines.md", "-----BEGIN PRIVATE KEY-----\n" * 5000)
    home.write(claude.project / "CLAUDE.md", "<!--a-->\n@a " * 100_000)
    found = messages(home, "scan.limit", "content.secret", "content.unlisted")
    assert set(found) == {"MEMORY.md", "brackets.md", "links.md", "CLAUDE.md"}
    assert all("100,000 line breaks and Markdown marks" in text for text in found.values())
    assert "key is stored" in found["brackets.md"]
    wiki = capped(home, "wiki", "rebuild", "--agent", claude.agent)
    (page,) = (home.state / wiki["outputDir"]).glob("notes/brackets-*")
    assert "```\n[masked]\n[[[" in page.read_text()
    claude.write("brackets.md", f"{KEY}\n" + "[" * 200_000)
    assert "Split it by hand" in json.dumps(capped(home, "fix", "load.truncated", "content.secret", "--yes"))
    assert KEY not in (claude.memory / "brackets.md").read_text()


def test_faults_imports_and_patterns_by_the_thousand_are_cut_short_with_a_finding(home):
    claude = Claude(home)
    claude.write("MEMORY.md", numbered("- [a](n{}.md)\n", 15_000))
    claude.write("wiki.md", topic("wiki", numbered("[[n{}]] ", 20_000)))
    claude.write("keys.md", topic("keys", numbered("password: Zq8x{}Lm3v\n", 1500)))
    for number in range(5):
        home.write(claude.project / f".claude/rules/{number}.md", f"@{number}.md\n" * 1900)
    claude.settings(
        claudeMdExcludes=[f"{'**/' * 300}{number}" for number in range(500)],
        hooks={f"Event{number}": [] for number in range(20_000)},
    )
    found = messages(home, "scan.limit")
    assert "over 1,000 dead links" in found["MEMORY.md"]
    assert "over 1,000 dead wiki-links" in found["wiki.md"]
    assert "over 1,000 credentials" in found["keys.md"]
    assert "over 3,000 imports" in found[""] and "claudeMdExcludes" in found[""]
    assert "first 2,000 entries" in found["settings.json"]


def test_configs_that_blow_up_are_refused_by_name(home):
    merges = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
    for folder, text in ((".hermes", merges), (".hermes/profiles/deep", "- " * 200_000)):
        home.write(f"{folder}/config.yaml", text)
        home.write(f"{folder}/memories/MEMORY.md", "A fact.")
    home.write(".codex/AGENTS.md", "A rule.")
    home.write(".codex/config.toml", numbered("b{}." + "a." * 900 + "a = 1\n", 1000))
    home.write(".openclaw/openclaw.json", {"env": {"A": "x" * MB}, "b": "${A}" * 50_000})
    home.write(".openclaw-includes/part.json", json.dumps({"a": [[]] * 2000}))
    home.write(".openclaw-includes/openclaw.json", {"$include": ["part.json"] * 490})
    found = messages(home, "config.invalid")
    assert "over 50,000 values" in found["config.yaml"] and "over 100 levels" in found["config.yaml"]
    assert "over 100,000 commas" in found["config.toml"]
    assert "expand to more than 4 MiB" in found["openclaw.json"]
    assert "over 200,000 values" in found["part.json"]


def test_search_paths_past_their_limits_are_reported(home):
    claw = Claw(home)
    claw.write("docs/a.md", "A fact.\n")
    paths = [{"path": "docs", "pattern": "[" * 50_000}, *(f"path-{number}" for number in range(20_000))]
    home.write(".openclaw/openclaw.json", {"memory": {"search": {"provider": "none", "extraPaths": paths}}})
    found = messages(home, "scan.limit")
    assert "past 2,000 characters" in found["docs"] and "first 100" in found["openclaw.json"]


def test_a_huge_line_is_found_again_after_an_edit_and_missed_when_it_is_gone(home):
    claw, line = Claw(home), "one two three " * 10_000
    claw.write("memory/edited.md", f"{line}four\n")
    claw.write("memory/lost.md", "Kept.\n" + "alpha beta " * 10_000)
    home.run("snapshot")
    claw.write("memory/edited.md", f"{line}five\n")
    claw.write("memory/lost.md", "Kept.\n" + "gamma delta " * 10_000)
    assert set(messages(home, "history.lines_lost", "history.shrunk")) == {"lost.md"}


def test_a_gateway_outlives_a_matcher_that_eats_memory(home):
    claude = Claude(home)
    claude.hook(event="SessionStart", matcher=r"()\1{999999999}x")
    with Gateway(home) as gateway, ThreadPoolExecutor() as pool:
        codes = pool.submit(gateway.codes, agentId=claude.agent)
        assert gateway.http.get("/healthz", timeout=10).status_code == 200
        assert "scan.limit" in codes.result()
        gateway.process.terminate()
        gateway.process.wait(10)
