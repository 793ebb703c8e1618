"""The whole check: finds the agents, takes their snapshots, diagnoses, and notes what that rested on."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gateway.hook import cache, files, timestamps
from gateway.hook.call import Answer, Call
from gateway.service import Service
from memory_doctor import Agent, DoctorError, Environment
from memory_doctor.files.disk import Disk, disks_made
from memory_doctor.files.fence import is_within
from memory_doctor.files.questions import ask, comparable
from memory_doctor.report.brief import items_of

_PACKAGES = ("gateway", "memory_doctor", "repair_executor")


class _Variables(dict[str, str]):
    """Notes which variables are read. Hosts set others anew for each conversation."""

    def __init__(self) -> None:
        super().__init__(os.environ)
        self.read = {"HOME"}
        self.all_were_read = False

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)

    def items(self) -> Any:
        self.all_were_read = True
        return super().items()


def check(call: Call, turn: str | None) -> tuple[Answer, cache.CacheKey | None]:
    """Return the answer, with its cache key if the same inputs would lead to it again.

    At the end of a `turn`, that is its conversation's id, or empty.
    """
    began, variables = time.time(), _Variables()
    with disks_made() as disks:
        config = Path(call.config) if call.config else None
        service = Service(Environment(Path.home(), variables), config=config, state=Path(call.state_dir))
        agents = service.agents_starting_in(call.kind, Path(call.folder))
        revisions, newest, failure = _record(service, agents, call, turn)
        # A snapshot changes what there is to report, such as which files have a copy.
        diagnoses = [service.diagnose(agent) for agent in agents]
    answer = Answer(tuple(map(tuple, items_of(diagnoses))), newest, failure)
    if failure or not all(disk.is_cacheable for disk in disks):
        return answer, None
    until = min([began + files.DAY_SECONDS, *(each.clock.holds_until for each in diagnoses)])
    names = None if variables.all_were_read else frozenset(variables.read)
    own = {key: revisions.get(key) for key in ("", *(agent.key for agent in agents))}
    asked = [*_asked(disks, call), *_stats_of([*service.copies_consulted(), *_own_code()])]
    return answer, cache.CacheKey(began, until, names, cache.variables_sum(names), own, asked)


def _record(
    service: Service, agents: Sequence[Agent], call: Call, turn: str | None
) -> tuple[dict[str, str], int, str]:
    """Write to the store. Return its summary and its newest version, or why that failed.

    A diagnosis can do without the store.
    """
    try:
        for agent in agents:
            service.record_turn(agent, turn)
        if agents and timestamps.take_daily_turn(files.shared(call, "pruned")):
            service.prune()
            files.remove_unused(call, time.time())
        stamp, revisions, newest = cache.store_stamp(call), service.revisions(), service.newest_version()
    except DoctorError as error:
        return {}, 0, str(error)
    cache.keep_store_summary(call, stamp, revisions)
    return revisions, newest, ""


def _asked(disks: Sequence[Disk], call: Call) -> Iterator[tuple[str, str, object]]:
    """Each question once. One that got two answers is given twice, so that it can never hold."""
    first: dict[tuple[str, str], object] = {}
    for disk in disks:
        for kind, path, answer in disk.answers():
            is_new = (kind, path) not in first
            differs = not is_new and first[kind, path] != answer
            first.setdefault((kind, path), answer)
            if (is_new or differs) and _counts(path, call):
                yield kind, path, comparable(answer)


def _counts(path: str, call: Call) -> bool:
    """The state folder changes all the time, and counts only for the settings and an interrupted edit."""
    is_marker = is_within(path, os.path.join(call.state_dir, "unfinished"))
    return path == call.config or is_marker or not is_within(path, call.state_dir)


def _own_code() -> list[str]:
    """The files of the code that has run, since an upgrade may keep the version's number."""
    modules = (module for name, module in sys.modules.items() if name.partition(".")[0] in _PACKAGES)
    return [module.__file__ for module in modules if module.__file__]


def _stats_of(paths: Sequence[str]) -> Iterator[tuple[str, str, object]]:
    return (("stat", path, comparable(ask("stat", path))) for path in paths)
