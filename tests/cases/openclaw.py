import os
import shutil
from functools import partial

from tests.cases import case
from tests.support.home import later
from tests.support.openclaw import Claw, damage, extra_files

Early = partial(Claw, release="early")
Middle = partial(Claw, release="middle")
Fased = partial(Claw, release="early", product="fased")


@case("workspace.missing", Claw)
def configured_but_gone(claw, broken):
    claw.configure(agents={"defaults": {"workspace": "~/agent" if broken else str(claw.workspace)}})
    if broken:
        shutil.rmtree(claw.workspace)


@case("workspace.not_started", Claw)
def never_run(claw, broken):
    if broken:
        shutil.rmtree(claw.workspace)


@case("workspace.MEMORY.md.missing", Claw)
@case("workspace.memory.md.missing", Fased)
def no_memory_file(claw, broken):
    if broken:
        (claw.workspace / "MEMORY.md").unlink()


@case("workspace.memory-dir.missing", Claw)
@case("sessionMemory.memoryDir.missing", Claw)
def no_folder(claw, broken):
    claw.configure(hooks={"internal": {"entries": {"session-memory": {"enabled": True}}}})
    if broken:
        shutil.rmtree(claw.workspace / "memory")


@case("workspace.memory.empty", Claw)
def only_empty_files(claw, broken):
    claw.write("MEMORY.md", "\ufeff \n")
    claw.write("memory/2026-01-05.md", "" if broken else "A fact.")


@case("config.invalid", Claw)
def json5(claw, broken):
    claw.home.write(
        claw.state / "openclaw.json", "// mine\n{agents: {defaults: {},},\n" + ("" if broken else "}")
    )


@case("config.invalid", Claw)
def circular_include(claw, broken):
    claw.home.write(claw.state / "part.json5", {"$include": "./openclaw.json"} if broken else {})
    claw.configure(**{"$include": "./part.json5"})


@case("config.unreadable", Claw)
def oversized(claw, broken):
    claw.configure(note="x" * (3_000_000 if broken else 1_000_000))


@case("config.variable_unset", Claw)
def workspace_variable(claw, broken):
    claw.configure(agents={"defaults": {"workspace": "${AGENT_ROOT}/workspace"}})
    claw.home.write(claw.state / ".env", "" if broken else f'export AGENT_ROOT="{claw.state}"\n')


@case("backend.db.missing", Claw)
def not_built(claw, broken):
    if not broken:
        claw.index()


@case("backend.extraPath.missing", Claw)
def extra_path(claw, broken):
    claw.search(extraPaths=["../gone" if broken else {"path": "memory", "pattern": "**/*.md"}])


@case("backend.index.dirty", Early, name="early")
@case("backend.index.dirty", Claw)
def one_missing_one_changed(claw, broken):
    claw.index()
    claw.home.write(claw.workspace / "memory/new.md", "A new note.")
    claw.home.write(claw.workspace / "MEMORY.md", "Changed.")
    return {"now": later(minutes=11 if broken else 9)}


@case("backend.index.dirty", Middle)
def deleted(claw, broken):
    claw.index()
    note = claw.workspace / "memory/2026-01-05.md"
    note.unlink() if broken else os.utime(note)
    return {"now": later(hours=1)}


@case("backend.index.empty", Early)
def no_provider(claw, broken):
    claw.index([], provider=None)
    if not broken:
        claw.search(provider="ollama")


@case("backend.index.empty", Claw)
def built_empty(claw, broken):
    claw.index([] if broken else None)


@case("backend.index.empty", Early)
def never_migrated(claw, broken):
    claw.index()
    claw.release = "middle"
    claw.configure()
    if not broken:
        claw.index()


@case("backend.index.corrupt", Claw)
def damaged_pages(claw, broken):
    database = claw.index()
    if broken:
        damage(database)


@case("backend.status.unavailable", Claw)
def sidecar_is_a_folder(claw, broken):
    database = claw.index()
    claw.home.mkdir(f"{database}-wal" if broken else f"{database}.reindex-lock.sqlite")


@case("backend.index.skipped", Claw)
def upper_case_suffix(claw, broken):
    claw.write("memory/PLAN.MD" if broken else "memory/plan.txt", "A plan.")


@case("backend.index.leftovers", Claw)
def abandoned_rebuild(claw, broken):
    suffix = "memory-reindex-1cfa28ba-aa12-4764-a914-8d4798d25265" if broken else "generation-lock.sqlite"
    claw.home.write(f"{claw.index()}.{suffix}", "x")


@case("backend.embedding.mismatch", Claw)
def other_model(claw, broken):
    claw.index()
    claw.search(provider="ollama", model="mxbai-embed-large" if broken else "nomic-embed-text:latest")


@case("backend.semantic.not-configured", Claw)
def keywords_only(claw, broken):
    claw.search(provider="none" if broken else "ollama")


@case("qmd.index.missing", Middle)
def qmd_not_built(claw, broken):
    database = claw.use_qmd()
    if broken:
        database.unlink()


@case("qmd.index.dirty", Middle)
def qmd_behind(claw, broken):
    claw.use_qmd()
    claw.write("memory/new.md" if broken else "memory/.hidden/new.md", "A new note.")


@case("qmd.index.corrupt", Middle)
def qmd_damaged(claw, broken):
    database = claw.use_qmd()
    if broken:
        damage(database)


@case("qmd.collection.missing", Middle)
def no_collection(claw, broken):
    claw.use_qmd(paths=[{"name": "docs", "path": "library/docs"}])
    if not broken:
        claw.home.mkdir(claw.workspace / "library/docs")


@case("qmd.sessions.exportDir.missing", Middle)
def no_exports(claw, broken):
    claw.use_qmd(sessions={"enabled": broken})


@case("qmd.command.missing", Middle)
def no_command(claw, broken):
    claw.use_qmd(command="/opt/gone/qmd" if broken else "qmd")


@case("qmd.collection.elsewhere", Middle)
def previous_workspace(claw, broken):
    (claw.home / "alias").symlink_to(claw.workspace)
    claw.use_qmd(root=claw.home / ("previous" if broken else "alias"))


@case("qmd.embeddings.pending", Middle)
def half_embedded(claw, broken):
    claw.use_qmd(embedded=not broken)


@case("qmd.unsupported", Claw)
def removed_backend(claw, broken):
    claw.configure(memory={"backend": "qmd" if broken else "builtin"})


@case("sessionMemory.disabled", Claw)
def named_hooks_are_an_allowlist(claw, broken):
    claw.configure(hooks={"internal": {"enabled": True, "entries": {"other": {}} if broken else {}}})


@case("sessionMemory.filenames", Claw)
def collisions(claw, broken):
    claw.write("memory/2026-01-06-0930.md", "First.")
    claw.write("memory/2026-01-06-0930-3.md" if broken else "memory/2026-01-06-phase-2.md", "Second.")


@case("sessionMemory.empty_notes", Claw)
def headers_only(claw, broken):
    for day in range(10, 15):
        text = "" if broken else f"## Conversation Summary\n\nuser: It is day {day}.\n"
        claw.write(
            f"memory/2026-01-{day}-0930.md", f"# Session: 2026-01-{day}\n\n- **Session ID**: s{day}\n\n{text}"
        )


@case("plugin.memory.disabled", Claw)
def empty_slot(claw, broken):
    claw.configure(plugins={"slots": {"memory": "none" if broken else "memory-lancedb"}})


@case("plugin.memory.unavailable", Claw)
def denied(claw, broken):
    claw.configure(plugins={"deny": ["memory-core"]} if broken else {"allow": ["telegram"]})


@case("plugin.memory.unavailable", Fased)
def allowlist_beats_slot(claw, broken):
    claw.configure(plugins={"allow": ["telegram"] if broken else ["memory-core"]})


@case("plugin.memory.unavailable", Claw)
def dangling_plugin(claw, broken):
    claw.configure(plugins={"slots": {"memory": "mine"}})
    (claw.home.mkdir(claw.state / "extensions") / "mine").symlink_to(
        "gone" if broken else claw.home.mkdir("mine")
    )


@case("load.truncated", Claw)
def over_the_limit(claw, broken):
    claw.configure(agents={"defaults": {"bootstrapMaxChars": 12_000}})
    claw.write("MEMORY.md", "A fact worth keeping.\n" * 650 if broken else "事実を覚える。\n" * 1000)


@case("load.truncated", Middle)
def budget_used_up(claw, broken):
    for name in ("SOUL.md", "TOOLS.md", "IDENTITY.md"):
        claw.write(name, name + "x" * (19_900 if broken else 15_000))
    claw.write("MEMORY.md", "A fact worth keeping.\n" * 100)


@case("load.near_limit", Claw)
def nearly_full(claw, broken):
    claw.write("MEMORY.md", "x" * (18_000 if broken else 17_999) + " " * 500)


@case("load.refused", Middle, also=["backend.index.skipped"])
def link_into_a_vault(claw, broken):
    vault = claw.home.write("vault/MEMORY.md", "Kept elsewhere.")
    (claw.workspace / "SOUL.md").symlink_to("AGENTS.md")
    if broken:
        (claw.workspace / "MEMORY.md").unlink()
        (claw.workspace / "MEMORY.md").symlink_to(vault)


@case("load.refused", Claw)
def hard_link(claw, broken):
    os.link(claw.workspace / ("MEMORY.md" if broken else "memory/2026-01-05.md"), claw.home / "twin")


@case("load.shadowed", Early)
def beside_a_small_one(claw, broken):
    claw.write("memory.md", "The real memory.\n" * 100)
    if not broken:
        (claw.workspace / "MEMORY.md").unlink()


@case("load.shadowed", Claw)
def alone(claw, broken):
    (claw.workspace / "MEMORY.md").unlink()
    claw.write("memory.md", "The real memory.\n" if broken else "")


@case("load.disabled", Claw)
def write_denied(claw, broken):
    claw.configure(tools={"deny": ["Write" if broken else "browser"]})


@case("load.stranded", Claw)
def notes_in_the_parent(claw, broken):
    nested = {"id": "main" if broken else "helper", "workspace": str(claw.workspace / "main")}
    claw.configure(agents={"list": [nested] if broken else [{"id": "main"}, nested]})
    claw.write("main/AGENTS.md", "# Rules\n")
    claw.write("main/memory/README.md", "# Notes\n\n_Nothing here yet._\n- **Name:**\n")
    claw.agent = nested["id"]


@case("load.left_behind", Claw)
def only_the_daily_notes_came_along(claw, broken):
    claw.configure(
        agents={"defaults": {"workspace": str(claw.workspace)}, "entries": {"main": {}, "other": {}}}
    )
    claw.write(
        "main/MEMORY.md", "---\ntitle: a\n---\n# Memory\n\nNo memories yet.\n- [ ]\n" if broken else "A fact."
    )
    claw.write("main/memory/2026-01-05.md", "A daily note.")


@case("load.stranded", Claw)
def only_for_the_agent_that_lived_there(claw, broken):
    claw.configure(
        agents={"defaults": {"workspace": str(claw.workspace)}, "entries": {"main": {}, "other": {}}}
    )
    claw.agent = "main" if broken else "other"


@case("load.disabled", Claw)
def write_not_allowed(claw, broken):
    claw.configure(tools={"allow": ["read", "web_search"] if broken else ["lobster"]})


@case("load.shadowed", Claw)
def merged_since(claw, broken):
    claw.write("memory.md", "The real memory.\n")
    claw.write("MEMORY.md", "More.\n" if broken else "The real memory.\nMore.\n")


@case("sessionMemory.empty_notes", Claw)
def among_notes_written_by_hand(claw, broken):
    for day in range(10, 15):
        claw.write(
            f"memory/2026-01-{day}-0930.md",
            f"# Session: {day}\n- **{'Source' if broken else 'Database'}**: a\n",
        )
        claw.write(f"memory/2026-01-{day}-standup.md", f"Day {day}.")


@case("config.invalid", Claw)
def limit_as_text(claw, broken):
    claw.configure(agents={"defaults": {"bootstrapMaxChars": "100" if broken else 100}})


@case("config.invalid", Claw)
def includes_add_up(claw, broken):
    claw.home.write(claw.state / "part.json5", {"note": "x" * 1_600_000})
    claw.configure(**{"$include": ["./part.json5"] * (490 if broken else 2)})


@case("load.ignored", Claw)
def persona_in_the_agent_folder(claw, broken):
    claw.home.write(claw.state / "agents/main/agent/SOUL.md", "Speak like a pirate.\n")
    claw.write("SOUL.md", "Be kind.\n" if broken else "Speak like a pirate.\n")


@case("load.ignored", Early)
def rules_in_a_configured_agent_folder(claw, broken):
    claw.home.write("personas/main/AGENTS.md", "Never push on a Friday.\n")
    folder = "~/personas/main" if broken else str(claw.workspace)
    claw.configure(agents={"list": [{"id": "main", "agentDir": folder}]})


@case("load.ignored", Claw)
def memory_in_the_state_folder(claw, broken):
    claw.home.write(claw.state / ("MEMORY.md" if broken else "AGENTS.md"), "The port is 8080.\n")


@case("load.ignored", Claw)
def retired_file(claw, broken):
    claw.write("TOOLS.md", "The printer is called Ada.\n")
    claw.release = "current" if broken else "middle"
    claw.configure()


@case("load.ignored", Claw)
def retired_checklist(claw, broken):
    claw.write("HEARTBEAT.md", "# Tasks\n" + ("- Check the mail.\n" if broken else "# Add some here.\n"))


@case("load.ignored", Fased)
def misnamed(claw, broken):
    claw.write("SOUL.md.txt" if broken else "soul-ideas.md", "Speak like a pirate.\n")


@case("load.ignored", Claw)
def extra_file_of_another_name(claw, broken):
    name = "team/RULES.md" if broken else "team/AGENTS.md"
    claw.write(name, "Never push on a Friday.\n")
    claw.configure(hooks=extra_files(name, "gone/AGENTS.md"))


@case("load.ignored", Early)
def extra_files_without_the_flag(claw, broken):
    claw.write("team/AGENTS.md", "Never push on a Friday.\n")
    claw.configure(hooks=extra_files("*/AGENTS.md", **({} if broken else {"enabled": True})))


@case("load.truncated", Claw)
def extra_files_share_the_budget(claw, broken):
    for number in range(4):
        claw.write(f"packages/{number}/AGENTS.md", f"Rule {number} holds.\n" * 1100)
    claw.configure(hooks=extra_files("packages/**/AGENTS.md" if broken else "packages/{0,1}/AGENTS.md"))


@case("load.truncated", Claw)
def only_while_set_up_is_pending(claw, broken):
    claw.write("BOOTSTRAP.md", "Ask for a name.\n" * 2000)
    claw.configure(agents={"defaults": {"skipBootstrap": broken}})


@case("backend.embedding.paused", Early)
def no_metadata(claw, broken):
    claw.index(provider=None)
    search = {"defaults": {"memorySearch": {"provider": "ollama"}}}
    claw.configure(meta={"lastTouchedVersion": "2026.6.5" if broken else "2026.3.13"}, agents=search)


@case("backend.embedding.paused", Claw)
def no_metadata_matters_with_a_provider(claw, broken):
    claw.index(provider=None)
    claw.search(provider="ollama" if broken else "none")


@case("backend.embedding.paused", Middle)
def other_chunks(claw, broken):
    claw.index(chunkTokens=400)
    claw.search(provider="ollama", chunking={"tokens": 800 if broken else 400})


@case("workspace.shared_sandbox", Middle)
def one_container_for_two(claw, broken):
    sandbox = {"mode": "all", "scope": "shared", "workspaceAccess": "rw"}
    other = {"id": "other", "sandbox": {} if broken else {"scope": "agent"}}
    claw.configure(agents={"defaults": {"sandbox": sandbox}, "list": [{"id": "main"}, other]})


@case("load.disabled", Claw)
def saves_stay_in_the_sandbox(claw, broken):
    sandbox = {"mode": "all", "workspaceAccess": "ro" if broken else "rw"}
    claw.configure(agents={"defaults": {"sandbox": sandbox}})


@case("load.in_groups", Middle)
def until_the_upgrade(claw, broken):
    claw.release = "middle" if broken else "current"
    claw.configure(channels={"telegram": {"groups": {"*": {"requireMention": True}}}})


@case("load.in_groups", Fased)
def open_to_groups(claw, broken):
    claw.configure(
        channels={"slack": {"accounts": {"a": {"groupPolicy": "open" if broken else "allowlist"}}}}
    )


@case("qmd.index.name_collision", Middle)
def one_row_for_two_names(claw, broken):
    claw.write("memory/trip-plan.md", "Take the train.\n")
    claw.use_qmd()
    claw.write("memory/trip plan.md", "Book the hotel.\n")
    if not broken:
        claw.use_qmd()
