"""Runs the check in a process of its own, which finishes in the background if the host cannot wait."""

import gc
import marshal
import os
import select
import time

from gateway.hook import cache, files, timestamps
from gateway.hook.call import Answer, Call
from memory_doctor.errors import DoctorError, errno_name
from memory_doctor.files import posix

_LIFE_SECONDS = 900
_QUEUE_SECONDS = 300
_ALLOCATIONS_PER_COLLECTION = 200_000
_UNFINISHED = "Its checks do not finish. Run `memory-doctor snapshot` to see why."
_FROM_EARLIER = "\nThis is from the previous check, as the present one is still running."


def answer_by(call: Call, deadline: float) -> Answer:
    """A new answer, or the last one if that is late. It names a failure only if the run before failed too."""
    failed_before = timestamps.when(files.own(call, "failing")) is not None
    answer = _from_child(call, deadline)
    if answer is None:
        last = cache.last_answer(call) or Answer()
        answer = last._replace(brief=last.brief and last.brief + _FROM_EARLIER)
    return answer if failed_before else answer._replace(failure="")


def _from_child(call: Call, deadline: float) -> Answer | None:
    reader, writer = os.pipe()
    # Detached, so that the host neither waits for the check nor ends it.
    child = posix.fork_detached(_LIFE_SECONDS)
    if child == 0:
        try:
            os.close(reader)
            gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
            with open(writer, "wb", closefd=False) as pipe:
                pipe.write(marshal.dumps(tuple(_work(call))))
        finally:
            os._exit(0)
    os.close(writer)
    data = b""
    while select.select([reader], [], [], max(0, deadline - time.monotonic()))[0]:
        if not (more := os.read(reader, 1 << 20)):
            os.waitpid(child, 0)
            return Answer(*marshal.loads(data)) if data else _failed(call, "Its check was killed.")
        data += more
    return None


def _work(call: Call) -> Answer:
    try:
        _wait_for_turn(call)
        if answer := cache.answer_if_unchanged(call):
            return answer
        from gateway.hook.check import check

        _note_start(call)
        answer, cache_key = check(call)
    except DoctorError as error:
        return _failed(call, str(error))
    except Exception as error:
        # Only our own errors are quoted: another's message could hold memory text.
        cause = errno_name(error) if isinstance(error, OSError) else type(error).__name__
        return _failed(call, f"Its check failed ({cause}). Run `memory-doctor snapshot` to see why.")
    cache.keep(call, answer, cache_key)
    timestamps.clear(files.own(call, "unfinished"))
    (timestamps.put if answer.failure else timestamps.clear)(files.own(call, "failing"))
    return answer


def _note_start(call: Call) -> None:
    """Mark the check as begun. One that is killed in the background can be noticed only by the next."""
    mark, last = files.own(call, "unfinished"), cache.last_answer(call) or Answer()
    if timestamps.when(mark) is not None and not last.failure:
        cache.keep(call, last._replace(failure=_UNFINISHED), None)
        timestamps.put(files.own(call, "failing"))
    timestamps.put(mark)


def _failed(call: Call, failure: str) -> Answer:
    answer = Answer(failure=failure)
    cache.keep(call, answer, None)
    timestamps.put(files.own(call, "failing"))
    return answer


def _wait_for_turn(call: Call) -> None:
    """Let one process at a time check a place. Those that wait can then reuse its answer."""
    try:
        descriptor = files.open_private(files.own(call, "lock"))
    except OSError:
        return  # the snapshot will say what is wrong with the state folder
    give_up = time.monotonic() + _QUEUE_SECONDS
    while time.monotonic() < give_up:
        if posix.try_lock(descriptor):
            return
        time.sleep(0.02)
    raise DoctorError(f"An earlier check was still running after {_QUEUE_SECONDS} seconds.")
