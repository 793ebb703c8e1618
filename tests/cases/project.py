"""Nested files, skills and the cost of a prompt."""

import os
import time

from tests.cases import case
from tests.cases.codex import Codex, CodexProject
from tests.support.claude import Claude
from tests.support.keys import KEY

RULE = "Run the whole test suite before every commit to the main branch.\n"


def skill(name, description="Use when signing a release."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\nSign it with the team's key.\n"


def put(subject, name, text):
    return subject.home.write(subject.project / name, text)


def prose(size, word):
    return "".join(f"- The {word} number {number:06} is kept apart.\n" for number in range(size // 40))


@case("content.secret", Claude)
def in_a_nested_file(claude, broken):
    put(claude, "packages/api/CLAUDE.md" if broken else "node_modules/api/CLAUDE.md", f"Use {KEY}\n")


@case("content.conflict", Claude)
def in_a_skill(claude, broken):
    put(
        claude,
        ".claude/skills/sign/SKILL.md",
        skill("sign") + "<<<<<<< a\nA\n=======\nB\n>>>>>>> b\n" * broken,
    )


@case("content.link_dead", Claude)
def an_import_of_a_nested_file(claude, broken):
    put(claude, "packages/api/CLAUDE.md", "@docs/rules.md\n")
    put(claude, "docs/other.md" if broken else "packages/api/docs/rules.md", RULE)


@case("content.secret", Codex)
def in_codexs_config_only_the_instructions(codex, broken):
    key = "developer_instructions" if broken else "experimental_bearer_token"
    codex.configure(f'{key} = "Use {KEY}"\ninstructions = "Be brief."\n[features]\nmemories = true')


@case("load.truncated", CodexProject)
def codexs_chain_in_a_subfolder(codex, broken):
    codex.put("AGENTS.md", prose(20_000, "root"))
    codex.put("tests/AGENTS.md", prose(15_000, "test"))
    codex.put("docs/AGENTS.md", prose(8_000, "page"))
    codex.put("tests/.codex/config.toml", "" if broken else "project_doc_max_bytes = 65536")


@case("load.ignored", Claude)
def an_import_with_a_space(claude, broken):
    put(claude, "Team Files/rules.md", RULE)
    put(claude, "CLAUDE.md", "@Team Files/rules.md\n" if broken else "@Team\\ Files/rules.md\n")


@case("load.ignored", CodexProject)
def codex_has_no_imports(codex, broken):
    codex.put("SOUL.md", RULE)
    codex.put("AGENTS.md", "@SOUL.md\n" if broken else "Read `@SOUL.md` first, and ask @ann.\n")


@case("load.ignored", Claude)
def a_subagent_without_a_description(claude, broken):
    put(claude, ".claude/agents/README.md", "Our subagents.\n")
    put(
        claude,
        ".claude/agents/reviewer.md",
        "---\nname: reviewer\n---\nReview.\n" if broken else skill("reviewer"),
    )


@case("load.ignored", Codex)
def codexs_memories_were_never_summarised(codex, broken):
    for name in ("memory_summary.md", "MEMORY.md") if broken else ():
        (codex.folder / "memories" / name).unlink()
    os.utime(codex.write("memories/raw_memories.md", "# Raw\n\n" + RULE), (time.time() - 4 * 86_400,) * 2)


@case("load.disabled", Claude)
def only_managed_instructions(claude, broken):
    put(claude, "CLAUDE.md", RULE)
    options = {"instructionFiles": "managed-only" if broken else "claude-md"}
    claude.home.write(".claude/settings.json", {"pluginConfigs": {"agents-md@builtin": {"options": options}}})


@case("load.skill_ignored", Claude)
def a_loose_skill(claude, broken):
    put(claude, ".claude/skills/README.md", "Our skills.\n")
    put(claude, ".claude/skills/common.md", RULE)
    put(claude, ".claude/skills/test/SKILL.md", skill("test") + "See ../common.md\n")
    put(claude, ".claude/skills/" + ("signing.md" if broken else "signing/SKILL.md"), skill("signing"))


@case("load.skill_ignored", Claude)
def a_skill_that_lies_too_deep(claude, broken):
    put(claude, f".claude/skills/{'release' if broken else '_archive'}/sign/SKILL.md", skill("sign"))


@case("load.skill_ignored", Claude)
def the_users_skill_hides_the_projects(claude, broken):
    claude.home.write(".claude/skills/sign/SKILL.md", skill("sign"))
    put(claude, ".claude/skills/sign/SKILL.md", skill("sign") + RULE * broken)


@case("load.skill_ignored", CodexProject)
def codex_refuses_a_byte_order_mark(codex, broken):
    codex.put(".agents/skills/sign/SKILL.md", "\ufeff" * broken + skill("sign").replace("\n", "\r\n"))


@case("content.frontmatter", Claude)
def a_skills_description_is_lost(claude, broken):
    put(claude, ".claude/skills/sign/SKILL.md", "\n" * broken + skill("sign"))


@case("load.skills_crowded", Claude)
def too_many_descriptions_for_any_model(claude, broken):
    for number in range(40 if broken else 20):
        put(claude, f".claude/skills/s{number}/SKILL.md", skill(f"s{number}", "word " * 200))


@case("load.heavy", Claude)
def rules_without_paths(claude, broken):
    for number in range(25):
        header = "" if broken else "---\npaths: src/**\n---\n"
        put(claude, f".claude/rules/r{number}.md", header + prose(6700, f"rule{number}"))


@case("load.heavy", Claude)
def a_start_in_a_subfolder(claude, broken):
    put(claude, "api/CLAUDE.md", prose(60_000, "api"))
    put(claude, ("api/deep" if broken else "web") + "/CLAUDE.md", prose(60_000, "other"))


@case("load.repeated", Claude)
def an_old_copy_in_a_subfolder(claude, broken):
    put(claude, "CLAUDE.md" if broken else "api/CLAUDE.md", f"# Rules\n\n- {RULE}")
    put(claude, "docs/CLAUDE.md", f"# Old rules\n\nBe kind. **{RULE.strip()}**\n")
