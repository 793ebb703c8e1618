"""Whatever else happens, a loss ends only when its own lines are back or it is kept, and an undo reopens it."""

import os
import random
import time
from collections import Counter

import pytest

from gateway.editing import answers, apply
from gateway.editing.restore import plan_restore
from gateway.history.retention import prune
from gateway.history.snapshots import take_snapshot
from gateway.models.changes import AtVersion, Files
from gateway.store.pruning import DAY_SECONDS
from memory_doctor.cures.context import Choices
from repair_executor import Actor
from tests.support.kills import killed_at

LONG_RUN = os.environ.get("HYPOTHESIS_PROFILE") == "long"
NAMES = ["MEMORY.md", "memory/a.md", "memory/2026-01-05.md", "memory/Zoë's.md"]


class Story:
    """Keeps its own account of which lines are lost, beside the doctor's."""

    def __init__(self, home, seed):
        home.configure('[agents.notes]\nkind = "folder"\npath = "~/notes"\n')
        self.home, self.random, self.now = home, random.Random(seed), time.time()
        for name in NAMES:
            home.write(f"notes/{name}", self.line() + self.line())
        self.service = home.service()
        self.agent = self.service.agent()
        self.lost = {name: set() for name in NAMES}
        # The lines that each file has lost since its review, whether or not they are back.
        self.once_lost = {name: set() for name in NAMES}
        # The id of each of the doctor's deeds since the agent last wrote, and the losses from before it.
        self.undos = []
        self.done = Counter()
        self.snapshot()

    def line(self):
        return (
            "- "
            + " ".join("".join(self.random.choices("bcdfghjklmnpqrstvwxz", k=9)) for _ in range(4))
            + "\n"
        )

    def lines(self, name):
        path = self.home / "notes" / name
        return path.read_text().splitlines(keepends=True) if path.exists() else []

    def everywhere(self):
        return {line for name in NAMES for line in self.lines(name)}

    def write(self, name, lines):
        """An agent's change, which a snapshot then sees, perhaps only at the second try."""
        before = set(self.lines(name))
        path = self.home / "notes" / name
        path.unlink(missing_ok=True) if lines is None else path.write_text("".join(lines))
        self.lost[name] |= before
        self.once_lost[name] |= before - self.everywhere()
        self.settle()
        self.undos.clear()
        self.check()
        if self.random.random() < 0.3:
            self.done["kill"] += killed_at(self.random.randrange(150), self.snapshot)
        self.snapshot()

    def settle(self):
        self.lost = {name: lines - self.everywhere() for name, lines in self.lost.items()}

    def edit(self):
        name = self.random.choice(NAMES)
        self.write(name, [*(line for line in self.lines(name) if self.random.random() < 0.6), self.line()])

    def delete(self):
        self.write(self.random.choice(NAMES), self.random.choice([None, []]))

    def paste_a_line_back(self):
        if lines := sorted(set().union(*self.lost.values())):
            name = self.random.choice(NAMES)
            self.write(name, [*self.lines(name), self.random.choice(lines)])

    def snapshot(self):
        take_snapshot(self.service, self.agent, self.now, run_git=False)

    def jump(self):
        self.now += self.random.choice([-365, 31, 365]) * DAY_SECONDS

    def prune(self):
        prune(self.service, self.now)

    def cure(self):
        diagnosis = self.service.diagnose(self.agent)
        if findings := [each for each in diagnosis.findings if each.area == "history"]:
            finding = self.random.choice(findings)
            # A file's accidents are cured first, and its other losses are then a finding of their own.
            for _ in range(2 if finding.severity != "info" else 1):
                left = [
                    each for each in diagnosis.findings if (each.area, each.path) == ("history", finding.path)
                ]
                for each in left:
                    (plan,) = apply.plan_all([diagnosis], Choices(), [each.id])
                    self.apply(plan, "cure")
                diagnosis = self.service.diagnose(self.agent)
            assert not self.lost[os.path.relpath(finding.path, self.agent.workspace)]

    def restore(self):
        """Put back an earlier text that has all which the file has now, so that nothing is taken away."""
        name = self.random.choice(NAMES)
        files = [Files(self.agent, name)]
        for each in self.service.changes(files).items:
            text = self.service.earlier_text(files, AtVersion(each.version)).decode() if each.kept else ""
            if set(text.splitlines(keepends=True)) > set(self.lines(name)):
                return self.apply(plan_restore(self.service, files, AtVersion(each.version)), "restore")
        return None

    def apply(self, plan, deed):
        outcome = apply.apply(self.service, self.agent, plan.cures)
        assert outcome.edit_id, (outcome.failure, plan.refusals)
        self.undos.append((outcome.edit_id, self.lost, self.once_lost))
        self.settle()
        self.done[deed] += 1

    def unreviewed(self):
        items = self.service.unreviewed([Files(self.agent)])
        item = self.random.choice(items) if items else None
        return item, item and os.path.relpath(item.path, self.agent.workspace)

    def answered(self, name, had, execution_ids, deed):
        (execution_id,) = execution_ids
        self.undos.append((execution_id, self.lost, self.once_lost))
        self.done[deed] += bool(self.lost[name])
        self.once_lost = self.once_lost | {name: set()}
        self.lost = self.lost | {name: set()}
        self.lose_again(had)
        self.settle()

    def lose_again(self, had):
        """The doctor can take away a line that had come back."""
        taken = had - self.everywhere()
        self.lost = {name: self.lost[name] | (self.once_lost[name] & taken) for name in NAMES}

    def keep(self):
        item, name = self.unreviewed()
        if item:
            self.answered(name, set(), [self.service.keep([item], Actor.local()).execution_id], "keep")

    def revert(self):
        item, name = self.unreviewed()
        if item:
            self.answered(
                name, set(self.lines(name)), answers.revert(self.service, [item]).execution_ids, "revert"
            )

    def undo(self):
        if self.undos:
            execution_id, before, self.once_lost = self.undos.pop()
            had = self.everywhere()
            assert apply.rollback(self.service, execution_id).status == "completed"
            self.done["reopened"] += before != self.lost
            self.lost = before
            self.lose_again(had)

    def check(self):
        diagnosis = self.service.diagnose(self.agent)
        copy = diagnosis.options.baseline.copy
        found = {
            name: {
                f"{line.text}\n"
                for each in losses
                for line in each.lines_in(copy(each.loss.note.sha256).read())
            }
            for name, losses in diagnosis.losses.items()
        }
        assert found == {name: lines for name, lines in self.lost.items() if lines}
        reported = {each.path for each in diagnosis.findings if each.area == "history"}
        assert reported == {str(self.agent.workspace / name) for name in found}


@pytest.mark.parametrize("seed", range(100 if LONG_RUN else 4))
def test_the_doctors_losses_are_exactly_the_lines_that_are_neither_back_nor_kept(home, seed):
    story = Story(home, seed)
    weights = {
        "edit": 6,
        "delete": 2,
        "paste_a_line_back": 1,
        "cure": 3,
        "restore": 2,
        "keep": 3,
        "revert": 2,
    }
    weights |= {"undo": 6, "prune": 2, "jump": 2}
    for action in story.random.choices(list(weights), list(weights.values()), k=110):
        if action == "prune":
            story.undos.clear()  # the text of a change that was kept may go now
        getattr(story, action)()
        story.check()
    (home.state / "history.sqlite").unlink()
    story.snapshot()
    story.check()
    assert story.done["cure"] and story.done["keep"] and (story.done["reopened"] or LONG_RUN)
