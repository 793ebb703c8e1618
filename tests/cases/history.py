from gateway.history.snapshots import take_snapshot
from tests.cases import case
from tests.cases.hermes import Hermes
from tests.support.claude import Claude
from tests.support.home import later
from tests.support.openclaw import Claw

GITHUB_KEY = "ghp_" + "q7Rk2Vn9Lp4Xc8Ws1Zb6Hm3Jd5Tf0Gy2Ae7U"
LONG = "".join(f"- Decision {number} still stands, for the reasons given then.\n" for number in range(150))


def snapshot(subject):
    service = subject.home.service()
    return take_snapshot(service, service.agent(subject.agent))[1]


@case("history.note_missing", Claw)
def gone_or_renamed(claw, broken):
    note = claw.write("memory/plans/q1.md", LONG)
    snapshot(claw)
    if not broken:
        claw.write("memory/archive.md", "# Archive\n\n" + LONG.replace("- ", "* "))
    note.unlink()
    note.parent.rmdir()


@case("history.note_missing", Claw)
def open_until_its_text_is_back(claw, broken):
    snapshot(claw)
    (claw.workspace / "memory/2026-01-05.md").unlink()
    snapshot(claw)
    snapshot(claw)
    if not broken:
        claw.write("memory/january.md", "January:\n\n* shipped the importer\n")
    return {"now": later(days=400)}


@case("history.note_missing", Claw)
def instructions_or_first_run_script(claw, broken):
    file = claw.write("SOUL.md" if broken else "BOOTSTRAP.md", "Find out who you are.\n")
    snapshot(claw)
    file.unlink()


@case("history.lines_lost", Claw)
def line_dropped_or_reworded(claw, broken):
    claw.write("MEMORY.md", LONG)
    snapshot(claw)
    claw.write("MEMORY.md", LONG.split("\n", 1)[-1] if broken else LONG.replace("still stands", "stands", 1))


@case("history.shrunk", Claw)
def overwritten_or_split(claw, broken):
    claw.write("MEMORY.md", LONG)
    snapshot(claw)
    claw.write("MEMORY.md", "- One entry.\n")
    claw.write("memory/decisions.md", "Something else." if broken else LONG)


@case("history.shrunk", Claude)
def wiped_or_rid_of_repeats(claude, broken):
    claude.write("MEMORY.md", "deploys.md\n" + LONG + LONG)
    snapshot(claude)
    claude.write("MEMORY.md", "deploys.md\n" + ("" if broken else LONG))


@case("history.shrunk", Hermes)
def full_file_down_to_one_entry(hermes, broken):
    entries = LONG.splitlines()[:34]
    hermes.store("MEMORY.md", *entries)
    snapshot(hermes)
    hermes.store("MEMORY.md", *(entries[:1] if broken else reversed(entries)))


@case("history.protected_changed", Claw)
def protected_or_not(claw, broken):
    claw.home.configure('protect = ["SOUL.md"]\n')
    for name in ("SOUL.md", "USER.md"):
        claw.write(name, f"This is {name}.\n")
    snapshot(claw)
    claw.write("SOUL.md" if broken else "USER.md", f"This is {'SOUL' if broken else 'USER'}.md.\nAnd more.\n")


@case("history.unavailable", Claw)
def damaged_store(claw, broken):
    snapshot(claw)
    if broken:
        (claw.home.state / "history.sqlite").write_bytes(b"not a database" * 100)


@case("history.unprotected", Claw)
def too_large_to_copy(claw, broken):
    claw.home.configure(f"[monitor]\ncopy_max_megabytes = {1 if broken else 2}\n")
    claw.write("memory/large.md", LONG * 130)
    snapshot(claw)


@case("history.over_cap", Claw)
def cap_lowered(claw, broken):
    claw.write("memory/large.md", LONG * 130)
    snapshot(claw)
    claw.home.configure(f"[monitor]\ncopy_max_megabytes = {1 if broken else 2}\n")
    claw.home.service().prune()


@case("history.key_kept", Claw)
def key_or_plain_line_removed(claw, broken):
    claw.write("MEMORY.md", LONG + (f"Deploy with {GITHUB_KEY}\n" if broken else "Deploy by hand.\n"))
    snapshot(claw)
    claw.write("MEMORY.md", LONG)
    snapshot(claw)


@case("history.recovered_spare", Claw)
def all_or_some_lines_put_back(claw, broken):
    claw.write("MEMORY.md", LONG)
    snapshot(claw)
    claw.write("MEMORY.md", "")
    service = claw.home.service()
    service.repair_all(service.agent(claw.agent))
    claw.write("MEMORY.md", LONG if broken else LONG.split("\n", 1)[-1])
