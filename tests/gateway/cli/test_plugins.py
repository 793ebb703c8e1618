"""The plugins for Hermes and OpenClaw: what `setup` plans, what `doctor` says of them, and the hook's answers."""

import json
import runpy
import shutil
import sys

import pytest

from gateway import hook
from memory_doctor.commands import Command
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes import setup as hermes
from memory_doctor.hosts.openclaw import setup as openclaw
from memory_doctor.watch.plan import Plan, SetupContext
from tests.cases.hermes import Hermes
from tests.support.home import only, serious
from tests.support.hook import said_by_hook
from tests.support.openclaw import Claw

KINDS = {hermes: "hermes", openclaw: "openclaw"}
BROKEN = "hooks.watch_broken"
FACTS = [f"Service number {number} deploys from its own branch on day {number + 1}." for number in range(25)]
ENABLED = "plugins:\n  enabled: [memory-doctor]\n"
GRANTED = {"memory-doctor": {"enabled": True, "hooks": {"allowConversationAccess": True}}}


def site(home, host, command=None):
    command = command or hook.command(KINDS[host], home.state)
    return SetupContext(home.environment, Disk(), command, home.state / "setup")


def write_plugin(home, host, command=None):
    plan = host.SETUP.register(site(home, host, command))
    for path, text in plan.files.items():
        home.write(path, text)
    return plan


def hermes_plugin(profile):
    return runpy.run_path(str(profile.folder / "plugins/memory-doctor/__init__.py"))


def test_each_hermes_profile_is_enabled_once_and_disabled_again(home):
    profile = Hermes(home)
    assert profile.diagnose().inventory.watched is False
    assert [str(each) for each in write_plugin(home, hermes).commands] == [
        f"hermes --profile {name} plugins enable memory-doctor --no-allow-tool-override"
        for name in ("default", "work")
    ]
    assert "not enabled" in only(profile.diagnose(), BROKEN).message
    profile.configure(ENABLED)
    home.write(".hermes/config.yaml", ENABLED)
    assert profile.diagnose().inventory.watched
    assert not serious(profile.diagnose())
    assert hermes.SETUP.register(site(home, hermes)) == Plan()
    removal = hermes.SETUP.remove(site(home, hermes))
    assert str(removal.commands[1]) == "hermes --profile work plugins disable memory-doctor"
    assert removal.deletions[1] == profile.folder / "plugins/memory-doctor"


def test_hermes_is_not_made_to_drop_the_comments_of_its_config(home):
    home.write(".hermes/config.yaml", "# Mine.\nmodel: {default: small}\n")
    plan = write_plugin(home, hermes)
    assert plan.commands == () and "plugins enable memory-doctor" in plan.steps[0]
    home.write(".hermes/config.yaml", f"# Mine.\n{ENABLED}")
    plan = hermes.SETUP.remove(site(home, hermes))
    assert plan.commands == () and "plugins disable memory-doctor" in plan.steps[0]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_comments_that_hermes_writes_itself_do_not_hold_up_removal(home, newline):
    saved = ENABLED + "".join(
        f"\n# ── {title} ────\n# Some advice.\n#\n# section:\n#   key: value\n"
        for title in ("Security", "Fallback Model")
    )
    home.write(".hermes/config.yaml", saved.replace("\n", newline))
    plan = hermes.SETUP.remove(site(home, hermes))
    assert plan.steps == () and "plugins disable" in str(plan.commands[0])
    home.write(".hermes/config.yaml", f"{saved}# Mine.\n".replace("\n", newline))
    assert hermes.SETUP.remove(site(home, hermes)).commands == ()


def test_no_host_command_runs_on_a_config_that_cannot_be_read(home):
    home.write(".hermes/config.yaml", "model: [")
    home.write(".openclaw/openclaw.json", "{")
    for host in (hermes, openclaw):
        plan = host.SETUP.register(site(home, host))
        assert not plan.changes_anything
        assert "cannot be read" in plan.steps[0]


def test_a_plugin_whose_program_is_gone_is_reported_and_harmless(home):
    profile = Hermes(home)
    profile.configure(ENABLED)
    write_plugin(home, hermes, Command.of(str(home / "gone/python")))
    assert "program is gone" in only(profile.diagnose(), BROKEN).message
    assert hermes_plugin(profile)["before_turn"](is_first_turn=True) is None
    shutil.rmtree(profile.folder / "plugins")
    assert "lacks" in only(profile.diagnose(), BROKEN).message


def test_hermes_asks_only_at_the_start_of_a_conversation_with_a_user(home):
    profile = Hermes(home)
    write_plugin(home, hermes, Command.of(sys.executable, "-c", 'print(\'{"context": "said"}\')'))
    before_turn = hermes_plugin(profile)["before_turn"]
    assert before_turn(is_first_turn=True, platform="cli") == {"context": "said"}
    assert before_turn(is_first_turn=False, platform="cli") is None
    assert before_turn(is_first_turn=True, platform="subagent") is None


def test_hermes_names_the_conversation_at_the_end_of_a_turn(home):
    profile, heard = Hermes(home), home / "heard.json"
    write_plugin(home, hermes, Command.of("tee", str(heard)))
    hermes_plugin(profile)["after_turn"](session_id="20260105_a1b2", completed=True)
    assert json.loads(heard.read_text())["session_id"] == "20260105_a1b2"


def ask(home, event, folder, **variables):
    return said_by_hook(home, "", event, folder, **variables)


def test_a_hermes_profile_hears_of_its_own_loss_in_any_folder(home):
    profile, project = Hermes(home), home.write("shop/AGENTS.md", "\n".join(FACTS)).parent
    profile.store("MEMORY.md", *FACTS)
    elsewhere, own = home.mkdir("elsewhere"), {"HERMES_HOME": str(profile.folder)}
    assert ask(home, "on_session_end", project, **own) == ""
    assert ask(home, "pre_llm_call", elsewhere, **own) == ""
    profile.store("MEMORY.md")
    assert ask(home, "on_session_end", elsewhere, **own) == ""
    context = json.loads(ask(home, "pre_llm_call", elsewhere, **own))["context"]
    assert context.startswith("Memory Doctor found 1 problem")
    assert 'Pass this on to the user: Memory Doctor: "MEMORY.md" was wiped' in context
    assert ask(home, "pre_llm_call", elsewhere, **own) == ""
    assert ask(home, "pre_llm_call", elsewhere, HERMES_HOME=str(home / ".hermes")) == ""


def test_an_openclaw_agent_is_found_by_its_workspace(home):
    claw = Claw(home)
    claw.write("MEMORY.md", "\n".join(FACTS))
    assert ask(home, "before_prompt_build", claw.workspace) == ""
    claw.write("MEMORY.md", "")
    assert '"MEMORY.md"' in json.loads(ask(home, "before_prompt_build", claw.workspace))["prependContext"]
    assert ask(home, "before_prompt_build", home.mkdir("elsewhere")) == ""


def test_openclaw_leaves_the_grant_to_the_user(home):
    claw = Claw(home)
    home.write(".openclaw-work/openclaw.json", {})
    plan = write_plugin(home, openclaw)
    assert list(map(str, plan.commands)) == [
        "openclaw plugins enable memory-doctor",
        "openclaw --profile work plugins enable memory-doctor",
    ]
    assert plan.steps[0] == only(claw.diagnose(), BROKEN).advice
    claw.configure(plugins={"entries": GRANTED})
    home.write(".openclaw-work/openclaw.json", {"plugins": {"entries": GRANTED}})
    assert claw.diagnose().inventory.watched
    assert not serious(claw.diagnose())
    assert openclaw.SETUP.register(site(home, openclaw)) == Plan()


@pytest.mark.parametrize(
    ("plugins", "why"),
    [
        ({"enabled": False}, "plugins.enabled"),
        ({"deny": ["memory-doctor"]}, "plugins.deny"),
        ({"allow": ["memory-core"]}, "plugins.allow"),
        ({"entries": {"memory-doctor": {"enabled": False}}}, "disabled"),
    ],
)
def test_openclaw_settings_that_stop_the_plugin(home, plugins, why):
    claw = Claw(home, plugins={"entries": GRANTED} | plugins)
    write_plugin(home, openclaw)
    assert why in only(claw.diagnose(), BROKEN).message
    assert claw.diagnose().inventory.watched is False
