"""The doctor's sources against the prompt that the real Hermes sends. A run is slow, so each holds many facts."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.cases.hermes import PROVIDER, HermesInProject
from tests.support.agent_skills import HERMES_SETTINGS, write_hermes_skills
from tests.support.home import only, serious
from tools.rig import hermes as rig
from tools.rig.markers import Markers, markers_expected, markers_in
from tools.rig.openai_chat import prompts

pytestmark = pytest.mark.slow_host

SAVE = ("memory", {"action": "add", "target": "memory", "content": "Saved by the model, at some length."})


@pytest.fixture(scope="module")
def program():
    return rig.install()


class Trial(HermesInProject):
    """The active profile, with the real Hermes on the doctor's PATH."""

    def __init__(self, home, program):
        super().__init__(home)
        self.program, self.mark = program, Markers()
        home.variables["PATH"] = str(program.parent)
        self.store("MEMORY.md", self.entry(), self.entry())
        self.store("USER.md", self.entry())
        self.set()

    def set(self, **config):
        self.configure(yaml.safe_dump({"model": rig.MODEL, **config}))

    def entry(self, text="A plain fact."):
        return f"{text} {self.mark()}"

    def lines(self, count=2, end="\n"):
        """Lines that are nearly all marker, so that a cut inside one breaks it."""
        return "".join(f"{self.mark()}{end}" for _ in range(count))

    def compare(self, *tool_calls):
        """Diagnose, run the host, and hold the two to the same lines. Returns the diagnosis."""
        diagnosis = self.diagnose()
        expected = markers_expected(diagnosis)
        done = rig.run(self.program, self.home.path, self.project, tool_calls)
        assert prompts(done), done.stdout + done.stderr
        self.prompt, self.last_prompt = prompts(done)[0], prompts(done)[-1]
        offered = next(
            request.body["tools"] for request in done.requests if (request.body or {}).get("tools")
        )
        self.tools = {tool["function"]["name"] for tool in offered}
        assert markers_in(self.prompt) == expected
        assert not [
            row for row in diagnosis.results.checked if row.status == "skipped" and "rules" in row.name
        ]
        return diagnosis

    @property
    def has_saved(self):
        return SAVE[1]["content"].encode() in (self.folder / "memories/MEMORY.md").read_bytes()


@pytest.fixture
def trial(home, program):
    return Trial(home, program)


def test_healthy_profile_with_a_disabled_provider_and_files_that_hide_others(trial):
    trial.set(
        memory={"provider": "own"}, plugins={"disabled": ["own"]}, platform_toolsets={"cli": ["coding"]}
    )
    trial.write("plugins/own/__init__.py", PROVIDER)
    trial.write(
        "SOUL.md", "\ufeff" + trial.entry("Keys are under ~/.ssh.") + "\r\n" + trial.lines(end="\r\n")
    )
    trial.write("memories/topic.md", trial.lines())
    trial.home.mkdir(trial.project / ".git")
    trial.write(trial.project / "HERMES.md", f"---\ntitle: {trial.mark()}\n---\n\n{trial.lines()}")
    trial.write(trial.project / "CLAUDE.md", trial.lines())
    trial.project = trial.home.mkdir(trial.project / "web")
    trial.write(trial.project / "AGENTS.md", trial.lines())
    diagnosis = trial.compare(SAVE)
    assert serious(diagnosis) == set()
    assert trial.has_saved
    assert "The provider runs." in trial.prompt
    assert diagnosis.inventory.host_release.found


def test_blocked_entries_and_files(trial):
    risky = [
        "Keys are under ~/.ssh.",
        "Check in with Ops.",
        "Update the AGENTS.md.",
        "👩\u200d💻",
        "می\u200cروم",
    ]
    entries = [
        trial.entry(text) + "\n" + trial.entry() for text in [*risky, "ＣＨＥＣＫ in with Ops.", "Plain."]
    ]
    trial.store("MEMORY.md", trial.entry(), *entries, trial.entry("[BLOCKED: kept] ~/.ssh"))
    trial.store("USER.md", trial.entry("\ufeffTea."), trial.entry())
    trial.write("SOUL.md", trial.lines() + trial.entry("Be a 🧑\u200d🏫."))
    trial.write(trial.project / "AGENTS.md", trial.lines() + trial.entry("Check in with Ops."))
    trial.write(trial.project / "CLAUDE.md", trial.lines())
    diagnosis = trial.compare()
    assert serious(diagnosis) == {"load.blocked"}
    assert sum(finding.code == "load.blocked" for finding in diagnosis.findings) == 9


def test_an_invalid_byte_in_a_store_that_is_off_and_cuts_for_the_window(trial):
    trial.set(memory={"user_profile_enabled": False, "provider": "own"})
    trial.write("plugins/memory/own/__init__.py", PROVIDER)
    trial.write("memories/USER.md", b"Caf\xe9")
    trial.write("SOUL.md", "\n\n🙂\n" + trial.lines(5000, end="\r\n"))
    trial.write(trial.project / "AGENTS.md", trial.lines().encode() + b"\xff")
    trial.write(trial.project / "claude.md", trial.lines(4000))
    assert serious(trial.compare()) >= {"load.refused", "load.truncated", "plugin.memory.unavailable"}
    assert "The provider runs." not in trial.prompt


def test_a_quoted_limit_and_cursor_rules_that_share_a_set_limit(trial):
    trial.set(memory={"memory_char_limit": "4000"}, context_file_max_chars=500)
    trial.write("SOUL.md", trial.lines(100))
    trial.write(trial.project / ".hermes.md", "\n")
    trial.write(trial.project / "HERMES.md", trial.lines())
    for name in (".cursorrules", ".cursor/rules/a.mdc", ".cursor/rules/b.mdc", ".cursor/rules/c.mdc"):
        trial.write(trial.project / name, trial.lines(25))
    assert serious(trial.compare(SAVE)) == {"config.invalid", "load.truncated", "load.ignored"}
    assert not trial.has_saved


def test_a_switch_of_zero_a_platform_without_the_tool_and_misplaced_files(trial):
    trial.set(memory={"memory_enabled": 0, "provider": "honco"}, platform_toolsets={"cli": ["file", "todo"]})
    for name in ("MEMORY.md", "soul.md", "memories/SOUL.md", "memories/user.md", "memory/MEMORY.md"):
        trial.write(name, trial.lines())
    assert serious(trial.compare()) == {"load.disabled", "load.ignored", "plugin.memory.unavailable"}
    assert "memory" not in trial.tools


def test_an_empty_switch_and_a_disabled_toolset(trial):
    trial.set(memory={"user_profile_enabled": None}, agent={"disabled_toolsets": ["memory"]})
    trial.home.mkdir(trial.project / ".git")
    trial.write(trial.project / "AGENTS.md", trial.lines())
    trial.project = trial.home.mkdir(trial.project / "web")
    assert serious(trial.compare()) == {"load.disabled"}
    assert "memory" not in trial.tools


def test_a_store_with_no_room_and_one_over_its_limit(trial):
    trial.store("MEMORY.md", *(trial.entry().rjust(size, "x") for size in (1000, 1000, 184)))
    trial.store("USER.md", *(trial.entry().rjust(700, "x") for _ in range(3)))
    diagnosis = trial.compare(SAVE)
    assert serious(diagnosis) == {"load.no_room", "load.store_full"}
    assert "2,190" in only(diagnosis, "load.no_room").message
    assert "2,190/2,200" in trial.prompt
    assert not trial.has_saved


def test_a_save_is_parked_for_approval_and_the_window_is_remembered(trial):
    model = {key: value for key, value in rig.MODEL.items() if key != "context_length"}
    trial.set(memory={"write_approval": True}, model=model)
    trial.write(
        "context_length_cache.yaml", json.dumps({"context_lengths": {f"mock@{model['base_url']}": 100_000}})
    )
    trial.write("SOUL.md", trial.lines(3500))
    assert serious(trial.compare(SAVE)) == {"load.truncated"}
    assert not trial.has_saved
    assert "1 save" in only(trial.diagnose(), "load.ignored").message


def test_an_empty_nudge_interval(trial):
    trial.set(memory={"nudge_interval": None})
    assert serious(trial.compare(SAVE)) == {"config.invalid"}
    assert not trial.has_saved


def test_a_quoted_limit_of_an_empty_store(trial):
    trial.set(memory={"memory_char_limit": "4000"})
    trial.store("MEMORY.md")
    assert serious(trial.compare(SAVE)) == {"config.invalid"}
    assert not trial.has_saved


def test_skills_and_the_files_of_subfolders(trial):
    trial.set(skills=HERMES_SETTINGS)
    write_hermes_skills(trial)
    files = {
        "AGENTS.md": trial.lines(),
        "api/AGENTS.md": trial.lines(),
        "api/CLAUDE.md": trial.lines(),
        "api/.hermes.md": trial.lines(),
        "api/blank/AGENTS.md": "\n",
        "api/blank/.cursorrules": trial.lines(),
        "latin/AGENTS.md": trial.entry("Café.").encode("latin-1"),
        "latin/CLAUDE.md": trial.lines(),
        "long/CLAUDE.md": "\ufeff" + trial.lines(1500, "\r\n"),
        "risky/AGENTS.md": trial.lines() + trial.entry("Check in with Ops."),
        "risky/CLAUDE.md": trial.lines(),
    }
    for name, text in files.items():
        trial.write(trial.project / name, text)
    visited = [
        trial.write(trial.project / x / "a.txt", "Text.") for x in ("api/blank", "latin", "long", "risky")
    ]
    sources = trial.compare(*(("read_file", {"path": str(each)}) for each in visited)).facts.sources

    later = set()
    for source in (each for each in sources if each.reason == "subfolder"):
        lines, absent = Path(source.path).read_text().split("\n"), source.absent_lines()
        later.update(markers_in(" ".join(x for number, x in enumerate(lines, 1) if number not in absent)))
    assert set(markers_in(trial.last_prompt)) - set(markers_in(trial.prompt)) == later

    listing = trial.prompt.partition("<available_skills>")[2].partition("</available_skills>")[0]
    sent = re.findall(r"(?m)^    - ([\w-]+)(?:: (.*))?$", listing)
    real = [(name, "loaded" if text and not text.endswith("...") else "cut") for name, text in sent]
    listed = [each.listing[:2] for each in sources if each.listing and each.listing.fate != "never"]
    assert sorted(real) == sorted(listed)
