"""Plants keys, lets everything happen to them, erases them, and searches every byte."""

import itertools
import os
import random
import shutil
from contextlib import suppress

import pytest

from gateway.editing import answers, apply, undo
from gateway.models.changes import Files
from memory_doctor import DoctorError
from memory_doctor.cures.context import Choices
from memory_doctor.cures.planner import plan_cures
from tests.support.crashes import interrupted, kill, numbers_from_afresh
from tests.support.home import codes
from tests.support.hook import Hooked
from tests.support.keys import holders, noise, vendor_keys
from tests.support.kills import killed_at
from tests.support.openclaw import Claw
from tests.support.versions import kept_texts

KEY_CODES = ("content.secret", "content.secret_suspected")
OTHER_CODES = ("content.junk", "history.note_missing", "history.shrunk", "history.lines_lost")
ENCODINGS = ("utf-8", "utf-8", "utf-16", "utf-16-le")
LONG_RUN = os.environ.get("HYPOTHESIS_PROFILE") == "long"
SEEDS, STRIDE = (range(100), 1) if LONG_RUN else (range(2), 17)


def cure(home, *named):
    """As `fix CODE… --yes` does it."""
    service = home.service()
    apply.recover(service)
    for agent in service.agents():
        apply.apply(service, agent, plan_cures(service.diagnose(agent), Choices(), named=named).cures)


def forget_what_is_reported(home):
    service = home.service()
    apply.recover(service)
    for agent in service.agents():
        for finding in service.diagnose(agent).findings:
            if finding.code == "history.key_kept":
                service.forget_keys(home / finding.path)


class Story:
    def __init__(self, home, seed):
        self.home, self.random, self.numbers = home, random.Random(seed), itertools.count()
        keys, in_url, labelled = vendor_keys(seed), noise(15, seed=seed) + "7", noise(11, seed=seed) + "3"
        self.secrets = [
            keys["anthropic"],
            keys["github"],
            *keys["private key"].split("\n")[1:],
            in_url,
            labelled,
        ]
        self.passages = [
            f"Deploy with {keys['anthropic']}\n",
            f"token: {keys['github']}\n",
            f"{keys['private key']}\n-----END OPENSSH PRIVATE KEY-----\n",
            f"The shop is pg://app:{in_url}@db/shop\n",
            f"**Password:** `{labelled}`\n",
        ]
        self.bare = [f"Type {each} to get in.<|im_end|>\n" for each in (in_url, labelled)]
        self.claude = Hooked(home)
        folders = Claw(home).workspace / "memory", self.claude.memory
        self.encodings = {each / f"{n}.md": self.random.choice(ENCODINGS) for each in folders for n in "abc"}
        for path in self.encodings:
            self.write(path, "".join([self.fact(), *(self.passages if path.name == "a.md" else self.bare)]))
        self.snapshot()

    def fact(self):
        number = next(self.numbers)
        return f"- Fact {number} is that {noise(30, 'abcdefgh ', number)} matters.\n"

    def write(self, path, text):
        path.write_bytes(text.encode(self.encodings[path]))

    def read(self, path):
        return path.read_bytes().decode(self.encodings[path], errors="replace") if path.exists() else ""

    def some_note(self):
        return self.random.choice(list(self.encodings))

    def some_agent(self):
        service = self.home.service()
        return service, self.random.choice(service.agents())

    def append(self):
        path = self.some_note()
        more = self.random.choice([*self.passages, "Done.<|im_end|>\n"])
        self.write(path, self.read(path) + self.fact() + more)

    def overwrite(self):
        self.write(self.some_note(), self.fact())

    def delete(self):
        self.some_note().unlink(missing_ok=True)

    def snapshot(self):
        service = self.home.service()
        for agent in service.agents():
            service.record_turn(agent)

    def edit(self):
        cure(self.home, *OTHER_CODES)

    def repair(self):
        service, agent = self.some_agent()
        service.repair_all(agent)

    def roll_back(self):
        service = self.home.service()
        for each in next(undo.latest(service), ()):
            apply.rollback(service, each.id)

    def keep(self):
        service, agent = self.some_agent()
        service.keep(service.unreviewed([Files(agent)])[:1])

    def revert(self):
        service, agent = self.some_agent()
        answers.revert(service, service.unreviewed([Files(agent)])[:2])

    def session(self):
        service, agent = self.some_agent()
        service.start_session(agent, access="full", consent=True)

    def wiki(self):
        service, agent = self.some_agent()
        service.wiki_rebuild(agent)

    def kill(self):
        action = self.random.choice([self.edit, self.edit, self.roll_back, self.revert, self.wiki])
        killed_at(self.random.randrange(400), lambda: self.attempt(action))

    def attempt(self, action):
        with suppress(DoctorError):  # as a repair is refused while an edit is unfinished
            action()

    def play(self):
        actions = [
            *(self.append, self.overwrite, self.delete, self.snapshot, self.edit, self.repair),
            *(self.roll_back, self.keep, self.revert, self.session, self.wiki, self.kill),
        ]
        for action in self.random.sample(actions * 2, 2 * len(actions)):
            self.attempt(action)

    def erase(self):
        # The cure knows a bare password by a file that shows it for one.
        for path in (each for each in self.encodings if each.name == "a.md"):
            self.write(path, self.read(path) + "".join(self.passages[3:]))
        killed_at(self.random.randrange(900), lambda: cure(self.home, *KEY_CODES))
        cure(self.home, *KEY_CODES)
        forget_what_is_reported(self.home)


@pytest.mark.parametrize("seed", SEEDS)
def test_erased_keys_are_in_no_byte_of_the_state_folder_or_the_workspaces(home, seed):
    story = Story(home, seed)
    story.play()
    story.claude.run()
    assert holders(home.state, story.secrets)
    story.erase()
    assert holders(home.path.parent, story.secrets) == []
    for action in (story.roll_back, story.roll_back, story.edit, story.repair, story.revert, story.wiki):
        story.attempt(action)
    assert holders(home.path.parent, story.secrets) == []
    service = home.service()
    assert not [
        a for a in service.agents() if {"history.key_kept", "check.failed"} & codes(service.diagnose(a))
    ]
    assert all(each[0] for each in kept_texts(home).values()) and service.verify_audit().ok


@pytest.mark.parametrize("keeps_copies", ["true", "false"])
def test_after_a_kill_the_same_command_finishes_erasing(home, scratch, keeps_copies):
    home.configure(f"[monitor]\nkeep_copies = {keeps_copies}\n")
    claw, password = Claw(home), noise(14)
    url = claw.write("memory/url.md", f"pg://app:{password}@db/a\nDone.<|im_end|>\n")
    bare = claw.write("memory/bare.md", f"Type {password} to get in.\nDone.<|im_end|>\n")
    cure(home, "content.junk")
    for each in (url, bare):
        each.write_text("Nothing.\n")
    service = home.service()
    service.snapshot(service.agent())
    saved, versions = shutil.copytree(home.state, scratch / "saved"), kept_texts(home)
    step = 0
    while killed_at(step := step + 9, lambda: home.service().forget_keys(url)):
        home.service().forget_keys(url)
        assert holders(home.state, [password]) == []
        assert [list(map(bool, each)) for each in kept_texts(home).values()] == [
            list(map(bool, each)) for each in versions.values()
        ]
        shutil.rmtree(home.state)
        shutil.copytree(saved, home.state)
    assert step > 60


def test_wherever_the_key_cure_is_killed_the_next_one_leaves_no_key(home):
    claw, password = Claw(home), noise(14)
    claw.write("memory/url.md", f"pg://app:{password}@db/a\n")
    bare = claw.write("memory/bare.md", f"Type {password} to get in.\nDone.<|im_end|>\n")
    cure(home, "content.junk")
    for number in numbers_from_afresh(home):
        if not interrupted(lambda: cure(home, *KEY_CODES), number * STRIDE, kill):
            break
        cure(home, *KEY_CODES)
        assert holders(home.state, [password]) == holders(home.path, [password]) == []
        assert bare.read_text().startswith("Type REDACTED") and not claw.diagnose().losses
    assert number * STRIDE > 60
