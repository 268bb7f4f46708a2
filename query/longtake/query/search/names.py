"""Finds the entities and the people whom a query names, and scores the scenes that show them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from longtake.core.index import Index
from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.query.entities.name_matching import (
    NameMatch,
    Span,
    find_names,
    name_words,
    spans_of_names,
    windows_with_names,
)
from longtake.query.people.finding import PeopleFinder, with_people
from longtake.query.people.reader import PeopleReader
from longtake.query.reading.windows import Window
from longtake.query.scenes.reader import SceneReader
from longtake.query.schemas.people import PersonRef
from longtake.query.search.candidates import CandidateHit
from longtake.query.search.passages import passage_of
from longtake.query.search.range_edges import INSTANT
from longtake.query.search.signals import SignalMatch, passage_match

# The points of a scene that shows every entity that the query names.
_ALL_PRESENT_POINTS = 3.0
# Showing the entity answers a query that is only its name, but not one that asks for more.
_BARE_NAME_POINTS, _OTHER_POINTS = 1.0, -4.0


@dataclass(frozen=True)
class NamedPeople:
    """A name in a text, and the people in some windows who have it."""

    span: Span
    people: list[PersonRef]


def people_named(finder: PeopleFinder, text: str) -> list[NamedPeople]:
    """Return each place where a text names a person, by the rules for entities' names."""
    by_name: dict[str, list[PersonRef]] = {}
    for person in finder.with_any_of(name_words(text)):
        by_name.setdefault(" ".join(folded_words(person.name or "")), []).append(person)
    names = {same[0].label: same for same in by_name.values()}
    return [NamedPeople(span, names[name]) for span, name in spans_of_names(text, names).items()]


class QueryNames:
    """Scores the scenes that show the entities and people that a query names."""

    def __init__(self, index: Index, windows: Sequence[Window], text: str) -> None:
        self._windows = {window.stream.id: window for window in windows}
        self._finder = PeopleFinder(windows) if text and with_people(windows) else None
        self._named = people_named(self._finder, text) if self._finder else []
        self.people = list({p.id: p for named in self._named for p in named.people}.values())
        windows = windows_with_names(index, windows, text) if text else []
        self._text = text
        self._by_stream = {window.stream.id: find_names(index, window, text) for window in windows}
        self._all = [name for names in self._by_stream.values() for name in names]
        self._nouns = {named.span: "person" for named in self._named}
        self._nouns |= {name.span: name.called for name in self._all}
        rest = self._replaced(dict.fromkeys(self._nouns, ""))
        self._is_only_names = all(map(is_stopword, folded_words(rest)))

    @property
    def plain_text(self) -> str:
        """The query with a plain noun for each name, unless it holds nothing but names."""
        return self._text if self._is_only_names else self._replaced(self._nouns)

    def matches(self, limit: int) -> list[SignalMatch]:
        points = _BARE_NAME_POINTS if self._is_only_names else _OTHER_POINTS
        found = [scene for match in self._all for scene in _scenes_of(match, points, limit)]
        for person in self.people:
            assert self._finder
            for each in self._finder.appearances(person, None, limit):
                time = each.time if each.by == "face" else (each.start + each.end) / 2
                place = each.stream.stream, each.start, each.end, round(time, 3)
                found.append(SignalMatch(each.by, *place, points))
        return found

    def quoted_matches(self, phrase: list[str], points: float, limit: int) -> list[SignalMatch]:
        """Return a match for each scene of any entity whose name is in the quoted phrase."""
        typed = ((match, folded_words(self._text[slice(*match.span)])) for match in self._all)
        in_phrase = (match for match, words in typed if list(phrase_positions(phrase, words)))
        return [scene for match in in_phrase for scene in _scenes_of(match, points, limit)]

    def add_name_points(
        self, candidates: Sequence[CandidateHit], readers: Mapping[str, SceneReader]
    ) -> None:
        """Raise each candidate's score by the share of the query's entities in its scene."""
        for stream, named in self._by_stream.items():
            if not (names := {match.name for match in named}):
                continue
            scenes = {hit.scene: hit for hit in candidates if hit.stream == stream and hit.scene}
            for scene, caption in readers[stream].captions.of(list(scenes)).items():
                present = names & {entity.name for entity in caption.entities}
                scenes[scene].name_points = _ALL_PRESENT_POINTS * len(present) / len(names)
        if self._finder and self._named:
            with (reader := self._finder.reader).db.reading():
                for candidate in candidates:
                    points = _ALL_PRESENT_POINTS * self._share_at(reader, candidate)
                    candidate.name_points = max(candidate.name_points, points)

    def _share_at(self, reader: PeopleReader, candidate: CandidateHit) -> float:
        """Return the share of the named people who are seen or heard at a candidate's moment."""
        window = self._windows[candidate.stream]
        moment = [window.between(candidate.time, min(candidate.time + INSTANT, window.end))]
        present = (
            any(reader.appearances(person.id, moment, limit=1) for person in named.people)
            for named in self._named
        )
        return sum(present) / len(self._named)

    def _replaced(self, words: dict[tuple[int, int], str]) -> str:
        text, edge = self._text, len(self._text)
        for (start, end), word in sorted(words.items(), reverse=True):
            if end <= edge:
                text, edge = text[:start] + word + text[end:], start
        return text


def _scenes_of(named: NameMatch, points: float, limit: int) -> Iterator[SignalMatch]:
    return (passage_match(passage_of(item), [], points) for item in named.scenes(limit))
