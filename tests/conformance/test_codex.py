"""Compares the doctor's sources with the prompt that the real Codex sends."""

import os
import random
import re

import pytest

import memory_doctor
from memory_doctor.hosts.codex.trust import EVENTS, hooks_in
from tests.cases.codex import HANDLER, MEMORIES_ON, Codex, CodexProject, approval
from tests.support.home import codes, later, serious
from tests.support.programs import host_program
from tools.rig import codex as rig
from tools.rig.markers import Markers, markers_expected, markers_in

SEEDS = range(int(os.environ.get("CONFORMANCE_CASES", "12")))
SUMMARY = "memories/memory_summary.md"
NAMES = ["AGENTS.md", "AGENTS.override.md", "TEAM.md", "CLAUDE.md", "agents.md", ".codex/AGENTS.md"]


@pytest.fixture
def binary():
    return host_program(rig)


def diagnose_start(home, folder):
    agent = memory_doctor.agents_at([folder], "codex", home.environment)[0]
    return memory_doctor.diagnose(agent, environment=home.environment)


def compare(binary, home, folder):
    """Hold the diagnosis to the prompt, and return both. A line counts only if it arrived whole."""
    diagnosis = diagnose_start(home, folder)
    expected = markers_expected(diagnosis)
    done = rig.run(binary, home.path, folder)
    assert done.status == 0, done.stderr
    prompt = rig.prompts(done)[0]
    # Codex joins the two ends of a cut summary with a notice between ellipses.
    whole = [line for line in re.split("[\n…]", prompt) if "«" in line]
    assert markers_in("\n".join(whole)) == expected
    assert "check.failed" not in codes(diagnosis)
    return diagnosis, prompt


def lines(mark, count, filler="語é"):
    """Lines that begin with « and end in a marker, so that a cut at either end shows."""
    return "".join(f"« {filler} {mark()}\n" for _ in range(count))


def random_text(dice, mark, most=12):
    if dice.random() < 0.15:
        return dice.choice([b"", b"\n", b" \r\n\t\n"])
    fillers = ["plain", "語" * dice.randrange(40), "🙂é", "<!-- note -->", "@other.md", "x" * 200]
    text = "".join(
        lines(mark, 1, dice.choice(fillers)) + dice.choice(["", "", "\n"])
        for _ in range(dice.randint(1, most))
    )
    text = dice.choice(["", "", "\ufeff", "\n\n"]) + dice.choice([text, text.rstrip()])
    data = text.replace("\n", dice.choice(["\n", "\r\n"])).encode()
    return data.replace(b"plain", b"pl\xffin") if dice.random() < 0.1 else data


def random_settings(dice, chance):
    settings = [
        f"project_doc_max_bytes = {dice.choice([0, *(dice.randrange(n) for n in (60, 600, 900, 3000))])}",
        f"project_doc_fallback_filenames = {dice.sample(['TEAM.md', 'CLAUDE.md', ''], 2)}",
        f"project_root_markers = {dice.choice([[], ['.hg'], ['.hg', '.git'], ['.hg', '.git']])}",
        f"features.memories = {dice.choice(['true', 'true', 'true', 'false'])}",
    ]
    rare = ["memories.use_memories = false", 'memories.version = "v2"']
    chosen = [s for s in settings if dice.random() < chance] + [s for s in rare if dice.random() < 0.1]
    return "".join(f"{setting}\n" for setting in chosen)


def random_folder(dice, mark, home, folder):
    for name in NAMES:
        if dice.random() < (0.8 if name == "AGENTS.md" else 0.25):
            path = home.write(folder / name, random_text(dice, mark))
            if dice.random() < 0.15:
                target = path.rename(home / f"{mark()}.md")
                path.symlink_to(dice.choice([target, target, "gone.md"]))
    if dice.random() < 0.25:
        home.write(folder / ".codex/config.toml", random_settings(dice, 0.4))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_project(binary, home, seed):
    dice, mark = random.Random(seed), Markers()
    folders = [home.mkdir("/".join("abcd"[:depth])) for depth in range(1, dice.randint(2, 5))]
    config = random_settings(dice, 0.6)
    for depth, folder in enumerate(folders):
        random_folder(dice, mark, home, folder)
        for marker in (".git/HEAD", ".hg/requires"):
            if dice.random() < (0.15 if depth else 0.7):
                home.write(folder / marker, "ref: refs/heads/main\n")
        if dice.random() < 0.4:
            level = dice.choice(["trusted"] * 4 + ["untrusted", None])
            config += f'[projects."{folder}"]\n' + (f'trust_level = "{level}"\n' if level else "")
    home.write(".codex/config.toml", config)
    for name in ("AGENTS.md", "AGENTS.override.md", SUMMARY, "memories_v2/memory_summary.md"):
        if dice.random() < 0.6:
            home.write(f".codex/{name}", random_text(dice, mark, 300 if "summary" in name else 12))
    compare(binary, home, folders[-1])


def test_the_default_budget_spares_the_global_file_and_drops_a_deeper_one(binary, home):
    codex, mark = CodexProject(home), Markers()
    codex.write("AGENTS.md", lines(mark, 3000))
    codex.put("AGENTS.md", lines(mark, 2000))
    codex.put("api/AGENTS.md", lines(mark, 2))
    diagnosis, _ = compare(binary, home, codex.project / "api")
    assert [source.fate for source in diagnosis.facts.sources] == ["loaded", "loaded", "cut", "never"]


@pytest.mark.parametrize("trust", ["trusted", "untrusted"])
def test_a_work_tree_has_the_trust_of_its_main_checkout(binary, home, trust):
    codex = CodexProject(home)
    codex.configure(trust=trust)
    codex.put(".git/worktrees/tree/commondir", "../..\n")
    codex.put(".git/worktrees/tree/gitdir", f"{home / 'tree/.git'}\n")
    home.write("tree/.git", f"gitdir: {codex.project}/.git/worktrees/tree\n")
    home.write("tree/AGENTS.md", lines(Markers(), 2))
    _, prompt = compare(binary, home, home / "tree")
    assert bool(markers_in(prompt)) == (trust == "trusted")


def test_a_config_may_use_toml_1_1(binary, home):
    codex = CodexProject(home)
    codex.configure("features = {\n  memories = true,\n}\n")
    codex.write(SUMMARY, "v1\n" + lines(Markers(), 2))
    assert markers_in(compare(binary, home, codex.project)[1])


@pytest.mark.parametrize(
    ("form", "settings", "fate"),
    [
        ("short", "", "loaded"),
        ("short", "[memories]\ngenerate_memories = false", "loaded"),
        ("short", "[memories]\nuse_memories = false", "never"),
        ("short", '[memories]\nversion = "v2"', "never"),
        ("long", "", "cut"),
        ("invalid", "", "never"),
    ],
)
def test_summary(binary, home, form, settings, fate):
    codex = Codex(home)
    codex.configure(MEMORIES_ON + settings)
    text = "\n\nv1\n" + lines(Markers(), 900 if form == "long" else 3)
    codex.write(SUMMARY, text.encode() + (b"\xff" if form == "invalid" else b""))
    fates = {os.path.basename(source.path): source.fate for source in codex.diagnose().facts.sources}
    _, prompt = compare(binary, home, codex.project)
    assert fates["memory_summary.md"] == fate
    assert bool(markers_in(prompt)) == (fate != "never")
    assert fates.get("MEMORY.md") == "on_demand" if "MEMORY.md" in prompt else fate == "never"


def test_a_linked_summary_is_deleted(binary, home):
    codex = Codex(home)
    path = codex.write(SUMMARY, "v1\n" + lines(Markers(), 3))
    path.symlink_to(path.rename(home / "kept.md"))
    assert serious(codex.diagnose()) == {"load.refused"}
    rig.run(binary, home.path, codex.project, ["exec", "hi"])
    assert not path.is_symlink()


@pytest.mark.parametrize("has_first_folder", [False, True])
def test_with_no_version_set_the_first_versions_folder_decides(binary, home, has_first_folder):
    codex = Codex(home)
    codex.write(SUMMARY, "v1\n" + lines(Markers(), 3))
    (codex.folder / "memories").rename(codex.folder / "memories_v2")
    if has_first_folder:
        home.mkdir(".codex/memories")
    assert serious(codex.diagnose()) == {"load.ignored"}
    _, prompt = compare(binary, home, codex.project)
    assert bool(markers_in(prompt)) != has_first_folder
    assert "MEMORY.md" not in prompt


@pytest.mark.parametrize("folder", ["memories", "memories_v2"])
def test_a_stuck_consolidation_is_reported(binary, home, folder):
    codex = Codex(home)
    codex.write(SUMMARY, "")
    (codex.folder / "memories/MEMORY.md").unlink()
    (codex.folder / "memories").rename(codex.folder / folder)
    assert serious(codex.diagnose()) == set()
    rig.run(binary, home.path, codex.project, ["exec", "hi"])
    # Codex may also exit before the job has failed, and so leave it unfinished.
    diagnosis = codex.diagnose(now=later(days=2))
    assert serious(diagnosis) == {"backend.consolidation.stuck"}
    assert [note.name for note in diagnosis.memory.tree.notes] == ["memory_summary.md"]


@pytest.mark.parametrize("place", ["user", "project", "project without trust"])
@pytest.mark.parametrize("change", ["none", "unapproved", "edited", "displaced"])
def test_a_hook_runs_exactly_when_the_doctor_finds_it_trusted(binary, home, place, change):
    codex = (Codex if place == "user" else CodexProject)(home)
    handlers = {
        "edited": [HANDLER | {"timeout": 30}],
        "displaced": [HANDLER | {"command": "true"}, HANDLER],
    }.get(change, [HANDLER])
    file = codex.hooks(*handlers, folder=None if place == "user" else codex.project / ".codex")
    state = "" if change == "unapproved" else approval(file)
    codex.configure(state, trust=None if "without" in place else "trusted")
    is_skipped = "hooks.untrusted" in codes(codex.diagnose())
    has_run = "recalled" in rig.prompts(rig.run(binary, home.path, codex.project))[0]
    assert has_run == (not is_skipped) == (change == "none" and "without" not in place)


@pytest.mark.parametrize("other", [{"type": "prompt"}, {"type": "Command"}, {"type": "command"}, {}])
def test_one_misshapen_handler_drops_the_whole_file(binary, home, other):
    codex = Codex(home)
    codex.configure(MEMORIES_ON + approval(codex.hooks(HANDLER, other)))
    is_dropped = "config.ignored" in codes(codex.diagnose())
    assert is_dropped != ("recalled" in rig.prompts(rig.run(binary, home.path, codex.project))[0])


def test_the_trust_hash_of_every_event_and_option(binary, home):
    options = [{}, {"timeout": 0}, {"timeout": 50}, {"async": True}, {"statusMessage": "é"}]
    options += [{"additionalContextLimit": 7}, {"additionalContextLimit": 2500}, {"commandWindows": "x"}]
    handlers = [HANDLER | option for option in options]
    groups = [{"hooks": handlers}, *({"matcher": m, "hooks": [HANDLER]} for m in ("startup", "", "*"))]
    events = dict.fromkeys(EVENTS, groups)
    file = home.write(".codex/hooks.json", {"hooks": events})
    assert rig.hook_hashes(binary, home.path) == {hook.key: hook.hash for hook in hooks_in(file, events)}
