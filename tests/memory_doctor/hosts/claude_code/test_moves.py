"""Claude Code projects that were renamed, moved or deleted, and what their agents are called."""

import shutil

import pytest

import memory_doctor
from memory_doctor.core.host import host_of
from memory_doctor.discovery.agents import discovery_disk
from tests.support.claude import Claude, topic
from tests.support.claude_projects import age, definition, fill, id_of, rename, started_in, store_of
from tests.support.home import codes, only, serious


@pytest.fixture
def shop(home):
    home.write("code/shop/README.md", "A shop.")
    return Claude(home, "code/shop")


def offers(diagnosis):
    return {repair.target.name for repair in diagnosis.proposals.supported if repair.target.suffix}


def start(home, folder):
    return host_of("claude-code").starting_in(folder, home.environment, discovery_disk(home.environment))


@pytest.mark.parametrize("new", ["code/storefront", "code/shop-v2", "work/clients/shop"])
def test_a_move_is_found_and_is_quiet_once_the_notes_are_copied(home, shop, new):
    Claude(home, "code/blog").write("deploys.md", topic("deploy-days", "Another text."))
    age(store_of(home, home / "code/blog").parent, 9)
    store = started_in(home, rename(shop.project, home / new))
    diagnosis = home.diagnose(id_of(home / new))
    assert (serious(diagnosis), offers(diagnosis)) == ({"load.stranded"}, {"MEMORY.md", "deploys.md"})
    assert start(home, home / new).agents[0].former_homes == diagnosis.agent.former_homes
    shutil.copytree(shop.memory, store, dirs_exist_ok=True)
    assert codes(home.diagnose(id_of(home / new))) == codes(shop.diagnose()) == set()


def test_a_renamed_parent_pairs_each_project_with_its_own_notes(home, shop):
    fill(home, store_of(home, home.mkdir("code/blog")))
    rename(home / "code", home / "work")
    for name in ("shop", "blog"):
        started_in(home, home / "work" / name)
    assert offers(home.diagnose(id_of(home / "work/shop"))) == {"MEMORY.md", "deploys.md"}
    assert offers(home.diagnose(id_of(home / "work/blog"))) == {"MEMORY.md", "billing.md"}


def test_notes_saved_after_a_rename_make_a_split(home, shop):
    fill(home, started_in(home, rename(shop.project, home / "code/storefront")))
    finding = only(home.diagnose("storefront"), "load.split")
    assert finding.path == str(shop.memory)
    assert "-code-storefront" in finding.message


@pytest.mark.parametrize("days", [0, 40])
@pytest.mark.parametrize("new", ["code/blog", "work/blog"])
def test_a_new_project_after_a_deleted_one_is_offered_nothing(home, shop, days, new):
    age(shop.memory, days)
    shutil.rmtree(shop.project)
    started_in(home, home.write(f"{new}/README.md", "A blog.").parent)
    diagnosis = home.diagnose("blog")
    assert serious(diagnosis) == offers(diagnosis) == set()
    assert ("load.stranded" in codes(diagnosis)) == (new == "code/blog")


def test_two_equal_claims_settle_nothing(home, shop):
    shop.write("deploys.md", topic("deploy-days", "Run ops/ship.sh."))
    shutil.rmtree(shop.project)
    for name in ("one", "two"):
        started_in(home, home.write(f"code/{name}/ops/ship.sh").parents[1])
    diagnosis = home.diagnose("one")
    assert serious(diagnosis) == offers(diagnosis) == set()
    assert (
        f"fix --agent {shop.agent} --new-home {diagnosis.agent.id}" in only(diagnosis, "load.stranded").advice
    )


@pytest.mark.parametrize("former", ["shop", "{agent}", "~/code/shop", "{memory}"])
def test_the_user_names_the_former_home(home, shop, former):
    shutil.rmtree(shop.project)
    started_in(home, home.write("work/storefront/README.md", "New.").parent)
    home.configure(f'[agents.storefront]\nformer = "{former.format(**vars(shop))}"\n')
    assert offers(home.diagnose("storefront")) == {"MEMORY.md", "deploys.md"}
    assert "load.stranded" in home.run("doctor", str(home / "work/storefront")).stdout


def test_a_former_home_that_is_not_there_is_said_so(home, shop):
    home.configure('[agents.shop]\nformer = "shpo"\n')
    assert "former home" in {row.name for row in shop.diagnose().results.checked if row.status == "skipped"}


def test_names_and_the_agents_of_a_start(home):
    app = Claude(home)
    home.mkdir(app.project / ".git")
    fill(home, app.project / ".claude/agent-memory/reviewer")
    home.write(app.project / ".claude/agents/reviewer.md", definition())
    home.write(store_of(home, home.mkdir(app.project / "api")).with_name("talk.jsonl"))
    fill(home, store_of(home, app.project.with_name("my-app-old")))
    found = memory_doctor.discover(home.environment)
    assert [each.name for each in found] == ["claude-code:user", "my_app", "my_app/reviewer", "my-app-old"]
    here = start(home, app.project)
    assert here.has_run
    assert [(a.id, a.workspace) for a in here.agents] == [
        (found[n].id, found[n].workspace) for n in (1, 2, 0)
    ]
    below = start(home, app.project / "api").agents[0]
    assert (below.id, below.start) == (app.agent, app.project / "api")


def test_a_folder_where_the_host_has_not_run_needs_something_to_load(home):
    folder = home.write("code/CLAUDE.md", "Be brief.").with_name("new")
    assert start(home, home.mkdir(folder)).agents == ()
    home.mkdir(".claude")
    assert start(home, home.mkdir("other")).agents == ()
    assert (len(start(home, folder).agents), start(home, folder).has_run) == (2, False)
