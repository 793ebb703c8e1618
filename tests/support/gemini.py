"""A user of Gemini CLI with one trusted project, in which it has been started."""

import subprocess

from tools.rig.gemini import SETTINGS


class Gemini:
    def __init__(self, home, project="code/shop", *, git=True):
        self.home, self.state, self.slugs = home, home / ".gemini", {}
        self.project = home.mkdir(project)
        if git:
            subprocess.run(["git", "init", "-q", self.project], check=True)
        self.settings()
        self.trust({home.path: "TRUST_FOLDER"})
        self.memory = self.started_in(self.project)

    def settings(self, **values):
        self.home.write(self.state / "settings.json", SETTINGS | values)

    def trust(self, rules):
        self.home.write(self.state / "trustedFolders.json", {str(path): rule for path, rule in rules.items()})

    def started_in(self, folder):
        """Record a first start as the host does, and return the memory folder."""
        slug = folder.name.lower() + "-1" * (folder.name.lower() in self.slugs.values())
        self.slugs[str(self.home.mkdir(folder))] = slug
        self.home.write(self.state / "projects.json", {"projects": self.slugs})
        self.home.write(self.state / "tmp" / slug / ".project_root", str(folder))
        return self.state / "tmp" / slug / "memory"

    def put(self, name, content):
        return self.home.write(self.project / name, content)

    def diagnose(self, folder=None):
        return self.home.diagnose(f"gemini:{(folder or self.project).name}")


def skill(name, description="Signs a release."):
    return f"---\nname: {name}\ndescription: {description}\n---\nSteps.\n"
