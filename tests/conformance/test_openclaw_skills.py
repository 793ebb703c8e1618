"""The skills that the doctor says are listed, against those in the prompt of each real generation."""

import os

import pytest

from tests.support.agent_skills import CLAW_SETTINGS, LONG, fates, write_claw_skills, write_many
from tests.support.home import codes
from tests.support.openclaw import Claw
from tools.rig import openclaw
from tools.rig.packages import release_to_run

pytestmark = pytest.mark.slow_host

PACKAGES = {"early": openclaw.EARLY_PACKAGE, "middle": openclaw.MIDDLE_PACKAGE, "current": openclaw.PACKAGE}


def prepared(home, release, **skills):
    package = release_to_run(PACKAGES[release]) if release == "current" else PACKAGES[release]
    claw = Claw(
        home,
        release,
        models=openclaw.MODELS,
        agents={"defaults": {"model": openclaw.MODEL}},
        update={"checkOnStart": False},
        skills=skills,
    )
    return claw, openclaw.OpenClaw(package, home.path)


@pytest.mark.parametrize("release", PACKAGES)
def test_folders_names_frontmatter_links_and_switches(home, release):
    claw, host = prepared(home, release, **CLAW_SETTINGS)
    write_claw_skills(claw)
    skills = [each for each in claw.diagnose().facts.sources if each.listing]
    expected = {os.path.realpath(each.path) for each in skills if each.listing.fate != "never"}
    sent = {os.path.realpath(home.environment.expand(path)) for _, path in host.listed_skills().values()}
    assert {each for each in sent if each.startswith(str(home.path))} == expected


@pytest.mark.parametrize(("release", "number"), [("early", 80), ("middle", 130), ("current", 60)])
def test_a_full_listing(home, release, number):
    """The host's own skills differ by machine and by the place of the install, so a few may differ here."""
    claw, host = prepared(home, release)
    write_many(claw, number)
    diagnosis = claw.diagnose()
    sent = host.listed_skills()
    found = fates(diagnosis, claw.workspace / "skills")
    real = {name: "cut" if text != LONG.strip() else "loaded" for name, (text, _) in sent.items()}
    assert len([name for name, fate in found.items() if fate != real.get(name, "never")]) <= 8
    assert "load.skills_crowded" in codes(diagnosis)
