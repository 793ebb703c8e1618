"""Adds to an agent's last snapshot what its own records cannot say: moves, and whether it had gone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from gateway.diagnoses.moves import Moves, Neighbours
from gateway.store import presence
from gateway.store.database import Database, StoreUnusable
from memory_doctor import Agent, Diagnosis
from memory_doctor.core.baseline import Baseline


class BaselineCompleter:
    def __init__(self, database: Database, everyone: Callable[[], Sequence[Agent]]) -> None:
        self._database, self._neighbours = database, Neighbours(everyone)
        # What each result was made from. It is dropped with the last diagnosis that holds that result.
        self._origins: WeakKeyDictionary[Baseline, tuple[Agent, Baseline, presence.Presence]] = (
            WeakKeyDictionary()
        )

    def added_to(self, baseline: Baseline, agent: Agent, previous: Diagnosis | None) -> Baseline:
        """Complete `baseline`. While nothing has changed, it is the very object that `previous` was given."""
        if baseline.unavailable:
            return baseline
        try:
            with self._database.reading() as connection:
                known = presence.of(connection, agent.key)
        except StoreUnusable as error:
            return Baseline({}, unavailable=error.cause)
        origin = agent, baseline, known
        last = previous.options.baseline if previous else None
        if last and self._origins.get(last) == origin and _moves_still_hold(last):
            return last
        if known.accepted and not agent.gone:
            # Its going was accepted, so what it held then is not missed now that it is back.
            completed = replace(baseline, moved=lambda note: True)
        else:
            placed = replace(
                baseline, gone_since=known.gone_since, mount=known.mount, repository=known.repository
            )
            completed = replace(placed, moved=Moves(agent, placed, self._neighbours, self._database))
        self._origins[completed] = origin
        return completed


def _moves_still_hold(baseline: Baseline) -> bool:
    return not isinstance(baseline.moved, Moves) or baseline.moved.still_hold()
