"""A Claude Code project whose hook runs as a real process."""

import fcntl
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.support.claude import Claude, topic
from tests.support.warm import run_warm

NOTE = topic("deploy-days", "\n".join(f"The zebra rule number {n} is about deploys." for n in range(30)))
CUT_INDEX = "- [Deploys](deploys.md) — when\n" + "".join(f"fact {n}\n" for n in range(300))
# A loaded machine must not make an answer late, except in the tests of lateness.
PATIENT = "import gateway.hook.main as m; m._ANSWER_SECONDS = m._EXIT_SECONDS = m._INPUT_SECONDS = 60; "
HASTY = "m._ANSWER_SECONDS = 0; "
NO_CHECK = "import sys; sys.modules['gateway.hook.worker'] = None; "


class Hooked(Claude):
    def __init__(self, home, project="code/my_app"):
        super().__init__(home, project)
        self.write("deploys.md", NOTE)
        self.transcript = self.memory.parent / "session.jsonl"

    def given(self, event="SessionStart", **more):
        fields = {"hook_event_name": event, "cwd": str(self.project), "transcript_path": str(self.transcript)}
        return json.dumps(fields | more)

    @property
    def _variables(self):
        return self.home.variables | {"TMPDIR": str(self.home.path.parent)}

    def spawn(self, words, given, variables=None, **options):
        done = subprocess.run(
            words,
            env=self._variables | (variables or {}),
            cwd=self.project,
            **({"input": given} if given is not None else {}),
            capture_output=True,
            text=True,
            timeout=100,
            **options,
        )
        return _said(done)

    def run(self, given=None, before="", **options):
        time.sleep(0.03)  # so that the files' timestamps have settled
        words, given = [sys.executable, "-c", f"{PATIENT}{before}m.main()"], given or self.given()
        if before or options:  # these act on an interpreter that has yet to import the check
            return self.spawn(words, given, **options)
        return _said(run_warm(words, self._variables, self.project, 100, given))

    def stop(self, before="", **more):
        """The user's line at the end of a turn, which is all that may be said then."""
        said = self.run(self.given("Stop", **more), before)
        assert said is None or set(said) == {"systemMessage"}
        return line(said)

    def is_fast(self, **options):
        """Whether an open finding is reported with no check, and none of the slow imports."""
        banned = ["pydantic", "typer", "sqlite3", "typing", "pathlib", "dataclasses", "datetime"]
        code = f"import sys; sys.modules.update(dict.fromkeys({banned})); {NO_CHECK}{PATIENT}m.main()"
        return self.spawn([sys.executable, "-c", code], self.given(), **options) is not None

    def stays_fast(self, change=lambda: None):
        """Whether it is fast after a run and this change. Other tests make folders above its own, so it retries."""
        return any((self.run(), change(), self.is_fast())[-1] for _ in range(8))

    def restore(self):
        service = self.home.service()
        changes = service.changes(service.locate(str(self.memory / "deploys.md"), service.agents()))
        return self.home.run(
            "restore", self.memory / "deploys.md", "--version", changes.items[-1].version, "--yes"
        )

    def wipe(self):
        self.run(self.given("Stop"))
        self.write("deploys.md", "")
        return self


def _said(done):
    assert (done.returncode, done.stderr) == (0, "")
    assert "zebra" not in done.stdout
    return json.loads(done.stdout) if done.stdout else None


def brief(said):
    return (said or {}).get("hookSpecificOutput", {}).get("additionalContext", "")


def line(said):
    text = (said or {}).get("systemMessage", "")
    assert "\n" not in text
    return text


def said_by_hook(home, kind, event, folder, **variables):
    """What the hook prints for any host."""
    given = json.dumps({"hook_event_name": event, "cwd": str(folder)})
    words = [sys.executable, "-c", f"{PATIENT}m.main()", "--host", kind]
    done = run_warm(words, home.variables | variables, os.getcwd(), 100, given)
    done.check_returncode()
    return done.stdout


def settle(home):
    """Wait for the checks that go on in the background: the one that waits, and then the one that runs."""
    for path in sorted(home.state.glob("hook/*.lock"), reverse=True):
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)


def clock_moved(days):
    return f"import time; now = time.time; time.time = lambda: now() + {days} * 86400; "


def eventually(ask):
    deadline = time.monotonic() + 90
    while not (answer := ask()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return answer


@contextmanager
def store_busy(hooked):
    """Keep the project's snapshots waiting, and afterwards let them finish."""
    key = hooked.home.service().agent(hooked.agent).key
    with (hooked.home.state / f"locks/snapshot-{key}.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    settle(hooked.home)
