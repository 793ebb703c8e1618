"""Which store the real Claude Code loads in a folder, beside the one that the doctor names."""

import pytest

from memory_doctor import agents_at, diagnose, discover
from memory_doctor.core.host import host_of
from memory_doctor.discovery.agents import discovery_disk
from repair_executor import Actor, RepairRequest, execute
from tests.support.claude_projects import definition, git, rename, repository, store_of
from tests.support.home import serious
from tests.support.programs import host_program
from tools.rig import claude_code
from tools.rig.markers import Markers, markers_in


def subfolder(home):
    return home.mkdir(repository(home, "shop") / "api")


def worktree(home):
    git(home, repository(home, "shop"), "worktree", "add", "../fix")
    return home.mkdir("fix/api")


def worktree_moved_by_hand(home):
    return rename(worktree(home).parent, home / "moved")


def worktree_of_a_bare_repository(home):
    git(home, home.path, "clone", "--bare", repository(home, "origin"), "shop.git")
    git(home, home / "shop.git", "worktree", "add", "../fix")
    return home / "fix"


def submodule(home):
    add = ("-c", "protocol.file.allow=always", "submodule", "add", repository(home, "lib"), "lib")
    git(home, repository(home, "shop"), *add)
    return home / "shop/lib"


def no_repository(home):
    return home.mkdir("shop/api")


def link(home):
    (home / "link").symlink_to(home.mkdir("shop"))
    return home / "link"


def older_spelling(home):
    folder = home.mkdir("final_year")
    home.write(home / ".claude/projects" / str(folder).replace("/", "-") / "memory/MEMORY.md", "QZ9999ZQ\n")
    return folder


def long_path(home):
    return home.mkdir("/".join(["a long name"] * 20))


def chosen_key(home):
    home.variables |= {"CLAUDE_CONFIG_DIR": str(home / ".claude"), "CLAUDE_CODE_PROJECT_DIR_NAME": "work"}
    return home.mkdir("shop")


def chosen_key_without_a_config_folder(home):
    home.variables["CLAUDE_CODE_PROJECT_DIR_NAME"] = "work"
    return home.mkdir("shop")


def shared_setting_of_the_project(home):
    home.write("shop/.claude/settings.json", {"autoMemoryDirectory": "~/notes"})
    return subfolder(home)


def local_setting_of_the_project(home):
    home.write("shop/.claude/settings.local.json", {"autoMemoryDirectory": "~/notes"})
    return worktree(home)


def setting_of_the_subfolder(home):
    home.write("shop/api/.claude/settings.json", {"autoMemoryDirectory": "~/notes"})
    return subfolder(home)


@pytest.mark.parametrize(
    "arrange",
    [
        *(subfolder, worktree, worktree_moved_by_hand, worktree_of_a_bare_repository, submodule),
        *(no_repository, link, older_spelling, long_path, chosen_key, chosen_key_without_a_config_folder),
        *(shared_setting_of_the_project, local_setting_of_the_project, setting_of_the_subfolder),
    ],
)
def test_the_store_that_loads(home, arrange):
    binary, marker, folder = host_program(claude_code), Markers(), arrange(home)
    folders = {*home.path.glob("[a-z]*"), *home.path.glob("*/api"), folder}
    stores = [home / "notes", home / ".claude/projects/work/memory", *(store_of(home, f) for f in folders)]
    for store in stores:
        home.write(store / "MEMORY.md", f"{marker()}\n")
    agent = host_of("claude-code").starting_in(folder, home.environment, discovery_disk(home.environment))[0][
        0
    ]
    assert agent.id in {each.id for each in discover(home.environment) if each.live}
    variables = {name: value for name, value in home.variables.items() if name.startswith("CLAUDE")}
    (prompt,) = claude_code.prompts(claude_code.run(binary, home.path, folder, variables=variables))
    assert markers_in(prompt) == markers_in((agent.workspace / "MEMORY.md").read_text())


def test_a_renamed_project_loads_its_notes_once_they_are_repaired(home):
    binary, old = host_program(claude_code), home.write("shop/README.md", "A shop.").parent
    claude_code.run(binary, home.path, old)
    home.write(store_of(home, old) / "MEMORY.md", "QZ1ZQ\n")
    new = rename(old, home / "storefront")
    assert markers_in(claude_code.prompts(claude_code.run(binary, home.path, new))[0]) == []
    diagnosis = diagnose(agents_at([new], None, home.environment)[0], environment=home.environment)
    assert serious(diagnosis) == {"load.stranded"}
    request = RepairRequest(tuple(repair.id for repair in diagnosis.proposals.supported))
    execute(diagnosis.agent, request, lambda: diagnosis, home.state, Actor.local())
    assert markers_in(claude_code.prompts(claude_code.run(binary, home.path, new))[0]) == ["QZ1ZQ"]


OWN, USERS = "shop/.claude/agents/any.md", ".claude/agents/deep/any.md"
DEFINITIONS = {
    "project": {OWN: definition()},
    "local": {OWN: definition(memory="local")},
    "user": {OWN: definition(memory="user")},
    "no memory": {OWN: definition(memory=None)},
    "capital": {OWN: definition(memory="Project")},
    "no description": {OWN: definition(description=None)},
    "undefined": {},
    "the user's": {USERS: definition()},
    "hidden by the project's": {USERS: definition(), OWN: definition(memory=None)},
    "as saved on Windows": {OWN: "\ufeff" + definition(description="Use: when: due").replace("\n", "\r\n")},
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_the_folder_that_a_subagent_loads(home, name):
    binary, marker, project = host_program(claude_code), Markers(), home.mkdir("shop")
    home.mkdir(store_of(home, project))
    for path, text in DEFINITIONS[name].items():
        home.write(path, text)
    for folder in (".claude/agent-memory", "shop/.claude/agent-memory", "shop/.claude/agent-memory-local"):
        home.write(f"{folder}/reviewer/MEMORY.md", f"{marker()}\n")
    subagents = [each for each in discover(home.environment) if each.role == "subagent"]
    quiet = [each for each in subagents if not serious(diagnose(each, environment=home.environment))]
    call = ("Agent", {"description": "Review", "prompt": "Go", "subagent_type": "reviewer"})
    prompts = claude_code.prompts(claude_code.run(binary, home.path, project, tool_calls=[call]))
    assert len(subagents) == 3
    assert markers_in("".join(prompts)) == [(a.workspace / "MEMORY.md").read_text().strip() for a in quiet]
