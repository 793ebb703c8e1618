"""Keeps the last answer with all that it rests on, and gives it again while none of that has changed."""

import marshal
import os
import sys
import time
from collections import namedtuple

from gateway.hook import files
from gateway.hook.call import Answer, Call
from memory_doctor.files import posix
from memory_doctor.files.questions import ask, comparable
from memory_doctor.version import __version__

# What an answer rests on:
# - `since` and `until`, the times between which it holds;
# - `variables`, the names that were read or None for all, and `variables_sum`, a checksum of their values;
# - `revisions`, the parts of the store's summary that concern its agents;
# - `asked`, the questions to the file system, each as a kind, a path and the answer.
CacheKey = namedtuple("CacheKey", ["since", "until", "variables", "variables_sum", "revisions", "asked"])

# Raise it when an answer or an item changes its shape. A late run reads the last one whatever code wrote it.
_FORMAT = 2
_SQLITE_HEADER_BYTES = 100
# The cache key of about 5,000 notes.
_QUICK_BYTES = 400_000


def keep(call: Call, answer: Answer, cache_key: CacheKey | None) -> None:
    """Keep an answer. Without a cache key it is given again only when a new one is late."""
    packed = marshal.dumps(tuple(cache_key)) if cache_key else b""
    files.save(files.own(call, "answer"), (_asker(call), tuple(answer), packed))


def last_answer(call: Call) -> Answer | None:
    return _load(call)[0]


def answer_if_unchanged(call: Call, *, only_if_quick: bool = False) -> Answer | None:
    """The kept answer, if a new check would give the same."""
    answer, packed = _load(call)
    if not packed or (only_if_quick and len(packed) > _QUICK_BYTES):
        return None
    cache_key = CacheKey(*marshal.loads(packed))
    holds = (
        cache_key.since <= time.time() < cache_key.until
        and cache_key.variables_sum == variables_sum(cache_key.variables)
        and _store_agrees(call, cache_key.revisions)
        and all(comparable(ask(kind, path)) == before for kind, path, before in cache_key.asked)
    )
    return answer if holds else None


def variables_sum(names: frozenset[str] | None) -> int:
    """A checksum of these variables and the doctor's own. Their values may be secret, and are not kept."""
    wanted = (name for name in os.environ if names is None or name in names or "MEMORY_DOCTOR_" in name)
    return files.checksum([(name, os.environ[name]) for name in sorted(wanted)])


def store_stamp(call: Call) -> object:
    """A value that changes with every write to the store, since SQLite counts them in its header."""
    path = os.path.join(call.state_dir, "history.sqlite")
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            return file.read(_SQLITE_HEADER_BYTES), comparable(ask("stat", path))
    except OSError as error:
        return error.errno


def keep_store_summary(call: Call, stamp: object, revisions: dict[str, str]) -> None:
    """Say what the store holds at this stamp, so that a write for one project leaves the others' answers."""
    files.save(files.shared(call, "store"), (stamp, revisions))


def _store_agrees(call: Call, revisions: dict[str, str | None]) -> bool:
    summary = files.load(files.shared(call, "store"))
    if not isinstance(summary, tuple) or summary[0] != store_stamp(call):
        return False
    return all(summary[1].get(key) == revision for key, revision in revisions.items())


def _load(call: Call) -> tuple[Answer | None, bytes]:
    stored = files.load(files.own(call, "answer"))
    if not isinstance(stored, tuple) or stored[0] != _asker(call):
        return None, b""
    return Answer(*stored[1]), stored[2]


def _asker(call: Call) -> tuple[object, ...]:
    return (*call, _FORMAT, __version__, __file__, sys.version, posix.user_id())
