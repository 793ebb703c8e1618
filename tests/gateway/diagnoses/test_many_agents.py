"""The cost of many agents follows the work, and the kept list is always what a fresh discovery finds."""

import os
import random
import shutil
import time
import tracemalloc
from contextlib import suppress

import pytest

import memory_doctor
from gateway.diagnoses.agents import Discovery
from memory_doctor.engine import fence_of
from memory_doctor.files import disk
from memory_doctor.hosts.claude_code.projects import Projects
from tests.support.claude_projects import age, fill, id_of, started_in, store_of
from tests.support.home import codes
from tests.support.keys import KEY


@pytest.fixture
def no_ticks(monkeypatch):
    """Take every file as settled, or a kept list would never be reused this soon after a change."""
    monkeypatch.setattr(disk, "_FINE_TICK_NS", -(10**9))
    monkeypatch.setattr(disk, "_COARSE_TICK_NS", -(10**9))


def project(home, number):
    folder = home.write(f"code/project-{number}/.git/HEAD", "ref: refs/heads/main\n").parents[1]
    fill(home, started_in(home, folder), f"topic-{number}", f"See src/part{number}.py.")
    home.write(folder / f"src/part{number}.py")
    return folder


def profile(home, number):
    home.write(f".hermes/profiles/p{number}/memories/MEMORY.md", "A fact.\n")


def claw(home, number):
    home.write(".openclaw/openclaw.json", {"agents": {"list": [{"id": f"a{n}"} for n in range(number + 1)]}})


def bytes_for_fences(home):
    tracemalloc.start()
    try:
        agents = Discovery(home.environment, (), search=True).agents()
        fences = [fence_of(agent, home.environment) for agent in agents]
        return tracemalloc.get_traced_memory()[0] / len(fences)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("add", [project, profile, claw])
def test_an_agent_and_its_fence_take_no_more_memory_among_more_agents(home, add):
    for number in range(60):
        add(home, number)
        if number == 14:
            memory_doctor.discover(home.environment)  # the imports
            among_few = bytes_for_fences(home)
    assert bytes_for_fences(home) < 1.4 * among_few


def test_an_agent_may_read_its_own_workspace_and_no_other(home):
    stores = [str(store_of(home, project(home, number))) for number in range(3)]
    agent = next(a for a in memory_doctor.discover(home.environment) if a.real_workspace == stores[0])
    fence = fence_of(agent, home.environment)
    assert [fence.allows(f"{store}/MEMORY.md") for store in stores] == [True, False, False]


def test_transcripts_that_are_linked_elsewhere_later_stay_out_of_reach(home, no_ticks):
    profile(home, 0), profile(home, 1)
    discovery, vault = Discovery(home.environment, (), search=True), home.mkdir("vault")

    def may_read():
        return fence_of(discovery.agents()[1], home.environment).allows(f"{vault}/talk.md")

    assert may_read()
    (home / "hop").symlink_to("elsewhere")
    (home / ".hermes/profiles/p1/sessions").symlink_to(home / "hop")
    assert may_read()
    (home / "hop").unlink()
    (home / "hop").symlink_to(vault)
    assert not may_read()


def test_a_kept_diagnosis_follows_another_agents_transcripts_into_its_workspace_and_out(home, no_ticks):
    profile(home, 0), profile(home, 1)
    home.write(".hermes/profiles/p0/memories/MEMORY.md", KEY)
    service, link = home.service(), home / ".hermes/profiles/p1/sessions"

    def finds_the_key():
        return "content.secret" in codes(service.diagnose(service.agent("hermes:p0")))

    assert finds_the_key()
    link.symlink_to("../p0/memories")
    assert not finds_the_key()
    link.unlink()
    assert finds_the_key()


def test_a_working_hosts_changes_trace_no_project_again(home, no_ticks, monkeypatch):
    folders = [project(home, number) for number in range(6)]
    shutil.rmtree(folders[5])
    started_in(home, home.mkdir("code/fresh"))
    home.mkdir(folders[0] / ".claude")
    store, discovery = store_of(home, folders[0]), Discovery(home.environment, (), search=True)
    first, traced, under_key = discovery.agents(), [], Projects.under_key
    monkeypatch.setattr(Projects, "under_key", lambda self, key: traced.append(key) or under_key(self, key))
    for path in (
        "download.txt",
        "new-folder/file.txt",
        ".claude.json",
        ".claude/history.jsonl",
        ".claude/settings.json",
        "code/notes.txt",
        store.with_name("later.jsonl"),
        store / "new-note.md",
        folders[0] / "new.py",
        folders[0] / ".git/index",
        folders[0] / ".claude/settings.local.json",
    ):
        home.write(path, "{}\n")
        assert discovery.agents() is first, path
        assert not traced, path
    assert id_of(project(home, 6)) in {agent.id for agent in discovery.agents()}
    assert traced


def test_a_kept_agent_names_an_instruction_file_that_is_new_above_its_project(home, no_ticks):
    folder, service = project(home, 0), home.service()
    service.diagnose(service.agent(id_of(folder)))
    above = home.write("code/CLAUDE.md", "See @missing.md\n")
    kept, fresh = service.diagnose(service.agent(id_of(folder))), home.diagnose(id_of(folder))
    assert above in kept.agent.roots
    assert codes(kept)
    assert kept.findings == fresh.findings


def change_something(home, chance, step):
    number, other = chance.sample(range(5), 2)
    folder, elsewhere = home / f"code/project-{number}", home / f"code/project-{other}"
    store, padding = store_of(home, folder), " " * step  # so that a rewritten config differs in size
    settings = chance.choice([home / ".claude/settings.json", folder / ".claude/settings.local.json"])
    chance.choice(
        [
            lambda: project(home, number),
            lambda: started_in(home, home.mkdir(folder)),
            lambda: shutil.rmtree(chance.choice([folder, folder, store, store.parent, folder / ".git"])),
            lambda: (folder.rename(elsewhere), started_in(home, elsewhere)),
            lambda: (folder.rename(home / f"moved-{step}"), folder.symlink_to(home / f"moved-{step}")),
            lambda: (store.rename(home / f"notes-{step}"), store.symlink_to(home / f"notes-{step}")),
            lambda: shutil.copytree(store, store_of(home, elsewhere), dirs_exist_ok=True),
            lambda: [note.unlink() for note in store.iterdir()],
            lambda: age(store.parent, chance.randrange(3)),
            lambda: os.utime(folder, (time.time() - chance.choice([-9, 10**6]),) * 2),
            lambda: home.write(store / f"topic-{other}.md", "A fact." + padding),
            lambda: home.write(store.with_name(f"talk-{step}.jsonl"), "{}\n"),
            lambda: home.write(chance.choice([home.path, folder, folder.parent]) / f"file-{step}"),
            lambda: home.mkdir(f"code-project-{number}"),
            lambda: fill(home, started_in(home, home.mkdir(folder / "src"))),
            lambda: home.mkdir(folder / f".claude/agent-memory/reviewer-{other}"),
            lambda: home.write(settings, f'{{"autoMemoryDirectory": "~/custom-{other}"}}{padding}'),
            lambda: home.write(settings, chance.choice(["{}", "{"]) + padding),
            lambda: home.write(".codex/config.toml", f'[projects."{folder}"]\n{padding}'),
            lambda: home.write(f".openclaw-{number}/openclaw.json", "{}" + padding),
            lambda: claw(home, number),
            lambda: profile(home, number),
            lambda: shutil.rmtree(home / chance.choice([".hermes", ".codex", f".openclaw-{number}"])),
        ]
    )()


@pytest.mark.parametrize("seed", range(3))
def test_the_kept_roster_is_what_a_fresh_discovery_finds(home, no_ticks, seed):
    chance, discovery = random.Random(seed), Discovery(home.environment, (), search=True)
    for number in range(4):
        age(store_of(home, project(home, number)).parent, 2)
    for step in range(40):
        with suppress(OSError):  # many a change does not fit the files as they are
            change_something(home, chance, step)
        assert discovery.agents() == memory_doctor.discover(home.environment), step
