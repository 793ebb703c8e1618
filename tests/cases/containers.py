from tests.cases import case
from tests.support.openclaw import Claw

INSIDE = "/home/node/.openclaw"


class Boxed(Claw):
    """An OpenClaw that runs in a container, and that the settings name."""

    def __init__(self, home, release="current"):
        super().__init__(home, release)
        self.state = self.state.rename(home.mkdir("bots/ada") / "config")
        self.workspace, self.agent = self.state / "workspace", "bot"
        self.use_workspace(f"{INSIDE}/workspace")
        self.declare()

    def use_workspace(self, path, **config):
        self.configure(agents={"defaults": {"workspace": str(path)}}, **config)

    def declare(self, paths=(), path=None):
        table = "".join(f'"{inside}" = "{outside}"\n' for inside, outside in dict(paths).items())
        self.home.configure(f'[agents.bot]\npath = "{path or self.state}"\n[agents.bot.paths]\n{table}')


@case("workspace.unmapped", Boxed)
def mount_is_not_listed(claw, broken):
    claw.use_workspace("/data/work")
    claw.declare({"/data/other" if broken else "/data/work": claw.workspace})


@case("workspace.unmapped", Boxed)
def workspace_links_out_of_the_mounts(claw, broken):
    target = claw.workspace.rename((claw.home.path if broken else claw.state) / "elsewhere")
    claw.workspace.symlink_to(target)


@case("workspace.no_match", Boxed)
def pattern_is_misspelt(claw, broken):
    claw.declare(path="~/bots/*/conf" if broken else "~/bots/*/config")
    claw.agent = "bot" if broken else "bot:ada"
