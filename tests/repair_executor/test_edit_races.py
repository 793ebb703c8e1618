"""Edits a file, and rolls that back, while another process writes to it or swaps its folder for a link."""

import multiprocessing
import os
import random
import re
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from memory_doctor.cures.cure import FileChange
from memory_doctor.errors import DoctorError, RepairDenied
from repair_executor import durable, places
from repair_executor.edit_records import Content, Replacement
from repair_executor.editing.swap import Swap
from repair_executor.records import Records
from tests.support.edits import BEFORE, Move
from tests.support.repairs import files_in

TRIES = 150
SWAPS = 2000
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def move(home, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return Move(home)


@contextmanager
def rival(act):
    """Call `act` with 0, 1, 2 and so on in another process. The value that is yielded counts the calls."""
    stop, count = FORK.RawValue("b", 0), FORK.RawValue("i", 0)

    def run():
        pauses = random.Random(0)
        while not stop.value:
            act(count.value)
            count.value += 1
            time.sleep(pauses.uniform(0, 0.008))

    process = FORK.Process(target=run)
    process.start()
    try:
        yield count
    finally:
        stop.value = 1
        process.join()
    assert process.exitcode == 0


def with_first_line(data, number):
    return b"Edit %d\n" % number + data.partition(b"\n")[2]


def whole_edits(move, path):
    """Change the file, and roll some of that back. Return the outcomes, and the kept versions that were named."""
    outcomes, said = set(), []

    def plan():
        with suppress(OSError):
            data = path.read_bytes()
            return [FileChange(path, data, with_first_line(data, number))]
        return []

    for number in range(20 * TRIES):
        # On a busy machine, the rival can win every one of the first tries.
        if number >= TRIES and "success" in outcomes:
            break
        try:
            if result := move.edit(plan):
                outcomes.add("success")
                said += result.notes
                if number % 8 == 0:
                    said += move.roll_back(result.execution_id).reasons
        except DoctorError as error:
            outcomes.add(error.reason)
            said.append(str(error))
    folders = re.findall(r"is kept in (\S+),", "\n".join(said))
    return outcomes, [file for folder in folders for file in Path(folder).iterdir()]


def bare_swaps(move, path):
    """Do as `whole_edits` does with only the step that meets the rival, which allows far more tries."""
    records, outcomes, named = Records(move.home.state, "execution-1"), set(), []
    durable.make_folder(records.replaced_folder)
    with places.parent_of(path) as parent:
        for number in range(SWAPS):
            before = path.read_bytes()
            after = with_first_line(before, number)
            replacement = Replacement(
                number=number,
                target=str(path),
                shown_target=path.name,
                temporary_name=places.temporary_name(),
                before=Content.of(before),
                after=Content.of(after),
            )
            swap = Swap(records, replacement, parent, backwards=False)
            try:
                swap.stage(after)
                swap.advance()
                outcomes.add("success")
            except RepairDenied as denial:
                outcomes.add(denial.reason)
            swap.clear(staged=True)
            named += records.replaced_folder.glob(f"{number}-*") if swap.kept_text else []
    return outcomes, named


def numbers_in(*files):
    return {int(number) for file in files for number in re.findall(rb"(?m)^#(\d+)$", file.read_bytes())}


@pytest.mark.parametrize("tries", [whole_edits, bare_swaps])
def test_no_line_of_an_appender_is_lost(move, tries):
    path = move.workspace / "memory/list.md"

    def append(number):
        with path.open("ab") as file:
            time.sleep(0.0005 * (number % 2))
            file.write(b"#%d\n" % number)

    with rival(append) as count:
        outcomes, _ = tries(move, path)
    # An open that began before an exchange can be held up until after the last look at the old file.
    missing = set(range(count.value)) - numbers_in(path)
    assert missing <= numbers_in(*move.home.state.glob("repairs/*/replaced/*-????????"))
    assert sys.platform != "linux" or len(missing) <= count.value // 100
    assert {"success", "stale_preview"} <= outcomes
    assert move.files().keys() == move.before.keys()


@pytest.mark.parametrize("tries", [whole_edits, bare_swaps])
def test_no_line_of_a_writer_that_renames_is_lost(move, tries):
    path, draft = move.workspace / "memory/list.md", move.workspace / "draft"

    def replace(number):
        draft.write_bytes(path.read_bytes() + b"#%d\n" % number)
        draft.replace(path)

    with rival(replace) as count:
        outcomes, named = tries(move, path)
    assert numbers_in(path, *named) == set(range(count.value))
    assert {"success", "stale_preview"} <= outcomes
    assert move.files().keys() == move.before.keys()


@pytest.mark.parametrize("swapped", ["memory", "memory/list.md"])
def test_a_link_swapped_in_never_causes_a_stray_write(move, swapped):
    decoy = move.home.write("outside/memory/list.md", BEFORE["memory/list.md"])
    outside, place, aside = move.home / "outside", move.workspace / swapped, move.workspace / "aside"

    def state_outside():
        return files_in(outside), decoy.stat().st_ctime_ns, decoy.parent.stat().st_mtime_ns

    def swap(_):
        place.rename(aside)
        place.symlink_to(outside / swapped)
        time.sleep(0.001)
        aside.replace(place) if aside.is_file() else (place.unlink(), aside.rename(place))

    before = state_outside()
    with rival(swap):
        outcomes, _ = whole_edits(move, move.workspace / "memory/list.md")
    assert state_outside() == before
    assert "success" in outcomes and len(outcomes) > 1
