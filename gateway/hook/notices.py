"""Decides whether the user is due a line: at once for a new finding, and otherwise at most daily."""

import time

from gateway.hook import files, timestamps
from gateway.hook.call import Answer, Call
from memory_doctor.files import posix

_LOCK_TRIES = 20


def line_due(call: Call, answer: Answer, *, is_relayed: bool) -> str:
    """The line to show now, or nothing. It is then on record as told."""
    _take_lock(call)
    lines = []
    if news := _take_news(call, answer.finding_ids):
        worded = zip(answer.finding_ids, answer.lines, strict=False)
        lines.append(next((line for finding_id, line in worded if finding_id in news), answer.lines[0]))
    if answer.failure and timestamps.take_daily_turn(files.shared(call, "failure-told")):
        # A cause can quote paths and settings, which must not reach a model's prompt.
        cause = "Run `memory-doctor snapshot` to see why." if is_relayed else answer.failure
        lines.append(f"Memory Doctor keeps failing to watch this memory. {cause}")
    return " ".join(lines)


def _take_news(call: Call, finding_ids: tuple[str, ...]) -> set[str]:
    path = files.shared(call, "told")
    stored = files.load(path)
    told = (
        {key: at for key, at in stored.items() if timestamps.is_recent(at)}
        if isinstance(stored, dict)
        else {}
    )
    news = set(finding_ids) - told.keys()
    if not news:
        return news
    is_recorded = files.save(path, told | dict.fromkeys(finding_ids, time.time()))
    return news if is_recorded or timestamps.take_daily_turn(files.own(call, "told")) else set()


def _take_lock(call: Call) -> None:
    """Keep hosts that start together from all telling the user. It lasts until the process ends.

    After a short wait it goes on without the lock, since a line too many is better than a held-up host.
    """
    try:
        descriptor = files.open_private(files.shared(call, "told.lock"))
        for _ in range(_LOCK_TRIES):
            if posix.try_lock(descriptor):
                return
            time.sleep(0.01)
    except OSError:
        return
