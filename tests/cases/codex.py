import sqlite3
import time
from contextlib import closing

from memory_doctor.hosts.codex.trust import trust_hash
from tests.cases import case

HANDLER = {"type": "command", "command": "echo recalled"}
MEMORIES_ON = "[features]\nmemories = true\n"


class Codex:
    """A user with memories, and the trusted project `shop`."""

    agent = "codex:user"

    def __init__(self, home):
        self.home, self.folder, self.project = home, home / ".codex", home / "code/shop"
        self.write("AGENTS.md", "Answer briefly.\n")
        self.write("memories/memory_summary.md", "v1\nThe user works on a shop.\n")
        self.write("memories/MEMORY.md", "# Shop\nDeploys on Tuesdays.\n")
        home.write(self.project / ".git/HEAD", "ref: refs/heads/main\n")
        home.write(self.project / "AGENTS.md", "Run the tests first.\n")
        self.configure()

    def write(self, name, content=""):
        return self.home.write(self.folder / name, content)

    def configure(self, text=MEMORIES_ON, trust="trusted"):
        level = f'trust_level = "{trust}"\n' if trust else ""
        self.write("config.toml", f'{text}\n[projects."{self.project}"]\n{level}')

    def hooks(self, *handlers, folder=None):
        groups = [{"hooks": [handler]} for handler in handlers]
        return self.home.write((folder or self.folder) / "hooks.json", {"hooks": {"SessionStart": groups}})

    def job(self, kind, status, lease_until=None, retry_remaining=3):
        with closing(sqlite3.connect(self.folder / "memories_1.sqlite")) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS jobs (kind, status, lease_until, retry_remaining, last_error)"
            )
            row = (kind, status, lease_until, retry_remaining, "private words")
            database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?)", row)

    def diagnose(self, **options):
        return self.home.diagnose(self.agent, **options)


class CodexProject(Codex):
    agent = "codex:shop"

    def put(self, name, content=""):
        return self.home.write(self.project / name, content)


def approval(file, group=0):
    digest = trust_hash("SessionStart", None, HANDLER)
    return f'[hooks.state."{file}:session_start:{group}:0"]\ntrusted_hash = "{digest}"\n'


@case("load.truncated", CodexProject)
def codex_budget_counts_bytes(codex, broken):
    codex.put("AGENTS.md", "語" * 10_923 if broken else "a" * 32_768 + "\n")


@case("load.truncated", CodexProject)
def codex_root_file_uses_up_the_budget(codex, broken):
    codex.put("api/AGENTS.md", "Keep handlers small.\n")
    codex.configure(f'project_doc_max_bytes = {21 if broken else 42}\n[projects."{codex.project}/api"]')
    codex.agent = "codex:api"


@case("load.ignored", CodexProject)
def codex_empty_override(codex, broken):
    codex.put("AGENTS.override.md", "" if broken else "Run the tests first.\r\nThen lint.\r\n")


@case("load.ignored", Codex)
def codex_global_override(codex, broken):
    codex.write("AGENTS.override.md", "Answer at length.\n" if broken else "\n")


@case("load.ignored", CodexProject)
def codex_untrusted_project(codex, broken):
    codex.configure(trust="untrusted" if broken else None)


@case("load.ignored", CodexProject)
def codex_budget_raised_without_trust(codex, broken):
    codex.put(".codex/config.toml", "project_doc_max_bytes = 65536\n")
    codex.configure(trust=None if broken else "trusted")


@case("load.ignored", CodexProject)
def codex_misnamed(codex, broken):
    (codex.project / "AGENTS.md").rename(codex.project / "AGENTS.md.txt")
    if not broken:
        codex.configure('project_doc_fallback_filenames = ["AGENTS.md.txt"]')


@case("load.ignored", CodexProject)
def codex_misplaced(codex, broken):
    codex.put(".codex/AGENTS.md", "Use pnpm.\n" if broken else "")


@case("load.ignored", CodexProject)
def codex_dangling_link(codex, broken):
    (codex.project / "AGENTS.md").rename(codex.project / "CLAUDE.md")
    (codex.project / "AGENTS.md").symlink_to("gone.md" if broken else "CLAUDE.md")


@case("load.disabled", CodexProject)
def codex_no_budget(codex, broken):
    codex.configure("project_doc_max_bytes = 0")
    if not broken:
        codex.put("AGENTS.md")


@case("config.invalid", CodexProject)
def codex_project_config_counts_only_with_trust(codex, broken):
    codex.put(".codex/config.toml", "[[")
    codex.configure(trust="trusted" if broken else None)


@case("config.invalid", Codex)
def codex_budget_as_text(codex, broken):
    value = '"65536"' if broken else "65_536"
    codex.configure(f"\ufeffproject_doc_max_bytes = {value}\r\n{MEMORIES_ON}")


@case("load.truncated", Codex)
def codex_long_summary(codex, broken):
    codex.write("memories/memory_summary.md", "v1\n" + "a" * (9_998 if broken else 9_997) + "\n\n")


@case("load.refused", Codex, also={"content.encoding"})
def codex_summary_in_latin_1(codex, broken):
    codex.write("memories/memory_summary.md", "v1\nCafé\n".encode("latin-1" if broken else "utf-8"))


@case("load.refused", Codex)
def codex_linked_summary(codex, broken):
    path = codex.folder / ("memories/memory_summary.md" if broken else "AGENTS.md")
    path.symlink_to(path.rename(codex.home / "kept.md"))


@case("content.summary_header", Codex)
def codex_summary_without_header(codex, broken):
    codex.write("memories/memory_summary.md", "# Summary\nA shop.\n" if broken else "v1\r\nA shop.")


@case("load.ignored", Codex)
def codex_no_summary(codex, broken):
    (codex.folder / "memories/memory_summary.md").unlink()
    codex.write("memories/raw_memories.md", "# Raw\nNothing yet.\n")
    if not broken:
        (codex.folder / "memories/MEMORY.md").unlink()


@case("load.ignored", Codex)
def codex_stray_note(codex, broken):
    codex.write("memories/team.md", "Reviews take a day.\n")
    if not broken:
        codex.write("memories/MEMORY.md", "The team is in team.md.\n")


@case("load.ignored", Codex)
def codex_summary_of_the_other_version(codex, broken):
    codex.configure(f'{MEMORIES_ON}[memories]\nversion = "v2"')
    if not broken:
        codex.write("memories_v2/memory_summary.md", "v1\nA shop.\n")


@case("load.disabled", Codex)
def codex_memories_need_the_feature(codex, broken):
    codex.configure(("" if broken else MEMORIES_ON) + "[memories]\nuse_memories = true")


@case("backend.consolidation.stuck", Codex)
def codex_consolidation_failed(codex, broken):
    codex.job("memory_consolidate_global", "error" if broken else "done")


@case("backend.consolidation.stuck", Codex)
def codex_consolidation_abandoned(codex, broken):
    codex.job("memory_consolidate_global", "running", int(time.time()) + (-200_000 if broken else 3_000))


@case("backend.consolidation.stuck", Codex)
def codex_extraction_given_up(codex, broken):
    codex.job("memory_stage1", "error", retry_remaining=0 if broken else 2)


@case("backend.consolidation.damaged", Codex)
def codex_damaged_database(codex, broken):
    codex.write("memories_1.sqlite", "no database" * 100 if broken else "")


@case("hooks.untrusted", Codex)
def codex_hook_never_approved(codex, broken):
    file = codex.hooks(HANDLER)
    codex.configure(MEMORIES_ON + ("" if broken else approval(file)))


@case("hooks.untrusted", Codex)
def codex_hook_edited(codex, broken):
    codex.configure(MEMORIES_ON + approval(codex.hooks(HANDLER | {"timeout": 30 if broken else 600})))


@case("hooks.untrusted", Codex)
def codex_hook_displaced(codex, broken):
    file = codex.hooks({"type": "prompt"}, HANDLER)
    codex.configure(MEMORIES_ON + approval(file, group=0 if broken else 1))


@case("hooks.untrusted", CodexProject)
def codex_hook_of_a_project_without_trust(codex, broken):
    file = codex.hooks(HANDLER, folder=codex.project / ".codex")
    codex.configure(approval(file), trust=None if broken else "trusted")


@case("config.ignored", Codex)
def codex_events_at_the_top_level(codex, broken):
    codex.write("hooks.json", {"SessionStart": []} if broken else {"hooks": {}, "description": "None yet"})
