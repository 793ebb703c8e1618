"""Runs the check in a process of its own, which finishes in the background if the host cannot wait."""

import gc
import marshal
import os
import select
import time

from gateway.hook import cache, files, timestamps, told
from gateway.hook.call import Answer, Call, Outcome
from memory_doctor.errors import DoctorError, errno_name
from memory_doctor.files import posix
from memory_doctor.report.wording import Item

_LIFE_SECONDS = 900
_QUEUE_SECONDS = 300
_ALLOCATIONS_PER_COLLECTION = 200_000
_UNFINISHED = "Its checks do not finish. Run `memory-doctor snapshot` to see why."


def outcome_by(call: Call, turn: str | None, deadline: float) -> Outcome:
    """A new answer, or the last one if that is late. For `turn`, see `check`."""
    failed_before = timestamps.when(files.own(call, "failing")) is not None
    answer = _from_child(call, turn, deadline)
    return Outcome(answer or cache.last_answer(call) or Answer(), answer is None, failed_before)


def _from_child(call: Call, turn: str | None, deadline: float) -> Answer | None:
    reader, writer = os.pipe()
    # Detached, so that the host neither waits for the check nor ends it.
    child = posix.fork_detached(_LIFE_SECONDS)
    if child == 0:
        try:
            os.close(reader)
            gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
            answer = _work(call, turn, deadline)
            with open(writer, "wb", closefd=False) as pipe:
                pipe.write(marshal.dumps(tuple(answer or ())))
        finally:
            os._exit(0)
    os.close(writer)
    data = b""
    while select.select([reader], [], [], max(0, deadline - time.monotonic()))[0]:
        if not (more := os.read(reader, 1 << 20)):
            os.waitpid(child, 0)
            if not data:
                return _failed(call, "Its check was killed.")
            return Answer(*fields) if (fields := marshal.loads(data)) else None
        data += more
    return None


def _work(call: Call, turn: str | None, deadline: float) -> Answer | None:
    """The answer, or None where the check is left to another process."""
    try:
        if not _take_lock(call, deadline):
            return None
        if answer := cache.answer_if_unchanged(call):
            return answer
        from gateway.hook.check import check

        _note_start(call)
        answer, cache_key = check(call, turn)
    except DoctorError as error:
        return _failed(call, str(error))
    except Exception as error:
        # Only our own errors are quoted: another's message could hold memory text.
        cause = errno_name(error) if isinstance(error, OSError) else type(error).__name__
        return _failed(call, f"Its check failed ({cause}). Run `memory-doctor snapshot` to see why.")
    if not answer.failure:
        _forget_ended(call, answer)
    cache.keep(call, answer, cache_key)
    timestamps.clear(files.own(call, "unfinished"))
    (timestamps.put if answer.failure else timestamps.clear)(files.own(call, "failing"))
    return answer


def _forget_ended(call: Call, answer: Answer) -> None:
    """Let a finding that this place had, and no longer has, be told again. A file's change never is."""
    before, now = (
        {Item._make(item).finding_id for item in each.items}
        for each in (cache.last_answer(call) or answer, answer)
    )
    if ended := before - now:
        told.forget(call, ended)


def _note_start(call: Call) -> None:
    """Mark the check as begun. One that is killed in the background can be noticed only by the next."""
    mark, last = files.own(call, "unfinished"), cache.last_answer(call) or Answer()
    if timestamps.when(mark) is not None and not last.failure:
        cache.keep(call, last._replace(failure=_UNFINISHED), None)
        timestamps.put(files.own(call, "failing"))
    timestamps.put(mark)


def _failed(call: Call, failure: str) -> Answer:
    cache.keep(call, (cache.last_answer(call) or Answer())._replace(failure=failure), None)
    timestamps.put(files.own(call, "failing"))
    return Answer(failure=failure)


def _take_lock(call: Call, deadline: float) -> bool:
    """Let one process at a time check a place. Those that wait can then reuse its answer.

    Only one waits past its host's deadline. Its check has yet to begin, so it sees all that the others would.
    """
    try:
        checking, waiting = (files.open_private(files.own(call, name)) for name in ("lock", "waiting.lock"))
    except OSError:
        return True  # the snapshot will say what is wrong with the state folder
    give_up = time.monotonic() + _QUEUE_SECONDS
    while not posix.try_lock(checking):
        if not posix.try_lock(waiting) and time.monotonic() > deadline:
            return False
        if time.monotonic() > give_up:
            raise DoctorError(f"An earlier check was still running after {_QUEUE_SECONDS} seconds.")
        time.sleep(0.02)
    os.close(waiting)
    return True
