"""Editing is the operator's act at the command line: the gateway neither edits nor loads the code for it."""

import re

import grimp
import pytest

from gateway.server.rpc.methods import METHODS
from memory_doctor.errors import RepairDenied
from tests.repair_executor.test_edit_crashes import kill_after_exchange
from tests.support.edits import Move
from tests.support.gateway import CONFIRMED, Gateway, eventually, reason
from tests.support.home import PROGRAM
from tests.support.repairs import files_in


def test_no_method_or_timer_pass_edits_a_curable_file(home):
    home.write(".hermes/memories/MEMORY.md", "One\u200b entry.\r\n§\r\nAnother.")
    home.write(".hermes/memories/USER.md", "Likes tea.".encode("utf-16"))
    assert "content.encoding" in {finding.code for finding in home.diagnose().findings}
    before = files_in(home / ".hermes")
    with Gateway(home, interval=1, command=[PROGRAM], PYTHONPROFILEIMPORTTIME="1") as gateway:
        eventually(lambda: gateway.call("history")["items"])
        rows = gateway.call("repair.preview")["proposals"]
        for name in METHODS:
            gateway.ask(name.removeprefix("doctor.memory."))
        for row in rows:
            gateway.ask("repair.execute", proposalIds=[row["id"]], **CONFIRMED)
    assert rows and files_in(home / ".hermes").items() >= before.items()
    imported = re.findall(r"\| +(repair_executor\.\w+)", gateway.log)
    assert "repair_executor.creating" in imported and "repair_executor.editing" not in imported


def test_the_gateway_leaves_an_interrupted_edit_alone_and_names_the_command(home):
    move = Move(home)
    kill_after_exchange(move.edit, 1)
    halfway, command = move.files(), f"memory-doctor undo {move.only_id()} --yes"
    with Gateway(home) as gateway:
        answer = gateway.ask("repair.execute", proposalIds=["any"], **CONFIRMED)
    assert reason(answer)[1] == "edit_unfinished" and command in answer["error"]["message"]
    assert command in gateway.log and move.files() == halfway
    assert "unfinished" in home.run("audit", "list").stdout
    assert "is undone." in home.run(*command.split()[1:]).stdout
    assert move.files() == move.before


def test_the_service_does_not_roll_an_edit_back(home):
    move = Move(home)
    execution_id = move.edit().execution_id
    with pytest.raises(RepairDenied, match="memory-doctor undo"):
        home.service().rollback(execution_id)
    assert move.files() == move.after


def test_only_the_command_line_imports_editing_by_any_route():
    """Unlike import-linter's contract, this also covers a part of the gateway that nobody has listed."""
    graph = grimp.build_graph("repair_executor", "gateway", cache_dir=None)
    importers = graph.find_downstream_modules("repair_executor.editing", as_package=True)
    parts = {name.split(".")[1] for name in importers if name.startswith("gateway.")}
    assert parts == {"cli", "editing"}
