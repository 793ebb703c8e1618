"""Looks for words in every place that could hold them, and words what it finds."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple, get_args

from gateway.installation import Installation
from gateway.models.why import Match, Searched, SearchResult
from gateway.store.copies import Copies
from gateway.store.database import StoreUnusable
from gateway.why import places
from gateway.why.places import KeptVersion, LiveFile, Place
from memory_doctor import Agent, Diagnosis
from memory_doctor.core.redaction import shown
from memory_doctor.core.source import Lines
from memory_doctor.files.questions import real_path
from memory_doctor.notes.facts import readable_text
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.search.fates import Explanation, LineFate
from memory_doctor.search.words import Words, searchable
from memory_doctor.secrets.known import KnownSecrets, masked_text
from memory_doctor.text import printable_line, utf_16_codec

_MOST_CHARACTERS_SHOWN = 240
_MOST_NEAR_MISSES = 50
_LEAST_PARTIAL_SHARE = 0.5
_GARBLED = " The file is saved as UTF-16, so the host reads it garbled."


class _Hit(NamedTuple):
    place: Place
    lines: Lines
    explanation: Explanation
    # Tells whether two hits are the same passage.
    wording: int


def why(
    installation: Installation,
    words: Words,
    diagnoses: Sequence[Diagnosis],
    everyone: Callable[[], Iterable[Agent]],
    limit: int,
) -> SearchResult:
    """Find the words, and list at most `limit` places of each fate.

    The memory of the other agents among `everyone` is searched only if these cannot get to the words.
    """
    search = _Search(words)
    for diagnosis in diagnoses:
        search.sources(diagnosis)
    for diagnosis in diagnoses:
        search.other_files(chain(places.unchecked_files(diagnosis), places.left_in_former_homes(diagnosis)))
        try:
            copies = Copies(installation.state_dir)
            search.versions(places.kept_versions(diagnosis, installation.database, copies))
        except StoreUnusable:
            search.unread.add("the history store")
    reachable = any(hit.explanation.fate in ("loaded", "on_demand") for hit in search.hits)
    asked = {diagnosis.agent.key for diagnosis in diagnoses}
    others = [] if reachable else [agent for agent in everyone() if agent.key not in asked]
    for agent in others:
        search.other_files(places.files_of_another(installation.diagnose(agent)))
    by_fate = ([hit for hit in search.hits if hit.explanation.fate == fate] for fate in get_args(LineFate))
    listed = [hit for hits in by_fate for hit in hits[:limit]]
    return SearchResult(
        reachable=reachable,
        matches=[search.match(hit) for hit in listed],
        omitted=len(search.hits) - len(listed),
        nearest=None if search.hits else search.nearest(),
        searched=Searched(
            agent_ids=[diagnosis.agent.id for diagnosis in diagnoses],
            files=len(search.files_seen),
            versions=search.versions_seen,
            other_agents=len(others),
            unread=sorted(search.unread),
        ),
    )


class _Search:
    def __init__(self, words: Words) -> None:
        self.hits: list[_Hit] = []
        self.unread: set[str] = set()
        self.files_seen: set[str] = set()
        self.versions_seen = 0
        self._words, self._keys_of = words, cache(known_secrets)
        self._near_misses: list[tuple[float, Place]] = []

    def sources(self, diagnosis: Diagnosis) -> None:
        """Search an agent's sources. A file that two hosts read has a fate for each."""
        self.unread.update(diagnosis.unread)
        if diagnosis.agent.is_unmapped:
            self.unread.add(diagnosis.namer.name(diagnosis.agent.workspace))
        unopened = (
            each
            for each in diagnosis.facts.sources
            if not (each.note or each.listing) and each.fate != "never"
        )
        self.unread.update(diagnosis.namer.name(each.path) for each in unopened)
        told = {
            (hit.place.diagnosis.agent.kind, hit.place.path, hit.lines, hit.explanation) for hit in self.hits
        }
        kind = diagnosis.agent.kind
        for file in places.sources_of(diagnosis):
            self.files_seen.add(file.real)
            self.hits += [
                h for h in self._hits_in(file) if (kind, file.path, h.lines, h.explanation) not in told
            ]

    def other_files(self, files: Iterable[LiveFile | str]) -> None:
        for file in files:
            if isinstance(file, str):
                self.unread.add(file)
            elif file.real not in self.files_seen:
                self.files_seen.add(file.real)
                self.hits += self._hits_in(file)

    def versions(self, newest_first: Iterable[KeptVersion]) -> None:
        """Search kept versions for passages that are gone, and give the last version that held each.

        A passage is not gone if it has only moved, or if its file still has the words.
        """
        paths, wordings = {hit.place.path for hit in self.hits}, {hit.wording for hit in self.hits}
        for version in newest_first:
            self.versions_seen += 1
            if version.path not in paths and (hits := self._hits_in(version)):
                self.hits += [hit for hit in hits if hit.wording not in wordings]
                paths.add(version.path)
                wordings.update(hit.wording for hit in hits)

    def nearest(self) -> Match | None:
        """The line that holds the most of the words, if that is at least half of them."""
        likeliest = heapq.nlargest(_MOST_NEAR_MISSES, self._near_misses, key=lambda miss: miss[0])
        scored = [(*self._words.nearest(searchable(place.read() or b"")), place) for _, place in likeliest]
        best = max(scored, key=lambda each: each[0], default=None)
        if best is None or best[0] < _LEAST_PARTIAL_SHARE:
            return None
        _, line, place = best
        return self.match(_Hit(place, (line, line), place.explain((line, line)), 0))

    def match(self, hit: _Hit) -> Match:
        return _match(hit, self._words, self._keys_of(hit.place.diagnosis))

    def _hits_in(self, place: Place) -> list[_Hit]:
        if (data := place.read()) is None:
            kept = f"version {place.version.version} of " if isinstance(place, KeptVersion) else ""
            self.unread.add(kept + place.diagnosis.namer.name(place.path))
            return []
        text = searchable(data)
        share = self._words.share_at_most(text)
        if share < _LEAST_PARTIAL_SHARE:
            return []
        if share < 1 or not (passages := list(self._words.passages(text))):
            self._near_misses.append((share, place))
            return []
        rows = text.split("\n")
        wordings = (hash(tuple(" ".join(rows[first - 1 : last]).split())) for first, last in passages)
        return [_Hit(place, at, place.explain(at), each) for at, each in zip(passages, wordings, strict=True)]


def _match(hit: _Hit, words: Words, secrets: KnownSecrets) -> Match:
    place, (first, last), explanation = hit.place, hit.lines, hit.explanation
    data, namer = place.read() or b"", place.diagnosis.namer
    is_own = namer.may_name(place.path) or namer.may_name(real_path(place.path))
    is_shown = is_own or (isinstance(place, LiveFile) and place.former_home is not None)
    is_named = is_shown or (isinstance(place, KeptVersion) and place.has_no_folder)
    return Match(
        agent_id=place.diagnosis.agent.id,
        path=shown(place.path) if is_named else namer.name(place.path),
        line=first,
        last_line=last if last != first else None,
        fate=explanation.fate,
        reason=explanation.reason,
        explanation=shown(explanation.sentence) + (_GARBLED if utf_16_codec(data) else ""),
        text=_excerpt(data, hit.lines, words, secrets) if is_shown else None,
        version=place.version.version if isinstance(place, KeptVersion) else None,
        fix=place.fix(hit.lines),
    )


def _excerpt(data: bytes, lines: Lines, words: Words, secrets: KnownSecrets) -> str:
    """The lines, safe to print. The whole text is masked first, as a key can span several lines."""
    rows = masked_text(readable_text(data), secrets).split("\n")[lines[0] - 1 : lines[1]]
    return "\n".join(printable_line(_shortened(row.strip(), words)) for row in rows)


def _shortened(row: str, words: Words) -> str:
    """The stretch of a long line that holds the most of the words."""
    if len(row) <= _MOST_CHARACTERS_SHOWN:
        return row
    starts = range(0, len(row) - _MOST_CHARACTERS_SHOWN // 2, _MOST_CHARACTERS_SHOWN // 2)
    start = max(
        starts, key=lambda at: words.share_at_most(searchable(row[at : at + _MOST_CHARACTERS_SHOWN].encode()))
    )
    end = start + _MOST_CHARACTERS_SHOWN
    return f"{'…' if start else ''}{row[start:end]}{'…' if end < len(row) else ''}"
