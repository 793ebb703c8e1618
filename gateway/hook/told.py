"""The record of what the user and the model have been told, so that each hears of a thing once.

For each audience and item it holds the number of the store's newest version at the telling. The same
text can be lost twice, and the second time it is a version with a higher number that goes.
"""

import time
from collections.abc import Collection, Mapping

from gateway.hook import files, timestamps
from gateway.hook.call import Call
from memory_doctor.files import posix
from memory_doctor.report.wording import Item

_LOCK_TRIES = 20
# Besides those at hand. The oldest go first, long after their losses have been reviewed.
_MOST_ENTRIES = 20_000

# An audience, and an item's key.
Entry = tuple[str, str]
Items = Mapping[str, list[Item]]


def take_news(call: Call, items: Items, newest: int) -> Items:
    """Of each audience's items, those that it has not been told. They are then on record as told."""
    news = _untold(_load(call), items)
    if not any(news.values()):
        return news
    _take_lock(call)
    told = _load(call)
    news = _untold(told, items)
    at_hand = {entry: told.pop(entry) for entry in _entries(items) if entry in told}
    kept = dict(list(told.items())[-_MOST_ENTRIES:]) | at_hand
    # A check that could not write to the store does not know its newest version.
    newest = max([newest, *(each.version for some in news.values() for each in some)])
    is_recorded = files.save(files.shared(call, files.TOLD), kept | dict.fromkeys(_entries(news), newest))
    is_due = is_recorded or timestamps.take_daily_turn(files.own(call, "told"))
    return news if is_due else {audience: [] for audience in items}


def forget(call: Call, keys: Collection[str]) -> None:
    """Let these items be news again, if they come back."""
    if any(key in keys for _, key in _load(call)):
        _take_lock(call)
        kept = {entry: then for entry, then in _load(call).items() if entry[1] not in keys}
        files.save(files.shared(call, files.TOLD), kept)


def _untold(told: Mapping[Entry, int], items: Items) -> Items:
    return {
        audience: [each for each in some if each.version > told.get((audience, each.key), -1)]
        for audience, some in items.items()
    }


def _entries(items: Items) -> list[Entry]:
    return [(audience, each.key) for audience, some in items.items() for each in some]


def _load(call: Call) -> dict[Entry, int]:
    stored = files.load(files.shared(call, files.TOLD))
    return stored if isinstance(stored, dict) else {}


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
