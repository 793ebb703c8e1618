import memory_doctor
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.cursor.discovery import HOST
from tests.cases import case

BODY = "Use tabs in every file.\n"


def rule(header, body=BODY):
    return f"---\n{header}\n---\n{body}"


class Cursor:
    """A project below the home folder, in which Cursor is opened."""

    def __init__(self, home):
        self.home, self.project = home, home.mkdir("shop")
        self.start = self.project
        home.mkdir(".cursor")
        home.mkdir("shop/.git")
        self.put({".cursor/rules/base.mdc": rule("alwaysApply: true", "Be brief.\n")})

    def put(self, files):
        for name, text in files.items():
            self.home.write(self.project / name, text)

    def diagnose(self):
        agent, _ = HOST.starting_in(self.start, self.home.environment, Disk()).agents
        return memory_doctor.diagnose(agent, environment=self.home.environment)


@case("load.ignored", Cursor)
def cursor_rule_that_ends_in_md(cursor, broken):
    cursor.put({f".cursor/rules/{'tabs' if broken else 'README'}.md": rule("alwaysApply: true")})


@case("load.ignored", Cursor)
def cursor_rule_without_frontmatter(cursor, broken):
    cursor.put({".cursor/rules/tabs.mdc": BODY if broken else "\ufeff\n" + rule("alwaysApply: true")})


@case("load.ignored", Cursor)
def cursor_rule_with_a_capital_true(cursor, broken):
    cursor.put({".cursor/rules/tabs.mdc": rule(f"alwaysApply: {'True' if broken else 'true # all'}")})


@case("load.ignored", Cursor)
def agents_file_under_cursorignore(cursor, broken):
    cursor.put({"AGENTS.md": BODY, ".cursorignore": "*.md\n" + ("" if broken else "!AGENTS.md\n")})


@case("load.truncated", Cursor, also=["load.heavy"])
def agents_file_past_cursors_limit(cursor, broken):
    cursor.put({"AGENTS.md": "".join(f"- {n:097}\n" for n in range(1025 if broken else 900))})


@case("load.skill_ignored", Cursor)
def cursor_skill_with_an_unquoted_colon(cursor, broken):
    description = "Use when: shipping" if broken else '"Use when: shipping"'
    cursor.put({".cursor/skills/ship/SKILL.md": rule(f"description: {description}")})
