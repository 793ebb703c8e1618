"""A Claude Code project that is a real git repository."""

import json
import subprocess

from tests.support.claude import Claude


def code(topic):
    return "".join(f"{topic}_{n} = {n}\n" for n in range(20))


def package(*scripts):
    return json.dumps({"scripts": dict.fromkeys(scripts, "true")})


class Checkout(Claude):
    def __init__(self, home, *options, project="code/my_app"):
        super().__init__(home, project)
        self.git("init", "-b", "main", *options)

    def git(self, *words, feed=None):
        who = ("-c", "user.name=T", "-c", "user.email=t@example.test", "-c", "protocol.file.allow=always")
        command = ["git", *who, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.project, env=self.home.variables, input=feed, capture_output=True, check=True
        )
        return done.stdout.decode().strip()

    def put(self, files):
        """Write these files, and delete those without a text."""
        for name, text in files.items():
            if text is None:
                (self.project / name).unlink()
            else:
                self.home.write(self.project / name, text)

    def commit(self, files):
        self.put(files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "A change")
        return self.git("rev-parse", "HEAD")[:8]

    def say(self, text):
        self.put({"CLAUDE.md": text})
