"""A skill that the agent writes is memory, and one that is installed is not. Through the real command."""

import json
import time

import pytest

from tests.cases.hermes import Hermes
from tests.memory_doctor.cures.test_losses import sentences
from tests.support.agent_skills import bundle, skill
from tests.support.home import codes
from tests.support.hook import said_by_hook
from tests.support.openclaw import Claw

STEPS = "".join(sentences(10, 1))


def run(home, *arguments):
    done = home.run(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr


def history_findings(home):
    report = home.run("doctor", "--json").stdout
    assert json.loads(report)
    return {word for word in report.split('"') if word.startswith("history.")}


@pytest.mark.parametrize("host", [Hermes, Claw])
def test_a_wiped_skill_is_noticed_and_restored(home, host):
    path = host(home).write("skills/ops/deploy/SKILL.md", text := skill("deploy", body=STEPS))
    run(home, "snapshot")
    assert not history_findings(home)
    path.write_text("")
    assert history_findings(home)
    run(home, "restore", path, "--at", "now", "--yes")
    assert path.read_text() == text
    assert not history_findings(home)


def test_hermess_update_and_archiving_of_bundled_skills_raise_nothing(home):
    hermes = Hermes(home)
    bundle(hermes, kept=skill("kept", body=STEPS), unused=skill("unused", body=STEPS.upper()))
    run(home, "snapshot")
    before = codes(hermes.diagnose())
    bundle(hermes, kept=skill("kept"))
    (hermes.folder / "skills/stock/unused").rename(home.mkdir(hermes.folder / "skills/.archive") / "unused")
    assert codes(hermes.diagnose()) == before
    run(home, "snapshot")
    assert not history_findings(home)


def test_the_registrys_update_raises_nothing(home):
    claw = Claw(home)
    claw.write("skills/pdf/.clawhub/origin.json", {"slug": "pdf"})
    claw.write("skills/pdf/SKILL.md", skill("pdf", body=STEPS))
    run(home, "snapshot")
    claw.write("skills/pdf/SKILL.md", skill("pdf"))
    assert not history_findings(home)


def test_the_hook_sees_a_new_skill_in_a_category(home):
    hermes = Hermes(home)
    bundle(hermes, stock=skill("stock"))

    def end_turn():
        time.sleep(0.03)  # so that the files' timestamps have settled
        said_by_hook(home, "hermes", "on_session_end", home.path, HERMES_HOME=str(hermes.folder))

    end_turn(), end_turn()
    path = hermes.write("skills/stock/learnt/SKILL.md", skill("learnt", body=STEPS))
    end_turn()
    path.write_text("")
    assert history_findings(home)
