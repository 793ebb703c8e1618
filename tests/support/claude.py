"""A Claude Code project with one listed topic file."""

import re


def topic(name, body="Deploys go out on Tuesdays."):
    return f"---\nname: {name}\ndescription: About {name}: the basics\nmetadata:\n  type: project\n---\n\n{body} ({name})\n"


class Claude:
    def __init__(self, home, project="code/my_app"):
        self.home = home
        self.project = home.mkdir(project)
        self.key = re.sub("[^A-Za-z0-9]", "-", str(self.project))
        self.agent = f"claude-code:{self.key}"
        self.memory = home / ".claude/projects" / self.key / "memory"
        self.write("MEMORY.md", "- [Deploys](deploys.md) — when they go out\n")
        self.write("deploys.md", topic("deploy-days"))

    def write(self, name, content=""):
        return self.home.write(self.memory / name, content)

    def settings(self, **document):
        return self.home.write(self.project / ".claude/settings.json", document)

    def approve_external(self, approved=True):
        entry = {"hasClaudeMdExternalIncludesApproved": approved}
        self.home.write(".claude.json", {"projects": {str(self.project): entry}})

    def hook(self, command='"$CLAUDE_PROJECT_DIR"/save.sh', event="PreCompact", matcher="", **more):
        script = self.home.write(self.project / "save.sh", "#!/bin/sh\nexit 0\n", mode=0o755)
        self.settings(
            hooks={event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command} | more]}]}
        )
        return script

    def diagnose(self, **options):
        return self.home.diagnose(self.agent, **options)
