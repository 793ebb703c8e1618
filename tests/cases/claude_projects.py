import shutil

from tests.cases import case
from tests.support.claude import Claude, topic
from tests.support.claude_projects import age, definition, fill, id_of, rename, started_in, store_of


def carry_over(claude, old):
    shutil.copy(old / "billing.md", claude.memory)
    claude.write("MEMORY.md", "- [Deploys](deploys.md)\n- [How we bill](billing.md)\n")


@case("load.split", Claude)
def both_spellings_hold_notes(claude, broken):
    older = claude.memory.parent.with_name(str(claude.project).replace("/", "-")) / "memory"
    fill(claude.home, older)
    if not broken:
        carry_over(claude, older)


@case("load.split", Claude)
def git_init_in_a_parent(claude, broken):
    fill(claude.home, store_of(claude.home, claude.home.mkdir(claude.project / "api")))
    claude.home.mkdir(claude.project / (".git" if broken else "api/.git"))


@case("load.split", Claude)
def same_name_and_other_text(claude, broken):
    older = claude.memory.parent.with_name(str(claude.project).replace("/", "-")) / "memory"
    text = topic("deploy-days", "Never on Fridays.") if broken else "\ufeff" + topic("deploy-days")
    claude.home.write(older / "deploys.md", text.replace("\n", "\r\n"))


@case("load.stranded", Claude)
def notes_under_a_subfolders_key(claude, broken):
    shutil.rmtree(claude.memory)
    claude.home.mkdir(claude.project / ".git")
    store = started_in(claude.home, claude.home.mkdir(claude.project / "api"))
    if broken:
        fill(claude.home, store)


@case("load.stranded", Claude)
def renamed(claude, broken):
    claude.home.write(claude.project / "README.md", "A shop.")
    new = rename(claude.project, claude.project.with_name("storefront"))
    claude.agent, store = id_of(new), started_in(claude.home, new)
    if not broken:
        shutil.copytree(claude.memory, store, dirs_exist_ok=True)


@case("load.stranded", Claude)
def cloned_again_under_another_name(claude, broken):
    claude.write("deploys.md", topic("deploy-days", "Run `ops/ship.sh`, which reads ops/regions.yaml."))
    age(claude.memory, 40)
    claude.project.rmdir()
    new = claude.home.write("code/storefront/ops/ship.sh").parents[1]
    claude.agent, store = id_of(new), started_in(claude.home, new)
    if not broken:
        fill(claude.home, store)
        claude.home.write(store.with_name("earlier.jsonl"))
        age(store.parent, 50)


class Subagent(Claude):
    def __init__(self, home):
        super().__init__(home)
        self.agent = f"claude-code:agent:{self.key}:reviewer"
        fill(home, self.project / ".claude/agent-memory/reviewer")

    def define(self, **fields):
        self.home.write(self.project / ".claude/agents/any.md", definition(**fields))


@case("load.ignored", Subagent)
def subagent_without_memory(claude, broken):
    claude.define(memory=None if broken else "project")


@case("load.ignored", Subagent)
def subagent_of_another_scope(claude, broken):
    claude.home.write(".claude/agents/reviewer.md", definition(memory="user" if broken else "project"))


@case("load.ignored", Subagent)
def subagent_renamed(claude, broken):
    claude.define(name="critic" if broken else '"reviewer"')


@case("load.ignored", Claude)
def users_subagent_undefined(claude, broken):
    claude.agent = "claude-code:agent:reviewer"
    fill(claude.home, claude.home / ".claude/agent-memory/reviewer")
    if not broken:
        claude.home.write(claude.project / ".claude/agents/reviewer.md", definition(memory="user"))


@case("load.disabled", Subagent)
def subagent_switched_off(claude, broken):
    claude.define()
    claude.settings(autoMemoryEnabled=not broken)
