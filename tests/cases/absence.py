import shutil

from tests.cases import case
from tests.cases.history import snapshot
from tests.support.claude import Claude


@case("history.agent_missing", Claude)
def removed_or_moved_to_a_new_key(claude, broken):
    snapshot(claude)
    if broken:
        shutil.rmtree(claude.memory.parent)
    else:
        project = claude.project.rename(claude.project.with_name("renamed"))
        claude.memory.parent.rename(
            claude.memory.parent.with_name(claude.key.replace("my-app", project.name))
        )
