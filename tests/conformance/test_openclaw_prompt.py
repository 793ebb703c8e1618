"""The real OpenClaw sends its prompt, which must hold just the lines that the doctor's sources say it does.

A run is slow, so each one tests several facts.
"""

import os

import pytest

from tests.support.home import codes
from tests.support.openclaw import Claw, extra_files
from tools.rig import openclaw
from tools.rig.markers import Markers, markers_expected, markers_in
from tools.rig.packages import release_to_run

pytestmark = pytest.mark.slow_host


class Trial:
    def __init__(self, home):
        self.claw, self.marker = Claw(home), Markers()
        self.host = openclaw.OpenClaw(release_to_run(openclaw.PACKAGE), home.path)

    def configure(self, defaults=None, **config):
        self.claw.configure(
            models=openclaw.MODELS,
            agents={"defaults": {"model": openclaw.MODEL, **(defaults or {})}},
            memory={"search": {"provider": "none"}},
            update={"checkOnStart": False},
            **config,
        )

    def write(self, *names, lines=2, end="\n"):
        for name in names:
            self.claw.write(name, "".join(f"- A fact 🙂 to keep {self.marker()}{end}" for _ in range(lines)))

    def compare(self, send):
        """The host changes the workspace, so the doctor goes first."""
        diagnosis = self.claw.diagnose()
        expected = markers_expected(diagnosis)
        partly_kept = self._markers_at_cuts(diagnosis)
        assert [marker for marker in markers_in(send()) if marker not in partly_kept] == expected
        return diagnosis, expected

    @staticmethod
    def _markers_at_cuts(diagnosis):
        """A cut can take the start of a line and leave its marker. The doctor counts that line as lost."""
        cuts = [load for load in diagnosis.facts.loads if load.lost_lines and load.loaded]
        return markers_in("".join(load.path.read_text().split("\n")[load.lost_lines[1] - 1] for load in cuts))


@pytest.fixture
def trial(home):
    return Trial(home)


def test_cuts_refusals_and_files_that_never_load(trial):
    trial.configure({"bootstrapMaxChars": 9000, "bootstrapTotalMaxChars": 16_000})
    trial.write("AGENTS.md", "TOOLS.md", "HEARTBEAT.md", "memory.md", "memory/2026-01-05.md", "persona.md")
    trial.write("AGENT.md", "Identity.md", "../MEMORY.md", "../agents/main/agent/SOUL.md")
    trial.write("SOUL.md", lines=400, end="\r\n")
    trial.write("USER.md", "BOOTSTRAP.md", "MEMORY.md", lines=200)
    (trial.claw.workspace / "IDENTITY.md").symlink_to("persona.md")
    diagnosis, _ = trial.compare(trial.host.prompt)
    cut = [os.path.basename(source.path) for source in diagnosis.facts.sources if source.fate == "cut"]
    assert cut == ["SOUL.md", "USER.md", "MEMORY.md"]


def test_the_hooks_extra_files(trial):
    hooks = extra_files("packages/**/*.md", "team/SOUL.md", "team/RULES.md", "../outside/AGENTS.md", "*.md")
    trial.configure({"bootstrapTotalMaxChars": 5000}, hooks=hooks, gateway=openclaw.GATEWAY)
    trial.write("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md", "../outside/AGENTS.md")
    trial.write("packages/a/AGENTS.md", "packages/b/deep/AGENTS.md", "packages/.hidden/AGENTS.md")
    trial.write("packages/a/TOOLS.md", "packages/a/USER.md", "packages/a/MEMORY.md", "team/RULES.md")
    trial.write("team/SOUL.md", lines=200)
    diagnosis, _ = trial.compare(trial.host.prompt_through_gateway)
    assert {"load.truncated", "load.ignored"} <= codes(diagnosis)


def test_a_workspace_whose_set_up_is_pending(trial):
    trial.configure({"skipBootstrap": True})
    trial.write("AGENTS.md", "BOOTSTRAP.md", "MEMORY.md")
    _, expected = trial.compare(trial.host.prompt)
    assert len(expected) == 6


def test_context_injection_never(trial):
    trial.configure({"contextInjection": "never"})
    trial.write("AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md")
    _, expected = trial.compare(trial.host.prompt)
    assert expected == []
