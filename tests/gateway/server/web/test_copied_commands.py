"""Every command that the page offers with a finding runs as it was copied, and covers just that finding."""

import os
import re
import shlex

from playwright.sync_api import expect

from memory_doctor.catalog import all_codes
from tests.cases import CASES
from tests.support.browser import copied, ctx
from tests.support.claude import Claude
from tests.support.gateway import Gateway
from tests.support.home import Home
from tests.support.keys import KEY
from tests.support.openclaw import Claw

# Draws a finding as the page does, presses each of its buttons, and gives what they copied.
COMMANDS_OF = """async ([finding, agentId]) => {
    const { findingRow } = await import("/web/findings.js");
    (await import("/web/format.js")).setCommandPrefix("memory-doctor");
    const row = findingRow(finding, { agentId, label: path => path }), commands = new Set();
    navigator.clipboard.writeText = async command => commands.add(command);
    row.querySelectorAll("button[type=button]").forEach(button => button.click());
    return [...commands];
}"""


def first_case_of_each_code_that_has_a_command():
    quoting = {
        code.name
        for code in all_codes()
        if code.curable or code.area == "history" or "`memory-doctor " in code.advice
    }
    return {case.code: case for case in reversed(CASES.values()) if case.code in quoting}.values()


def test_the_commands_of_each_code_run(page, shared, scratch):
    page.goto(shared.url)
    ran = set()
    for number, case in enumerate(first_case_of_each_code_that_has_a_command()):
        (scratch / str(number)).mkdir()
        home = Home(scratch / str(number))
        subject = case.subject(home)
        diagnosis = subject.diagnose(**case.arrange(subject, True) or {})
        finding = next(each for each in diagnosis.findings if each.code == case.code)
        commands = page.evaluate(COMMANDS_OF, [finding.to_json(), diagnosis.agent.id])
        if case.code == "history.unavailable":  # the step that its advice puts before the command
            (home.state / "history.sqlite").unlink()
        # Those that only show come first. Of those that end the finding, only its cure can be run.
        for command in sorted(commands, key=lambda each: "--yes" in each):
            verb, *words = shlex.split(command)[1:]
            is_of_the_agent = verb in ("snapshot", "context", "forget") and diagnosis.agent.id in command
            assert finding.id in words or command == finding.fix or is_of_the_agent or verb == "setup"
            if command == finding.fix or not (verb == "finding" or "--yes" in words):
                done = home.run(verb, *words)
                assert done.returncode == 0, (command, done.stdout + done.stderr)
                assert "nothing that `fix` can cure" not in done.stdout or "--encoding" in done.stdout
                ran.add(verb)
    assert ran == {"fix", "review", "repair", "forget", "snapshot", "context", "setup"}


def test_a_command_addresses_one_finding_of_a_gateway_with_its_own_folders(page, home):
    claw, old = Claw(home), Claude(home, "code/old")
    new = old.project.rename(home / "code/it's new")
    home.write(".claude.json", {"projects": {str(old.project): {}, str(new): {}}})
    home.mkdir(f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(new))}/memory")
    for name in ("first", "second"):
        claw.write(f"memory/{name}.md", f"The {name} key is {KEY[:-3]}{name[:3]}\n")
        claw.write(f"memory/{name}-gone.md", f"The {name} parcel left by boat on Monday.\n")
    home.write("other.toml", "")
    flags = "--config", "other.toml", "--state-dir", "other state"
    home.run("snapshot", *flags)
    for note in claw.workspace.glob("memory/*-gone.md"):
        note.unlink()

    def paste(button, *more):
        done = home.shell(" ".join(["cd / &&", copied(page, button), *more]), PATH=os.defpath)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with Gateway(home, *flags, PATH=os.defpath) as gateway:
        token = home.run("token", "issue", "--scope", "operator.read", *flags).stdout.strip()
        ctx(page, gateway, token, "main")
        for name in ("first.md", "first-gone.md"):
            finding = page.locator(".finding", has_text=f"[path:{name}]")
            expect(finding.locator(".advice")).not_to_contain_text("memory-doctor")
            shown = paste(
                finding.get_by_role("button", name=re.compile("preview the cure|review the change"))
            )
            assert name in shown and "second" not in shown
        page.evaluate("id => { location.hash = `#/agent/${id}` }", old.agent)
        page.get_by_label("The project's new folder").fill("~/code/it's new")
        assert "deploys.md" in paste(page.get_by_role("button", name="Copy: preview the move"))
    assert page.errors == [] and not (home.state / "history.sqlite").exists()
