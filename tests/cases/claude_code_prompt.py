"""Text that is meant for Claude Code's prompt and never reaches it."""

from tests.cases import case
from tests.support.claude import Claude

ROW = "- [Deploys](deploys.md)\n"


class User(Claude):
    def __init__(self, home):
        super().__init__(home)
        self.agent = "claude-code:user"


def write(claude, name, text="Be brief.\n"):
    return claude.home.write(claude.project / name, text)


@case("load.truncated", Claude)
def indented_comments_count(claude, broken):
    claude.write("MEMORY.md", (f"{ROW}  <!-- a -->\n" if broken else f"## {ROW}<!-- a -->\n\n") * 150)


@case("load.refused", Claude)
def index_over_4_mib(claude, broken):
    claude.write("MEMORY.md", ROW.ljust(4 * 2**20 + broken))


@case("load.refused", Claude)
def instructions_over_4_mib(claude, broken):
    write(claude, "CLAUDE.local.md", "Be brief.".ljust(5_000_000 if broken else 4 * 2**20))


@case("load.ignored", Claude)
def rows_between_rules(claude, broken):
    claude.write("MEMORY.md", f"---\n{ROW}---\n" if broken else f"---\ntags:\n- index\n---\n{ROW}")


@case("content.unlisted", Claude)
def row_in_a_comment(claude, broken):
    claude.write("MEMORY.md", "# Index\n<!-- deploys.md -->\n" if broken else "# Index <!-- deploys.md -->\n")


@case("load.ignored", User)
def punctuation_joins_the_path(claude, broken):
    name = "shipping.txt" if broken else "shipping.md"
    claude.home.write(f".claude/{name}", "Ship on Tuesdays.\n")
    claude.home.write(".claude/CLAUDE.md", f"see @{name}: read it first\n")


@case("load.ignored", Claude)
def import_in_brackets(claude, broken):
    write(claude, "style.md", "Use tabs.\n")
    write(claude, "CLAUDE.md", "Style (@style.md)\n" if broken else "Style (see @style.md), `@style.md`\n")


@case("load.ignored", Claude)
def import_not_approved(claude, broken):
    write(claude, "../TEAM.md", "Use tabs.\n")
    write(claude, "CLAUDE.md", "@../TEAM.md\n")
    claude.approve_external(not broken)


@case("load.ignored", Claude)
def import_too_deep(claude, broken):
    write(claude, "CLAUDE.md", "@1.md\n" if broken else "@1.md @5.md\n")
    for level in range(1, 6):
        write(claude, f"{level}.md", f"@{level + 1}.md\n" if level < 5 else "The end.\n")


@case("load.ignored", Claude)
def import_cycle(claude, broken):
    write(claude, "CLAUDE.md", "@a.md\n")
    write(claude, "a.md", "@CLAUDE.md\n" if broken else "See CLAUDE.md.\n")


@case("load.ignored", Claude)
def agents_file_hidden(claude, broken):
    write(claude, "AGENTS.md", "Use tabs.\n")
    write(claude, "CLAUDE.local.md", "Be brief.\n" if broken else "@AGENTS.md\n")


@case("load.ignored", Claude)
def agents_file_under_a_parents(claude, broken):
    write(claude, "AGENTS.md", "Use tabs.\n")
    claude.home.write("code/CLAUDE.md" if broken else ".claude/CLAUDE.md", "Be brief.\n")


@case("load.ignored", Claude)
def lowercase_name(claude, broken):
    write(claude, "claude.md" if broken else "CLAUDE.md")


@case("load.ignored", Claude)
def rule_suffix(claude, broken):
    write(claude, ".claude/rules/style.MD" if broken else ".claude/rules/style.md")


@case("load.ignored", Claude)
def rule_links_out(claude, broken):
    link = claude.home.mkdir(claude.project / ".claude/rules") / "style.md"
    link.symlink_to(write(claude, "../style.md" if broken else "docs/style.md"))


@case("load.ignored", User)
def users_agents_file(claude, broken):
    claude.home.write(".claude/AGENTS.md", "Use tabs.\n")
    claude.home.write(".claude/CLAUDE.md", "" if broken else "@AGENTS.md\n")


@case("load.ignored", Claude)
def reading_is_denied(claude, broken):
    write(claude, "CLAUDE.md")
    claude.settings(permissions={"deny": ["Read(*.md)" if broken else "Read(./.env)"]})
